//! Prompts and answers, in a form that belongs to no one agent.

mod answer;

use std::fmt;
use std::str::FromStr;

use rand_core::CryptoRng;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use answer::{Answer, Decision, Outcome, RejectReason};

use crate::activity::RunId;
use crate::encoding::is_false;
use crate::sandbox::host_with_port;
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
/// The most parts of a command that are listed. Those with a warning are the last to be left out.
pub const MAX_COMMAND_PARTS: usize = 32;
/// The most widths of "Allow always" in a prompt.
pub const MAX_OFFERS: usize = 8;
/// The most files of a patch that are shown.
pub const MAX_FILES: usize = 200;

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
    /// The rules that "Allow always" adds if the answer names no offer. With none, it is not offered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub always: Vec<String>,
    /// The widths of "Allow always" to choose from, narrowest first. At most [`MAX_OFFERS`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<Offer>,
    /// The folder of the project that rules for good would belong to. With none, they hold in the whole fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule_project: Option<String>,
    /// Whether a denial can also stop the run.
    #[serde(default, skip_serializing_if = "is_false")]
    pub can_stop: bool,
    /// What the host's parser found in a command of several parts. It only helps with reading the exact text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// Where it comes from. It helps with judging the action, and is no part of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<PromptContext>,
}

/// One width of "Allow always".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Offer {
    /// What it covers, in a few words.
    pub label: String,
    /// The rules that it adds.
    pub rules: Vec<String>,
}

/// Where a prompt comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PromptContext {
    /// The name of the project's folder.
    pub project: String,
    /// The git branch.
    pub branch: Option<String>,
    /// The run, unless a script asks.
    pub run: Option<RunId>,
    /// The name of the subagent that asks, unless the main conversation does.
    pub subagent: Option<String>,
    /// The start of the user's last request, or nothing.
    pub request: String,
}

/// A simple command or a redirect, which may stand inside another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Part {
    /// Its first 200 characters, and `…` if there are more.
    pub text: String,
    /// The warnings that it earns.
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
    /// Change several files at once, or delete or move one.
    Patch {
        /// In the order in which they are changed.
        files: Vec<FileChange>,
    },
    /// Deploy a mini app that an agent has proposed. The details say what it asks for. Only a host raises this.
    Deploy {
        /// The app's name.
        app: String,
        /// How it differs from the deployed version.
        files: Vec<FileChange>,
    },
    /// Fetch a web page.
    Fetch {
        /// Its whole address.
        url: String,
    },
    /// Open a connection out of wicket's sandbox.
    Connect {
        /// A name or an address.
        host: String,
        /// The TCP port.
        port: u16,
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
    /// The agent has finished its turn. An allow gives it the next instruction as feedback, and a deny gives none.
    Finished {
        /// What it said last.
        message: String,
        /// Whether nothing can reach the agent from here, so that this can only be dismissed.
        #[serde(default, skip_serializing_if = "is_false")]
        no_reply: bool,
    },
    /// The agent waits for something that only the desk can give. This can only be dismissed, with a deny.
    AtDesk {
        /// What it waits for, as a sentence.
        reason: String,
    },
    /// An action of a later version. It cannot be shown, so it can only be denied.
    #[serde(other)]
    Unknown,
}

/// One file of a patch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct FileChange {
    /// The file.
    pub path: String,
    /// Whether it is new.
    pub creates: bool,
    /// Whether it goes.
    pub deletes: bool,
    /// Its new path, if it moves.
    pub moves_to: Option<String>,
    /// The hunks of a unified diff.
    pub diff: String,
}

/// A question. One without options takes only a written answer.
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
    /// It deletes files or data.
    Deletes,
    /// It sends data to another computer.
    SendsData,
    /// It runs code that it downloads.
    RunsDownloadedCode,
    /// It rewrites a repository's history.
    RewritesHistory,
    /// It acts as another user.
    UsesPrivilege,
    /// It writes outside the project.
    WritesOutsideProject,
    /// It deploys, stops or reconfigures something that is running: a service, a database, a cloud account, a process.
    ChangesSystem,
    /// It prints a password, a token or a key.
    ShowsSecret,
    /// It runs outside the agent's own sandbox.
    LeavesSandbox,
    /// It can carry data out, and its run has already read both private data and untrusted content.
    PossibleLeak,
    /// A warning of a later version.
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

impl Request {
    /// A whole request without details.
    pub fn new(action: Action) -> Self {
        Self { action, details: Vec::new(), cut: 0 }
    }

    /// Cuts the request to [`MAX_PARTS`], [`MAX_FILES`], [`MAX_SHOWN`] and [`MAX_LINES`], and counts what was left out.
    #[must_use]
    pub fn bounded(self) -> Self {
        self.bounded_to(MAX_SHOWN)
    }

