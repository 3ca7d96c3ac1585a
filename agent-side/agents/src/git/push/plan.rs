//! Which refs of the remote a push would set, by git's rules for refspecs and defaults.

use super::Untold;
use super::options::Options;
use super::remote::{BRANCHES, Refs, Remote, TAGS, fetched_from, rename};
use crate::git::settings::Settings;
use crate::git::{Error, Repository};

pub(super) struct Plan {
    pub(super) remote: Remote,
    pub(super) updates: Vec<Update>,
    pub(super) mirrors: bool,
    pub(super) follows_tags: bool,
}

#[derive(PartialEq)]
pub(super) struct Update {
    /// The full name of the remote's ref.
    pub(super) target: String,
    /// The hash that it is set to. Without one, it is deleted.
    pub(super) new: Option<String>,
    pub(super) is_forced: bool,
}

struct Planner<'a> {
    repository: &'a Repository,
    settings: &'a Settings,
    local: &'a Refs,
    remote: &'a Remote,
    /// The short name of the branch that is checked out.
    branch: Option<&'a str>,
}

pub(super) fn make(repository: &Repository, options: &Options<'_>) -> Result<Plan, Untold> {
    let settings = &repository.settings;
    if settings.may_lack(repository, &["push", "remote", "branch", "submodule"])? {
        return Err(Untold::because("git's settings for pushing are in an included file"));
    }
    let recurses = settings.get("push.recursesubmodules").map(|mode| !["check", "no", "false"].contains(&mode));
    let recurses = recurses.or(settings.is_on("submodule.recurse")) == Some(true);
    if recurses && repository.location.top.join(".gitmodules").exists() {
        return Err(Untold::because("git is set to push submodules too"));
    }

    let (local, branch) = parse_refs(&repository.lines(&["for-each-ref", REF_FORMAT])?);
    let remote = Remote::choose(settings, options.remote, branch.as_deref(), &local)?;
    let planner = Planner { repository, settings, local: &local, remote: &remote, branch: branch.as_deref() };
    let mirrors = options.mirrors || settings.is_on(&format!("remote.{}.mirror", remote.name)) == Some(true);
    let mut updates = if mirrors { planner.mirror(options)? } else { planner.updates(options)? };
    for update in &mut updates {
        let is_leased = options.leased.iter().any(|name| full_names(name).contains(&update.target));
        update.is_forced |= options.is_forced || is_leased;
    }
    updates.sort_by(|one, other| one.target.cmp(&other.target));
    updates.dedup();
    if updates.windows(2).any(|pair| pair[0].target == pair[1].target) {
        return Err(Untold::because("it names one target twice"));
    }
    let follows_tags = options.follows_tags.or(settings.is_on("push.followtags")) == Some(true);
    Ok(Plan { remote, updates, mirrors, follows_tags })
}

/// All refs, and the short name of the branch that is checked out.
pub(in crate::git) fn parse_refs(lines: &[String]) -> (Refs, Option<String>) {
    let (mut refs, mut branch) = (Refs::new(), None);
    for line in lines {
        let mut fields = line.split(' ');
        let (Some(hash), Some(name)) = (fields.next(), fields.next()) else { continue };
        if fields.next() == Some("*") {
            branch = name.strip_prefix(BRANCHES).map(String::from);
        }
        refs.insert(name.into(), hash.into());
    }
    (refs, branch)
}

