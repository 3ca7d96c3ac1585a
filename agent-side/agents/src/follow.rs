//! A run's follower. It lives as long as the agent and has its rights. It sends the conversation and the changes to the
//! daemon, and delivers the messages from phones.

pub(crate) mod changes;
mod feed;
pub(crate) mod image;
mod latest;
pub(crate) mod lines;
mod link;
mod masking;
pub(crate) mod screen;
pub(crate) mod spawn;
pub(crate) mod terminal;
#[cfg(test)]
mod tests;
mod tmux;
pub(crate) mod typed;
pub(crate) mod typist;

use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use serde_json::Value;
use wicket_api::Home;
use wicket_api::ask::Source;
use wicket_api::follow::{Message, Order};
use wicket_pairing::conversation::Changes;
use wicket_pairing::steering::{Arrival, Steering};

use self::changes::Tracker;
pub use self::feed::Feed;
use self::link::Link;

/// One agent's side of a follower. No method may block for long, since all run on one thread.
pub trait Conversation {
    /// Adds what is new to the feed. It is called many times a second in a turn, a few times between turns, and after
    /// each order from the daemon. Returns false once the agent has exited and all has been read.
    fn poll(&mut self, feed: &mut Feed) -> bool;

    /// Whether the run can go on in another process than the one that started the follower. Only `poll` then ends it.
    fn outlives_agent(&self) -> bool {
        false
    }

    /// How a message would reach the agent now.
    fn steering(&self) -> Steering;

    /// Whether to take the next queued message now.
    fn is_ready(&mut self, feed: &Feed) -> bool;

    /// Delivers a message. Sooner or later it must be settled with [`Feed::settle`].
    fn deliver(&mut self, message: Message, feed: &mut Feed);

    /// Takes what a hook of the run has passed on.
    fn take_event(&mut self, _event: Value, _feed: &mut Feed) {}
}

/// A follower that has not begun its work.
pub(crate) struct Follower {
    feed: Feed,
    changes: ChangeReader,
}

/// Runs git on a thread of its own, so that the agent's words never wait for it.
struct ChangeReader {
    orders: SyncSender<u64>,
    readings: Receiver<(u64, Changes)>,
}

impl Follower {
    /// Attaches to the run, and notes what the repository in `began_in` is like, unless an earlier follower has.
    ///
    /// `None` if the run has a follower. If the daemon is absent or does not know the run yet, it is tried again later.
    pub(crate) fn start(home: Home, source: Source, began_in: &Path) -> Option<Self> {
        let mut link = Link::new(home.clone(), source.clone());
        let cursor = link.attach(Steering::default()).unwrap_or_default();
        if link.is_replaced() {
            return None;
        }
        let tracker = Tracker::begin(home, source, began_in, cursor.baseline.as_deref());
        let mut feed = Feed::new(link, cursor);
        feed.set_baseline(tracker.baseline());
        Some(Self { feed, changes: ChangeReader::start(tracker) })
    }

    /// Whether the daemon has taken it.
    pub(crate) fn is_attached(&self) -> bool {
        self.feed.link().is_attached()
    }

    /// What an earlier follower of the run last gave to [`Feed::set_cursor`].
    pub(crate) fn cursor(&self) -> Option<&str> {
        self.feed.cursor()
    }

    /// Tells the daemon how messages arrive, before the hook that started this lets the agent go on.
    pub(crate) fn announce(mut self, conversation: &dyn Conversation) -> Self {
        self.feed.link_mut().keep_attached(conversation.steering());
        self
    }

    /// Works until the agent has exited, which `is_alive` or the conversation may tell.
    pub(crate) fn run(mut self, conversation: &mut dyn Conversation, is_alive: impl Fn() -> bool) {
        let mut has_ended = false;
        while !has_ended && !self.feed.link().is_replaced() && !self.feed.link().is_abandoned() {
            // Asked first, so that the poll after it reads all that the agent has written.
            has_ended = !is_alive() || self.feed.status().has_ended;
            has_ended |= !conversation.poll(&mut self.feed);
            self.feed.link_mut().keep_attached(conversation.steering());
            self.feed.flush();
            if !has_ended {
                self.deliver(conversation);
                self.send_changes();
                self.obey(conversation);
            }
        }
        if has_ended {
            self.finish(conversation);
        }
    }

    fn deliver(&mut self, conversation: &mut dyn Conversation) {
        if self.feed.status().has_messages
            && conversation.is_ready(&self.feed)
            && let Some(message) = self.feed.link_mut().take_message()
        {
            conversation.deliver(message, &mut self.feed);
            self.feed.flush();
        }
    }

    fn send_changes(&mut self) {
        for (order, changes) in self.changes.readings.try_iter() {
            self.feed.link_mut().set_changes(order, changes);
        }
    }

    /// Waits a moment for orders, and carries out those that come.
    fn obey(&mut self, conversation: &mut dyn Conversation) {
        let mut until = Instant::now() + if self.feed.is_lively() { LIVELY_INTERVAL } else { QUIET_INTERVAL };
        while let Some(order) = self.feed.link_mut().next_order(until) {
            match order {
                Order::Status(status) => {
                    // The reading at the end of a turn is what is left if the agent is killed with its follower.
                    if self.feed.status().is_in_turn && !status.is_in_turn {
                        self.changes.read(0);
                    }
                    self.feed.set_status(status);
                }
                Order::ReadChanges(order) => self.changes.read(order),
                Order::Event(event) => conversation.take_event(event, &mut self.feed),
            }
            self.feed.note_activity();
            until = Instant::now();
        }
    }

    fn finish(mut self, conversation: &mut dyn Conversation) {
        let until = Instant::now() + FINISH_TIME;
        // A long transcript takes several polls.
        loop {
            conversation.poll(&mut self.feed);
            if !self.feed.flush() || Instant::now() >= until {
                break;
            }
        }
        self.feed.link_mut().keep_attached(Steering { arrives: Arrival::Never, ..Steering::default() });
        self.changes.read(u64::MAX);
        let ChangeReader { orders, readings } = self.changes;
        drop(orders);
        // The reader's thread ends after this reading, and removes its files.
        while let Ok((order, changes)) = readings.recv_timeout(until.saturating_duration_since(Instant::now())) {
            self.feed.link_mut().set_changes(order, changes);
        }
    }
}

impl ChangeReader {
    fn start(mut tracker: Tracker) -> Self {
        let ((orders, taken), (done, readings)) = (mpsc::sync_channel::<u64>(MAX_ORDERS), mpsc::sync_channel(1));
        // Without the thread, the daemon stops waiting and sends its last reading.
        let _ = std::thread::Builder::new().spawn(move || {
            while let Ok(first) = taken.recv() {
                // One reading serves all who asked before it began.
                let order = taken.try_iter().fold(first, u64::max);
                let _ = done.send((order, tracker.read()));
            }
            drop(tracker);
            drop(done);
        });
        Self { orders, readings }
    }

    /// If the queue is full, a reading is still to come.
    fn read(&self, order: u64) {
        let _ = self.orders.try_send(order);
    }
}

/// Words should reach a phone within 100 ms.
const LIVELY_INTERVAL: Duration = Duration::from_millis(25);
const QUIET_INTERVAL: Duration = Duration::from_millis(250);
/// For the last entries and the last reading of the changes, after the agent has exited.
const FINISH_TIME: Duration = Duration::from_secs(20);
/// Orders for the changes that wait while git runs.
const MAX_ORDERS: usize = 64;
