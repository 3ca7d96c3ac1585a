//! Prompts: those that wait, and the latest to end. Each ends exactly once, and the first answer wins.

mod saved;
mod waiting_call;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use wicket_api::Error;
use wicket_api::ask::AskMode;
use wicket_api::run_files::PROMPT;
use wicket_pairing::activity::RunId;
use wicket_pairing::ledger::FleetRef;
use wicket_pairing::message::{FromHost, MAX_PENDING, Receipt};
use wicket_pairing::prompt::{Answer, Decision, Outcome, Prompt, PromptDigest, PromptId, PromptText, RejectReason};

pub(crate) use self::saved::{Asker, SavedPrompt};
pub(crate) use self::waiting_call::WaitingCall;
use crate::env::Env;
use crate::fleets::AskSocket;
use crate::runs::Origin;

#[derive(Default)]
pub(crate) struct Prompts {
    /// Oldest first.
    pending: Vec<Pending>,
    /// Those that were waiting when the daemon stopped, and whose askers have not come back yet.
    expected: Vec<SavedPrompt>,
    /// The latest to end, so that a repeated or late answer gets a true receipt.
    ended: VecDeque<Ended>,
    /// How many there have been.
    count: u64,
}

/// A prompt that waits for an answer.
pub(crate) struct Pending {
    prompt: Prompt,
    saved: SavedPrompt,
    /// Counts the prompts since the start.
    number: u64,
    /// On the monotonic clock.
    raised_at: Duration,
    digest: PromptDigest,
    size: usize,
    announcement: Arc<FromHost>,
    call: Option<WaitingCall>,
}

struct Ended {
    id: PromptId,
    asker: Asker,
    outcome: Outcome,
    /// Whether its asker was given up on after a restart.
    is_lost: bool,
    winner: Option<AnswerHash>,
}

/// Stands for who answered and what, so that the same answer gets the same receipt when it is sent again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct AnswerHash([u8; 32]);

impl Prompts {
    /// Reads what the last daemon knew.
    pub(crate) fn load(env: &mut Env) -> Self {
        let mut all: Vec<SavedPrompt> = env.run_store.all(PROMPT);
        all.sort_by_key(SavedPrompt::asked_at);
        let mut prompts = Self::default();
        for saved in all {
            match saved.outcome.clone() {
                Some(outcome) => prompts.remember_ending(env, saved, outcome, None),
                None => prompts.expected.push(saved),
            }
        }
        prompts
    }

    /// Returns the message that tells the phones.
    pub(crate) fn raise(&mut self, env: &mut Env, prompt: Prompt, asker: Asker) -> Result<Arc<FromHost>, Error> {
        let text = PromptText::new(&prompt);
        let (digest, size) = (text.digest(), text.size());
        if !self.has_room(&asker.socket, size) {
            return Err(Error::TooManyPrompts);
        }
        let saved = SavedPrompt::new(&prompt, asker);
        saved.write(env);
        self.expected.retain(|expected| expected.id() != prompt.id);
        self.count += 1;
        let announcement = Arc::new(FromHost::Prompt { text });
        self.pending.push(Pending {
            prompt,
            saved,
            number: self.count,
            raised_at: env.now.monotonic,
            digest,
            size,
            announcement: announcement.clone(),
            call: None,
        });
        Ok(announcement)
    }

    /// Lets a waiting prompt be judged again.
    pub(crate) fn keep_call(&mut self, id: PromptId, call: WaitingCall) {
        if let Some(pending) = self.pending.iter_mut().rfind(|pending| pending.prompt.id == id) {
            pending.call = Some(call);
        }
    }

    /// Takes a prompt out of those that wait or are expected. The caller must then [`Self::finish`] it.
    pub(crate) fn take(&mut self, id: PromptId) -> Option<(SavedPrompt, Option<Prompt>)> {
        if let Some(position) = self.expected.iter().position(|saved| saved.id() == id) {
            return Some((self.expected.remove(position), None));
        }
        let position = self.pending.iter().position(|pending| pending.prompt.id == id)?;
        let Pending { saved, prompt, .. } = self.pending.remove(position);
        Some((saved, Some(prompt)))
    }

    /// Takes all prompts whose askers have not come back. The caller must then [`Self::finish`] each.
    pub(crate) fn take_lost(&mut self) -> Vec<SavedPrompt> {
        let mut lost = std::mem::take(&mut self.expected);
        for saved in &mut lost {
            saved.is_lost = true;
        }
        lost
    }

    pub(crate) fn finish(
        &mut self,
        env: &mut Env,
        mut saved: SavedPrompt,
        outcome: Outcome,
        winner: Option<AnswerHash>,
    ) {
        saved.outcome = Some(outcome.clone());
        saved.write(env);
        self.remember_ending(env, saved, outcome, winner);
    }

    /// Oldest first.
    pub(crate) fn pending(&self) -> &[Pending] {
        &self.pending
    }

    pub(crate) fn get(&self, id: PromptId) -> Option<&Pending> {
        self.pending.iter().find(|pending| pending.prompt.id == id)
    }

    /// The fleet of a prompt that waits or has lately ended.
    pub(crate) fn fleet_of(&self, id: PromptId) -> Option<&FleetRef> {
        let asker = self.get(id).map(Pending::asker).or_else(|| Some(&self.ended(id)?.asker))?;
        Some(&asker.fleet)
    }

    /// The number of the last to be raised.
    pub(crate) fn newest_number(&self) -> u64 {
        self.count
    }

    pub(crate) fn are_all_back(&self) -> bool {
        self.expected.is_empty()
    }

