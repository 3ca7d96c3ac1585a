//! Sorts commands into kinds, such as `cargo test` or `git commit`, so that one rule can allow a kind with any ordinary
//! arguments. A form that runs code of its caller's choice belongs to no kind.

mod gh;
mod git;

pub(crate) use self::git::uses_remote as git_uses_remote;
use super::{Arg, Usage, among, harm, has_read_only_forms, options};

/// What a command's words say of it, besides its paths and risks.
#[derive(Default)]
pub(crate) struct Form {
    /// How many arguments name its kind, after those that are `skipped`. `None` if it is of no kind.
    pub(crate) stem: Option<usize>,
    /// How many leading arguments only say where it runs, as `-C DIR` does for git.
    pub(crate) skipped: usize,
    /// Why no rule may allow it outside a sandbox.
    pub(crate) objection: Option<&'static str>,
    /// The name of the git remote that it uses.
    pub(crate) remote: Option<String>,
    /// Whether it only downloads from that remote.
    pub(crate) only_fetches: bool,
}

/// `is_path` says that the program is a file of the project's, and not the one that `name` usually stands for.
pub(crate) fn form_of(name: &str, is_path: bool, args: &[Arg], usage: &Usage) -> Form {
    let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
    let mut form = match name {
        "git" => git::form_of(args),
        "gh" => gh::form_of(args),
        _ if texts.iter().any(|text| is_code_option(name, text)) => Form::default(),
        _ => Form { stem: stem_of(name, is_path, &texts), ..Form::default() },
    };
    form.objection = form.objection.or_else(|| objection_to_client(name, args));
    form.stem.take_if(|_| !usage.embedded.is_empty() || usage.doubt.is_some() || form.objection.is_some());
    form
}

fn stem_of(name: &str, is_path: bool, args: &[&str]) -> Option<usize> {
    let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match (family, args) {
        ("python", ["-m", module, ..]) => (among(module, CHECKERS) || among(module, MODULES)).then_some(2),
        (_, [script, ..]) if (among(family, INTERPRETERS) || name == "bun") && is_script(script) => Some(1),
        ("npm" | "pnpm" | "yarn" | "bun", _) => package_manager(args),
        ("make" | "just", [task, rest @ ..]) => {
            let is_quiet_or_parallel = |text: &&str| among(text.trim_end_matches(char::is_numeric), "-j -s -k");
            (is_name(task) && rest.iter().all(is_quiet_or_parallel)).then_some(1)
        }
        ("mise", ["run", task, rest @ ..]) => (is_name(task) && !rest.contains(&":::")).then_some(2),
        ("deno", ["task", task, ..]) => is_name(task).then_some(2),
        ("go", ["run", package, ..]) => (package.starts_with('.') || is_script(package)).then_some(2),
        ("go", ["mod", "tidy" | "verify" | "why" | "graph", ..]) => Some(2),
        ("go", [verb, ..]) => among(verb, "build test vet fmt doc list version").then_some(1),
        ("cargo", [verb, ..]) => among(verb, CARGO).then_some(1),
        ("deno", [verb, ..]) => among(verb, "test check lint fmt").then_some(1),
        ("docker", [verb, ..]) => among(verb, "ps images logs version info").then_some(1),
        ("kubectl", [verb, ..]) => among(verb, "get describe logs version").then_some(1),
        _ if among(name, CHECKERS) || among(name, HARMLESS) => Some(0),
        _ if has_read_only_forms(name) || among(family, INTERPRETERS) || among(family, OPEN_ENDED) => None,
        _ => subcommand(args).or((is_path && !args.iter().any(|word| among(word, RUNS))).then_some(0)),
    }
}

/// `npm run lint`, and the same after options that pick a workspace.
fn package_manager(args: &[&str]) -> Option<usize> {
    match args {
        ["--filter" | "-F" | "--workspace" | "-w" | "--cwd" | "--prefix" | "--dir" | "-C", _, rest @ ..] => {
            Some(2 + package_manager(rest)?)
        }
        ["-s" | "--silent" | "-r", rest @ ..] => Some(1 + package_manager(rest)?),
        ["run", "-s" | "--silent", script, ..] => is_name(script).then_some(3),
        ["run", script, ..] => (is_name(script) || is_script(script)).then_some(2),
        [verb, ..] => among(verb, SCRIPTS_AND_QUERIES).then_some(1),
        [] => None,
    }
}

