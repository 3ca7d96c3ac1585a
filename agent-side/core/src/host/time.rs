//! What the passing of time does. A wrong clock shuts devices out only for as long as it is wrong.

use std::time::Duration;

use wicket_api::Error;

use super::{Host, log_error};
use crate::audit::Decider;
use crate::clock::{Gap, Reading};
use crate::devices::note_seen;
use crate::storage::{CLOCK, Table};

impl Host {
    /// Begins a step. Whichever step comes first after a sleep notices it here, before it can act on what has queued up.
    pub fn set_time(&mut self, reading: Reading) {
        let gap = reading.gap_since(std::mem::replace(&mut self.reading, reading));
        self.env.now = reading.now;
        if !self.uplinks.is_up() {
            return;
        }
        match gap {
            None => {}
            // The channels stay open, and only their requests have to wait for the news.
            Some(Gap::Stall(length)) => {
                tracing::info!("stalled for {} s, and catching up", length.as_secs());
                self.ask_for_news();
                // A relay that does not hand the mail over is dialled anew. Without mail there is nothing to test.
                if self.uplinks.has_mailbox() {
                    self.uplinks.begin_probe(reading.now);
                }
            }
            Some(Gap::Sleep) => {
                tracing::info!("catching up after a sleep or a change of the clock");
                // First, so that a device whose time ran out meanwhile is told why its channel closes.
                self.record_expiries();
                self.begin_catch_up();
                self.uplinks.begin_probe(reading.now);
            }
        }
    }

    /// Does what time alone has made due. Returns how soon to call it again.
    pub fn tick(&mut self) -> Duration {
        let now = self.env.now;
        self.record_expiries();
        self.end_dead_codes();
        self.tick_runs();
        self.tick_launches();
        log_error(self.audit.flush_decisions(&mut self.env));
        if now.since(self.flushed_at) >= FLUSH_INTERVAL {
            for device in self.channels.online_devices() {
                self.renew_guest(&device);
            }
            self.flush();
        }
        if self.warned_at.is_none_or(|warned_at| now.since(warned_at) >= WARNING_INTERVAL) {
            self.warned_at = Some(now);
            for device in self.devices().iter().filter(|device| device.ends_soon(now.wall)) {
                tracing::warn!("the access of the device {0} ends within a week; see `wicket renew {0}`", device.id);
            }
        }
        self.advance_catch_up();
        self.catch_up.time_left(now).map_or(TICK, |left| left.min(TICK))
    }

    /// Flushes unacknowledged writes, such as last-seen times and cookies, and retries a failed write to the ledger.
    pub fn flush(&mut self) {
        self.flushed_at = self.env.now;
        let ledger = if self.has_write_failed { self.merge(Vec::new(), &Decider::Desk).stored } else { Ok(()) };
        let clock = self.store_clock();
        let jars = self.apps.store_jars(&mut self.env);
        let audit = self.audit.flush(&mut self.env).map(drop);
        let store = self.env.store.flush();
        log_error(ledger.and(clock).and(jars).and(audit).and(store));
    }

    /// Makes each expiry that has certainly happened permanent, so that setting the clock back does not undo it.
    pub(super) fn record_expiries(&mut self) {
        let has_jumped = self.clock.observe(self.reading);
        if has_jumped {
            self.correct_future_dates();
            // The jump may have shut devices out or let them back in, with no change to the ledger.
            self.enforce_rights();
        }
        log_error(self.commit(self.ledger.expiries_between(self.clock.certain_since(), self.env.now.wall)));
    }

    /// Mends what was stored while the clock was ahead.
    pub(super) fn correct_future_dates(&mut self) {
        if self.clock.is_behind() {
            return;
        }
        let now = self.env.now.wall;
        for (device, seen_at) in self.device_view().sightings(self.ledger.devices()) {
            if seen_at > now {
                note_seen(&mut self.env, &device, now);
            }
        }
        log_error(self.commit(self.ledger.caps_due(now)));
    }

    pub(super) fn store_clock(&mut self) -> Result<(), Error> {
        self.env.store.put_if_changed(Table::Host, CLOCK, &self.clock.record())
    }
}

const TICK: Duration = Duration::from_secs(1);
const FLUSH_INTERVAL: Duration = Duration::from_secs(30);
const WARNING_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
