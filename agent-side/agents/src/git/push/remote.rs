//! A remote, as the last fetch or push has left it in the local refs.

use std::collections::{BTreeMap, BTreeSet};

use super::Untold;
use crate::git::settings::Settings;

/// Each ref by its full name, with the hash of its object.
pub(super) type Refs = BTreeMap<String, String>;

pub(super) struct Remote {
    pub(super) name: String,
    /// Its branches, by the names that they have there.
    pub(super) branches: Refs,
    /// Whether a push goes to an address that a fetch does not use.
    pub(super) has_push_address: bool,
    /// The patterns of the branches that a fetch takes.
    fetched: Vec<String>,
}

impl Remote {
    /// The one that the command names, or else the one that git would choose for the branch.
    pub(super) fn choose(
        settings: &Settings,
        named: Option<&str>,
        branch: Option<&str>,
        local: &Refs,
    ) -> Result<Self, Untold> {
        let of_branch = branch.and_then(|branch| settings.get(&format!("branch.{branch}.pushremote")));
        let name = named.or(of_branch).or_else(|| settings.get("remote.pushdefault"));
        let name = name.unwrap_or_else(|| fetched_from(settings, branch));
        let setting = |key: &str| settings.all(&format!("remote.{name}.{key}"));
        let (addresses, push_addresses) = (setting("url"), setting("pushurl"));
        if addresses.is_empty() {
            return Err(Untold::because("it goes to no remote of this repository, so nothing is known of that place"));
        }
        let mut rewritten =
            settings.names().filter(|it| it.ends_with(".pushinsteadof")).flat_map(|it| settings.all(it));
        let is_rewritten = rewritten.any(|start| addresses[0].starts_with(start));
        let has_push_address =
            is_rewritten || addresses.len() > 1 || push_addresses.iter().any(|it| *it != addresses[0]);
        let mut remote = Self { name: name.into(), branches: Refs::new(), has_push_address, fetched: Vec::new() };
        for refspec in setting("fetch") {
            if refspec.starts_with('^') {
                return Err(Untold::because("the remote's settings leave branches out of a fetch"));
            }
            // A ref that is fetched to another place can be changed here, and so says nothing of the remote.
            let sides = refspec.trim_start_matches('+').split_once(':');
            let Some((there, here)) = sides.filter(|(_, here)| here.starts_with("refs/remotes/")) else { continue };
            let found = local.iter().filter_map(|(name, hash)| Some((rename(name, here, there)?, hash.clone())));
            remote.branches.extend(found.filter(|(name, _)| name.starts_with(BRANCHES) && name != "refs/heads/HEAD"));
            remote.fetched.push(there.into());
        }
        Ok(remote)
    }

    /// Whether a fetch would have noted this ref, if the remote had it.
    pub(super) fn is_tracked(&self, name: &str) -> bool {
        name.starts_with(BRANCHES) && self.fetched.iter().any(|pattern| rename(name, pattern, pattern).is_some())
    }
}

/// The name of the remote that the branch is fetched from.
pub(super) fn fetched_from<'a>(settings: &'a Settings, branch: Option<&str>) -> &'a str {
    let remotes: BTreeSet<_> =
        settings.names().filter_map(|name| Some(name.strip_prefix("remote.")?.rsplit_once('.')?.0)).collect();
    let only = remotes.first().copied().filter(|_| remotes.len() == 1);
    branch.and_then(|branch| settings.get(&format!("branch.{branch}.remote"))).or(only).unwrap_or("origin")
}

/// What one side of a refspec makes of a name that fits its other side. Each side has one `*`, or neither has.
pub(super) fn rename(name: &str, from: &str, to: &str) -> Option<String> {
    match from.split_once('*') {
        Some((start, end)) => Some(to.replacen('*', name.strip_prefix(start)?.strip_suffix(end)?, 1)),
        None => (name == from).then(|| to.into()),
    }
}

pub(super) const BRANCHES: &str = "refs/heads/";
pub(super) const TAGS: &str = "refs/tags/";
