//! An `app` channel: one message each way, and then yamux streams.

mod coalesced;
mod frames;
mod framing;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod lazy_closes;
mod meter;
mod opener;
mod paced;
mod window;

use std::future::poll_fn;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};
use wicket_pairing::Violation;
use wicket_pairing::app::{MAX_HEAD, MAX_STREAMS};
use yamux::{Config, Connection, Mode};

pub use frames::{Frame, FrameError, FrameReader, FrameWriter, Stream};
pub use opener::Opener;

use self::meter::{Meter, Metered};
use self::paced::Paced;
use crate::messages::cause;
use crate::{Channel, Error};

/// The host's end, once the app is open.
pub struct Acceptor {
    connection: Connection<Compat<Metered<Paced<Channel>>>>,
    meter: Meter,
}

/// Sends the one message that comes before the streams.
pub async fn send_first(channel: &mut Channel, message: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_vec(message).map_err(|_| Violation::Malformed)?;
    let length = u32::try_from(json.len()).map_err(|_| Violation::Malformed)?;
    channel.write_all(&[&length.to_be_bytes(), json.as_slice()].concat()).await.map_err(cause)?;
    channel.flush().await.map_err(cause)
}

/// Receives that message, and not a byte more.
pub async fn receive_first<T: DeserializeOwned>(channel: &mut Channel) -> Result<T, Error> {
    let length = usize::try_from(channel.read_u32().await.map_err(cause)?).ok().filter(|length| *length <= MAX_HEAD);
    let mut json = vec![0; length.ok_or(Violation::Malformed)?];
    channel.read_exact(&mut json).await.map_err(cause)?;
    Ok(serde_json::from_slice(&json).map_err(|_| Violation::Malformed)?)
}

impl Acceptor {
    /// Starts taking streams.
    pub fn new(channel: Channel) -> Self {
        let meter = Meter::default();
        Self { connection: multiplex(meter.watch(Paced::new(channel)), Mode::Server), meter }
    }

    /// The next stream, or none once the channel has ended. No stream moves unless this is being waited on.
    pub async fn accept(&mut self) -> Option<Stream> {
        let stream = poll_fn(|context| self.connection.poll_next_inbound(context)).await?.ok()?;
        let account = self.meter.account(stream.id().val());
        Some(Stream::new(stream, Some(account)))
    }
}

fn multiplex<T: AsyncRead + AsyncWrite + Unpin>(channel: T, mode: Mode) -> Connection<Compat<T>> {
    let mut config = Config::default();
    config.set_max_num_streams(MAX_UNREFUSED).set_split_send_size(SLICE);
    // A host's windows never grow, since it holds those of every device.
    let growth = if mode == Mode::Client { DEVICE_WINDOW_GROWTH } else { 0 };
    config.set_max_connection_receive_window(Some(MAX_UNREFUSED * yamux::DEFAULT_CREDIT as usize + growth));
    Connection::new(channel.compat(), config, mode)
}

/// Streams beyond [`MAX_STREAMS`] get a status. One beyond this ends the channel.
const MAX_UNREFUSED: usize = 2 * MAX_STREAMS;
/// Shared by a device's streams. It lets one download fill an iroh channel's window.
const DEVICE_WINDOW_GROWTH: usize = 768 * 1024;
/// What one stream sends before the next has its turn.
const SLICE: usize = 65 * 1024;
