//! The device's end of an open app channel.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;

use tokio_util::compat::Compat;
use tokio_util::task::AbortOnDropHandle;
use yamux::{Connection, Mode};

use super::coalesced::Coalesced;
use super::lazy_closes::LazyCloses;
use super::{Stream, multiplex};
use crate::{Channel, Error};

/// The device's end, once the app is open. Dropping it closes the channel.
pub struct Opener {
    /// The task owns it, so that the channel is dropped as soon as it has ended.
    shared: Weak<Mutex<Shared>>,
    _task: AbortOnDropHandle<()>,
}

struct Shared {
    connection: Connection<Compat<LazyCloses<Coalesced<Channel>>>>,
    task: Waker,
}

impl Opener {
    /// Starts a task that moves the streams.
    pub fn new(channel: Channel) -> Self {
        let connection = multiplex(LazyCloses::new(Coalesced::new(channel)), Mode::Client);
        let owned = Arc::new(Mutex::new(Shared { connection, task: Waker::noop().clone() }));
        let shared = Arc::downgrade(&owned);
        let task = tokio::spawn(poll_fn(move |context| {
            let mut shared = lock(&owned);
            shared.task.clone_from(context.waker());
            // A host never opens a stream, so any result here means that the channel has ended.
            shared.connection.poll_next_inbound(context).map(drop)
        }));
        Self { shared, _task: AbortOnDropHandle::new(task) }
    }

    /// Opens a stream. The host learns of it with its first frame.
    pub async fn open(&self) -> Result<Stream, Error> {
        poll_fn(|context| {
            let shared = self.shared.upgrade().ok_or(Error::Closed)?;
            let mut shared = lock(&shared);
            // yamux does not tell the task that it has another stream to watch.
            shared.task.wake_by_ref();
            let opened = shared.connection.poll_new_outbound(context);
            opened.map_ok(|stream| Stream::new(stream, None)).map_err(|_| Error::Closed)
        })
        .await
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
