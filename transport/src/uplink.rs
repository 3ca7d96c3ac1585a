//! A host's one outbound connection, on which channels and letters arrive.

use bytes::Bytes;
use wicket_pairing::code::Nameplate;
use wicket_pairing::keys::{HostKeys, NoiseKey};
use wicket_relay::client::{self, Admitted, Event, Login};
use wicket_relay::frame::{Caller, Secret};

use crate::{Error, Invite, MAX_TICKETS, Origin, Pipe};

/// A host that is logged in. It is not online until it runs, so logging in disturbs no running daemon.
pub struct Uplink {
    admitted: Admitted,
    origin: Origin,
}

/// What reaches a host.
pub enum Arrival {
    /// Someone dialled the host by its id.
    Dial(Pipe),
    /// Someone dialled a nameplate.
    Pairing(Nameplate, Pipe),
    /// Whether a claimed nameplate now leads here.
    Claimed(Nameplate, bool),
    /// A sealed letter.
    Letter(Bytes),
    /// Every letter of this round has come.
    Collected(u32),
}

/// Tells the carrier whom to let through.
#[derive(Clone)]
pub struct Orders {
    relay: client::Orders,
    origin: Origin,
}

impl Uplink {
    /// Logs in at the relay `origin`, connecting to `shortcut` instead if there is one.
    pub async fn connect(
        keys: &HostKeys,
        origin: &Origin,
        shortcut: Option<&Origin>,
        invite: Option<Invite>,
    ) -> Result<Self, Error> {
        let login = Login { origin: origin.clone(), shortcut: shortcut.cloned(), host: keys.id().0, invite };
        let admitted = login.run(|nonce, origin| keys.sign_login(nonce, origin).0).await?;
        Ok(Self { admitted, origin: origin.clone() })
    }

    /// A handle for orders. The first must be [`Orders::set_callers`].
    pub fn orders(&self) -> Orders {
        Orders { relay: self.admitted.orders(), origin: self.origin.clone() }
    }

    /// Serves the connection until it ends, and says why it did.
    pub async fn run(self, mut on_arrival: impl FnMut(Arrival)) -> Error {
        let on_event = |event| {
            on_arrival(match event {
                Event::Channel(Caller::Pairing(nameplate), lane) => Arrival::Pairing(nameplate, lane.into()),
                Event::Channel(Caller::Device | Caller::Stranger, lane) => Arrival::Dial(lane.into()),
                Event::Claimed(nameplate, granted) => Arrival::Claimed(nameplate, granted),
                Event::Letter(letter) => Arrival::Letter(letter),
                Event::Collected(round) => Arrival::Collected(round),
            });
        };
        self.admitted.run(on_event).await.into()
    }
}

impl Orders {
    /// Registers the tickets of exactly these keys.
    pub fn set_callers(&self, keys: &HostKeys, callers: impl Iterator<Item = NoiseKey>) {
        let tickets = callers.filter_map(|caller| keys.noise().ticket(&caller, self.origin.as_str()).ok());
        self.relay.set_tickets(tickets.map(|ticket| Secret::new(ticket.expose()).hash()).take(MAX_TICKETS).collect());
    }

    /// Asks for all letters. An [`Arrival::Collected`] follows them, and shows that the tickets are stored.
    pub fn collect(&self, round: u32) {
        self.relay.collect(round);
    }

    /// Asks for a nameplate. The answer is an [`Arrival::Claimed`].
    pub fn claim(&self, nameplate: Nameplate) {
        self.relay.claim(nameplate);
    }

    /// Gives a nameplate up.
    pub fn release(&self, nameplate: Nameplate) {
        self.relay.release(nameplate);
    }
}
