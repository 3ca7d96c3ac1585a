//! A connection to Codex's daemon, which passes on only what concerns one run.
//!
//! The daemon closes a thread some time after its last subscriber has left. So this subscribes to a thread only during
//! a turn, which every connection is told of. The daemon also subscribes every connection to each new subagent, of any
//! run, and this undoes that.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::socket::{Broken, Socket};
use crate::json::text;

pub(super) struct Server {
    socket: Socket,
    /// The id of the run's main thread.
    run: String,
    count: u64,
    awaited: BTreeMap<u64, (Purpose, Instant)>,
    /// The run's threads that the daemon has loaded.
    threads: BTreeMap<String, Thread>,
    /// The latest threads that were found to be of other runs.
    others: VecDeque<String>,
    has_run: bool,
    is_broken: bool,
}

/// A thread of the run.
pub(super) struct Thread {
    pub(super) rollout: Option<PathBuf>,
    /// What Codex calls the subagent.
    pub(super) name: Option<String>,
    /// Whether its rollout gives a text the id that the text's pieces have.
    pub(super) has_text_ids: bool,
    pub(super) is_active: bool,
    /// Whether a dialog of its own is open.
    pub(super) is_waiting: bool,
    subscription: Subscription,
}

enum Subscription {
    None,
    Requested {
        tries: u32,
    },
    /// A new thread cannot be subscribed to until its rollout exists.
    Deferred {
        tries: u32,
        until: Instant,
    },
    Held,
}

/// What the daemon has said of the run.
pub(super) enum News {
    Notification {
        thread: String,
        method: String,
        params: Value,
    },
    /// It waits for an answer from any one of its clients.
    Request {
        thread: String,
        id: Value,
        method: String,
        params: Value,
    },
    /// The result or the error of a [`Server::call`].
    Reply(u64, Result<Value, Value>),
    /// The thread has no turn any longer.
    Idle(String),
    /// The daemon has closed the run's main thread.
    Closed,
}

enum Purpose {
    Initialize,
    List,
    Identify(String),
    Subscribe(String),
    Unsubscribe,
    Call,
}

impl Server {
    pub(super) fn new(socket: Socket, run: &str) -> Self {
        let mut server = Self {
            socket,
            run: run.into(),
            count: 0,
            awaited: BTreeMap::new(),
            threads: BTreeMap::new(),
            others: VecDeque::new(),
            has_run: false,
            is_broken: false,
        };
        let client = json!({ "name": "wicket", "version": env!("CARGO_PKG_VERSION") });
        // Without the experimental fields, a request would not say which further permissions it asks for.
        let capabilities = json!({ "experimentalApi": true, "optOutNotificationMethods": UNUSED_NOTIFICATIONS });
        let params = json!({ "clientInfo": client, "capabilities": capabilities });
        server.request(Purpose::Initialize, "initialize", params);
        server
    }

    /// Whether the daemon has the run, and will pass on its prompts.
    pub(super) fn has_run(&self) -> bool {
        self.has_run && !self.is_broken
    }

    /// Whether the connection is of no further use. That includes a daemon that does not have the run.
    pub(super) fn is_broken(&self) -> bool {
        self.is_broken
    }

    pub(super) fn thread(&self, id: &str) -> Option<&Thread> {
        self.threads.get(id)
    }

    pub(super) fn threads(&self) -> impl Iterator<Item = (&String, &Thread)> {
        self.threads.iter()
    }

    /// Returns the number that its [`News::Reply`] will have.
    pub(super) fn call(&mut self, method: &str, params: Value) -> u64 {
        self.request(Purpose::Call, method, params)
    }

    /// Answers a [`News::Request`]. There is no way to send an error, which the daemon would take for a denial.
    pub(super) fn respond(&mut self, id: &Value, result: &Value) {
        self.send(&json!({ "id": id, "result": result }));
    }

    pub(super) fn poll(&mut self) -> Vec<News> {
        let mut news = Vec::new();
        self.is_broken = self.is_broken || self.receive(&mut news).is_err();
        self.is_broken |= self.awaited.values().any(|(_, sent_at)| sent_at.elapsed() >= REPLY_TIMEOUT);
        self.subscribe_to_turns();
        news
    }

