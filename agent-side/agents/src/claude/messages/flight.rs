//! A message that has been handed to Claude Code, until its transcript shows it.

use std::time::{Duration, Instant};

use wicket_api::follow::Delivery;
use wicket_api::terminal::CLAUDE_SUBMIT;
use wicket_pairing::steering::MessageId;
use wicket_pairing::text;

use super::input_box::InputBox;
use super::typing::Draft;
use crate::claude::session::Activity;
use crate::follow::terminal::Terminal;
use crate::follow::typed::{NOT_SUBMITTED, letters};

pub(super) struct Flight {
    pub(super) id: MessageId,
    /// As in [`letters`].
    letters: String,
    /// What was typed, if the terminal is its route.
    draft: Option<Draft>,
    submits: u32,
    /// When its last step was made.
    since: Instant,
}

/// What the transcript shows of Claude Code's input.
#[derive(Default)]
pub(in crate::claude) struct Inputs {
    /// The latest texts that it has taken in.
    texts: Vec<String>,
    pub(super) mode: Option<String>,
}

impl Flight {
    pub(super) fn sent(id: MessageId, words: &str) -> Self {
        Self { id, letters: letters(words), draft: None, submits: 0, since: Instant::now() }
    }

    pub(super) fn typed(id: MessageId, draft: Draft) -> Self {
        let flight = Self::sent(id, draft.text());
        Self { draft: Some(draft), ..flight }
    }

    /// Submits what was typed once the box shows it. Returns what has become of the message, once that is known.
    pub(super) fn advance(
        &mut self,
        inputs: &Inputs,
        terminal: Option<&Terminal>,
        activity: &Activity,
    ) -> Option<Delivery> {
        if inputs.texts.iter().any(|text| self.is_recorded_as(text)) {
            return Some(Delivery::Delivered);
        }
        match activity {
            Activity::Exited => return Some(Delivery::Failed("The agent exited before it took the message.".into())),
            Activity::Waiting(_) | Activity::Suspended => self.since = Instant::now(),
            Activity::Unknown | Activity::Idle | Activity::Busy => self.submit(terminal),
        }
        let is_unsent = self.draft.is_some() && self.submits == 0;
        let reason = if is_unsent { NOT_SUBMITTED } else { UNCONFIRMED };
        (self.since.elapsed() >= CONFIRM_TIME).then(|| Delivery::Failed(reason.into()))
    }

    fn submit(&mut self, terminal: Option<&Terminal>) {
        // Claude Code can show a text for review once more, after it has removed characters from it.
        let is_due = self.submits == 0 || (self.submits < MAX_SUBMITS && self.since.elapsed() >= RESUBMIT_TIME);
        let Some((draft, terminal)) = self.draft.as_ref().zip(terminal).filter(|_| is_due) else { return };
        let shown = terminal.screen().and_then(|screen| InputBox::on(&screen));
        if shown.is_some_and(|shown| draft.is_all_of(&shown)) && terminal.write(CLAUDE_SUBMIT) != Some(false) {
            (self.submits, self.since) = (self.submits + 1, Instant::now());
        }
    }

    fn is_recorded_as(&self, text: &str) -> bool {
        let recorded = letters(text);
        let Some(rest) = recorded.strip_prefix(&self.letters) else { return false };
        if self.draft.as_ref().is_some_and(Draft::has_photo) { rest.starts_with("[Image#") } else { rest.is_empty() }
    }
}

impl Inputs {
    pub(in crate::claude) fn note_text(&mut self, text: &str) {
        if self.texts.len() >= MAX_INPUTS {
            self.texts.remove(0);
        }
        self.texts.push(text::prefix(text, MAX_INPUT).into());
    }

    pub(in crate::claude) fn note_mode(&mut self, mode: &str) {
        self.mode = Some(text::start(mode, text::MAX_NAME));
    }
}

const UNCONFIRMED: &str = "Claude Code has not recorded it. Read the conversation before you send it again.";
const RESUBMIT_TIME: Duration = Duration::from_secs(3);
const MAX_SUBMITS: u32 = 2;
/// Claude Code records its input at once, so this is for an overloaded machine.
const CONFIRM_TIME: Duration = Duration::from_secs(30);
/// Between two polls.
const MAX_INPUTS: usize = 32;
/// The longest message, with all that is added to it.
const MAX_INPUT: usize = 20 * 1024;
