//! The follower of one session, which the plugin starts and feeds.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use wicket_api::Home;
use wicket_api::ask::{RunEvent, Source, Thread};
use wicket_api::follow::{Delivery, Message};
use wicket_pairing::steering::{Arrival, MessageId, Steering};
use wicket_platform::process::{Process, leave_terminal};

use super::entries::Entry;
use super::history::History;
use super::log::Log;
use super::messages;
use super::plugin_pipes::{PluginPipes, Received};
use crate::client::HookClient;
use crate::follow::{Conversation, Feed, Follower};

/// The plugin's first line.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Start {
    pub(super) session: String,
    pub(super) directory: PathBuf,
    pub(super) is_scripted: bool,
}

pub(super) struct Session {
    start: Start,
    plugin: PluginPipes,
    log: Log,
    /// Until all of it has been read.
    history: Option<History>,
    /// When the page that is awaited was asked for, and the request's id.
    page: Option<(Instant, u64)>,
    past: VecDeque<Entry>,
    /// Events that wait for the past. `None` stands for some that found no room.
    held: VecDeque<Option<Value>>,
    held_size: usize,
    requests: u64,
    /// The user's latest message, whose agent and model the next one keeps.
    last_message: Value,
    sending: Option<Sending>,
    has_delivered: bool,
    is_busy: bool,
    is_closed: bool,
}

/// A message that opencode has not shown yet.
struct Sending {
    message: MessageId,
    request: u64,
    until: Instant,
    /// An error that opencode has announced meanwhile. It names only the session, so it may be about something else.
    error: Option<String>,
}

/// The work of `wicket hook opencode --follow`. If it cannot follow now, the plugin starts it again later.
pub(super) fn follow(home: Home, agent: &str) -> io::Result<()> {
    // Ctrl-C in the agent's terminal must not end it before it has read the last events.
    leave_terminal();
    let opencode = Process::caller();
    let mut plugin = PluginPipes::new(File::from(io::stdin().as_fd().try_clone_to_owned()?), Box::new(io::stdout()));
    let Received::Value(start, _) = plugin.receive(ANSWER_TIME) else { return Ok(()) };
    let start = Start::deserialize(start)?;
    let Some(source) = unfollowed_source(&home, agent, &start) else { return Ok(()) };
    let Some(follower) = Follower::start(home, source, &start.directory).filter(Follower::is_attached) else {
        return Ok(());
    };
    let mut session = Session::new(start, plugin, follower.cursor());
    // The input closes when opencode exits, but it is not read while the daemon is away and the feed is full.
    let exited_at = std::cell::OnceCell::new();
    let is_alive = || {
        opencode.as_ref().is_none_or(Process::is_alive) || exited_at.get_or_init(Instant::now).elapsed() < DRAIN_TIME
    };
    follower.announce(&session).run(&mut session, is_alive);
    Ok(())
}

/// Asks the daemon first, since starting a follower runs git.
fn unfollowed_source(home: &Home, agent: &str, start: &Start) -> Option<Source> {
    let is_wanted = std::cell::Cell::new(false);
    let want = |_: &Source| is_wanted.set(true);
    let thread = Thread { run: start.session.clone(), subagent: None };
    let mut client = HookClient::new(home, agent, thread, &start.directory, &start.directory);
    client.source.is_scripted = start.is_scripted;
    client.on_unfollowed.set(Some(&want));
    client.report(RunEvent::Background { is_running: None, scheduled: Vec::new() }).ok()?;
    is_wanted.get().then_some(client.source)
}

impl Session {
    pub(super) fn new(start: Start, plugin: PluginPipes, cursor: Option<&str>) -> Self {
        let log = Log::new(&start.session, start.directory.clone(), cursor);
        Self {
            history: Some(History::new(&start.session, log.logged_until())),
            start,
            plugin,
            log,
            page: None,
            past: VecDeque::new(),
            held: VecDeque::new(),
            held_size: 0,
            requests: 0,
            last_message: Value::Null,
            sending: None,
            has_delivered: false,
            is_busy: false,
            is_closed: false,
        }
    }

    /// Asks for the next page of the history, or ends the reading of it.
    fn read_history(&mut self, feed: &mut Feed) {
        if self.page.is_some_and(|(asked_at, _)| self.is_closed || asked_at.elapsed() >= ANSWER_TIME) {
            self.take_page(&Value::Null);
        }
        let Some(history) = self.history.as_mut().filter(|_| self.page.is_none()) else { return };
        if let Some(request) = history.next_request() {
            self.page = Some((Instant::now(), self.request("get", request)));
        } else if let Some((entries, is_cut)) = self.history.take().map(History::finish) {
            if is_cut {
                feed.skip("Some earlier turns are left out. They are too many, or opencode did not give them.");
            }
            self.past = entries.into();
        }
    }

    fn take_page(&mut self, response: &Value) {
        self.page = None;
        for message in response["data"].as_array().into_iter().flatten() {
            self.note_message(&message["info"]);
        }
        if let Some(history) = &mut self.history {
            history.take_page(response, &self.start.directory);
        }
    }

    /// Does one step of the work. Returns false if there is none now.
    fn step(&mut self, feed: &mut Feed) -> bool {
        self.read_history(feed);
        if let Some(entry) = self.past.pop_front() {
            self.log.write(entry, feed);
        } else if let Some(held) = self.held.pop_front_if(|_| self.history.is_none()) {
            match held {
                Some(event) => self.take_event(&event, feed),
                None => feed.skip("Part of the conversation was lost while its earlier turns were read."),
            }
        } else {
            return self.receive(feed);
        }
        true
    }

