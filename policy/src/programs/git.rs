//! `git`: which subcommands only read, and which carry a risk.

mod risks;

use super::options::{self, Parsed};
use super::{Arg, Usage, among, searchers};
use crate::analysis::Access;
use crate::tree::FileFilter;

pub(super) fn describe(name: &str, args: &[Arg], usage: &mut Usage) -> bool {
    if name != "git" {
        return false;
    }
    let global = options::parse_leading(GLOBAL, args);
    let Some((subcommand, rest)) = args[global.first_operand..].split_first() else {
        usage.read_only = global.has("--version") && global.is_listed();
        return true;
    };
    subcommand_of(&subcommand.text, rest, usage);
    usage.texts.iter_mut().for_each(|at| *at += global.first_operand + 1);
    usage.path(".", Access::Read);
    if !usage.read_only && !global.values("-C").is_empty() {
        usage.path(".", Access::Write);
    }
    usage.repositories = ["."].into_iter().chain(global.values("--git-dir")).map(str::to_owned).collect();
    // With `-C`, or a path above this folder, the names that it prints are not those of the files here.
    usage.found.take_if(|_| global.has("-C") || rest.iter().any(|arg| arg.text.starts_with(['.', '/', ':'])));
    for folder in global.values("-C").into_iter().rev().filter(|folder| !folder.is_empty()) {
        let paths = usage.paths.iter_mut().map(|(path, ..)| path).chain(usage.unshown.iter_mut().map(|(path, _)| path));
        let relative = paths.chain(&mut usage.repositories).filter(|path| !path.starts_with('/'));
        relative.for_each(|path| *path = format!("{folder}/{path}"));
    }
    for path in global.values("--git-dir --work-tree") {
        usage.mention(path);
    }
    usage.read_only &= global.is_listed() && !global.has("-c --git-dir --work-tree --namespace --config-env");
    let is_cosmetic = |setting: &&str| ["user.", "color.", "advice."].iter().any(|start| setting.starts_with(start));
    if global.has("--config-env --exec-path") || !global.values("-c").iter().all(is_cosmetic) {
        usage.doubt = Some("a setting on git's command line can run any program");
    }
    if global.first_operand > 0 {
        usage.alias = Some(["git"].into_iter().chain(global.operands).collect::<Vec<_>>().join(" "));
    }
    true
}

fn subcommand_of(name: &str, args: &[Arg], usage: &mut Usage) {
    let spec = match name {
        "grep" => return grep(args, usage),
        "commit" | "merge" | "stash" | "notes" => "-m= --message= -F< --file< --author=",
        "branch" | "tag" => REFS,
        "log" | "show" | "diff" | "shortlog" | "rev-list" => {
            "-L= -S= -G= --grep= --author= --since= --until= --text --exclude= --filter"
        }
        "ls-files" => "-x= --exclude=",
        "blame" => "-L= -S< --contents< --ignore-revs-file< --ignore-rev=",
        _ => "",
    };
    let parsed = options::parse(spec, args);
    let first = parsed.operands.first().copied().unwrap_or_default();
    let reads = match name {
        "branch" | "tag" => parsed.is_listed() && !parsed.has("-m") && (first.is_empty() || parsed.has("-l --list")),
        "remote" => matches!(first, "" | "get-url"),
        "stash" => among(first, "list show") && args.first().is_some_and(|arg| arg.text == first),
        "worktree" => first == "list",
        "reflog" => matches!(first, "" | "show"),
        // Other settings may hold tokens.
        "config" => {
            let is_query = |arg: &Arg| among(&arg.text, "--get --get-all --show-origin --local");
            matches!(args, [options @ .., key] if options.iter().all(is_query) && is_public_setting(&key.text))
        }
        _ => among(name, READERS),
    };
    parsed.record(usage);
    usage.read_only = reads && !parsed.has(NOT_READ_ONLY) && !args.iter().any(|arg| arg.text.contains("%G"));
    if reads {
        usage.flow.private = among(name, "diff show log blame cat-file stash config");
        // The value of an unlisted option is at most a file to read.
        usage.paths.iter_mut().for_each(|(_, access, _)| *access = Access::Read);
        for path in parsed.values("--output") {
            usage.path(path, Access::Write);
        }
    }
    let stages = among(name, "add commit");
    // An ignored file that is staged shows in the next diff.
    let stages_ignored = name == "add" && parsed.has("-f --force");
    if stages_ignored && parsed.operands.is_empty() {
        usage.tree(".", Access::Read, &FileFilter::default());
    }
    // `log -L RANGE:PATH` shows the file's lines.
    let traced = parsed.values("-L").into_iter().filter_map(|range| range.rsplit_once(':').filter(|_| name != "blame"));
    traced.for_each(|(_, path)| usage.path(path, Access::Read));
    if name == "ls-files" && parsed.has_only("-z -c --cached") {
        usage.found = Some(vec![(
            ".".into(),
            FileFilter { skips_ignored: true, ..FileFilter::default() }.with_globs(pathspecs(&parsed)),
        )]);
    }
    if name == "config" && sets_what_may_run(&parsed) {
        usage.path(".git/config", Access::Write);
    }
    for operand in parsed.operands.iter().filter(|_| name != "check-ignore") {
        let access = if reads || stages { Access::Read } else { Access::Unknown };
        if only_changes_tracking(name, &parsed) {
            usage.unshown.push(((*operand).to_owned(), Access::Read));
        } else if usage.read_only && shows_only_names(name, &parsed) && !operand.contains(':') {
            usage.path(operand, Access::List);
        } else if name == "diff" && parsed.operands.len() > 1 {
            // Outside a repository, two folders are compared as by `diff -r`.
            usage.tree(
                operand,
                access,
                &FileFilter { skips_ignored: !parsed.has("--no-index"), ..FileFilter::default() },
            );
        } else if stages_ignored {
            usage.tree(operand, access, &FileFilter::default());
        } else if access == Access::Unknown {
            usage.mention(operand);
        } else {
            usage.path(operand, access);
        }
        // `REVISION:PATH`.
        if let Some((_, path)) = operand.rsplit_once(':').filter(|(_, path)| reads && !path.is_empty()) {
            usage.path(path, Access::Read);
        }
    }
    risks::describe(name, &parsed, usage);
}

