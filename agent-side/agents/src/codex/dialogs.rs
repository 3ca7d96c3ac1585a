//! The dialogs that Codex has open at the desk. Each gets a prompt on the phones, or else a notice that it waits.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wicket_api::ask::{RunEvent, Thread};
use wicket_pairing::conversation::Item;
use wicket_pairing::prompt::{Answer, Decision};
use wicket_pairing::text;

use super::asker::{Asker, Origin};
use super::request::{self, Request};
use super::server::{News, Server};
use crate::follow::Feed;

pub(super) struct Dialogs {
    run: String,
    began_in: PathBuf,
    open: Vec<Dialog>,
    /// The latest patches that have begun, each with its thread. A request names its patch only by id.
    patches: VecDeque<(String, Value)>,
    /// What a dialog asked that was open when the connection broke.
    stranded: Option<String>,
    /// Since when a dialog has waited with no prompt, or was last reported.
    blocked_since: Option<Instant>,
    is_reported: bool,
}

struct Dialog {
    id: Value,
    thread: String,
    reason: String,
    stage: Stage,
    /// Whether Codex has had its answer, from any client.
    is_closed: bool,
}

enum Stage {
    Asking(Request, Asker),
    /// The words of a denial are on their way to the model, in the call with this number.
    Explaining(Request, Answer, u64),
    Answered,
    OnlyAtDesk,
}

impl Dialogs {
    pub(super) fn new(run: String, began_in: PathBuf) -> Self {
        let (open, patches) = (Vec::new(), VecDeque::new());
        Self { run, began_in, open, patches, stranded: None, blocked_since: None, is_reported: false }
    }

    pub(super) fn take(&mut self, news: &News, server: &mut Server, feed: &mut Feed) {
        match news {
            News::Request { thread, id, method, params } => self.open(thread, id, method, params, server, feed),
            News::Notification { thread, method, params } => match method.as_str() {
                "item/started" if params["item"]["type"] == "fileChange" => {
                    self.patches.push_front((thread.clone(), params["item"].clone()));
                    self.patches.truncate(MAX_DIALOGS);
                }
                "serverRequest/resolved" => self.close(|dialog| dialog.id == params["requestId"]),
                _ => {}
            },
            News::Reply(number, result) => {
                for dialog in &mut self.open {
                    dialog.take_reply(*number, result.is_ok(), server, feed);
                }
            }
            News::Idle(thread) => {
                self.close(|dialog| dialog.thread == *thread);
                self.patches.retain(|(of_thread, _)| of_thread != thread);
            }
            News::Closed => self.close(|_| true),
        }
    }

    /// Passes on the answers that have come, and keeps the daemon told of what waits.
    pub(super) fn poll(&mut self, mut server: Option<&mut Server>, feed: &mut Feed) {
        self.open.retain(|dialog| !dialog.is_closed || !dialog.withdraw(feed));
        if let Some(server) = server.as_deref_mut() {
            self.stranded.take_if(|_| server.has_run());
            for dialog in self.open.iter_mut().filter(|dialog| !dialog.is_closed) {
                dialog.poll(server);
            }
        }
        self.report_wait(server.as_deref(), feed);
    }

    /// The connection has broken, so no answer could reach Codex. A new connection is sent the open requests again.
    pub(super) fn strand(&mut self) {
        let waiting = self.open.drain(..).find(|dialog| !dialog.is_closed).map(|dialog| dialog.reason);
        self.stranded = waiting.or(self.stranded.take());
    }

    /// Codex has gone on or has exited, so a dialog from before the connection broke is over.
    pub(super) fn forget_stranded(&mut self) {
        self.stranded = None;
    }

    fn open(&mut self, thread: &str, id: &Value, method: &str, params: &Value, server: &Server, feed: &Feed) {
        let Some(reason) = request::reason_to_wait(method, params) else { return };
        // A subscription repeats the open requests, and may have brought the patch that one lacked.
        self.open.retain(|dialog| dialog.id != *id || !matches!(dialog.stage, Stage::OnlyAtDesk));
        if self.open.iter().any(|dialog| dialog.id == *id) || self.open.len() >= MAX_DIALOGS {
            return;
        }
        let patch = self.patches.iter().find(|(of_thread, item)| of_thread == thread && item["id"] == params["itemId"]);
        let asking = Request::parse(method, params, patch.map(|(_, item)| &item["changes"])).and_then(|request| {
            let asker = Asker::start(request.clone(), self.origin(thread, server, feed)?).ok()?;
            Some(Stage::Asking(request, asker))
        });
        let stage = asking.unwrap_or(Stage::OnlyAtDesk);
        self.open.push(Dialog { id: id.clone(), thread: thread.into(), reason, stage, is_closed: false });
    }