impl Planner<'_> {
    fn mirror(&self, options: &Options<'_>) -> Result<Vec<Update>, Untold> {
        if !options.refspecs.is_empty() || options.all_branches || options.all_tags || options.deletes {
            return Err(conflict());
        }
        let gone = self.remote.branches.keys().filter(|name| !self.local.contains_key(*name));
        let deletions = gone.map(|name| Update { target: name.clone(), new: None, is_forced: true });
        Ok(deletions.chain(self.by_pattern("refs/*", "refs/*", true)).collect())
    }

    fn updates(&self, options: &Options<'_>) -> Result<Vec<Update>, Untold> {
        let names_refs = !options.refspecs.is_empty();
        if options.all_branches {
            let has_more = names_refs || options.all_tags || options.deletes;
            return if has_more { Err(conflict()) } else { Ok(self.by_pattern("refs/heads/*", "refs/heads/*", false)) };
        }
        if options.deletes && (!names_refs || options.all_tags) {
            return Err(conflict());
        }
        let configured = self.settings.all(&format!("remote.{}.push", self.remote.name));
        if !names_refs && !options.all_tags && configured.is_empty() {
            return self.by_default();
        }
        let mut updates =
            if options.all_tags { self.by_pattern("refs/tags/*", "refs/tags/*", false) } else { Vec::new() };
        if !names_refs && !options.all_tags {
            for refspec in configured.iter().take(MAX_REFSPECS + 1) {
                updates.append(&mut self.by_refspec(refspec)?);
            }
        }
        if options.refspecs.len().max(configured.len()) > MAX_REFSPECS {
            return Err(Untold::because("it has too many refspecs"));
        }
        let mut words = options.refspecs.iter();
        while let Some(word) = words.next() {
            let name =
                if *word == "tag" { format!("{TAGS}{}", words.next().ok_or_else(conflict)?) } else { (*word).into() };
            let refspec = match name.contains(':') {
                true if options.deletes => return Err(conflict()),
                false if options.deletes => format!(":{name}"),
                true => name,
                false if configured.is_empty() => self.with_upstream(name),
                false => return Err(Untold::because("the remote's settings may send the branch elsewhere")),
            };
            updates.append(&mut self.by_refspec(&refspec)?);
        }
        Ok(updates)
    }

    fn by_default(&self) -> Result<Vec<Update>, Untold> {
        let mode = self.settings.get("push.default").unwrap_or("simple");
        match mode {
            "matching" => return self.by_refspec(":"),
            "nothing" => return Err(refusal("push.default is `nothing`")),
            _ => {}
        }
        let branch = self.branch.ok_or_else(|| refusal("no branch with a commit is checked out"))?;
        let own = format!("{BRANCHES}{branch}");
        let is_fetched_from = fetched_from(self.settings, self.branch) == self.remote.name;
        let upstream = || match self.upstream_of(branch) {
            Some(upstream) => Ok(upstream),
            None if self.settings.is_on("push.autosetupremote") == Some(true) => Ok(own.as_str()),
            None => Err(refusal("the branch has no upstream")),
        };
        let target = match mode {
            "current" => &own,
            "simple" if !is_fetched_from || upstream()? == own => &own,
            "simple" => return Err(refusal("the branch's upstream has another name")),
            "upstream" | "tracking" if is_fetched_from => upstream()?,
            "upstream" | "tracking" => return Err(refusal("the branch's upstream is on another remote")),
            _ => return Err(Untold::because("wicket does not know this push.default")),
        };
        self.by_refspec(&format!("{own}:{target}"))
    }

    /// With `push.default=upstream`, even a branch that is named goes to its upstream.
    fn with_upstream(&self, name: String) -> String {
        let follows_upstream = matches!(self.settings.get("push.default"), Some("upstream" | "tracking"));
        let branch = name.strip_prefix(BRANCHES).or(name.strip_prefix("heads/")).unwrap_or(&name);
        match self.upstream_of(branch).filter(|_| follows_upstream) {
            Some(upstream) => format!("{name}:{upstream}"),
            None => name,
        }
    }

    fn upstream_of(&self, branch: &str) -> Option<&str> {
        self.settings.get(&format!("branch.{branch}.remote"))?;
        let merged = self.settings.all(&format!("branch.{branch}.merge"));
        merged.first().copied().filter(|_| merged.len() == 1)
    }

    fn by_refspec(&self, refspec: &str) -> Result<Vec<Update>, Untold> {
        let (sides, is_forced) = refspec.strip_prefix('+').map_or((refspec, false), |rest| (rest, true));
        let unclear = || Untold::because(&format!("wicket cannot tell what `{refspec}` stands for"));
        let (source, target) = sides.rsplit_once(':').map_or((sides, None), |(source, target)| (source, Some(target)));
        if sides == ":" {
            let mut updates = self.by_pattern("refs/heads/*", "refs/heads/*", is_forced);
            if !updates.iter().all(|update| self.remote.is_tracked(&update.target)) {
                return Err(Untold::because("it pushes the branches that the remote has, and not all are fetched"));
            }
            updates.retain(|update| self.remote.branches.contains_key(&update.target));
            return Ok(updates);
        }
        if sides.contains('*') {
            let target = target.unwrap_or(source);
            let is_pattern = |side: &str| side.starts_with("refs/") && side.matches('*').count() == 1;
            let is_whole = is_pattern(source) && is_pattern(target);
            return is_whole.then(|| self.by_pattern(source, target, is_forced)).ok_or_else(unclear);
        }
        if sides.starts_with('^') {
            return Err(unclear());
        }
        let (name, new) = match source {
            "" => (None, None),
            _ => self.find_source(source)?.map(|(name, hash)| (name, Some(hash))).ok_or_else(unclear)?,
        };
        let target = match target {
            Some(target) => self.find_target(target, name.as_deref(), new.is_none()),
            None => name,
        };
        Ok(vec![Update { target: target.ok_or_else(unclear)?, new, is_forced }])
    }

    fn by_pattern(&self, source: &str, target: &str, is_forced: bool) -> Vec<Update> {
        let update = |(name, hash): (&String, &String)| {
            Some(Update { target: rename(name, source, target)?, new: Some(hash.clone()), is_forced })
        };
        self.local.iter().filter_map(update).collect()
    }

    /// The full name of the ref that the source is, if it is one, and its hash.
    fn find_source(&self, source: &str) -> Result<Option<(Option<String>, String)>, Error> {
        let mut named = full_names(source).into_iter().filter_map(|name| self.local.get_key_value(&name));
        match (named.next(), named.next()) {
            (Some((name, hash)), None) => Ok(Some((Some(name.clone()), hash.clone()))),
            (Some(_), Some(_)) => Ok(None),
            // These depend on settings, a reflog or the index, which the git that is run here lacks.
            _ if source.contains("@{") || source.contains(':') => Ok(None),
            _ => {
                let branch = self.branch.filter(|_| source == "HEAD" || source == "@");
                let name = branch.map(|branch| format!("{BRANCHES}{branch}"));
                Ok(self.repository.resolve(source)?.map(|hash| (name, hash)))
            }
        }
    }

    /// A short name means the remote's ref of that name. If there is none, it is of the same kind as the source.
    fn find_target(&self, target: &str, source: Option<&str>, deletes: bool) -> Option<String> {
        if target.starts_with("refs/") {
            return Some(target.into());
        }
        if ["", "HEAD"].contains(&target) || target.starts_with("tags/") || target.starts_with("heads/") {
            return None;
        }
        let (branch, tag) = (format!("{BRANCHES}{target}"), format!("{TAGS}{target}"));
        match (self.remote.branches.contains_key(&branch), self.local.contains_key(&tag)) {
            (true, true) => None,
            (true, false) => Some(branch),
            (false, is_tag) if deletes => Some(if is_tag { tag } else { branch }),
            (false, false) if source?.starts_with(BRANCHES) => Some(branch),
            (false, _) => source?.starts_with(TAGS).then_some(tag),
        }
    }
}

/// What a short name may stand for.
fn full_names(name: &str) -> [String; 4] {
    ["", "refs/", TAGS, BRANCHES].map(|start| format!("{start}{name}"))
}

fn refusal(clause: &str) -> Untold {
    Untold(format!("Git should refuse this push, because {clause}."))
}

fn conflict() -> Untold {
    Untold::because("its options and refs do not go together")
}

const REF_FORMAT: &str = "--format=%(objectname) %(refname) %(HEAD)";
/// Each may take a call of git.
const MAX_REFSPECS: usize = 64;
