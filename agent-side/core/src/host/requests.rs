//! What a device can ask on its control channel.

use wicket_api::Error;
use wicket_pairing::activity::RunId;
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::{FleetRef, LinkStatus};
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_pairing::passkey::PasskeyProof;
use wicket_pairing::right::Right;
use wicket_pairing::start::{StartId, StartState, StartStatus, StartTarget};
use wicket_pairing::steering::{MessageId, MessageState};

use super::Host;
use crate::audit::Decider;
use crate::authorize::{Authorized, Denied, Facts, Principal, Request, Role, authorize};
use crate::devices::fleet_terms;
use crate::output::ChannelId;
use crate::presence::Sign;

struct CurrentFacts<'a> {
    host: &'a Host,
    sender: NoiseKey,
    passkey: Option<&'a PasskeyProof>,
}

/// A request whose sender waits to hear what became of it, even if it is denied.
enum AwaitedReply {
    Sent(MessageId),
    Started(StartId),
    AppSettings(String),
}

impl Host {
    /// Carries out a request, and returns the reply if it has one.
    ///
    /// Every request is checked against the ledger as it is now. One on a channel that is closing does nothing.
    pub fn respond(&mut self, channel: ChannelId, request: FromDevice) -> Option<FromHost> {
        let device = self.channels.device(channel)?;
        if Principal::of(&self.ledger, device, self.env.now.wall).role == Role::NotAdmitted {
            // Its grant has run out since the last tick.
            self.record_expiries();
            self.channels.close_outdated(&mut self.env, &self.ledger, &self.fleets);
            return None;
        }
        let (request, passkey) = match request {
            FromDevice::Vouched { request, assertion } => {
                let (request, passkey) = self.unwrap_vouched(channel, &device, &request, assertion)?;
                (request, Some(passkey))
            }
            request => (request, None),
        };
        let awaited = AwaitedReply::of(&request);
        let is_only_a_sign = request == FromDevice::InUse;
        let denied = match self.authorize(device, request, passkey.as_ref()) {
            Ok(authorized) => return self.carry_out(channel, authorized, passkey.as_ref()),
            Err(denied) => denied,
        };
        if denied == Denied::NeedsPasskey && !is_only_a_sign {
            self.env.log_refusal("a phone's request", "it needs a passkey");
        }
        // A guest is told of nothing but its apps.
        let is_owner = Principal::of(&self.ledger, device, self.env.now.wall).role == Role::Owner;
        let awaited = awaited.filter(|_| is_owner)?;
        let reason = awaited.reason(&denied).into();
        match awaited {
            AwaitedReply::Sent(id) => Some(FromHost::Sent { id, state: MessageState::Failed { reason } }),
            AwaitedReply::Started(id) => {
                Some(FromHost::Started(StartStatus { id, state: StartState::Failed { reason } }))
            }
            AwaitedReply::AppSettings(app) => self.app_settings(device, &app, Some(reason)),
        }
    }

    pub(super) fn authorize<R: Request>(
        &self,
        sender: NoiseKey,
        request: R,
        passkey: Option<&PasskeyProof>,
    ) -> Result<Authorized<R>, Denied> {
        let principal = Principal::of(&self.ledger, sender, self.env.now.wall);
        authorize(principal, request, &CurrentFacts { host: self, sender, passkey })
    }

    pub(super) fn fleets_held_by(&self, device: &NoiseKey) -> Vec<FleetRef> {
        self.fleets.held_by(&self.ledger, device, self.env.now.wall)
    }

