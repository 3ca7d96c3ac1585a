//! Where the owner is, and what the desk is shown: the status, the board and a backup.

use serde::{Deserialize, Serialize};
use wicket_api::Error;
use wicket_api::admin::{BoardView, Pairable, Status};
use wicket_api::ask::AskMode;
use wicket_api::config::Config;
use wicket_pairing::Signed;
use wicket_pairing::keys::NoiseKey;
use wicket_pairing::ledger::DeviceStatus;
use wicket_pairing::prompt::{Outcome, PromptText};
use wicket_pairing::time::Timestamp;

use super::Host;
use crate::apps::App;
use crate::fleets::Fleet;
use crate::names;
use crate::presence::Sign;
use crate::storage::Checkpoint;

/// The store's part of a backup, read in one step.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    /// The fleets.
    pub fleets: Vec<Fleet>,
    /// The mini apps, without their files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apps: Vec<App>,
    /// The ledger.
    pub entries: Vec<Signed>,
    /// When each device was last seen.
    pub last_seen: Vec<(NoiseKey, Timestamp)>,
}

impl Host {
    /// Sets the switch that says where the owner is.
    pub fn set_away(&mut self, is_away: bool) -> Result<(), Error> {
        let was_away = self.is_away();
        self.presence.switch(&mut self.env, is_away)?;
        self.follow_presence(was_away);
        Ok(())
    }

    /// Takes a sign of where the owner is.
    pub fn note_sign(&mut self, sign: Sign) {
        let was_away = self.is_away();
        self.presence.follow(&mut self.env, sign);
        self.follow_presence(was_away);
    }

    /// Whether the owner is away from the desk.
    pub fn is_away(&self) -> bool {
        self.presence.is_away()
    }

    /// Whether any run has been heard from lately, so that it matters where the owner is.
    pub fn has_recent_run(&self) -> bool {
        self.runs.is_any_recent(self.env.now.wall)
    }

    /// Whether any run is at work or waits for the owner.
    pub fn has_live_run(&self) -> bool {
        !self.prompts.pending().is_empty() || self.runs.is_any_working(self.env.now.wall)
    }

    /// A board has opened. While one is open, prompts wait for it even in fleets that no device holds.
    pub fn note_board_opened(&mut self) {
        self.open_boards += 1;
    }

    /// A board has closed.
    pub fn note_board_closed(&mut self) {
        self.open_boards = self.open_boards.saturating_sub(1);
        self.end_unattended_prompts();
    }

    /// How the host is doing. The driver adds the damaged stores.
    pub fn status(&mut self, config: Config) -> Status {
        let (devices, now) = (self.devices(), self.env.now.wall);
        Status {
            running: self.uplinks.is_daemon(),
            connected: self.uplinks.is_up(),
            synced: self.catch_up.is_synced() && !self.uplinks.may_miss_mail(),
            problem: self.uplinks.problem(),
            routes: self.uplinks.list(),
            config,
            away: self.is_away(),
            policy_problem: self.rules.require_readable().err().map(|error| error.to_string()),
            missing_fleets: self.rules.missing_fleets(&self.fleets),
            store_problem: self.store_problem().map(|error| error.to_string()),
            damaged_stores: Vec::new(),
            fleets: self.fleets(),
            devices: devices.iter().filter(|device| device.status == DeviceStatus::Active).count(),
            prompts: self.prompts.pending().len(),
            links: self.links(),
            pending: self.pending_removals(),
            expiring: devices.iter().filter(|device| device.ends_soon(now)).cloned().collect(),
            suspended: devices.into_iter().filter(|device| device.status == DeviceStatus::Suspended).collect(),
            notifying: self.notifying(),
            recovery: self.recovery(),
        }
    }

    /// All that a board shows. `project` decides which fleet is the current one.
    pub fn board(&self, status: Status, project: &str) -> Result<BoardView, Error> {
        let current = self.fleets.of_project(project)?.id();
        let grantable = self.ledger.fleets().filter(|(_, may_grant)| *may_grant);
        let mut fleets: Vec<_> = grantable.map(|(fleet, _)| fleet.clone()).collect();
        names::sort_fleets(&self.ledger, &mut fleets);
        let pairable = |fleet| Pairable { label: names::label(&self.ledger, fleet), is_current: *fleet == current };
        let oldest = self.prompts.pending().iter().take(MAX_BOARD_PROMPTS);
        Ok(BoardView {
            pairable: fleets.iter().map(pairable).collect(),
            prompts: oldest.map(|pending| PromptText::new(pending.prompt())).collect(),
            runs: self.runs(),
            devices: self.devices(),
            apps: self.apps(),
            people: self.people(),
            status,
        })
    }

    /// What a backup takes from the store.
    pub fn snapshot(&mut self) -> Snapshot {
        // Brings the last good copy of the rules, which the backup takes, up to date.
        let _ = self.rules.require_readable();
        Snapshot {
            fleets: self.fleets.stored(),
            apps: self.apps.stored(),
            entries: self.ledger.log().iter().map(|entry| entry.signed().clone()).collect(),
            last_seen: self.device_view().sightings(self.ledger.devices()),
        }
    }

    /// Puts the audit log on the disk, and returns the ends to check it against.
    pub fn audit_ends(&mut self) -> Result<Checkpoint, Error> {
        self.audit.flush(&mut self.env)
    }

    /// Coming back ends the prompts that are asked only while the owner is away.
    fn follow_presence(&mut self, was_away: bool) {
        let is_away = self.is_away();
        if is_away == was_away {
            return;
        }
        self.channels.update_away(&mut self.env, is_away);
        if !is_away {
            for id in self.prompts.asked_by(|asker| is_only_while_away(asker.mode)) {
                self.withdraw(id, Outcome::Back);
            }
        }
        self.update_notices();
        self.env.signal_change();
    }

    /// Why a revocation is not on the disk, or would not get there.
    fn store_problem(&self) -> Option<Error> {
        let store = self.env.store.path();
        let home = store.parent().unwrap_or(store).to_owned();
        if self.ledger.has_unstored() {
            Some(Error::Unsaved(home))
        } else {
            self.env.store.is_disk_full().then_some(Error::DiskFull(home))
        }
    }
}

/// Whether such a prompt is for the desk alone while the owner is there.
pub(super) fn is_only_while_away(mode: AskMode) -> bool {
    matches!(mode, AskMode::BeforeDialog | AskMode::Finished)
}

/// The board is sent all of these at each change. The rest follow as these are answered.
const MAX_BOARD_PROMPTS: usize = 32;
