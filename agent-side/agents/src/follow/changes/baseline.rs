//! What the repository was like when the run began.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};
use wicket_api::Home;
use wicket_pairing::time::Timestamp;

use super::version::{Room, Version};
use super::work_trees::WorkTrees;
use crate::git::{Error, Repository};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    /// The top of the work tree.
    pub(super) top: PathBuf,
    /// The commit that was checked out, unless the branch had none.
    pub(super) commit: Option<String>,
    /// The start of the hash of the last commit of each of the newest branches.
    pub(super) tips: Vec<String>,
    /// If there were more branches: their commits were all made before this second.
    pub(super) other_tips_before: Option<u64>,
    pub(super) reflog_length: u64,
    /// The files that differed from the commit. One that had been deleted has no version.
    pub(super) files: BTreeMap<PathBuf, Option<Version>>,
}

impl Baseline {
    pub(super) fn take(home: &Home, folder: &Path, deadline: Instant) -> Result<Self, Error> {
        let is_empty = || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        let repository = match Repository::open(home, folder, deadline) {
            // If the run makes a repository here, all of it is the run's.
            Err(Error::NoRepository) if is_empty() => {
                return Ok(Self { top: folder.canonicalize()?, ..Self::default() });
            }
            opened => opened?,
        };
        let (top, commit) = (repository.location().top.clone(), repository.head()?);
        let reflog_length = repository.reflog_length();
        let newest = repository.newest_tips(MAX_TIPS + 1)?;
        let now = Timestamp::from(SystemTime::now()).seconds();
        let other_tips_before = newest.get(MAX_TIPS).map(|(_, second)| now.min(second.saturating_add(1)));
        let tips = newest.iter().take(MAX_TIPS).filter_map(|(hash, _)| hash.get(..TIP_DIGITS)).map(String::from);

        let work_trees = WorkTrees::compare(repository, commit.as_deref())?;
        if work_trees.files.len() > MAX_FILES {
            return Err(Error::TooLarge);
        }
        // Tracked files get the room first, since the run is likelier to edit them.
        let (tracked, untracked): (Vec<_>, Vec<_>) = work_trees.files.iter().partition(|(_, entry)| entry.is_some());
        let mut room = Room::new(MAX_KEPT_BYTES, MAX_KEPT_FILES);
        let mut files = BTreeMap::new();
        for (path, _) in tracked.into_iter().chain(untracked) {
            if Instant::now() >= deadline {
                return Err(Error::TooSlow);
            }
            files.insert(path.clone(), work_trees.on_disk(path, &mut room));
        }
        Ok(Self { top, commit, tips: tips.collect(), other_tips_before, reflog_length, files })
    }

    /// The same without the files' contents, unless there are too many files to store.
    fn summary(&self) -> Option<Self> {
        let fingerprint =
            |(path, version): (&PathBuf, &Option<Version>)| (path.clone(), version.as_ref().map(Version::fingerprint));
        (self.files.len() < MAX_ENCODED).then(|| Self {
            top: self.top.clone(),
            commit: self.commit.clone(),
            tips: self.tips.clone(),
            files: self.files.iter().map(fingerprint).collect(),
            ..*self
        })
    }
}

/// For a later follower. A failure is passed on too, or that follower would take its own start for the run's.
pub(super) fn encode(baseline: &Result<Baseline, String>) -> Option<String> {
    let summary = match baseline {
        Ok(baseline) => baseline.summary().ok_or(NOT_KEPT),
        Err(problem) => Err(problem.as_str()),
    };
    let encoded = serde_json::to_string(&summary).ok().filter(|encoded| encoded.len() < MAX_ENCODED);
    encoded.or_else(|| serde_json::to_string(&Err::<(), _>(NOT_KEPT)).ok())
}

pub(super) fn decode(encoded: &str) -> Result<Baseline, String> {
    serde_json::from_str(encoded).unwrap_or_else(|_| Err("The note of how the run began cannot be read.".into()))
}

const NOT_KEPT: &str = "The run was taken up again, and too many files were uncommitted at its start for wicket to \
    remember. Its changes cannot be told from the earlier ones.";
/// Bytes. It is stored with each batch of the log, and holds about 50 files.
const MAX_ENCODED: usize = 4096;
const MAX_TIPS: usize = 20;
const TIP_DIGITS: usize = 16;
/// Uncommitted files: a folder of dependencies that nothing ignores.
const MAX_FILES: usize = 100_000;
/// The follower keeps the contents of uncommitted files for as long as it runs. Later edits of others have no diff.
const MAX_KEPT_BYTES: u64 = 8 * 1024 * 1024;
const MAX_KEPT_FILES: usize = 1000;
