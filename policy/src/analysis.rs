//! What a call would do, in the form that passes from the hook to the daemon.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::fold::fold_path;
use crate::links::{FileId, Link};
use crate::rule::path::below;

/// What a call would do. It names paths, and holds no file's contents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    #[serde(flatten)]
    pub(crate) surroundings: Surroundings,
    pub(crate) parts: Vec<Part>,
    pub(crate) flow: DataFlow,
}

/// One part of a call, for a caller that describes what the call would do.
pub struct Step<'a> {
    /// A command's program and arguments, with any `sudo` or assignment in front. A redirect has none.
    pub words: &'a [String],
    /// Whether all of it is understood, and known before it runs.
    pub is_certain: bool,
    /// Whether it is a command that only reads.
    pub only_reads: bool,
    /// The paths that it reads. A relative one is here once for each folder that the shell may be in.
    pub reads: Vec<&'a str>,
    /// The paths that it is known to change.
    pub writes: Vec<&'a str>,
}

/// What the rules need to know about a call, apart from its parts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Surroundings {
    /// With symlinks resolved.
    pub(crate) project: String,
    /// The project's linked settings, and the folders that the agent's environment has moved.
    #[serde(default)]
    pub(crate) links: Vec<Link>,
    /// Folders with a name such as `.env` that hold Python, not secrets.
    #[serde(default)]
    pub(crate) virtualenvs: Vec<String>,
    /// The agent's name for the tool.
    #[serde(default)]
    pub(crate) tool: Option<String>,
    /// The project's folder in each other worktree of its repository that the call uses.
    #[serde(default)]
    pub(crate) worktrees: Vec<String>,
    /// The folders outside the project in which the call reads, as far as "Allow always" may offer them.
    #[serde(default)]
    pub(crate) other_folders: Vec<String>,
}

/// Something about a call that the person who answers should notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// It removes files or discards work.
    Deletes,
    /// It uploads, pushes or publishes.
    SendsData,
    /// It runs code that it fetches.
    RunsDownloadedCode,
    /// It changes or drops commits.
    RewritesHistory,
    /// It acts as another user, or changes the system.
    UsesPrivilege,
    /// It changes a path outside the project.
    WritesOutsideProject,
    /// It deploys, stops or reconfigures something that is running.
    ChangesSystem,
    /// It prints a password, a token or a key.
    ShowsSecret,
    /// It runs outside the agent's own sandbox.
    LeavesSandbox,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DataFlow {
    pub(crate) private: bool,
    pub(crate) untrusted: bool,
    pub(crate) outbound: bool,
}

