//! The host's connections, one for each of its routes, and the orders that go out on all of them.

use std::time::{Duration, Instant};

use wicket_pairing::card::Route;
use wicket_pairing::keys::NoiseKey;
use wicket_transport::{MAX_TICKETS, Orders};

use super::State;
use crate::admin::RouteInfo;
use crate::{Error, now};

#[derive(Default)]
pub(super) struct Uplinks {
    /// Empty in a process that is no daemon.
    all: Vec<(Route, Connection)>,
    /// The admitted and the former callers, as every connection has been given them.
    registered: Option<[Vec<NoiseKey>; 2]>,
    /// When the route that keeps mail last came up.
    mail_returned: Option<Instant>,
}

pub(crate) enum Connection {
    /// With the reason why the last try failed.
    Trying(Option<String>),
    Up(Orders),
}

impl Connection {
    fn orders(&self) -> Option<&Orders> {
        if let Self::Up(orders) = self { Some(orders) } else { None }
    }
}

impl Uplinks {
    pub(super) fn up(&self) -> impl Iterator<Item = &Orders> {
        self.all.iter().filter_map(|(_, connection)| connection.orders())
    }

    pub(super) fn is_up(&self) -> bool {
        self.up().next().is_some()
    }

    pub(super) fn is_running(&self) -> bool {
        !self.all.is_empty()
    }

    pub(super) fn keep_mail(&self) -> bool {
        self.all.iter().any(|(route, _)| route.keeps_mail())
    }

    /// Whether letters may be waiting where this host cannot get at them.
    pub(super) fn miss_mail(&self) -> bool {
        self.all.iter().any(|(route, it)| route.keeps_mail() && it.orders().is_none())
    }

    pub(super) fn list(&self) -> Vec<RouteInfo> {
        let info = |(route, connection): &(Route, Connection)| RouteInfo {
            route: route.clone(),
            connected: connection.orders().is_some(),
            problem: if let Connection::Trying(problem) = connection { problem.clone() } else { None },
        };
        self.all.iter().map(info).collect()
    }

    /// Why there is no connection at all.
    pub(super) fn problem(&self) -> Option<String> {
        let problems: Vec<_> = self.list().into_iter().filter_map(|route| route.problem).collect();
        (!self.is_up() && !problems.is_empty()).then(|| problems.join(" "))
    }
}

impl State {
    pub(crate) fn set_connection(&mut self, route: &Route, connection: Connection) {
        let (was_up, fresh) = (self.uplinks.is_up(), connection.orders().cloned());
        match self.uplinks.all.iter_mut().find(|(known, _)| known == route) {
            Some((_, held)) => *held = connection,
            None => self.uplinks.all.push((route.clone(), connection)),
        }
        if let Some(orders) = &fresh {
            self.uplinks.registered = None;
            self.register_callers();
            self.offers.keys().for_each(|nameplate| _ = orders.claim(*nameplate));
        }
        let may_have_mail = fresh.is_some() && route.keeps_mail();
        let is_flapping = may_have_mail
            && self.uplinks.mail_returned.replace(Instant::now()).is_some_and(|last| last.elapsed() < FLAPPING);
        // While one route stays up its channels stay open, unless there may be a revocation to learn of.
        if may_have_mail && !is_flapping || !was_up || !self.uplinks.is_up() {
            self.begin_catch_up(false);
        } else if may_have_mail {
            let _ = self.collect_mail();
        }
        self.notify();
    }

    /// The orders of each connection that is up, if there is one.
    pub(crate) fn orders(&self) -> Result<impl Iterator<Item = &Orders>, Error> {
        match self.uplinks.problem() {
            _ if self.uplinks.is_up() => Ok(self.uplinks.up()),
            _ if !self.uplinks.is_running() => Err(Error::NotRunning),
            problem => Err(Error::NotConnected(problem.unwrap_or_else(|| "Try again in a moment.".into()))),
        }
    }

    /// The keys that get a ticket. Linked hosts and the recovery key come first, so that devices cannot crowd out
    /// the way to revoke them.
    pub(crate) fn callers(&self) -> Vec<NoiseKey> {
        let hosts = self.ledger.current_members().map(|member| member.card.noise_key);
        let recovery = self.ledger.recovery_keys().iter().map(|(key, _)| *key);
        hosts.chain(recovery).chain(self.admitted_devices()).take(MAX_TICKETS).collect()
    }

    /// The owner's come first.
    pub(super) fn admitted_devices(&self) -> impl Iterator<Item = NoiseKey> {
        self.ledger.admitted(now().wall).into_iter().chain(self.ledger.admitted_guests(now().wall))
    }

    pub(super) fn register_callers(&mut self) {
        if !self.uplinks.is_up() {
            return;
        }
        let admitted = self.callers();
        let former = self.ledger.named_keys().filter(|key| !admitted.contains(key)).take(MAX_TICKETS).collect();
        let callers = [admitted, former];
        if self.uplinks.registered.as_ref() != Some(&callers) {
            self.uplinks.up().for_each(|orders| orders.set_callers(&self.keys, &callers[0], &callers[1]));
            self.uplinks.registered = Some(callers);
        }
    }
}

/// A relay that returns more often than this would otherwise keep closing the other route's channels.
const FLAPPING: Duration = Duration::from_secs(60);
