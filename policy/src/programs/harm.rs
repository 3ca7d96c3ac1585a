//! Risks that any program's verbs, options and embedded code give away.

mod code;
mod flags;
mod inner;
mod interpreters;
mod line;
mod queries;
mod requests;
mod secrets;
mod sed;
mod services;
mod system;
mod tokens;
mod verbs;

use self::line::CommandLine;
pub(crate) use self::queries::{describe_input_file, risks_of_sql};
use super::{Arg, Usage, among, has_read_only_forms, unwrap};
use crate::analysis::Risk;

pub(super) fn describe(name: &str, args: &[Arg], input: Option<&str>, usage: &mut Usage) {
    // The command inside a known wrapper is described by itself.
    if unwrap(name, args, input).is_some() {
        return;
    }
    let line = CommandLine::new(name, args);
    secrets::describe_variables(&line, usage);
    if name == "sed" {
        return sed::describe(args, usage);
    }
    if !system::describe(&line, usage) && !interpreters::describe(&line, input, usage) {
        describe_subcommands(name, args, input, usage);
    }
}

fn describe_subcommands(name: &str, args: &[Arg], input: Option<&str>, usage: &mut Usage) {
    if takes_no_verbs(name) {
        return;
    }
    // What follows the start of an inner command belongs to that command.
    let own = inner::describe(&CommandLine::new(name, args), input, usage);
    let line = CommandLine::new(name, &args[..own]);
    if !line.is_dry_run() {
        interpreters::describe_console(&line, input, usage);
        queries::describe(&line, input, usage);
        secrets::describe(&line, usage);
        services::describe(&line, usage);
    }
}

/// Whether the command asks only for help, or for what it would do.
pub(super) fn is_dry_run(name: &str, args: &[Arg]) -> bool {
    CommandLine::new(name, args).is_dry_run()
}

/// Whether a name such as `doDelete` or `purge_all` says that something is removed.
pub(super) fn names_a_deletion(name: &str) -> bool {
    verbs::of_name(name) == Some(verbs::Verb::Harms(Risk::Deletes))
}

/// Whether a name such as `drop_table` or `deployService` says that something is removed, disrupted or published.
pub(crate) fn names_harm(name: &str) -> bool {
    matches!(verbs::of_name(name), Some(verbs::Verb::Harms(_)))
}

/// If the word is a verb, whether it only reads or does everyday work.
pub(super) fn is_mild_verb(word: &str) -> Option<bool> {
    verbs::of_name(word).map(|verb| verb <= verbs::Verb::Routine)
}

/// Whether its operands are only files, names and text, so that `delete` among them means nothing.
fn takes_no_verbs(name: &str) -> bool {
    has_read_only_forms(name) || [FILE_TOOLS, TEXT_TOOLS, CODE_TOOLS, BUILTINS].iter().any(|list| among(name, list))
}

const FILE_TOOLS: &str = "rm rmdir unlink shred trash truncate touch mkdir mktemp tee chown chgrp ln install scp unzip \
    gzip gunzip zcat xz bzip2 zstd patch base64 xxd hexdump strings curl wget ffmpeg convert magick pandoc";
const TEXT_TOOLS: &str = "man info tldr apropos whatis whereis help less more bat vi vim nvim nano emacs code ag ack \
    ugrep zgrep locate fzf yq xmllint ps pgrep pidof lsof top dmesg dig nslookup host ping open xdg-open \
    say notify-send logger cloc tokei eza exa ast-grep";
const CODE_TOOLS: &str = "pytest py.test unittest jest vitest mocha ava rspec phpunit ctest bats tsc eslint prettier \
    biome ruff black isort autoflake mypy pyright pylint flake8 rubocop gofmt goimports golangci-lint rustfmt rustc \
    shellcheck cc gcc g++ clang clang++ ld javac esbuild webpack rollup";
const BUILTINS: &str = "export unset declare typeset local readonly read set shopt alias unalias exit return wait \
    pushd popd reset clear";