/// One thing that is judged by itself: a simple command, a redirect, a file of an edit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    /// For people. Rules never see it.
    pub(crate) text: String,
    pub(crate) action: Action,
    pub(crate) touches: Vec<Touch>,
    pub(crate) hosts: Vec<String>,
    pub(crate) risks: BTreeSet<Risk>,
    /// Why no rule may allow it.
    pub(crate) doubt: Option<String>,
    /// Whether the doubt hides no risk and no denied file, so that guard mode need not ask.
    #[serde(default)]
    pub(crate) is_doubt_mild: bool,
    /// Whether some of it could not be read, so that a denial may have been missed.
    #[serde(default)]
    pub(crate) is_unread: bool,
    /// Whether it would have to leave wicket's sandbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) crosses: bool,
    /// Whether what it deletes is too little to ask about in wicket's sandbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) keeps_work: bool,
    /// Whether it is an edit that deletes a file which git tracks. Guard mode passes that as it does any other edit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_recoverable: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Action {
    Command(Command),
    /// Only what `touches` lists.
    Files,
    /// Of the first of `hosts`.
    Fetch,
    /// To the first of `hosts`.
    Connect {
        port: u16,
    },
    Tool {
        name: String,
        /// Such as a skill's name.
        subject: Option<String>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Command {
    /// What allow rules see, with any `sudo` or assignment in front.
    pub(crate) words: Vec<String>,
    /// Other spellings, which only deny and ask rules see.
    pub(crate) aliases: Vec<String>,
    /// Whether it only reads, and only what `touches` lists.
    pub(crate) read_only: bool,
    /// Whether it only starts other parts, and so needs no allow rule of its own.
    pub(crate) wrapper: bool,
    /// Whether it is given input that it may run or act on.
    #[serde(default)]
    pub(crate) has_input: bool,
    /// How many words come before the program.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) program_at: usize,
    /// How many words after the program only pick a folder in the project, so that allow rules need not name them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) skipped: usize,
    /// How many of the other words name its kind. It is 0 for a form that belongs to no kind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) stem: usize,
    /// Whether its kind is so ordinary that a rule for its whole family may cover it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_mild: bool,
    /// How many words name that family, or 0 if "Allow always" does not offer it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) family: usize,
    /// Whether it is given code, or a command for a program that wicket does not know.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) runs_code: bool,
    /// Whether it only downloads from a remote of the project's repository.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) only_fetches: bool,
    /// Why no rule may allow it outside a sandbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) objection: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Touch {
    pub(crate) access: Access,
    /// Absolute, with symlinks resolved.
    pub(crate) path: String,
    /// The names by which it was reached, where they differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) via: Vec<String>,
    /// What a recursive reader would find below it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tree: Option<Tree>,
    /// Of the path and then of each folder above it, as far as they may have a protected name too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ids: Vec<Option<FileId>>,
    /// Whether the file is used without its contents being shown, as a key is by `ssh -i`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_unshown: bool,
    /// Whether it is among the hidden files of the user's home.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_personal: bool,
    /// Whether it is a write to a loose or new file in the system's temporary folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_temporary: bool,
    /// Whether it is a scratch file in the system's temporary folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_scratch: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Access {
    /// Only whether it exists, and its size and mode.
    Name,
    /// The names in a folder.
    List,
    Read,
    Write,
    /// A write of all that is below the path too.
    Replace,
    /// An argument of a program that may do anything with it.
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tree {
    /// Relative to the folder. Where a followed symlink leads is absolute.
    pub(crate) files: Vec<String>,
    /// Whether `files` lacks some path that has a component starting with a dot.
    pub(crate) lacks_hidden: bool,
    /// Whether it lacks any other path.
    pub(crate) lacks_visible: bool,
}

impl Analysis {
    /// Its risks, in order and once each.
    pub fn risks(&self) -> Vec<Risk> {
        self.parts.iter().flat_map(Part::flagged_risks).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The start of each part's text, with its risks.
    pub fn outline(&self) -> impl Iterator<Item = (&str, Vec<Risk>)> {
        self.parts.iter().map(|part| (part.text.as_str(), part.flagged_risks().into_iter().collect()))
    }

    /// Its parts, in the order in which a shell would come to them.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.parts.iter().map(|part| {
            let command = if let Action::Command(command) = &part.action { Some(command) } else { None };
            let paths = |is_wanted: fn(Access) -> bool| {
                part.touches.iter().filter(|touch| is_wanted(touch.access)).map(|touch| touch.path.as_str()).collect()
            };
            Step {
                words: command.map(|command| command.words.as_slice()).unwrap_or_default(),
                is_certain: part.doubt.is_none() && !part.is_unread,
                only_reads: command.is_some_and(|command| command.read_only),
                reads: paths(|access| access == Access::Read),
                writes: paths(Access::changes),
            }
        })
    }

    /// Whether it may show the agent file contents or the environment. MCP tools count.
    pub fn reads_private(&self) -> bool {
        self.flow.private
    }

    /// Whether it may show the agent text that strangers wrote.
    pub fn reads_untrusted(&self) -> bool {
        self.flow.untrusted
    }

    /// Whether it can carry data out, if only in a URL.
    pub fn is_outbound(&self) -> bool {
        self.flow.outbound
    }

    /// Whether any rule about paths can bear on it.
    pub fn names_paths(&self) -> bool {
        self.parts.iter().any(|part| !part.touches.is_empty())
    }

    /// The same call, taken to read private data and untrusted content and to send data out, as an MCP tool may.
    #[must_use]
    pub fn with_every_flow(self) -> Self {
        Self { flow: DataFlow::ALL, ..self }
    }

    /// The same call, with the agent's name for its tool, which deny and ask rules may then match.
    #[must_use]
    pub fn made_by(mut self, tool: &str) -> Self {
        self.surroundings.tool = (tool.len() <= MAX_TOOL_NAME).then(|| tool.to_owned());
        self
    }

    pub(crate) fn is_bounded(&self) -> bool {
        let json_size = self.surroundings.json_size() + self.parts.iter().map(Part::json_size).sum::<usize>();
        let tool = self.surroundings.tool.as_deref().unwrap_or_default();
        self.parts.len() <= MAX_PARTS + MAX_RESTRICTED + 1 && json_size <= MAX_WEIGHT && tool.len() <= MAX_TOOL_NAME
    }

    /// Parts that do not fit are replaced by one that no rule allows. `sift` picks from them what a deny or ask rule
    /// objects to, and says whether it could check them all.
    pub(crate) fn new(
        mut surroundings: Surroundings,
        mut parts: Vec<Part>,
        flow: DataFlow,
        sift: impl FnOnce(&Surroundings, Vec<Part>) -> (Vec<Part>, bool),
    ) -> Self {
        let is_whole = surroundings.cut_to_size();
        let mut room = MAX_WEIGHT - surroundings.json_size();
        if is_whole && parts.len() <= MAX_PARTS && parts.iter().map(Part::json_size).sum::<usize>() <= room {
            return Self { surroundings, parts, flow };
        }
        let mut rest = Part::unclear("(the rest)", "it is too large to judge");
        rest.risks = parts.iter().flat_map(|part| &part.risks).copied().collect();
        room -= rest.json_size() + RESTRICTED_JSON_SIZE;
        let mut count = 0;
        let mut fits =
            |part: &Part| count < MAX_PARTS && take(&mut room, part.json_size()).inspect(|()| count += 1).is_some();
        let left_out: Vec<_> = parts.extract_if(.., |part| !fits(part)).collect();
        let was_read = is_whole && left_out.iter().all(|part| !part.is_unread);

        let (mut maybe_restricted, was_checked) = sift(&surroundings, left_out);
        let found = maybe_restricted.len();
        room += RESTRICTED_JSON_SIZE;
        maybe_restricted.retain(|piece| take(&mut room, piece.json_size()).is_some());
        maybe_restricted.truncate(MAX_RESTRICTED);
        rest.is_unread = !was_read || !was_checked || maybe_restricted.len() < found;
        parts.append(&mut maybe_restricted);
        parts.push(rest);
        Self { surroundings, parts, flow }
    }
}

