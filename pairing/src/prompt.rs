//! Prompts and answers, in a form that belongs to no one agent.

use std::fmt;
use std::str::FromStr;

use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::time::Timestamp;
use crate::{encoding, label, text};

/// The most text of one prompt that is shown, in bytes. The rest is cut, and marked as cut.
pub const MAX_SHOWN: usize = 128 * 1024;
/// The most lines of one prompt that are shown. Many more would freeze a phone, however short they are.
pub const MAX_LINES: usize = 4000;
/// The longest feedback or choice, in bytes.
pub const MAX_FEEDBACK: usize = 4 * 1024;
/// The most questions in a prompt, options in a question, or details. Agents use up to four of each.
pub const MAX_PARTS: usize = 16;

/// The host's own name for a prompt. Agents reuse their request ids, so those are never used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
pub struct PromptId(Uuid);

public_bytes! {
    /// The hash of a prompt's exact text. An answer names it, so it counts only for what was shown.
    PromptDigest, 32
}

/// Something an agent waits on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Prompt {
    /// Its id.
    pub id: PromptId,
    /// The fleet of the agent.
    pub fleet: String,
    /// The agent's name.
    pub agent: String,
    /// The folder that the agent is working in.
    pub folder: String,
    /// When it asked.
    pub asked_at: Timestamp,
    /// When it stops waiting.
    pub deadline: Option<Timestamp>,
    /// What it asks for.
    pub request: Request,
    /// What deserves a warning.
    pub flags: Vec<Flag>,
}

/// What an agent asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Request {
    /// The real action, never a model's summary of it.
    pub action: Action,
    /// Whatever else changes what the action does.
    pub details: Vec<Detail>,
    /// How many bytes of text are left out.
    pub cut: u64,
}

/// The real action.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    /// Run a shell command.
    Command {
        /// The exact text.
        command: String,
    },
    /// Change or create a file.
    Edit {
        /// The file.
        path: String,
        /// Whether it is new.
        creates: bool,
        /// The hunks of a unified diff.
        diff: String,
    },
    /// Call any other tool.
    Tool {
        /// Its name.
        name: String,
        /// Its whole input, as indented JSON.
        input: String,
    },
    /// Answer yes or no.
    Confirm {
        /// The question.
        question: String,
    },
    /// Choose among options.
    Questions {
        /// Each needs a choice.
        questions: Vec<Question>,
    },
    /// Approve a plan.
    Plan {
        /// Its text.
        plan: String,
    },
    /// An action of a later version. It cannot be shown, so it can only be denied.
    #[serde(other)]
    Unknown,
}

/// A multiple-choice question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Question {
    /// The question.
    pub text: String,
    /// What can be chosen. The person may also write an answer.
    pub options: Vec<Detail>,
    /// Whether several can be chosen.
    pub multiple: bool,
}

/// A short label and the text that goes with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Detail {
    /// The label.
    pub label: String,
    /// The text.
    pub text: String,
}

/// A warning that the host computed from the action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    /// The text holds characters that are shown as marks.
    HiddenCharacters,
    /// A warning of a later version.
    #[serde(other)]
    Unknown,
}

/// Yes or no. There is no default, so a message without one is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Go ahead.
    Allow,
    /// Do not.
    Deny,
}

/// What a person said.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Answer {
    /// Yes or no.
    pub decision: Decision,
    /// Words for the agent.
    #[serde(default)]
    pub feedback: Option<String>,
    /// For questions: the chosen text for each, in order.
    #[serde(default)]
    pub choices: Vec<String>,
    /// That the person knows that part of the prompt was cut.
    #[serde(default)]
    pub accepts_cut: bool,
}

/// Why an answer does not fit its prompt. The prompt stays open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Misfit {
    /// The digest is of something else.
    #[error("the answer is for other text than the prompt's")]
    Digest,
    /// A cut prompt was allowed as if it were whole.
    #[error("part of this prompt was cut, and the answer does not accept that")]
    Cut,
    /// The choices do not match the questions.
    #[error("the answer needs one choice for each question, and no others")]
    Choices,
    /// Feedback or a choice is over [`MAX_FEEDBACK`].
    #[error("feedback and choices are limited to {MAX_FEEDBACK} bytes each")]
    TooLong,
    /// The prompt or the reason belongs to a later version.
    #[error("this version of wicket cannot allow this prompt; update it")]
    #[serde(other)]
    Unknown,
}

/// How a prompt ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    /// A device answered first.
    Answered {
        /// Its name.
        by: String,
        /// Its id.
        device: String,
        /// What it said.
        decision: Decision,
    },
    /// It was answered in the agent's own dialog.
    Desk,
    /// The turn was cancelled, or the agent is gone.
    Cancelled,
    /// The agent's deadline passed.
    TimedOut,
    /// No device holds its fleet.
    NoDevice,
    /// A reason of a later version.
    #[serde(other)]
    Unknown,
}

