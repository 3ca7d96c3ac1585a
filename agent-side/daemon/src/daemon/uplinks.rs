//! Keeps an outbound connection up for each of the host's routes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio_util::task::AbortOnDropHandle;
use wicket_pairing::card::Route;
use wicket_pairing::channel::Purpose;
use wicket_transport::{Backoff, Channel, ConnectionKind, Error, Origin, Pipe, RelayError, Uplink, UplinkEvent};

use super::network::Network;
use super::{control, pairing, run_channel};
use crate::driver::Driver;
use crate::{apps, peers};

pub(super) async fn run(driver: &Arc<Driver>, routes: &[Route], shortcut: Option<&Origin>) -> Infallible {
    join_all(routes.iter().map(|route| keep_up(driver, route, shortcut))).await;
    std::future::pending().await
}

async fn keep_up(driver: &Arc<Driver>, route: &Route, shortcut: Option<&Origin>) -> Infallible {
    let (mut backoff, mut logged) = (Backoff::default(), None);
    loop {
        let mut network = Network::now();
        let (error, lasted) = match Uplink::connect(driver.keys(), route, shortcut, None).await {
            Ok(uplink) => {
                tracing::info!("connected to {route}");
                if let Some(ConnectionKind::Polling(cause)) = uplink.connection_kind() {
                    tracing::info!("it polls, which is slower, since a WebSocket failed: {cause}");
                }
                logged = None;
                let began = Instant::now();
                driver.step().connected(route, uplink.orders());
                // In a task of its own, so that a frame does not have all of the daemon's other work looked at.
                let (shared, own) = (driver.clone(), route.clone());
                let running = tokio::spawn(uplink.run(move |event| dispatch(&shared, &own, event)));
                let error = tokio::select! {
                    biased;
                    ended = AbortOnDropHandle::new(running) => ended.unwrap_or(Error::Closed),
                    () = driver.until(|host| host.is_connection_stale(route)) => RelayError::Silent.into(),
                    // iroh watches the network itself.
                    () = network.lost_relay(driver, route), if route.keeps_mail() => RelayError::Silent.into(),
                };
                (error, began.elapsed())
            }
            Err(error) => (error, Duration::ZERO),
        };
        driver.step().disconnected(route, Some(error.to_string()));
        if logged.as_ref() != Some(&error) {
            tracing::warn!("not connected to {route}, and trying again by itself: {error}");
            logged = Some(error);
        }
        let _ = tokio::time::timeout(backoff.after(lasted), network.changed()).await;
    }
}

/// The connection bounds how many channels there are, and so how many of these tasks.
fn dispatch(driver: &Arc<Driver>, route: &Route, event: UplinkEvent) {
    match event {
        UplinkEvent::Dial(pipe) => spawn(accept(driver.clone(), pipe)),
        UplinkEvent::Pairing(nameplate, pipe) => spawn(pairing::serve(driver.clone(), nameplate, pipe)),
        UplinkEvent::Claimed(nameplate, granted) => driver.step().note_claim(route, nameplate, granted),
        // Not spawned: a revocation must take hold before the answers that came after it are read.
        UplinkEvent::Letter(letter) => driver.step().read_letter(route, &letter),
        UplinkEvent::Collected(round) => driver.step().note_collected(route, round),
    }
}

async fn accept(driver: Arc<Driver>, pipe: Pipe) -> Result<(), Error> {
    match Channel::accept(driver.keys().noise(), pipe).await? {
        (channel, Purpose::Control) => control::serve(&driver, channel).await,
        (channel, Purpose::Sync) => peers::serve(&driver, channel).await,
        (channel, Purpose::Run) => run_channel::serve(&driver, channel).await,
        (channel, Purpose::App | Purpose::AppV2) => apps::serve(driver, channel).await,
    }
}

fn spawn(channel: impl Future<Output = Result<(), Error>> + Send + 'static) {
    tokio::spawn(async {
        if let Err(reason) = channel.await {
            tracing::debug!(?reason, "a channel ended");
        }
    });
}
