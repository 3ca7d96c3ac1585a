//! Keeps the host's one outbound connection up.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wicket_transport::{Arrival, Backoff, Error, Origin, Uplink};

use super::{Host, control, pairing};
use crate::state::Connection;

pub(super) async fn run(host: &Arc<Host>, shortcut: Option<&Origin>) -> Infallible {
    let (mut backoff, mut logged) = (Backoff::default(), None);
    loop {
        let (error, lasted) = match Uplink::connect(&host.keys, &host.config.relay, shortcut, None).await {
            Ok(uplink) => {
                tracing::info!("connected to {}", host.config.relay);
                logged = None;
                let began = Instant::now();
                host.state().set_connection(Connection::Up(uplink.orders()));
                (uplink.run(|arrival| dispatch(host, arrival)).await, began.elapsed())
            }
            Err(error) => (error, Duration::ZERO),
        };
        host.state().set_connection(Connection::Trying(Some(error.to_string())));
        if logged.as_ref() != Some(&error) {
            tracing::warn!("not connected, and trying again by itself: {error}");
            logged = Some(error);
        }
        tokio::time::sleep(backoff.after(lasted)).await;
    }
}

/// The connection bounds how many channels there are, and so how many of these tasks.
fn dispatch(host: &Arc<Host>, arrival: Arrival) {
    match arrival {
        Arrival::Dial(pipe) => spawn(control::serve(host.clone(), pipe)),
        Arrival::Pairing(nameplate, pipe) => spawn(pairing::serve(host.clone(), nameplate, pipe)),
        Arrival::Claimed(nameplate, granted) => host.state().claimed(nameplate, granted),
    }
}

fn spawn(channel: impl Future<Output = Result<(), Error>> + Send + 'static) {
    tokio::spawn(async {
        if let Err(reason) = channel.await {
            tracing::debug!(?reason, "a channel ended");
        }
    });
}