/// A prompt as the exact JSON text that is sent, hashed and shown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PromptText(String);

impl PromptText {
    /// Fixes the text of a prompt.
    pub fn new(prompt: &Prompt) -> Self {
        Self(encoding::to_json(prompt))
    }

    /// Reads the prompt.
    pub fn parse(&self) -> Result<Prompt, crate::Violation> {
        serde_json::from_str(&self.0).map_err(|_| crate::Violation::Malformed)
    }

    /// What an answer must name.
    pub fn digest(&self) -> PromptDigest {
        PromptDigest(label::digest(label::PROMPT, &[self.0.as_bytes()]))
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.len()
    }
}

impl PromptId {
    /// Makes a new id.
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        let mut bytes = [0; 16];
        rng.fill_bytes(&mut bytes);
        Self(uuid::Builder::from_random_bytes(bytes).into_uuid())
    }
}

impl FromStr for PromptId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, uuid::Error> {
        text.parse().map(Self)
    }
}

impl fmt::Display for PromptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Answer {
    /// A bare yes or no.
    pub fn new(decision: Decision) -> Self {
        Self { decision, feedback: None, choices: Vec::new(), accepts_cut: false }
    }
}

impl Request {
    /// A whole request without details.
    pub fn new(action: Action) -> Self {
        Self { action, details: Vec::new(), cut: 0 }
    }

    /// Cuts the request to [`MAX_PARTS`], [`MAX_SHOWN`] and [`MAX_LINES`], and counts what was left out.
    #[must_use]
    pub fn bounded(mut self) -> Self {
        let size = |request: &mut Self| request.texts().iter().map(|text| text.len() as u64).sum::<u64>();
        let before = size(&mut self);
        self.details.truncate(MAX_PARTS);
        if let Action::Questions { questions } = &mut self.action {
            questions.truncate(MAX_PARTS);
            questions.iter_mut().for_each(|question| question.options.truncate(MAX_PARTS));
        }
        // Shortest first, so that a huge text cannot push out the path or a warning beside it.
        let mut texts = self.texts();
        texts.sort_by_key(|text| text.len());
        let (mut room, mut lines) = (MAX_SHOWN, MAX_LINES);
        for text in texts {
            text.truncate(text.floor_char_boundary(room));
            text.truncate(text.match_indices('\n').nth(lines).map_or(text.len(), |(at, _)| at));
            room -= text.len();
            lines -= text.matches('\n').count();
        }
        let left_out = before - size(&mut self);
        self.cut = self.cut.saturating_add(left_out);
        self
    }

    /// The warnings that the request earns.
    pub fn flags(&self) -> Vec<Flag> {
        let mut request = self.clone();
        if let Action::Edit { diff, .. } = &mut request.action {
            // Windows line ends still show as marks, but a warning on every such file would be ignored.
            *diff = diff.replace("\r\n", "\n");
        }
        let hidden = request.texts().iter().any(|text| text.contains(text::is_hidden));
        hidden.then_some(Flag::HiddenCharacters).into_iter().collect()
    }

    /// Whether the answer is one that this request can take.
    pub fn fits(&self, answer: &Answer) -> Result<(), Misfit> {
        if answer.feedback.iter().chain(&answer.choices).any(|text| text.len() > MAX_FEEDBACK) {
            return Err(Misfit::TooLong);
        }
        let questions = match (&self.action, answer.decision) {
            (_, Decision::Deny) => return Ok(()),
            (Action::Unknown, _) => return Err(Misfit::Unknown),
            (Action::Questions { questions }, _) => questions.len(),
            _ => 0,
        };
        if answer.choices.len() != questions || answer.choices.iter().any(|choice| choice.trim().is_empty()) {
            return Err(Misfit::Choices);
        }
        if self.cut > 0 && !answer.accepts_cut { Err(Misfit::Cut) } else { Ok(()) }
    }

    fn texts(&mut self) -> Vec<&mut String> {
        let mut texts = match &mut self.action {
            Action::Command { command: text } | Action::Confirm { question: text } | Action::Plan { plan: text } => {
                vec![text]
            }
            Action::Edit { path, diff, .. } => vec![path, diff],
            Action::Tool { name, input } => vec![name, input],
            Action::Questions { questions } => (questions.iter_mut())
                .flat_map(|question| Detail::texts(&mut question.options).chain([&mut question.text]))
                .collect(),
            Action::Unknown => Vec::new(),
        };
        texts.extend(Detail::texts(&mut self.details));
        texts
    }
}

impl Detail {
    /// A label and its text.
    pub fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into() }
    }

    fn texts(details: &mut [Self]) -> impl Iterator<Item = &mut String> {
        details.iter_mut().flat_map(|detail| [&mut detail.label, &mut detail.text])
    }
}
