//! Starting, resuming and ending runs.

use std::time::Duration;

use tokio::time::timeout;
use wicket_pairing::activity::{RunId, RunInfo};
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_pairing::right::Right;
use wicket_pairing::start::{Projects, StartId, StartState, StartTarget};
use wicket_transport::with_handshake_timeout;

use crate::{Connection, Error, Inbox, Phone};

impl Connection {
    /// The opened projects in this device's fleets. Changes to them follow. A host that is too old has none.
    pub async fn projects(&mut self) -> Result<Projects, Error> {
        self.send(&FromDevice::Projects).await?;
        // Such a host ignores the request, so only the pong shows that no reply is coming.
        self.send(&FromDevice::Ping).await?;
        let mut latest = Projects::default();
        loop {
            match with_handshake_timeout(self.next()).await? {
                FromHost::Projects(projects) => latest = projects,
                FromHost::Pong => return Ok(latest),
                _ => {}
            }
        }
    }
}

impl Phone {
    /// Starts or resumes a run, and waits until its agent has begun. After a cut it asks again, which starts nothing more.
    pub async fn start(&self, mut connection: Connection, target: StartTarget, task: &str) -> Result<RunId, Error> {
        let id = StartId(rand::random());
        let request = FromDevice::Start { id, target, task: task.into() };
        match start(&mut connection, &request, id).await {
            Err(Error::Transport(_)) => {}
            started => return started,
        }
        let again = async |mut connection: Connection| start(&mut connection, &request, id).await;
        match self.resend(connection.host(), again).await {
            Err(error @ Error::Transport(_)) => Err(Error::StartUnconfirmed(error.into())),
            started => started,
        }
    }

    /// Ends the agent of a run that a device has started, and returns the run's whole id.
    pub async fn end(&self, id: &str) -> Result<RunId, Error> {
        let Inbox { reached, mut missed } = self.inbox().await?;
        for mut connection in reached {
            let Some(info) = RunInfo::find(&connection.runs().await?, id).cloned() else { continue };
            let is_running = |projects: &Projects| {
                projects.starts.iter().any(|start| start.state == StartState::Running { run: info.id })
            };
            if !is_running(&connection.projects().await?) {
                return Err(Error::NotStarted);
            }
            let held = connection.rights_in(&info.fleet).unwrap_or_default();
            if ![Right::Answer, Right::Send, Right::Start].iter().any(|right| held.contains(right)) {
                return Err(Error::NoRight(Right::Start));
            }
            let has_ended =
                |message| matches!(message, FromHost::Projects(now) if !is_running(&now)).then_some(info.id);
            return connection.ask(&FromDevice::End { run: info.id }, has_ended).await;
        }
        Err(missed.pop().map_or(Error::NoSuchRun, |(_, error)| error))
    }
}

async fn start(connection: &mut Connection, request: &FromDevice, id: StartId) -> Result<RunId, Error> {
    let state_in = |message| match message {
        FromHost::Started(status) if status.id == id => Some(status.state),
        FromHost::Projects(projects) => projects.starts.into_iter().find(|it| it.id == id).map(|it| it.state),
        _ => None,
    };
    connection.send(&FromDevice::Projects).await?;
    let mut state = connection.ask(request, state_in).await?;
    let settled = async {
        loop {
            match state {
                StartState::Running { run } | StartState::Ended { run } => return Ok(run),
                StartState::Failed { reason } => return Err(Error::StartFailed(reason)),
                StartState::Starting => state = state_in(connection.next().await?).unwrap_or(StartState::Starting),
            }
        }
    };
    timeout(START_TIMEOUT, settled).await.unwrap_or(Err(Error::StillStarting))
}

/// Longer than a host gives an agent.
const START_TIMEOUT: Duration = Duration::from_mins(5);
