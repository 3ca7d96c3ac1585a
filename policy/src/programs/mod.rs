//! What wicket knows of particular programs.

mod effects;
mod find;
mod git;
mod harm;
mod kinds;
mod on_disk;
mod options;
mod readers;
mod roles;
mod searchers;
mod wrappers;
mod writers;

pub(crate) use self::find::shows_contents;
pub(crate) use self::harm::{describe_input_file, names_harm};
pub(crate) use self::kinds::{Form, form_of, git_uses_remote};
pub(crate) use self::roles::refine;
pub(crate) use self::wrappers::{Inner, Wrapped, unwrap};
use crate::analysis::{Access, DataFlow, Risk};
use crate::call::host_of;
use crate::tree::FileFilter;

/// An argument, after expansion.
#[derive(Debug, Clone)]
pub(crate) struct Arg {
    /// An unknown piece stands as it was written.
    pub(crate) text: String,
    pub(crate) value: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value {
    Known,
    /// Unknown, but certainly one argument.
    Word,
    /// Any number of unknown arguments.
    Words,
}

/// Folders, each with which of its files.
pub(crate) type Found = Vec<(String, FileFilter)>;

/// What a program does with its arguments.
#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) read_only: bool,
    pub(crate) paths: Vec<(String, Access, Option<FileFilter>)>,
    /// The paths that it uses without showing what they hold.
    pub(crate) unshown: Vec<(String, Access)>,
    /// Arguments that are only text, unless there is such a file.
    pub(crate) paths_if_present: Vec<String>,
    /// The files whose names it prints, if that is all that it prints.
    pub(crate) found: Option<Found>,
    /// The folders from which git looks for its repository.
    pub(crate) repositories: Vec<String>,
    /// The positions of the arguments that are only text, whatever their value.
    pub(crate) texts: Vec<usize>,
    pub(crate) hosts: Vec<String>,
    pub(crate) risks: Vec<Risk>,
    pub(crate) flow: DataFlow,
    /// The command without options that could hide it from a deny rule.
    pub(crate) alias: Option<String>,
    pub(crate) doubt: Option<&'static str>,
    pub(crate) downloads: bool,
    /// Whether it runs its input, or a file, as code.
    pub(crate) runs_input: bool,
    /// Commands that it may run, such as those in inline code or after a wrapper that is not known. Their risks count
    /// as its own and denials apply to them, but no rule has to allow them.
    pub(crate) embedded: Vec<Inner>,
    /// Whether it refuses to delete what git does not hold.
    pub(crate) keeps_work: bool,
    pub(crate) on_disk: on_disk::OnDisk,
}

/// `args` follow the program's name. `input` is its standard input, where the command spells that out.
pub(crate) fn describe(name: &str, args: &[Arg], input: Option<&str>) -> Usage {
    let mut usage = Usage::default();
    let known = readers::describe(name, args, &mut usage)
        || searchers::describe(name, args, &mut usage)
        || writers::describe(name, args, &mut usage)
        || git::describe(name, args, &mut usage);
    if !known {
        effects::describe(name, args, &mut usage);
    }
    harm::describe(name, args, input, &mut usage);
    usage
}

pub(crate) fn has_read_only_forms(name: &str) -> bool {
    readers::knows(name) || among(name, "grep egrep fgrep rg find sed git")
}

/// Whether nothing on its standard input can change what the command does, apart from what it prints or stores.
pub(crate) fn takes_input_as_data(name: &str, args: &[Arg], usage: &Usage) -> bool {
    let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
    let reads_script = texts.iter().any(|text| text.starts_with("-f") || text.starts_with("--f") || *text == "-E");
    match (name, texts.as_slice()) {
        _ if usage.read_only => true,
        ("awk" | "gawk" | "mawk", _) => {
            !reads_script && !texts.iter().any(|text| text.contains("system") || text.contains('|'))
        }
        ("python" | "python3", ["-m", "json.tool", ..]) | ("git", ["commit", ..]) => true,
        _ => readers::knows(name) || among(name, "grep egrep fgrep rg tee base64 xxd fold fmt strings less more"),
    }
}

