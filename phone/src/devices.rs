//! Listing and revoking devices from a phone, whether or not its hosts are online.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::{join, join_all};
use tokio::time::timeout;
use wicket_pairing::keys::{HostId, NoiseKey};
use wicket_pairing::ledger::{FleetReport, Progress};
use wicket_pairing::mail::Letter;
use wicket_pairing::message::{FromDevice, FromHost, ListedDevice};
use wicket_pairing::text::visible_line;
use wicket_transport::post;

use crate::{Error, KnownHost, Phone};

/// The devices that the hosts know.
pub struct Listing {
    /// Oldest first.
    pub devices: Vec<ListedDevice>,
    /// The hosts that did not answer. What each last said stands in for it, unless a linked one did.
    pub missed: Vec<(KnownHost, Error)>,
}

/// How a revocation from this phone stands.
pub struct Revocation {
    /// On each fleet.
    pub fleets: Vec<FleetReport>,
    /// The hosts that have not confirmed it, and whose relay took no letter.
    pub unmailed: Vec<(KnownHost, Error)>,
}

/// What came of telling one host.
struct Told {
    host: KnownHost,
    report: Result<Vec<FleetReport>, Error>,
    posted: Result<(), Error>,
}

impl Phone {
    /// Asks every host for its list, and keeps each for when that host is away.
    pub async fn devices(&self) -> Result<Listing, Error> {
        let hosts = self.hosts()?;
        let list = async |host| {
            let listed = |message| if let FromHost::Devices { devices } = message { Some(devices) } else { None };
            self.connect(host).await?.ask(&FromDevice::Devices, listed).await
        };
        let lists = join_all(hosts.iter().map(|host| briefly(LIST_WAIT, list(host)))).await;
        let (mut fresh, mut reached, mut missed) = (Vec::new(), Vec::new(), Vec::new());
        for (host, list) in hosts.into_iter().zip(lists) {
            match list {
                Ok(devices) => {
                    fresh.extend(devices);
                    reached.push(host.card.id);
                }
                Err(Error::Revoked) if self.hosts().is_err() => return Err(Error::Revoked),
                Err(error) => missed.push((host, error)),
            }
        }
        let unspoken_for = missed.iter().filter(|(host, _)| !host.linked.iter().any(|other| reached.contains(other)));
        fresh.extend(unspoken_for.flat_map(|(host, _)| host.devices.clone()));
        fresh.sort_by_key(|device| device.last_seen);
        let by_key: BTreeMap<_, _> = fresh.into_iter().map(|device| (device.key, device)).collect();
        let mut devices: Vec<_> = by_key.into_values().collect();
        devices.sort_by_key(|device| device.paired_at);
        Ok(Listing { devices, missed })
    }

    /// Tells each host, on a channel and by mail. Doing it again is harmless, and asks how it stands.
    pub async fn revoke(&self, device: &ListedDevice) -> Result<Revocation, Error> {
        self.start_revoking(device.key)?;
        let told = join_all(self.hosts()?.into_iter().map(|host| self.tell(host, device.key))).await;
        let fleets = merge(&told, device);
        let is_pending =
            |host: &KnownHost| fleets.iter().any(|row| row.host == host.card.id && row.state == Progress::Pending);
        let unmailed = told.into_iter().filter(|told| is_pending(&told.host));
        let unmailed = unmailed.filter_map(|told| Some((told.host, told.posted.err()?))).collect();
        Ok(Revocation { fleets, unmailed })
    }

    /// Revokes this device. Returns the hosts that could not be told, which are the only ones that it keeps.
    pub async fn sign_out(&self) -> Result<Vec<(KnownHost, Error)>, Error> {
        let hosts = self.hosts()?;
        let told = join_all(hosts.into_iter().map(|mut host| {
            let own = host.key.public();
            host.revoking.truncate(wicket_pairing::mail::MAX_LETTER_DEVICES - 1);
            host.revoking.push(own);
            self.tell(host, own)
        }));
        let mut missed = Vec::new();
        for Told { host, report, posted } in told.await {
            match (report, posted) {
                (Err(Error::Transport(_)), Err(error)) => missed.push((host, error)),
                _ => self.forget(&host)?,
            }
        }
        // A host that was told passes it on to those that it is linked with.
        let kept = self.hosts().unwrap_or_default();
        missed.retain(|(host, _)| kept.iter().any(|kept| kept.card.id == host.card.id));
        Ok(missed)
    }

