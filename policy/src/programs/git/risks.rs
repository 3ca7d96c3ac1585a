//! The risks of git's subcommands.

use crate::analysis::{DataFlow, Risk};
use crate::programs::options::Parsed;
use crate::programs::{Inner, Usage, among};

pub(super) fn describe(name: &str, parsed: &Parsed, usage: &mut Usage) {
    let first = parsed.operands.first().copied().unwrap_or_default();
    let any = |test: fn(&str) -> bool| parsed.operands.iter().any(|operand| test(operand));
    let deletes = match name {
        "clean" => !parsed.has("-n --dry-run"),
        "rm" => !parsed.has("--cached"),
        "reset" => parsed.has("--hard --merge"),
        "restore" => !parsed.has("-S --staged") || parsed.has("-W --worktree"),
        "checkout" => checks_out_files(parsed, usage),
        "switch" => parsed.has("-f --force --discard-changes"),
        "checkout-index" | "mv" => parsed.has("-f --force"),
        "read-tree" => parsed.has("--reset") && parsed.has("-u"),
        "apply" => parsed.has("-R --reverse") && !parsed.has("--check --cached"),
        "gc" => parsed.has("--prune --aggressive"),
        "update-ref" => parsed.has("-d"),
        "submodule" => first == "deinit" || first == "update" && parsed.has("-f --force"),
        "remote" | "notes" => among(first, "remove rm"),
        "lfs" => first == "prune",
        "branch" | "tag" => parsed.has("-d -D --delete"),
        "push" => parsed.has("-d --delete --prune --mirror") || any(|name| name.starts_with(':')),
        "stash" | "worktree" => among(first, "drop clear remove"),
        _ => name == "prune",
    };
    usage.keeps_work =
        !parsed.has("-f --force -D") && (among(name, "rm branch") || (name, first) == ("worktree", "remove"));
    let rewrites = match name {
        "push" => parsed.has("-f --force --force-with-lease --mirror") || any(|name| name.starts_with('+')),
        "commit" => parsed.has("--amend"),
        "reset" => parsed.has("--hard --soft --keep") || first.contains(['~', '^']),
        // The rebase that these go on with, or give up, has been asked about.
        "rebase" => !parsed.has("--abort --continue --quit --show-current-patch"),
        "checkout" => parsed.has("-B"),
        "switch" => parsed.has("-C --force-create"),
        "lfs" => first == "migrate" && !parsed.operands.contains(&"info"),
        "branch" | "tag" => parsed.has("-f --force -M"),
        "reflog" => among(first, "expire delete"),
        _ => among(name, "filter-branch filter-repo update-ref replace"),
    };
    let sends = among(name, "push send-email send-pack") || among(name, "subtree lfs") && first == "push";
    let shows_secret = match name {
        "config" => parsed.operands.last().is_some_and(|key| among(key.rsplit('.').next().unwrap_or(key), SECRET_KEYS)),
        _ => name.starts_with("credential") && any(|word| among(word, "fill get")),
    };
    usage.risk(Risk::ShowsSecret, shows_secret);
    let acts = !is_dry_run(name, parsed);
    usage.risk(Risk::Deletes, deletes && acts);
    usage.risk(Risk::RewritesHistory, rewrites && acts);
    usage.risk(Risk::SendsData, sends && acts);
    usage.risk(
        Risk::WritesOutsideProject,
        name == "config" && parsed.has("--global --system") && parsed.operands.len() > 1,
    );
    usage.flow.outbound |= sends;
    if among(name, "clone fetch pull ls-remote submodule") {
        usage.flow.add(DataFlow::FETCH);
        usage.downloads = name == "clone";
    }
    if parsed.has("--upload-pack --receive-pack --exec --extcmd") && !usage.read_only
        || name == "rebase" && parsed.has("-x")
    {
        usage.doubt = Some("it runs another program");
    }
    if matches!((name, first), ("submodule", "foreach") | ("bisect", "run")) {
        // The inner command's options cannot be told from git's own, so all of them are given to it.
        let options = parsed.options.iter().map(|option| option.name.as_str()).filter(|name| *name != "--recursive");
        let words: Vec<_> = parsed.operands[1..].iter().copied().chain(options).collect();
        usage.embedded.push(Inner::Script(words.join(" ")));
    }
}

/// Whether `git checkout` overwrites files, and does not only change the branch.
fn checks_out_files(parsed: &Parsed, usage: &mut Usage) -> bool {
    if parsed.has("-f -p --force --patch --ours --theirs --pathspec-from-file") || parsed.has_separator {
        return true;
    }
    if parsed.has("-b -B -t --orphan --track --detach") {
        return false;
    }
    let [only] = parsed.operands.as_slice() else { return parsed.operands.len() > 1 };
    usage.on_disk.restored = Some((*only).to_owned());
    // No branch has such a name. One such as `v1.2` or `1.x` has a digit before its last dot.
    let is_pathspec = only.starts_with(['.', '/', ':']) || only.ends_with('/') || only.contains(['*', '?']);
    let has_extension = only.rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.ends_with(|c: char| c.is_ascii_digit()) && extension.chars().all(|c| c.is_ascii_lowercase())
    });
    is_pathspec || has_extension
}

/// An option that takes a value could have `--dry-run` as that value, and a later option can switch it off.
fn is_dry_run(name: &str, parsed: &Parsed) -> bool {
    let is_plain = parsed.options.iter().all(|option| among(&option.name, REHEARSED_OPTIONS));
    among(name, "push rm prune") && parsed.has("-n --dry-run") && is_plain
}

const REHEARSED_OPTIONS: &str = "-n --dry-run -u --set-upstream -f --force --force-with-lease -r -v --verbose --tags \
    --all -d --delete --porcelain --no-verify";
const SECRET_KEYS: &str = "token password oauthtoken extraheader smtppass";
