//! Mini apps: deploying one, and serving it to a device that may open it.

mod channel;
mod compress;
pub(crate) mod deploy;
mod exchange;
mod failure;
mod folder;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod grant;
mod headers;
mod idle;
pub(crate) mod proposal;
mod reserved;
mod server;
mod socket;
mod target;
mod trial;
mod upstream;

use std::path::Path;

pub(crate) use channel::serve;
use wicket_api::admin::AppInfo;
pub use wicket_api::apps::{Deployment, Manifest, Source, Upstream};
use wicket_api::{Error, Home};
pub use wicket_apps::Prepared;

use crate::driver::Driver;

/// Checks all that can be checked, and takes a folder's snapshot. A folder's own `app.toml` applies unless
/// `manifest` names another file.
pub fn prepare(home: &Home, name: &str, source: Source, manifest: Option<&Path>) -> Result<Prepared, Error> {
    wicket_apps::prepare(home, name, source, manifest, crate::now().wall)
}

/// The apps as the core lists them, with what only the driver knows.
pub(crate) fn list(driver: &Driver) -> Vec<AppInfo> {
    let apps = driver.step().apps();
    apps.into_iter().map(|app| completed(driver, app)).collect()
}

fn completed(driver: &Driver, mut app: AppInfo) -> AppInfo {
    if let Some(Deployment { name, source, .. }) = &app.deployment {
        app.server = matches!(source, Source::Server(_)).then(|| driver.servers().state(name));
        let web_app = driver.config().ok().and_then(|config| config.web_app().map(String::from));
        let route = format!("#/apps?host={}&name={name}", driver.keys().id());
        app.link = web_app.map(|address| format!("{}/{route}", address.trim_end_matches('/')));
    }
    app
}

/// The versions whose files and data are kept.
pub(crate) fn versions_in_use(apps: Vec<AppInfo>) -> impl Iterator<Item = String> {
    apps.into_iter().flat_map(|app| [app.deployment, app.previous]).flatten().map(|deployment| deployment.version)
}
