//! Which apps a device may open, and the app channels that are open.

use std::sync::Arc;

use wicket_api::apps::Source;
use wicket_pairing::app::ListedApp;
use wicket_pairing::card::SignedCard;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{Ledger, MayOpen};
use wicket_pairing::message::{FromHost, Refusal};
use wicket_pairing::time::Timestamp;

use super::{App, Apps};
use crate::env::Env;
use crate::output::{ChannelId, Output};

/// Proof that a device may use one deployment of an app now.
pub struct AppGrant {
    device: NoiseKey,
    app: Arc<App>,
    proof: MayOpen,
}

/// Why an app channel was not opened.
#[derive(Debug, PartialEq)]
pub enum OpenError {
    /// The host is catching up.
    TryAgain,
    /// The device is not admitted.
    Refused(Refusal),
    /// The device may not open the app. Whether it exists is not told.
    NoApp,
}

pub(super) struct AppChannel {
    id: ChannelId,
    grant: AppGrant,
}

/// A device's apps and, for a guest, the other hosts that share apps with that person.
#[derive(Default)]
pub(crate) struct Tiles {
    apps: Vec<AppGrant>,
    hosts: Vec<SignedCard>,
}

impl Apps {
    /// A device that has too many channels loses its oldest, which is most likely a socket that died unnoticed.
    pub(crate) fn open_channel(
        &mut self,
        env: &mut Env,
        ledger: &Ledger,
        device: NoiseKey,
        name: &str,
    ) -> Result<(ChannelId, ListedApp), OpenError> {
        ledger.admission(&device, env.now.wall).map_err(OpenError::Refused)?;
        let grant = self.grant(ledger, device, name, env.now.wall).ok_or(OpenError::NoApp)?;
        let own: Vec<_> =
            self.channels.iter().filter(|channel| channel.grant.device == device).map(|it| it.id).collect();
        if own.len() >= MAX_APP_CHANNELS_PER_DEVICE {
            self.forget_channel(own[0]);
            env.output(Output::Close(own[0], None));
        }
        let (id, listed) = (ChannelId(env.next_id()), grant.listed());
        self.channels.push(AppChannel { id, grant });
        Ok((id, listed))
    }

    pub(crate) fn forget_channel(&mut self, id: ChannelId) {
        self.channels.retain(|channel| channel.id != id);
    }

    pub(crate) fn close_all_channels(&mut self, env: &mut Env) {
        for channel in self.channels.drain(..) {
            env.output(Output::Close(channel.id, None));
        }
    }

    /// Closes the channels whose app or access has changed.
    pub(crate) fn close_outdated_channels(&mut self, env: &mut Env, ledger: &Ledger) {
        for channel in std::mem::take(&mut self.channels) {
            match self.renew(ledger, &channel.grant, env.now.wall) {
                Some(_) => self.channels.push(channel),
                None => env.output(Output::Close(channel.id, None)),
            }
        }
    }

    /// Checks one request against the ledger as it is now. A channel that is closing gets nothing.
    pub(crate) fn authorize(&self, ledger: &Ledger, id: ChannelId, now: Timestamp) -> Option<AppGrant> {
        let channel = self.channels.iter().find(|channel| channel.id == id)?;
        self.renew(ledger, &channel.grant, now)
    }

    pub(crate) fn tiles(&self, ledger: &Ledger, device: &NoiseKey, now: Timestamp) -> Tiles {
        let is_guest = ledger.admission(device, now).is_ok_and(|admission| admission.guest.is_some());
        let hosts = ledger.hosts_shared_with(device, now).into_iter().filter(|_| is_guest);
        Tiles {
            apps: self.by_name.keys().filter_map(|name| self.grant(ledger, *device, name, now)).collect(),
            hosts: hosts.filter_map(|host| ledger.card(&host).cloned()).collect(),
        }
    }

    pub(super) fn grant(&self, ledger: &Ledger, device: NoiseKey, name: &str, now: Timestamp) -> Option<AppGrant> {
        let proof = ledger.may_open(&device, name, now)?;
        Some(AppGrant { device, app: self.by_name.get(name)?.clone(), proof })
    }

    /// The same grant, if it still holds unchanged.
    fn renew(&self, ledger: &Ledger, earlier: &AppGrant, now: Timestamp) -> Option<AppGrant> {
        self.grant(ledger, earlier.device, earlier.proof.app(), now).filter(|current| current == earlier)
    }
}

impl AppGrant {
    /// The app.
    pub fn app(&self) -> &App {
        &self.app
    }

    /// The device.
    pub fn device(&self) -> NoiseKey {
        self.device
    }

    /// Who the person is, and what they may do.
    pub fn proof(&self) -> &MayOpen {
        &self.proof
    }

    /// The key of its cookie jar. A device that is paired anew for someone else must not find the last person signed in.
    pub(super) fn jar_key(&self) -> String {
        let person = self.proof.guest().map_or(wicket_pairing::text::OWNER.into(), |guest| guest.id.to_string());
        format!("{}/{}/{person}", self.app.epoch, self.device)
    }

    pub(crate) fn listed(&self) -> ListedApp {
        let App { epoch, deployment, .. } = &*self.app;
        ListedApp {
            name: deployment.name.clone(),
            id: epoch.to_string(),
            version: deployment.version.clone(),
            title: deployment.manifest.title.as_ref().unwrap_or(&deployment.name).clone(),
            icon: deployment.manifest.icon.clone(),
            access: self.proof.access(),
            network: deployment.manifest.network.clone(),
            is_folder: matches!(deployment.source, Source::Folder(_)),
            channel_v2: true,
        }
    }
}

impl PartialEq for AppGrant {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.app, &other.app) && self.proof == other.proof
    }
}

impl Tiles {
    /// The messages that bring a device from `told` up to date.
    pub(crate) fn changes_since(&self, told: &Self) -> Vec<FromHost> {
        let mut news = Vec::new();
        if self.apps != told.apps {
            news.push(FromHost::Apps { apps: self.apps.iter().map(AppGrant::listed).collect() });
        }
        if self.hosts != told.hosts {
            news.push(FromHost::Hosts { cards: self.hosts.iter().map(|card| card.signed().clone()).collect() });
        }
        news
    }
}

/// A few tabs and scripts.
const MAX_APP_CHANNELS_PER_DEVICE: usize = 4;
