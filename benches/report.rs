//! Figures and their ratios: printed as they come, and kept for the JSON.

use std::sync::Mutex;

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtMost(f64),
    AtLeast(f64),
}

pub(crate) fn begin(part: &'static str) {
    show(String::new());
    println!("{part}");
    REPORT.lock().unwrap().0 = part;
}

/// Records the samples' median, with their 10th and 90th percentiles, and returns it.
pub(crate) fn figure(measure: &str, subject: &str, unit: &str, samples: &[f64]) -> f64 {
    let [low, median, high] = [10, 50, 90].map(|percent| percentile(samples, percent));
    let spread = if samples.len() > 1 {
        format!("({} to {}, of {})", short(low), short(high), samples.len())
    } else {
        String::new()
    };
    show(format!("  {measure:<42} {subject:<30} {:>8} {unit:<5} {spread}", short(median)));
    keep(json!({
        "measure": measure, "subject": subject, "unit": unit,
        "median": median, "p10": low, "p90": high, "samples": samples.len(),
    }));
    median
}

/// Records wicket's figure over another, or with `to` empty, a figure that has a target of its own.
pub(crate) fn judge(measure: &str, to: &str, value: f64, target: Target) {
    let (bound, limit, met) = match target {
        Target::AtMost(limit) => ("at most", limit, value <= limit),
        Target::AtLeast(limit) => ("at least", limit, value >= limit),
    };
    let (subject, verdict) =
        (if to.is_empty() { String::new() } else { format!("over {to}") }, if met { "met" } else { "MISSED" });
    show(format!("= {measure:<42} {subject:<30} {:>8}       target: {bound} {limit}, {verdict}", short(value)));
    keep(json!({ "measure": measure, "over": to, "value": value, "bound": bound, "target": limit, "met": met }));
}

/// Records each side's figure, and judges the first side's against the best of the peers that follow it. The last
/// `limits` are no peers, and only show what is possible.
pub(crate) fn compare(measure: &str, unit: &str, sides: &[(&str, Vec<f64>)], limits: usize, target: Target) {
    let medians: Vec<_> = sides.iter().map(|(name, samples)| (*name, figure(measure, name, unit, samples))).collect();
    let peers = medians[1..medians.len() - limits].iter();
    let (name, best) = match target {
        Target::AtMost(_) => peers.min_by(|one, other| one.1.total_cmp(&other.1)),
        Target::AtLeast(_) => peers.max_by(|one, other| one.1.total_cmp(&other.1)),
    }
    .unwrap();
    judge(measure, name, medians[0].1 / best, target);
}

pub(crate) fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

pub(crate) fn finish() -> Value {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    let cpu = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": ")).map(|(_, name)| name);
    json!({ "cpu": cpu, "cores": std::thread::available_parallelism().unwrap(), "rows": REPORT.lock().unwrap().1 })
}

/// With about three digits that count.
pub(crate) fn short(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().take_while(|least| value.abs() < **least).count();
    format!("{value:.decimals$}")
}

/// Figures at a token size mean nothing.
fn show(line: String) {
    if crate::sized(true, false) {
        println!("{line}");
    }
}

fn keep(mut row: Value) {
    let (part, rows) = &mut *REPORT.lock().unwrap();
    row["part"] = json!(part);
    rows.push(row);
}

static REPORT: Mutex<(&str, Vec<Value>)> = Mutex::new(("", Vec::new()));
