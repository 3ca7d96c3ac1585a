//! Pending prompts. Each ends exactly once, and the first answer wins.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use tokio::sync::oneshot;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::{FleetRef, MayAnswer};
use wicket_pairing::message::{FromHost, MAX_PENDING, Receipt};
use wicket_pairing::prompt::{Answer, Decision, Misfit, Outcome, Prompt, PromptDigest, PromptId, PromptText, Request};
use wicket_pairing::text;
use wicket_pairing::time::Timestamp;

use super::State;
use super::runs::Origin;
use crate::ask::{Ask, Resolution};
use crate::{Error, now};

#[derive(Default)]
pub(super) struct Prompts {
    /// Oldest first.
    pending: Vec<Pending>,
    /// The latest to end, so that a repeated or late answer gets a true receipt.
    ended: VecDeque<Ended>,
    hasher: RandomState,
}

struct Pending {
    id: PromptId,
    fleet: FleetRef,
    request: Request,
    digest: PromptDigest,
    size: usize,
    deadline: Option<Timestamp>,
    announcement: Arc<FromHost>,
    origin: Option<Origin>,
    asker: oneshot::Sender<Resolution>,
}

struct Ended {
    id: PromptId,
    fleet: FleetRef,
    outcome: Outcome,
    /// A hash of the device and the answer that won.
    winner: Option<u64>,
    origin: Option<Origin>,
}

/// A prompt that was taken.
pub(crate) struct Submitted {
    pub(crate) id: PromptId,
    pub(crate) fleet: String,
    pub(crate) resolution: oneshot::Receiver<Resolution>,
}

impl Prompts {
    pub(super) fn len(&self) -> usize {
        self.pending.len()
    }

    pub(super) fn announcements(&self, holds: impl Fn(&FleetRef) -> bool) -> impl Iterator<Item = Arc<FromHost>> {
        self.pending.iter().filter(move |pending| holds(&pending.fleet)).map(|pending| pending.announcement.clone())
    }

    pub(super) fn raised_by(&self, matches: impl Fn(&Origin) -> bool) -> Vec<PromptId> {
        let raised = self.pending.iter().filter(|pending| pending.origin.as_ref().is_some_and(&matches));
        raised.map(|pending| pending.id).collect()
    }

    fn pending(&self, id: PromptId) -> Option<&Pending> {
        self.pending.iter().find(|pending| pending.id == id)
    }

    fn ended(&self, id: PromptId) -> Option<&Ended> {
        self.ended.iter().rev().find(|ended| ended.id == id)
    }
}

impl State {
    pub(crate) fn submit(&mut self, ask: Ask) -> Result<Submitted, Error> {
        let (project, origin) = match ask.call {
            Some((thread, print)) => {
                let (project, origin) = self.runs.attribute(thread, &print, ask.project)?;
                (project, Some(origin))
            }
            None => (ask.project, None),
        };
        let fleet = ask.fleet.map_or_else(|| self.fleets.of_project(&project), |name| self.fleets.named(&name))?;
        let (id, (asker, resolution)) = (PromptId::generate(&mut rand::rng()), oneshot::channel());
        let submitted = Submitted { id, fleet: fleet.name.clone(), resolution };
        if self.holders(&fleet).next().is_none() {
            tracing::warn!("no device holds the fleet {0}; pair one with `wicket pair --fleet {0}`", fleet.name);
            let _ = asker.send(Resolution { fleet: fleet.name, outcome: Outcome::NoDevice, answer: None });
            return Ok(submitted);
        }

        let (request, asked_at) = (ask.request.bounded(), now().wall);
        let prompt = Prompt {
            id,
            fleet: fleet.name.clone(),
            agent: text::name(&ask.agent).unwrap_or_else(|| "An agent".into()),
            folder: ask.folder[..ask.folder.floor_char_boundary(MAX_FOLDER)].to_owned(),
            asked_at,
            deadline: ask.timeout.map(|timeout| asked_at + timeout),
            flags: request.flags(),
            request,
        };
        let text = PromptText::new(&prompt);
        let (digest, size) = (text.digest(), text.size());
        let held: usize = self.prompts.pending.iter().map(|pending| pending.size).sum();
        if self.prompts.len() >= MAX_PENDING || held + size > MAX_PENDING_BYTES {
            return Err(Error::TooManyPrompts);
        }
        let announcement = Arc::new(FromHost::Prompt { text });
        self.broadcast(&fleet, &announcement);
        self.prompts.pending.push(Pending {
            id,
            fleet,
            request: prompt.request,
            deadline: prompt.deadline,
            digest,
            size,
            announcement,
            origin,
            asker,
        });
        Ok(submitted)
    }

