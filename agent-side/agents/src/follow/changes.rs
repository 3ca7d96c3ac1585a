//! What a run has changed in its repository.

use std::path::Path;

use wicket_api::Home;
use wicket_api::ask::Source;
use wicket_pairing::conversation::Changes;

pub(crate) struct Tracker;

impl Tracker {
    /// `earlier` is the [`Self::baseline`] of an earlier follower of the run.
    pub(crate) fn begin(_home: Home, _source: Source, _began_in: &Path, _earlier: Option<&str>) -> Self {
        Self
    }

    /// What a later follower needs in order to compare with the same state.
    pub(crate) fn baseline(&self) -> Option<String> {
        None
    }

    pub(crate) fn read(&mut self) -> Changes {
        Changes { problem: Some("Changes cannot be read yet.".into()), ..Changes::default() }
    }
}
