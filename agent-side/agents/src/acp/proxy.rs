//! Routes each message, and keeps track of the sessions.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::process::ChildStdin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};
use wicket_pairing::prompt::{Answer, Decision, MAX_SHOWN};

use super::calls;
use super::events::Event;
use super::following::Followers;
use super::lines::{Line, Message, encode};
use super::pipes::{AgentInput, lock, to_editor, to_editor_raw, warn};
use super::requests::TOO_LARGE;
use super::state::{Abilities, MAX_OPEN, Offered, State, Waiting};
use super::turns::Feedback;
use crate::client::HookClient;
use crate::json::text;
use wicket_api::Home;
use wicket_api::ask::{Ruling, RunEvent, Source, Thread};

pub(super) struct Proxy {
    pub(super) home: Home,
    pub(super) guard: Option<Duration>,
    pub(super) followers: Followers,
    /// Held while a turn begins or ends, so that the daemon and the editor hear of turns in their order.
    pub(super) turn_order: Mutex<()>,
    /// What the ids of the proxy's own requests start with. The editor may be another proxy, so it is random.
    pub(super) id_prefix: String,
    agent: AgentInput,
    state: Mutex<State>,
}

impl Proxy {
    pub(super) fn new(home: Home, name: &str, guard: Option<Duration>, agent: Option<ChildStdin>) -> Self {
        Self {
            home,
            guard,
            followers: Followers::default(),
            turn_order: Mutex::new(()),
            id_prefix: format!("wicket-{:08x}-", rand::random::<u32>()),
            agent: AgentInput::new(agent),
            state: Mutex::new(State { name: name.into(), ..State::default() }),
        }
    }

    pub(super) fn read_from_editor(self: &Arc<Self>, line: &[u8], is_whole: bool) {
        match crate::json::parse(if is_whole { line } else { b"" }).unwrap_or_default() {
            // Version 1 has no batches.
            Value::Array(batch) => batch.iter().for_each(|message| self.on_editor_message(message, &encode(message))),
            message => self.on_editor_message(&message, line),
        }
    }

    fn on_editor_message(self: &Arc<Self>, message: &Value, line: &[u8]) {
        let (id, params) = (message["id"].to_string(), &message["params"]);
        let session = params["sessionId"].as_str().unwrap_or_default();
        let cwd = text(&params["cwd"]).map(PathBuf::from);
        match message["method"].as_str() {
            Some("initialize") => {
                self.state().initializing = Some(message["id"].clone());
                if params["protocolVersion"].as_u64().is_some_and(|version| version > VERSION) {
                    let mut lowered = message.clone();
                    lowered["params"]["protocolVersion"] = json!(VERSION);
                    return self.agent.write(&encode(&lowered));
                }
            }
            Some("session/new" | "session/fork") => {
                let opening = &mut self.state().opening;
                opening.extend(cwd.filter(|_| opening.len() < MAX_OPEN).map(|cwd| (id, cwd)));
            }
            Some(method @ ("session/load" | "session/resume")) => {
                let mut state = self.state();
                state.session(session).cwd = cwd.unwrap_or_default();
                if state.loading.len() < MAX_OPEN {
                    state.loading.insert(id, session.into());
                    drop(state);
                    self.open_log(session);
                    if method == "session/load" {
                        self.followers.tell(session, Event::Loading, 0);
                    }
                }
            }
            Some("session/prompt") if !self.on_prompt(session, message, line) => return,
            Some("session/close") => {
                self.cancel_held_prompt(|name, _| name == session);
                self.end_run(session);
            }
            Some("$/cancel_request") if self.cancel_held_prompt(|_, id| *id == params["requestId"]) => return,
            Some("session/cancel") => {
                self.cancel_held_prompt(|name, _| name == session);
                let mut state = self.state();
                state.waiting.retain(|_, waiting| waiting.session != session);
                state.session(session).feedback.clear();
            }
            None if message.get("id").is_some() => {
                let mut state = self.state();
                if state.answered.extract_if(.., |answered| *answered == id).next().is_some() {
                    return;
                }
                if let Some((session, terminal)) = state.terminal_requests.remove(&id) {
                    drop(state);
                    let event = Event::Terminal { id: terminal, result: message["result"].clone() };
                    self.followers.tell(&session, event, line.len());
                    return self.agent.write(line);
                }
                if let Some(Offered { session, command, allowing }) = state.offered.remove(&id)
                    && message.pointer("/result/outcome/optionId").is_some_and(|chosen| allowing.contains(chosen))
                {
                    state.session(&session).approve(command);
                }
                let waiting = state.waiting.remove(&id);
                drop(state);
                if let Some(Waiting { session, call: Some(call), .. }) = &waiting {
                    self.report(session, RunEvent::Answered(call.clone()));
                }
            }
            _ => {}
        }
        self.agent.write(line);
    }

