//! What a host keeps on its disk, as traits. Every call is synchronous, so "a right applies only once it is flushed"
//! is a matter of the order of two lines.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wicket_api::Error;
use wicket_pairing::activity::Record;
use wicket_pairing::ledger::{Entry, Epoch};
use wicket_policy::{ListedRule, Policy, Section, Verdict};

/// All that a host stores.
pub struct Storage {
    /// The ledger, the fleets and the apps.
    pub store: Box<dyn Store>,
    /// Runs and prompts, for after a restart.
    pub run_store: Box<dyn RunStore>,
    /// The audit log.
    pub audit_log: Box<dyn AuditLog>,
    /// The rules.
    pub policy_file: Box<dyn PolicyFile>,
    /// The files of folder apps.
    pub snapshots: Box<dyn Snapshots>,
}

/// JSON values under a table and a key.
pub trait Store: Send {
    /// One value.
    fn read(&self, table: Table, key: &str) -> Result<Option<Vec<u8>>, Error>;
    /// A table's values, in the order of their keys.
    fn read_all(&self, table: Table) -> Result<Vec<Vec<u8>>, Error>;
    /// Returns once the value is on the disk.
    fn write(&mut self, table: Table, key: &str, json: Vec<u8>) -> Result<(), Error>;
    /// For a value whose loss in a crash does no harm.
    fn write_unflushed(&mut self, table: Table, key: &str, json: Vec<u8>) -> Result<(), Error>;
    /// Replaces the ledger's log from position `from` on, as one write. Returns once that is on the disk.
    fn write_entries(&mut self, from: usize, entries: &[Entry]) -> Result<(), Error>;
    /// Returns once the value is gone from the disk.
    fn remove(&mut self, table: Table, key: &str) -> Result<(), Error>;
    /// Removes each value whose key `keep` turns down.
    fn retain_unflushed(&mut self, table: Table, keep: &dyn Fn(&str) -> bool) -> Result<(), Error>;
    /// Puts the unflushed writes on the disk.
    fn flush(&mut self) -> Result<(), Error>;
    /// Whether the disk has too little room for the next write to be sure of succeeding.
    fn is_disk_full(&self) -> bool;
    /// The store's folder, for messages.
    fn path(&self) -> &Path;
}

/// A group of keys in the [`Store`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    /// Single values, under the keys below.
    Host,
    /// The ledger's entries, by their position in the log.
    Entries,
    /// By name.
    Fleets,
    /// By device.
    LastSeen,
    /// How much of the log each linked host has.
    Receipts,
    /// By name.
    Apps,
    /// By the app's epoch, the device's key and the person.
    Jars,
    /// Push subscriptions, by device.
    Push,
}

/// The key of what a restore holds back.
pub const SUSPENSION: &str = "suspension";
/// The key of the audit log's [`Checkpoint`].
pub const AUDIT_ENDS: &str = "audit";
/// The key of whether the switch says that the owner is away.
pub const AWAY: &str = "away";
pub(crate) const SEEMS_AWAY: &str = "seems-away";
pub(crate) const PROJECTS: &str = "projects";
pub(crate) const CLOCK: &str = "clock";

/// Small files that let runs and prompts outlast the daemon. See [`wicket_api::run_files`] for the kinds.
///
/// Hooks read the mark of a Stop for themselves. A confined fleet's hooks cannot see the home, so its marks lie beside
/// its `socket`. With no socket, they are in the home.
pub trait RunStore: Send {
    /// Replaces a file.
    fn write(&mut self, name: &str, kind: &str, json: &[u8]) -> io::Result<()>;
    /// A file that is missing already is no error.
    fn remove(&mut self, name: &str, kind: &str) -> io::Result<()>;
    /// The name and the bytes of each file of a kind.
    fn read_all(&self, kind: &str) -> Vec<(String, Vec<u8>)>;
    /// Whether the run has the mark of a Stop.
    fn is_stopped(&self, socket: Option<&Path>, run: &str) -> bool;
    /// Marks the run as stopped. The mark lists the fingerprints of the requests that it has scheduled for itself.
    fn begin_stop(&mut self, socket: Option<&Path>, run: &str, scheduled: &[String]) -> io::Result<()>;
    /// Removes the mark.
    fn end_stop(&mut self, socket: Option<&Path>, run: &str) -> io::Result<()>;
}

/// The audit log's files.
pub trait AuditLog: Send {
    /// Returns the record's number. `epoch` is that of the record's fleet.
    fn append(&mut self, record: &Record, epoch: Option<Epoch>) -> Result<u64, Error>;
    /// Puts all records on the disk, and drops those past retention.
    fn flush(&mut self) -> Result<Checkpoint, Error>;
    /// Passes enough of the latest records for History to `each`, oldest first.
    fn read_latest(&mut self, each: &mut dyn FnMut(Logged)) -> Result<(), Error>;
}

/// A record in the audit log.
#[derive(Debug, Clone)]
pub struct Logged {
    /// Its number.
    pub seq: u64,
    /// Tells the record's fleet from others of the same name. Version 0.1.0 wrote none.
    pub epoch: Option<Epoch>,
    /// What happened.
    pub record: Record,
}

