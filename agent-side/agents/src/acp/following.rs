//! Each session that is in use has a follower, on a thread of its own.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use wicket_api::ask::Source;
use wicket_api::follow::{Delivery, Message};
use wicket_pairing::steering::{Arrival, Steering};

use super::events::{Event, Queue};
use super::log::Log;
use super::pipes::lock;
use super::proxy::Proxy;
use crate::follow::{Conversation, Feed, Follower};

#[derive(Default)]
pub(super) struct Followers {
    /// By session, the one used last coming last.
    inboxes: Mutex<VecDeque<(String, Arc<Inbox>)>>,
    threads: Mutex<usize>,
    thread_ended: Condvar,
}

/// A session's events. They wait here while it has no follower, as when the daemon is away.
#[derive(Default)]
struct Inbox {
    events: Mutex<Queue>,
    has_thread: AtomicBool,
    is_closed: AtomicBool,
}

struct Session<'a> {
    proxy: &'a Proxy,
    id: &'a str,
    inbox: &'a Inbox,
    log: Log,
    is_up_to_date: bool,
}

impl Followers {
    /// Keeps the session's events from now on. At the limit, it takes the place of the first that `is_idle`.
    pub(super) fn open(&self, session: &str, is_idle: impl Fn(&str) -> bool) {
        let mut inboxes = lock(&self.inboxes);
        let known = inboxes.iter().position(|(id, _)| id == session).and_then(|at| inboxes.remove(at));
        if inboxes.len() >= MAX_FOLLOWED {
            let Some((_, oldest)) = inboxes.iter().position(|(id, _)| is_idle(id)).and_then(|at| inboxes.remove(at))
            else {
                return;
            };
            oldest.is_closed.store(true, Ordering::Release);
        }
        inboxes.push_back(known.unwrap_or_else(|| (session.into(), Arc::default())));
    }

    /// `size` is the length of the line that the event came in.
    pub(super) fn tell(&self, session: &str, event: Event, size: usize) {
        if let Some(inbox) = self.inbox(session) {
            lock(&inbox.events).push(event, size);
        }
    }

    pub(super) fn close(&self, session: &str) {
        if let Some(inbox) = self.inbox(session) {
            inbox.is_closed.store(true, Ordering::Release);
        }
        lock(&self.inboxes).retain(|(id, _)| id != session);
    }

    /// Gives every follower a moment for its last entries and changes.
    pub(super) fn finish(&self) {
        for (_, inbox) in lock(&self.inboxes).drain(..) {
            inbox.is_closed.store(true, Ordering::Release);
        }
        drop(self.thread_ended.wait_timeout_while(lock(&self.threads), FINISH_TIME, |threads| *threads > 0));
    }

    fn inbox(&self, session: &str) -> Option<Arc<Inbox>> {
        lock(&self.inboxes).iter().rev().find(|(id, _)| id == session).map(|(_, inbox)| inbox.clone())
    }

    fn end_thread(&self, inbox: &Inbox) {
        inbox.has_thread.store(false, Ordering::Release);
        *lock(&self.threads) -= 1;
        self.thread_ended.notify_all();
    }
}

impl Proxy {
    /// The daemon has said that the session has no follower. If none comes of this, it says so again.
    pub(super) fn start_follower(self: &Arc<Self>, session: &str, source: &Source) {
        let inbox = self.followers.inbox(session);
        let Some(inbox) = inbox.filter(|inbox| !inbox.has_thread.swap(true, Ordering::AcqRel)) else { return };
        let cwd = self.state().session(session).cwd.clone();
        let (proxy, session, source, own) = (self.clone(), session.to_owned(), source.clone(), inbox.clone());
        *lock(&self.followers.threads) += 1;
        let work = move || {
            proxy.follow(&session, &own, source, &cwd);
            proxy.followers.end_thread(&own);
        };
        if std::thread::Builder::new().spawn(work).is_err() {
            self.followers.end_thread(&inbox);
        }
    }

    fn follow(&self, id: &str, inbox: &Inbox, source: Source, cwd: &Path) {
        // Without the daemon's cursor it would log a replay a second time.
        let Some(follower) = Follower::start(self.home.clone(), source, cwd).filter(Follower::is_attached) else {
            return;
        };
        let log = Log::new(cwd.into(), follower.cursor());
        let mut session = Session { proxy: self, id, inbox, log, is_up_to_date: false };
        follower.run(&mut session, || !inbox.is_closed.load(Ordering::Acquire));
    }
}

impl Conversation for Session<'_> {
    fn poll(&mut self, feed: &mut Feed) -> bool {
        loop {
            self.is_up_to_date = self.log.write(|| lock(&self.inbox.events).pop(), feed);
            let is_last_poll = self.inbox.is_closed.load(Ordering::Acquire) || feed.status().has_ended;
            if !is_last_poll || !feed.has_room() || lock(&self.inbox.events).iter().next().is_none() {
                return true;
            }
        }
    }

    fn steering(&self) -> Steering {
        let abilities = self.proxy.state().abilities;
        let arrives = if abilities.takes_prompts_in_turn { Arrival::AnyTime } else { Arrival::BetweenTurns };
        Steering { arrives, as_user: true, takes_images: abilities.takes_images }
    }

    /// While a person is asked, the agent would not read a message, and the new request would hide that wait.
    fn is_ready(&mut self, feed: &Feed) -> bool {
        self.is_up_to_date && self.proxy.takes_message(self.id, feed.status().is_waiting)
    }

    fn deliver(&mut self, message: Message, feed: &mut Feed) {
        if !self.proxy.send_message(self.id, &message) {
            feed.settle(message.id, Delivery::Returned);
        }
    }
}

/// Each has two threads, and a queue that can fill while the daemon is away.
const MAX_FOLLOWED: usize = 32;
/// An editor waits for its agent to exit, but not for long.
const FINISH_TIME: Duration = Duration::from_secs(3);
