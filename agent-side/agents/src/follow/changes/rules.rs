//! Which files the policy keeps from being shown.

use std::path::{Path, PathBuf};

use wicket_api::Home;
use wicket_api::policy::offline;
use wicket_api::project::fleet_of;
use wicket_policy::{Call, CallContext, Policy, Scope, Verdict, analyse};

use crate::git::Repository;

/// The rules as [`offline::judge`] applies them, but read once for all the files.
pub(super) struct Rules {
    policy: Policy,
    fleet: String,
    project: String,
    call_context: CallContext,
    top: PathBuf,
}

impl Rules {
    pub(super) fn read(home: &Home, project: &str, began_in: &Path, top: &Path) -> Option<Self> {
        let call_context = offline::call_context(home, began_in, began_in);
        let policy = call_context.rules.as_ref()?()?;
        let folders = offline::folders(home);
        let fleet = fleet_of(project, folders.iter().map(|(name, folders)| (name.as_str(), folders))).to_owned();
        Some(Self { policy, fleet, project: project.into(), call_context, top: top.into() })
    }

    /// Whether a denial applies, or may apply, to reading any of these paths of the work tree.
    pub(super) fn hide_any(&self, paths: &[&Path]) -> bool {
        let reads = paths.iter().map(|path| Call::Read { path: self.top.join(path) });
        let judgement = self
            .policy
            .judge(&analyse(&Call::All(reads.collect()), &self.call_context), Scope::new(&self.fleet, &self.project));
        judgement.verdict == Verdict::Deny || judgement.must_ask
    }

    /// A `.git` can lead to another repository, whose files would then be shown under this one's paths.
    pub(super) fn hide_store_of(&self, repository: &Repository) -> bool {
        let objects = repository.location().common.join("objects");
        objects.canonicalize().map_or(true, |real| !real.starts_with(&self.top) && self.hide_any(&[&real]))
    }
}
