//! A session's turns: those that the editor asks for, and those that a phone does.
//!
//! Version 1 has one turn at a time, and only a client's prompt starts it. So the proxy sends a phone's words as a prompt
//! of its own, and keeps the response to itself. A prompt of the editor's waits until that turn is over.

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use serde_json::{Value, json};
use wicket_api::ask::{Ask, AskMode, RunEvent};
use wicket_api::follow::{Delivery, Message};
use wicket_pairing::prompt::{Action, Decision, Request};
use wicket_pairing::steering::MessageId;

use super::events::Event;
use super::lines::encode;
use super::log::{block_text, failure};
use super::pipes::{lock, to_editor, to_editor_raw};
use super::proxy::{Proxy, REFUSED, error};
use super::state::{MAX_OPEN, Session};

/// A prompt that the agent is working on.
pub(super) struct Turn {
    /// The id that the agent was sent.
    id: Value,
    /// The editor's request that its response answers, if there is one.
    editors: Option<Value>,
    /// The message that it carries, until the agent shows that it has that.
    message: Option<(MessageId, String)>,
}

/// An editor's prompt that waits for a phone's turn to end.
pub(super) struct HeldPrompt {
    request: Value,
    line: Vec<u8>,
}

/// Words that a person has given with an answer, for the agent's next turn.
pub(super) struct Feedback {
    pub(super) text: String,
    /// Whether the host has put them in the log.
    pub(super) is_logged: bool,
}

impl Proxy {
    /// Returns whether the editor's prompt goes on to the agent now.
    pub(super) fn on_prompt(self: &Arc<Self>, session: &str, request: &Value, line: &[u8]) -> bool {
        let _turns = lock(&self.turn_order);
        let mut state = self.state();
        let must_wait = !state.abilities.takes_prompts_in_turn;
        let current = state.session(session);
        if !must_wait || current.turns.iter().all(|turn| turn.editors.is_some()) {
            drop(state);
            self.begin_editors_turn(session, request, line.len());
            return true;
        }
        if current.held.is_none() {
            current.held = Some(HeldPrompt { request: request.clone(), line: line.into() });
        } else {
            drop(state);
            to_editor(&error(&request["id"], REFUSED, BUSY));
        }
        false
    }

    /// The agent has never seen a prompt that is held, so the proxy answers it. Returns whether there was one.
    pub(super) fn cancel_held_prompt(&self, is_it: impl Fn(&str, &Value) -> bool) -> bool {
        let _turns = lock(&self.turn_order);
        let take = |(name, session): (&String, &mut Session)| session.held.take_if(|it| is_it(name, &it.request["id"]));
        let Some(HeldPrompt { request, .. }) = self.state().sessions.iter_mut().find_map(take) else { return false };
        to_editor(&json!({ "jsonrpc": "2.0", "id": request["id"], "result": { "stopReason": "cancelled" } }));
        true
    }

    /// Whether a phone's message could be sent now. `is_waiting` says that a person is being asked something.
    pub(super) fn takes_message(&self, session: &str, is_waiting: bool) -> bool {
        let state = self.state();
        let Some(current) = state.sessions.get(session).filter(|_| !state.is_closed) else { return false };
        let joins_turn = state.abilities.takes_prompts_in_turn && !is_waiting && current.turns.len() < MAX_OPEN;
        current.turns.is_empty() || joins_turn
    }

    /// Returns false if the agent cannot take it now after all.
    pub(super) fn send_message(&self, session: &str, message: &Message) -> bool {
        let _turns = lock(&self.turn_order);
        if !self.takes_message(session, false) {
            return false;
        }
        let image = message.image.as_ref();
        let image = image.map(|image| json!({ "type": "image", "mimeType": image.media_type, "data": image.base64 }));
        self.reset_if_idle(session);
        let _ = self.client(session, None).report(RunEvent::TurnBegan(message.text.clone()));
        let turn = Turn { id: Value::Null, editors: None, message: Some((message.id, message.text.clone())) };
        self.send_prompt(session, turn, &message.text, image, None);
        true
    }

