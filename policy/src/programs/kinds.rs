//! Sorts commands into kinds, such as `cargo test` or `git commit`, so that one rule can allow a kind with any ordinary
//! arguments. A form that runs code of its caller's choice belongs to no kind.

mod gh;
mod git;

pub(crate) use self::git::uses_remote as git_uses_remote;
use super::{Arg, Inner, Usage, among, harm, has_read_only_forms, options};

/// What a command's words say of it, besides its paths and risks.
#[derive(Default)]
pub(crate) struct Form {
    /// How many arguments name its kind, after those that are `skipped`. `None` if it is of no kind.
    pub(crate) stem: Option<usize>,
    /// Whether that kind is so ordinary that a rule for its whole family may cover it.
    pub(crate) is_mild: bool,
    /// How many arguments name that family, if "Allow always" may offer it.
    pub(crate) family: Option<usize>,
    /// Whether it is given code, or a command for a program that wicket does not know.
    pub(crate) runs_code: bool,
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
    // What follows `--` is taken for a command, although it may be only options.
    let is_options = |inner: &Inner| matches!(inner, Inner::Command(args) if args.first().is_some_and(|it| it.text.starts_with('-')));
    let runs_command = !usage.embedded.iter().all(is_options);
    let mut form = match name {
        "git" => git::form_of(args),
        "gh" => gh::form_of(args),
        _ if texts.iter().any(|text| is_code_option(name, text)) => Form::default(),
        _ => match known_stem(name, &texts) {
            Some(stem) => of_known_program(name, stem, &texts),
            None if runs_command => Form { runs_code: true, ..Form::default() },
            None => of_unknown_program(is_path, &texts),
        },
    };
    form.runs_code |= has_inline_code(name, &texts);
    form.objection = form.objection.or_else(|| objection_to_client(name, args));
    form.stem.take_if(|_| runs_command || usage.doubt.is_some() || form.objection.is_some());
    form
}

/// A project's tasks for building and checking are one family.
fn of_known_program(name: &str, stem: Option<usize>, args: &[&str]) -> Form {
    let is_mild = matches!(args, ["run", task, ..] if among(name, "npm pnpm yarn bun mise") && is_everyday_task(task));
    Form { stem, is_mild, family: is_mild.then_some(1), runs_code: name == "tmux" && stem.is_none(), ..Form::default() }
}

fn is_everyday_task(task: &str) -> bool {
    is_name(task)
        && task.split([':', '-']).next().is_some_and(|verb| among(verb, "build test lint check typecheck fmt format"))
}

