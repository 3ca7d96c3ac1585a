//! A follower's connection to the daemon. It comes back by itself after a restart.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use wicket_api::ask::{self, Report, RunEvent, Source};
use wicket_api::follow::{self, Attachment, Batch, Cursor, Delivery, FollowRequest, FollowerId, Message, Order};
use wicket_api::socket::Call;
use wicket_api::{Error, Home};
use wicket_pairing::conversation::Changes;
use wicket_pairing::steering::{MessageId, Steering};
use wicket_platform::hang_up::Waited;

pub(super) struct Link {
    home: Home,
    source: Source,
    id: FollowerId,
    state: State,
    /// What the daemon was last told.
    steering: Steering,
}

enum State {
    Attached(Call),
    Detached {
        since: Instant,
        tried_at: Option<Instant>,
    },
    /// Another follower has the run.
    Replaced,
}

impl Link {
    pub(super) fn new(home: Home, source: Source) -> Self {
        Self { home, source, id: FollowerId(rand::random()), state: State::detached(), steering: Steering::default() }
    }

    /// Returns the cursor that the daemon has stored.
    pub(super) fn attach(&mut self, steering: Steering) -> Option<Cursor> {
        if let State::Detached { tried_at, .. } = &mut self.state {
            *tried_at = Some(Instant::now());
        }
        let mut call = follow::start(&self.home, &self.source, FollowRequest::Attach(self.id, steering)).ok()?;
        match call.reply().ok()? {
            Attachment::Attached(cursor) => {
                (self.state, self.steering) = (State::Attached(call), steering);
                Some(cursor)
            }
            Attachment::Taken => {
                self.state = State::Replaced;
                None
            }
            Attachment::NotNow => None,
        }
    }

    /// Attaches again if need be, and tells the daemon how messages arrive if that has changed.
    pub(super) fn keep_attached(&mut self, steering: Steering) {
        if let State::Detached { tried_at, .. } = self.state {
            if tried_at.is_none_or(|at| at.elapsed() >= RETRY_INTERVAL) {
                self.attach(steering);
            }
        } else if steering != self.steering && self.send(FollowRequest::SetSteering(self.id, steering)) {
            self.steering = steering;
        }
    }

    pub(super) fn is_attached(&self) -> bool {
        matches!(self.state, State::Attached(_))
    }

    pub(super) fn is_replaced(&self) -> bool {
        matches!(self.state, State::Replaced)
    }

    /// Whether the daemon will not be back: its home has gone, or it has been absent for long.
    pub(super) fn is_abandoned(&self) -> bool {
        matches!(self.state, State::Detached { since, .. } if since.elapsed() >= MAX_ABSENCE || !self.home.path().exists())
    }

    /// The next order, if one comes by then.
    pub(super) fn next_order(&mut self, until: Instant) -> Option<Order> {
        let State::Attached(call) = &mut self.state else {
            std::thread::sleep(until.saturating_duration_since(Instant::now()));
            return None;
        };
        match call.wait(Some(until), None) {
            Ok(Waited::Ready) => call.reply().inspect_err(|_| self.state = State::detached()).ok(),
            _ => None,
        }
    }

    /// Returns whether the daemon has stored the batch.
    pub(super) fn append(&mut self, batch: &Batch) -> bool {
        self.send(FollowRequest::Append(self.id, batch.clone()))
    }

    pub(super) fn set_changes(&mut self, order: u64, changes: Changes) {
        self.send(FollowRequest::SetChanges(self.id, order, changes));
    }

    pub(super) fn take_message(&mut self) -> Option<Message> {
        self.request(FollowRequest::TakeMessage).ok()?
    }

    /// Returns whether the daemon has heard.
    pub(super) fn settle(&mut self, message: MessageId, delivery: Delivery) -> bool {
        self.request::<()>(FollowRequest::Settle(message, delivery)).is_ok()
    }

    pub(super) fn report(&self, event: RunEvent) {
        let _ = ask::report(&self.home, Report { source: self.source.clone(), event });
    }

    pub(super) fn home(&self) -> &Home {
        &self.home
    }

    pub(super) fn source(&self) -> &Source {
        &self.source
    }

    /// After a failure it attaches anew, which also spaces out the tries while the daemon's disk is full.
    fn send(&mut self, request: FollowRequest) -> bool {
        if !self.is_attached() {
            return false;
        }
        let is_taken = self.request(request).unwrap_or(false);
        if !is_taken {
            self.state = State::Detached { since: Instant::now(), tried_at: Some(Instant::now()) };
        }
        is_taken
    }

    fn request<T: DeserializeOwned>(&self, request: FollowRequest) -> Result<T, Error> {
        follow::request(&self.home, &self.source, request)
    }
}

impl State {
    fn detached() -> Self {
        Self::Detached { since: Instant::now(), tried_at: None }
    }
}

const RETRY_INTERVAL: Duration = Duration::from_millis(200);
/// The hooks start another follower if the daemon does come back.
const MAX_ABSENCE: Duration = Duration::from_secs(24 * 60 * 60);
