//! Mini apps: preparing a deployment, and serving an app to a device that may open it.

mod channel;
mod exchange;
mod failure;
mod folder;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod grant;
mod headers;
mod idle;
mod manifest;
mod reserved;
mod server;
mod snapshot;
mod socket;
mod source;
mod target;
mod upstream;

use std::path::{Path, PathBuf};

pub(crate) use channel::serve;
pub(crate) use snapshot::{snapshots, sweep};
use tempfile::TempDir;
pub use wicket_api::apps::{Deployment, Manifest, Source, Upstream};
use wicket_api::{Error, Home};
use wicket_pairing::text::{is_app_name, visible_line};

/// A deployment that has been checked and copied, and that nobody sees yet. Dropping it leaves nothing behind.
pub struct Prepared {
    /// What would be deployed.
    pub deployment: Deployment,
    /// Whether a folder has a page to start from.
    pub has_start_page: bool,
    /// The first file whose name is not UTF-8, and so cannot be asked for.
    pub unreachable: Option<PathBuf>,
    pub(crate) staged: Option<TempDir>,
}

/// Checks all that can be checked, and takes a folder's snapshot. A folder's own `app.toml` applies unless
/// `manifest` names another file.
pub fn prepare(home: &Home, name: &str, source: Source, manifest: Option<&Path>) -> Result<Prepared, Error> {
    home.require_initialised()?;
    if !is_app_name(name) {
        return Err(Error::AppName(visible_line(name)));
    }
    let source = source::checked(source, home)?;
    let own = if let Source::Folder(folder) = &source { Some(folder.join(manifest::FILE)) } else { None };
    let path = manifest.map(PathBuf::from).or(own.filter(|path| path.symlink_metadata().is_ok()));
    let manifest = path.as_deref().map(manifest::read).transpose()?.unwrap_or_default();
    let (source, staged, unreachable) = match source {
        Source::Folder(folder) => {
            let (staged, unreachable) = snapshot::take(home, &folder)?;
            (Source::Folder(folder.to_string_lossy().into_owned().into()), Some(staged), unreachable)
        }
        server => (server, None, None),
    };
    let version = data_encoding::HEXLOWER.encode(&rand::random::<[u8; 16]>());
    Ok(Prepared {
        deployment: Deployment { name: name.into(), version, source, manifest, deployed_at: crate::now().wall },
        has_start_page: staged.as_ref().is_none_or(|staged| staged.path().join("index.html").is_file()),
        unreachable,
        staged,
    })
}
