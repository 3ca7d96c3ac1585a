//! The daemon: it dials out to its relay and listens on two Unix sockets. It opens no port.

mod admin_socket;
mod ask_socket;
mod caller;
mod control;
mod pairing;
mod poller;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::net::UnixListener;
use wicket_pairing::Signed;
use wicket_pairing::keys::HostKeys;
use wicket_transport::Origin;

use crate::home::HomeLock;
use crate::state::{Connection, State};
use crate::{Config, Error, Home, admin, ask};

/// A daemon that holds its home and its sockets, and is ready to run.
pub struct Daemon {
    host: Arc<Host>,
    home: Home,
    ask: UnixListener,
    admin: UnixListener,
}

/// What the daemon's tasks share.
struct Host {
    config: Config,
    keys: Arc<HostKeys>,
    card: Signed,
    state: Mutex<State>,
}

impl Daemon {
    /// Opens the home, unless another daemon has it.
    pub async fn start(home: &Home) -> Result<Self, Error> {
        home.require_short_path()?;
        let config = Config::load(home)?;
        home.require_private()?;
        let mut state = State::open(home, lock(home).await?)?;
        state.set_connection(Connection::Trying(None));
        let host = Host { keys: state.keys(), card: state.card(&config)?, config, state: Mutex::new(state) };
        let (ask, admin) = (caller::listen(&home.ask_socket())?, caller::listen(&home.admin_socket())?);
        Ok(Self { host: Arc::new(host), home: home.clone(), ask, admin })
    }

    /// The configuration in use.
    pub fn config(&self) -> &Config {
        &self.host.config
    }

    /// Runs until `stop` resolves. `shortcut` is where to reach a relay that runs in the same process.
    pub async fn run(self, shortcut: Option<Origin>, stop: impl Future<Output = ()>) {
        let tidy = async {
            loop {
                self.host.state().tidy();
                tokio::time::sleep(TIDY_INTERVAL).await;
            }
        };
        tokio::select! {
            () = stop => {}
            never = tidy => never,
            never = poller::run(&self.host, shortcut.as_ref()) => match never {},
            never = caller::accept::<ask::Submission>(&self.host, &self.ask) => match never {},
            never = caller::accept::<admin::Request>(&self.host, &self.admin) => match never {},
        }
        for socket in [self.home.ask_socket(), self.home.admin_socket()] {
            let _ = std::fs::remove_file(socket);
        }
        self.host.state().tidy();
    }
}

impl Host {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|_| {
            // A step was left half done, so rights may be wrong. The store is right, and a restart reads it.
            tracing::error!("the daemon's state is broken; start it again");
            std::process::abort()
        })
    }
}

/// Waits out a command that is using the store, but not another daemon.
async fn lock(home: &Home) -> Result<HomeLock, Error> {
    let began = Instant::now();
    loop {
        if let Some(lock) = home.try_lock()? {
            return Ok(lock);
        }
        if began.elapsed() > LOCK_WAIT || tokio::net::UnixStream::connect(home.admin_socket()).await.is_ok() {
            return Err(Error::AlreadyRunning(home.path().into()));
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

const LOCK_WAIT: Duration = Duration::from_secs(10);
/// How long an idle channel can outlive its grant. It gets and answers nothing in that time.
const TIDY_INTERVAL: Duration = Duration::from_secs(30);
