//! The words in which the audit log records a change to the ledger.

use wicket_pairing::activity::RecordKind;
use wicket_pairing::app::Access;
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::{Event, Ledger, Person, PersonId, Removal};
use wicket_pairing::right::Right;

use crate::names::{host_label, label, labels, person_label};

pub(super) fn describe(ledger: &Ledger, event: &Event) -> (RecordKind, String) {
    let device = |key: &NoiseKey| format!("{} ({})", ledger.name(key).unwrap_or("A device"), key.device_id());
    let one_or_all = |key: &Option<NoiseKey>| key.as_ref().map_or("every device".into(), device);
    let guest = |id: &PersonId| format!("the guest {}", person_label(ledger, Person::Guest(*id)));
    let host_and_id = |host: &HostId| format!("{} ({})", host_label(ledger, host), host.short());
    let listed = |rights: &[Right]| rights.iter().map(|right| right.name()).collect::<Vec<_>>().join(", ");
    match event {
        Event::Paired(key, fleets) => {
            (RecordKind::Pairing, format!("{} with {}", device(key), labels(ledger, fleets).join(", ")))
        }
        Event::PairedGuest(key, id) => (RecordKind::Pairing, format!("{} for {}", device(key), guest(id))),
        Event::Renewed(key) => (RecordKind::Pairing, format!("{}, renewed", device(key))),
        Event::RightsGiven(key, fleet, rights) => (
            RecordKind::Pairing,
            format!("{}, rights given in {}: {}", device(key), label(ledger, fleet), listed(rights)),
        ),
        Event::RightsTaken(key, fleet, rights) => (
            RecordKind::Pairing,
            format!("{}, rights taken in {}: {}", device(key), label(ledger, fleet), listed(rights)),
        ),
        Event::Passkey(key, requirement) => {
            (RecordKind::Pairing, format!("{}, passkey required: {requirement:?}", one_or_all(key)))
        }
        Event::Shared(app, id, access) => {
            let how = match access {
                None => "unshared from",
                Some(Access::View) => "shared to view with",
                Some(Access::Interact) => "shared to interact with",
            };
            (RecordKind::App, format!("{}, {how} {}", label(ledger, app), guest(id)))
        }
        Event::Linked(host) => (RecordKind::Link, host_and_id(host)),
        Event::Unlinked(host) => (RecordKind::Unlink, host_and_id(host)),
        Event::Removed(removal) => {
            let what = match removal {
                Removal::Revocation { device: key } => device(key),
                Removal::Dismissal { person } => guest(person),
                Removal::Rotation { host, fleet, device: key, .. } => {
                    format!("{} from {}/{}", one_or_all(key), host_label(ledger, host), fleet.as_deref().unwrap_or("*"))
                }
                Removal::SignOut { host, .. } => format!("every device from {}", host_label(ledger, host)),
                Removal::Disown { .. } => "the desk's grants".into(),
            };
            (RecordKind::Revocation, what)
        }
    }
}
