//! All other programs. Any argument may be a path, and some names say what the program does.

use super::options::{self, Parsed};
use super::{Arg, Usage, Value, among, harm};
use crate::analysis::{Access, DataFlow, Risk};
use crate::tree::FileFilter;

pub(super) fn describe(name: &str, args: &[Arg], usage: &mut Usage) {
    let spec = match name {
        "curl" => "-o> --output> -X= --request= -H= --header= -A= -w= -m= -u= -d= -F= -T=",
        "wget" => "-O> --output-document> -P> --directory-prefix> -o> --method=",
        "gh" => "-t= --title= -b= --body= -X= --method= -R= --repo= -q= --jq= -f= -F= --field= --raw-field=",
        "unzip" => "-d>",
        _ => "",
    };
    let parsed = options::parse(spec, args);
    if !spec.is_empty() {
        parsed.record(usage);
        // Elsewhere a value can name a file, as in `-d @FILE`.
        usage.texts.retain(|at| name == "gh" && among(&args[at - 1].text, "-t --title -b --body"));
    }
    for (at, arg) in args.iter().enumerate() {
        if !usage.texts.contains(&at) {
            usage.mention(&arg.text);
        }
    }
    // A program that wicket does not know may print anything.
    usage.flow.private = !among(name, "curl wget gh export unset exit");
    let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let asks_about_services = among(name, "systemctl launchctl")
        && parsed.has_only("--user --no-pager --all --failed --type --state --quiet -l")
        && parsed.operands.first().is_some_and(|verb| among(verb, SERVICE_QUERIES));
    usage.risk(Risk::UsesPrivilege, among(name, PRIVILEGED) && !asks_about_services || name.starts_with("mkfs"));
    usage.runs_input = (name == "." || among(family, INTERPRETERS))
        && (!parsed.has("-c -e -m -p --version") || args.iter().any(|arg| arg.value != Value::Known));
    if among(name, "shopt setopt unsetopt enable hash let mapfile readarray getopts popd emulate")
        || name == "set" && !args.is_empty()
    {
        let plain = name == "set" && super::unwrap(name, args, None).is_some();
        usage.doubt = (!plain).then_some("it changes how the shell reads later commands");
    }
    // zsh evaluates their arguments as arithmetic.
    if among(name, "print exit logout bye return shift break continue integer float")
        && args.iter().any(|arg| arg.text.contains('['))
    {
        usage.doubt = Some(super::readers::SUBSCRIPT);
    }
    if among(name, "ag ack 7z 7za rgrep") || among(name, "gzip zgrep") && parsed.has("-r") {
        let here = among(name, "ag ack rgrep").then_some(&".");
        parsed.operands.iter().chain(here).for_each(|path| usage.tree(path, Access::Read, &FileFilter::default()));
    }
    if among(name, "npx bunx") {
        return package(args, usage);
    }
    // Other programs may ignore these options, or pass them on to a command that they run.
    let may_be_dry_run = among(name, PACKAGE_MANAGERS) || among(name, "gh docker podman kubectl aws terraform twine");
    let runs_a_command = parsed.has_separator || parsed.operands.iter().any(|word| among(word, "exec dlx run create"));
    let is_own_help = name == "gh" && args.last().is_some_and(|arg| arg.text == "--help") && parsed.options.len() == 1;
    if may_be_dry_run && (!runs_a_command || is_own_help) && harm::is_dry_run(name, args) {
        return usage.flow.add(DataFlow::FETCH);
    }
    match (family, parsed.operands.as_slice()) {
        ("python", ["pip", rest @ ..]) | ("uv", ["pip" | "tool", rest @ ..]) => tool("pip", rest, &parsed, usage),
        (_, operands) => tool(family, operands, &parsed, usage),
    }
    network(name, &parsed, usage);
}

/// `npx` and `bunx` download a package, unless a bare name finds its program in the project.
fn package(args: &[Arg], usage: &mut Usage) {
    let parsed = options::parse_leading("y --yes --no-install --bun", args);
    let is_bare = |name: &&&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    match parsed.operands.first().filter(is_bare).filter(|_| parsed.is_listed()) {
        Some(_) if parsed.has("--no-install") => {}
        Some(name) => usage.on_disk.package = Some((*name).to_owned()),
        None => usage.risks.push(Risk::RunsDownloadedCode),
    }
    usage.flow.add(DataFlow::FETCH);
}

/// Whether a call of `gh api` changes anything. Its fields go into the address of a GET, or make up a GraphQL query.
pub(super) fn writes_to_github(parsed: &Parsed, methods: &[&str]) -> bool {
    let fields = parsed.values("-f -F --field --raw-field");
    if parsed.operands.get(1) == Some(&"graphql") {
        let mut queries = fields.iter().filter_map(|field| field.strip_prefix("query=")).peekable();
        let only_reads = |query: &str| query.trim_start().starts_with(['q', '{']) && !query.contains("mutation");
        let sends_a_file = parsed.has("--input") || fields.iter().any(|field| field.contains("=@"));
        return sends_a_file || queries.peek().is_none() || !queries.all(only_reads);
    }
    parsed.has("--input") || fields.iter().any(|field| methods.is_empty() || field.contains("=@"))
}