/// `None` for a program that wicket does not know.
fn known_stem(name: &str, args: &[&str]) -> Option<Option<usize>> {
    let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    Some(match (family, args) {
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
        ("tmux", [verb, ..]) => {
            // Its formats can run a command, and `;` starts another.
            let is_plain = args.iter().all(|arg| !arg.contains(';') && !arg.contains("#("));
            (is_plain && among(verb, "ls list-sessions list-windows list-panes capture-pane")).then_some(1)
        }
        _ if among(name, CHECKERS) || among(name, HARMLESS) => Some(0),
        _ if has_read_only_forms(name) || among(family, INTERPRETERS) || among(family, OPEN_ENDED) => None,
        _ => return None,
    })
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

/// Its kind is the words up to its verb, as in `tracker --offline issue list`.
fn of_unknown_program(is_path: bool, args: &[&str]) -> Form {
    let is_flag = |word: &&&str| word.strip_prefix("--").is_some_and(is_name) && !among(word, HELP);
    let flags = args.iter().take_while(is_flag).count();
    let words: Vec<_> = args[flags..].iter().copied().take(MAX_SUBCOMMANDS).take_while(|word| is_name(word)).collect();
    let verb = words.iter().position(|word| harm::is_mild_verb(word).is_some());
    let length = verb.map_or(words.len(), |at| at + 1);
    // Without a verb, or after a flag that may take a value, any later word could be the one that counts.
    let deciding = if verb.is_some() && flags == 0 { &words[..length] } else { args };
    let runs_something = |word: &&str| is_name(word) && word.split(['-', ':']).any(|piece| among(piece, RUNS));
    let asks_for_help = matches!(&args[flags + words.len()..], [last] if among(last, HELP));
    if deciding.iter().any(runs_something) || length == 0 && !is_path && !asks_for_help {
        return Form { runs_code: words.iter().any(|word| among(word, "eval exec send shell")), ..Form::default() };
    }
    let mut verbs = deciding.iter().filter(|word| is_name(word)).filter_map(|word| harm::is_mild_verb(word));
    let is_mild = asks_for_help || (verb.is_some() || is_path) && verbs.all(|is_mild| is_mild);
    let stem = if length == 0 && is_path { 0 } else { flags + length + usize::from(asks_for_help && verb.is_none()) };
    Form { stem: Some(stem), is_mild, family: is_mild.then_some(0), ..Form::default() }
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
    let is_in_name =
        |word: &str| name.split(['-', '_', '.']).any(|piece| piece.starts_with(word) || piece.ends_with(word));
    let abbreviates = |word: &str| name.len() >= MIN_ABBREVIATION && word.starts_with(&name);
    is_short || CODE_WORDS.split(' ').any(|word| is_in_name(word) || abbreviates(word))
}

/// Whether an interpreter is given its code in an argument.
fn has_inline_code(name: &str, args: &[&str]) -> bool {
    let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let mut options = args.iter().take_while(|word| word.starts_with('-') && **word != "-m" || **word == "eval");
    let takes_code = |word: &&str| {
        among(word, "--eval --print eval") || !word.starts_with("--") && word.ends_with(['c', 'e', 'E', 'p'])
    };
    (among(family, INTERPRETERS) || among(family, "bun deno perl php lua")) && options.any(takes_code)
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
const HELP: &str = "--help --version";
const MAX_SUBCOMMANDS: usize = 3;
const MIN_ABBREVIATION: usize = 4;
const INTERPRETERS: &str = "python node tsx ts-node ruby sh bash zsh";
const SCRIPTS_AND_QUERIES: &str = "test build lint typecheck check format view info search ls list outdated why";
const CARGO: &str = "build check test clippy fmt doc bench nextest tree metadata run";
const MODULES: &str = "unittest py_compile json.tool";
/// They build, test, check or format a project, and take no subcommand that does anything else.
const CHECKERS: &str = "pytest mypy pyright pylint flake8 ruff black isort tsc eslint prettier biome jest vitest mocha \
    rspec rubocop phpunit gofmt goimports golangci-lint staticcheck rustfmt shellcheck";
/// No argument makes them run anything, or change what a file holds.
const HARMLESS: &str = "mkdir touch mktemp uuidgen ps pgrep df uptime free";
/// What they do is up to their arguments, which may be code, a query, any address or any file to overwrite.
const OPEN_ENDED: &str = "dash ksh fish perl php lua pwsh deno osascript awk gawk mawk eval source exec env xargs sudo \
    doas su npx bunx uvx pipx uv pip make just mise go cargo docker podman kubectl helm glab tmux screen at crontab \
    parallel watch ssh scp sftp rsync nc ncat socat telnet curl wget http https xh psql mysql sqlite mongosh redis-cli \
    duckdb vi vim nvim emacs ed ex less more man gdb lldb cp mv ln install tee dd tar zip unzip patch chmod export \
    unset read claude codex copilot opencode gemini grok qwen pi omp open xdg-open";
/// Subcommands that take a command or code.
const RUNS: &str = "run exec execute eval evaluate x dlx shell sh ssh send script call do spawn launch repl console \
    runner query sql api request config alias plugin extension install";
const CODE_WORDS: &str = "exec eval shell command cmd plugin loader require import preload config script wrapper runner \
    ldflags gcflags vettool overlay node registry reporter formatter parser resolver setup transform";
