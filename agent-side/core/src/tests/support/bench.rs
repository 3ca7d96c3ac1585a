//! A connected host, and devices that talk to it directly.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use wicket_api::admin::{CodeFor, Target, WantedRights};
use wicket_api::ask::Resolution;
use wicket_pairing::channel::Via;
use wicket_pairing::keys::{NoiseKey, NoiseSecret};
use wicket_pairing::ledger::RemovalId;
use wicket_pairing::mail::Letter;
use wicket_pairing::message::{FromDevice, FromHost, Refusal};
use wicket_pairing::pair::Joiner;
use wicket_pairing::prompt::{Answer, PromptId, PromptText};
use wicket_pairing::right::Right;

use super::{Node, ask};
use crate::{AskSocket, ChannelId, Output, Submitted};

pub(crate) struct Bench(pub(crate) Node);

pub(crate) struct Device {
    pub(crate) secret: NoiseSecret,
    pub(crate) key: NoiseKey,
}

impl Bench {
    pub(crate) fn new() -> Self {
        Self::named("desk", 1)
    }

    pub(crate) fn named(name: &str, seed: u64) -> Self {
        let mut node = Node::new(name, seed);
        node.connect();
        Self(node)
    }

    /// A desk, and a server that has joined it.
    pub(crate) fn linked() -> (Self, Self) {
        let (mut desk, mut server) = (Self::new(), Self::named("server", 2));
        desk.link(&mut server);
        desk.sync(&mut server).unwrap();
        (desk, server)
    }

    pub(crate) fn stranger(&mut self) -> Device {
        let secret = NoiseSecret::generate(&mut self.rng);
        Device { key: secret.public(), secret }
    }

    pub(crate) fn pair(&mut self, fleets: &[&str]) -> Device {
        let device = self.stranger();
        self.pair_again(&device, fleets);
        device
    }

    pub(crate) fn pair_again(&mut self, device: &Device, fleets: &[&str]) {
        let fleets = fleets.iter().map(|fleet| fleet.to_string().into()).collect();
        self.use_code(device, &CodeFor::Device { fleets, project: String::new() });
    }

    pub(crate) fn pair_guest(&mut self, name: &str) -> Device {
        let device = self.stranger();
        self.use_code(&device, &CodeFor::Guest(name.into()));
        device
    }

    pub(crate) fn remove(&mut self, target: &Target) {
        let id = RemovalId::generate(&mut self.rng);
        self.step().remove(target, id).unwrap();
    }

    pub(crate) fn revoke(&mut self, device: &Device) {
        self.remove(&Target::Device { device: device.key.device_id(), fleets: Vec::new() });
    }

    pub(crate) fn set_rights(&mut self, device: &Device, given: &[Right]) {
        let wanted = WantedRights { given: given.into(), among: Right::ALL.into() };
        self.step().set_rights(&device.key.device_id(), &[], &wanted).unwrap();
    }

    pub(crate) fn try_open(&mut self, device: &Device) -> Result<(ChannelId, Vec<FromHost>), Option<Refusal>> {
        let (channel, state) = self.step().open_channel(device.key, Box::new(|| Via::Relay))?;
        Ok((channel, state.into_iter().map(Arc::unwrap_or_clone).collect()))
    }

    pub(crate) fn open(&mut self, device: &Device) -> ChannelId {
        self.try_open(device).unwrap().0
    }

    /// Empties a channel's queue.
    pub(crate) fn read(&mut self, channel: ChannelId) -> Vec<FromHost> {
        std::iter::from_fn(|| self.host.next_message(channel)).map(Arc::unwrap_or_clone).collect()
    }

    pub(crate) fn send(&mut self, channel: ChannelId, request: FromDevice) -> Option<FromHost> {
        self.step().respond(channel, request)
    }

    /// The channels that the host has closed since the last look at its outputs.
    pub(crate) fn closed(&mut self) -> Vec<(ChannelId, Option<Refusal>)> {
        let closed =
            |output| if let Output::Close(channel, refusal) = output { Some((channel, refusal)) } else { None };
        self.outputs().into_iter().filter_map(closed).collect()
    }

    /// The same for the prompts that it has resolved.
    pub(crate) fn resolved(&mut self) -> Vec<Resolution> {
        let resolved = |output| if let Output::Resolve(_, resolution) = output { Some(resolution) } else { None };
        self.outputs().into_iter().filter_map(resolved).collect()
    }

    /// Raises a prompt in a fleet, and returns its text.
    pub(crate) fn raise(&mut self, fleet: &str) -> PromptText {
        let submitted = self.step().submit(&AskSocket::Home, ask(fleet, "Deploy"), None).unwrap();
        let Submitted::Waiting { id, .. } = submitted else { panic!("{submitted:?}") };
        self.text_of(id)
    }

    pub(crate) fn text_of(&mut self, id: PromptId) -> PromptText {
        let config = self.config.clone();
        let status = self.host.status(config);
        self.host.board(status, "/").unwrap().prompts.into_iter().find(|text| text.parse().unwrap().id == id).unwrap()
    }

    pub(crate) fn answer(text: &PromptText, answer: Answer) -> FromDevice {
        FromDevice::Answer { prompt: text.parse().unwrap().id, digest: text.digest(), answer }
    }

    /// The relay hands a letter over.
    pub(crate) fn deliver(&mut self, from: &NoiseSecret, letter: &Letter) {
        let (to, route) = (self.key(), self.route());
        let sealed = letter.seal(from, &to, &mut self.rng).unwrap();
        self.step().read_letter(&route, &sealed);
    }

    pub(crate) fn is_revoked(&self, device: &Device) -> bool {
        self.host.ledger().is_revoked(&device.key)
    }

    /// Makes `device` the recovery key.
    pub(crate) fn adopt_recovery_key(&mut self, device: &Device) {
        let hosts = vec![self.keys.id()];
        self.step().adopt_recovery_key(wicket_api::admin::RecoveryKey { public: device.key, hosts }).unwrap();
    }

    fn use_code(&mut self, device: &Device, code_for: &CodeFor) {
        let code = self.step().offer(code_for).unwrap().code;
        let proof = self.reserve(&code, Joiner::Device, &device.secret, &device.key.device_id());
        self.host.grant(&code, proof).unwrap();
    }
}

impl Deref for Bench {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl DerefMut for Bench {
    fn deref_mut(&mut self) -> &mut Node {
        &mut self.0
    }
}