    pub(super) fn answer(&mut self, device: NoiseKey, id: PromptId, digest: PromptDigest, answer: Answer) -> Receipt {
        let prompts = &self.prompts;
        let fleet = prompts.pending(id).map(|pending| &pending.fleet).or_else(|| Some(&prompts.ended(id)?.fleet));
        let proof = fleet.and_then(|fleet| self.ledger.authorize(device, id, fleet, now().wall));
        proof.map_or(Receipt::Unknown, |proof| self.apply(proof, digest, answer))
    }

    /// Ends a prompt without an answer, unless it has already ended.
    pub(crate) fn withdraw(&mut self, id: PromptId, outcome: Outcome) {
        self.end(id, outcome, None);
    }

    /// Tells the phones where a call ran although one of them denied it: it had been allowed at the desk,
    /// of which an agent may give no sign until the call ends.
    pub(super) fn correct_denials(&mut self, ran: impl Fn(&Origin) -> bool) {
        let is_denial = |ended: &Ended| matches!(ended.outcome, Outcome::Answered { decision: Decision::Deny, .. });
        let mut wrong = self.prompts.ended.iter_mut().filter(|ended| is_denial(ended));
        let Some(ended) = wrong.find(|ended| ended.origin.as_ref().is_some_and(&ran)) else { return };
        (ended.outcome, ended.winner) = (Outcome::Desk, None);
        let (fleet, correction) = (ended.fleet.clone(), FromHost::Ended { prompt: ended.id, outcome: Outcome::Desk });
        self.broadcast(&fleet, &Arc::new(correction));
    }

    /// Lets agents fall back to their own dialogs where no device is left to answer.
    pub(super) fn end_unheld_prompts(&mut self) {
        let unheld = self.prompts.pending.iter().filter(|pending| self.holders(&pending.fleet).next().is_none());
        for id in unheld.map(|pending| pending.id).collect::<Vec<_>>() {
            self.withdraw(id, Outcome::NoDevice);
        }
    }

    fn apply(&mut self, proof: MayAnswer, digest: PromptDigest, answer: Answer) -> Receipt {
        let (device, id) = (proof.device(), proof.prompt());
        let this = self.prompts.hasher.hash_one((device, &answer));
        // The asker's timer stands still while the computer sleeps, and the phone's countdown does not.
        if self.prompts.pending(id).and_then(|pending| pending.deadline).is_some_and(|deadline| now().wall >= deadline)
        {
            self.withdraw(id, Outcome::TimedOut);
        }
        if let Some(pending) = self.prompts.pending(id) {
            let fits = if digest == pending.digest { pending.request.fits(&answer) } else { Err(Misfit::Digest) };
            if let Err(reason) = fits {
                return Receipt::Misfit { reason };
            }
            let by = self.ledger.name(&device).unwrap_or_default().to_owned();
            let outcome = Outcome::Answered { by, device: device.device_id(), decision: answer.decision };
            self.end(id, outcome, Some((answer, this)));
        }
        match self.prompts.ended(id) {
            Some(ended) if ended.winner == Some(this) => Receipt::Accepted,
            Some(ended) => Receipt::Late { outcome: ended.outcome.clone() },
            None => Receipt::Unknown,
        }
    }

    fn end(&mut self, id: PromptId, outcome: Outcome, winner: Option<(Answer, u64)>) {
        let Some(index) = self.prompts.pending.iter().position(|pending| pending.id == id) else { return };
        let Pending { fleet, asker, origin, .. } = self.prompts.pending.remove(index);
        let (answer, winner) = winner.unzip();
        let _ = asker.send(Resolution { fleet: fleet.name.clone(), outcome: outcome.clone(), answer });
        self.broadcast(&fleet, &Arc::new(FromHost::Ended { prompt: id, outcome: outcome.clone() }));
        if self.prompts.ended.len() >= MAX_ENDED {
            self.prompts.ended.pop_front();
        }
        self.prompts.ended.push_back(Ended { id, fleet, outcome, winner, origin });
    }
}

/// Text of all pending prompts together: room for hundreds of the largest.
const MAX_PENDING_BYTES: usize = 32 * 1024 * 1024;
const MAX_ENDED: usize = MAX_PENDING;
/// The longest path that Linux has.
const MAX_FOLDER: usize = 4096;