/// The words up to a program's verb, as in `tracker issue list`.
fn subcommand(args: &[&str]) -> Option<usize> {
    let words: Vec<_> = args.iter().take(MAX_SUBCOMMANDS).take_while(|word| is_name(word)).collect();
    let verb = words.iter().position(|word| harm::is_verb(word));
    let stem = words.get(..verb.map_or(words.len(), |at| at + 1)).filter(|stem| !stem.is_empty())?;
    let runs_something = stem.iter().flat_map(|word| word.split(['-', ':'])).any(|word| among(word, RUNS));
    // Without a verb, a further word could be one that runs something.
    let is_open = verb.is_none() && args.iter().any(|word| among(word, RUNS));
    (!runs_something && !is_open).then_some(stem.len())
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
}

fn is_script(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
    !word.starts_with('-') && !word.contains(':') && among(extension, "py js mjs cjs ts mts rb sh go")
}

/// Whether an option may name a program, a module or settings that the command then runs.
fn is_code_option(program: &str, text: &str) -> bool {
    let Some(option) = text.strip_prefix('-') else { return false };
    let name = option.trim_start_matches('-').split('=').next().unwrap_or_default().to_ascii_lowercase();
    let letters = match program {
        "cargo" => "Z",
        "pytest" | "python" | "python3" => "cpo",
        "mocha" | "rspec" | "bun" | "rubocop" => "cer",
        _ if among(program, HARMLESS) => return false,
        _ => "ce",
    };
    // Go's options have one dash and a whole word.
    let takes_attached_values = program != "go" && !option.starts_with('-');
    let is_short = option.starts_with(|c| letters.contains(c)) && (name.len() == 1 || takes_attached_values);
    let abbreviates = |word: &str| name.len() >= MIN_ABBREVIATION && word.starts_with(&name);
    is_short || CODE_WORDS.split(' ').any(|word| name.contains(word) || abbreviates(word))
}

/// The options with which the other programs that cross a sandbox's edge start a program on this machine.
fn objection_to_client(name: &str, args: &[Arg]) -> Option<&'static str> {
    let has = |names| options::parse("", args).has(names);
    let first = args.first().map_or("", |arg| arg.text.as_str());
    let objects = match name {
        "ssh" => options::parse("-p= -l=", args).has("-o -F -I -E"),
        "scp" | "sftp" => has("-o -F -S -D -b"),
        "kubectl" | "helm" => has("--kubeconfig --post-renderer") || among(first, "plugin config"),
        "docker" => has("--config"),
        "glab" => among(first, "alias config") || has("--input") || args.iter().any(|arg| arg.text.contains("=@")),
        _ => false,
    };
    objects.then_some(RUNS_OR_READS)
}

const RUNS_OR_READS: &str = "outside the sandbox, it could run another program or read any file";
const MAX_SUBCOMMANDS: usize = 3;
const MIN_ABBREVIATION: usize = 4;
const INTERPRETERS: &str = "python node tsx ts-node ruby sh bash zsh";
const SCRIPTS_AND_QUERIES: &str = "test build lint typecheck check format view info ls list outdated why";
const CARGO: &str = "build check test clippy fmt doc bench nextest tree metadata run";
const MODULES: &str = "unittest py_compile json.tool";
/// They build, test, check or format a project, and take no subcommand that does anything else.
const CHECKERS: &str = "pytest mypy pyright pylint flake8 ruff black isort tsc eslint prettier biome jest vitest mocha \
    rspec rubocop phpunit gofmt goimports golangci-lint staticcheck rustfmt shellcheck";
/// No argument makes them run anything, or change what a file holds.
const HARMLESS: &str = "mkdir touch mktemp ps pgrep df uptime free";
/// What they do is up to their arguments, which may be code, a query, any address or any file to overwrite.
const OPEN_ENDED: &str = "dash ksh fish perl php lua pwsh deno osascript awk gawk mawk eval source exec env xargs sudo \
    doas su npx bunx uvx pipx uv pip make just mise go cargo docker podman kubectl helm glab tmux screen at crontab \
    parallel watch ssh scp sftp rsync nc ncat socat telnet curl wget http https xh psql mysql sqlite mongosh redis-cli \
    duckdb vi vim nvim emacs ed ex less more man gdb lldb cp mv ln install tee dd tar zip unzip patch chmod export \
    unset read claude codex copilot opencode gemini open xdg-open";
/// Subcommands that take a command or code.
const RUNS: &str = "run exec execute eval evaluate x dlx shell sh ssh send script call do spawn launch repl console \
    runner query sql api request config alias plugin extension install";
const CODE_WORDS: &str = "exec eval shell command cmd plugin loader require import preload config script wrapper runner \
    ldflags gcflags vettool overlay node-options registry reporter formatter parser resolver setup transform";
