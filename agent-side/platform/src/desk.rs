//! Whether a person is at this computer's screen, as far as the system tells.

use std::time::Duration;

/// What the system says of the screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Desk {
    /// It is unlocked, and was used lately.
    InUse,
    /// It is locked, or has been idle for a while.
    Left,
}

/// Asks the system. `run` runs a program and returns its output. `None` where there is no graphical session.
pub async fn read<F: Future<Output = Option<String>>>(run: impl Fn(Vec<String>) -> F) -> Option<Desk> {
    let run = |line: String| run(line.split(' ').map(String::from).collect());
    if cfg!(target_os = "macos") {
        let input = run("/usr/sbin/ioreg -r -d 1 -c IOHIDSystem".into()).await?;
        return from_ioreg(&input, &run("/usr/sbin/ioreg -n Root -d 1".into()).await?);
    }
    let user = rustix::process::getuid().as_raw();
    let session = run(format!("loginctl show-user {user} --property=Display --value")).await?;
    let session = session.split_whitespace().next()?;
    from_logind(&run(format!("loginctl show-session {session} -p Type -p IdleHint -p LockedHint")).await?)
}

/// The desktop sets both hints, and chooses after how long it counts as idle.
fn from_logind(properties: &str) -> Option<Desk> {
    let has = |property: &str| properties.lines().any(|line| line == property);
    // For a text session, logind goes by one terminal, which is idle whenever its user looks at another window.
    if !has("Type=x11") && !has("Type=wayland") {
        return None;
    }
    Some(if has("IdleHint=yes") || has("LockedHint=yes") { Desk::Left } else { Desk::InUse })
}

fn from_ioreg(input: &str, root: &str) -> Option<Desk> {
    let nanoseconds = input.split_once("\"HIDIdleTime\" = ")?.1.split_whitespace().next()?.parse().ok()?;
    let is_locked = root.contains("\"CGSSessionScreenIsLocked\"=Yes");
    Some(if is_locked || Duration::from_nanos(nanoseconds) >= IDLE_TIME { Desk::Left } else { Desk::InUse })
}

/// As long as GNOME waits unless told otherwise.
const IDLE_TIME: Duration = Duration::from_secs(5 * 60);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_graphical_session_counts_on_linux() {
        assert_eq!(from_logind("Type=wayland\nIdleHint=no\nLockedHint=no\n"), Some(Desk::InUse));
        assert_eq!(from_logind("Type=x11\nIdleHint=no\nLockedHint=yes\n"), Some(Desk::Left));
        assert_eq!(from_logind("Type=x11\nIdleHint=yes\nLockedHint=no\n"), Some(Desk::Left));
        assert_eq!(from_logind("Type=tty\nIdleHint=yes\nLockedHint=no\n"), None);
    }

    #[test]
    fn a_mac_is_left_when_it_is_locked_or_idle_for_five_minutes() {
        let idle = |seconds: u64| format!("    \"HIDIdleTime\" = {}\n    \"Other\" = 1", seconds * 1_000_000_000);
        assert_eq!(from_ioreg(&idle(299), ""), Some(Desk::InUse));
        assert_eq!(from_ioreg(&idle(300), ""), Some(Desk::Left));
        assert_eq!(from_ioreg(&idle(0), "({\"CGSSessionScreenIsLocked\"=Yes})"), Some(Desk::Left));
        assert_eq!(from_ioreg("", ""), None);
    }
}
