//! Connections that come and go, and the catch-up after each.

use wicket_api::Error;
use wicket_pairing::card::Route;
use wicket_pairing::keys::NoiseKey;

use super::Host;
use crate::output::{Order, Output};
use crate::uplinks::{self, Connection};

impl Host {
    /// Says how one of the host's routes stands. A daemon says so of each route at its start.
    pub fn set_connection(&mut self, route: &Route, connection: Connection) {
        let was_reachable = self.uplinks.is_up();
        let has_come_up = connection == Connection::Up;
        let is_flapping = self.uplinks.set(self.env.now, route, connection);
        if has_come_up {
            self.uplinks.register_callers(&mut self.env, &self.ledger);
            for nameplate in self.codes.nameplates() {
                self.env.output(Output::Uplink(route.clone(), Order::Claim(nameplate)));
            }
        }
        // While one route stays up its channels stay open, unless there may be a revocation to learn of.
        let has_stayed_reachable = was_reachable && self.uplinks.is_up();
        let may_have_mail = has_come_up && route.keeps_mail();
        if !has_stayed_reachable || (may_have_mail && !is_flapping) {
            self.begin_catch_up();
        } else if may_have_mail {
            let _ = self.collect_mail();
        }
        self.env.signal_change();
    }

    /// Fails unless the host can be dialled, and says why it cannot.
    pub fn require_connection(&self) -> Result<(), Error> {
        self.uplinks.require_up()
    }

    /// Whether this is a daemon, and not a command that has opened the store for itself.
    pub fn is_daemon(&self) -> bool {
        self.uplinks.is_daemon()
    }

    /// Whether the connection has not been heard from since a sleep. The driver should then replace it.
    pub fn is_connection_stale(&self, route: &Route) -> bool {
        self.uplinks.is_stale(self.env.now, route)
    }

    /// Whether devices are admitted. Until then the driver holds their requests back.
    pub fn is_caught_up(&self) -> bool {
        self.catch_up.admits_devices()
    }

    /// The keys that get a ticket.
    pub fn callers(&self) -> Vec<NoiseKey> {
        uplinks::callers(&self.ledger)
    }

    /// Asks every relay for the mail, and returns the round.
    pub fn collect_mail(&mut self) -> Result<u32, Error> {
        self.uplinks.collect_mail(&mut self.env)
    }

    /// The route's relay has handed over every letter of a round.
    pub fn note_collected(&mut self, route: &Route, round: u32) {
        self.uplinks.note_collected(route, round);
        self.check_mail();
    }

    /// Whether the route's relay has finished the round.
    pub fn has_collected(&self, route: &Route, round: u32) -> bool {
        self.uplinks.has_collected_at(route, round)
    }

    /// Whether the relays that are up have stored the tickets that they were given before the round.
    pub fn has_stored_tickets(&self, round: u32) -> bool {
        self.uplinks.have_stored_tickets(round)
    }

    /// Closes every channel, and admits nobody until the host has learnt what it missed.
    pub(super) fn begin_catch_up(&mut self) {
        self.channels.close_all(&mut self.env);
        self.apps.close_all_channels(&mut self.env);
        self.dev_servers.close_all(&mut self.env);
        self.previews.close_all(&mut self.env);
        self.run_channels.close_all(&mut self.env);
        self.ask_for_news();
    }

    pub(super) fn ask_for_news(&mut self) {
        let round = self.collect_mail().ok();
        self.catch_up.begin(self.env.now, round);
        if round.is_some() {
            self.sync_with_all();
            // With no mailbox, the round is over already.
            self.check_mail();
        }
        self.env.signal_change();
    }

    /// Admits devices once the catch-up is done or has had its time.
    pub(super) fn advance_catch_up(&mut self) {
        if !self.catch_up.is_under_way() {
            return;
        }
        let held =
            self.catch_up.advance(self.env.now, |generation| self.peers.have_syncs_ended(&self.ledger, generation));
        self.obey(held);
        // Also if nothing has changed, since time alone makes a connection stale.
        self.env.signal_change();
    }

    fn check_mail(&mut self) {
        self.catch_up.note_mail(|round| self.uplinks.have_all_collected(round), self.peers.generation());
        self.advance_catch_up();
        self.env.signal_change();
    }
}
