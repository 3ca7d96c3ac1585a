//! Arguments whose role is known although their program is not. Without this, each would count as read, shown and
//! overwritten, and a denial would stop work that gives no secret away.

use super::{Arg, Usage, among, has_read_only_forms, options};
use crate::analysis::Access;

/// Corrects the paths that have been recorded for a command.
pub(crate) fn refine(name: &str, args: &[Arg], usage: &mut Usage) {
    let is_ssh_command = |text: &str| match name {
        "git" => text.to_ascii_lowercase().starts_with("core.sshcommand="),
        _ => among(name, "rsync borg restic sshuttle mosh export"),
    };
    for arg in args.iter().filter(|arg| is_ssh_command(&arg.text)) {
        usage.use_keys_of_ssh_command(&arg.text);
    }
    if has_read_only_forms(name) {
        return;
    }
    let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
    for text in filters(name, &texts) {
        let paths = take_paths(text, usage);
        usage.paths_if_present.extend(paths.into_iter().map(|(path, _)| path));
    }
    // `.environment` is far more often a field than a file.
    let is_field = |path: &str| path.starts_with(".env") && !is_dotenv(path) && !path.contains('/');
    let fields = usage.paths.extract_if(.., |(path, access, _)| *access == Access::Unknown && is_field(path));
    usage.paths_if_present.extend(fields.map(|(path, ..)| path));
    for text in exclusions(name, &texts) {
        let paths = take_paths(text, usage);
        paths.iter().for_each(|(path, _)| usage.path(path, Access::Name));
    }
    if among(name, "claude codex copilot opencode gemini grok qwen pi omp")
        && matches!(texts.as_slice(), ["mcp" | "plugin", "add" | "add-json" | "install", ..])
    {
        // Wherever it is stored, this adds a program that the agent starts later.
        usage.path(".mcp.json", Access::Write);
    }
    if among(name, "pre-commit prek lefthook husky overcommit")
        && texts.first().is_some_and(|verb| among(verb, "install --install init"))
    {
        usage.path(".git/hooks/pre-commit", Access::Write);
    }
    if let Some(script) = script(name, &texts) {
        let paths = take_paths(script, usage);
        paths.iter().for_each(|(path, _)| usage.path(path, Access::Read));
    }
    for folder in new_virtualenvs(name, &texts) {
        take_paths(folder, usage);
        usage.path(&format!("{folder}/bin"), Access::Write);
    }
    for text in credentials(name, &texts) {
        let paths = take_paths(text, usage);
        usage.unshown.extend(paths.into_iter().map(|(path, _)| (path, Access::Read)));
    }
    if only_manages_files(name, args) {
        usage.unshown.extend(usage.paths.drain(..).map(|(path, access, _)| (path, access)));
    }
}

/// Removes the paths that one argument gave rise to. The same path in another argument stays.
fn take_paths(text: &str, usage: &mut Usage) -> Vec<(String, Access)> {
    let mut own = Usage::default();
    own.mention(text);
    let mut take = |path: &str| {
        let at = usage.paths.iter().position(|(other, ..)| other == path)?;
        let (path, access, _) = usage.paths.remove(at);
        Some((path, access))
    };
    own.paths.iter().filter_map(|(path, ..)| take(path)).collect()
}

/// The arguments that hold the values of these options, as `--key=VALUE` or after `--key`.
fn values<'a>(names: &str, texts: &[&'a str]) -> Vec<&'a str> {
    let attached = texts.iter().filter(|text| text.split_once('=').is_some_and(|(name, _)| among(name, names)));
    let following = texts.windows(2).filter(|pair| among(pair[0], names)).map(|pair| &pair[1]);
    attached.chain(following).copied().collect()
}

/// Expressions that pick fields, in which `.environment` is no file.
fn filters<'a>(name: &str, texts: &[&'a str]) -> Vec<&'a str> {
    let mut found = values(if among(name, "gh glab") { "-q --jq" } else { "--jq --jsonpath" }, texts);
    if among(name, "yq gojq jaq xq tomlq") {
        found.extend(texts.iter().find(|text| text.starts_with('.')));
    }
    found.extend(texts.iter().filter(|text| among(name, "kubectl oc") && text.contains("custom-columns=")));
    found
}

