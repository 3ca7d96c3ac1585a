//! What each channel has asked to be kept informed of, and what it was last told.

use std::sync::Arc;

use wicket_pairing::activity::RunInfo;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{FleetRef, FleetReport, Ledger};
use wicket_pairing::message::{FromHost, ListedDevice, MAX_WATCHED};
use wicket_pairing::passkey::{Nonce, PasskeyTerms};
use wicket_pairing::start::Projects;

use super::Channels;
use crate::apps::Tiles;
use crate::env::Env;
use crate::output::ChannelId;

#[derive(Default)]
pub(super) struct Watches {
    /// Runs, and where the owner is.
    runs: bool,
    passkeys: Option<PasskeyTerms>,
    projects: Option<Projects>,
    devices: Option<Arc<Vec<ListedDevice>>>,
    /// Oldest first.
    revocations: Vec<(NoiseKey, Vec<FleetReport>)>,
    tiles: Tiles,
}

impl Channels {
    pub(crate) fn watch_runs(&mut self, id: ChannelId) {
        if let Some(channel) = self.get(id) {
            channel.watches.runs = true;
        }
    }

    pub(crate) fn is_any_watching_runs(&self) -> bool {
        self.open.iter().any(|channel| channel.watches.runs)
    }

    /// A slow phone misses news of a busy run, and so keeps its channel for the prompts.
    pub(crate) fn update_run(&mut self, env: &mut Env, ledger: &Ledger, fleet: &FleetRef, run: RunInfo) {
        let message = Arc::new(FromHost::Run { run });
        self.keep_if(env, |env, channel| {
            let is_wanted = channel.watches.runs && channel.keeps_up();
            let is_told = is_wanted && ledger.holds(&channel.device, fleet, env.now.wall);
            !is_told || channel.send(env, &message)
        });
    }

    pub(crate) fn update_away(&mut self, env: &mut Env, away: bool) {
        let message = Arc::new(FromHost::Away { away });
        self.keep_if(env, |env, channel| !channel.watches.runs || channel.send(env, &message));
    }

    /// The list is queued. As a reply it would overtake earlier ones.
    pub(crate) fn watch_projects(&mut self, env: &mut Env, id: ChannelId, projects: Projects) {
        let Some(channel) = self.get(id) else { return };
        channel.watches.projects = Some(projects.clone());
        let message = Arc::new(FromHost::Projects(projects));
        self.keep_if(env, |env, channel| channel.id != id || channel.send_large(env, &message));
    }

    pub(crate) fn watching_projects(&self) -> Vec<(ChannelId, NoiseKey)> {
        self.open.iter().filter(|channel| channel.watches.projects.is_some()).map(|it| (it.id, it.device)).collect()
    }

    /// A slow phone is told once it has caught up, at a later call.
    pub(crate) fn update_projects(&mut self, env: &mut Env, id: ChannelId, projects: Projects) {
        let Some(channel) = self.get(id) else { return };
        if channel.keeps_up() && channel.watches.projects.as_ref() != Some(&projects) {
            self.watch_projects(env, id, projects);
        }
    }

    pub(crate) fn watch_devices(&mut self, id: ChannelId, told: Vec<ListedDevice>) {
        if let Some(channel) = self.get(id) {
            channel.watches.devices = Some(Arc::new(told));
        }
    }

    pub(crate) fn is_any_watching_devices(&self) -> bool {
        self.open.iter().any(|channel| channel.watches.devices.is_some())
    }

    pub(crate) fn update_devices(&mut self, env: &mut Env, devices: Vec<ListedDevice>) {
        let message = Arc::new(FromHost::Devices { devices: devices.clone() });
        let devices = Arc::new(devices);
        self.keep_if(env, |env, channel| match &mut channel.watches.devices {
            Some(told) if *told != devices => {
                *told = devices.clone();
                channel.send_large(env, &message)
            }
            _ => true,
        });
    }

    /// Only the latest few revocations are followed.
    pub(crate) fn watch_revocation(&mut self, id: ChannelId, device: NoiseKey, told: Vec<FleetReport>) {
        let Some(channel) = self.get(id) else { return };
        let watched = &mut channel.watches.revocations;
        watched.retain(|(other, _)| *other != device);
        if watched.len() >= MAX_WATCHED {
            watched.remove(0);
        }
        watched.push((device, told));
    }

    pub(crate) fn update_revocations(&mut self, env: &mut Env, report: impl Fn(NoiseKey) -> Vec<FleetReport>) {
        self.keep_if(env, |env, channel| {
            let mut news = Vec::new();
            for (device, told) in &mut channel.watches.revocations {
                let fleets = report(*device);
                if *told != fleets {
                    told.clone_from(&fleets);
                    news.push(Arc::new(FromHost::Report { device: Some(*device), fleets }));
                }
            }
            news.iter().all(|message| channel.send_large(env, message))
        });
    }

    /// The terms are queued. As a reply they would overtake earlier ones, and leave the phone with the older nonce.
    pub(crate) fn watch_passkey_terms(&mut self, env: &mut Env, id: ChannelId, terms: PasskeyTerms) {
        if let Some(channel) = self.get(id) {
            channel.watches.passkeys = Some(terms.clone());
            self.send(env, id, FromHost::Passkeys(terms));
        }
    }

    /// The nonce that the channel's next passkey assertion must cover.
    pub(crate) fn nonce(&mut self, id: ChannelId) -> Option<Nonce> {
        Some(self.get(id)?.watches.passkeys.as_ref()?.nonce)
    }

    pub(crate) fn update_passkey_terms(&mut self, env: &mut Env, terms_of: impl Fn(&NoiseKey, Nonce) -> PasskeyTerms) {
        self.keep_if(env, |env, channel| {
            let Some(told) = &mut channel.watches.passkeys else { return true };
            let terms = terms_of(&channel.device, told.nonce);
            if *told == terms {
                return true;
            }
            told.clone_from(&terms);
            channel.send_large(env, &Arc::new(FromHost::Passkeys(terms)))
        });
    }

    /// Every channel hears of its apps, from the start.
    pub(crate) fn watch_tiles(&mut self, id: ChannelId, told: Tiles) {
        if let Some(channel) = self.get(id) {
            channel.watches.tiles = told;
        }
    }

    pub(crate) fn update_tiles(&mut self, env: &mut Env, tiles_of: impl Fn(&NoiseKey) -> Tiles) {
        self.keep_if(env, |env, channel| {
            let tiles = tiles_of(&channel.device);
            let news = tiles.changes_since(&channel.watches.tiles);
            channel.watches.tiles = tiles;
            news.into_iter().all(|message| channel.send_large(env, &Arc::new(message)))
        });
    }
}
