//! One app channel. Its first message fixes the app, and its end ends every stream.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use wicket_core::ChannelId;
use wicket_core::apps::OpenError;
use wicket_pairing::app::{AppOpening, MAX_STREAMS, OpenApp};
use wicket_transport::app::{Acceptor, receive_first, send_first};
use wicket_transport::{Channel, Error, with_handshake_timeout};

use super::exchange;
use super::idle::Idle;
use crate::driver::Driver;

pub(crate) async fn serve(driver: Arc<Driver>, mut channel: Channel) -> Result<(), Error> {
    let request: OpenApp = with_handshake_timeout(receive_first(&mut channel)).await?;
    driver.caught_up().await?;
    let opened = {
        let mut step = driver.step();
        step.open_app(channel.peer(), &request).map(|(id, app)| (id, app, step.watch_channel(id).closed))
    };
    let (id, app, closed) = match opened {
        Ok(opened) => opened,
        Err(OpenError::TryAgain) => return Err(Error::Closed),
        Err(OpenError::Refused(reason)) => {
            return with_handshake_timeout(send_first(&mut channel, &AppOpening::Refused { reason })).await;
        }
        Err(OpenError::NoApp) => return with_handshake_timeout(send_first(&mut channel, &AppOpening::NoApp)).await,
    };
    let work = async {
        with_handshake_timeout(send_first(&mut channel, &AppOpening::Opened { app })).await?;
        accept(&driver, id, Acceptor::new(channel)).await;
        Ok(())
    };
    let ended = tokio::select! {
        // First, so that nothing more is read or sent once the app is unshared.
        biased;
        _ = closed => Ok(()),
        ended = work => ended,
    };
    let mut step = driver.step();
    step.unwatch_channel(id);
    step.note_app_closed(id);
    ended
}

async fn accept(driver: &Arc<Driver>, channel: ChannelId, mut acceptor: Acceptor) {
    let (places, mut streams) = (Arc::new(Semaphore::new(MAX_STREAMS)), JoinSet::new());
    let idle = Idle::default();
    while let Some(mut stream) = acceptor.accept().await {
        // A device that cancels a stream and opens the next must find the place free.
        if places.available_permits() == 0 {
            tokio::task::yield_now().await;
        }
        while streams.try_join_next().is_some() {}
        let (driver, idle, place) = (driver.clone(), idle.clone(), places.clone().try_acquire_owned());
        streams.spawn(async move {
            match place {
                Ok(_place) => exchange::serve(driver, channel, idle, &mut stream).await?,
                Err(_) => exchange::turn_away(driver, channel, &mut stream).await?,
            }
            stream.finish().await
        });
    }
}