/// Whether a read-only command shows no file's present contents, whatever its arguments turn out to be.
pub(crate) fn shows_no_file(name: &str, args: &[Arg]) -> bool {
    let subcommand = || options::parse_leading("-C=", args).operands.first().copied().unwrap_or_default();
    among(name, "echo printf basename dirname test [ seq sleep date wc stat du")
        || name == "git" && among(subcommand(), "log show diff ls-tree ls-files rev-parse rev-list merge-base cat-file")
}

/// Without its folder, and in the lower case under which macOS finds it too.
pub(crate) fn name_of(program: &str) -> String {
    program.rsplit('/').next().unwrap_or(program).to_ascii_lowercase()
}

impl Arg {
    pub(crate) fn known(text: &str) -> Self {
        Self { text: text.to_owned(), value: Value::Known }
    }
}

impl Usage {
    /// Records each way in which an argument may name a path: `FILE`, `--key=FILE`, `-kFILE`, `@FILE`, `FILE:/mount`.
    pub(crate) fn mention(&mut self, text: &str) {
        let mut paths = vec![text];
        if let Some((host, _)) = host_of(text).filter(|(host, _)| !host.is_empty() && !text.starts_with("file:")) {
            self.hosts.push(host);
        } else if !text.contains(char::is_whitespace) {
            paths.extend(text.split(['=', '@', ':', ',', '<', ';']).take(MAX_PIECES));
            paths.extend(text.strip_prefix('-').filter(|rest| !rest.starts_with('-')).and_then(|rest| rest.get(1..)));
        } else {
            paths.extend(text.split_once(['=', '@']).map(|(_, path)| path));
        }
        paths.dedup();
        // Text of several lines is code or prose.
        paths.retain(|path| !path.is_empty() && !path.contains('\n'));
        for path in paths {
            self.path(path, Access::Unknown);
        }
    }

    /// For a text that another program runs, such as `ssh -i KEY` or `--rsh=ssh -i KEY`.
    pub(crate) fn use_keys_of_ssh_command(&mut self, text: &str) {
        let words: Vec<_> = text.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
        if words.first().and_then(|first| first.rsplit(['=', '/']).next()) != Some("ssh") {
            return;
        }
        let mut keys = Self::default();
        for word in roles::credentials("ssh", &words) {
            keys.mention(word);
        }
        self.unshown.extend(keys.paths.into_iter().map(|(path, ..)| (path, Access::Read)));
    }

    pub(crate) fn read_found(&mut self, found: Found) {
        self.paths.extend(found.into_iter().map(|(folder, file_filter)| (folder, Access::Read, Some(file_filter))));
    }

    /// Keeps only what concerns a wrapper's own arguments.
    pub(crate) fn limit_to(&mut self, wrapped: &Wrapped, args: &[Arg]) {
        self.doubt = wrapped.doubt.or(self.doubt);
        if wrapped.transparent || wrapped.is_prefix() {
            self.paths = Vec::new();
            self.hosts = Vec::new();
            self.flow.private = false;
            args.iter().take(wrapped.own).for_each(|arg| self.mention(&arg.text));
            self.paths.extend(wrapped.folder.iter().map(|folder| (folder.clone(), Access::Read, None)));
            self.texts.extend(wrapped.own..args.len());
        }
    }

    fn path(&mut self, path: &str, access: Access) {
        self.paths.push((path.to_owned(), access, None));
    }

    fn tree(&mut self, path: &str, access: Access, file_filter: &FileFilter) {
        self.paths.push((path.to_owned(), access, Some(file_filter.clone())));
    }

    fn risk(&mut self, risk: Risk, applies: bool) {
        self.risks.extend(applies.then_some(risk));
    }
}

/// Whether `word` is in a list that spaces separate.
fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Of one argument. Covers `type=bind,source=FILE,target=FILE`.
const MAX_PIECES: usize = 8;
