//! What is kept of a prompt across a restart. Its text is never stored, since it may hold a secret. Its asker sends it
//! again, and it gets its old id back, so an answer that was on its way still fits.

use serde::{Deserialize, Serialize};
use wicket_api::ask::AskMode;
use wicket_api::run_files::PROMPT;
use wicket_api::secrets::masked_start;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::prompt::{Flag, Outcome, Prompt, PromptId};
use wicket_pairing::time::Timestamp;

use crate::audit::MAX_WHAT;
use crate::env::Env;
use crate::fleets::AskSocket;
use crate::runs::Origin;

/// Where a prompt came from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Asker {
    pub(crate) socket: AskSocket,
    pub(crate) fleet: FleetRef,
    /// None for a script.
    pub(crate) origin: Option<Origin>,
    pub(crate) mode: AskMode,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedPrompt {
    id: PromptId,
    asker: Asker,
    asked_at: Timestamp,
    may_leak: bool,
    agent: String,
    /// Masked, for the audit log.
    gist: String,
    /// How it ended, if it has.
    pub(super) outcome: Option<Outcome>,
    /// Whether that is because its asker did not come back in time.
    pub(super) is_lost: bool,
}

impl SavedPrompt {
    pub(super) fn new(prompt: &Prompt, asker: Asker) -> Self {
        Self {
            id: prompt.id,
            asker,
            asked_at: prompt.asked_at,
            may_leak: prompt.flags.contains(&Flag::PossibleLeak),
            agent: prompt.agent.clone(),
            gist: masked_start(&prompt.request.action.gist(), MAX_WHAT),
            outcome: None,
            is_lost: false,
        }
    }

    pub(crate) fn id(&self) -> PromptId {
        self.id
    }

    pub(crate) fn asker(&self) -> &Asker {
        &self.asker
    }

    pub(crate) fn asked_at(&self) -> Timestamp {
        self.asked_at
    }

    pub(crate) fn may_leak(&self) -> bool {
        self.may_leak
    }

    pub(crate) fn agent(&self) -> &str {
        &self.agent
    }

    pub(crate) fn gist(&self) -> &str {
        &self.gist
    }

    /// The prompt still holds in memory, so a full disk must not fail it.
    pub(super) fn write(&self, env: &mut Env) {
        // No asker will send a notice again. It is raised anew from its run's file.
        if self.asker.mode == AskMode::Notice && self.outcome.is_none() {
            return;
        }
        if let Err(error) = env.run_store.put(&self.id.to_string(), PROMPT, self) {
            env.log_refusal("a prompt's file", error);
        }
    }

    pub(super) fn remove(env: &mut Env, id: PromptId) {
        if let Err(error) = env.run_store.remove(&id.to_string(), PROMPT) {
            env.log_refusal("a prompt's file", error);
        }
    }
}
