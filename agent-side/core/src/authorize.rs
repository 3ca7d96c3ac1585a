//! Who may send which request. Every request of a device, a linked host or the recovery key passes through here,
//! whether it came on a channel or in a letter.

use wicket_pairing::activity::RunId;
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::Ledger;
use wicket_pairing::message::FromDevice;
use wicket_pairing::right::Right;
use wicket_pairing::start::StartTarget;
use wicket_pairing::time::Timestamp;

/// The sender of a request, as the ledger sees it now.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Principal {
    pub(crate) key: NoiseKey,
    pub(crate) role: Role,
    /// Apart from the role, since a hijacked desk could name a phone's key as the recovery key.
    pub(crate) is_recovery_key: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// One of the owner's devices, with a fleet on this host. The ledger takes no grant that gives a guest a fleet.
    Owner,
    Guest,
    /// No device, or one that is revoked, expired or suspended.
    NotAdmitted,
}

/// Anything that a peer can ask for.
pub(crate) trait Request {
    fn kind(&self) -> Kind<'_>;
}

pub(crate) enum Kind<'a> {
    Device(&'a FromDevice),
    Sync(HostId),
}

/// To give and take ledger entries as this host, by sync or by letter.
#[derive(Debug)]
pub(crate) struct SyncAs(pub(crate) HostId);

/// What some decisions need to know besides the role. Each fact is worked out only if it is needed.
pub(crate) trait Facts {
    /// Whether the device may answer in any of this host's fleets.
    fn may_answer_here(&self) -> bool;
    /// Whether the device may answer the run's prompts, or send it messages.
    fn may_stop_run(&self, run: RunId) -> bool;
    fn may_send_to_run(&self, run: RunId) -> bool;
    /// Whether the device has the right `start` in the fleet where the target would run.
    fn may_start(&self, target: &StartTarget) -> bool;
    /// Whether the device may open the app, and has this right in any of this host's fleets.
    fn may_manage_app(&self, app: &str, right: Right) -> bool;
    /// Whether the request has a passkey wherever one of the device's fleets requires it.
    fn meets_passkey_terms(&self) -> bool;
    /// Whether the host is linked, not suspended, and has the sender's key.
    fn is_linked_host(&self, host: HostId) -> bool;
}

/// Proof that a peer may send a request. Only [`authorize`] makes one.
#[derive(Debug)]
pub(crate) struct Authorized<R> {
    sender: Principal,
    request: R,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Denied {
    NoRight,
    NeedsPasskey,
}

/// Answers, rules, history and runs are allowed here in general. Each then reaches only the sender's own fleets.
pub(crate) fn authorize<R: Request>(
    sender: Principal,
    request: R,
    facts: &impl Facts,
) -> Result<Authorized<R>, Denied> {
    let (has_right, takes_passkey) = match request.kind() {
        Kind::Device(request) => (may_send(sender, request, facts), request.takes_passkey()),
        Kind::Sync(host) => (facts.is_linked_host(host), false),
    };
    if !has_right {
        return Err(Denied::NoRight);
    }
    if takes_passkey && !facts.meets_passkey_terms() {
        return Err(Denied::NeedsPasskey);
    }
    Ok(Authorized { sender, request })
}

fn may_send(sender: Principal, request: &FromDevice, facts: &impl Facts) -> bool {
    let is_admitted = sender.role != Role::NotAdmitted;
    let is_owner = sender.role == Role::Owner;

    match request {
        // A guest is notified only by apps.
        FromDevice::Hello | FromDevice::Ping | FromDevice::Subscribe { .. } => is_admitted,
        FromDevice::Answer { .. }
        | FromDevice::Runs
        | FromDevice::Projects
        | FromDevice::History
        | FromDevice::HistoryPage { .. }
        | FromDevice::Rules
        | FromDevice::RemoveRule { .. }
        | FromDevice::Aftermath { .. }
        | FromDevice::Passkeys
        | FromDevice::Enrol { .. }
        | FromDevice::TestPush
        | FromDevice::Seen { .. }
        | FromDevice::Devices
        | FromDevice::Rename { .. } => is_owner,
        // While the owner is away, agents hold their own dialogs back.
        FromDevice::InUse | FromDevice::Away { .. } => is_owner && facts.may_answer_here(),
        FromDevice::Stop { run } => is_owner && facts.may_stop_run(*run),
        FromDevice::Send { run, .. } => is_owner && facts.may_send_to_run(*run),
        FromDevice::Start { target: target @ StartTarget::New { .. }, .. } => is_owner && facts.may_start(target),
        // The task is also a message to that run.
        FromDevice::Start { target: target @ StartTarget::Resume { run }, .. } => {
            is_owner && facts.may_start(target) && facts.may_send_to_run(*run)
        }
        FromDevice::End { run } => {
            let may_end = facts.may_stop_run(*run) || facts.may_start(&StartTarget::Resume { run: *run });
            is_owner && may_end
        }
        FromDevice::UnlockServers { run } => is_owner && facts.may_send_to_run(*run),
        FromDevice::AppSettings { app } | FromDevice::ShareApp { app, access: None, .. } => {
            is_owner && facts.may_manage_app(app, Right::Answer)
        }
        // These give something, so a device that can only answer prompts may not send them.
        FromDevice::ShareApp { app, access: Some(_), .. } | FromDevice::RollBackApp { app, .. } => {
            is_owner && facts.may_manage_app(app, Right::Send)
        }
        FromDevice::Revoke { device } => {
            let signs_itself_out = is_admitted && *device == sender.key;
            is_owner || signs_itself_out
        }
        FromDevice::SignOut { .. } => sender.is_recovery_key,
        // The request inside is unwrapped before it gets here, so this one was wrapped twice.
        FromDevice::Vouched { .. } => false,
        FromDevice::Unknown => false,
    }
}

impl Principal {
    pub(crate) fn of(ledger: &Ledger, key: NoiseKey, now: Timestamp) -> Self {
        let role = match ledger.admission(&key, now) {
            Err(_) => Role::NotAdmitted,
            Ok(admission) if admission.guest.is_some() => Role::Guest,
            Ok(_) => Role::Owner,
        };
        Self { key, role, is_recovery_key: ledger.is_recovery_key(&key) }
    }
}

impl<R> Authorized<R> {
    pub(crate) fn request(&self) -> &R {
        &self.request
    }

    pub(crate) fn into_parts(self) -> (Principal, R) {
        (self.sender, self.request)
    }
}

impl Request for FromDevice {
    fn kind(&self) -> Kind<'_> {
        Kind::Device(self)
    }
}

impl Request for SyncAs {
    fn kind(&self) -> Kind<'_> {
        Kind::Sync(self.0)
    }
}

#[cfg(test)]
mod tests;
