//! One prompt on the phones, beside Codex's dialog. It has a thread of its own, since preparing it reads files and
//! waiting for it blocks.

use std::io::{self, PipeWriter};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use wicket_api::Home;
use wicket_api::ask::{AskMode, PendingAsk, Thread};
use wicket_pairing::prompt::Answer;
use wicket_platform::hang_up::has_hung_up;

use super::request::Request;
use crate::client::HookClient;
use crate::hooks::watchdog::STACK_SIZE;

/// Dropping it cancels the prompt.
pub(super) struct Asker {
    worker: Option<JoinHandle<Option<Answer>>>,
    state: Arc<State>,
    _cancel: PipeWriter,
}

/// Where a request comes from.
pub(super) struct Origin {
    pub(super) home: Home,
    pub(super) agent: String,
    pub(super) thread: Thread,
    pub(super) subagent_name: Option<String>,
    pub(super) rollout: Option<PathBuf>,
    pub(super) began_in: PathBuf,
}

#[derive(Default)]
struct State {
    is_submitted: AtomicBool,
    is_unwanted: AtomicBool,
}

impl Asker {
    pub(super) fn start(request: Request, origin: Origin) -> io::Result<Self> {
        let (cancelled, cancel) = io::pipe()?;
        let state = Arc::new(State::default());
        let shared = state.clone();
        let worker = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let Origin { home, agent, thread, subagent_name, rollout, began_in } = origin;
            let (call, folder) = request.tool_call(rollout.as_deref(), &began_in);
            let mut client = HookClient::new(&home, &agent, thread, &folder, &began_in);
            client.source.subagent_name = subagent_name;
            let ask = client.ask(&call, call.analysed(&client.call_context), AskMode::BesideDialog, None);
            while !shared.is_unwanted.load(Ordering::SeqCst) && !has_hung_up(cancelled.as_fd()) {
                match PendingAsk::begin(&home, ask.clone()) {
                    Ok(pending) => {
                        shared.is_submitted.store(true, Ordering::SeqCst);
                        return pending.finish(Some(cancelled.as_fd())).ok()?.answer;
                    }
                    // The dialog may still be open when the daemon is back.
                    Err(error) if error.is_daemon_absent() => thread::sleep(RETRY_INTERVAL),
                    Err(_) => break,
                }
            }
            None
        })?;
        Ok(Self { worker: Some(worker), state, _cancel: cancel })
    }

    /// Once the prompt is over: its answer, if a person or a rule gave one.
    pub(super) fn poll(&mut self) -> Option<Option<Answer>> {
        self.worker.take_if(|worker| worker.is_finished()).map(|worker| worker.join().ok().flatten())
    }

    /// Keeps the prompt from being submitted. Returns false while it may be on its way to the daemon, where a report
    /// that it is over would overtake it.
    pub(super) fn give_up(&self) -> bool {
        self.state.is_unwanted.store(true, Ordering::SeqCst);
        self.state.is_submitted.load(Ordering::SeqCst) || self.worker.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
