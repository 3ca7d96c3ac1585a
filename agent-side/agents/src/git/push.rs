//! What a `git push` would push, for its prompt. It is worked out from the local refs, and no remote is asked.
//!
//! A wrong list would be worse than none. So whatever is not understood ends in a sentence that says so.

mod command;
mod options;
pub(super) mod plan;
mod remote;
mod report;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use wicket_api::Home;
use wicket_policy::Analysis;

use self::command::Push;
use self::options::Options;
use super::{Error, Location, Repository};

/// Why there is no list, as a sentence.
struct Untold(String);

/// `None` unless the command pushes. `is_understood` is false if the analysis may not be of what would really run.
pub(crate) fn preview(home: &Home, command: &str, analysis: &Analysis, is_understood: bool) -> Option<String> {
    if !command.contains("push") {
        return None;
    }
    let pushes = command::pushes(command, analysis);
    if pushes.is_empty() {
        return None;
    }
    if !is_understood {
        return Some(Untold::because("wicket is not sure where or how the command runs").0);
    }
    if pushes.len() > MAX_PUSHES {
        return Some(Untold::because("the command pushes too many times").0);
    }
    let deadline = Instant::now() + TIME_LIMIT;
    let told =
        pushes.into_iter().map(|push| push.and_then(|push| describe(home, &push, deadline)).unwrap_or_else(|it| it.0));
    let mut told: Vec<_> = told.collect();
    told.dedup();
    Some(told.join("\n\n"))
}

fn describe(home: &Home, push: &Push<'_>, deadline: Instant) -> Result<String, Untold> {
    let options = Options::parse(push.arguments)?;
    if options.is_dry_run {
        return Ok("Nothing. It is a dry run.".into());
    }
    let top = |folder: &&str| Location::of(folder.as_ref()).map(|location| location.top);
    let Some(folder) = push.folders.first().filter(|first| push.folders.iter().all(|it| top(it) == top(first))) else {
        return Err(Untold::because("it may run in one of several repositories"));
    };
    if let Some(variable) = MOVING_VARIABLES.iter().find(|name| std::env::var_os(name).is_some()) {
        return Err(Untold::because(&format!("{variable} is set")));
    }
    let repository = Repository::open(home, folder.as_ref(), deadline)?;
    let plan = plan::make(&repository, &options)?;
    Ok(report::write(&repository, &plan)?)
}

impl Untold {
    fn because(clause: &str) -> Self {
        Self(format!("This cannot be told, because {}.", wicket_pairing::text::start(clause, MAX_CLAUSE)))
    }
}

impl From<Error> for Untold {
    fn from(error: Error) -> Self {
        Self(format!("This cannot be told. {error}"))
    }
}

/// With one of these, git would use another repository or other settings than those that are read here.
const MOVING_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_CEILING_DIRECTORIES"];
/// For all the pushes of a command. The prompt waits this long at most.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_PUSHES: usize = 4;
/// Bytes. A clause may quote the command.
const MAX_CLAUSE: usize = 200;
