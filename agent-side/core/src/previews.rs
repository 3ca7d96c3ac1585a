//! The open channels to apps that agents have proposed. Each lasts only as long as its prompt waits.

use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::Ledger;
use wicket_pairing::prompt::{Action, PromptId};
use wicket_pairing::right::Right;
use wicket_pairing::time::Timestamp;

use crate::env::Env;
use crate::output::{ChannelId, Output};
use crate::prompts::Prompts;

/// Oldest first.
#[derive(Default)]
pub(crate) struct Previews(Vec<(ChannelId, PreviewGrant)>);

/// Proof that a device may use the preview of one proposal now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PreviewGrant {
    device: NoiseKey,
    prompt: PromptId,
}

impl Previews {
    /// A device sees one preview at a time.
    pub(crate) fn open(&mut self, env: &mut Env, grant: PreviewGrant) -> ChannelId {
        self.close_if(env, |other| other.device == grant.device);
        self.0.push_mut((ChannelId(env.next_id()), grant)).0
    }

    /// Checks one request against the ledger and the prompts as they are now.
    pub(crate) fn authorize(
        &self,
        ledger: &Ledger,
        prompts: &Prompts,
        channel: ChannelId,
        now: Timestamp,
    ) -> Option<PreviewGrant> {
        let (_, grant) = self.0.iter().find(|(id, _)| *id == channel)?;
        PreviewGrant::check(ledger, prompts, grant.device, grant.prompt, now)
    }

    pub(crate) fn forget(&mut self, channel: ChannelId) {
        self.0.retain(|(id, _)| *id != channel);
    }

    pub(crate) fn close_all(&mut self, env: &mut Env) {
        self.close_if(env, |_| true);
    }

    pub(crate) fn close_outdated(&mut self, env: &mut Env, ledger: &Ledger, prompts: &Prompts) {
        let now = env.now.wall;
        self.close_if(env, |grant| PreviewGrant::check(ledger, prompts, grant.device, grant.prompt, now).is_none());
    }

    fn close_if(&mut self, env: &mut Env, must_close: impl Fn(&PreviewGrant) -> bool) {
        for (id, _) in self.0.extract_if(.., |(_, grant)| must_close(grant)) {
            env.output(Output::Close(id, None));
        }
    }
}

impl PreviewGrant {
    /// Whoever may answer the prompt may try the app. The ledger gives no guest a fleet.
    pub(crate) fn check(
        ledger: &Ledger,
        prompts: &Prompts,
        device: NoiseKey,
        prompt: PromptId,
        now: Timestamp,
    ) -> Option<Self> {
        let pending = prompts.get(prompt)?;
        let is_proposal = matches!(pending.prompt().request.action, Action::Deploy { .. });
        let may_answer = ledger.may(&device, Right::Answer, &pending.asker().fleet, now);
        (is_proposal && may_answer).then_some(Self { device, prompt })
    }

    /// The device.
    pub fn device(&self) -> NoiseKey {
        self.device
    }

    /// The proposal's prompt.
    pub fn prompt(&self) -> PromptId {
        self.prompt
    }
}