/// Names that a program is told to leave alone.
fn exclusions<'a>(name: &str, texts: &[&'a str]) -> Vec<&'a str> {
    match name {
        "zip" => texts
            .iter()
            .skip_while(|text| **text != "-x")
            .skip(1)
            .take_while(|text| !text.starts_with('-'))
            .copied()
            .collect(),
        // Their options have been read already.
        "tar" | "rsync" => Vec::new(),
        _ => values("--exclude --exclude-dir --ignore-pattern --ignore-glob", texts),
    }
}

/// The file that an interpreter runs, which it only reads.
fn script<'a>(name: &str, texts: &[&'a str]) -> Option<&'a str> {
    let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    texts
        .first()
        .copied()
        .filter(|text| among(family, "sh bash zsh python node ruby perl tsx") && !text.starts_with('-'))
}

fn new_virtualenvs<'a>(name: &str, texts: &[&'a str]) -> Vec<&'a str> {
    let rest = match (name, texts) {
        ("virtualenv", rest) | ("uv", ["venv", rest @ ..]) => rest,
        (_, ["-m", "venv" | "virtualenv", rest @ ..]) if name.starts_with("python") => rest,
        _ => &[],
    };
    // These empty a folder that is already there.
    let clears = rest.iter().any(|text| text.starts_with("--cl"));
    rest.iter().copied().filter(|text| !clears && !text.starts_with('-') && text.contains(".env")).collect()
}

/// Files that a program signs in with, or takes its environment from.
pub(super) fn credentials<'a>(name: &str, texts: &[&'a str]) -> Vec<&'a str> {
    if texts.iter().any(|text| among(text.rsplit("bin/").next().unwrap_or(text), PRINTS_ENVIRONMENT)) {
        return Vec::new();
    }
    let mut found = values(CREDENTIAL_OPTIONS, texts);
    match name {
        "ssh" | "scp" | "sftp" | "ssh-copy-id" | "autossh" | "sshfs" => {
            found.extend(values("-i -F", texts));
            let is_attached = |text: &&&str| text.len() > 2 && text.starts_with("-i") || text.contains("IdentityFile=");
            found.extend(texts.iter().filter(is_attached));
        }
        "ssh-add" => found.extend(texts),
        "ssh-keygen" if texts.first().is_some_and(|first| among(first, "-l -lf -y -yf")) => found.extend(texts),
        "dotenv" | "dotenvx" | "env-cmd" | "godotenv" => found.extend(values("-e -f", texts)),
        _ => {}
    }
    let runs_inline_code =
        among(name, "node deno bun") && texts.iter().any(|text| among(text, "-e -p --eval --print eval"));
    found.retain(|_| !runs_inline_code);
    found
}

/// Whether it makes a dotenv file from a template or from another one, or changes only a file's mode or time.
fn only_manages_files(name: &str, args: &[Arg]) -> bool {
    let parsed = options::parse("afinpuv --no-clobber --update", args);
    let holds_secrets = |path: &&str| is_dotenv(path) && !is_template(path);
    match (name, parsed.operands.as_slice()) {
        ("cp" | "mv", [source, target]) => {
            parsed.is_listed() && (is_dotenv(source) || is_template(source)) && holds_secrets(target)
        }
        ("chmod", [_, _, ..]) => parsed.is_listed(),
        ("touch", files) => parsed.is_listed() && files.iter().all(holds_secrets),
        _ => false,
    }
}

fn is_dotenv(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_prefix(".env").is_some_and(|rest| rest.is_empty() || rest == "rc" || rest.starts_with(['.', '-', '_']))
}

fn is_template(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    [".example", ".sample", ".template", ".dist"]
        .iter()
        .any(|end| path.ends_with(end) || path.ends_with(&format!("{}.env", &end[1..])))
}

const CREDENTIAL_OPTIONS: &str = "--env-file --env-file-if-exists --envfile --kubeconfig --userconfig --netrc-file \
    --private-key --key-file --keyfile --identity --identity-file --ssh-key --key --cert --defaults-file \
    --defaults-extra-file";
/// With one of these words, as in `docker compose config` or `docker run IMAGE env`, the secret is shown after all.
const PRINTS_ENVIRONMENT: &str = "config convert env printenv export set";