    fn carry_out(
        &mut self,
        channel: ChannelId,
        authorized: Authorized<FromDevice>,
        passkey: Option<&PasskeyProof>,
    ) -> Option<FromHost> {
        let (sender, request) = authorized.into_parts();
        let device = sender.key;
        match request {
            FromDevice::Ping => Some(FromHost::Pong),
            FromDevice::Answer { prompt, digest, answer } => {
                let receipt = self.answer_from_device(device, prompt, digest, answer, passkey);
                Some(FromHost::Receipt { prompt, receipt })
            }
            FromDevice::Passkeys => {
                self.send_passkey_terms(channel, &device);
                None
            }
            FromDevice::Enrol { credential, requirement } => {
                let enrolled = self.enrol(device, credential, requirement);
                self.send_passkey_terms(channel, &device);
                self.log_failure("a passkey", enrolled);
                None
            }
            FromDevice::Subscribe { subscription } => {
                let (held, newest) = (self.fleets_held_by(&device), self.prompts.newest_number());
                Some(FromHost::Push {
                    state: self.notifications.subscribe(&mut self.env, device, subscription, &held, newest),
                })
            }
            FromDevice::TestPush => {
                self.notifications.request_test(&mut self.env, device).err().map(|state| FromHost::Push { state })
            }
            FromDevice::Seen { prompt } => {
                self.notifications.note_seen(device, self.prompts.get(prompt)?.number());
                None
            }
            FromDevice::Devices => {
                let devices = self.device_view().listed();
                self.channels.watch_devices(channel, devices.clone());
                Some(FromHost::Devices { devices })
            }
            FromDevice::Revoke { device: revoked } => self.revoke_from_phone(channel, sender, revoked),
            FromDevice::UnlockServers { run } => {
                self.dev_servers.unlock(device, run, self.env.now);
                None
            }
            FromDevice::Rename { device: renamed, name } => {
                let renamed = self.set_name(renamed, &name);
                self.log_failure("a new name", renamed);
                None
            }
            FromDevice::Runs => {
                let held = self.fleets_held_by(&device);
                let runs = self.list_runs(|fleet| held.contains(fleet));
                self.channels.watch_runs(channel);
                self.channels.send(&mut self.env, channel, FromHost::Away { away: self.presence.is_away() });
                Some(FromHost::Runs { runs })
            }
            FromDevice::History => {
                let held = self.fleets_held_by(&device);
                Some(FromHost::History { records: self.audit.history(&self.ledger, &held, None) })
            }
            FromDevice::HistoryPage { query } => {
                let held = self.fleets_held_by(&device);
                let (records, earlier) = self.audit.page(&self.ledger, &held, &query);
                Some(FromHost::HistoryPage { query, records, earlier })
            }
            FromDevice::Rules => Some(self.rules_for_device(device, None)),
            FromDevice::RemoveRule { rule } => Some(self.rules_for_device(device, Some(rule))),
            FromDevice::Aftermath { device: other, remove_rules } => {
                self.aftermath_for_phone(device, other, remove_rules)
            }
            FromDevice::Stop { run } => {
                let stopped = self.stop_run_for(&Decider::device(&self.ledger, &device), run);
                self.log_failure("a Stop", stopped);
                None
            }
            FromDevice::Send { run, id, text, image } => {
                self.note_sign(Sign::PhoneUsed);
                // Queued, since as a reply it would overtake the states that it has caused.
                let state = self.send_from_device(device, run, id, text, image);
                self.channels.send(&mut self.env, channel, FromHost::Sent { id, state });
                None
            }
            FromDevice::Projects => {
                let projects = self.projects_for(&device);
                self.channels.watch_projects(&mut self.env, channel, projects);
                None
            }
            FromDevice::Start { id, target, task } => {
                self.note_sign(Sign::PhoneUsed);
                let state = self.start_for_device(device, id, target, &task);
                self.channels.send(&mut self.env, channel, FromHost::Started(StartStatus { id, state }));
                None
            }
            FromDevice::End { run } => {
                let ended = self.end_run_for(&Decider::device(&self.ledger, &device), run);
                self.log_failure("ending a run", ended);
                None
            }
            FromDevice::AppSettings { app } => self.app_settings(device, &app, None),
            FromDevice::ShareApp { app, person, access } => self.share_from_phone(device, &app, &person, access),
            FromDevice::RollBackApp { app, version, with_data } => {
                self.roll_back_from_phone(device, app, version, with_data);
                None
            }
            FromDevice::InUse => {
                self.note_sign(Sign::PhoneUsed);
                None
            }
            FromDevice::Away { away } => {
                let switched = self.set_away(away);
                self.log_failure("the away switch", switched);
                None
            }
            // The recovery key has a channel of its own kind, and the others need no reply.
            FromDevice::SignOut { .. } | FromDevice::Hello | FromDevice::Vouched { .. } | FromDevice::Unknown => None,
        }
    }

