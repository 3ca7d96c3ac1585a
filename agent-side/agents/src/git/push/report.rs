//! Puts the plan of a push into words, with the commits that it sends and those that it loses.

use wicket_pairing::text;

use super::plan::{Plan, Update};
use super::remote::{BRANCHES, TAGS};
use crate::git::history::{Log, Range, Totals};
use crate::git::{Error, Repository};

struct Report<'a> {
    repository: &'a Repository,
    plan: &'a Plan,
    lines: Vec<String>,
    /// The ranges whose commits are listed as sent.
    sent: Vec<Range<'a>>,
    /// For each list.
    max_commits: usize,
}

pub(super) fn write(repository: &Repository, plan: &Plan) -> Result<String, Error> {
    let remote = &plan.remote;
    let (tracked, untracked): (Vec<_>, Vec<_>) = plan.updates.iter().partition(|it| remote.is_tracked(&it.target));
    let differs = |update: &&Update| update.new.is_none() || update.new.as_ref() != remote.branches.get(&update.target);
    let mut changed: Vec<_> = tracked.iter().copied().filter(differs).collect();
    // What can lose commits comes first, since the list may be cut.
    changed.sort_by_key(|it| (it.new.is_some(), !it.is_forced, !remote.branches.contains_key(&it.target)));
    let max_commits = if changed.len() > 1 { MAX_COMMITS_OF_SEVERAL } else { MAX_COMMITS };
    let mut report = Report { repository, plan, lines: Vec::new(), sent: Vec::new(), max_commits };

    for update in changed.iter().take(MAX_BRANCHES) {
        report.add_branch(update)?;
    }
    if let Some(rest) = changed.get(MAX_BRANCHES..).filter(|rest| !rest.is_empty()) {
        let deleted = rest.iter().filter(|update| update.new.is_none()).count();
        let forced = rest.iter().filter(|update| update.new.is_some() && update.is_forced).count();
        report.lines.push(format!("Not listed: {} more, {deleted} deleted and {forced} forced.", rest.len()));
    }
    report.add_untracked(&untracked)?;
    if report.lines.is_empty() {
        report.lines.push(match tracked[..] {
            [only] => format!("Nothing: {} is up to date.", report.place(only)),
            _ => format!("Nothing: {} is up to date.", name(&remote.name)),
        });
    }
    report.add_totals();
    report.add_cautions();
    Ok(report.lines.join("\n"))
}

impl<'a> Report<'a> {
    fn add_branch(&mut self, update: &'a Update) -> Result<(), Error> {
        let (place, branches) = (self.place(update), &self.plan.remote.branches);
        let range = |tip: &'a String, excluded: Vec<&'a str>| Range { tips: vec![tip], excluded, since: None };
        match (branches.get(&update.target), &update.new) {
            (None, None) => self.lines.push(format!("Deletes {place}, which is not known to exist.")),
            (Some(old), None) => {
                let is_deleted = |name: &str| self.plan.updates.iter().any(|it| it.target == name && it.new.is_none());
                let kept = branches.iter().filter(|(name, _)| !is_deleted(name)).map(|(_, hash)| hash.as_str());
                let lost = self.log(&range(old, kept.collect()))?;
                self.add_list(
                    format!("Deletes {place}, and with it {} on no other branch there", commits(&lost)),
                    lost,
                );
            }
            (None, Some(new)) => {
                let sent = range(new, branches.values().map(String::as_str).collect());
                let log = self.log(&sent)?;
                self.add_list(format!("{} to {place}, a new branch", commits(&log)), log);
                self.sent.push(sent);
                if update.is_forced {
                    self.lines.push("It is forced, so it replaces any such branch that is not known here.".into());
                }
            }
            (Some(old), Some(new)) => {
                let (sent, lost) = (range(new, vec![old]), self.log(&range(old, vec![new]))?);
                let log = self.log(&sent)?;
                self.add_list(format!("{} to {place}", commits(&log)), log);
                self.sent.push(sent);
                match (lost.commits.is_empty(), update.is_forced) {
                    (true, true) => self.lines.push("It is forced, and loses no commit that is known here.".into()),
                    (true, false) => {}
                    (false, true) => {
                        self.add_list(format!("It is forced, so {place} would lose {}", commits(&lost)), lost)
                    }
                    (false, false) => {
                        let lacking = commits(&lost);
                        self.lines.push(format!("Git should refuse it, because it lacks {lacking} that {place} has."));
                    }
                }
            }
        }
        Ok(())
    }

