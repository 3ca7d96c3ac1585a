//! Tells the core when the screen locks or goes idle, and when it is used again.

use std::convert::Infallible;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::{sleep, timeout};
use wicket_core::Sign;
use wicket_platform::desk::{self, Desk};

use crate::driver::Driver;

/// Only a change is a sign. So the switch, or a phone in the owner's hand, holds until the screen changes again.
pub(super) async fn watch(driver: &Driver) -> Infallible {
    let mut last = None;
    loop {
        if !driver.step().has_recent_run() {
            sleep(INTERVAL).await;
            continue;
        }
        let now = desk::read(output_of).await;
        match (last, now) {
            (None | Some(Desk::InUse), Some(Desk::Left)) => driver.step().note_sign(Sign::DeskLeft),
            (None | Some(Desk::Left), Some(Desk::InUse)) => driver.step().note_sign(Sign::DeskUsed),
            _ => {}
        }
        last = now.or(last);
        sleep(if last.is_some() { INTERVAL } else { INTERVAL_WITHOUT_SCREEN }).await;
    }
}

async fn output_of(words: Vec<String>) -> Option<String> {
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(program);
    let running = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(INTERVAL, running).await.ok()?.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into())
}

const INTERVAL: Duration = Duration::from_secs(5);
/// A server has no screen, but a desktop's session can begin after the daemon.
const INTERVAL_WITHOUT_SCREEN: Duration = Duration::from_secs(60);