    /// The same, with `bytes` in place of [`MAX_SHOWN`].
    #[must_use]
    pub fn bounded_to(mut self, bytes: usize) -> Self {
        let size = |request: &mut Self| request.texts().iter().map(|text| text.len() as u64).sum::<u64>();
        let before = size(&mut self);
        self.details.truncate(MAX_PARTS);
        if let Action::Patch { files } | Action::Deploy { files, .. } = &mut self.action {
            files.truncate(MAX_FILES);
        }
        if let Action::Questions { questions } = &mut self.action {
            questions.truncate(MAX_PARTS);
            questions.iter_mut().for_each(|question| question.options.truncate(MAX_PARTS));
        }
        // Shortest first, so that a huge text cannot push out the path or a warning beside it.
        let mut texts = self.texts();
        texts.sort_by_key(|text| text.len());
        let (mut room, mut lines) = (bytes, MAX_LINES);
        for text in texts {
            text.truncate(text::prefix(text, room).len());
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
        let diffs = match &mut request.action {
            Action::Edit { diff, .. } => vec![diff],
            Action::Patch { files } | Action::Deploy { files, .. } => {
                files.iter_mut().map(|file| &mut file.diff).collect()
            }
            _ => Vec::new(),
        };
        // Windows line ends still show as marks, but a warning on every such file would be ignored.
        for diff in diffs {
            *diff = diff.replace("\r\n", "\n");
        }
        let has_hidden = request.texts().iter().any(|text| text::has_hidden(text));
        if has_hidden { vec![Flag::HiddenCharacters] } else { Vec::new() }
    }

    fn texts(&mut self) -> Vec<&mut String> {
        let mut texts = self.action.texts();
        texts.extend(Detail::texts(&mut self.details));
        texts
    }
}

impl FileChange {
    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.path, &mut self.diff].into_iter().chain(&mut self.moves_to)
    }
}

impl Action {
    /// Every text that it shows.
    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Command { command: text }
            | Self::Confirm { question: text }
            | Self::Plan { plan: text }
            | Self::AtDesk { reason: text }
            | Self::Fetch { url: text }
            | Self::Connect { host: text, .. }
            | Self::Finished { message: text, .. } => {
                vec![text]
            }
            Self::Edit { path, diff, .. } => vec![path, diff],
            Self::Patch { files } => files.iter_mut().flat_map(FileChange::texts).collect(),
            Self::Deploy { app, files } => files.iter_mut().flat_map(FileChange::texts).chain([app]).collect(),
            Self::Tool { name, input } => vec![name, input],
            Self::Questions { questions } => (questions.iter_mut())
                .flat_map(|question| Detail::texts(&mut question.options).chain([&mut question.text]))
                .collect(),
            Self::Unknown => Vec::new(),
        }
    }

    /// What it is, in a few words, for a list. Never for deciding.
    pub fn gist(&self) -> String {
        match self {
            Self::Command { command } => command.clone(),
            Self::Deploy { app, .. } => format!("Deploy the app {app}"),
            Self::Edit { path, creates, .. } => format!("{} {path}", if *creates { "Create" } else { "Edit" }),
            Self::Patch { files } => {
                format!("Patch {}", files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>().join(", "))
            }
            Self::Fetch { url } => format!("Fetch {url}"),
            Self::Connect { host, port } => format!("Connect to {}", host_with_port(host, *port)),
            Self::Tool { name, input } => format!("{name} {}", input.split_whitespace().collect::<Vec<_>>().join(" ")),
            Self::Confirm { question } => question.clone(),
            Self::Questions { questions } => questions.first().map(|first| first.text.clone()).unwrap_or_default(),
            Self::Plan { plan } => format!("Plan: {plan}"),
            Self::Finished { message, .. } => format!("Finished: {message}"),
            Self::AtDesk { reason } => format!("At the desk: {reason}"),
            Self::Unknown => String::new(),
        }
    }
}

impl Flag {
    /// The warning, as a sentence.
    pub fn warning(self) -> &'static str {
        match self {
            Self::HiddenCharacters => "It holds hidden characters, shown as ⟨U+…⟩.",
            Self::Deletes => "It deletes.",
            Self::SendsData => "It sends data out.",
            Self::RunsDownloadedCode => "It runs downloaded code.",
            Self::RewritesHistory => "It rewrites history.",
            Self::UsesPrivilege => "It uses privilege.",
            Self::WritesOutsideProject => "It writes outside the project.",
            Self::ChangesSystem => "It changes a running system.",
            Self::ShowsSecret => "It shows a secret.",
            Self::LeavesSandbox => "It runs outside the sandbox, with your files, logins and network.",
            Self::PossibleLeak => "It could leak data: this run has read both private data and untrusted content.",
            Self::Unknown => "It carries a warning that this version cannot show.",
        }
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
