//! The rules as a hook reads them by itself, without the daemon.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wicket_policy::{Analysis, CallContext, DEFAULTS, EDITION, Judgement, Policy, RuleRoots, Scope, Verdict};

use super::{last_good, parse, read, rule_roots};
use crate::home::replace_file;
use crate::{Error, Home, call_context_of};

/// Where a hook finds its rules.
pub enum RuleSource {
    /// The home's own file, or the last good one.
    PolicyFile,
    /// The copy that the daemon keeps in a confined fleet's folder.
    FleetCopy,
    /// The home has no policy yet, and no daemon.
    Defaults,
    /// There is a daemon's socket without its rules, or the home cannot be read.
    Missing,
}

/// A confined fleet's rules, with the folders that they name as the daemon sees them.
#[derive(Serialize, Deserialize)]
struct FleetCopy {
    user_home: Option<PathBuf>,
    wicket_home: PathBuf,
    rules: Lists,
}

#[derive(Serialize, Deserialize)]
struct Lists {
    /// Keeps a default that the owner has removed from being added again.
    defaults: usize,
    deny: Vec<String>,
    ask: Vec<String>,
    #[serde(default)]
    project: BTreeMap<String, ProjectLists>,
}

#[derive(Serialize, Deserialize)]
struct ProjectLists {
    deny: Vec<String>,
    ask: Vec<String>,
}

/// Where a call is made, with the rules that tell a search of a large folder which files to look for.
pub fn call_context(home: &Home, cwd: &Path, began_in: &Path) -> CallContext {
    let home = home.clone();
    CallContext { rules: Some(Arc::new(move || stored(&home))), ..call_context_of(cwd, began_in) }
}

/// What the stored rules say of a call, if there are any. Nothing may be allowed this way.
pub fn judge(home: &Home, analysis: &Analysis, project: &str) -> Option<Judgement> {
    Some(stored(home)?.judge(analysis, Scope::new(&fleet_of(home, project), project)))
}

/// The rules by which a sandbox hides and protects files. A file that is broken may hold a new denial, so that is an error.
pub fn rules_for_launch(home: &Home) -> Result<Policy, Error> {
    let path = home.policy_file();
    let bytes = if matches!(source(home), RuleSource::Defaults) { Ok(DEFAULTS.into()) } else { read(&path) };
    bytes.and_then(|bytes| parse(&bytes, home)).map_err(|cause| Error::Policy { path, cause })
}

/// The name of a project's fleet, by [`folders`].
pub fn fleet_of(home: &Home, project: &str) -> String {
    let folders = folders(home);
    crate::project::fleet_of(project, folders.iter().map(|(name, folders)| (name.as_str(), folders))).into()
}

/// Each fleet's folders, as the host last copied them.
pub fn folders(home: &Home) -> BTreeMap<String, Vec<String>> {
    read(&home.folders_file()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Where a hook with this home finds its rules.
pub fn source(home: &Home) -> RuleSource {
    let may_exist = |path: &Path| !path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    if exists(&home.policy_file()) || exists(&home.last_policy_file()) {
        RuleSource::PolicyFile
    } else if exists(&home.path().join(COPY_FILE)) {
        RuleSource::FleetCopy
    } else if may_exist(&home.ask_socket()) {
        RuleSource::Missing
    } else {
        RuleSource::Defaults
    }
}

/// Brings the copy beside a confined fleet's socket up to date. It holds no other fleet's rules, and no allows.
pub fn write_copy(home: &Home, policy: &Policy, fleet: &str, socket: &Path) -> Result<(), Error> {
    let mut rules = policy.rules();
    rules.retain(|rule| rule.fleet.as_deref().is_none_or(|name| name == fleet) && rule.verdict != Verdict::Allow);
    // A project's denials also hold in the projects below it, which may be this fleet's.
    let folders = folders(home);
    let concerns_fleet = |project: &str| {
        let is_above = folders.get(fleet).into_iter().flatten().any(|folder| Path::new(folder).starts_with(project));
        is_above
            || crate::project::fleet_of(project, folders.iter().map(|(name, folders)| (name.as_str(), folders)))
                == fleet
    };
    rules.retain(|rule| rule.project.as_deref().is_none_or(concerns_fleet));
    let list = |project: Option<&String>, verdict| {
        let listed = rules.iter().filter(|it| it.project.as_ref() == project && it.verdict == verdict);
        listed.map(|it| it.rule.clone()).collect()
    };
    let of_project = |path: &String| {
        (path.clone(), ProjectLists { deny: list(Some(path), Verdict::Deny), ask: list(Some(path), Verdict::Ask) })
    };
    let project = rules.iter().filter_map(|rule| rule.project.as_ref()).map(of_project).collect();
    let RuleRoots { user_home, wicket_home } = rule_roots(home);
    let copy = FleetCopy {
        user_home,
        wicket_home,
        rules: Lists { defaults: EDITION, deny: list(None, Verdict::Deny), ask: list(None, Verdict::Ask), project },
    };

    let path = socket.with_file_name(COPY_FILE);
    let bytes = serde_json::to_vec(&copy).map_err(io::Error::from).map_err(Error::at(&path))?;
    if read(&path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    replace_file(&path, &bytes)?;
    // The folder decides who can read it, as it does for the socket.
    fs::set_permissions(&path, Permissions::from_mode(0o444)).map_err(Error::at(&path))
}

/// For a fleet that is no longer confined.
pub fn remove_copy(socket: &Path) {
    let _ = fs::remove_file(socket.with_file_name(COPY_FILE));
}

fn stored(home: &Home) -> Option<Policy> {
    match source(home) {
        RuleSource::PolicyFile => {
            let current = read(&home.policy_file()).and_then(|bytes| parse(&bytes, home)).ok();
            current.or_else(|| last_good(home).ok())
        }
        RuleSource::FleetCopy => {
            let copy = read(&home.path().join(COPY_FILE)).ok()?;
            let FleetCopy { user_home, wicket_home, rules } = serde_json::from_slice(&copy).ok()?;
            Policy::parse(toml::to_string(&rules).ok()?.as_bytes(), &RuleRoots { user_home, wicket_home }).ok()
        }
        RuleSource::Defaults => parse(DEFAULTS.as_bytes(), home).ok(),
        RuleSource::Missing => None,
    }
}

const COPY_FILE: &str = "rules.json";

#[cfg(test)]
mod tests {
    use wicket_policy::{Call, analyse};

    use super::*;

    #[test]
    fn a_projects_denials_hold_by_the_file_and_by_a_fleets_copy() {
        let folders = [(); 2].map(|()| tempfile::TempDir::new().unwrap());
        let [home, confined] = folders.each_ref().map(|folder| Home::locate(Some(folder.path())).unwrap());
        let text = "deny = []\n[project.'/shop']\ndeny = ['Bash(make *)']\nallow = ['Bash(cmake *)']";
        fs::write(home.policy_file(), text).unwrap();
        let copy_for = |fleet| {
            write_copy(&home, &stored(&home).unwrap(), fleet, &confined.ask_socket()).unwrap();
            fs::read_to_string(confined.path().join(COPY_FILE)).unwrap()
        };
        assert!(!copy_for("api").contains("/shop"));
        assert!(!copy_for("default").contains("cmake"));

        let place = Path::new("/shop");
        let analysis = analyse(&Call::Shell { command: "make".into() }, &CallContext::new(place, place, None));
        for home in [home, confined] {
            let verdicts = ["/shop", "/other"].map(|project| judge(&home, &analysis, project).unwrap().verdict);
            assert_eq!(verdicts, [Verdict::Deny, Verdict::Ask]);
        }
    }
}
