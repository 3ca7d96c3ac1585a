//! Commits.

use std::collections::BTreeSet;
use std::io::{Read, Seek, SeekFrom};

use wicket_api::secrets::mask_all;
use wicket_pairing::conversation::Commit;
use wicket_pairing::text;
use wicket_pairing::time::Timestamp;

use super::{Error, Repository, is_hash, open_plain_file};

/// The commits that some commits lead back to, and others do not. Each is named by its hash.
#[derive(Default)]
pub(crate) struct Range<'a> {
    pub(crate) tips: Vec<&'a str>,
    /// One that is no longer there excludes nothing.
    pub(crate) excluded: Vec<&'a str>,
    /// Also excludes what was committed before this second.
    pub(crate) since: Option<u64>,
}

/// The newest commits of a range.
#[derive(Default)]
pub(crate) struct Log {
    /// With secrets masked.
    pub(crate) commits: Vec<Commit>,
    /// How many others the range has.
    pub(crate) more: usize,
}

/// What the commits of a range change, summed over the commits. A merge counts for nothing.
#[derive(Default)]
pub(super) struct Totals {
    pub(super) files: usize,
    pub(super) added: u64,
    pub(super) removed: u64,
}

impl Repository {
    /// The commit that is checked out, unless the branch has none yet.
    pub(crate) fn head(&self) -> Result<Option<String>, Error> {
        let head = self.resolve("HEAD^{commit}")?;
        // A branch with no commit has no ref either. With a ref, it is the commit that is missing.
        if head.is_none() && !self.lines(&["rev-parse", "--revs-only", "HEAD"])?.is_empty() {
            return Err(Error::Unreadable);
        }
        Ok(head)
    }

    /// The hash of the object that a revision such as `main~2` names, if there is one.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>, Error> {
        if revision.contains(char::is_control) {
            return Ok(None);
        }
        let printed =
            self.run_with_input(&["cat-file", "--batch-check=%(objectname)"], format!("{revision}\n").as_bytes())?;
        Ok(Some(String::from_utf8_lossy(&printed).trim_end().to_owned()).filter(|it| is_hash(it)))
    }

    /// The last commits of the branches, the remotes' included, each with its second. The newest comes first.
    pub(crate) fn newest_tips(&self, count: usize) -> Result<Vec<(String, u64)>, Error> {
        let count = format!("--count={count}");
        let format = "--format=%(objectname) %(committerdate:unix)";
        let lines =
            self.lines(&["for-each-ref", "--sort=-committerdate", &count, format, "refs/heads", "refs/remotes"])?;
        Ok(lines.iter().filter_map(|line| parse_tip(line)).collect())
    }

    /// How long the record of this work tree's moves is, in bytes.
    pub(crate) fn reflog_length(&self) -> u64 {
        self.location.own.join(REFLOG).metadata().map_or(0, |file| file.len())
    }

    /// The commits that a checkout has moved away from since the record had that length.
    pub(crate) fn tips_left_since(&self, length: u64) -> Vec<String> {
        let mut added = Vec::new();
        if let Ok(mut file) = open_plain_file(&self.location.own.join(REFLOG))
            && file.seek(SeekFrom::Start(length)).is_ok()
        {
            let _ = file.take(MAX_REFLOG).read_to_end(&mut added);
        }
        String::from_utf8_lossy(&added).lines().filter_map(parse_checkout).map(String::from).collect()
    }

    pub(crate) fn log(&self, range: &Range<'_>, count: usize) -> Result<Log, Error> {
        let printed = self.walk(range, &[&format!("--max-count={count}"), LOG_FORMAT])?;
        let commits: Vec<_> = printed.lines().filter_map(parse_commit).collect();
        let total = if commits.len() < count { commits.len() } else { self.count(range)? };
        Ok(Log { more: total.saturating_sub(commits.len()), commits })
    }

    pub(super) fn totals(&self, ranges: &[Range<'_>]) -> Result<Totals, Error> {
        let mut commits = BTreeSet::new();
        for range in ranges {
            commits.extend(self.walk(range, &[])?.split_inclusive('\n').map(String::from));
        }
        if commits.len() > MAX_SUMMED {
            return Err(Error::TooLarge);
        }
        let arguments = ["diff-tree", "--stdin", "-r", "--root", "--no-commit-id", "--numstat", "-z"];
        let printed = self.run_with_input(&arguments, commits.into_iter().collect::<String>().as_bytes())?;
        Ok(parse_totals(&String::from_utf8_lossy(&printed)))
    }

    fn count(&self, range: &Range<'_>) -> Result<usize, Error> {
        self.walk(range, &["--count"])?.trim().parse().map_err(|_| Error::Unreadable)
    }

    fn walk(&self, range: &Range<'_>, options: &[&str]) -> Result<String, Error> {
        let tips = range.tips.iter().filter(|it| is_hash(it)).map(|hash| format!("{hash}\n"));
        let excluded = range.excluded.iter().filter(|it| is_hash(it)).map(|hash| format!("^{hash}\n"));
        let input: String = tips.chain(excluded).collect();
        let since = range.since.map(|second| format!("--max-age={second}"));
        let mut arguments = vec!["rev-list", "--ignore-missing", "--date-order", "--stdin"];
        arguments.extend(since.as_deref());
        arguments.extend(options);
        Ok(String::from_utf8_lossy(&self.run_with_input(&arguments, input.as_bytes())?).into_owned())
    }
}

