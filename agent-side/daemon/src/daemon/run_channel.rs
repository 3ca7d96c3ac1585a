//! One run's channel. It has no queue: it reads the log only as fast as the device takes it, and so delays nothing else.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};
use wicket_api::follow::Order;
use wicket_core::{ChannelId, RunAccess, RunRefusal};
use wicket_pairing::activity::RunId;
use wicket_pairing::conversation::{FromRun, MAX_TO_RUN, ToRun};
use wicket_transport::{Channel, Error, Messages, with_handshake_timeout};

use crate::driver::{Driver, Step};

/// What a channel's device has asked for and been sent.
#[derive(Default)]
struct Reader {
    /// The last entry that it has, once it follows the log.
    cursor: Option<u64>,
    /// The number of the order for its changes, and until when that is waited for.
    awaited_changes: Option<(u64, Instant)>,
}

pub(super) async fn serve(driver: &Driver, channel: Channel) -> Result<(), Error> {
    let device = channel.peer();
    driver.caught_up().await?;
    // Only a device that is admitted may have an image's worth of bytes buffered.
    let is_admitted = driver.step().ledger().admit(&device, crate::now().wall).is_ok();
    let mut messages = Messages::new(channel, if is_admitted { MAX_TO_RUN } else { MAX_OPENING });
    let ToRun::Open { run } = with_handshake_timeout(messages.receive()).await? else { return Err(Error::Closed) };
    let opened = {
        let mut step = driver.step();
        step.open_run(device, run)
            .map(|id| (id, step.watch_channel(id).closed, step.conversations().log(run).subscribe()))
    };
    let farewell = match opened {
        Err(RunRefusal::TryAgain) => return Err(Error::Closed),
        Err(RunRefusal::Refused(reason)) => FromRun::Refused { reason },
        Err(RunRefusal::NoRun) => FromRun::NoRun,
        Ok((id, closed, changed)) => {
            let ended = tokio::select! {
                // First, so that nothing more is read or sent once the device is revoked.
                biased;
                _ = closed => Err(Error::Closed),
                ended = converse(driver, id, &mut messages, changed) => ended,
            };
            let mut step = driver.step();
            step.unwatch_channel(id);
            step.note_run_closed(id);
            ended.map(|()| FromRun::NoRun)?
        }
    };
    with_handshake_timeout(messages.send(&farewell)).await
}

/// Returns when the device asks for something that it has no right to.
async fn converse(
    driver: &Driver,
    id: ChannelId,
    messages: &mut Messages,
    mut changed: watch::Receiver<()>,
) -> Result<(), Error> {
    let mut reader = Reader::default();
    loop {
        let deadline = reader.awaited_changes.map(|(_, until)| until);
        let request = tokio::select! {
            biased;
            request = messages.receive() => Some(request?),
            is_open = changed.changed() => is_open.map(|()| None).map_err(|_| Error::Closed)?,
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => None,
        };
        // A revocation may have been made during a stall of the daemon.
        driver.caught_up().await?;
        let outgoing = {
            let mut step = driver.step();
            let access = step.run_access(id).ok_or(Error::Closed)?;
            if !reader.is_allowed(access, request.as_ref()) {
                return Ok(());
            }
            match request {
                Some(request) => reader.respond(&mut step, access.run, request),
                None => reader.next_news(&mut step, access.run),
            }
        };
        if let Some(message) = outgoing {
            timeout(SEND_TIMEOUT, messages.send(&message)).await.map_err(|_| Error::Silent)??;
            // There may be more news than one message holds.
            changed.mark_changed();
            // A fast link would otherwise keep the daemon's one thread here for a whole log.
            tokio::task::yield_now().await;
        }
    }
}

impl Reader {
    fn is_allowed(&self, access: RunAccess, request: Option<&ToRun>) -> bool {
        match request {
            Some(ToRun::Follow { .. } | ToRun::Earlier { .. } | ToRun::Changes) => access.may_read,
            Some(ToRun::Image { .. }) => access.may_send,
            Some(ToRun::Open { .. } | ToRun::Ping | ToRun::Unknown) => true,
            None => access.may_read || (self.cursor.is_none() && self.awaited_changes.is_none()),
        }
    }

    fn respond(&mut self, step: &mut Step<'_>, run: RunId, request: ToRun) -> Option<FromRun> {
        let conversations = step.conversations();
        match request {
            ToRun::Follow { after } => Some(self.read_after(step, run, after)),
            ToRun::Earlier { before } => Some(conversations.log(run).before(before)),
            // One reply serves both requests.
            ToRun::Changes if self.awaited_changes.is_some() => None,
            ToRun::Changes => {
                let order = conversations.log(run).ask_for_changes();
                if conversations.order(run, Order::ReadChanges(order)) {
                    self.awaited_changes = Some((order, Instant::now() + CHANGES_TIMEOUT));
                    return None;
                }
                Some(conversations.log(run).changes(false, crate::now().wall))
            }
            ToRun::Image { data } => Some(FromRun::Image { image: conversations.log(run).store_image(&data) }),
            ToRun::Ping => Some(FromRun::Pong),
            ToRun::Open { .. } | ToRun::Unknown => None,
        }
    }

    fn next_news(&mut self, step: &mut Step<'_>, run: RunId) -> Option<FromRun> {
        let log = step.conversations().log(run);
        if let Some((order, until)) = self.awaited_changes
            && (log.has_changes_for(order) || Instant::now() >= until)
        {
            self.awaited_changes = None;
            return Some(log.changes(log.has_changes_for(order), crate::now().wall));
        }
        let cursor = self.cursor.filter(|cursor| *cursor != log.last())?;
        Some(self.read_after(step, run, Some(cursor)))
    }

    fn read_after(&mut self, step: &mut Step<'_>, run: RunId, cursor: Option<u64>) -> FromRun {
        let log = step.conversations().log(run);
        let message = log.after(cursor);
        self.cursor = Some(match &message {
            FromRun::Later { entries, has_later: true } => entries.last().map_or(log.last(), |last| last.seq),
            _ => log.last(),
        });
        message
    }
}

const MAX_OPENING: usize = 1024;
/// How long a device may take to read one message.
const SEND_TIMEOUT: Duration = Duration::from_secs(120);
/// Git can take this long in a very large repository. After it, the device gets the last reading.
const CHANGES_TIMEOUT: Duration = Duration::from_secs(20);