    pub(super) fn read_from_agent(self: &Arc<Self>, line: Line) {
        let mut message = match line {
            Line::Message(message) => message,
            Line::PlainText(text) => return to_editor_raw(&text),
            Line::Invalid { id } => {
                warn(NOT_JSON);
                return self.to_agent(&error(&id, PARSE_ERROR, NOT_JSON));
            }
        };
        let session = text(&message.value["params"]["sessionId"]).unwrap_or_default();
        match text(&message.value["method"]).as_deref() {
            Some("session/request_permission") => {
                self.note_progress(&session);
                // It may have a diff that no update has.
                let mut call = calls::asked_about(&message.value["params"]);
                if call["toolCallId"].is_string() && message.loss.is_none() {
                    call["sessionUpdate"] = json!("tool_call_update");
                    self.followers.tell(&session, Event::Update(call), message.size());
                }
                self.on_permission(&session, message);
            }
            Some("session/update") => {
                self.on_update(&session, &message.value["params"]["update"]);
                message.line.as_ref().map_or_else(|| warn(TOO_LARGE), |line| to_editor_raw(line));
                let update = message.value.pointer_mut("/params/update").map(Value::take).unwrap_or_default();
                self.followers.tell(&session, Event::Update(update), message.size());
            }
            Some(method) => {
                if matches!(method, "terminal/output" | "terminal/wait_for_exit") {
                    self.note_terminal_request(&session, &message.value);
                }
                self.on_delegation(&session, method, message);
            }
            None => {
                let Message { value, line, .. } = message;
                let response = if line.is_some() { value } else { error(&value["id"], REFUSED, TOO_LARGE) };
                let line = line.unwrap_or_else(|| encode(&response));
                if !self.on_turn_response(&response, &line) {
                    self.on_response(&response, &line);
                }
            }
        }
    }

    /// Ends the agent's input, and every run.
    pub(super) fn close(&self) {
        self.state().is_closed = true;
        self.agent.close();
        let sessions: Vec<_> = self.state().sessions.keys().cloned().collect();
        sessions.iter().for_each(|session| self.end_run(session));
        self.state().waiting.clear();
    }

    /// Waits until all that was held back has reached the editor, and a moment for the followers.
    pub(super) fn flush(&self) {
        let workers = std::mem::take(&mut self.state().workers);
        for worker in workers {
            _ = worker.join();
        }
        self.followers.finish();
    }

    /// Keeps the session's events for a follower.
    pub(super) fn open_log(&self, session: &str) {
        let state = self.state();
        self.followers.open(session, |other| state.sessions.get(other).is_none_or(|other| other.turns.is_empty()));
    }

    fn end_run(&self, session: &str) {
        let _ = self.client(session, None).report(RunEvent::RunEnded);
        self.followers.close(session);
    }

    fn note_terminal_request(&self, session: &str, request: &Value) {
        let requests = &mut self.state().terminal_requests;
        if let Some(terminal) = text(&request["params"]["terminalId"]).filter(|_| requests.len() < MAX_OPEN) {
            requests.insert(request["id"].to_string(), (session.into(), terminal));
        }
    }