    async fn tell(&self, host: KnownHost, device: NoiseKey) -> Told {
        let report = |message| match message {
            FromHost::Report { device: about, fleets } if about == Some(device) => Some(fleets),
            _ => None,
        };
        let ask = async {
            let mut connection = self.connect(&host).await?;
            let mut fleets = connection.ask(&FromDevice::Revoke { device }, report).await?;
            let follow = async {
                while fleets.iter().any(|row| row.state == Progress::Pending) {
                    report(connection.next().await?).into_iter().for_each(|newer| fleets = newer);
                }
                Ok(())
            };
            let _ = briefly(CONFIRMATION_WAIT, follow).await;
            Ok(fleets)
        };
        let letter = Letter::Revoke { devices: host.revoking.clone() };
        let (report, posted) = join(briefly(REPORT_WAIT, ask), post(&host.key, &host.card, &letter)).await;
        Told { report, posted: posted.map_err(Into::into), host }
    }
}

impl Listing {
    /// An id comes before a name, since a device chooses its name and could choose another's id.
    pub fn find(&self, id_or_name: &str) -> Result<&ListedDevice, Error> {
        let wanted = id_or_name.trim().to_lowercase();
        let matching = |text: fn(&ListedDevice) -> String| -> Vec<_> {
            self.devices.iter().filter(|device| text(device).to_lowercase() == wanted).collect()
        };
        let by_id = matching(|device| device.key.device_id());
        match if by_id.is_empty() { matching(|device| device.name.clone()) } else { by_id }.as_slice() {
            [] => Err(Error::NoSuchDevice(visible_line(id_or_name))),
            [device] => Ok(device),
            several => Err(Error::AmbiguousDevice {
                name: visible_line(id_or_name),
                ids: several.iter().map(|device| device.key.device_id()).collect(),
            }),
        }
    }
}

/// A host that admits this phone is confirmed only by its own word. Of any other, all that speak must agree.
fn merge(told: &[Told], device: &ListedDevice) -> Vec<FleetReport> {
    let reports = || told.iter().filter_map(|told| Some((told.host.card.id, told.report.as_ref().ok()?)));
    let own_word = |host: HostId| {
        let told = told.iter().find(|told| told.host.card.id == host)?;
        match &told.report {
            Ok(rows) => {
                Some(rows.iter().filter(|row| row.host == host).map(|row| row.state).max().unwrap_or(Progress::Pending))
            }
            Err(Error::Transport(_)) => Some(Progress::Pending),
            Err(_) => None,
        }
    };
    let mut rows = BTreeMap::<_, FleetReport>::new();
    for row in reports().flat_map(|(_, rows)| rows) {
        let merged = rows.entry((row.host, row.fleet.clone())).or_insert_with(|| row.clone());
        merged.state = own_word(row.host).unwrap_or(merged.state.max(row.state));
    }
    for Told { host: KnownHost { card, .. }, .. } in told {
        if !rows.keys().any(|(host, _)| *host == card.id) {
            let prefix = format!("{}/", card.name);
            let fleets: Vec<_> =
                device.fleets.iter().filter_map(|label| label.strip_prefix(&prefix)).map(String::from).collect();
            for fleet in if fleets.is_empty() { vec![None] } else { fleets.into_iter().map(Some).collect() } {
                let row = FleetReport {
                    host_name: card.name.clone(),
                    host: card.id,
                    fleet: fleet.clone(),
                    state: Progress::Pending,
                };
                rows.insert((card.id, fleet), row);
            }
        }
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort();
    rows
}

async fn briefly<T>(wait: Duration, step: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(wait, step).await.unwrap_or(Err(wicket_transport::Error::Silent.into()))
}

/// Longer than a host that has just woken keeps phones waiting.
const LIST_WAIT: Duration = Duration::from_secs(4);
/// How long hosts get to hear from each other.
const CONFIRMATION_WAIT: Duration = Duration::from_secs(2);
const REPORT_WAIT: Duration = LIST_WAIT.saturating_add(CONFIRMATION_WAIT);