    /// ACP acknowledges no prompt until its turn ends. The agent's next step is the first sign that it has taken one.
    pub(super) fn note_progress(&self, session: &str) {
        let mut state = self.state();
        let turns = state.sessions.get_mut(session).into_iter().flat_map(|session| &mut session.turns);
        let messages: Vec<_> = turns.filter_map(|turn| turn.message.take()).collect();
        drop(state);
        for (message, text) in messages {
            let size = text.len();
            self.followers.tell(session, Event::Settled(message, text, Delivery::Delivered), size);
        }
    }

    /// Takes a response of the agent's. Returns false if it is not to a prompt, and goes on to the editor.
    pub(super) fn on_turn_response(self: &Arc<Self>, response: &Value, line: &[u8]) -> bool {
        let id = &response["id"];
        let has_it = |session: &Session| session.turns.iter().any(|turn| turn.id == *id);
        if !self.state().sessions.values().any(has_it) {
            // An agent that answers twice must not surprise the editor.
            return id.as_str().is_some_and(|id| id.starts_with(&self.id_prefix));
        }
        let _turns = lock(&self.turn_order);
        let mut state = self.state();
        let Some((name, session)) = state.sessions.iter_mut().find(|(_, session)| has_it(session)) else { return true };
        let Some(turn) = session.turns.extract_if(.., |turn| turn.id == *id).next() else { return true };
        let (name, is_last) = (name.clone(), session.turns.is_empty());
        drop(state);

        if let Some((message, text)) = turn.message {
            let refusal = response["error"]["message"].as_str().map(|cause| format!("The agent refused it. {cause}"));
            let delivery = refusal.map_or(Delivery::Delivered, Delivery::Failed);
            let size = text.len();
            self.followers.tell(&name, Event::Settled(message, text, delivery), size);
        }
        let respond = || match &turn.editors {
            Some(editors) if editors == id => to_editor_raw(line),
            Some(editors) => {
                let mut response = response.clone();
                response["id"] = editors.clone();
                to_editor(&response);
            }
            None => {}
        };
        if is_last {
            self.followers.tell(&name, Event::TurnEnded(response.clone()), line.len());
            self.end_turn(&name, response, turn.editors.clone(), respond);
        } else {
            respond();
        }
        true
    }

    /// `respond` gives the editor the response, if it waits for one.
    fn end_turn(self: &Arc<Self>, session: &str, response: &Value, editors: Option<Value>, respond: impl FnOnce()) {
        let stop_reason = &response["result"]["stopReason"];
        let mut state = self.state();
        let current = state.session(session);
        let said = std::mem::take(&mut current.message);
        let feedback = std::mem::take(&mut current.feedback);
        current.rounds_of_feedback += u32::from(!feedback.is_empty());
        let gives_feedback = !feedback.is_empty() && current.rounds_of_feedback <= MAX_ROUNDS_OF_FEEDBACK;
        if gives_feedback && stop_reason == "end_turn" {
            drop(state);
            return self.send_feedback(session, editors, &feedback);
        }
        let held = current.held.take();
        drop(state);

        // Before the editor can begin the next turn, so that the reports keep their order.
        let said = failure(response).unwrap_or(said);
        self.report(session, RunEvent::TurnEnded(said.clone()));
        respond();
        if let Some(HeldPrompt { request, line }) = held {
            self.begin_editors_turn(session, &request, line.len());
            self.queue_for_agent(line);
        } else if stop_reason != "cancelled" {
            let name = session.to_owned();
            self.spawn_waiter(session, &reply_key(session), None, move |proxy, cancel_fd| {
                proxy.await_reply(&name, said, cancel_fd);
            });
        }
    }

    /// Gives the host all that the agent said last. If the session has no follower, a reply comes back this way too.
    fn await_reply(&self, session: &str, message: String, cancel_fd: BorrowedFd<'_>) {
        let client = self.client(session, None);
        let (source, request) = (client.source.clone(), Request::new(Action::Finished { message, no_reply: false }));
        let ask = Ask { source, fleet: None, request, timeout: None, mode: AskMode::Finished, call: None };
        let answer = client.submit(ask, Some(cancel_fd)).ok().and_then(|resolution| resolution.answer);
        let reply = answer.filter(|answer| answer.decision == Decision::Allow).and_then(|answer| answer.feedback);

        let _turns = lock(&self.turn_order);
        let mut state = self.state();
        // Once that pipe has closed, the entry is a later turn's.
        if !wicket_platform::hang_up::has_hung_up(cancel_fd) {
            state.waiting.remove(&reply_key(session).to_string());
        }
        let Some(text) = reply else { return };
        let (current, reply) = (state.session(session), Feedback { text, is_logged: true });
        if current.turns.is_empty() {
            drop(state);
            self.reset_if_idle(session);
            self.send_feedback(session, None, &[reply]);
        } else {
            current.feedback.push(reply);
        }
    }

