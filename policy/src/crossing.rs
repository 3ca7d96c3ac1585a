//! The commands that cannot work inside wicket's sandbox, because they need the user's logins or sockets.

use crate::programs::{self, Arg};

/// The programs that get a shim in the sandbox.
pub const PROGRAMS: [&str; 9] = ["git", "gh", "glab", "docker", "kubectl", "helm", "ssh", "scp", "sftp"];

/// Whether a command has to run outside the sandbox. `words` starts with the program's bare name.
pub fn needs_outside(words: &[String]) -> bool {
    let Some((program, rest)) = words.split_first() else { return false };
    let args: Vec<_> = rest.iter().map(|word| Arg::known(word)).collect();
    crosses(program, &args)
}

pub(crate) fn crosses(program: &str, args: &[Arg]) -> bool {
    let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
    // After an option, `--help` may be that option's value. After ssh's host, it belongs to the remote command.
    let asks_for_help = match texts.as_slice() {
        [] | ["--version" | "-V" | "--help" | "-h"] => true,
        _ if matches!(program, "ssh" | "scp" | "sftp") => false,
        ["help" | "completion", ..] => true,
        ["version"] => matches!(program, "gh" | "glab" | "helm"),
        [subcommands @ .., "--help" | "-h"] => subcommands.iter().all(|word| !word.starts_with('-')),
        _ => false,
    };
    match program {
        _ if asks_for_help => false,
        "git" => programs::git_uses_remote(args),
        _ => PROGRAMS.contains(&program),
    }
}
