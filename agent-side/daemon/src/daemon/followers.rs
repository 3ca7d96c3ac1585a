//! Serves the requests of runs' followers, which come on the `ask` sockets.

use std::convert::Infallible;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::mpsc::Receiver;
use wicket_api::Error;
use wicket_api::ask::Source;
use wicket_api::follow::{
    Attachment, Batch, Delivery, FollowRequest, FollowerId, MAX_BATCH, MAX_CURSOR, Message, Order,
};
use wicket_core::AskSocket;
use wicket_pairing::conversation::{Changes, MAX_CHANGES};
use wicket_pairing::steering::Steering;

use super::caller::Caller;
use crate::driver::{Driver, Step};

pub(super) async fn serve(
    driver: &Driver,
    socket: &AskSocket,
    source: &Source,
    request: FollowRequest,
    caller: &mut Caller,
) -> Result<(), Error> {
    match request {
        FollowRequest::Attach(follower, steering) => attach(driver, socket, source, follower, steering, caller).await,
        FollowRequest::Append(follower, batch) => {
            let is_follower = append(&mut driver.step(), socket, source, follower, batch)?;
            caller.reply(is_follower).await
        }
        FollowRequest::SetSteering(follower, steering) => {
            let is_follower = {
                let mut step = driver.step();
                step.followed_run(socket, source, follower).map(|run| step.set_steering(run, steering)).is_some()
            };
            caller.reply(is_follower).await
        }
        FollowRequest::SetChanges(follower, order, changes) => {
            let is_follower = set_changes(&mut driver.step(), socket, source, follower, order, changes)?;
            caller.reply(is_follower).await
        }
        FollowRequest::TakeMessage => {
            // A caller that has given up would never settle it.
            let message = if caller.has_hung_up() { None } else { take_message(&mut driver.step(), socket, source) };
            caller.reply(message).await
        }
        FollowRequest::Settle(message, delivery) => {
            driver.step().settle_message(socket, source, message, delivery);
            caller.reply(()).await
        }
        FollowRequest::Pass(event) => {
            require_small(&event, MAX_BATCH)?;
            let has_follower = driver.step().pass_to_follower(socket, source, event);
            caller.reply(has_follower).await
        }
    }
}

/// Applies the logs' retention at the start, and then from time to time.
pub(super) async fn prune_logs(driver: &Driver) -> Infallible {
    loop {
        prune(&mut driver.step());
        tokio::time::sleep(PRUNE_INTERVAL).await;
    }
}

async fn attach(
    driver: &Driver,
    socket: &AskSocket,
    source: &Source,
    follower: FollowerId,
    steering: Steering,
    caller: &mut Caller,
) -> Result<(), Error> {
    let attached = {
        let mut step = driver.step();
        let run = step.attach(socket, source, follower, steering);
        run.map(|run| (run, step.conversations().log(run).cursor(), step.conversations().attach(run)))
    };
    let (run, cursor, orders) = match attached {
        Ok(attached) => attached,
        Err(refusal) => return caller.reply(refusal).await,
    };
    let ended = pass_orders(Attachment::Attached(cursor), orders, caller).await;
    let mut step = driver.step();
    step.conversations().detach(run);
    step.detach(run);
    ended
}

async fn pass_orders(first: Attachment, mut orders: Receiver<Order>, caller: &mut Caller) -> Result<(), Error> {
    caller.reply(first).await?;
    loop {
        let order = tokio::select! {
            order = orders.recv() => order.ok_or(Error::Stopped)?,
            () = caller.gone() => return Ok(()),
        };
        caller.reply(order).await?;
    }
}

fn append(
    step: &mut Step<'_>,
    socket: &AskSocket,
    source: &Source,
    follower: FollowerId,
    mut batch: Batch,
) -> Result<bool, Error> {
    let size = require_small(&batch.events, MAX_BATCH)? + require_small(&batch.cursor, MAX_CURSOR)?;
    let Some(run) = step.followed_run(socket, source, follower) else { return Ok(false) };
    if step.conversations().log(run).has_batch(follower, &batch) {
        return Ok(true);
    }
    step.take_events(run, &mut batch.events);
    let log = step.conversations().log(run);
    log.append(follower, batch, crate::now().wall).map_err(Error::at(log.folder()))?;
    note_growth(step, size);
    Ok(true)
}

fn set_changes(
    step: &mut Step<'_>,
    socket: &AskSocket,
    source: &Source,
    follower: FollowerId,
    order: u64,
    changes: Changes,
) -> Result<bool, Error> {
    let size = require_small(&changes, MAX_CHANGES)?;
    let Some(run) = step.followed_run(socket, source, follower) else { return Ok(false) };
    let log = step.conversations().log(run);
    log.set_changes(order, changes, crate::now().wall).map_err(Error::at(log.folder()))?;
    note_growth(step, size);
    Ok(true)
}

fn take_message(step: &mut Step<'_>, socket: &AskSocket, source: &Source) -> Option<Message> {
    loop {
        let (run, draft) = step.take_message(socket, source)?;
        match draft.image.map(|id| step.conversations().log(run).image(id)) {
            Some(None) => step.settle_message(socket, source, draft.id, Delivery::Failed(IMAGE_IS_GONE.into())),
            image => return Some(Message { id: draft.id, text: draft.text, image: image.flatten() }),
        }
    }
}

fn note_growth(step: &mut Step<'_>, bytes: usize) {
    if step.conversations().grow(bytes) {
        prune(step);
    }
}

fn prune(step: &mut Step<'_>) {
    let runs = step.runs_with_logs();
    step.conversations().prune(&runs);
}

/// Returns the size of its JSON.
fn require_small(value: &impl Serialize, limit: usize) -> Result<usize, Error> {
    let size = serde_json::to_vec(value).map_or(usize::MAX, |json| json.len());
    if size <= limit { Ok(size) } else { Err(Error::Payload(format!("a follower sent over {limit} bytes at once"))) }
}

const IMAGE_IS_GONE: &str = "The computer no longer has its image. Send it again.";
const PRUNE_INTERVAL: Duration = Duration::from_secs(60 * 60);