/// Whether it says which files exist or have changed, and nothing of what they hold.
fn shows_only_names(name: &str, parsed: &Parsed) -> bool {
    match name {
        "ls-files" | "ls-tree" => true,
        "status" => !parsed.has("-v --verbose"),
        "log" | "rev-list" => parsed.has_only(SUMMARIES),
        _ => false,
    }
}

/// Whether it takes files out of the index, and neither shows nor changes them.
fn only_changes_tracking(name: &str, parsed: &Parsed) -> bool {
    match name {
        "rm" => parsed.has("--cached") && parsed.has_only("--cached -r -f -q --force --quiet --ignore-unmatch"),
        "restore" => parsed.has("-S --staged") && parsed.has_only("-S --staged -q"),
        "reset" => parsed.has_only("-q"),
        "update-index" => parsed.has_only("--assume-unchanged --skip-worktree") && !parsed.options.is_empty(),
        _ => false,
    }
}

/// Those such as `*.rs`, if all are like that.
fn pathspecs<'a>(parsed: &Parsed<'a>) -> Vec<&'a str> {
    let is_extension =
        |spec: &&str| spec.strip_prefix("*.").is_some_and(|rest| rest.chars().all(char::is_alphanumeric));
    if parsed.operands.iter().all(is_extension) { parsed.operands.clone() } else { Vec::new() }
}

/// Whether `git config` sets anything in the repository but the usual, harmless keys.
fn sets_what_may_run(parsed: &Parsed) -> bool {
    let (["set", key, _, ..] | [key, _, ..]) = parsed.operands.as_slice() else { return parsed.has("-e --edit") };
    let is_harmless = HARMLESS_SETTINGS.split(' ').any(|start| key.to_ascii_lowercase().starts_with(start));
    !is_harmless
        && !among(key, "get list unset")
        && !parsed.has("--get --get-all --get-regexp --unset --global --system")
}

fn is_public_setting(key: &str) -> bool {
    among(&key.to_ascii_lowercase(), PUBLIC_SETTINGS)
}

fn grep(args: &[Arg], usage: &mut Usage) {
    const SPEC: &str = "0123456789acEFGhHiIlLnopPqvwW -e= -f< -m= -A= -B= -C= --line-number --ignore-case --count \
        --name-only --files-with-matches --color --heading --break --and --or --not --untracked";
    let parsed = options::parse(SPEC, args);
    let file_filter = FileFilter { skips_ignored: parsed.is_listed(), ..FileFilter::default() };
    searchers::search(&parsed, !parsed.has("-e -f"), &file_filter, true, usage);
}

pub(super) const GLOBAL: &str =
    "P -C= -c= --git-dir= --work-tree= --namespace= --config-env= --no-pager --no-optional-locks --version";
const READERS: &str = "status diff log show blame shortlog describe rev-parse rev-list ls-files ls-tree cat-file \
    merge-base show-ref for-each-ref name-rev check-ignore count-objects";
/// The options of those that write, run a program, or read a file by another way.
const NOT_READ_ONLY: &str = "--output --ext-diff --textconv --filters --show-signature --no-index --help -O -X \
    --exclude-from --pathspec-from-file --stdin --batch --batch-command --alternate-refs";
/// The options with which `branch` and `tag` only list.
const REFS: &str = "lrv -a -m= --list --all --remotes --verbose --show-current --contains= --merged --no-merged \
    --points-at= --sort= --format= --color --no-color";
/// The options with which `log` prints no diff, and searches none.
const SUMMARIES: &str = "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9 -n --oneline --all --full-history --follow --stat --name-only \
    --name-status --diff-filter --format --pretty --since --until --author --max-count --count";
const PUBLIC_SETTINGS: &str = "user.name user.email core.hookspath core.autocrlf core.filemode core.bare \
    init.defaultbranch pull.rebase pull.ff push.default commit.gpgsign";
const HARMLESS_SETTINGS: &str = "user. color. advice. branch. push. pull. init.defaultbranch core.autocrlf core.filemode \
    commit.gpgsign";
