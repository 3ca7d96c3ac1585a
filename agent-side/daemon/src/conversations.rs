//! Runs' conversations: their logs on the disk, and the way to each run's follower.

mod images;
mod log;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use data_encoding::HEXLOWER;
use tokio::sync::mpsc;
use wicket_api::follow::Order;
use wicket_core::{AskSocket, LogChange};
use wicket_pairing::activity::RunId;

pub(crate) use self::log::Log;

pub(crate) struct Conversations {
    folder: PathBuf,
    /// The logs that have been used since the start. Each holds only its ends in memory.
    open: HashMap<RunId, Log>,
    followers: HashMap<RunId, mpsc::Sender<Order>>,
    /// Bytes that were stored since the last pruning.
    growth: u64,
}

impl Conversations {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, open: HashMap::new(), followers: HashMap::new(), growth: 0 }
    }

    pub(crate) fn log(&mut self, run: RunId) -> &mut Log {
        self.open.entry(run).or_insert_with(|| Log::open(self.folder.join(folder_name(run))))
    }

    pub(crate) fn apply(&mut self, run: RunId, change: LogChange) {
        let result = match change {
            LogChange::Append(event) => self.log(run).append_own(event, crate::now().wall),
            LogChange::Clear => self.log(run).clear(),
            LogChange::Remove => {
                self.followers.remove(&run);
                return self.remove(run);
            }
        };
        if let Err(error) = result {
            tracing::warn!("cannot write a conversation's log: {error}");
        }
    }

    pub(crate) fn attach(&mut self, run: RunId) -> mpsc::Receiver<Order> {
        let (follower, orders) = mpsc::channel(MAX_ORDERS);
        self.followers.insert(run, follower);
        orders
    }

    pub(crate) fn detach(&mut self, run: RunId) {
        self.followers.remove(&run);
    }

    /// Returns whether the run has a follower. One that does not read is cut off, and attaches again.
    pub(crate) fn order(&mut self, run: RunId, order: Order) -> bool {
        let is_sent = self.followers.get(&run).is_some_and(|follower| follower.try_send(order).is_ok());
        if !is_sent {
            self.followers.remove(&run);
        }
        is_sent
    }

    /// Notes that `bytes` were stored, and returns whether it is time to prune.
    pub(crate) fn grow(&mut self, bytes: usize) -> bool {
        self.growth += bytes as u64;
        self.growth >= PRUNE_STEP
    }

    /// Removes all logs but those of `runs`, whose oldest comes first, and then the oldest of each socket that is over its
    /// share. So a confined agent cannot push out the others' conversations.
    pub(crate) fn prune(&mut self, runs: &[(RunId, AskSocket)]) {
        self.growth = 0;
        let mut used = HashMap::<&AskSocket, u64>::new();
        let mut kept = Vec::new();
        for (run, socket) in runs.iter().rev() {
            let total = used.entry(socket).or_default();
            *total += log::size_on_disk(&self.folder.join(folder_name(*run)));
            if *total <= if *socket == AskSocket::Home { MAX_STORED } else { MAX_STORED_CONFINED } {
                kept.push(*run);
            }
        }
        self.open.retain(|run, _| kept.contains(run));
        let names: Vec<_> = kept.into_iter().map(folder_name).collect();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if !names.iter().any(|name| entry.file_name() == **name) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    /// What cannot be removed now goes at a later pruning.
    fn remove(&mut self, run: RunId) {
        self.open.remove(&run);
        let _ = fs::remove_dir_all(self.folder.join(folder_name(run)));
    }
}

/// In hex, since some disks ignore case.
fn folder_name(run: RunId) -> String {
    HEXLOWER.encode(&run.0)
}

/// Orders that wait for one follower.
const MAX_ORDERS: usize = 64;
/// Bytes of all logs of the home's socket, and of each confined fleet's.
const MAX_STORED: u64 = 256 * 1024 * 1024;
const MAX_STORED_CONFINED: u64 = 64 * 1024 * 1024;
/// By this much the logs can overshoot.
const PRUNE_STEP: u64 = 16 * 1024 * 1024;
