//! Letters from linked hosts, phones and the recovery key.

use wicket_pairing::card::Route;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::Entry;
use wicket_pairing::mail::Letter;
use wicket_pairing::message::FromDevice;

use super::{Host, log_error};
use crate::audit::Decider;
use crate::authorize::{Authorized, Denied};

impl Host {
    /// Reads a sealed letter from a route's relay.
    pub fn read_letter(&mut self, route: &Route, sealed: &[u8]) {
        match Letter::open(self.keys.noise(), sealed, &mut self.env.rng) {
            Err(violation) => self.env.log_refusal("a letter", violation),
            Ok((sender, Letter::Entries { entries, through, receipt })) => match self.authorize_host(sender) {
                Some(proof) => self.take_letter_of_host(&proof, entries, through, receipt),
                None => self.env.log_refusal("a letter", "it comes from a host that is not linked"),
            },
            Ok((sender, letter)) if self.is_caught_up() => self.obey(vec![(sender, letter)]),
            Ok((sender, letter)) => {
                let is_known = self.ledger.is_recovery_key(&sender) || self.ledger.name(&sender).is_some();
                if !is_known || !self.catch_up.hold(route, sender, letter) {
                    self.env.log_refusal("a letter", "its sender is not known, or too many letters wait");
                }
            }
        }
    }

    /// All senders are judged first. Otherwise a stolen phone could outrun its revocation by revoking the revoker.
    pub(super) fn obey(&mut self, letters: Vec<(NoiseKey, Letter)>) {
        let mut orders = Vec::new();
        for (sender, letter) in letters {
            match self.authorize_letter(sender, letter) {
                Ok(requests) => orders.push(self.draft_removals(sender, requests)),
                Err(_) => self.env.log_refusal("a letter", "its sender may not ask for that, as with a revoked phone or a replaced recovery link. Nothing was changed"),
            }
        }
        for (by, entries) in orders {
            log_error(self.commit_for(&by, entries));
        }
    }

    /// A letter counts only if its sender may ask for all that it says.
    fn authorize_letter(&self, sender: NoiseKey, letter: Letter) -> Result<Vec<Authorized<FromDevice>>, Denied> {
        let requests = match letter {
            Letter::SignOut { id } => vec![FromDevice::SignOut { id }],
            Letter::Revoke { devices } => devices.into_iter().map(|device| FromDevice::Revoke { device }).collect(),
            Letter::Entries { .. } => return Err(Denied::NoRight),
        };
        requests.into_iter().map(|request| self.authorize(sender, request, None)).collect()
    }

    /// The entries that carry out one letter's requests, and who the audit log names for them.
    pub(super) fn draft_removals(
        &mut self,
        sender: NoiseKey,
        requests: Vec<Authorized<FromDevice>>,
    ) -> (Decider, Vec<Entry>) {
        let mut entries = Vec::new();
        for request in &requests {
            match request.request() {
                FromDevice::SignOut { id } => return (Decider::recovery_link(), self.ledger.draft_sign_out(*id)),
                FromDevice::Revoke { device } => entries.extend(self.draft_phones_revocation(*device)),
                _ => {}
            }
        }
        (Decider::device(&self.ledger, &sender), entries)
    }
}