impl Command {
    /// Its words without those that are `skipped`.
    pub(crate) fn plain_words(&self) -> Vec<String> {
        let is_skipped = |at: usize| at > self.program_at && at - self.program_at <= self.skipped;
        self.words.iter().enumerate().filter(|(at, _)| !is_skipped(*at)).map(|(_, word)| word.clone()).collect()
    }
}

impl Surroundings {
    /// The rest of a path that is in the project or one of its worktrees.
    pub(crate) fn in_project<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.worktrees.iter().chain([&self.project]).filter_map(|top| below(path, top)).min_by_key(|rest| rest.len())
    }

    /// Returns whether the project and every link were kept.
    fn cut_to_size(&mut self) -> bool {
        let (mut room, links) = (MAX_SURROUNDINGS, self.links.len());
        if self.project.len() > MAX_PATH {
            self.project.clear();
        }
        self.links.retain(|link| link.name.to_str().is_some() && link.target.to_str().is_some());
        self.links.retain(|link| take(&mut room, weigh_link(link)).is_some());
        self.virtualenvs.retain(|folder| take(&mut room, json_size_of(folder)).is_some());
        self.other_folders.retain(|folder| take(&mut room, json_size_of(folder)).is_some());
        let worktrees = self.worktrees.len();
        self.worktrees.retain(|folder| take(&mut room, json_size_of(folder)).is_some());
        !self.project.is_empty() && self.links.len() == links && self.worktrees.len() == worktrees
    }

    fn json_size(&self) -> usize {
        let links = self.links.iter().map(weigh_link).sum::<usize>();
        let folders = self.virtualenvs.iter().chain(&self.worktrees).chain(&self.other_folders);
        json_size_of(&self.project) + links + folders.map(|folder| json_size_of(folder)).sum::<usize>()
    }
}

