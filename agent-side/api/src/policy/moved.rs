//! Settings and credentials that an environment variable has moved. The rules for their usual place apply to them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use wicket_policy::Link;

use crate::home::replace_file;
use crate::{Error, Home, user_home};

/// Stores what this process's environment has moved, so that it is protected from agents that run without it too.
pub fn remember_moved(home: &Home) -> Result<(), Error> {
    let (stored, path) = (stored(home), home.moved_file());
    let all: BTreeSet<_> = stored.iter().cloned().chain(in_environment()).collect();
    if all.len() == stored.len() || home.require_initialised().is_err() {
        return Ok(());
    }
    replace_file(&path, &serde_json::to_vec(&all).map_err(|_| Error::PathNotText(path.clone()))?)
}

/// By this process's environment, or by that of an earlier `connect`.
pub fn known(home: &Home) -> Vec<Link> {
    [stored(home), in_environment()].concat()
}

/// The places to which this process's environment moves protected files.
pub fn in_environment() -> Vec<Link> {
    let Some(home) = user_home() else { return Vec::new() };
    let mut links = Vec::new();
    for (variable, usual) in VARIABLES {
        // `KUBECONFIG` is a list.
        for given in std::env::var_os(variable).iter().flat_map(std::env::split_paths) {
            let target = given.strip_prefix("~").map_or_else(|_| given.clone(), |rest| home.join(rest));
            let target = std::path::absolute(target).ok().filter(|target| is_own_place(target));
            links.extend(target.map(|target| Link { name: home.join(usual), target }));
        }
    }
    // This one names the folder above the one that it moves.
    let parent = std::env::var_os(GEMINI_PARENT).and_then(|parent| std::path::absolute(parent).ok());
    let gemini = parent.map(|parent| Link { name: home.join(".gemini"), target: parent.join(".gemini") });
    links.extend(gemini.filter(|link| link.name != link.target));
    links
}

/// The names of the variables that can move protected files.
pub fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.into_iter().map(|(name, _)| name).chain([GEMINI_PARENT])
}

/// People point these variables at `/dev/null` or at the home itself, neither of which is all secret.
fn is_own_place(target: &Path) -> bool {
    !target.starts_with("/dev") && user_home().is_none_or(|home| !home.starts_with(target))
}

fn stored(home: &Home) -> Vec<Link> {
    fs::read(home.moved_file()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

const GEMINI_PARENT: &str = "GEMINI_CLI_HOME";
/// Each with the path below the home that it replaces.
const VARIABLES: [(&str, &str); 24] = [
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CODEX_HOME", ".codex"),
    ("COPILOT_HOME", ".copilot"),
    ("GROK_HOME", ".grok"),
    ("QWEN_HOME", ".qwen"),
    ("PI_CODING_AGENT_DIR", ".pi/agent"),
    ("PI_CODING_AGENT_DIR", ".omp/agent"),
    ("OPENCODE_CONFIG_DIR", ".config/opencode"),
    ("OPENCODE_CONFIG", ".config/opencode/opencode.json"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("AWS_CONFIG_FILE", ".aws/config"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
    ("AZURE_CONFIG_DIR", ".azure"),
    ("CARGO_HOME", ".cargo"),
    ("CLOUDSDK_CONFIG", ".config/gcloud"),
    ("DOCKER_CONFIG", ".docker"),
    ("GH_CONFIG_DIR", ".config/gh"),
    ("GNUPGHOME", ".gnupg"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud/application_default_credentials.json"),
    ("KUBECONFIG", ".kube/config"),
    ("NETRC", ".netrc"),
    ("NPM_CONFIG_USERCONFIG", ".npmrc"),
    ("PGPASSFILE", ".pgpass"),
];
