//! The `ask` socket, which can only submit and withdraw its caller's prompts.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wicket_pairing::prompt::{Answer, Outcome, Request};

use crate::local::{Call, Waited};
use crate::{Error, Home};

/// A prompt as its asker submits it. Closing the connection withdraws it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    /// The asker's name, as phones show it.
    pub agent: String,
    /// The folder that it is working in.
    pub folder: String,
    /// The folder that decides the fleet, from [`crate::project_of`].
    pub project: String,
    /// A fleet to ask in, in place of the project's.
    pub fleet: Option<String>,
    /// What it asks for.
    pub request: Request,
    /// How long it waits.
    pub timeout: Option<Duration>,
    /// The run and tool call that the prompt is about, if it is an agent's.
    pub call: Option<(Thread, CallPrint)>,
}

/// One line of work in one run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// The agent's id for the run. Only the run knows it, so it is what lets a caller withdraw a prompt.
    pub run: String,
    /// The subagent, unless this is the main conversation.
    pub subagent: Option<String>,
}

/// What a tool call is recognised by where the agent gives no id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallPrint {
    /// The tool.
    pub tool: String,
    /// A hash of its input.
    pub input: String,
}

/// Something that happened in a run. It is how prompts that were answered at the desk leave the phones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Where it happened.
    pub thread: Thread,
    /// As in [`Ask`].
    pub project: String,
    /// What happened.
    pub event: RunEvent,
}

/// What can happen in a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RunEvent {
    /// A tool call with this id is about to be judged.
    CallBegan(String, CallPrint),
    /// This call ran, so it was allowed.
    CallRan(String),
    /// These calls, which are all that the thread had in flight, ran or were refused.
    BatchEnded(Vec<String>),
    /// The thread's turn is over.
    TurnEnded,
    /// The whole run is over.
    RunEnded,
}

/// What became of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    /// The fleet that it was asked in.
    pub fleet: String,
    /// How it ended.
    pub outcome: Outcome,
    /// The answer, if a device gave one.
    pub answer: Option<Answer>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Submission {
    Ask(Box<Ask>),
    Report(Report),
}

/// The first reply to an [`Ask`]. Its [`Resolution`] follows.
#[derive(Serialize, Deserialize)]
pub(crate) struct Taken {
    pub(crate) fleet: String,
}

/// Submits a prompt and waits for its end. It is withdrawn if the other end of `lifeline` closes.
pub fn ask(home: &Home, mut ask: Ask, lifeline: Option<BorrowedFd<'_>>) -> Result<Resolution, Error> {
    ask.request = ask.request.bounded();
    // The daemon keeps the deadline. This one is for a daemon that hangs.
    let until = ask.timeout.and_then(|timeout| Instant::now().checked_add(timeout.saturating_add(PATIENCE)));
    let mut call = Call::start(&home.ask_socket(), &Submission::Ask(Box::new(ask)), PATIENCE)?;
    let Taken { fleet } = call.reply()?;
    match call.wait(until, lifeline)? {
        Waited::Ready => call.reply(),
        Waited::TimedOut => Err(Error::NotAnswering),
        Waited::Abandoned => Ok(Resolution { fleet, outcome: Outcome::Cancelled, answer: None }),
    }
}

/// Tells the daemon what happened in a run, and returns once it knows.
pub fn report(home: &Home, report: Report) -> Result<(), Error> {
    Call::start(&home.ask_socket(), &Submission::Report(report), REPORT_PATIENCE)?.reply()
}

/// How long a daemon has to take a prompt.
const PATIENCE: Duration = Duration::from_secs(3);
/// Agents wait for reports around every tool call, so a hung daemon must cost them little.
const REPORT_PATIENCE: Duration = Duration::from_millis(500);
