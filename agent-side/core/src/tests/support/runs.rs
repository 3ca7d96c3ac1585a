//! The one run in the fleet `a`, as its hooks and its follower speak for it.

use wicket_api::ask::{Ask, AskMode, RunEvent};
use wicket_api::follow::{Delivery, FollowerId};
use wicket_pairing::activity::{RunId, RunInfo};
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_pairing::prompt::{Action, Prompt, PromptText, Request};
use wicket_pairing::steering::{Arrival, MessageId, MessageState, Steering};

use super::{Bench, ask, report, source};
use crate::{AskSocket, ChannelId, Submitted};

pub(crate) const AS_USER: Steering = Steering { arrives: Arrival::AnyTime, as_user: true, takes_images: false };

impl Bench {
    pub(crate) fn tell(&mut self, event: RunEvent) {
        self.step().report(&AskSocket::Home, report("a", event), || false).unwrap();
    }

    pub(crate) fn begin_run(&mut self) -> RunId {
        self.tell(RunEvent::TurnBegan("Mend it".into()));
        self.run().id
    }

    pub(crate) fn follow(&mut self) {
        self.step().attach(&AskSocket::Home, &source("a"), FollowerId(1), AS_USER).unwrap();
    }

    pub(crate) fn run(&mut self) -> RunInfo {
        self.step().runs().pop().unwrap()
    }

    /// What a hook does at the end of a turn.
    pub(crate) fn finish_turn(&mut self, message: &str) -> Submitted {
        self.tell(RunEvent::TurnEnded(message.into()));
        let request = Request::new(Action::Finished { message: message.into(), no_reply: false });
        let finished = Ask { request, mode: AskMode::Finished, call: None, ..ask("a", "") };
        self.step().submit(&AskSocket::Home, finished, None).unwrap()
    }

    /// Returns the state that the device is told.
    pub(crate) fn send_message(&mut self, channel: ChannelId, number: u8, text: &str) -> MessageState {
        let request =
            FromDevice::Send { run: self.run().id, id: MessageId([number; 16]), text: text.into(), image: None };
        let mut heard = self.send(channel, request).into_iter().chain(self.read(channel));
        heard.find_map(|said| if let FromHost::Sent { state, .. } = said { Some(state) } else { None }).unwrap()
    }

    pub(crate) fn take(&mut self) -> Option<(MessageId, String)> {
        self.step().take_message(&AskSocket::Home, &source("a")).map(|(_, draft)| (draft.id, draft.text))
    }

    pub(crate) fn settle(&mut self, message: MessageId, delivery: Delivery) {
        self.step().settle_message(&AskSocket::Home, &source("a"), message, delivery);
    }

    pub(crate) fn inbox(&mut self) -> Vec<(Prompt, PromptText)> {
        let config = self.config.clone();
        let status = self.host.status(config);
        self.host.board(status, "/").unwrap().prompts.into_iter().map(|text| (text.parse().unwrap(), text)).collect()
    }

    pub(crate) fn waiting(&mut self) -> Vec<Action> {
        self.step().tick();
        self.inbox().into_iter().map(|(prompt, _)| prompt.request.action).collect()
    }
}
