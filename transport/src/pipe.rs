//! What a carrier gives: whole messages in both directions, with no promise about who sent them.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt, TryStreamExt};
use wicket_pairing::code::Nameplate;
use wicket_relay::frame::Target;
use wicket_relay::{Lane, Origin, client};

use crate::Error;

/// An unauthenticated connection to a peer. Dropping it closes it, after what was sent.
pub struct Pipe(pub(crate) Pin<Box<dyn Carried>>);

pub(crate) trait Carried: Sink<Bytes, Error = Error> + Stream<Item = Result<Bytes, Error>> + Send {}

impl<T: Sink<Bytes, Error = Error> + Stream<Item = Result<Bytes, Error>> + Send> Carried for T {}

impl Pipe {
    /// Dials whichever host holds the nameplate, with the first pairing message.
    pub async fn to_nameplate(relay: &Origin, nameplate: Nameplate, first: Vec<u8>) -> Result<Self, Error> {
        Ok(client::dial(relay, Target::Nameplate(nameplate), first.into()).await?.into())
    }

    /// Sends one message.
    pub async fn send(&mut self, message: Vec<u8>) -> Result<(), Error> {
        self.0.send(message.into()).await
    }

    /// Receives one message.
    pub async fn receive(&mut self) -> Result<Bytes, Error> {
        self.0.next().await.unwrap_or(Err(Error::Closed))
    }
}

impl From<Lane> for Pipe {
    fn from(lane: Lane) -> Self {
        Self(Box::pin(lane.sink_err_into::<Error>().err_into::<Error>()))
    }
}