    fn receive(&mut self, feed: &mut Feed) -> bool {
        match self.plugin.receive(Duration::ZERO) {
            Received::Value(response, _) if response["type"] == "response" => self.take_response(&response, feed),
            Received::Value(event, size) if self.history.is_some() => {
                self.held_size = self.held_size.saturating_add(size);
                if self.held_size <= MAX_HELD {
                    self.held.push_back(Some(event));
                } else if self.held.back() != Some(&None) {
                    self.held.push_back(None);
                }
            }
            Received::Value(event, _) => self.take_event(&event, feed),
            Received::Unreadable { is_response: true, .. } => self.take_page(&Value::Null),
            Received::Unreadable { reason, .. } => {
                feed.set_origin(None, None);
                feed.skip(reason);
            }
            Received::Nothing => return false,
            Received::Closed => {
                self.is_closed = true;
                return self.history.is_some();
            }
        }
        true
    }

    fn take_response(&mut self, response: &Value, feed: &mut Feed) {
        if self.page.is_some_and(|(_, id)| response["id"] == id) {
            return self.take_page(response);
        }
        let is_refused = |sending: &mut Sending| response["id"] == sending.request && response["ok"] != true;
        if let Some(sending) = self.sending.take_if(is_refused) {
            let error = &response["error"];
            let cause = [&error["data"]["message"], &error["message"], error].into_iter().find_map(Value::as_str);
            feed.settle(sending.message, refusal(cause.unwrap_or("It gave no reason.")));
        }
    }

    fn take_event(&mut self, event: &Value, feed: &mut Feed) {
        self.log.take_event(event, feed);
        let about = &event["properties"];
        if about["sessionID"] != self.start.session {
            return;
        }
        match event["type"].as_str() {
            Some("message.updated") => self.note_message(&about["info"]),
            Some("message.part.updated") => {
                if let Some(message) = messages::id_of(&about["part"]) {
                    self.sending.take_if(|sending| sending.message == message);
                    feed.settle(message, Delivery::Delivered);
                    self.has_delivered = true;
                }
            }
            Some("session.status") => self.is_busy = about["status"]["type"] != "idle",
            Some("session.error") if about["error"]["name"] == "UnknownError" => {
                if let Some(sending) = &mut self.sending {
                    sending.error = about["error"]["data"]["message"].as_str().map(String::from);
                    sending.until = Instant::now() + ERROR_GRACE;
                }
            }
            _ => {}
        }
    }

    fn note_message(&mut self, info: &Value) {
        let created = |info: &Value| info["time"]["created"].as_u64();
        let is_users = info["role"] == "user" && info["sessionID"] == self.start.session;
        if is_users && created(info) >= created(&self.last_message) {
            self.last_message = info.clone();
        }
    }

    fn request(&mut self, method: &str, mut request: Value) -> u64 {
        self.requests += 1;
        (request["id"], request["method"]) = (json!(self.requests), json!(method));
        self.plugin.send(&request);
        self.requests
    }
}

impl Conversation for Session {
    fn poll(&mut self, feed: &mut Feed) -> bool {
        let until = Instant::now() + POLL_TIME;
        // A message takes its place in the log when the feed is flushed, and that must be before its answer.
        while feed.has_room() && Instant::now() < until && !std::mem::take(&mut self.has_delivered) {
            if self.step(feed) {
                continue;
            }
            let is_over = |sending: &mut Sending| self.is_closed || Instant::now() >= sending.until;
            // With no error, the host says in time that nothing shows its arrival. A late event still counts.
            match self.sending.take_if(is_over) {
                Some(Sending { message, error: Some(error), .. }) => feed.settle(message, refusal(&error)),
                Some(Sending { message, .. }) if self.is_closed => {
                    feed.settle(message, Delivery::Failed(EXITED.into()))
                }
                _ => {}
            }
            return !self.is_closed;
        }
        true
    }

    fn steering(&self) -> Steering {
        Steering { arrives: Arrival::AnyTime, as_user: true, takes_images: true }
    }

    fn is_ready(&mut self, feed: &Feed) -> bool {
        let is_up_to_date = self.history.is_none() && self.past.is_empty() && self.held.is_empty();
        // `opencode run` exits when its turn ends.
        let would_answer = self.is_busy || !self.start.is_scripted;
        // opencode would not read it before the wait is over, and the new request would hide that wait from the inbox.
        let is_waiting = self.is_busy && feed.status().is_waiting;
        is_up_to_date && would_answer && !is_waiting && self.sending.is_none()
    }

    fn deliver(&mut self, message: Message, feed: &mut Feed) {
        if !self.last_message["agent"].is_string() {
            return feed.settle(message.id, Delivery::Failed(NO_AGENT.into()));
        }
        let request = messages::request(&self.start.session, &self.last_message, messages::parts(&message));
        let request = self.request("post", request);
        self.sending = Some(Sending { message: message.id, request, until: Instant::now() + ANSWER_TIME, error: None });
    }
}

fn refusal(cause: &str) -> Delivery {
    Delivery::Failed(format!("opencode refused it. {}", cause.lines().next().unwrap_or_default()))
}

const EXITED: &str = "opencode exited before it showed the message.";
const NO_AGENT: &str =
    "opencode did not say which of its agents the session uses. Send one message at the computer first.";
/// opencode answers within milliseconds, unless the machine is overloaded.
const ANSWER_TIME: Duration = Duration::from_secs(30);
/// How long a message can still appear after an error that may be about it.
const ERROR_GRACE: Duration = Duration::from_secs(5);
/// For what is left in the pipe when opencode has exited.
const DRAIN_TIME: Duration = Duration::from_secs(2);
/// A flood of events must not keep the first of them from the daemon.
const POLL_TIME: Duration = Duration::from_millis(50);
/// Bytes of events that wait while the history is read.
const MAX_HELD: usize = 8 * 1024 * 1024;