    fn receive(&mut self, news: &mut Vec<News>) -> Result<(), Broken> {
        for _ in 0..MAX_AT_ONCE {
            let Some(mut message) = self.socket.receive()?.filter(|message| !message.is_null()) else { break };
            let fields = message.as_object_mut().ok_or(Broken)?;
            let (id, params) = (fields.remove("id"), fields.remove("params").unwrap_or_default());
            match fields.get("method").and_then(text) {
                Some(method) => self.take_event(id, method, params, news)?,
                None => {
                    let result = fields.remove("result").ok_or_else(|| fields.remove("error").unwrap_or_default());
                    self.take_reply(id.as_ref().and_then(Value::as_u64).ok_or(Broken)?, result, news)?;
                }
            }
        }
        Ok(())
    }

    fn take_event(
        &mut self,
        id: Option<Value>,
        method: String,
        params: Value,
        news: &mut Vec<News>,
    ) -> Result<(), Broken> {
        let Some(thread) = text(&params["threadId"]) else { return Ok(()) };
        if !self.threads.contains_key(&thread) {
            let is_other = self.others.contains(&thread);
            match method.as_str() {
                "turn/started" | "turn/completed" if is_other => self.unsubscribe(&thread),
                "turn/started" | "thread/status/changed" if !is_other => self.identify(thread),
                _ => {}
            }
            return Ok(());
        }
        match id {
            Some(id) => news.push(News::Request { thread, id, method, params }),
            None if method == "thread/status/changed" => self.set_status(&thread, &params["status"], news)?,
            None => news.push(News::Notification { thread, method, params }),
        }
        Ok(())
    }

    fn take_reply(&mut self, id: u64, result: Result<Value, Value>, news: &mut Vec<News>) -> Result<(), Broken> {
        let (purpose, _) = self.awaited.remove(&id).ok_or(Broken)?;
        match (purpose, result) {
            (Purpose::Call, result) => news.push(News::Reply(id, result)),
            (Purpose::Initialize, Ok(_)) => {
                self.send(&json!({ "method": "initialized" }));
                self.request(Purpose::List, "thread/loaded/list", json!({}));
            }
            (Purpose::List, Ok(list)) => {
                let loaded: Vec<_> = list["data"].as_array().ok_or(Broken)?.iter().filter_map(text).collect();
                // Subscribing would load a second copy of a thread that runs inside its terminal's own process.
                if !loaded.contains(&self.run) {
                    return Err(Broken);
                }
                self.identify(self.run.clone());
                for thread in loaded {
                    self.identify(thread);
                }
            }
            (Purpose::Identify(id), Ok(read)) if read["thread"]["sessionId"] == self.run => {
                self.adopt(&id, &read["thread"], news)?;
            }
            (Purpose::Identify(id), result) if id != self.run => {
                self.unsubscribe(&id);
                self.others.extend(result.is_ok().then_some(id));
                self.others.drain(..self.others.len().saturating_sub(MAX_THREADS));
            }
            (Purpose::Subscribe(id), result) => self.take_subscription(id, result, news)?,
            (Purpose::Unsubscribe, Ok(_)) => {}
            _ => return Err(Broken),
        }
        Ok(())
    }

    fn adopt(&mut self, id: &str, described: &Value, news: &mut Vec<News>) -> Result<(), Broken> {
        if self.threads.len() >= MAX_THREADS {
            return Err(Broken);
        }
        let thread = Thread {
            rollout: text(&described["path"]).map(PathBuf::from),
            name: text(&described["agentNickname"]),
            has_text_ids: described["historyMode"] == "paginated",
            is_active: false,
            is_waiting: false,
            subscription: Subscription::None,
        };
        self.threads.insert(id.into(), thread);
        self.set_status(id, &described["status"], news)?;
        self.has_run |= id == self.run && self.threads.get(id).is_some_and(|thread| !thread.is_active);
        Ok(())
    }

