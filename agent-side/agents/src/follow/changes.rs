//! What a run has changed in its repository.
//!
//! The run's start is a commit, and a note of each file that differed from that commit. Git only says which files
//! differ from the commit now. They are read and compared here, so that nothing is added to the repository.

mod baseline;
mod comparison;
mod listing;
mod renames;
mod rules;
#[cfg(test)]
mod tests;
mod version;
mod work_trees;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use wicket_api::Home;
use wicket_api::ask::Source;
use wicket_pairing::conversation::Changes;

use self::baseline::Baseline;
use self::rules::Rules;
use self::work_trees::WorkTrees;
use crate::git::history::{Log, Range};
use crate::git::{self, Repository};

pub(crate) struct Tracker {
    home: Home,
    /// It decides the fleet, and so the rules.
    project: String,
    began_in: PathBuf,
    /// Or the sentence that says why there is none.
    baseline: Result<Baseline, String>,
}

/// Why the changes cannot be told, as a sentence.
struct Problem(String);

impl Tracker {
    /// `earlier` is the [`Self::baseline`] of an earlier follower of the run.
    pub(crate) fn begin(home: Home, source: Source, began_in: &Path, earlier: Option<&str>) -> Self {
        let baseline = match earlier {
            Some(earlier) => baseline::decode(earlier),
            None => Baseline::take(&home, began_in, Instant::now() + TIME_LIMIT).map_err(|error| match error {
                git::Error::NoRepository => "The run began in a folder that was in no git repository.".into(),
                error => format!("The state of the files was not noted when the run began. {error}"),
            }),
        };
        Self { home, project: source.project, began_in: began_in.into(), baseline }
    }

    /// What a later follower needs in order to compare with the same state.
    pub(crate) fn baseline(&self) -> Option<String> {
        baseline::encode(&self.baseline)
    }

    pub(crate) fn read(&mut self) -> Changes {
        self.compare().unwrap_or_else(|Problem(problem)| Changes { problem: Some(problem), ..Changes::default() })
    }

    fn compare(&self) -> Result<Changes, Problem> {
        let baseline = self.baseline.as_ref().map_err(|problem| Problem(problem.clone()))?;
        let deadline = Instant::now() + TIME_LIMIT;
        let repository = Repository::open(&self.home, &baseline.top, deadline)?;
        if repository.location().top != baseline.top {
            return Err(Problem::new("The repository in which the run began is gone."));
        }
        if let Some(commit) = &baseline.commit
            && repository.resolve(&format!("{commit}^{{tree}}"))?.is_none()
        {
            return Err(Problem::new("The commit at which the run began is no longer in the repository."));
        }
        let rules = Rules::read(&self.home, &self.project, &self.began_in, &baseline.top).ok_or_else(|| {
            Problem::new("wicket's rules cannot be read, so it cannot tell which files may be shown.")
        })?;
        if rules.hide_store_of(&repository) {
            return Err(Problem::new("The repository is kept in a folder that the policy denies reading."));
        }
        let log = commits_since(baseline, &repository)?;
        let mut work_trees = WorkTrees::compare(repository, baseline.commit.as_deref())?;
        work_trees.leave_out(|repository| rules.hide_store_of(repository));
        let comparison = comparison::compare(baseline, &work_trees, &rules, deadline)?;
        Ok(listing::list(comparison, log, deadline))
    }
}

/// Those on the branch that is checked out, and on each that the run has left, unless a branch had them at the start.
fn commits_since(baseline: &Baseline, repository: &Repository) -> Result<Log, git::Error> {
    let mut tips = repository.tips_left_since(baseline.reflog_length);
    tips.extend(repository.head()?);
    if tips.iter().all(|tip| Some(tip) == baseline.commit.as_ref()) {
        return Ok(Log::default());
    }
    let range = Range {
        tips: tips.iter().map(String::as_str).collect(),
        excluded: baseline.tips.iter().chain(&baseline.commit).map(String::as_str).collect(),
        since: baseline.other_tips_before,
    };
    repository.log(&range, MAX_COMMITS)
}

impl Problem {
    fn new(sentence: &str) -> Self {
        Self(sentence.into())
    }
}

impl From<git::Error> for Problem {
    fn from(error: git::Error) -> Self {
        Self(error.to_string())
    }
}

/// For noting the start, and for each reading. A follower waits 20 s for its last reading.
const TIME_LIMIT: Duration = Duration::from_secs(15);
/// More than anyone reads on a phone.
const MAX_COMMITS: usize = 100;