    /// Tags, and any other ref of which a fetch keeps no record.
    fn add_untracked(&mut self, updates: &[&'a Update]) -> Result<(), Error> {
        let remote = name(&self.plan.remote.name);
        let (set, deleted): (Vec<&Update>, Vec<&Update>) = updates.iter().partition(|update| update.new.is_some());
        if !deleted.is_empty() {
            self.lines.push(format!("Deletes on {remote}: {}.", names(&deleted)));
        }
        if set.is_empty() {
            return Ok(());
        }
        let overwrites = if set.iter().any(|update| update.is_forced) { ", and it is forced" } else { "" };
        self.lines.push(format!("Sets on {remote}: {}. What is there now is not known{overwrites}.", names(&set)));
        let sent = Range {
            tips: set.iter().filter_map(|update| update.new.as_deref()).collect(),
            excluded: self.plan.remote.branches.values().map(String::as_str).collect(),
            since: None,
        };
        let log = self.log(&sent)?;
        self.add_list(format!("That takes {} on no known branch of {remote}", commits(&log)), log);
        self.sent.push(sent);
        Ok(())
    }

    /// It names no file, so none that the policy denies is named.
    fn add_totals(&mut self) {
        match self.repository.totals(&self.sent) {
            Ok(Totals { files: 0, .. }) => {}
            Ok(Totals { files, added, removed }) => {
                self.lines
                    .push(format!("{} changed by the commits sent, +{added} -{removed}.", counted(files, "file")));
            }
            Err(_) => self.lines.push("The changed files could not be counted.".into()),
        }
    }

    fn add_cautions(&mut self) {
        let remote = name(&self.plan.remote.name);
        if self.plan.mirrors {
            self.lines.push(format!("As a mirror, it also deletes every tag or other ref that only {remote} has."));
        }
        if self.plan.follows_tags {
            self.lines.push(format!("Annotated tags on these branches go too, if {remote} lacks them."));
        }
        if self.plan.remote.has_push_address {
            self.lines.push(format!("It goes to an address that {remote} is not fetched from."));
        }
        if self.plan.remote.branches.is_empty() {
            self.lines
                .push(format!("No branch has been fetched from {remote}, so it may have more than is known here."));
        }
        self.lines.push("All as of the last fetch.".into());
    }

    fn add_list(&mut self, heading: String, log: Log) {
        self.lines.push(heading + if log.commits.is_empty() { "." } else { ":" });
        self.lines.extend(log.commits.iter().map(|it| format!("  {} {}", it.id, text::visible_line(&it.subject))));
        if log.more > 0 {
            self.lines.push(format!("  and {} more", log.more));
        }
    }

    fn log(&self, range: &Range<'_>) -> Result<Log, Error> {
        self.repository.log(range, self.max_commits)
    }

    /// Such as `origin/main`.
    fn place(&self, update: &Update) -> String {
        format!(
            "{}/{}",
            name(&self.plan.remote.name),
            name(update.target.strip_prefix(BRANCHES).unwrap_or(&update.target))
        )
    }
}

fn names(updates: &[&Update]) -> String {
    let short = |update: &&Update| match (update.target.strip_prefix(TAGS), update.target.strip_prefix(BRANCHES)) {
        (Some(tag), _) => format!("tag {}", name(tag)),
        (_, Some(branch)) => format!("branch {}", name(branch)),
        _ => name(&update.target),
    };
    let mut names: Vec<_> = updates.iter().take(MAX_NAMES).map(short).collect();
    names.extend((updates.len() > MAX_NAMES).then(|| format!("and {} more", updates.len() - MAX_NAMES)));
    names.join(", ")
}

/// A name from the command or the settings must not start a line of its own.
fn name(name: &str) -> String {
    text::visible_line(&text::start(name, MAX_NAME))
}

fn commits(log: &Log) -> String {
    counted(log.commits.len() + log.more, "commit")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// These keep the text to about a screen or two of a phone.
const MAX_COMMITS: usize = 20;
const MAX_COMMITS_OF_SEVERAL: usize = 5;
const MAX_BRANCHES: usize = 8;
const MAX_NAMES: usize = 10;
/// Bytes.
const MAX_NAME: usize = 200;
