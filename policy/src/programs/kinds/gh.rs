//! The kinds of GitHub's `gh` commands, and which of them a rule may allow outside a sandbox.

use super::{Form, RUNS_OR_READS};
use crate::call::host_of;
use crate::programs::options::{self, Parsed};
use crate::programs::{Arg, among};

pub(super) fn form_of(args: &[Arg]) -> Form {
    let word = |at: usize| args.get(at).map_or("", |arg| arg.text.as_str());
    let (group, verb) = (word(0), word(1));
    // A letter takes a value in one subcommand and none in another, so only `api` has its letters listed.
    let parsed = options::parse(if group == "api" { API } else { TEXTS }, args);
    if runs_or_reads(group, verb, &parsed, args) {
        return Form { objection: Some(RUNS_OR_READS), ..Form::default() };
    }
    let stem = match (group, verb) {
        _ if names_another_host(&parsed, args) => None,
        ("api", _) if api_comments(verb, &parsed) => Some(2),
        ("api", _) => api_only_reads(&parsed).then_some(0),
        ("search" | "status", _) | ("auth", "status") => Some(0),
        _ if among(group, READABLE) && among(verb, "view list ls diff checks status watch") => Some(0),
        ("pr" | "issue", "create" | "comment" | "edit" | "ready") if !parsed.has("--delete-last") => Some(2),
        _ => None,
    };
    Form { stem, ..Form::default() }
}

fn runs_or_reads(group: &str, verb: &str, parsed: &Parsed, args: &[Arg]) -> bool {
    // Any other first word is an alias or an extension, or changes which programs gh starts.
    let is_built_in = among(group, READABLE) || among(group, OTHER_GROUPS) || (group, verb) == ("auth", "status");
    let shows_token = group == "auth" && parsed.has("-t --show-token");
    let moves_files = among(verb, "upload download clone checkout co sync fork develop deploy-key")
        || among(group, "gist release repo") && among(verb, "create new edit");
    let opens_program = parsed.has("--web --editor") || group != "api" && verb != "list" && parsed.has("-w -e");
    // A filter can print the environment, which holds the user's tokens outside the sandbox.
    let is_filter = |at: usize| {
        let is_option = |text: &str| text.starts_with("--jq") || !text.starts_with("--") && is_letter(text, 'q');
        is_option(&args[at].text) || at > 0 && is_option(&args[at - 1].text)
    };
    let shows_environment = (0..args.len()).any(|at| is_filter(at) && names_environment(&args[at].text));
    // In `gh pr -R x checkout`, the verb is not where it is looked for.
    let hides_verb = verb.starts_with('-') && among(group, READABLE);
    !is_built_in
        || hides_verb
        || shows_token
        || moves_files
        || opens_program
        || shows_environment
        || parsed.has_separator
        || reads_a_file(group, verb, parsed, args)
}

fn is_letter(text: &str, letter: char) -> bool {
    text.strip_prefix('-').is_some_and(|rest| rest.chars().take_while(char::is_ascii_alphabetic).any(|c| c == letter))
}

fn names_environment(filter: &str) -> bool {
    let filter = filter.strip_prefix('-').and_then(|rest| rest.split_once('q')).map_or(filter, |(_, rest)| rest);
    let mut words = filter.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
    words.any(|word| among(word.split('.').next().unwrap_or(word), "env ENV"))
}

fn reads_a_file(group: &str, verb: &str, parsed: &Parsed, args: &[Arg]) -> bool {
    let is_file = |path: &&str| *path != "-";
    if group == "api" {
        let mut fields = parsed.values("-F --field").into_iter().filter_map(|field| field.split_once("=@"));
        return !parsed.is_listed()
            || parsed.values("--input").iter().any(is_file)
            || fields.any(|(_, it)| is_file(&it));
    }
    let letters = args.iter().enumerate().filter(|(_, arg)| is_letter(&arg.text, 'F'));
    let mut letters = letters.map(|(at, arg)| (arg.text.as_str(), args.get(at + 1).map(|next| next.text.as_str())));
    letters.any(|given| given != ("-F", Some("-")))
        || parsed.values("--body-file").iter().any(is_file)
        || parsed.has("--notes-file --env-file --recover --field")
        || among(verb, "create new") && parsed.has("-T --template")
}

/// Data in an address would leave for that host unasked.
fn names_another_host(parsed: &Parsed, args: &[Arg]) -> bool {
    let is_elsewhere = |text: &&str| host_of(text).is_some_and(|(host, is_plain)| !is_plain || !among(&host, HOSTS));
    // `HOST/OWNER/REPOSITORY`, and `git@HOST:OWNER/REPOSITORY`.
    let has_host = |text: &&str| text.matches('/').count() > 1 || text.contains(':');
    let after_letter = args.windows(2).filter(|pair| is_letter(&pair[0].text, 'R')).flatten();
    let mut repositories = parsed.values("--repo");
    repositories.extend(after_letter.chain(args.last().filter(|arg| is_letter(&arg.text, 'R'))).map(|arg| &*arg.text));
    if parsed.operands.first() == Some(&"repo") {
        repositories.extend(parsed.operands.get(2).filter(|name| host_of(name).is_none()));
    }
    parsed.has("--hostname -h") || repositories.iter().any(has_host) || parsed.operands.iter().any(is_elsewhere)
}

fn api_only_reads(parsed: &Parsed) -> bool {
    let methods = parsed.values("-X --method");
    let is_known_header = |header: &&str| {
        let name = header.split(':').next().unwrap_or_default().to_ascii_lowercase();
        among(&name, "accept x-github-api-version")
    };
    methods.iter().all(|method| method.eq_ignore_ascii_case("GET"))
        && parsed.values("-H --header").iter().all(is_known_header)
        && !crate::programs::effects::writes_to_github(parsed, &methods)
}

/// Whether it adds a comment, which is what `gh pr comment` cannot do in a review's thread.
fn api_comments(endpoint: &str, parsed: &Parsed) -> bool {
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    let segments: Vec<_> = endpoint.trim_start_matches('/').split('/').collect();
    let is_for_comments = match segments.as_slice() {
        ["repos", _, _, "pulls" | "issues", number, "comments"] => is_number(number),
        ["repos", _, _, "pulls", number, "comments", comment, "replies"] => is_number(number) && is_number(comment),
        _ => false,
    };
    let is_plain = !endpoint.contains(['?', '#', '%']) && !segments.contains(&"..") && !parsed.has("-H --header");
    let posts = parsed.has("-f -F --field --raw-field") && parsed.values("-X --method").iter().all(|it| *it == "POST");
    is_for_comments && is_plain && posts
}

const HOSTS: &str = "github.com api.github.com";
/// The groups whose `view` and `list` show nothing secret.
const READABLE: &str = "pr issue run repo release workflow label project gist cache ruleset org";
const OTHER_GROUPS: &str = "api search status";
const TEXTS: &str = "--title= --body= --body-file= --jq= --json= --search= --template= --repo=";
const API: &str = "i -X= --method= -f= --raw-field= -F= --field= -H= --header= -q= --jq= -t= --template= -p= --preview= \
    --input= --hostname= --cache= --paginate --slurp --include --silent";