/// What the store keeps of the audit log and its archive, so that cutting an end off is noticed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The log's ends.
    #[serde(flatten)]
    pub log: Ends,
    /// The archive's ends. Version 0.1.0 had no archive.
    #[serde(default)]
    pub archive: Option<Ends>,
    /// The log's records up to this number have been archived or passed over.
    #[serde(default)]
    pub archived: u64,
}

/// The two ends of a chain of records.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ends {
    /// How many of the oldest records retention has dropped.
    pub dropped: u64,
    /// The number of the last record.
    pub last: u64,
    /// The SHA-256 of its line.
    pub hash: String,
}

/// The owner's `policy.toml`, and the copies by which hooks judge calls without the daemon.
pub trait PolicyFile: Send {
    /// Reads the file again if it has changed.
    fn refresh(&mut self);
    /// Looks up where the paths in the rules lead now.
    fn resolve_links(&mut self);
    /// The rules as last read. While the file is broken, these are the last good ones without their allows.
    fn policy(&self) -> &Policy;
    /// Why the file could not be read.
    fn problem(&self) -> Option<Error>;
    /// Adds rules to one fleet's section, or with no section for all fleets.
    fn add(&mut self, section: Section, verdict: Verdict, rules: &[String], by: &str) -> Result<(), Error>;
    /// Returns the rules that it removed.
    fn remove(&mut self, pick: &dyn Fn(&ListedRule) -> bool) -> Result<Vec<ListedRule>, Error>;
    /// Brings the copy of a confined fleet's rules, beside its socket, up to date.
    fn write_copy(&mut self, fleet: &str, socket: &Path) -> Result<(), Error>;
    /// Removes that copy.
    fn remove_copy(&mut self, socket: &Path);
    /// Brings the copy of each fleet's folders up to date.
    fn write_folders(&mut self, folders: &BTreeMap<&str, &[String]>) -> Result<(), Error>;
}

/// The copies of deployed folders.
pub trait Snapshots: Send {
    /// Makes the staged folder of this name the snapshot of a version.
    fn keep(&mut self, staged: &Path, version: &str) -> Result<(), Error>;
    /// Whether the version has its files.
    fn exists(&self, version: &str) -> bool;
}

impl dyn Store + '_ {
    /// One value.
    pub fn get<T: DeserializeOwned>(&self, table: Table, key: &str) -> Result<Option<T>, Error> {
        self.read(table, key)?.map(|json| self.decode(&json)).transpose()
    }

    /// Fails on any value that cannot be read: skipping one could skip a revocation.
    pub fn all<T: DeserializeOwned>(&self, table: Table) -> Result<Vec<T>, Error> {
        self.read_all(table)?.into_iter().map(|json| self.decode(&json)).collect()
    }

    /// The ledger's log, with every signature checked.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let open = |json: Vec<u8>| Entry::open(self.decode(&json)?).map_err(|error| self.damaged(error));
        self.read_all(Table::Entries)?.into_iter().map(open).collect()
    }

    /// Returns once the value is on the disk.
    pub fn put(&mut self, table: Table, key: &str, value: &impl Serialize) -> Result<(), Error> {
        let json = self.encode(value)?;
        self.write(table, key, json)
    }

    /// For a value whose loss in a crash does no harm.
    pub fn put_unflushed(&mut self, table: Table, key: &str, value: &impl Serialize) -> Result<(), Error> {
        let json = self.encode(value)?;
        self.write_unflushed(table, key, json)
    }

    /// Like [`Self::put_unflushed`], but an idle host writes nothing.
    pub(crate) fn put_if_changed<T>(&mut self, table: Table, key: &str, value: &T) -> Result<(), Error>
    where
        T: Serialize + DeserializeOwned + PartialEq,
    {
        if self.get::<T>(table, key)?.as_ref() == Some(value) {
            return Ok(());
        }
        self.put_unflushed(table, key, value)
    }

    fn encode(&self, value: &impl Serialize) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(value).map_err(io::Error::from).map_err(Error::at(self.path()))
    }

    fn decode<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(json).map_err(|error| self.damaged(error))
    }

    fn damaged(&self, cause: impl ToString) -> Error {
        Error::Damaged { path: self.path().into(), cause: cause.to_string() }
    }
}

impl dyn RunStore + '_ {
    pub(crate) fn put(&mut self, name: &str, kind: &str, value: &impl Serialize) -> io::Result<()> {
        self.write(name, kind, &serde_json::to_vec(value)?)
    }

    /// Each file's name, with the value on each of its lines. A line that cannot be read is left out.
    pub(crate) fn lines<T: DeserializeOwned>(&self, kind: &str) -> Vec<(String, Vec<T>)> {
        let parse = |bytes: Vec<u8>| {
            bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
        };
        self.read_all(kind).into_iter().map(|(name, bytes)| (name, parse(bytes))).collect()
    }

    /// The values of all files of a kind.
    pub(crate) fn all<T: DeserializeOwned>(&self, kind: &str) -> Vec<T> {
        self.lines(kind).into_iter().flat_map(|(_, values)| values).collect()
    }
}
