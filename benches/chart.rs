//! The ratios to the peers as bars, on a scale where longer is better.

use serde_json::Value;

use crate::process::text;
use crate::report::short;

pub(crate) fn draw(report: &Value) -> String {
    let is_against_a_peer = |row: &&Value| {
        ["iroh", "OpenSSH", "rathole"]
            .iter()
            .any(|peer| row["over"].as_str().is_some_and(|over| over.starts_with(peer)))
    };
    let rows: Vec<_> = report["rows"].as_array().unwrap().iter().filter(is_against_a_peer).collect();
    let (bottom, even) = (TOP + ROW * rows.len(), place(1.0));
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 760 {0}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <title>wicket beside the best of its peers</title>\n<rect width=\"760\" height=\"{0}\" fill=\"#fff\"/>\n\
         <text x=\"12\" y=\"22\" font-weight=\"bold\">How many times better wicket is than the best peer. \
         The black mark is the target.</text>\n",
        bottom + 28
    );
    for times in [0.5, 1.0, 2.0, 4.0, 8.0, 16.0] {
        let x = place(times);
        svg += &format!(
            "<path d=\"M{x:.0} {TOP}V{bottom}\" stroke=\"#ccc\"/><text x=\"{x:.0}\" y=\"{}\" text-anchor=\"middle\">{times}×</text>\n",
            bottom + 18
        );
    }
    for (index, row) in rows.into_iter().enumerate() {
        let better = |field: &str| row[field].as_f64().unwrap().powi(if row["bound"] == "at most" { -1 } else { 1 });
        let (y, end, target) = (TOP + ROW * index + 5, place(better("value")), place(better("target")));
        let colour = if row["met"] == true {
            "#2a7d4f"
        } else if end > even {
            "#c98a12"
        } else {
            "#b3362c"
        };
        svg += &format!(
            "<text x=\"12\" y=\"{line}\">{}</text><path d=\"M{even:.0} {y}H{end:.0}v16H{even:.0}z\" fill=\"{colour}\"/>\
             <path d=\"M{target:.0} {y}m0-3v22\" stroke=\"#000\" stroke-width=\"2\"/>\
             <text x=\"{:.0}\" y=\"{line}\">{}×</text>\n",
            text(&row["measure"]),
            end.max(even).max(target) + 6.0,
            short(better("value")),
            line = y + 13,
        );
    }
    svg + "</svg>\n"
}

fn place(times: f64) -> f64 {
    380.0 + 72.0 * times.clamp(0.35, 22.0).log2()
}

const TOP: usize = 38;
const ROW: usize = 26;
