//! Serves the `ask` sockets: the home's, and one for each confined fleet.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use wicket_api::ask::{Ask, AskStatus, Submission};
use wicket_api::{Error, FleetName};
use wicket_core::{AskSocket, Submitted};
use wicket_pairing::prompt::PromptId;

use super::caller::{self, Caller, Serve};
use super::{followers, proposals};
use crate::confinement::check_socket_folder;
use crate::driver::Driver;

impl Serve for Submission {
    async fn serve(self, driver: &Driver, ask_socket: &AskSocket, caller: &mut Caller) -> Result<(), Error> {
        if *ask_socket != AskSocket::Home && !matches!(self, Self::Follow(..)) {
            driver.step().copy_confined_rules();
        }
        let ask_socket = &ask_socket.behind(self.source());
        match self {
            Self::Ask(ask) => wait_for_answer(driver, ask_socket, *ask, None, caller).await,
            Self::Resume(ask, id) => wait_for_answer(driver, ask_socket, *ask, Some(id), caller).await,
            Self::Report(report) => {
                let reported = driver.step().report(ask_socket, report, || caller.has_hung_up())?;
                caller.reply(reported).await
            }
            Self::Follow(source, request) => followers::serve(driver, ask_socket, &source, request, caller).await,
            Self::Propose(source, step) => proposals::serve(driver, ask_socket, *source, step, caller).await,
        }
    }
}

/// Keeps a socket open for each confined fleet, and its copy of the rules current.
pub(super) async fn serve_confined(driver: &Arc<Driver>) -> Infallible {
    loop {
        let wanted = driver.step().confined_sockets();
        let (mut listeners, _sockets) = (JoinSet::new(), Sockets(wanted.clone()));
        let mut open = BTreeSet::new();
        driver.step().copy_confined_rules();
        for (fleet, path) in &wanted {
            // Who may connect is decided by the folder, which only the owner can write.
            match check_socket_folder(path).and_then(|()| caller::listen(path, 0o666)) {
                Ok(listener) => {
                    let (driver, ask_socket) = (driver.clone(), AskSocket::Confined(fleet.clone()));
                    listeners.spawn(async move { caller::accept::<Submission>(&driver, &listener, ask_socket).await });
                    open.insert(fleet.clone());
                }
                Err(error) => tracing::error!("the fleet {fleet} has no socket: {error}"),
            }
        }
        driver.step().set_listening(open);
        loop {
            tokio::select! {
                () = driver.until(|host| host.confined_sockets() != wanted) => break,
                () = tokio::time::sleep(COPY_INTERVAL), if !wanted.is_empty() => driver.step().copy_confined_rules(),
            }
        }
    }
}

/// Removes the sockets when dropped.
struct Sockets(BTreeMap<FleetName, PathBuf>);

impl Drop for Sockets {
    fn drop(&mut self) {
        for path in self.0.values() {
            let _ = std::fs::remove_file(path);
        }
    }
}

async fn wait_for_answer(
    driver: &Driver,
    ask_socket: &AskSocket,
    ask: Ask,
    resumes: Option<PromptId>,
    caller: &mut Caller,
) -> Result<(), Error> {
    let (submitted, resolution) = {
        let mut step = driver.step();
        let submitted = step.submit(ask_socket, ask, resumes)?;
        let resolution = if let Submitted::Waiting { id, .. } = submitted { Some(step.watch_prompt(id)) } else { None };
        (submitted, resolution)
    };
    match submitted {
        Submitted::Settled(resolution) => caller.reply(AskStatus::Settled(resolution)).await,
        Submitted::Waiting { id, fleet, time_left } => {
            let resolution =
                caller.until_resolved(driver, id, fleet, time_left, resolution.ok_or(Error::Stopped)?).await?;
            caller.reply(resolution).await
        }
    }
}

/// How soon an edit by hand reaches the confined fleets' copies of the rules.
const COPY_INTERVAL: Duration = Duration::from_secs(1);
