//! The one way by which the ledger changes, and all that follows a change.

use wicket_api::Error;
use wicket_pairing::card::SignedCard;
use wicket_pairing::ledger::{Entry, Event, Merged, Removal, Suspension};

use super::{Host, log_error};
use crate::audit::Decider;
use crate::storage::{SUSPENSION, Table};

impl Host {
    /// This host's card. Only a host that has never had a readable configuration lacks one.
    pub fn card(&self) -> Option<&SignedCard> {
        self.ledger.card(&self.ledger.host())
    }

    /// Signs whatever the ledger says wrongly of this host's name, routes, fleets and apps.
    pub(super) fn publish(&mut self) -> Result<(), Error> {
        let now = self.env.now.wall;
        let card = self.config.as_ref().and_then(|config| self.ledger.draft_card(&config.name, &config.routes(), now));
        let fleets = self.ledger.draft_fleets(&self.fleets.all().map(|fleet| (fleet.name, fleet.epoch)).collect(), now);
        let apps = self.ledger.draft_apps(&self.apps.epochs(), now);
        self.commit(card.into_iter().chain(fleets).chain(apps).collect())
    }

    /// Takes what the owner has decided here, and returns once it is on the disk.
    pub(super) fn commit(&mut self, entries: Vec<Entry>) -> Result<(), Error> {
        self.commit_for(&Decider::Desk, entries)
    }

    /// The same for entries that take rights away. They are in force even if they cannot be stored.
    pub(super) fn commit_removals(&mut self, entries: Vec<Entry>) -> Result<(), Error> {
        self.commit_removals_for(&Decider::Desk, entries)
    }

    pub(super) fn commit_removals_for(&mut self, by: &Decider, entries: Vec<Entry>) -> Result<(), Error> {
        self.commit_for(by, entries).map_err(|error| Error::RemovalNotStored(Box::new(error)))
    }

    /// The same for what someone else has had this host sign.
    pub(super) fn commit_for(&mut self, by: &Decider, entries: Vec<Entry>) -> Result<(), Error> {
        if entries.is_empty() {
            return Ok(());
        }
        let linked = self.ledger.current_members().map(|member| member.card.id).collect();
        let Merged { refused, stored } = self.merge(entries, by);
        self.peers.part_with(&self.ledger, linked);
        stored?;
        refused.first().map_or(Ok(()), |(_, error)| Err((*error).into()))
    }

    pub(super) fn merge(&mut self, entries: Vec<Entry>, by: &Decider) -> Merged<Error> {
        let before = self.ledger.log().len();
        // Grants are capped at their first sight, which a clock that is behind must not cut short.
        let now = self.env.now.wall.max(self.clock.floor());
        let merged = self.ledger.merge(entries, now, |from, entries| self.env.store.write_entries(from, entries));
        let is_retry = std::mem::replace(&mut self.has_write_failed, merged.stored.is_err());
        if self.ledger.log().len() != before || is_retry {
            let new_entries = self.ledger.log().get(before..).unwrap_or_default();
            self.codes.end_overtaken(&mut self.env, &self.uplinks, &self.ledger, new_entries);
            self.enforce_rights();
            self.audit.write_ledger_events(&mut self.env, &self.fleets, &self.ledger, before, by);
            if self.was_signed_out_since(before) {
                log_error(self.remove_rules_of_devices(&Decider::recovery_link()));
            }
        }
        merged
    }

    /// Whether the recovery link has signed all devices out of this host since the log was `before` entries long.
    fn was_signed_out_since(&self, before: usize) -> bool {
        self.ledger.events_since(before).any(
            |(_, event)| matches!(event, Event::Removed(Removal::SignOut { host, .. }) if host == self.ledger.host()),
        )
    }

    /// Lifts part of what a restore holds back.
    pub(super) fn set_suspension(&mut self, suspension: Suspension) -> Result<(), Error> {
        self.env.store.put(Table::Host, SUSPENSION, &suspension)?;
        self.ledger.set_suspension(suspension);
        self.enforce_rights();
        Ok(())
    }

    /// Brings channels, prompts, codes, tickets and the linked hosts in line with the ledger.
    pub(super) fn enforce_rights(&mut self) {
        let now = self.env.now.wall;
        self.channels.close_outdated(&mut self.env, &self.ledger, &self.fleets);
        self.apps.close_outdated_channels(&mut self.env, &self.ledger);
        self.run_channels.close_outdated(&mut self.env, &self.ledger, |run| self.runs.fleet_of(run, &self.fleets));
        self.close_outdated_dev_servers();
        self.close_ended_previews();
        self.drop_unauthorized_messages();
        self.end_unauthorized_launches();
        self.channels.update_tiles(&mut self.env, |device| self.apps.tiles(&self.ledger, device, now));
        self.apps.drop_unusable_jars(&mut self.env, &self.ledger);
        self.end_unattended_prompts();
        self.codes.end_ungrantable(&mut self.env, &self.uplinks, &self.ledger);
        self.uplinks.register_callers(&mut self.env, &self.ledger);
        self.notifications.forget_revoked(&mut self.env, &self.ledger);
        self.update_passkey_terms();
        self.update_device_lists();
        self.update_revocation_reports();
        self.schedule_sync();
    }
}
