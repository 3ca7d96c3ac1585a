//! A run's follower that a test drives by hand, through the real `ask` socket.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use wicket_api::ask::{Report, RunEvent, Source, Thread, report};
use wicket_api::follow::{self, Attachment, Batch, Cursor, FollowRequest, FollowerId, LogEvent, Order};
use wicket_api::socket::Call;
use wicket_api::{Home, project_of};
use wicket_pairing::conversation::Item;
use wicket_pairing::steering::{Arrival, Steering};
use wicket_platform::hang_up::Waited;

use super::process::until;
use super::world::World;

pub(crate) const AS_USER: Steering = Steering { arrives: Arrival::AnyTime, as_user: true, takes_images: true };

pub(crate) struct Follower {
    pub(crate) home: Home,
    pub(crate) source: Source,
    pub(crate) id: FollowerId,
    orders: Option<Call>,
    batches: u64,
}

impl Follower {
    /// Begins a run in this folder of the world, with the folder's name as the agent's id for it.
    pub(crate) fn start(world: &World, folder: &str) -> Self {
        let mut follower = Self::unattached(world, folder);
        follower.attach();
        follower
    }

    pub(crate) fn unattached(world: &World, folder: &str) -> Self {
        let home = Home::locate(Some(world.path("host").as_ref())).unwrap();
        let path = world.folder(folder);
        let thread = Some(Thread { run: folder.into(), subagent: None });
        let project = project_of(path.as_ref());
        let source = Source { agent: "Agent".into(), project, folder: path, thread, ..Source::default() };
        let follower = Self { home, source, id: FollowerId(1), orders: None, batches: 0 };
        follower.report(RunEvent::TurnBegan("Mend the tests".into()));
        follower
    }

    /// Returns the cursor that the daemon has.
    pub(crate) fn attach(&mut self) -> Cursor {
        self.try_attach().expect("the follower was not taken")
    }

    /// Attaches again, whether or not the daemon has been restarted.
    pub(crate) async fn reattach(&mut self) -> Cursor {
        self.orders = None;
        let mut cursor = None;
        until(async || {
            cursor = self.try_attach();
            cursor.is_some()
        })
        .await;
        cursor.unwrap()
    }

    pub(crate) fn try_attach(&mut self) -> Option<Cursor> {
        let mut call = follow::start(&self.home, &self.source, FollowRequest::Attach(self.id, AS_USER)).unwrap();
        let Attachment::Attached(cursor) = call.reply().unwrap() else { return None };
        self.orders = Some(call);
        Some(cursor)
    }

    pub(crate) fn report(&self, event: RunEvent) {
        report(&self.home, Report { source: self.source.clone(), event }).unwrap();
    }

    pub(crate) fn request<T: DeserializeOwned>(&self, request: FollowRequest) -> T {
        follow::request(&self.home, &self.source, request).unwrap()
    }

    /// Stores these entries, with the number of their batch as the cursor, and returns that batch.
    pub(crate) fn append(&mut self, items: impl IntoIterator<Item = Item>) -> Batch {
        self.batches += 1;
        let events = items.into_iter().map(|item| LogEvent { at: None, subagent: None, item }).collect();
        let cursor = Cursor { conversation: Some(self.batches.to_string()), baseline: None };
        let batch = Batch { number: self.batches, events, cursor };
        assert!(self.request::<bool>(FollowRequest::Append(self.id, batch.clone())));
        batch
    }

    /// Waits for the order that `pick` picks.
    pub(crate) fn order<T>(&mut self, pick: impl Fn(Order) -> Option<T>) -> T {
        let (call, deadline) = (self.orders.as_mut().unwrap(), Instant::now() + Duration::from_secs(60));
        loop {
            assert!(call.wait(Some(deadline), None).unwrap() == Waited::Ready, "no such order came");
            if let Some(picked) = pick(call.reply().unwrap()) {
                return picked;
            }
        }
    }
}

pub(crate) fn words(id: &str, text: &str) -> Item {
    Item::Words { id: id.into(), text: text.into(), replaces: false }
}
