//! One prompt, from its asker's side. It outlasts a restart of the daemon.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use wicket_pairing::prompt::Outcome;
use wicket_platform::hang_up::Waited;

use super::{
    Ask, AskMode, AskStatus, GUARD_TIMEOUT, RESTART_TIME, Resolution, SUBMIT_TIMEOUT, Submission, while_absent,
};
use crate::run_files::RunFiles;
use crate::socket::Call;
use crate::{Error, Home};

/// A prompt that the daemon has taken. Dropping this withdraws it.
pub struct PendingAsk {
    home: Home,
    ask: Box<Ask>,
    call: Call,
    /// How the daemon took it.
    pub status: AskStatus,
    /// The daemon keeps the deadline. This one is for a daemon that hangs.
    until: Option<Instant>,
    /// Whether nothing else can answer meanwhile, so that waiting for a daemon holds the asker up.
    pub blocks_asker: bool,
}

/// Submits a prompt and waits for its end. It is withdrawn if the other end of `cancel_fd` closes.
pub fn ask(home: &Home, ask: Ask, cancel_fd: Option<BorrowedFd<'_>>) -> Result<Resolution, Error> {
    PendingAsk::begin(home, ask)?.finish(cancel_fd)
}

impl PendingAsk {
    /// Submits a prompt, and waits out a restart of the daemon if need be.
    pub fn begin(home: &Home, mut ask: Ask) -> Result<Self, Error> {
        ask.request = ask.request.bounded();
        let until = ask.timeout.and_then(|timeout| Instant::now().checked_add(timeout.saturating_add(SUBMIT_TIMEOUT)));
        let ask = Box::new(ask);
        let submission = Submission::Ask(ask.clone());
        let (call, status) = submit(home, &submission).or_else(|error| {
            let time = error.is_daemon_absent().then(|| time_to_return(home, ask.mode));
            let time = time.filter(|time| !time.is_zero()).ok_or(error)?;
            while_absent(Some(Instant::now() + time), None, || submit(home, &submission))
        })?;
        let is_beside_desk =
            ask.mode == AskMode::BesideDialog || ask.mode == AskMode::Finished && ask.timeout.is_none();
        Ok(Self { home: home.clone(), ask, call, status, until, blocks_asker: !is_beside_desk })
    }

    /// Waits for the end of the prompt. It is withdrawn if the other end of `cancel_fd` closes.
    pub fn finish(mut self, cancel_fd: Option<BorrowedFd<'_>>) -> Result<Resolution, Error> {
        loop {
            let (fleet, id) = match self.status {
                AskStatus::Settled(resolution) => return Ok(resolution),
                AskStatus::Waiting { fleet, id } => (fleet, id),
            };
            match self.call.wait(self.until, cancel_fd)? {
                Waited::TimedOut => return Err(Error::NotAnswering),
                Waited::Abandoned => return Ok(Resolution::unanswered(fleet, Outcome::Cancelled)),
                Waited::Ready => match self.call.reply() {
                    Err(Error::Stopped) => {}
                    reply => return reply,
                },
            }
            let longest = self.blocks_asker.then(|| Instant::now() + MAX_BLOCKING_ABSENCE);
            let submission = Submission::Resume(self.ask.clone(), id);
            let resumed = while_absent(longest.into_iter().chain(self.until).min(), cancel_fd, || {
                submit(&self.home, &submission)
            });
            (self.call, self.status) =
                resumed.map_err(|error| if matches!(error, Error::NotRunning) { Error::Stopped } else { error })?;
        }
    }
}

fn submit(home: &Home, submission: &Submission) -> Result<(Call, AskStatus), Error> {
    let is_held = matches!(submission, Submission::Ask(ask) | Submission::Resume(ask, _) if ask.mode.is_held());
    let mut call = Call::start(&home.ask_socket(), submission, if is_held { GUARD_TIMEOUT } else { SUBMIT_TIMEOUT })?;
    let status = call.reply()?;
    Ok((call, status))
}

/// How long a new prompt waits for a daemon that is not there. One that has been away for long is not restarting.
fn time_to_return(home: &Home, mode: AskMode) -> Duration {
    match mode {
        AskMode::Script | AskMode::Notice => Duration::ZERO,
        AskMode::Guard | AskMode::Boundary => RESTART_TIME,
        AskMode::BesideDialog | AskMode::BeforeDialog | AskMode::BeforeFollower | AskMode::Finished => {
            RunFiles::of(home.path()).absence().map_or(Duration::ZERO, |absence| RESTART_TIME.saturating_sub(absence))
        }
    }
}

/// Time for an upgrade by hand. After it, an agent falls back to its own dialog, and a script fails.
const MAX_BLOCKING_ABSENCE: Duration = Duration::from_secs(20);