    fn origin(&self, id: &str, server: &Server, feed: &Feed) -> Option<Origin> {
        let thread = server.thread(id)?;
        Some(Origin {
            home: feed.home().clone(),
            agent: feed.source().agent.clone(),
            thread: Thread { run: self.run.clone(), subagent: (id != self.run).then(|| id.into()) },
            subagent_name: thread.name.as_deref().map(|name| text::start(name, text::MAX_NAME)),
            rollout: thread.rollout.clone(),
            began_in: self.began_in.clone(),
        })
    }

    fn close(&mut self, pick: impl Fn(&Dialog) -> bool) {
        for dialog in self.open.iter_mut().filter(|dialog| pick(dialog)) {
            dialog.is_closed = true;
        }
    }

    /// Any other event of the run ends a notice, so the wait is reported again whenever the daemon knows of none.
    fn report_wait(&mut self, server: Option<&Server>, feed: &Feed) {
        let Some(reason) = self.unprompted_wait(server) else {
            self.blocked_since = None;
            if std::mem::take(&mut self.is_reported) {
                feed.report(RunEvent::Unblocked);
            }
            return;
        };
        let since = *self.blocked_since.get_or_insert_with(Instant::now);
        if since.elapsed() >= NOTICE_DELAY && !feed.status().is_waiting {
            // The daemon takes a prompt that is cancelled for the end of its turn.
            if self.stranded.is_some() {
                feed.report(RunEvent::TurnResumed);
            }
            feed.report(RunEvent::Blocked(text::start(&reason, MAX_REASON)));
            (self.blocked_since, self.is_reported) = (None, true);
        }
    }

    fn unprompted_wait(&self, server: Option<&Server>) -> Option<String> {
        let at_desk = self.open.iter().find(|dialog| matches!(dialog.stage, Stage::OnlyAtDesk));
        let has_request = |thread: &String| self.open.iter().any(|dialog| dialog.thread == *thread);
        let mut threads = server.into_iter().flat_map(Server::threads);
        let has_unknown_dialog = threads.any(|(id, thread)| thread.is_waiting && !has_request(id));
        let known = at_desk.map(|dialog| dialog.reason.clone()).or_else(|| self.stranded.clone());
        known.or_else(|| has_unknown_dialog.then(|| "It waits for an answer in its own dialog.".into()))
    }
}

impl Dialog {
    fn poll(&mut self, server: &mut Server) {
        let Stage::Asking(request, asker) = &mut self.stage else { return };
        let Some(ending) = asker.poll() else { return };
        let request = request.clone();
        let Some(answer) = ending else { return self.stage = Stage::OnlyAtDesk };
        let words = answer.feedback.as_deref().map(str::trim).filter(|words| !words.is_empty());
        match words.filter(|_| answer.decision == Decision::Deny) {
            // A result has no place for words. Unlike a message, an injected item does not end a Stop.
            Some(words) => {
                let content = json!([{ "type": "input_text", "text": format!("{DENIED} {words}") }]);
                let items = json!([{ "type": "message", "role": "user", "content": content }]);
                let number = server.call("thread/inject_items", json!({ "threadId": self.thread, "items": items }));
                self.stage = Stage::Explaining(request, answer, number);
            }
            None => self.respond(&request, &answer, server),
        }
    }

    fn take_reply(&mut self, number: u64, is_success: bool, server: &mut Server, feed: &mut Feed) {
        let Stage::Explaining(request, answer, awaited) = &self.stage else { return };
        if *awaited != number {
            return;
        }
        if !is_success {
            feed.set_origin(None, None);
            feed.push(Item::Notice { text: "The call was denied, but Codex did not take the words of that.".into() });
        }
        self.respond(&request.clone(), &answer.clone(), server);
    }

    fn respond(&mut self, request: &Request, answer: &Answer, server: &mut Server) {
        if answer.stop && request.is_question() {
            server.call("turn/interrupt", json!({ "threadId": self.thread, "turnId": request.turn }));
        } else {
            server.respond(&self.id, &request.result(answer));
        }
        self.stage = Stage::Answered;
    }

    /// Takes a closed dialog's prompt or notice off the phones. Returns whether that is done.
    fn withdraw(&self, feed: &Feed) -> bool {
        match &self.stage {
            Stage::Asking(_, asker) if !asker.give_up() => return false,
            Stage::Asking(request, _) => feed.report(RunEvent::Answered(request.call_id.clone())),
            Stage::OnlyAtDesk => feed.report(RunEvent::Unblocked),
            Stage::Explaining(..) | Stage::Answered => {}
        }
        true
    }
}

const DENIED: &str = "That call was denied through wicket, with these words:";
/// Of one run at once. Each has a thread and a connection to the daemon. Further ones are left to the desk.
const MAX_DIALOGS: usize = 32;
/// Codex says that a thread waits just before it sends the request, and a prompt ends just before its dialog does.
const NOTICE_DELAY: Duration = Duration::from_secs(1);
/// In bytes. An MCP server writes a part of it.
const MAX_REASON: usize = 1000;
