//! What a device can ask on its control channel.

use std::sync::Arc;

use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{FleetReport, MAX_HOSTS, Progress, Removal};
use wicket_pairing::message::{FromDevice, FromHost, ListedDevice, MAX_REPORTED, MAX_WATCHED};
use wicket_pairing::passkey::PasskeyTerms;

use super::State;
use crate::now;

/// What a channel has asked to be kept informed of, and what it was last told.
#[derive(Default)]
pub(super) struct Watch {
    /// Runs, and where the owner is.
    pub(super) runs: bool,
    pub(super) passkeys: Option<PasskeyTerms>,
    devices: Option<Arc<Vec<ListedDevice>>>,
    /// Oldest first.
    revocations: Vec<(NoiseKey, Vec<FleetReport>)>,
}

impl State {
    /// Every request is checked against the ledger as it is now. One on a channel that is closing does nothing.
    pub(crate) fn respond(&mut self, channel: u64, request: FromDevice) -> Option<FromHost> {
        let device = self.channels.open.iter().find(|open| open.id == channel)?.device;
        let Ok(admission) = self.ledger.admission(&device, now().wall) else {
            self.record_expiries();
            self.close_outdated_channels();
            return None;
        };
        if admission.guest.is_some() && !request.is_for_guests(&device) {
            return None;
        }
        let (request, vouch) = match request {
            FromDevice::Vouched { request, assertion } => {
                self.unwrap_vouched(channel, &device, &request, assertion).map(|(it, vouch)| (it, Some(vouch)))?
            }
            request => (request, None),
        };
        if request.takes_passkey() && !self.meets_all_terms(&device, vouch.as_ref()) {
            return None;
        }
        match request {
            FromDevice::Answer { prompt, digest, answer } => {
                Some(FromHost::Receipt { prompt, receipt: self.answer(device, prompt, digest, answer, vouch.as_ref()) })
            }
            FromDevice::Passkeys => {
                self.tell_terms(channel, &device);
                None
            }
            FromDevice::Enrol { credential, requirement } => {
                if let Err(error) = self.enrol(device, credential, requirement) {
                    self.refusals.note("a passkey", error);
                }
                self.tell_terms(channel, &device);
                None
            }
            FromDevice::Subscribe { subscription } => {
                Some(FromHost::Push { state: self.set_subscription(device, subscription) })
            }
            FromDevice::TestPush => self.want_test(device),
            FromDevice::Seen { prompt } => {
                self.note_looked_at(device, prompt);
                None
            }
            FromDevice::Ping => Some(FromHost::Pong),
            FromDevice::Devices if self.is_owners_phone(&device) => {
                let devices = self.listed_devices();
                self.watch(channel)?.devices = Some(Arc::new(devices.clone()));
                Some(FromHost::Devices { devices })
            }
            FromDevice::Revoke { device: revoked } if self.is_owners_phone(&device) || revoked == device => {
                let entry = self.draft_phones_revocation(revoked);
                // The report says pending if this fails.
                if let Err(error) = self.commit_for(&self.decider(&device), entry.into_iter().collect()) {
                    tracing::error!("{error}");
                }
                if admission.guest.is_some() {
                    return None;
                }
                let fleets = self.phones_report(revoked);
                let watched = &mut self.watch(channel)?.revocations;
                watched.retain(|(key, _)| *key != revoked);
                watched.drain(..watched.len().saturating_sub(MAX_WATCHED - 1));
                watched.push((revoked, fleets.clone()));
                Some(FromHost::Report { device: Some(revoked), fleets })
            }
            FromDevice::Rename { device: renamed, name } if self.is_owners_phone(&device) => {
                if let Err(error) = self.set_name(renamed, &name) {
                    self.refusals.note("a new name", error);
                }
                None
            }
            request => self.respond_about_agents(channel, device, request),
        }
    }

    /// Where the owner is concerns the whole host. The rest reach only into the fleets that the device holds.
    fn respond_about_agents(&mut self, channel: u64, device: NoiseKey, request: FromDevice) -> Option<FromHost> {
        let (fleets, by) = (self.fleets_held_by(&device), self.decider(&device));
        let holds = |name: &str| fleets.iter().any(|fleet| fleet == name);
        let done = match request {
            FromDevice::Runs => {
                let runs = self.runs_in(|fleet| holds(&fleet.name));
                self.watch(channel)?.runs = true;
                self.channels.queue(channel, FromHost::Away { away: self.away });
                return Some(FromHost::Runs { runs });
            }
            FromDevice::History => return Some(FromHost::History { records: self.history(holds, None) }),
            FromDevice::Aftermath { device: other, remove_rules } => {
                let remover = (remove_rules && self.ledger.is_revoked(&other)).then_some(&by);
                match self.aftermath(&other.device_id(), holds, remover) {
                    Ok(aftermath) => return Some(FromHost::Aftermath { device: other, aftermath }),
                    Err(error) => Err(error),
                }
            }
            FromDevice::Stop { run } if self.fleet_of_run(run).is_some_and(|fleet| holds(&fleet.name)) => {
                self.stop_run(run, &by)
            }
            FromDevice::Away { away } if self.is_owners_phone(&device) => self.set_away(away),
            _ => Ok(()),
        };
        if let Err(error) = done {
            self.refusals.note("a phone's request", error);
        }
        None
    }

    /// Sends the list of devices to the channels that watch it, if it has changed.
    pub(super) fn update_lists(&mut self) {
        let is_watched = self.channels.open.iter().any(|open| open.watch.devices.is_some());
        let Some(listed) = is_watched.then(|| Arc::new(self.listed_devices())) else { return };
        let message = Arc::new(FromHost::Devices { devices: listed.to_vec() });
        self.channels.open.retain_mut(|open| {
            let told = open.watch.devices.as_mut().map(|told| std::mem::replace(told, listed.clone()));
            told.is_none_or(|told| told == listed) || open.keeps_up() && open.tell(message.clone())
        });
    }

    /// The same for the revocations that each watches.
    pub(super) fn update_reports(&mut self) {
        for mut open in std::mem::take(&mut self.channels.open) {
            let mut news = Vec::new();
            for (device, told) in &mut open.watch.revocations {
                let fleets = self.phones_report(*device);
                if *told != fleets {
                    told.clone_from(&fleets);
                    news.push(FromHost::Report { device: Some(*device), fleets });
                }
            }
            if news.into_iter().all(|message| open.keeps_up() && open.tell(Arc::new(message))) {
                self.channels.open.push(open);
            }
        }
    }

    fn phones_report(&self, device: NoiseKey) -> Vec<FleetReport> {
        fit_report(self.progress(&[Removal::Revocation { device }]))
    }

    pub(super) fn watch(&mut self, channel: u64) -> Option<&mut Watch> {
        self.channels.open.iter_mut().find(|open| open.id == channel).map(|open| &mut open.watch)
    }
}

/// Cuts a report to size so that each host keeps its share of the lines, and none drops out.
pub(super) fn fit_report(mut rows: Vec<FleetReport>) -> Vec<FleetReport> {
    let mut counts = std::collections::HashMap::new();
    rows.retain(|row| *counts.entry(row.host).and_modify(|count| *count += 1).or_insert(1) <= MAX_REPORTED / MAX_HOSTS);
    rows.sort_by_key(|row| row.state == Progress::Unlinked);
    rows.truncate(MAX_REPORTED);
    rows
}
