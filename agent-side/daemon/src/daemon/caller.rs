//! The daemon's side of the two Unix sockets.

use std::convert::Infallible;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use rustix::net::{RecvFlags, recv};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{Framed, LinesCodec};
use wicket_api::ask::{AskStatus, Resolution};
use wicket_api::socket::{MAX_REQUEST, Rejection, Reply};
use wicket_api::{Error, FleetName};
use wicket_core::AskSocket;
use wicket_pairing::message::MAX_PENDING;
use wicket_pairing::prompt::{Outcome, PromptId};

use crate::driver::Driver;

/// A local process that has sent its request.
pub(super) struct Caller(Framed<UnixStream, LinesCodec>);

/// The requests of one socket.
pub(super) trait Serve: DeserializeOwned + Send + 'static {
    /// An error becomes the last reply.
    fn serve(
        self,
        driver: &Driver,
        ask_socket: &AskSocket,
        caller: &mut Caller,
    ) -> impl Future<Output = Result<(), Error>> + Send;
}

impl Caller {
    pub(super) async fn reply(&mut self, reply: impl Serialize) -> Result<(), Error> {
        self.send(Ok(reply)).await
    }

    /// Tells the caller that its prompt waits, and withdraws that if the caller goes or its time is up.
    pub(super) async fn until_resolved(
        &mut self,
        driver: &Driver,
        id: PromptId,
        fleet: FleetName,
        time_left: Option<Duration>,
        mut resolution: oneshot::Receiver<Resolution>,
    ) -> Result<Resolution, Error> {
        // If this fails the caller is gone, which is noticed below.
        let _ = self.reply(AskStatus::Waiting { fleet, id }).await;
        let unanswered = tokio::select! {
            () = self.gone() => Outcome::Cancelled,
            resolution = &mut resolution => return resolution.map_err(|_| Error::Stopped),
            () = tokio::time::sleep(time_left.unwrap_or_default()), if time_left.is_some() => Outcome::TimedOut,
        };
        // An answer may have won in the meantime, so the caller gets whatever the phones were told.
        driver.step().withdraw(id, unanswered);
        resolution.await.map_err(|_| Error::Stopped)
    }

    /// Resolves when the caller closes its end, or breaks the rule of one request.
    pub(super) async fn gone(&mut self) {
        self.0.next().await;
    }

    /// Asks the system, since the runtime may not have noticed yet.
    pub(super) fn has_hung_up(&self) -> bool {
        let peeked = recv(self.0.get_ref(), &mut [0; 1], RecvFlags::PEEK | RecvFlags::DONTWAIT);
        matches!(peeked, Ok((0, _)))
    }

    async fn send(&mut self, reply: Reply<impl Serialize>) -> Result<(), Error> {
        let line = serde_json::to_string(&reply).map_err(|_| Error::Stopped)?;
        timeout(IO_TIMEOUT, self.0.send(line)).await.ok().and_then(Result::ok).ok_or(Error::Stopped)
    }
}

/// The home's lock must be held, which makes any socket found here a dead daemon's.
pub(super) fn listen(path: &Path, mode: u32) -> Result<UnixListener, Error> {
    let _ = fs::remove_file(path);
    let listener = UnixListener::bind(path).map_err(Error::at(path))?;
    fs::set_permissions(path, Permissions::from_mode(mode)).map_err(Error::at(path))?;
    Ok(listener)
}

/// Serves each caller's request, which can only be of the kind `R`.
pub(super) async fn accept<R: Serve>(
    driver: &Arc<Driver>,
    listener: &UnixListener,
    ask_socket: AskSocket,
) -> Infallible {
    let places =
        Arc::new(Semaphore::new(if ask_socket == AskSocket::Home { MAX_CALLERS } else { MAX_CONFINED_CALLERS }));
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept a local connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let Ok(place) = places.clone().try_acquire_owned() else { continue };
        let (driver, ask_socket) = (driver.clone(), ask_socket.clone());
        tokio::spawn(async move {
            let mut caller = Caller(Framed::new(stream, LinesCodec::new_with_max_length(MAX_REQUEST)));
            let Ok(Some(Ok(line))) = timeout(IO_TIMEOUT, caller.0.next()).await else { return };
            let request = serde_json::from_str::<R>(&line);
            drop(line);
            let result = match request {
                Ok(request) => request
                    .serve(&driver, &ask_socket, &mut caller)
                    .await
                    .map_err(|error| Rejection::Failed(error.into())),
                Err(_) => Err(Rejection::NotUnderstood),
            };
            if let Err(rejection) = result {
                let _ = caller.send(Reply::<()>::Err(rejection)).await;
            }
            drop(place);
        });
    }
}

/// Per socket: one for each pending prompt, and room for short calls beside them.
const MAX_CALLERS: usize = MAX_PENDING + 128;
/// A confined agent is not trusted with that much of the daemon's memory.
const MAX_CONFINED_CALLERS: usize = 96;
const IO_TIMEOUT: Duration = Duration::from_secs(10);
