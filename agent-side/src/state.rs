//! All that a host knows, behind one lock. No step here waits, so each check and its effect are atomic.

mod channels;
mod devices;
mod fleets;
mod offers;
mod prompts;
mod runs;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use wicket_pairing::Signed;
use wicket_pairing::card::{Card, Route};
use wicket_pairing::code::Nameplate;
use wicket_pairing::keys::{HostKeys, NoiseKey};
use wicket_pairing::ledger::{Entry, Ledger};
use wicket_pairing::time::Timestamp;
use wicket_transport::Orders;

pub(crate) use channels::Subscription;
pub(crate) use offers::{NewOffer, OfferEvent};

use crate::admin::{Query, Status};
use crate::home::HomeLock;
use crate::store::{Store, Table};
use crate::{Config, Error, Home, now};

pub(crate) struct State {
    keys: Arc<HostKeys>,
    store: Store,
    ledger: Ledger,
    fleets: fleets::Fleets,
    prompts: prompts::Prompts,
    runs: runs::Runs,
    channels: channels::Channels,
    offers: HashMap<Nameplate, offers::LiveOffer>,
    connection: Connection,
}

pub(crate) enum Connection {
    /// This process is no daemon.
    Stopped,
    /// With the reason why the last try failed.
    Trying(Option<String>),
    Up(Orders),
}

impl State {
    pub(crate) fn open(home: &Home, lock: HomeLock) -> Result<Self, Error> {
        let (keys, store) = (Arc::new(home.keys()?), Store::open(home, lock)?);
        let mut ledger = Ledger::new(keys.id());
        for signed in store.all(Table::Entries)? {
            Entry::open(signed).and_then(|entry| ledger.merge(&entry)).map_err(|error| store.damaged(error))?;
        }
        Ok(Self {
            fleets: fleets::Fleets::load(&store, keys.id())?,
            keys,
            store,
            ledger,
            prompts: Default::default(),
            runs: Default::default(),
            channels: Default::default(),
            offers: HashMap::new(),
            connection: Connection::Stopped,
        })
    }

    pub(crate) fn keys(&self) -> Arc<HostKeys> {
        self.keys.clone()
    }

    /// The host's card, signed anew if the configuration has changed.
    pub(crate) fn card(&self, config: &Config) -> Result<Signed, Error> {
        let sign = |serial| {
            Card::sign(&self.keys, &config.name, vec![Route::Relay { origin: config.relay.to_string() }], serial)
        };
        let last = self.stored_card()?.map_or(0, |card| card.serial);
        if self.store.get(Table::Host, CARD)? == Some(sign(last)) {
            return Ok(sign(last));
        }
        // The clock keeps serials growing even where the store was lost.
        let card = sign(now().wall.0.max(last.saturating_add(1)));
        self.store.put(Table::Host, CARD, &card)?;
        Ok(card)
    }

    /// `config` is called only where it is needed, so that a broken file cannot hold up a revocation.
    pub(crate) fn query(
        &mut self,
        query: Query,
        config: impl FnOnce() -> Result<Config, Error>,
    ) -> Result<Value, Error> {
        Ok(match query {
            Query::Status => json!(self.status(config()?)),
            Query::Devices => json!(self.devices()),
            Query::Revoke(device) => json!(self.revoke(&device)?),
            Query::Fleets => json!(self.fleet_list()),
            Query::AddFleet { name, folders } => json!(self.add_fleet(&name, folders)?),
            Query::RemoveFleet(name) => json!(self.remove_fleet(&name)?),
        })
    }

    pub(crate) fn set_connection(&mut self, connection: Connection) {
        self.connection = connection;
        self.register_devices();
        if let Connection::Up(orders) = &self.connection {
            self.offers.keys().for_each(|nameplate| orders.claim(*nameplate));
        }
    }

    /// Records what time alone has changed.
    pub(crate) fn tidy(&mut self) {
        let expiries = self.ledger.expiries_due(&self.keys, now().wall);
        for entry in &expiries {
            if let Err(error) = self.take_away(entry) {
                tracing::error!("{error}");
            }
        }
        self.drop_dead_offers();
        if let Err(error) = self.store.flush() {
            tracing::error!("{error}");
        }
    }

    /// Applies an entry that only takes rights away. It holds in memory even if the disk fails.
    fn take_away(&mut self, entry: &Entry) -> Result<(), Error> {
        self.ledger.merge(entry)?;
        let stored = self.store_entry(entry);
        self.enforce_rights();
        stored
    }

    /// Applies an entry that gives rights. It holds only once it is on the disk.
    fn give(&mut self, entry: &Entry) -> Result<(), Error> {
        self.ledger.check(entry)?;
        self.store_entry(entry)?;
        self.ledger.merge(entry)?;
        self.enforce_rights();
        Ok(())
    }

    fn store_entry(&self, entry: &Entry) -> Result<(), Error> {
        self.store.put(Table::Entries, &entry.id().to_string(), entry.signed())
    }

    /// Brings channels, prompts and the relay's tickets in line with the ledger and the fleets.
    fn enforce_rights(&mut self) {
        self.close_outdated_channels();
        self.end_unheld_prompts();
        self.register_devices();
    }

    fn register_devices(&self) {
        if let Connection::Up(orders) = &self.connection {
            orders.set_devices(&self.keys, self.admitted(now().wall));
        }
    }

    fn admitted(&self, now: Timestamp) -> impl Iterator<Item = NoiseKey> {
        self.ledger.devices().filter(move |device| self.ledger.admit(device, now).is_ok())
    }

    fn stored_card(&self) -> Result<Option<Card>, Error> {
        let signed = self.store.get::<Signed>(Table::Host, CARD)?;
        signed.map(|signed| Card::open(&signed).map_err(|error| self.store.damaged(error))).transpose()
    }

    fn status(&self, config: Config) -> Status {
        Status {
            running: !matches!(self.connection, Connection::Stopped),
            connected: matches!(self.connection, Connection::Up(_)),
            problem: self.problem(),
            config,
            fleets: self.fleet_list(),
            devices: self.admitted(now().wall).count(),
            prompts: self.prompts.len(),
        }
    }

    fn problem(&self) -> Option<String> {
        if let Connection::Trying(problem) = &self.connection { problem.clone() } else { None }
    }
}

const CARD: &str = "card";