    fn on_update(self: &Arc<Self>, session: &str, update: &Value) {
        if matches!(update["sessionUpdate"].as_str(), Some("agent_message_chunk" | "agent_thought_chunk" | "tool_call"))
        {
            self.note_progress(session);
        }
        let mut state = self.state();
        let current = state.session(session);
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                if std::mem::replace(&mut current.message_id, update["messageId"].clone()) != current.message_id {
                    current.message.clear();
                }
                if current.message.len() <= MAX_SHOWN {
                    current.message += update["content"]["text"].as_str().unwrap_or_default();
                }
            }
            // A loaded session's past is replayed outside any turn.
            Some("tool_call" | "tool_call_update") if !current.turns.is_empty() => {
                let id = text(&update["toolCallId"]).unwrap_or_default();
                let known = current.merge(update);
                current.message.clear();
                let is_over = matches!(known["status"].as_str(), Some("completed" | "failed"));
                let earlier = if is_over { current.calls.remove(&id) } else { current.note_call(&id, &known) };
                drop(state);
                // The input of a call that is pending may still be arriving.
                let has_begun = |call: &Value| call["status"].as_str().is_some_and(|status| status != "pending");
                if has_begun(&known) && !earlier.as_ref().is_some_and(has_begun) {
                    let client = self.client(session, calls::folder(&known));
                    let call =
                        calls::tool_call(&known, &Value::Null, &client.call_context.cwd).analysed(&client.call_context);
                    if client.report(RunEvent::CallSeen(Box::new(call))).is_ok_and(|ruling| ruling == Ruling::Stop) {
                        self.cancel(session);
                    }
                }
                if is_over {
                    self.report(
                        session,
                        if known["status"] == "completed" { RunEvent::CallRan(id) } else { RunEvent::Answered(id) },
                    );
                }
            }
            _ => {}
        }
    }

    /// A notification cannot be answered, so there the editor's log gets the reason.
    pub(super) fn refuse(&self, id: &Value, reason: &str) {
        if id.is_null() { warn(reason) } else { self.to_agent(&error(id, REFUSED, reason)) }
    }

    /// Passes on a response to any request but a prompt.
    fn on_response(self: &Arc<Self>, message: &Value, line: &[u8]) {
        let (mut state, id, result) = (self.state(), message["id"].to_string(), &message["result"]);
        if state.initializing.take_if(|id| *id == message["id"]).is_some() {
            if result["protocolVersion"].as_u64().is_some_and(|version| version > VERSION) {
                drop(state);
                warn(OTHER_VERSION);
                return to_editor(&error(&message["id"], REFUSED, OTHER_VERSION));
            }
            state.abilities = Abilities::of(result);
        }
        if let Some(name) = text(&result["agentInfo"]["title"]).or_else(|| text(&result["agentInfo"]["name"])) {
            state.name = name;
        }
        if let Some((cwd, session)) = state.opening.remove(&id).zip(result["sessionId"].as_str()) {
            state.session(session).cwd = cwd;
        }
        let loaded = state.loading.remove(&id);
        drop(state);
        let Some(session) = loaded else { return to_editor_raw(line) };

        // The editor's next prompt must be reported after the load.
        let _turns = lock(&self.turn_order);
        self.followers.tell(&session, Event::Loaded, 0);
        to_editor_raw(line);
        if message.get("error").is_none() && self.state().session(&session).turns.is_empty() {
            // The first report makes a run reachable again that had ended, and the second says that it is idle.
            self.report(&session, RunEvent::TurnResumed);
            self.report(&session, RunEvent::TurnEnded(String::new()));
        }
    }

    /// Runs `work` on a thread of its own, with a pipe that closes when the entry for `id` is dropped.
    /// Returns whether it could be started.
    pub(super) fn spawn_waiter(
        self: &Arc<Self>,
        session: &str,
        id: &Value,
        call: Option<String>,
        work: impl FnOnce(&Arc<Self>, BorrowedFd<'_>) + Send + 'static,
    ) -> bool {
        let mut state = self.state();
        let Some((cancel_fd, held)) = std::io::pipe().ok().filter(|_| state.waiting.len() < MAX_OPEN) else {
            return false;
        };
        let proxy = self.clone();
        let Ok(worker) = std::thread::Builder::new().spawn(move || work(&proxy, cancel_fd.as_fd())) else {
            return false;
        };
        state.workers.retain(|worker| !worker.is_finished());
        state.workers.push(worker);
        state.waiting.insert(id.to_string(), Waiting { session: session.into(), call, _cancel_pipe: held });
        true
    }

    pub(super) fn answer(&self, session: &str, id: &Value, options: &Value, answer: Answer) {
        let outcome = calls::outcome(options, &answer);
        if answer.stop {
            self.cancel(session);
        } else if answer.decision == Decision::Deny
            && answer.feedback.as_ref().is_some_and(|said| !said.trim().is_empty())
        {
            let mut state = self.state();
            let feedback = &mut state.session(session).feedback;
            let said = answer.feedback.filter(|_| feedback.len() < MAX_OPEN);
            feedback.extend(said.map(|text| Feedback { text, is_logged: false }));
        }
        self.to_agent(&json!({ "jsonrpc": "2.0", "id": id, "result": outcome }));
    }

    fn cancel(&self, session: &str) {
        // It would count as a new instruction, and so end the Stop.
        self.cancel_held_prompt(|name, _| name == session);
        self.state().session(session).feedback.clear();
        self.to_agent(&json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": session } }));
    }

    /// Without a daemon the editor's own dialog does it all, so a failure changes nothing.
    pub(super) fn report(self: &Arc<Self>, session: &str, event: RunEvent) {
        let start_follower = |source: &Source| self.start_follower(session, source);
        let client = self.client(session, None);
        client.on_unfollowed.set(Some(&start_follower));
        let _ = client.report(event);
    }

    pub(super) fn client(&self, session: &str, folder: Option<&str>) -> HookClient<'_> {
        let mut state = self.state();
        let began_in = state.session(session).cwd.clone();
        let thread = Thread { run: session.into(), subagent: None };
        HookClient::new(
            &self.home,
            &state.name,
            thread,
            &folder.map_or(began_in.clone(), |it| began_in.join(it)),
            &began_in,
        )
    }

    fn to_agent(&self, message: &Value) {
        self.queue_for_agent(encode(message));
    }

    pub(super) fn queue_for_agent(&self, line: Vec<u8>) {
        self.agent.queue(line);
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

pub(super) fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

/// Version 2 is a draft, in which a turn does not end with its response.
const VERSION: u64 = 1;
const OTHER_VERSION: &str = "`wicket acp` speaks only version 1 of ACP, and this agent does not. Update wicket.";
const NOT_JSON: &str = "wicket did not pass on a line from the agent, because it is not a valid JSON-RPC message.";
const PARSE_ERROR: i32 = -32700;
/// JSON-RPC's code for an internal error. ACP gives the others meanings of its own.
pub(super) const REFUSED: i32 = -32603;
