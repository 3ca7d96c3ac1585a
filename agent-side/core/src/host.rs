//! The host: it holds every feature, and carries out the steps that involve more than one.

mod answers;
mod apps;
mod asks;
mod channels;
mod connections;
mod conversations;
mod desk;
mod devices;
mod fleets;
mod ledger;
mod letters;
mod links;
mod messages;
mod notices;
mod notify;
mod pairing;
mod passkeys;
mod removals;
mod reports;
mod requests;
mod restart;
mod rules;
mod starts;
mod sync;
mod time;

use std::sync::Arc;

use rand_core::CryptoRng;
use wicket_api::Error;
use wicket_api::config::Config;
use wicket_pairing::keys::{HostId, HostKeys};
use wicket_pairing::ledger::Ledger;
use wicket_pairing::time::Now;

pub use self::asks::Submitted;
pub use self::conversations::RunRefusal;
pub use self::desk::Snapshot;
use crate::apps::Apps;
use crate::audit::{Audit, Event};
use crate::catch_up::CatchUp;
use crate::channels::Channels;
use crate::clock::{Clock, Reading};
use crate::devices::{Devices, Enrolments};
use crate::env::Env;
use crate::fleets::Fleets;
use crate::notify::Notifications;
use crate::output::Output;
use crate::pairing::Codes;
use crate::peers::Peers;
use crate::presence::Presence;
use crate::previews::Previews;
use crate::prompts::Prompts;
use crate::rules::Rules;
use crate::runs::{DevServers, RunChannels, Runs};
use crate::starts::Starts;
use crate::storage::{CLOCK, SUSPENSION, Storage, Table};
use crate::uplinks::Uplinks;

/// All that a host knows.
///
/// The driver makes one step at a time: [`Host::set_time`], then any of the other methods, and then
/// [`Host::poll_output`] until that returns nothing.
pub struct Host {
    env: Env,
    keys: Arc<HostKeys>,
    /// A broken file must not hold up a revocation, so there may be none.
    config: Option<Config>,
    ledger: Ledger,

    apps: Apps,
    audit: Audit,
    catch_up: CatchUp,
    channels: Channels,
    clock: Clock,
    codes: Codes,
    dev_servers: DevServers,
    previews: Previews,
    enrolments: Enrolments,
    fleets: Fleets,
    notifications: Notifications,
    peers: Peers,
    presence: Presence,
    prompts: Prompts,
    rules: Rules,
    run_channels: RunChannels,
    runs: Runs,
    starts: Starts,
    uplinks: Uplinks,

    open_boards: usize,
    /// Whether the ledger's last write failed. Trying again also signs the confirmations that the failure undid.
    has_write_failed: bool,
    /// The clocks at the current step.
    reading: Reading,
    flushed_at: Now,
    warned_at: Option<Now>,
}

impl Host {
    /// Loads a host from its storage. It has no connection, and so admits nobody yet.
    pub fn open(
        keys: Arc<HostKeys>,
        config: Option<Config>,
        storage: Storage,
        rng: Box<dyn CryptoRng + Send>,
        reading: Reading,
    ) -> Result<Self, Error> {
        let Storage { store, run_store, audit_log, policy_file, snapshots } = storage;
        let receipts = store.all::<(HostId, usize)>(Table::Receipts)?.into_iter().collect();
        let suspension = store.get(Table::Host, SUSPENSION)?.unwrap_or_default();
        let ledger = Ledger::load(keys.clone(), store.entries()?, receipts, suspension);
        let mut env = Env::new(reading.now, rng, store, run_store);
        let mut host = Self {
            apps: Apps::load(&env, snapshots)?,
            audit: Audit::new(audit_log),
            catch_up: CatchUp::default(),
            channels: Channels::default(),
            clock: Clock::new(env.store.get(Table::Host, CLOCK)?, ledger.last_granted_at(), reading),
            codes: Codes::default(),
            dev_servers: DevServers::default(),
            previews: Previews::default(),
            enrolments: Enrolments::default(),
            fleets: Fleets::load(&mut env, keys.id())?,
            notifications: Notifications::load(&env, config.as_ref())?,
            peers: Peers::default(),
            presence: Presence::load(&env)?,
            prompts: Prompts::default(),
            rules: Rules::new(policy_file),
            run_channels: RunChannels::default(),
            runs: Runs::default(),
            starts: Starts::load(&env)?,
            uplinks: Uplinks::default(),
            open_boards: 0,
            has_write_failed: false,
            reading,
            flushed_at: reading.now,
            warned_at: None,
            env,
            keys,
            config,
            ledger,
        };
        host.store_clock()?;
        host.correct_future_dates();
        host.publish()?;
        host.rules.copy_folders(&host.fleets)?;
        host.schedule_sync();
        Ok(host)
    }

    /// The next thing for the driver to do.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.env.poll_output()
    }

    /// The ledger, which only the host's own steps change.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn device_view(&self) -> Devices<'_> {
        Devices::new(&self.env, &self.ledger, &self.channels)
    }

    fn record(&mut self, event: Event) {
        self.audit.write(&mut self.env, &self.fleets, event);
    }
}

/// For a failure that nobody waits to hear of. What it left undone is tried again, or shows as pending.
fn log_error(result: Result<(), Error>) {
    if let Err(error) = result {
        tracing::error!("{error}");
    }
}
