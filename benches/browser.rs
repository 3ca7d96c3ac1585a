//! The parts in Chromium. Vitest runs them, and they print their figures for this to take up.

use std::path::Path;
use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::process::text;
use crate::report::{Target, figure, judge};
use crate::sized;
use crate::world::WICKET;

pub(crate) async fn run() {
    vitest("measure", None).await;
}

/// Runs the files that `vitest.config.ts` gives this mode.
pub(crate) async fn vitest(mode: &str, variable: Option<(&str, String)>) {
    let mut command = Command::new("npx");
    command.args(["vitest", "run", "--mode", mode]).envs(variable).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
        .env("WICKET_BUILT", Path::new(WICKET).parent().unwrap())
        .env("WICKET_BENCH", sized("full", "token"))
        .env("NO_COLOR", "1");
    let mut vitest = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(vitest.stdout.take().unwrap()).lines();
    while let Some(line) = lines.next_line().await.unwrap() {
        let Ok(row) = serde_json::from_str::<Value>(&line) else { continue };
        let (measure, number) = (text(&row["measure"]), |name: &str| row[name].as_f64());
        let target = number("atMost").map(Target::AtMost).or(number("atLeast").map(Target::AtLeast));
        if let Some(target) = target {
            judge(measure, text(&row["over"]), number("value").unwrap(), target);
        } else {
            let samples: Vec<f64> = serde_json::from_value(row["samples"].clone()).unwrap();
            figure(measure, text(&row["subject"]), text(&row["unit"]), &samples);
        }
    }
    assert!(vitest.wait().await.unwrap().success());
}