    fn take_subscription(
        &mut self,
        id: String,
        result: Result<Value, Value>,
        news: &mut Vec<News>,
    ) -> Result<(), Broken> {
        let Some(thread) = self.threads.get_mut(&id) else { return Ok(()) };
        let Subscription::Requested { tries } = thread.subscription else { return Ok(()) };
        let resumed = match result {
            Ok(resumed) if resumed["thread"]["id"] == id => resumed,
            Err(_) if tries < MAX_TRIES => {
                thread.subscription = Subscription::Deferred { tries, until: Instant::now() + RETRY_INTERVAL };
                return Ok(());
            }
            _ => return Err(Broken),
        };
        thread.subscription = Subscription::Held;
        self.has_run |= id == self.run;
        if !thread.is_active {
            self.unsubscribe(&id);
        }
        // The daemon now repeats its open requests, but not the start of the calls that they are about.
        let items = resumed["initialTurnsPage"]["data"][0]["items"].as_array().into_iter().flatten();
        for item in items.filter(|item| item["status"] == "inProgress") {
            let params = json!({ "item": item });
            news.push(News::Notification { thread: id.clone(), method: "item/started".into(), params });
        }
        Ok(())
    }

    fn set_status(&mut self, id: &str, status: &Value, news: &mut Vec<News>) -> Result<(), Broken> {
        let Some(thread) = self.threads.get_mut(id) else { return Ok(()) };
        thread.is_waiting = status["activeFlags"].as_array().is_some_and(|flags| !flags.is_empty());
        thread.is_active = status["type"] == "active";
        match status["type"].as_str() {
            Some("active") => {}
            Some("idle" | "systemError") => {
                news.push(News::Idle(id.into()));
                // The reply to a subscription that is on its way leads here again.
                if !matches!(thread.subscription, Subscription::Requested { .. }) {
                    self.unsubscribe(id);
                }
            }
            Some("notLoaded") => {
                self.threads.remove(id);
                news.push(if id == self.run { News::Closed } else { News::Idle(id.into()) });
            }
            _ => return Err(Broken),
        }
        Ok(())
    }

    fn subscribe_to_turns(&mut self) {
        let mut due = Vec::new();
        for (id, thread) in self.threads.iter_mut().filter(|(_, thread)| thread.is_active) {
            let tries = match thread.subscription {
                Subscription::None => 0,
                Subscription::Deferred { tries, until } if Instant::now() >= until => tries,
                _ => continue,
            };
            thread.subscription = Subscription::Requested { tries: tries + 1 };
            due.push(id.clone());
        }
        for id in due {
            let page = json!({ "limit": 1, "itemsView": "full" });
            let params = json!({ "threadId": id, "excludeTurns": true, "initialTurnsPage": page });
            self.request(Purpose::Subscribe(id), "thread/resume", params);
        }
    }

    fn unsubscribe(&mut self, id: &str) {
        if let Some(thread) = self.threads.get_mut(id) {
            thread.subscription = Subscription::None;
        }
        self.request(Purpose::Unsubscribe, "thread/unsubscribe", json!({ "threadId": id }));
    }

    /// Asks which run a thread belongs to.
    fn identify(&mut self, id: String) {
        let is_asked = self.awaited.values().any(|(purpose, _)| matches!(purpose, Purpose::Identify(it) if *it == id));
        if !is_asked && !self.threads.contains_key(&id) && self.awaited.len() < MAX_THREADS {
            let params = json!({ "threadId": id });
            self.request(Purpose::Identify(id), "thread/read", params);
        }
    }

    fn request(&mut self, purpose: Purpose, method: &str, params: Value) -> u64 {
        self.count += 1;
        self.awaited.insert(self.count, (purpose, Instant::now()));
        self.send(&json!({ "id": self.count, "method": method, "params": params }));
        self.count
    }

    fn send(&mut self, message: &Value) {
        self.is_broken = self.is_broken || self.socket.send(message).is_err();
    }
}

/// They are frequent or large, and the rollout has what the log needs of them.
const UNUSED_NOTIFICATIONS: [&str; 6] = [
    "hook/started",
    "hook/completed",
    "item/commandExecution/outputDelta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "turn/diff/updated",
];
/// The daemon replies within milliseconds. Until this has passed, a hung one is still taken to pass messages on.
const REPLY_TIMEOUT: Duration = Duration::from_secs(20);
/// Messages in one poll, so that a flood cannot keep an answer waiting.
const MAX_AT_ONCE: usize = 1024;
/// Far more threads than a daemon has loaded at once.
const MAX_THREADS: usize = 256;
/// A new thread's rollout exists within these tries of a subscription.
const MAX_TRIES: u32 = 20;
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
