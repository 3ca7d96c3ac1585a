//! An agent's proposal on the `ask` socket, from its first piece until it is deployed or refused.

use std::path::Path;
use std::time::Duration;

use wicket_api::Error;
use wicket_api::apps::Proposal;
use wicket_api::ask::{Ask, AskMode, AskStatus, Source};
use wicket_apps::folders;
use wicket_core::audit::Decider;
use wicket_core::{AskSocket, Submitted};
use wicket_pairing::prompt::{Decision, Outcome};

use super::caller::Caller;
use crate::apps::deploy::{self, Release};
use crate::apps::proposal;
use crate::driver::Driver;

pub(super) async fn serve(
    driver: &Driver,
    ask_socket: &AskSocket,
    source: Source,
    step: Proposal,
    caller: &mut Caller,
) -> Result<(), Error> {
    let (upload, proposed, timeout) = match step {
        Proposal::Piece { upload, base64 } => {
            return caller.reply(proposal::take_piece(driver.home(), upload, &base64)?).await;
        }
        Proposal::Ask { upload, proposed, timeout } => (upload, proposed, timeout),
    };
    let _place = driver.servers().admit_proposal()?;
    let version_of = |app: &str| Some(driver.step().own_app(app)?.deployment?.version);
    let compared_with = version_of(&proposed.app);
    let (prepared, request) = proposal::prepare(driver, &upload, proposed).await?;
    let (deployment, staged) = (&prepared.deployment, prepared.staged.as_ref().ok_or(Error::Stopped)?.path());
    let preview_state = folders::stage(driver.home())?;

    let time_left = timeout.unwrap_or(MAX_WAIT).min(MAX_WAIT);
    let ask = Ask { source, fleet: None, request, timeout, mode: AskMode::Script, call: None };
    let waiting = {
        let mut step = driver.step();
        match step.propose(ask_socket, ask)? {
            Submitted::Waiting { id, fleet, .. } => Ok((id, fleet, step.watch_prompt(id))),
            Submitted::Settled(resolution) => Err(resolution),
        }
    };
    let (id, fleet, resolution) = match waiting {
        Ok(waiting) => waiting,
        Err(settled) => return caller.reply(AskStatus::Settled(settled)).await,
    };
    let preview = driver.servers().open_preview(id, deployment, staged.into(), preview_state);
    let resolution = caller.until_resolved(driver, id, fleet, Some(time_left), resolution).await;
    driver.step().close_ended_previews();
    drop(preview);

    let resolution = resolution?;
    if let Outcome::Answered { decision: Decision::Allow, by, device, .. } = &resolution.outcome {
        // The owner has judged the changes from that version, and from no other.
        if version_of(&deployment.name) != compared_with {
            return Err(Error::AppChanged(deployment.name.clone()));
        }
        let by = Decider::of_answer(by, device);
        let deployed =
            deploy::deploy(driver, Release { deployment, staged: staged.file_name().map(Path::new), by: &by });
        let deployed = deployed.await;
        if deployed.is_err() {
            driver.step().note_failed_deployment(&deployment.name, &by);
        }
        deploy::sweep(driver).await;
        deployed?;
    }
    caller.reply(resolution).await
}

/// Its files wait in the staging folder, which is swept of what is older than twice this.
const MAX_WAIT: Duration = Duration::from_secs(folders::ABANDONED.as_secs() / 2);