impl Touch {
    /// Whether it may use this file, or something in this folder.
    pub(crate) fn may_reach(&self, target: &Path) -> bool {
        let target = fold_path(&target.to_string_lossy());
        let path = fold_path(&self.path);
        let mut files = self.tree.iter().flat_map(|tree| &tree.files);
        below(&path, &target).is_some() || below(&target, &path).is_some() || files.any(|file| file.starts_with('/'))
    }
}

impl Access {
    pub(crate) fn only_reads(self) -> bool {
        matches!(self, Self::Name | Self::List | Self::Read)
    }

    /// Whether it is certain to change the path.
    pub(crate) fn changes(self) -> bool {
        matches!(self, Self::Write | Self::Replace)
    }
}

impl DataFlow {
    pub(crate) const ALL: Self = Self { private: true, untrusted: true, outbound: true };
    pub(crate) const FETCH: Self = Self { private: false, ..Self::ALL };

    pub(crate) fn add(&mut self, other: Self) {
        self.private |= other.private;
        self.untrusted |= other.untrusted;
        self.outbound |= other.outbound;
    }
}

impl Part {
    pub(crate) fn new(text: &str, action: Action) -> Self {
        Self {
            text: clip(text),
            action,
            touches: Vec::new(),
            hosts: Vec::new(),
            risks: BTreeSet::new(),
            doubt: None,
            is_doubt_mild: false,
            is_unread: false,
            crosses: false,
            keeps_work: false,
            is_recoverable: false,
        }
    }

    /// Shell text that was not understood. A bare `Bash` rule still denies it.
    pub(crate) fn unclear(text: &str, why: &str) -> Self {
        Self { doubt: Some(why.to_owned()), ..Self::new(text, Action::Command(Command::default())) }
    }

    /// Something that no denial could be checked against.
    pub(crate) fn unread(text: &str, why: &str) -> Self {
        Self { is_unread: true, ..Self::unclear(text, why) }
    }

    /// The first doubt is kept, unless it is mild.
    pub(crate) fn doubt(&mut self, why: &str) {
        if !self.has_grave_doubt() {
            self.doubt = Some(why.to_owned());
            self.is_doubt_mild = false;
        }
    }

    /// As [`doubt`](Self::doubt), and mild if `is_mild`.
    pub(crate) fn doubt_with(&mut self, why: &str, is_mild: bool) {
        if !is_mild {
            self.doubt(why);
        } else if self.doubt.is_none() {
            self.doubt = Some(why.to_owned());
            self.is_doubt_mild = true;
        }
    }

    pub(crate) fn has_grave_doubt(&self) -> bool {
        self.doubt.is_some() && !self.is_doubt_mild
    }

    /// A write to a temporary file is flagged too, although guard mode does not ask about it.
    fn flagged_risks(&self) -> BTreeSet<Risk> {
        let writes_temporary = self.touches.iter().any(|touch| touch.is_temporary);
        self.risks.iter().copied().chain(writes_temporary.then_some(Risk::WritesOutsideProject)).collect()
    }

    /// As [`doubt`](Self::doubt), where a denial may have been missed.
    pub(crate) fn leave_unread(&mut self, why: &str) {
        self.doubt = Some(why.to_owned());
        self.is_doubt_mild = false;
        self.is_unread = true;
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        matches!(&self.action, Action::Command(command) if command.read_only || command.wrapper)
    }

    /// Whether it is an ordinary form of a kind of command, with no risk but the one that its kind is for.
    pub(crate) fn is_routine(&self) -> bool {
        let Action::Command(command) = &self.action else { return false };
        let is_sender =
            command.words.get(command.program_at).is_some_and(|program| program == "git" || program == "gh");
        let is_expected = |risk: &Risk| *risk == Risk::LeavesSandbox || *risk == Risk::SendsData && is_sender;
        command.stem > 0 && self.risks.iter().all(is_expected) && !self.touches.iter().any(|touch| touch.is_personal)
    }

    pub(crate) fn leaves_sandbox(&self) -> bool {
        self.risks.contains(&Risk::LeavesSandbox)
    }

