//! Keeps one version's server running for as long as it is used.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Plan, Process, Socket};

/// Dropping it kills the server.
pub struct Supervisor {
    connector: Connector,
    stopping: CancellationToken,
    task: AbortOnDropHandle<()>,
}

/// The way to a supervisor's server.
#[derive(Clone)]
pub struct Connector {
    phase: watch::Receiver<Phase>,
    demand: watch::Sender<Demand>,
}

/// Why a server is down, until it has started again. Clones share it.
#[derive(Clone, Default)]
pub struct Problem(Arc<Mutex<Option<String>>>);

/// A connection, during which the server does not count as idle.
pub struct Connection {
    socket: Socket,
    _use: Use,
}

#[derive(Clone)]
enum Phase {
    /// It is stopped, stopping or starting. A request waits.
    NotReady,
    Running(Arc<Process>),
    /// It has failed a moment ago. A request fails.
    BackingOff,
}

#[derive(Clone, Copy)]
struct Demand {
    open: usize,
    last: Instant,
}

struct Use(watch::Sender<Demand>);

impl Supervisor {
    /// Starts nothing before the first connection.
    pub fn new(plan: Plan, problem: Problem) -> Self {
        let (tell, phase) = watch::channel(Phase::NotReady);
        let (demand, stopping) =
            (watch::Sender::new(Demand { open: 0, last: Instant::now() }), CancellationToken::new());
        let work = supervise(Arc::new(plan), tell, demand.subscribe(), problem, stopping.clone());
        Self { connector: Connector { phase, demand }, stopping, task: AbortOnDropHandle::new(tokio::spawn(work)) }
    }

    /// It fails once the supervisor has stopped.
    pub fn connector(&self) -> Connector {
        self.connector.clone()
    }

    /// Resolves once the server has ended.
    pub async fn stop(self) {
        self.stopping.cancel();
        let _ = self.task.await;
    }
}

impl Connector {
    /// Starts the server if it is stopped.
    pub async fn connect(&self) -> io::Result<Connection> {
        let (_use, mut phase) = (Use::begin(self.demand.clone()), self.phase.clone());
        let settled = phase.wait_for(|phase| !matches!(phase, Phase::NotReady)).await.map(|phase| phase.clone());
        match settled {
            Ok(Phase::Running(process)) => Ok(Connection { socket: process.connect().await?, _use }),
            _ => Err(io::ErrorKind::ConnectionRefused.into()),
        }
    }

    /// Whether the server has a process that listens.
    pub fn is_running(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Running(_))
    }
}

impl Problem {
    /// None if the last start worked.
    pub fn get(&self) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Sets it, or clears it.
    pub fn set(&self, problem: Option<String>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = problem;
    }
}

async fn supervise(
    plan: Arc<Plan>,
    phase: watch::Sender<Phase>,
    mut demand: watch::Receiver<Demand>,
    problem: Problem,
    stopping: CancellationToken,
) {
    let idle_time = Duration::from_secs(plan.deployment.manifest.server.as_ref().map_or(0, |it| it.idle).into());
    let (mut pause, mut is_wanted) = (FIRST_PAUSE, false);
    loop {
        phase.send_replace(Phase::NotReady);
        let wanted = demand.wait_for(|demand| is_wanted || demand.open > 0);
        if stopping.run_until_cancelled(wanted).await.is_none() {
            return;
        }
        // A start is not cancelled, so that whoever stops the server knows that its files are at rest.
        let (started, began) = (Process::start(plan.clone()).await.map(Arc::new), Instant::now());
        let failure = match started {
            Err(failure) => Some(failure),
            Ok(process) => {
                problem.set(None);
                process.log().note("The server has started.");
                phase.send_replace(Phase::Running(process.clone()));
                let ending = tokio::select! {
                    how = process.ended() => Some(how),
                    () = until_idle(&mut demand, idle_time) => None,
                    () = stopping.cancelled() => None,
                };
                phase.send_replace(Phase::NotReady);
                if ending.is_none() {
                    process.stop().await;
                    process.log().note("wicket has stopped the server. The next request starts it again.");
                }
                ending.map(|how| process.explain(&format!("The server has failed: {}.", how.trim_end_matches('.'))))
            }
        };
        if failure.is_none() || began.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        is_wanted = false;
        if let Some(failure) = failure {
            tracing::warn!("the server of the app {0} is down; see `wicket app logs {0}`", plan.deployment.name);
            problem.set(Some(failure));
            phase.send_replace(Phase::BackingOff);
            stopping.run_until_cancelled(sleep(pause)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            is_wanted = demand.borrow().last.elapsed() < idle_time;
        }
    }
}

async fn until_idle(demand: &mut watch::Receiver<Demand>, idle_time: Duration) {
    loop {
        let Ok(last) = demand.wait_for(|demand| demand.open == 0).await.map(|demand| demand.last) else { return };
        if last.elapsed() >= idle_time {
            return;
        }
        sleep_until(last + idle_time).await;
    }
}

impl Use {
    fn begin(demand: watch::Sender<Demand>) -> Self {
        demand.send_modify(|demand| demand.open += 1);
        Self(demand)
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        self.0.send_modify(|demand| *demand = Demand { open: demand.open - 1, last: Instant::now() });
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, into)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A server that has run for this long starts again from the first pause.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