/// A hash and a second.
pub(super) fn parse_tip(line: &str) -> Option<(String, u64)> {
    let (hash, second) = line.split_once(' ')?;
    Some((hash.to_owned(), second.parse().ok()?))
}

/// The commit that was left, if this line of a reflog is a checkout.
pub(super) fn parse_checkout(line: &str) -> Option<&str> {
    let (left, rest) = line.split_once(' ')?;
    (is_hash(left) && rest.contains("\tcheckout: moving from ")).then_some(left)
}

/// A line in [`LOG_FORMAT`].
pub(super) fn parse_commit(line: &str) -> Option<Commit> {
    let (id, rest) = line.strip_prefix('\0')?.split_once(' ')?;
    let (second, subject) = rest.split_once(' ')?;
    let subject = text::start(&mask_all(text::prefix(subject, MAX_MASKED_SUBJECT)), MAX_SUBJECT);
    let at = Timestamp(second.parse::<u64>().unwrap_or_default().saturating_mul(1000));
    is_hash(id).then(|| Commit { id: id.into(), subject, at })
}

/// What `--numstat -z` prints.
pub(super) fn parse_totals(printed: &str) -> Totals {
    let (mut paths, mut totals) = (BTreeSet::new(), Totals::default());
    for file in printed.split_terminator('\0') {
        let mut fields = file.splitn(3, '\t');
        // A binary file has dashes for its counts.
        let mut count = || fields.next().and_then(|it| it.parse::<u64>().ok()).unwrap_or_default();
        totals.added = totals.added.saturating_add(count());
        totals.removed = totals.removed.saturating_add(count());
        paths.extend(fields.next());
    }
    Totals { files: paths.len(), ..totals }
}

const REFLOG: &str = "logs/HEAD";
/// Bytes: thousands of moves.
const MAX_REFLOG: u64 = 1024 * 1024;
/// The first byte tells these lines from the headers that git puts between them.
const LOG_FORMAT: &str = "--format=%x00%h %ct %s";
/// Commits. Git compares about so many in a second.
const MAX_SUMMED: usize = 500;
/// Bytes: several times what is usual.
const MAX_SUBJECT: usize = 200;
/// So that a secret which begins in the part that is shown is seen whole.
const MAX_MASKED_SUBJECT: usize = 1000;
