//! The hosts and the phones, as they are when every scenario begins.

use std::time::Duration;

use serde::Deserialize;
use wicket_api::admin::{RecoveryKey, WantedRights};
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::{Entry, FleetRef, Removal};
use wicket_pairing::right::Right;

use super::access::{Access, FLEETS, Fleet, HOSTS, Loss, LossKind, PHONES};
use crate::tests::support::{Bench, Device};

pub(super) const DESK: usize = 0;
pub(super) const LAPTOP: usize = 1;
pub(super) const SERVER: usize = 2;
pub(super) const KEPT: usize = 0;
pub(super) const LOST: usize = 1;

/// The laptop and the server have joined the desk. Both phones hold each host's fleet `a`, but the server has yet to
/// hear of the lost phone. The kept phone also holds the server's `b`, where the server has taken `send` from it.
pub(super) struct Cast {
    pub(super) hosts: [Bench; HOSTS],
    pub(super) ids: [HostId; HOSTS],
    pub(super) phones: [Device; PHONES],
    pub(super) recovery: Device,
    /// All that the owner has granted.
    pub(super) granted: Access,
}

/// The part of a `rights` entry that the model needs.
#[derive(Deserialize)]
struct RightsEntry {
    device: NoiseKey,
    fleet: FleetRef,
    rights: Vec<Right>,
    given: bool,
}

impl Cast {
    pub(super) fn new() -> Self {
        let mut hosts = [DESK, LAPTOP, SERVER].map(|host| Bench::named(NAMES[host], host as u64));
        let ids = hosts.each_ref().map(|host| host.keys.id());
        let [desk, laptop, server] = &mut hosts;
        desk.link(laptop);
        desk.link(server);
        let recovery = desk.stranger();
        desk.step().adopt_recovery_key(RecoveryKey { public: recovery.key, hosts: ids.into() }).unwrap();
        let kept = desk.pair(&["desk/a", "laptop/a", "server/a", "server/b"]);
        desk.sync(server).unwrap();
        let no_send = WantedRights { given: Vec::new(), among: vec![Right::Send] };
        server.step().set_rights(&kept.key.device_id(), &[label((SERVER, "b")).into()], &no_send).unwrap();
        desk.sync(server).unwrap();
        desk.sync(laptop).unwrap();
        laptop.sync(server).unwrap();
        let lost = desk.pair(&["desk/a", "laptop/a", "server/a"]);
        desk.sync(laptop).unwrap();
        for host in &mut hosts {
            // The clocks stand still from here on, and a new grant must differ from the old one.
            host.pass(Duration::from_secs(1));
            host.step().flush();
        }

        let mut granted = Access::of(KEPT, (SERVER, "b"), &[Right::Answer, Right::Read]);
        for host in 0..HOSTS {
            granted =
                granted | Access::of(KEPT, (host, "a"), &Right::PAIRED) | Access::of(LOST, (host, "a"), &Right::PAIRED);
        }
        Self { hosts, ids, phones: [kept, lost], recovery, granted }
    }

    pub(super) fn host_with(&self, id: HostId) -> usize {
        self.ids.iter().position(|known| *known == id).unwrap()
    }

    /// What a ledger entry takes away, if anything.
    pub(super) fn loss_in(&self, entry: &Entry) -> Option<Loss> {
        let (kind, access) = match entry.removal() {
            Some(Removal::Revocation { device }) => (LossKind::Revocation, Access::of_phone(self.phone_with(device))),
            Some(Removal::SignOut { host, .. }) => (LossKind::SignOut, Access::on_host(self.host_with(*host))),
            Some(Removal::Rotation { host, fleet: Some(name), device: Some(device), .. }) => {
                (LossKind::Rotation, Access::of(self.phone_with(device), self.fleet(*host, name), &Right::ALL))
            }
            Some(other) => panic!("no scenario asks for {other:?}"),
            None if has_kind(entry, "rights") => {
                let RightsEntry { device, fleet, rights, given } = serde_json::from_str(&entry.signed().body).unwrap();
                if given {
                    return None;
                }
                let is_own = entry.signer() == fleet.host;
                let kind = if is_own { LossKind::RightsTakenByHost } else { LossKind::RightsTakenByDesk };
                (kind, Access::of(self.phone_with(&device), self.fleet(fleet.host, &fleet.name), &rights))
            }
            None => return None,
        };
        Some(Loss { kind, access })
    }

    pub(super) fn fleet(&self, host: HostId, name: &str) -> Fleet {
        (self.host_with(host), FLEETS.into_iter().find(|known| *known == name).unwrap())
    }

    fn phone_with(&self, key: &NoiseKey) -> usize {
        self.phones.iter().position(|phone| phone.key == *key).unwrap()
    }
}

pub(super) fn label((host, name): Fleet) -> String {
    format!("{}/{name}", NAMES[host])
}

pub(super) fn has_kind(entry: &Entry, kind: &str) -> bool {
    entry.signed().body.starts_with(&format!(r#"{{"kind":"{kind}","#))
}

const NAMES: [&str; HOSTS] = ["desk", "laptop", "server"];
