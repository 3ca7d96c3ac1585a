//! `policy`.

mod edit;
mod list;
mod spelling;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};
use wicket_api::{Home, project_of};
use wicket_daemon::admin::{self, Checked, HeldRule, RulePlace, SampleCall};
use wicket_daemon::policy::{self, Call, Judgement, Verdict};
use wicket_pairing::activity::AddedRule;
use wicket_pairing::prompt::Flag;
use wicket_pairing::text::{self, visible_line};

use crate::format;
use crate::output::{self, Output};
use crate::process::current_folder;

#[derive(Subcommand)]
pub(crate) enum PolicyCommand {
    /// List the rules, your own first. This is also what `wicket policy` alone does
    List {
        /// Also list wicket's default rules, which a terminal otherwise gets only a count of
        #[arg(long)]
        all: bool,
    },
    /// Open the rules in your editor. They are checked before they apply
    Edit,
    /// Explain the verdict on a call made in the current folder
    Check {
        #[command(flatten)]
        call: CallToCheck,
        /// The fleet to judge it in [default: the current folder's]
        #[arg(long, value_name = "NAME")]
        fleet: Option<String>,
    },
    /// Add a rule
    Add {
        list: List,
        #[command(flatten)]
        rule: Rule,
    },
    /// Remove a rule
    Remove {
        #[command(flatten)]
        rule: Rule,
        /// The one run that it is for: its id, or the start of that
        #[arg(long, value_name = "ID", allow_hyphen_values = true, conflicts_with_all = ["fleet", "project"])]
        run: Option<String>,
    },
    /// Suggest rules for what was allowed again and again
    Suggest,
    /// Print the policy that wicket starts with
    Defaults,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct CallToCheck {
    /// A shell command, in quotes. It is not run
    #[arg(value_name = "COMMAND")]
    text: Option<String>,
    /// The same, for a command that may start with a dash
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    command: Option<String>,
    /// Reading this file
    #[arg(long, value_name = "PATH")]
    read: Option<PathBuf>,
    /// Changing this file
    #[arg(long, value_name = "PATH")]
    edit: Option<PathBuf>,
    /// Fetching this address
    #[arg(long, value_name = "URL")]
    fetch: Option<String>,
    /// Calling any other tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
}

#[derive(Args)]
pub(crate) struct Rule {
    /// Such as 'Bash(npm test *)'
    rule: String,
    /// The one fleet that it is for [default: all]
    #[arg(long, value_name = "NAME")]
    fleet: Option<String>,
    /// The one project that it is for: the folder where its runs begin
    #[arg(long, value_name = "DIR", conflicts_with = "fleet")]
    project: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum List {
    Allow,
    Ask,
    Deny,
}

pub(super) fn run(home: &Home, command: Option<PolicyCommand>, out: Output) -> Result<()> {
    match command.unwrap_or(PolicyCommand::List { all: false }) {
        PolicyCommand::List { all } => list::run(home, all, out)?,
        PolicyCommand::Edit => edit::run(home, out)?,
        PolicyCommand::Check { call, fleet } => check(home, call, fleet, out)?,
        PolicyCommand::Add { list, rule: Rule { rule, fleet, project } } => {
            let verdict = match list {
                List::Allow => Verdict::Allow,
                List::Ask => Verdict::Ask,
                List::Deny => Verdict::Deny,
            };
            if let Some(folder) = &project {
                ensure!(
                    folder.is_dir(),
                    "{} is not a folder. Give --project the folder where its runs begin.",
                    folder.display()
                );
            }
            let project = project.as_deref().map(project_folder).transpose()?;
            let place_flag = place_flag(fleet.as_deref(), project.as_deref());
            let warning = spelling::check(&rule, verdict, &place_flag)?;
            admin::add_rules(home, place(fleet.clone(), project.clone()), verdict, vec![rule.clone()])?;
            out.tell(
                json!({ "list": verdict, "fleet": fleet, "project": project, "rule": rule }),
                format!("Added: {} {rule}", verdict.as_str()),
            );
            if let Some(warning) = warning {
                output::print_error(warning);
            }
        }
        PolicyCommand::Remove { rule: Rule { rule, fleet, project }, run } => {
            let project = project.as_deref().map(project_folder).transpose()?;
            let removed = match run {
                Some(run) => admin::remove_run_rule(home, run, rule)?,
                None => admin::remove_rule(home, place(fleet, project), rule)?,
            };
            for rule in removed {
                let only_in = format::rules::narrower_place(&rule).map(|place| format!("  in {place}"));
                let text = format!("Removed: {} {}{}", rule.verdict.as_str(), rule.rule, only_in.unwrap_or_default());
                out.tell(describe(&rule), text);
            }
        }
        PolicyCommand::Suggest => suggest(home, out)?,
        PolicyCommand::Defaults => out.tell(json!({ "text": policy::DEFAULTS }), policy::DEFAULTS.trim_end()),
    }
    Ok(())
}

fn place(fleet: Option<String>, project: Option<String>) -> RulePlace {
    project.map(RulePlace::Project).or(fleet.map(RulePlace::Fleet)).unwrap_or(RulePlace::All)
}

/// The folder may be gone, and still have rules to remove.
fn project_folder(given: &Path) -> Result<String> {
    let absolute: PathBuf = std::path::absolute(given)?.components().collect();
    Ok(project_of(&absolute))
}

fn check(home: &Home, call: CallToCheck, fleet: Option<String>, out: Output) -> Result<()> {
    let CallToCheck { text, command, read, edit, fetch, tool } = call;
    let command = command.or(text);
    let folder = current_folder()?;
    // A real call shows a file by its whole path.
    let path = read.as_ref().or(edit.as_ref()).map(|path| folder.join(path).to_string_lossy().into_owned());
    let subject = command.clone().or(path).or(fetch.clone()).or(tool.clone()).unwrap_or_default();
    let is_command = command.is_some();
    let call = (command.map(|command| Call::Shell { command }))
        .or(read.map(|path| Call::Read { path }))
        .or(edit.map(|path| Call::Edit { writes: vec![path], deletes: Vec::new() }))
        .or(fetch.map(|url| Call::Fetch { url }))
        .unwrap_or(Call::tool(&tool.unwrap_or_default()));
    let analysis = policy::analyse(&call, &policy::call_context(home, &folder, &folder));
    let mut flags = policy::flags(&analysis);
    if text::has_hidden(&subject) {
        flags.insert(0, Flag::HiddenCharacters);
    }
    let sample = SampleCall { analysis, subject, is_command };
    let Checked { fleet, judgement, guard, always, offers, sandboxed_offers } =
        admin::check(home, sample, fleet, project_of(&folder))?;
    let Judgement { verdict, must_ask, sandboxed, .. } = judgement;
    out.data(json!({
        "verdict": verdict, "parts": judgement.parts, "flags": flags, "fleet": fleet, "reason": judgement.reason,
        "rules": judgement.rules, "guard": guard, "must_ask": must_ask, "always": always,
        "sandboxed": sandboxed, "offers": offers, "sandboxed_offers": sandboxed_offers,
    }));
    out.say(format!("{}, in the fleet {fleet}. In guard mode: {}.", verdict.as_str().to_uppercase(), guard.as_str()));
    out.say(format!("In the sandbox: {}.", sandboxed.as_str()));
    if must_ask {
        out.say("It never runs unasked, even when prompts are skipped and guard mode is off.");
    }
    out.say("");
    for part in &judgement.parts {
        out.say(format!("  {:<5}  {}", part.verdict.as_str(), visible_line(&part.text)));
        out.say(format!("         {}", visible_line(&part.why)));
    }
    for flag in flags.iter() {
        out.say(format!("! {}", flag.warning()));
    }
    for (place, offers) in [("", offers), (" in the sandbox", sandboxed_offers)] {
        if !offers.is_empty() {
            out.say(format!("\n\"Allow always\" would offer{place}:"));
        }
        for offer in offers {
            out.say(format!("  {}: {}", offer.label, visible_line(&offer.rules.join(", "))));
        }
    }
    Ok(())
}

fn suggest(home: &Home, out: Output) -> Result<()> {
    let suggestions = admin::suggestions(home)?;
    if suggestions.is_empty() {
        out.say("Nothing has been allowed often enough lately to suggest a rule.");
    }
    for (AddedRule { fleet, project, rule, .. }, times) in suggestions {
        out.data(json!({ "fleet": fleet, "project": project, "rule": rule, "times": times }));
        let scope = place_flag(fleet.as_deref(), project.as_deref());
        out.say(format!(
            "wicket policy add allow {}{scope}   # allowed {}",
            quoted(&rule),
            format::count(times, "time")
        ));
    }
    Ok(())
}

/// The flag that gives a rule its place, after a space. Empty for all fleets.
fn place_flag(fleet: Option<&str>, project: Option<&str>) -> String {
    let in_project = project.map(|project| format!(" --project {}", quoted(project)));
    in_project.or(fleet.map(|fleet| format!(" --fleet {fleet}"))).unwrap_or_default()
}

/// One word for a shell.
fn quoted(text: &str) -> String {
    format!("'{}'", visible_line(text).replace('\'', r"'\''"))
}

fn describe(HeldRule { fleet, project, run, verdict, rule, line, added_by }: &HeldRule) -> Value {
    json!({ "list": verdict, "fleet": fleet, "project": project, "run": run, "rule": rule, "line": line, "added_by": added_by })
}

pub(super) const EXAMPLES: &str = "Examples:
  wicket policy check 'npm test'
  wicket policy add allow 'Bash(npm test *)'
  wicket policy add deny 'Read(secrets/**)' --fleet work
  wicket policy edit";
