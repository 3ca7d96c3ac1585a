//! One device's control channel: the current prompts and their changes go out, and answers come in.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;
use wicket_pairing::Violation;
use wicket_pairing::channel::Purpose;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::message::{FromDevice, FromHost, MAX_DEVICE_MESSAGE, Refusal};
use wicket_transport::{Channel, Error, Messages, Pipe};

use super::Host;
use crate::state::Subscription;

pub(super) async fn serve(host: Arc<Host>, pipe: Pipe) -> Result<(), Error> {
    let (channel, purpose) = Channel::accept(host.keys.noise(), pipe).await?;
    if purpose != Purpose::Control {
        return Err(Violation::Unsupported.into());
    }
    let device = channel.peer();
    let mut messages = Messages::new(channel, MAX_DEVICE_MESSAGE);
    let subscribed = host.state().subscribe(device, &host.card);
    let reason = match subscribed {
        Err(refusal) => refusal,
        Ok(Subscription { id, snapshot, changes, closed }) => {
            let ended = tokio::select! {
                // First, so that nothing more is read or sent once the device is revoked.
                biased;
                closed = closed => closed.map_err(|_| Error::Closed),
                ended = converse(&host, device, &mut messages, snapshot, changes) => ended,
            };
            host.state().unsubscribe(id, &device);
            ended?
        }
    };
    timeout(FAREWELL, messages.send(&FromHost::Refused { reason })).await.unwrap_or(Err(Error::Silent))
}

async fn converse(
    host: &Host,
    device: NoiseKey,
    messages: &mut Messages,
    snapshot: Vec<Arc<FromHost>>,
    mut changes: mpsc::Receiver<Arc<FromHost>>,
) -> Result<Refusal, Error> {
    timeout(STALL, messages.send_all(snapshot.iter().map(Arc::as_ref))).await.map_err(|_| Error::Silent)??;
    drop(snapshot);
    loop {
        let outgoing = tokio::select! {
            biased;
            change = changes.recv() => change.ok_or(Error::Closed)?,
            request = messages.receive() => match respond(host, device, request?) {
                Ok(Some(reply)) => Arc::new(reply),
                Ok(None) => continue,
                Err(refusal) => return Ok(refusal),
            },
        };
        timeout(STALL, messages.send(outgoing.as_ref())).await.map_err(|_| Error::Silent)??;
    }
}

/// Every request is checked against the ledger as it is now, not as it was at the handshake.
fn respond(host: &Host, device: NoiseKey, request: FromDevice) -> Result<Option<FromHost>, Refusal> {
    let mut state = host.state();
    match request {
        FromDevice::Answer { prompt, digest, answer } => {
            state.answer(device, prompt, digest, answer).map(|receipt| Some(FromHost::Receipt { prompt, receipt }))
        }
        FromDevice::Ping => state.admit(&device).map(|_| Some(FromHost::Pong)),
        FromDevice::Hello | FromDevice::Unknown => Ok(None),
    }
}

/// How long a device may take to read the state or one change. Its queue keeps ended prompts alive.
const STALL: Duration = Duration::from_secs(120);
/// A refused device that is not reading keeps its channel no longer than this.
const FAREWELL: Duration = Duration::from_millis(500);
