//! Whether Claude Code works, rests or shows a dialog. It keeps that in a file for each of its processes, which covers the
//! dialogs that have no hook and the interruptions that end a turn without one.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;
use wicket_api::ask::RunEvent;
use wicket_api::follow::RunStatus;
use wicket_platform::process::Process;

use super::config::{Run, read_json};

/// What Claude Code is doing.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Activity {
    /// It does not say, or its terminal shows another run.
    Unknown,
    Idle,
    /// The main conversation or a subagent works.
    Busy,
    /// A dialog is open. The text is Claude Code's name for its kind.
    Waiting(String),
    Suspended,
    Exited,
}

/// Watches one process.
pub(super) struct Session {
    file: PathBuf,
    run: String,
    agent: Process,
    activity: Activity,
    since: Instant,
    read_at: Option<Instant>,
    is_suspended: bool,
    checked_at: Instant,
    /// What it did before it came to its present activity.
    earlier: Activity,
    /// Whether a dialog has closed, and the daemon still thinks that the run waits.
    was_blocked: bool,
    reported_at: Option<Instant>,
}

/// What a `Notification` hook reports. It is needed only where no follower can read the file, since it does not tell a
/// dialog that is on the phone from one that is not, and nothing says when its dialog closes.
pub(super) fn notification_event(payload: &Value, run: &Run) -> Option<RunEvent> {
    let record = run.session_file().and_then(|file| read_json(&file).ok());
    let is_watched = record.is_some_and(|record| record["status"] == "waiting");
    let message = payload["message"].as_str().unwrap_or_default();
    let reason = match payload["notification_type"].as_str()? {
        "elicitation_complete" | "elicitation_response" | "quota_auto_resume_fired" => {
            return Some(RunEvent::Unblocked);
        }
        "quota_auto_resume_stale" | "quota_auto_resume_disabled" => {
            "It reached a usage limit, and will not go on by itself."
        }
        _ if is_watched => return None,
        "permission_prompt" if message.contains("network") || message.contains("sandbox") => SANDBOX,
        "elicitation_dialog" | "elicitation_url_dialog" => "An MCP server asks a question in its terminal.",
        "worker_permission_prompt" => TEAMMATE,
        _ => return None,
    };
    Some(RunEvent::Blocked(reason.into()))
}

impl Session {
    pub(super) fn new(file: PathBuf, run: &str, agent: Process) -> Self {
        let now = Instant::now();
        Self {
            file,
            run: run.into(),
            agent,
            activity: Activity::Unknown,
            since: now,
            read_at: None,
            is_suspended: false,
            checked_at: now,
            earlier: Activity::Unknown,
            was_blocked: false,
            reported_at: None,
        }
    }

    pub(super) fn activity(&self) -> &Activity {
        &self.activity
    }

    /// Notes whether the run is over. If so, waits a moment for the last lines, which can follow the last hook.
    pub(super) fn note_end(&mut self, status: RunStatus) {
        if self.activity != Activity::Exited && (status.has_ended || !self.agent.is_alive()) {
            let until = Instant::now() + EXIT_TIME;
            while self.agent.is_alive() && Instant::now() < until {
                std::thread::sleep(EXIT_TIME / 20);
            }
            self.activity = Activity::Exited;
        }
    }

    /// Reads the file if that is due, and returns what the daemon should be told.
    pub(super) fn poll(&mut self, status: RunStatus) -> Option<RunEvent> {
        if self.activity == Activity::Exited {
            return None;
        }
        if status.has_messages || self.read_at.is_none_or(|at| at.elapsed() >= READ_INTERVAL) {
            self.read();
        }
        let has_lasted = self.since.elapsed() >= SETTLE_TIME;
        if let Some(reason) = self.reason(status) {
            // A prompt on the phone says so already. Another event of the run can clear the report, so it is repeated.
            let is_due =
                has_lasted && !status.is_waiting && self.reported_at.is_none_or(|at| at.elapsed() >= SETTLE_TIME);
            self.reported_at = if is_due { Some(Instant::now()) } else { self.reported_at };
            return is_due.then(|| RunEvent::Blocked(reason.into()));
        }
        // The daemon may have heard of a dialog from a hook. That report is given time, since it could be of the next one.
        self.was_blocked &= status.is_waiting;
        if self.reported_at.take().is_some() || (self.was_blocked && has_lasted) {
            self.was_blocked = false;
            return Some(RunEvent::Unblocked);
        }
        // No hook is called when Esc ends a turn.
        let has_rested = self.activity == Activity::Idle && self.earlier != Activity::Unknown && has_lasted;
        if has_rested {
            self.earlier = Activity::Unknown;
        }
        (has_rested && status.is_in_turn).then(|| RunEvent::TurnEnded(String::new()))
    }

    fn read(&mut self) {
        self.read_at = Some(Instant::now());
        // The file can be caught half written.
        let Some(record) = read_json(&self.file).ok().filter(Value::is_object) else { return };
        let is_in_terminal = record["kind"] == "interactive" && record["entrypoint"] == "cli";
        if is_in_terminal && self.checked_at.elapsed() >= CHECK_INTERVAL {
            self.is_suspended = self.agent.info().is_some_and(|agent| !agent.has_keyboard);
            self.checked_at = Instant::now();
        }
        let is_shown = record["sessionId"] == self.run.as_str() && record["parkedJobId"].is_null();
        let activity = match record["status"].as_str().filter(|_| is_shown) {
            Some(_) if self.is_suspended => Activity::Suspended,
            Some("idle" | "shell") => Activity::Idle,
            Some("busy") => Activity::Busy,
            Some("waiting") => Activity::Waiting(record["waitingFor"].as_str().unwrap_or_default().into()),
            _ => Activity::Unknown,
        };
        if activity != self.activity {
            self.earlier = std::mem::replace(&mut self.activity, activity);
            self.was_blocked = matches!(self.earlier, Activity::Waiting(_));
            self.since = Instant::now();
        }
    }

    fn reason(&self, status: RunStatus) -> Option<&'static str> {
        // A person who opens a menu or suspends a finished run holds nothing up.
        let holds_work_up = status.is_in_turn || status.has_messages;
        match &self.activity {
            Activity::Suspended => holds_work_up.then_some("It is suspended. Run `fg` in its terminal."),
            Activity::Waiting(kind) => match kind.as_str() {
                "dialog open" => holds_work_up.then_some("A menu or a dialog is open in its terminal."),
                "permission prompt" => {
                    Some("It asks for permission in a dialog that can be answered only at the computer.")
                }
                "input needed" => Some("It or an MCP server asks a question in its terminal."),
                "sandbox request" => Some(SANDBOX),
                "worker request" => Some(TEAMMATE),
                _ => Some("It waits for an answer in its terminal."),
            },
            Activity::Unknown | Activity::Idle | Activity::Busy | Activity::Exited => None,
        }
    }
}

const SANDBOX: &str = "Its sandbox asks whether a command may reach the network.";
const TEAMMATE: &str = "One of its teammates asks for permission in its terminal.";
/// After `/clear` the process stays.
const EXIT_TIME: Duration = Duration::from_millis(500);
const READ_INTERVAL: Duration = Duration::from_millis(200);
/// On macOS each check starts a process.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Within this time a hook has reported the same, if one will.
const SETTLE_TIME: Duration = Duration::from_secs(3);