    /// Its action, and each of its paths and hosts, as parts that no rule allows.
    pub(crate) fn into_pieces(self) -> Vec<Self> {
        let piece = |action| Self { risks: self.risks.clone(), action, ..Self::unclear(&self.text, "it is too large") };
        let touches = self.touches.into_iter().map(|touch| Self { touches: vec![touch], ..piece(Action::Files) });
        let hosts = self.hosts.into_iter().map(|host| Self { hosts: vec![host], ..piece(Action::Fetch) });
        touches.chain(hosts).chain([piece(self.action)]).collect()
    }

    /// Takes over all that gives `other` a risk, or lets a deny or ask rule match it.
    pub(crate) fn absorb(&mut self, other: Self) {
        if let (Action::Command(own), Action::Command(command)) = (&mut self.action, other.action) {
            own.aliases.extend(command.aliases);
            own.aliases.extend((!command.words.is_empty()).then(|| command.words.join(" ")));
        }
        self.touches.extend(other.touches);
        self.hosts.extend(other.hosts);
        self.risks.extend(other.risks);
    }

    /// At least its size as JSON.
    pub(crate) fn json_size(&self) -> usize {
        let all = |texts: &[String]| texts.iter().map(|text| json_size_of(text)).sum::<usize>();
        let action = match &self.action {
            Action::Command(command) => {
                let objection = command.objection.as_deref().map_or(0, json_size_of);
                all(&command.words) + all(&command.aliases) + objection
            }
            Action::Tool { name, subject } => json_size_of(name) + subject.as_deref().map_or(0, json_size_of),
            Action::Files | Action::Fetch | Action::Connect { .. } => 0,
        };
        let touches = self.touches.iter().map(|touch| {
            let tree = touch.tree.as_ref().map_or(0, |tree| TOUCH_SYNTAX + all(&tree.files));
            let has_flag = touch.is_unshown || touch.is_personal || touch.is_temporary;
            let marks = (usize::from(has_flag) + usize::from(touch.is_scratch) + touch.ids.len()) * MARK_SYNTAX;
            TOUCH_SYNTAX + json_size_of(&touch.path) + all(&touch.via) + tree + marks
        });
        let texts = json_size_of(&self.text) + self.doubt.as_deref().map_or(0, json_size_of) + all(&self.hosts);
        PART_SYNTAX + action + texts + touches.sum::<usize>()
    }
}

/// At least the size of `text` as an element of a JSON array.
pub(crate) fn json_size_of(text: &str) -> usize {
    let escaped = text.bytes().filter(|byte| matches!(byte, ..b' ' | b'"' | b'\\')).count();
    text.len() + escaped * "u0000".len() + "\"\",".len()
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn weigh_link(link: &Link) -> usize {
    TOUCH_SYNTAX + json_size_of(&link.name.to_string_lossy()) + json_size_of(&link.target.to_string_lossy())
}

fn take(room: &mut usize, bytes: usize) -> Option<()> {
    room.checked_sub(bytes).map(|left| *room = left)
}

pub(crate) fn clip(text: &str) -> String {
    match text.char_indices().nth(MAX_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Keeps the serialised analysis under 256 KiB.
const MAX_WEIGHT: usize = 250 * 1024;
/// More than anyone would read on a phone.
pub(crate) const MAX_PARTS: usize = 200;
/// Further parts, kept from the rest because a rule objects to them. One denial would be enough.
const MAX_RESTRICTED: usize = 16;
/// Bytes kept free for those: a path with a full listing of hidden files.
const RESTRICTED_JSON_SIZE: usize = 80 * 1024;
/// Bytes of links and virtualenvs: some hundreds.
const MAX_SURROUNDINGS: usize = 64 * 1024;
/// Bytes. Model providers take 128 at most.
const MAX_TOOL_NAME: usize = 256;
/// Linux's `PATH_MAX`.
pub(crate) const MAX_PATH: usize = 4096;
/// Characters: enough to recognise a part by.
const MAX_TEXT: usize = 200;
/// Bytes of JSON for the field names of a part, and every risk.
const PART_SYNTAX: usize = 620;
/// Bytes of JSON for the field names of a touch, or of a tree.
const TOUCH_SYNTAX: usize = 64;
/// Bytes of JSON for a file id, or for all the flags of a touch.
const MARK_SYNTAX: usize = 64;
