//! Messages from devices to runs. A follower or a hook takes them, or a hook that holds a finished turn is given one.

use wicket_api::ask::{AskMode, Source};
use wicket_api::follow::Delivery;
use wicket_pairing::activity::{RecordKind, RunId};
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::prompt::{Action, Answer, Decision, PromptId};
use wicket_pairing::right::Right;
use wicket_pairing::steering::{ImageId, MessageId, MessageState};

use super::Host;
use crate::audit::{Decider, Event};
use crate::fleets::AskSocket;
use crate::runs::Draft;

impl Host {
    /// Hands the oldest queued message of the caller's run to the caller, who must settle it.
    pub fn take_message(&mut self, socket: &AskSocket, source: &Source) -> Option<(RunId, Draft)> {
        let id = self.runs.of_caller(socket, source)?.id();
        let as_user = self.runs.get(id)?.steering().as_user;
        let draft = self.take_next_message(id, as_user);
        // Saved before the caller hears of it, so that a restart cannot hand it out again.
        self.announce_run(id);
        Some((id, draft?))
    }

    /// Notes what became of a message that the caller has taken.
    pub fn settle_message(&mut self, socket: &AskSocket, source: &Source, message: MessageId, delivery: Delivery) {
        let Some(run) = self.runs.of_caller(socket, source) else { return };
        run.settle_message(&mut self.env, message, delivery);
        let id = run.id();
        self.announce_run(id);
    }

    /// Takes a message that the device may send, and returns how it stands.
    pub(super) fn send_from_device(
        &mut self,
        device: NoiseKey,
        run: RunId,
        id: MessageId,
        text: String,
        image: Option<ImageId>,
    ) -> MessageState {
        let state = |host: &Self| host.runs.get(run)?.message_state(id);
        if let Some(known) = state(self) {
            return known;
        }
        let by = Decider::device(&self.ledger, &device);
        let draft = Draft { id, text, image, sender: Some((device, Right::Send)), by: by.name().into() };
        if let Err(reason) = self.queue_message(run, draft, &by) {
            return MessageState::Failed { reason: reason.into() };
        }
        if let Some(prompt) = self.held_turn(run)
            && let Some(reply) = self.reply_from_queue(run)
        {
            self.release_turn(prompt, &by, reply);
        }
        self.announce_run(run);
        state(self).unwrap_or(MessageState::Queued)
    }

    /// Queues a reply to a finished turn as a message. With no device, it comes from the desk.
    pub(super) fn queue_reply(&mut self, run: RunId, device: Option<NoiseKey>, text: &str) -> Result<(), &'static str> {
        let (by, sender) = (self.person(device), device.map(|device| (device, Right::Answer)));
        let id = MessageId(self.env.random_bytes());
        self.queue_message(run, Draft { id, text: text.into(), image: None, sender, by: by.name().into() }, &by)
    }

    /// Counts the oldest queued message as delivered, and returns it as the answer for a hook at the end of a turn.
    pub(super) fn reply_from_queue(&mut self, id: RunId) -> Option<Answer> {
        let reason = "The run can no longer be sent an image. Send the words alone.";
        self.runs.get_mut(id)?.fail_queued(&mut self.env, |draft| draft.image.map(|_| reason));
        let draft = self.take_next_message(id, false)?;
        self.runs.get_mut(id)?.settle_message(&mut self.env, draft.id, Delivery::Delivered);
        Some(Answer { feedback: Some(draft.text), ..Answer::new(Decision::Allow) })
    }

    /// The prompt of a hook that holds the run's finished turn, and can give it the next instruction.
    pub(super) fn held_turn(&self, run: RunId) -> Option<PromptId> {
        let held = self.prompts.raised_in_runs(|origin, mode| origin.run == run && mode == AskMode::Finished);
        held.into_iter().find(|id| {
            let action = self.prompts.get(*id).map(|pending| &pending.prompt().request.action);
            matches!(action, Some(Action::Finished { no_reply: false, .. }))
        })
    }

    /// Fails the queued messages of devices that have lost the right by which they sent them.
    pub(super) fn drop_unauthorized_messages(&mut self) {
        for id in self.runs.ids(|run| run.next_message().is_some()) {
            if self.drop_unauthorized_messages_of(id) {
                self.announce_run(id);
            }
        }
    }

    fn drop_unauthorized_messages_of(&mut self, id: RunId) -> bool {
        let (fleet, now) = (self.runs.fleet_of(id, &self.fleets).cloned(), self.env.now.wall);
        let may_send = |draft: &Draft| match (&draft.sender, &fleet) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some((device, right)), Some(fleet)) => self.ledger.may(device, *right, fleet, now),
        };
        let Some(run) = self.runs.get_mut(id) else { return false };
        run.fail_queued(&mut self.env, |draft| (!may_send(draft)).then_some("Its sender has lost access to this run."))
    }

    fn take_next_message(&mut self, id: RunId, awaits_echo: bool) -> Option<Draft> {
        self.drop_unauthorized_messages_of(id);
        self.runs.get_mut(id)?.take_message(self.env.now.wall, awaits_echo)
    }

    fn queue_message(&mut self, id: RunId, draft: Draft, by: &Decider) -> Result<(), &'static str> {
        let run = self.runs.get_mut(id).ok_or("The run is no longer known.")?;
        let what = if draft.image.is_some() { format!("{} [image]", draft.text) } else { draft.text.clone() };
        run.queue_message(&mut self.env, draft)?;
        let event = Event::new(RecordKind::Reply, what.trim_start(), by).in_fleet(run.fleet()).of_agent(run.agent());
        let event = event.in_context(Some(&run.context(None)));
        self.record(event);
        Ok(())
    }
}
