//! Replacing an app's version: by a deployment, by a rollback, or with nothing.

use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tempfile::TempDir;
use wicket_api::Error;
use wicket_api::admin::AppInfo;
use wicket_api::apps::{Deployment, Source};
use wicket_apps::server::log;
use wicket_apps::{folders, secrets, state};
use wicket_core::audit::Decider;
use wicket_pairing::text::{is_app_name, visible_line};

use super::trial;
use crate::app_servers::Stopped;
use crate::driver::Driver;

/// A version that the owner has agreed to.
pub(crate) struct Release<'a> {
    pub(crate) deployment: &'a Deployment,
    /// The name of its folder in the staging folder.
    pub(crate) staged: Option<&'a Path>,
    pub(crate) by: &'a Decider,
}

/// Which data a new version starts with.
#[derive(Clone, Copy)]
enum Start<'a> {
    Deployed,
    RolledBack,
    /// With the data as it was when this version was replaced.
    RolledBackWithData(&'a Deployment),
}

/// Deploys it, if it works.
pub(crate) async fn deploy(driver: &Driver, release: Release<'_>) -> Result<AppInfo, Error> {
    let stopped = driver.servers().stop(&release.deployment.name).await;
    replace(driver, release, Start::Deployed, &stopped).await
}

/// Deploys the previous version again, unless the app is no longer at `version`. The one that it leaves becomes the
/// previous, so a second rollback undoes the first and no data is lost.
pub(crate) async fn roll_back(
    driver: &Driver,
    name: &str,
    version: &str,
    with_data: bool,
    by: &Decider,
) -> Result<AppInfo, Error> {
    let previous_of = || match driver.step().own_app(name) {
        Some(AppInfo { deployment: Some(current), .. }) if current.version != version => {
            Err(Error::AppChanged(name.into()))
        }
        Some(AppInfo { previous, .. }) => previous.ok_or_else(|| Error::NoEarlierVersion(name.into())),
        None => Err(Error::NoSuchApp(visible_line(name))),
    };
    // Asked twice, so that a request that will fail stops no server.
    previous_of()?;
    let stopped = driver.servers().stop(name).await;
    let previous = previous_of()?;
    let (home, earlier) = (driver.home().clone(), previous.clone());
    let prepared = off_thread(move || wicket_apps::prepare_again(&home, &earlier, crate::now().wall)).await?;
    let staged = prepared.staged.as_ref().and_then(|staged| staged.path().file_name()).map(Path::new);
    let start = if with_data { Start::RolledBackWithData(&previous) } else { Start::RolledBack };
    replace(driver, Release { deployment: &prepared.deployment, staged, by }, start, &stopped).await
}

/// Carries out the rollbacks that phones ask for.
pub(crate) async fn serve_rollbacks(driver: &Driver) -> Infallible {
    let (mut changes, mut running) = (driver.changes(), FuturesUnordered::new());
    loop {
        for order in driver.step().take_rollbacks(MAX_ROLLBACKS.saturating_sub(running.len())) {
            running.push(async move {
                let by = Decider::Device { name: order.device_name.clone(), id: order.device.device_id() };
                let done = roll_back(driver, &order.app, &order.version, order.with_data, &by).await;
                driver.step().finish_rollback(&order, done.map(drop));
                sweep(driver).await;
            });
        }
        tokio::select! {
            _ = changes.changed() => {}
            Some(()) = running.next() => {}
        }
    }
}

/// Returns whether data of that name is left. Data that an earlier removal left can be removed without an app.
pub(crate) async fn remove(driver: &Driver, name: &str, with_data: bool) -> Result<bool, Error> {
    let home = driver.home();
    if !is_app_name(name) {
        return Err(Error::NoSuchApp(visible_line(name)));
    }
    let data =
        [home.data_file(name), folders::kept_state(home, name), secrets::file(home, name), folders::undone(home, name)];
    let has_data = || data.iter().any(|path| path.exists());
    let _stopped = driver.servers().stop(name).await;
    if let Some(current) = current(driver, name) {
        state::set_aside(home, &current)?;
    }
    let was_deployed = driver.step().remove_app(name)?;
    let removes_old_data = with_data && has_data();
    if !was_deployed && !removes_old_data {
        return Err(Error::NoSuchApp(name.into()));
    }
    driver.step().app_data().close(name);
    driver.servers().forget_problem(name);
    let unwanted = log::files(&folders::log(home, name)).into_iter().chain(data.iter().filter(|_| with_data).cloned());
    let unwanted: Vec<_> = unwanted.collect();
    off_thread(move || unwanted.iter().try_for_each(|path| state::delete(path))).await?;
    Ok(has_data())
}

/// A copy of the app's state in the staging folder, taken while its server is stopped. Returns the copy's name.
pub(crate) async fn copy_state(driver: &Driver, name: &str) -> Result<Option<PathBuf>, Error> {
    let _stopped = driver.servers().stop(name).await;
    let Some(from) = state::find(driver.home(), name, current(driver, name).as_ref()) else { return Ok(None) };
    Ok(copy_of(driver, Some(from)).await?.keep().file_name().map(PathBuf::from))
}