    /// What `other` did in the fleets that `asker` holds. Its rules are removed only once it is revoked, and only if
    /// `asker` may answer in all of those fleets.
    fn aftermath_for_phone(&mut self, asker: NoiseKey, other: NoiseKey, remove_rules: bool) -> Option<FromHost> {
        let held = self.fleets_held_by(&asker);
        let may_answer = held.iter().all(|fleet| self.ledger.may(&asker, Right::Answer, fleet, self.env.now.wall));
        let may_remove = remove_rules && may_answer && self.ledger.is_revoked(&other);
        let remover = may_remove.then(|| Decider::device(&self.ledger, &asker));
        let is_held = |section: &str| held.iter().any(|fleet| fleet.name == section);
        let found = self.aftermath_in(&other.device_id(), is_held, remover.as_ref());
        let aftermath = self.log_failure("a phone's request", found)?;
        Some(FromHost::Aftermath { device: other, aftermath })
    }

    /// The protocol has no reply for a request that fails.
    fn log_failure<T>(&mut self, what: &str, result: Result<T, Error>) -> Option<T> {
        result.inspect_err(|error| self.env.log_refusal(what, error)).ok()
    }
}

impl AwaitedReply {
    fn of(request: &FromDevice) -> Option<Self> {
        match request {
            FromDevice::Send { id, .. } => Some(Self::Sent(*id)),
            FromDevice::Start { id, .. } => Some(Self::Started(*id)),
            FromDevice::AppSettings { app }
            | FromDevice::ShareApp { app, .. }
            | FromDevice::RollBackApp { app, .. } => Some(Self::AppSettings(app.clone())),
            _ => None,
        }
    }

    /// It reads the same whether or not the run or the project exists in a fleet that the device does not hold.
    fn reason(&self, denied: &Denied) -> &'static str {
        match (self, denied) {
            (Self::Sent(_), Denied::NoRight) => {
                "This device may not send messages to that run. See `wicket devices` on the computer."
            }
            (Self::Sent(_), Denied::NeedsPasskey) => {
                "A message needs the device's passkey. See `wicket passkey` on the computer."
            }
            (Self::Started(_), Denied::NoRight) => {
                "This device may not start that. It takes an opened project and the right `start`, and resuming also \
                 takes `send`. See `wicket project` on the computer."
            }
            (Self::Started(_), Denied::NeedsPasskey) => {
                "Starting a run needs the device's passkey. See `wicket passkey` on the computer."
            }
            (Self::AppSettings(_), Denied::NoRight) => {
                "This device may not do that. Sharing an app and rolling it back take the right `send`. See \
                 `wicket devices` on the computer."
            }
            (Self::AppSettings(_), Denied::NeedsPasskey) => {
                "That needs the device's passkey. See `wicket passkey` on the computer."
            }
        }
    }
}

impl CurrentFacts<'_> {
    fn has_in_any_fleet(&self, right: Right) -> bool {
        let Host { fleets, ledger, env, .. } = self.host;
        fleets.all().any(|fleet| ledger.may(&self.sender, right, &fleet, env.now.wall))
    }
}

impl Facts for CurrentFacts<'_> {
    fn may_answer_here(&self) -> bool {
        self.has_in_any_fleet(Right::Answer)
    }

    fn may_stop_run(&self, run: RunId) -> bool {
        let Host { runs, fleets, ledger, env, .. } = self.host;
        let may_answer = |fleet| ledger.may(&self.sender, Right::Answer, fleet, env.now.wall);
        runs.fleet_of(run, fleets).is_some_and(may_answer) || self.may_send_to_run(run)
    }

    fn may_send_to_run(&self, run: RunId) -> bool {
        let Host { runs, fleets, ledger, env, .. } = self.host;
        runs.fleet_of(run, fleets).is_some_and(|fleet| ledger.may(&self.sender, Right::Send, fleet, env.now.wall))
    }

    fn may_start(&self, target: &StartTarget) -> bool {
        let Host { ledger, env, .. } = self.host;
        let fleet = self.host.fleet_of_target(target);
        fleet.is_some_and(|fleet| ledger.may(&self.sender, Right::Start, &fleet, env.now.wall))
    }

    fn may_manage_app(&self, app: &str, right: Right) -> bool {
        let Host { ledger, env, .. } = self.host;
        self.has_in_any_fleet(right) && ledger.may_open(&self.sender, app, env.now.wall).is_some()
    }

    fn meets_passkey_terms(&self) -> bool {
        let Host { fleets, ledger, env, .. } = self.host;
        fleet_terms(ledger, fleets, &self.sender, env.now.wall).iter().all(|terms| terms.allow_request(self.passkey))
    }

    fn is_linked_host(&self, host: HostId) -> bool {
        let member = self.host.ledger.member(&host);
        member.is_some_and(|member| member.link_status == LinkStatus::Linked && member.card.noise_key == self.sender)
    }
}
