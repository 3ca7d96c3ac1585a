//! The kinds of git's commands, and which uses of a remote a rule may allow outside a sandbox.

use super::{Form, RUNS_OR_READS};
use crate::programs::git::GLOBAL;
use crate::programs::options::{self, Parsed};
use crate::programs::{Arg, among};

/// Whether it talks to a remote of the repository.
pub(crate) fn uses_remote(args: &[Arg]) -> bool {
    options::parse_leading(GLOBAL, args).operands.first().is_some_and(|name| among(name, TRANSFERS))
}

pub(super) fn form_of(args: &[Arg]) -> Form {
    let global = options::parse_leading(GLOBAL, args);
    let Some((subcommand, rest)) = args[global.first_operand..].split_first() else { return Form::default() };
    let name = subcommand.text.as_str();
    let is_plain = global.has_only("-C -P --no-pager");
    let mut form = match name {
        _ if among(name, TRANSFERS) && !is_plain => Form { objection: Some(RUNS_OR_READS), ..Form::default() },
        _ if !is_plain => return Form::default(),
        _ if among(name, TRANSFERS) => transfer(name, rest),
        _ => Form { stem: local_stem(name, rest), ..Form::default() },
    };
    form.is_mild = name != "push";
    form.skipped = if is_plain { global.first_operand } else { 0 };
    form
}

/// Only the options that are listed here are ordinary. The forms that lose work have a risk besides.
fn local_stem(name: &str, args: &[Arg]) -> Option<usize> {
    let spec = match name {
        "add" => "AuNvn --all --update --intent-to-add --verbose --dry-run",
        "commit" => "aqsv -m= -F= --message= --file= --all --quiet --signoff --allow-empty --no-edit --no-gpg-sign",
        "switch" => "qt -c= --create= --detach --track --no-track --quiet",
        "checkout" => "qt -b= --detach --track --no-track --quiet",
        "branch" => "qt -u= --track --no-track --set-upstream-to= --unset-upstream",
        "tag" => "a -m= --annotate --message=",
        "merge" => "q -m= --ff-only --no-ff --no-edit --no-commit --squash --continue --quiet",
        "cherry-pick" | "revert" => "nx --no-commit --no-edit --continue",
        "stash" => "uq -m= --message= --include-untracked --keep-index --quiet",
        "restore" => "Sq --staged",
        "mv" => "v",
        "init" => "q -b= --initial-branch= --quiet",
        "worktree" => "q -b= --detach --track --no-track --quiet",
        _ => return None,
    };
    let parsed = options::parse(spec, args);
    match name {
        _ if !parsed.is_listed() => None,
        "worktree" => args.first().is_some_and(|arg| arg.text == "add").then_some(2),
        _ => Some(1),
    }
}

fn transfer(name: &str, args: &[Arg]) -> Form {
    let ordinary = match name {
        "push" => "uqvn --set-upstream --quiet --verbose --dry-run --porcelain --follow-tags --tags --progress",
        "ls-remote" => "qht --heads --branches --tags --refs --symref --exit-code --quiet --sort=",
        "pull" => {
            "qvpr --quiet --verbose --prune --ff --ff-only --no-ff --rebase --no-rebase --no-edit --autostash --tags"
        }
        _ => {
            "qvptn --quiet --verbose --prune --all --tags --no-tags --depth= --deepen= --unshallow --dry-run --progress"
        }
    };
    let parsed = options::parse(&format!("{ordinary} {FORCEFUL}"), args);
    let remote = parsed.operands.first().copied().unwrap_or(DEFAULT_REMOTE);
    let is_name = remote.starts_with(|c: char| c.is_ascii_alphanumeric())
        && remote.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_address =
        ["https://", "ssh://", "git@"].iter().any(|start| remote.starts_with(start)) && remote.contains(':');
    if !parsed.is_listed() || !is_name && !is_address {
        return Form { objection: Some(RUNS_OR_READS), ..Form::default() };
    }
    let is_ordinary = is_name && options::parse(ordinary, args).is_listed() && has_ordinary_refspecs(&parsed);
    Form {
        stem: is_ordinary.then_some(1),
        remote: is_name.then(|| remote.to_owned()),
        only_fetches: is_ordinary && name != "push",
        ..Form::default()
    }
}

/// Whether none of them can overwrite or remove a branch.
fn has_ordinary_refspecs(parsed: &Parsed) -> bool {
    parsed.operands.iter().skip(1).all(|refspec| match refspec.split_once(':') {
        _ if refspec.starts_with(['+', ':']) => false,
        None => true,
        Some((_, target)) => {
            let is_branch = !target.starts_with("refs/") || target.starts_with("refs/heads/");
            target.starts_with("refs/remotes/") || is_branch && !target.contains('*') && !parsed.has("-p --prune")
        }
    })
}

const TRANSFERS: &str = "push fetch pull ls-remote";
const DEFAULT_REMOTE: &str = "origin";
/// They run no program and read no file, so a rule that a person writes may allow them.
const FORCEFUL: &str = "fd --force --force-with-lease --force-if-includes --delete --mirror --prune --all --atomic \
    --no-verify --prune-tags -o= --push-option=";