/// Whether an address asks for something to be removed, as `/_delete_by_query` and `?action=purge` do.
fn asks_to_delete(url: &str) -> bool {
    let path = url.split_once("://").map_or(url, |(_, rest)| rest).split_once('/').map_or("", |(_, path)| path);
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let actions = query.split('&').filter_map(|pair| pair.split_once('='));
    let actions = actions.filter(|(key, _)| among(&key.to_ascii_lowercase(), "action cmd command op method _method"));
    let last = path.rsplit('/').next().filter(|last| !last.contains('.') && !last.contains('-'));
    last.into_iter().chain(actions.map(|(_, value)| value)).any(harm::names_a_deletion)
}

fn network(name: &str, parsed: &Parsed, usage: &mut Usage) {
    let methods = parsed.values("-X --request --method");
    let changes = methods.iter().any(|method| !among(&method.to_ascii_uppercase(), "GET HEAD"));
    let verb = parsed.operands.get(1).copied().unwrap_or_default();
    let sends = match name {
        "curl" => changes || parsed.has(CURL_UPLOADS),
        "wget" => changes || parsed.has("--post-data --post-file --body-data --body-file"),
        "gh" if parsed.operands.first() == Some(&"api") => changes || writes_to_github(parsed, &methods),
        "gh" | "glab" => among(verb, "create comment edit review merge close reopen upload set run delete fork"),
        "http" | "https" | "xh" => parsed.operands.len() > 1,
        // To kubectl `deploy` is a kind of resource, and as aws's first word it is a service.
        "kubectl" => parsed.operands.iter().any(|word| among(word, "cp apply")),
        "aws" | "gcloud" | "gsutil" | "az" | "rclone" => {
            let mut words = parsed.operands.iter().skip(usize::from(name == "aws"));
            words.any(|word| among(word, "cp sync copy upload deploy apply"))
        }
        _ if among(name, "ssh sftp ftp nc ncat netcat socat telnet mail sendmail") => true,
        _ if among(name, "dig nslookup host ping whois traceroute lynx w3m aria2c open xdg-open") => false,
        _ => return,
    };
    usage.flow.add(DataFlow { private: sends && !among(name, "gh glab"), ..DataFlow::FETCH });
    usage.downloads = true;
    usage.risk(Risk::SendsData, sends);
    let deletes = among(name, "curl wget") && parsed.operands.iter().any(|url| asks_to_delete(url));
    usage.risk(Risk::Deletes, deletes || methods.iter().any(|method| method.eq_ignore_ascii_case("DELETE")));
    if among(name, "curl wget") {
        let bare = parsed.operands.iter().filter(|url| !url.contains("://"));
        usage.hosts.extend(bare.filter_map(|url| crate::call::host_of(&format!("http://{url}"))).map(|(host, _)| host));
    }
}

/// Package managers and the like, by their subcommand.
fn tool(name: &str, operands: &[&str], parsed: &Parsed, usage: &mut Usage) {
    let verb = operands.first().copied().unwrap_or_default();
    let manages = among(name, PACKAGE_MANAGERS);
    let installs = manages && among(verb, "install i ci add update upgrade sync get dlx create")
        || name == "npm" && verb == "exec"
        || name == "bun" && verb == "x"
        || name == "uvx"
        || name == "yarn" && operands.is_empty() && parsed.options.is_empty()
        || among(name, "pipx go deno")
            && verb == "run"
            && (name == "pipx" || operands.iter().any(|word| word.contains(['@', ':'])));
    let contains = among(name, "docker podman");
    let publishes = (manages || contains || name == "twine") && among(verb, "publish push upload");
    usage.risk(Risk::RunsDownloadedCode, installs && !(name == "cargo" && verb != "install"));
    usage.risk(Risk::SendsData, publishes);
    usage.risk(Risk::UsesPrivilege, contains && parsed.has("--privileged"));
    let global =
        parsed.has("-g --global --user") || among(name, "cargo go brew gem pipx apt apt-get dnf") && verb == "install";
    usage.risk(Risk::WritesOutsideProject, installs && global);
    if installs || contains && among(verb, "pull run") || manages && among(verb, "view info search") {
        usage.flow.add(DataFlow::FETCH);
    }
    usage.flow.outbound |= publishes;
}

const PRIVILEGED: &str = "sudo sudoedit doas su pkexec run0 runuser chroot nsenter mount umount systemctl launchctl \
    setcap passwd useradd usermod visudo iptables nft modprobe shutdown reboot";
const INTERPRETERS: &str = "sh bash zsh dash ksh ash fish python node deno bun perl ruby php lua pwsh eval source";
const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun pip pipx uv poetry cargo go gem bundle composer brew apt apt-get dnf";
const SERVICE_QUERIES: &str = "status is-active is-enabled is-failed list list-units list-unit-files list-timers";
const CURL_UPLOADS: &str = "-d -F -T --data --data-raw --data-binary --data-urlencode --data-ascii --form \
    --form-string --json --upload-file";
