//! Runs' conversations: their followers, and the devices that read them. The driver keeps the logs.

use std::sync::Arc;

use serde_json::Value;
use wicket_api::ask::{AskMode, Source};
use wicket_api::follow::{Attachment, FollowerId, LogEvent, Order};
use wicket_pairing::activity::RunId;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::message::{FromHost, Refusal};
use wicket_pairing::prompt::PromptId;
use wicket_pairing::right::Right;
use wicket_pairing::steering::{Arrival, Steering};

use super::Host;
use crate::fleets::AskSocket;
use crate::output::{ChannelId, Output};
use crate::prompts::Pending;
use crate::runs::RunAccess;

/// Why a run's channel was not opened.
#[derive(Debug, PartialEq)]
pub enum RunRefusal {
    /// The host is catching up.
    TryAgain,
    /// The device is not admitted.
    Refused(Refusal),
    /// The device may neither read the run nor send to it. Whether it exists is not told.
    NoRun,
}

impl Host {
    /// Makes the caller the follower of its run.
    pub fn attach(
        &mut self,
        socket: &AskSocket,
        source: &Source,
        follower: FollowerId,
        steering: Steering,
    ) -> Result<RunId, Attachment> {
        let has_room = self.runs.has_room_for_follower(socket);
        let run = self.runs.of_caller(socket, source).ok_or(Attachment::NotNow)?;
        match run.follower() {
            // Its last connection has not been seen to close yet.
            Some(current) if current == follower => return Err(Attachment::NotNow),
            Some(_) => return Err(Attachment::Taken),
            None if !has_room => return Err(Attachment::NotNow),
            None => run.set_follower(Some(follower)),
        }
        let id = run.id();
        self.set_steering(id, steering);
        Ok(id)
    }

    /// The follower's connection has closed.
    pub fn detach(&mut self, id: RunId) {
        if let Some(run) = self.runs.get_mut(id) {
            run.set_follower(None);
        }
    }

    /// The caller's run, if the caller is its follower.
    pub fn followed_run(&mut self, socket: &AskSocket, source: &Source, follower: FollowerId) -> Option<RunId> {
        self.runs.of_caller(socket, source).filter(|run| run.follower() == Some(follower)).map(|run| run.id())
    }

    /// Notes how a message would reach the run from now on.
    pub fn set_steering(&mut self, id: RunId, steering: Steering) {
        let Some(run) = self.runs.get_mut(id) else { return };
        run.set_steering(&mut self.env, steering);
        if steering.arrives == Arrival::Never {
            self.withdraw_prompts_of(id);
        }
        self.announce_run(id);
    }

    /// The run's agent is known to have exited, although neither it nor its follower may have said so.
    pub(super) fn note_agent_exit(&mut self, id: RunId) {
        self.set_steering(id, Steering { arrives: Arrival::Never, ..Steering::default() });
    }

    /// Takes a piece of a run's conversation, and leaves in `events` what belongs in its log.
    pub fn take_events(&mut self, id: RunId, events: &mut Vec<LogEvent>) {
        let waiting = self.prompts.blocking(id);
        let words = |host: &Self, prompt| host.words_for(host.prompts.get(prompt)?);
        let before: Vec<_> = waiting.iter().map(|prompt| words(self, *prompt)).collect();
        if self.runs.get_mut(id).is_some_and(|run| run.take_events(events)) {
            self.announce_run(id);
        }
        // An agent may write its words down only after it has asked.
        for (prompt, before) in waiting.into_iter().zip(before) {
            if words(self, prompt) != before {
                self.send_words(prompt);
            }
        }
    }

    /// Passes a hook's event to the follower of the caller's run. Returns whether it has one.
    pub fn pass_to_follower(&mut self, socket: &AskSocket, source: &Source, event: Value) -> bool {
        let Some(run) = self.runs.of_caller(socket, source).filter(|run| run.follower().is_some()) else {
            return false;
        };
        self.env.output(Output::Follower(run.id(), Order::Event(event)));
        true
    }

    /// Whether there is a run with this id, in any fleet.
    pub fn knows_run(&self, id: RunId) -> bool {
        self.runs.get(id).is_some()
    }

    /// Each run whose log is to be kept, with the socket that it came through.
    pub fn runs_with_logs(&self) -> Vec<(RunId, AskSocket)> {
        self.runs.with_logs(self.env.now.wall)
    }

    /// Admits a device whose handshake is confirmed to a run's channel.
    pub fn open_run(&mut self, device: NoiseKey, run: RunId) -> Result<ChannelId, RunRefusal> {
        if !self.is_caught_up() {
            return Err(RunRefusal::TryAgain);
        }
        self.record_expiries();
        self.ledger.admission(&device, self.env.now.wall).map_err(RunRefusal::Refused)?;
        let fleet = self.runs.fleet_of(run, &self.fleets).ok_or(RunRefusal::NoRun)?;
        self.run_channels.open(&mut self.env, &self.ledger, device, run, fleet).ok_or(RunRefusal::NoRun)
    }

    /// What the ledger lets a run's channel do now. Ask before each thing that is sent or stored.
    pub fn run_access(&self, channel: ChannelId) -> Option<RunAccess> {
        self.run_channels.access(channel, &self.ledger, |run| self.runs.fleet_of(run, &self.fleets), self.env.now.wall)
    }

    /// A run's channel has ended, for whatever reason.
    pub fn note_run_closed(&mut self, channel: ChannelId) {
        self.run_channels.forget(channel);
    }

    /// The message with the agent's last words before a prompt. Only a device that may read the conversation gets it.
    pub(super) fn words_for(&self, pending: &Pending) -> Option<FromHost> {
        let is_about_call = !matches!(pending.asker().mode, AskMode::Finished | AskMode::Notice);
        let origin = pending.asker().origin.as_ref().filter(|_| is_about_call)?;
        let words = self.runs.get(origin.run)?.last_words(origin)?;
        Some(FromHost::Words { prompt: pending.prompt().id, words: words.into() })
    }

    pub(super) fn send_words(&mut self, prompt: PromptId) {
        let Some(pending) = self.prompts.get(prompt) else { return };
        let Some(words) = self.words_for(pending) else { return };
        let (fleet, now) = (&pending.asker().fleet, self.env.now.wall);
        let may_read = |device: &NoiseKey| self.ledger.may(device, Right::Read, fleet, now);
        self.channels.offer(&mut self.env, may_read, &Arc::new(words));
    }
}