    /// What a prompt was before the restart. Only its own socket can resume it.
    pub(crate) fn expected(&self, id: PromptId, socket: &AskSocket) -> Option<&SavedPrompt> {
        self.expected.iter().find(|saved| saved.id() == id && saved.asker().socket == *socket)
    }

    /// The fleet and the outcome of a prompt that ended while its asker was cut off.
    pub(crate) fn missed_ending(&self, id: PromptId, socket: &AskSocket) -> Option<(FleetRef, Outcome)> {
        let ended = self.ended(id).filter(|ended| ended.asker.socket == *socket && !ended.is_lost)?;
        Some((ended.asker.fleet.clone(), ended.outcome.clone()))
    }

    /// The waiting prompts whose askers `pick` picks.
    pub(crate) fn asked_by(&self, pick: impl Fn(&Asker) -> bool) -> Vec<PromptId> {
        self.pending.iter().filter(|pending| pick(pending.asker())).map(|pending| pending.prompt.id).collect()
    }

    /// The waiting and the expected prompts of runs that `pick` picks.
    pub(crate) fn raised_in_runs(&self, pick: impl Fn(&Origin, AskMode) -> bool) -> Vec<PromptId> {
        let is_picked = |saved: &&SavedPrompt| {
            let Asker { origin, mode, .. } = saved.asker();
            origin.as_ref().is_some_and(|origin| pick(origin, *mode))
        };
        let all = self.pending.iter().map(|pending| &pending.saved).chain(&self.expected);
        all.filter(is_picked).map(SavedPrompt::id).collect()
    }

    /// The prompts without whose answers the run cannot go on.
    pub(crate) fn blocking(&self, run: RunId) -> Vec<PromptId> {
        self.raised_in_runs(|origin, mode| origin.run == run && !matches!(mode, AskMode::Finished | AskMode::Notice))
    }

    /// The receipt for an answer to a prompt that no longer waits.
    pub(crate) fn receipt(&self, id: PromptId, answer: AnswerHash) -> Receipt {
        match self.ended(id) {
            Some(ended) if ended.winner == Some(answer) => Receipt::Accepted,
            Some(ended) => Receipt::Late { outcome: ended.outcome.clone() },
            None => Receipt::Unknown,
        }
    }

    /// Finds a denied prompt whose call `has_run` all the same, and corrects its outcome to an answer at the desk.
    pub(crate) fn correct_denial(&mut self, has_run: impl Fn(&Origin) -> bool) -> Option<(PromptId, FleetRef)> {
        let is_wrong = |ended: &&mut Ended| {
            let is_denied = matches!(ended.outcome, Outcome::Answered { decision: Decision::Deny, .. });
            is_denied && ended.asker.origin.as_ref().is_some_and(&has_run)
        };
        let ended = self.ended.iter_mut().find(is_wrong)?;
        ended.outcome = Outcome::Desk;
        ended.winner = None;
        Some((ended.id, ended.asker.fleet.clone()))
    }

    fn ended(&self, id: PromptId) -> Option<&Ended> {
        self.ended.iter().rev().find(|ended| ended.id == id)
    }

    fn remember_ending(&mut self, env: &mut Env, saved: SavedPrompt, outcome: Outcome, winner: Option<AnswerHash>) {
        if self.ended.len() >= MAX_ENDED {
            self.ended.pop_front();
        }
        self.ended.push_back(Ended {
            id: saved.id(),
            asker: saved.asker().clone(),
            outcome,
            is_lost: saved.is_lost,
            winner,
        });
        if let Some(old) = self.ended.iter().nth_back(MAX_SAVED_ENDINGS) {
            SavedPrompt::remove(env, old.id);
        }
    }

    /// A confined fleet gets only a share, so that it cannot crowd the others out.
    fn has_room(&self, socket: &AskSocket, size: usize) -> bool {
        let fits = |pending: Vec<&Pending>, share: usize| {
            let bytes: usize = pending.iter().map(|pending| pending.size).sum();
            pending.len() < MAX_PENDING / share && bytes + size <= MAX_PENDING_BYTES / share
        };
        let own = || self.pending.iter().filter(|pending| pending.asker().socket == *socket).collect();
        let fits_in_all = fits(self.pending.iter().collect(), 1);
        fits_in_all && (*socket == AskSocket::Home || fits(own(), CONFINED_SHARE))
    }
}

impl Pending {
    pub(crate) fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    pub(crate) fn asker(&self) -> &Asker {
        self.saved.asker()
    }

    pub(crate) fn call(&self) -> Option<&WaitingCall> {
        self.call.as_ref()
    }

    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    pub(crate) fn raised_at(&self) -> Duration {
        self.raised_at
    }

    pub(crate) fn announcement(&self) -> Arc<FromHost> {
        self.announcement.clone()
    }

    /// An answer counts only for the exact text that was shown, and only if the prompt offers it.
    pub(crate) fn check_answer(&self, shown: PromptDigest, answer: &Answer) -> Result<(), RejectReason> {
        if shown == self.digest { self.prompt.fits(answer) } else { Err(RejectReason::Digest) }
    }
}

impl AnswerHash {
    pub(crate) fn of(by: &str, answer: &Answer) -> Self {
        Self(Sha256::digest(serde_json::json!([by, answer]).to_string()).into())
    }
}

/// Text of all pending prompts together: room for hundreds of the largest.
const MAX_PENDING_BYTES: usize = 32 * 1024 * 1024;
const MAX_ENDED: usize = MAX_PENDING;
/// Those that still give a true receipt after a restart.
const MAX_SAVED_ENDINGS: usize = 64;
/// One confined fleet may take this part of the room.
const CONFINED_SHARE: usize = 16;