/// Deletes the versions that are no longer used.
pub(crate) async fn sweep(driver: &Driver) {
    let (home, listed) = (driver.home().clone(), folders::of_versions(driver.home()));
    let in_use = super::versions_in_use(driver.step().apps());
    let _ = tokio::task::spawn_blocking(move || folders::sweep(&home, listed, in_use)).await;
}

pub(super) fn current(driver: &Driver, name: &str) -> Option<Deployment> {
    driver.step().own_app(name)?.deployment
}

/// For work on many files, which no prompt should wait for.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.unwrap_or(Err(Error::Stopped))
}

/// The new version is tried on a copy of the data. So until the store has its name, a failure or a crash leaves the old
/// version and its data as they were.
async fn replace(driver: &Driver, release: Release<'_>, start: Start<'_>, _: &Stopped) -> Result<AppInfo, Error> {
    let (Release { deployment, staged, by }, home) = (release, driver.home());
    let (name, current) = (&deployment.name, current(driver, &deployment.name));
    let is_repeated = current.as_ref().is_some_and(|current| current.version == deployment.version);
    if !is_repeated {
        let snapshot = staged.map(|staged| home.staging_folder().join(staged));
        let mut new_state = None;
        if matches!(deployment.source, Source::Server(_)) {
            if let (Start::Deployed, Some(snapshot)) = (start, &snapshot) {
                check_hides_no_data(driver, deployment, current.as_ref(), snapshot)?;
            }
            let earlier = if let Start::RolledBackWithData(previous) = start { Some(previous) } else { None };
            let earlier = earlier.map(|previous| folders::state(home, &previous.version)).filter(|it| it.is_dir());
            new_state = Some(copy_of(driver, earlier.or_else(|| state::find(home, name, current.as_ref()))).await?);
        }
        trial::run(driver, deployment, current.as_ref(), snapshot, new_state.as_ref().map(TempDir::path)).await?;

        if let Some(current) = &current {
            keep_shared_data(driver, current)?;
            if matches!(start, Start::RolledBackWithData(_)) {
                keep_undone(driver, current).await?;
            }
        }
        match (&new_state, &current) {
            (Some(new_state), _) => folders::move_to(new_state.path(), &folders::state(home, &deployment.version))?,
            (None, Some(current)) => state::set_aside(home, current)?,
            (None, None) => {}
        }
    }
    let is_rollback = !matches!(start, Start::Deployed);
    let info = driver.step().deploy(deployment, staged, by, is_rollback)?;
    driver.servers().forget_problem(name);
    if matches!(deployment.source, Source::Server(_)) {
        let kept = folders::kept_state(home, name);
        off_thread(move || state::delete(&kept)).await?;
    } else if let (Start::RolledBackWithData(previous), Source::Folder(_)) = (start, &deployment.source) {
        let data = driver.step().app_data().open(home, name)?;
        data.return_to(folders::earlier_data(home, &previous.version)).await?;
    }
    Ok(super::completed(driver, info))
}

/// A test run in the project leaves files with the names of the server's own, and they would take their place.
fn check_hides_no_data(
    driver: &Driver,
    new: &Deployment,
    current: Option<&Deployment>,
    snapshot: &Path,
) -> Result<(), Error> {
    let data = new.manifest.server.as_ref().map_or(&[][..], |server| &server.data);
    let held = state::find(driver.home(), &new.name, current);
    let Some(hidden) = held.and_then(|held| state::hidden_by(&held, snapshot, data)) else { return Ok(()) };
    let name = visible_line(&hidden.file_name().unwrap_or_default().to_string_lossy());
    let cause = format!(
        "it would hide the {name} that the server has written. To keep the server's, add data = [\"{name}\"] under \
         `[server]`, or take yours out of the folder. To use yours, delete {}",
        hidden.display()
    );
    Err(Error::Deploy { path: Path::new(&new.source.to_string()).join(name), cause })
}

async fn keep_undone(driver: &Driver, left: &Deployment) -> Result<(), Error> {
    let (home, left) = (driver.home().clone(), left.clone());
    off_thread(move || {
        let parts = [folders::state(&home, &left.version), folders::earlier_data(&home, &left.version)];
        let mut held = parts.iter().filter(|path| path.exists());
        held.try_for_each(|path| state::keep_undone(&home, &left.name, path, crate::now().wall))
    })
    .await
}

async fn copy_of(driver: &Driver, from: Option<PathBuf>) -> Result<TempDir, Error> {
    let home = driver.home().clone();
    off_thread(move || state::copy(&home, from.as_deref())).await
}

/// The data's file is only ever replaced whole, so a second name for it is a copy.
fn keep_shared_data(driver: &Driver, current: &Deployment) -> Result<(), Error> {
    let (from, to) = (driver.home().data_file(&current.name), folders::earlier_data(driver.home(), &current.version));
    state::delete(&to)?;
    if !from.exists() {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(&to)).and_then(|()| fs::hard_link(from, &to)).map_err(Error::at(&to))
}

/// At once. Each copies an app's data.
const MAX_ROLLBACKS: usize = 4;