    fn begin_editors_turn(self: &Arc<Self>, session: &str, request: &Value, size: usize) {
        let blocks = || request["params"]["prompt"].as_array().into_iter().flatten();
        let texts: Vec<_> = blocks().filter_map(|block| block["text"].as_str()).collect();
        let id = request["id"].clone();
        self.reset_if_idle(session);
        let mut state = self.state();
        let turns = &mut state.session(session).turns;
        if turns.len() < MAX_OPEN {
            turns.push(Turn { id: id.clone(), editors: Some(id), message: None });
        }
        drop(state);
        let shown = blocks().map(block_text).collect::<Vec<_>>().join("\n");
        let (size, sent) = (size.min(2 * shown.len()), texts.first().copied().unwrap_or_default().into());
        self.open_log(session);
        self.followers.tell(session, Event::Prompt { request: Some(shown), sent }, size);
        self.report(session, RunEvent::TurnBegan(texts.join("\n")));
    }

    /// Forgets the last turn, and withdraws the wait for a reply to it.
    fn reset_if_idle(&self, session: &str) {
        let mut state = self.state();
        state.waiting.remove(&reply_key(session).to_string());
        let current = state.session(session);
        if current.turns.is_empty() {
            *current = Session { cwd: std::mem::take(&mut current.cwd), ..Session::default() };
        }
    }

    /// With `editors`, the agent is given it within that turn of the editor's.
    fn send_feedback(&self, session: &str, editors: Option<Value>, feedback: &[Feedback]) {
        let join = |texts: Vec<&str>| texts.join("\n\n");
        let unlogged = join(feedback.iter().filter(|it| !it.is_logged).map(|it| it.text.as_str()).collect());
        let text = join(feedback.iter().map(|it| it.text.as_str()).collect());
        let turn = Turn { id: Value::Null, editors, message: None };
        self.send_prompt(session, turn, &text, None, Some(unlogged).filter(|text| !text.is_empty()));
    }

    /// Sends a prompt of the proxy's own, and shows it in the editor. `request` is what the log should show.
    fn send_prompt(&self, session: &str, turn: Turn, text: &str, image: Option<Value>, request: Option<String>) {
        let mut state = self.state();
        state.own_prompts += 1;
        let id = json!(format!("{}{}", self.id_prefix, state.own_prompts));
        state.session(session).turns.push(Turn { id: id.clone(), ..turn });
        drop(state);

        let sent = as_plain_words(text);
        let words = (!sent.trim().is_empty()).then(|| json!({ "type": "text", "text": sent }));
        let prompt: Vec<_> = words.into_iter().chain(image).collect();
        self.followers.tell(session, Event::Prompt { request, sent }, 2 * text.len());
        for content in &prompt {
            let update = json!({ "sessionUpdate": "user_message_chunk", "content": content });
            let params = json!({ "sessionId": session, "update": update });
            to_editor(&json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }));
        }
        let params = json!({ "sessionId": session, "prompt": prompt });
        self.queue_for_agent(encode(
            &json!({ "jsonrpc": "2.0", "id": id, "method": "session/prompt", "params": params }),
        ));
    }
}

/// Agents take a prompt that starts with one of these signs for a command, and some run that without asking.
fn as_plain_words(text: &str) -> String {
    let start = text.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
    if start.starts_with(['/', '!', '$']) { format!("Message: {text}") } else { text.into() }
}

/// It cannot be the id of a request, which is never an object.
fn reply_key(session: &str) -> Value {
    json!({ "turn": session })
}

const BUSY: &str = "The agent is working on a message from a phone, and another prompt is waiting already.";
/// An agent that retries a denied call at each request would otherwise never stop.
const MAX_ROUNDS_OF_FEEDBACK: u32 = 5;
