//! The launch's own `ask` socket. Each request from inside is marked as the sandbox's, and passed on to the daemon.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use wicket_api::Error;
use wicket_api::ask::{self, AskMode, AskStatus, Report, Reported, Ruling, RunEvent, Submission};
use wicket_api::policy::offline;
use wicket_api::run_files::RunFiles;
use wicket_api::socket::{Call, MAX_REQUEST, Rejection, Reply};
use wicket_platform::hang_up::Waited;
use wicket_policy::Verdict;

use crate::callers::{self, read_request, write_line};
use crate::gate::Gate;

pub(crate) fn serve(listener: UnixListener, gate: Arc<Gate>) {
    callers::serve(listener, MAX_CALLERS, move |caller| {
        if let Err(error) = pass_on(&gate, &caller)
            && error.kind() == ErrorKind::InvalidData
        {
            let _ = write_line(&caller, &Reply::<()>::Err(Rejection::NotUnderstood));
        }
    });
}

fn pass_on(gate: &Gate, caller: &UnixStream) -> io::Result<()> {
    let mut submission: Submission = read_request(caller, MAX_REQUEST)?;
    if is_only_for_runner(&submission) {
        return Err(ErrorKind::InvalidData.into());
    }
    gate.stamp(submission.source_mut());
    caller.set_write_timeout(Some(IO_TIMEOUT))?;
    let error = match submission {
        Submission::Report(report) => {
            gate.speak_for(&report.source);
            if matches!(report.event, RunEvent::CallBegan { .. }) {
                gate.begin_work();
            }
            match report_or_judge(gate, report) {
                Ok(reported) => return write_line(caller, &Reply::Ok(reported)),
                Err(error) => error,
            }
        }
        submission => match relay_replies(gate, &submission, caller) {
            Ok(()) => return Ok(()),
            Err(error) => error,
        },
    };
    match error {
        // Hanging up tells the hook that the daemon is away, and it then waits out a restart by itself.
        Error::NotRunning | Error::Stopped | Error::NotAnswering => Ok(()),
        Error::Daemon(error) => write_line(caller, &Reply::<()>::Err(Rejection::Failed(error))),
        error => write_line(caller, &Reply::<()>::Err(Rejection::Failed(error.into()))),
    }
}

/// A prompt that says that something will leave the sandbox, and the list of hosts, must be the runner's own.
fn is_only_for_runner(submission: &Submission) -> bool {
    match submission {
        Submission::Ask(ask) | Submission::Resume(ask, _) => ask.mode == AskMode::Boundary,
        Submission::Report(report) => matches!(report.event, RunEvent::Sandbox(_)),
        Submission::Follow(..) | Submission::Propose(..) => false,
    }
}

/// Ends when either side does, which withdraws a prompt.
fn relay_replies(gate: &Gate, submission: &Submission, caller: &UnixStream) -> Result<(), Error> {
    let mut call = Call::start(&gate.home().ask_socket(), submission, IO_TIMEOUT)?;
    // The agent shows no dialog for a held call, so the desk would not know why nothing happens.
    let held = match submission {
        Submission::Ask(ask) | Submission::Resume(ask, _) if ask.mode == AskMode::Guard => Some(&ask.request.action),
        _ => None,
    };
    let mut _notice = None;
    while call.wait(None, Some(caller.as_fd()))? == Waited::Ready {
        let reply: Box<RawValue> = call.reply()?;
        let is_waiting = |_: &_| matches!(serde_json::from_str(reply.get()), Ok(AskStatus::Waiting { .. }));
        _notice = held.filter(is_waiting).map(|action| gate.show_waiting(action.gist()));
        if write_line(caller, &Reply::Ok(reply)).is_err() {
            break;
        }
    }
    Ok(())
}

/// The hook inside can read neither the rules nor the marks of stopped runs, so without a daemon the runner applies them.
fn report_or_judge(gate: &Gate, report: Report) -> Result<Reported, Error> {
    let home = gate.home();
    let error = match ask::report(home, report.clone()) {
        Err(error @ (Error::NotRunning | Error::Stopped | Error::NotAnswering)) => error,
        reported => return reported,
    };
    let (files, run) = (RunFiles::of(home.path()), report.source.name_in_files().unwrap_or_default());
    let ruling = match &report.event {
        RunEvent::TurnBegan(request) if matches!(error, Error::NotRunning) => {
            let _ = files.end_stop_unless_scheduled(&run, request);
            return Err(error);
        }
        RunEvent::CallBegan { .. } if files.is_stopped(&run) => Ruling::Stop,
        RunEvent::CallBegan { call, .. } => match offline::judge(home, &call.analysis, &report.source.project) {
            Some(judgement) if judgement.inside == Verdict::Deny => {
                ask::note_denial(home, &report.source, call, Some(&judgement.rules), &error);
                Ruling::Deny(judgement.reason)
            }
            Some(judgement) if judgement.inside == Verdict::Allow && !call.has_hidden => Ruling::Pass,
            Some(judgement) => Ruling::MustAsk(judgement.reason),
            None => return Err(error),
        },
        _ => return Err(error),
    };
    Ok(Reported { ruling, needs_follower: false, has_messages: false, is_for_follower: false })
}

/// The daemon's socket takes over a thousand, and no sandbox may use them up.
const MAX_CALLERS: usize = 96;
const IO_TIMEOUT: Duration = Duration::from_secs(10);
