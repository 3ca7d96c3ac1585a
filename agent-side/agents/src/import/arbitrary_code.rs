//! Recognises the command patterns that let an agent choose the program or the code that runs.

/// Whether an allow rule with this pattern, such as `python *` or `uv run:*`, allows code of the agent's choice.
pub(super) fn is_allowed_by(pattern: &str) -> bool {
    let pattern = pattern.replace(":*", " *").replace("\\*", "").replace(['"', '\''], "");
    let Some((fixed, _)) = pattern.split_once('*') else { return false };
    let mut words: Vec<_> = fixed.split_whitespace().skip_while(|word| word.contains('=')).collect();
    // In `py*`, the wildcard also completes the word.
    let unfinished = if fixed.ends_with(char::is_whitespace) { None } else { words.pop() };
    is_open(&words, unfinished)
}

fn is_open(words: &[&str], unfinished: Option<&str>) -> bool {
    let Some((first, arguments)) = words.split_first() else {
        let start = program_name(unfinished.unwrap_or_default());
        let mut programs = INTERPRETERS.iter().chain(LAUNCHERS).chain(SUBCOMMANDS.iter().map(|(program, _)| program));
        return programs.any(|program| program.starts_with(start));
    };
    let program = program_name(first);
    if INTERPRETERS.contains(&program) {
        // A script's or a module's name fixes the code, unless the wildcard can complete that name.
        let takes_inline_code = arguments.iter().any(|word| INLINE_CODE_OPTIONS.contains(word));
        let operands: Vec<_> = arguments.iter().copied().filter(|word| !word.starts_with('-')).collect();
        return takes_inline_code
            || operands.first().is_none_or(|name| is_known(name) && is_open(&operands, unfinished));
    }
    if LAUNCHERS.contains(&program) {
        return launches_anything(arguments, unfinished);
    }
    if TAKES_ANY_COMMAND.contains(&program) {
        return true;
    }
    let Some((_, subcommands)) = SUBCOMMANDS.iter().find(|(name, _)| *name == program) else { return false };
    match arguments.split_first() {
        None => subcommands.iter().any(|name| name.starts_with(unfinished.unwrap_or_default())),
        Some((subcommand, _)) if subcommands.contains(subcommand) && CONTAINERS.contains(&program) => true,
        Some((subcommand, rest)) if subcommands.contains(subcommand) => launches_anything(rest, unfinished),
        // An option may stand before the subcommand.
        Some((option, _)) => option.starts_with('-') && !["--version", "--help"].contains(option),
    }
}

/// `arguments` are those of a program that runs the command which follows its own options.
fn launches_anything(arguments: &[&str], unfinished: Option<&str>) -> bool {
    let is_own = |word: &&str| word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=');
    let command: Vec<_> = arguments.iter().copied().skip_while(is_own).collect();
    command.is_empty() || is_open(&command, unfinished)
}

fn is_known(word: &str) -> bool {
    let program = program_name(word);
    LAUNCHERS.contains(&program) || SUBCOMMANDS.iter().any(|(name, _)| *name == program)
}

/// Without its folder and its version: `/usr/bin/python3.12` is `python`.
fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// The empty name is what `program_name` leaves of the shell's `.`.
const INTERPRETERS: &[&str] = &[
    "bash",
    "sh",
    "zsh",
    "dash",
    "ksh",
    "fish",
    "pwsh",
    "python",
    "pypy",
    "ipython",
    "node",
    "nodejs",
    "tsx",
    "ts-node",
    "ruby",
    "perl",
    "php",
    "lua",
    "Rscript",
    "julia",
    "java",
    "osascript",
    "awk",
    "gawk",
    "source",
    "",
];
const INLINE_CODE_OPTIONS: &[&str] = &["-c", "-lc", "-e", "-E", "-p", "-r", "--eval", "--print", "-Command", "-"];
const LAUNCHERS: &[&str] = &[
    "env", "sudo", "doas", "xargs", "exec", "command", "nohup", "nice", "time", "timeout", "watch", "setsid", "stdbuf",
    "npx", "bunx", "pnpx", "uvx",
];
/// No fixed first argument keeps these from being given a command.
const TAKES_ANY_COMMAND: &[&str] = &["eval", "ssh", "su", "tmux", "screen", "parallel"];
const CONTAINERS: &[&str] = &["docker", "podman", "kubectl"];
/// Programs with the subcommands that run what their arguments name.
const SUBCOMMANDS: &[(&str, &[&str])] = &[
    ("npm", &["exec", "x"]),
    ("pnpm", &["exec", "dlx"]),
    ("yarn", &["exec", "dlx", "node"]),
    ("bun", &["run", "x", "-e"]),
    ("deno", &["run", "eval"]),
    ("uv", &["run", "tool"]),
    ("pipx", &["run"]),
    ("poetry", &["run"]),
    ("pipenv", &["run"]),
    ("conda", &["run"]),
    ("bundle", &["exec"]),
    ("mise", &["exec", "x"]),
    ("nix", &["run", "shell", "develop"]),
    ("go", &["run"]),
    ("docker", &["run", "exec"]),
    ("podman", &["run", "exec"]),
    ("kubectl", &["run", "exec"]),
];
