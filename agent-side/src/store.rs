//! The host's durable state, in sled: JSON values under a table's name and a key.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wicket_pairing::ledger::Entry;

use crate::Error;
use crate::home::{HomeLock, replace_file};

pub(crate) struct Store {
    /// None if it could not be opened again after a failure.
    db: RefCell<Option<sled::Db>>,
    /// Once a write has failed, sled refuses all others until it is opened again, even if the disk has room by then.
    has_failed: Cell<bool>,
    path: PathBuf,
    witness: Cell<Witness>,
    /// Declared last, so that it is freed only after the database is closed.
    _lock: Arc<HomeLock>,
}

/// How much the database held at its last acknowledged write, kept in a file beside it.
///
/// sled takes a damaged record for the end of its log, and silently goes back to before it. That could
/// undo a revocation.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Witness {
    writes: u64,
    entries: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Table {
    /// The format version, the count of writes, and single values under the keys below.
    Host,
    /// By position in the log.
    Entries,
    Fleets,
    LastSeen,
    Receipts,
    Apps,
    /// By the app's epoch, the device's key and the person.
    Jars,
    /// By device.
    Push,
}

impl Store {
    pub(crate) fn open(path: PathBuf, lock: Arc<HomeLock>) -> Result<Self, Error> {
        let db = Some(open_database(&path)?).into();
        let store = Self { db, has_failed: false.into(), path, witness: Cell::default(), _lock: lock };
        let format = store.get::<u32>(Table::Host, "format")?;
        if format.is_some_and(|format| format != FORMAT) {
            return Err(Error::Newer(store.path));
        }
        store.check_witness()?;
        match format {
            Some(_) => {}
            None if store.db()?.is_empty() => store.put(Table::Host, "format", &FORMAT)?,
            None => return Err(store.damaged("it has no format version")),
        }
        Ok(store)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, table: Table, key: &str) -> Result<Option<T>, Error> {
        let value = self.db()?.get(table.key(key)).map_err(|error| self.failure(error))?;
        value.map(|value| self.decode(&value)).transpose()
    }

    /// Fails on any value that cannot be read: skipping one could skip a revocation.
    pub(crate) fn all<T: DeserializeOwned>(&self, table: Table) -> Result<Vec<T>, Error> {
        let values = self.db()?.scan_prefix(table.key("")).values();
        values.map(|value| self.decode(&value.map_err(|error| self.failure(error))?)).collect()
    }

    /// Returns once the value is on the disk.
    pub(crate) fn put(&self, table: Table, key: &str, value: &impl Serialize) -> Result<(), Error> {
        self.reopen_if_failed()?;
        self.put_unflushed(table, key, value)?;
        self.commit()
    }

    /// For what nobody is told is stored.
    pub(crate) fn put_unflushed(&self, table: Table, key: &str, value: &impl Serialize) -> Result<(), Error> {
        self.db()?.insert(table.key(key), self.encode(value)?).map(drop).map_err(|error| self.failure(error))
    }

    /// Removes each value whose key `keep` turns down.
    pub(crate) fn retain_unflushed(&self, table: Table, keep: impl Fn(&str) -> bool) -> Result<(), Error> {
        let (db, prefix) = (self.db()?, table.key(""));
        let retain = |key: sled::Result<sled::IVec>| {
            let key = key?;
            if !str::from_utf8(&key[prefix.len()..]).is_ok_and(&keep) {
                db.remove(key)?;
            }
            Ok(())
        };
        db.scan_prefix(&prefix).keys().try_for_each(retain).map_err(|error| self.failure(error))
    }

    /// The ledger's log, with every signature checked.
    pub(crate) fn entries(&self) -> Result<Vec<Entry>, Error> {
        let signed = self.all(Table::Entries)?.into_iter();
        signed.map(|signed| Entry::open(signed).map_err(|error| self.damaged(error))).collect()
    }

    /// Replaces the log from position `from` on, as one write, and returns once that is on the disk.
    pub(crate) fn put_entries(&self, from: usize, entries: &[Entry]) -> Result<(), Error> {
        self.reopen_if_failed()?;
        let key = |position: usize| Table::Entries.key(&format!("{position:010}"));
        let (mut batch, end) = (sled::Batch::default(), from + entries.len());
        for (position, entry) in (from..).zip(entries) {
            batch.insert(key(position).as_str(), self.encode(entry.signed())?);
        }
        // A write that failed may have left a longer end.
        for stale in self.db()?.range(key(end)..Table::Entries.key("~")).keys() {
            batch.remove(stale.map_err(|error| self.failure(error))?);
        }
        self.db()?.apply_batch(batch).map_err(|error| self.failure(error))?;
        self.commit_with(end)
    }

    pub(crate) fn remove(&self, table: Table, key: &str) -> Result<(), Error> {
        self.reopen_if_failed()?;
        self.db()?.remove(table.key(key)).map_err(|error| self.failure(error))?;
        self.commit()
    }

    pub(crate) fn flush(&self) -> Result<(), Error> {
        self.reopen_if_failed()?;
        self.db()?.flush().map(drop).map_err(|error| self.failure(error))
    }

    pub(crate) fn damaged(&self, cause: impl ToString) -> Error {
        Error::Damaged { path: self.path.clone(), cause: cause.to_string() }
    }

    fn db(&self) -> Result<sled::Db, Error> {
        self.db.borrow().clone().ok_or_else(|| Error::at(&self.path)(io::Error::other("its last write failed")))
    }

    fn failure(&self, error: sled::Error) -> Error {
        self.has_failed.set(true);
        failure(&self.path, error)
    }

    fn reopen_if_failed(&self) -> Result<(), Error> {
        if self.has_failed.get() {
            self.db.take();
            self.db.replace(Some(open_database(&self.path)?));
            self.check_witness().inspect_err(|_| drop(self.db.take()))?;
            self.has_failed.set(false);
        }
        Ok(())
    }

    fn commit(&self) -> Result<(), Error> {
        self.commit_with(self.witness.get().entries)
    }

    /// The witness is written last, so a crash can leave it behind the database but never ahead.
    fn commit_with(&self, entries: usize) -> Result<(), Error> {
        let witness = Witness { writes: self.witness.get().writes + 1, entries };
        self.put_unflushed(Table::Host, WRITES, &witness.writes)?;
        self.db()?.flush().map_err(|error| self.failure(error))?;
        sync(&self.path).map_err(Error::at(&self.path))?;
        self.witness.set(witness);
        replace_file(&self.path.join(WITNESS), &self.encode(&witness)?)
    }

    fn check_witness(&self) -> Result<(), Error> {
        let path = self.path.join(WITNESS);
        let expected = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Witness::default(),
            read => self.decode(&read.map_err(Error::at(&path))?)?,
        };
        let writes = self.get(Table::Host, WRITES)?.unwrap_or(0);
        let entries = self.all::<serde::de::IgnoredAny>(Table::Entries)?.len();
        if writes < expected.writes || entries < expected.entries {
            return Err(self.damaged("it has lost changes, which may include revocations"));
        }
        self.witness.set(Witness { writes, entries });
        Ok(())
    }

    fn encode(&self, value: &impl Serialize) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(value).map_err(io::Error::from).map_err(Error::at(&self.path))
    }

    fn decode<T: DeserializeOwned>(&self, value: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(value).map_err(|error| self.damaged(error))
    }
}

impl Table {
    fn key(self, key: &str) -> String {
        let table = match self {
            Self::Host => "host",
            Self::Entries => "entries",
            Self::Fleets => "fleets",
            Self::LastSeen => "last-seen",
            Self::Receipts => "receipts",
            Self::Apps => "apps",
            Self::Jars => "jars",
            Self::Push => "push",
        };
        format!("{table}/{key}")
    }
}

fn open_database(path: &Path) -> Result<sled::Db, Error> {
    // Whatever is acknowledged is flushed by hand, so an idle daemon needs no timer waking it.
    let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
    let began = Instant::now();
    loop {
        match config.open() {
            // sled's own lock outlives its handle until its threads, or their process, have ended.
            Err(sled::Error::Io(error))
                if error.to_string().contains("acquire lock") && began.elapsed() < LOCK_WAIT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            opened => return opened.map_err(|error| failure(path, error)),
        }
    }
}

/// On Linux sled's flush only writes its log's pages out, which a power cut can still undo. Its large values, each in a
/// file of its own, it does not sync at all.
fn sync(folder: &Path) -> io::Result<()> {
    let mut paths = fs::read_dir(folder.join("blobs"))?.map(|blob| Ok(blob?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.extend((!paths.is_empty()).then(|| folder.join("blobs")));
    paths.into_iter().chain([folder.join("db")]).try_for_each(|path| match File::open(path) {
        // sled has dropped a value that was replaced.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        opened => opened?.sync_all(),
    })
}

fn failure(path: &Path, error: sled::Error) -> Error {
    match error {
        sled::Error::Io(cause) => Error::Io { path: path.into(), cause },
        other => Error::Damaged { path: path.into(), cause: other.to_string() },
    }
}

pub(crate) const SUSPENSION: &str = "suspension";
pub(crate) const AWAY: &str = "away";
pub(crate) const AUDIT_ENDS: &str = "audit";
const FORMAT: u32 = 1;
const WRITES: &str = "writes";
const WITNESS: &str = "witness";
/// Everything is read once, at the start. sled's default is a gibibyte.
const CACHE_BYTES: u64 = 1024 * 1024;
const LOCK_WAIT: Duration = Duration::from_secs(3);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_and_keeps_its_version() {
        let folder = tempfile::tempdir().unwrap();
        let home = crate::Home::locate(Some(folder.path())).unwrap();
        let open = || Store::open(home.store_folder(), home.try_lock().unwrap().unwrap().into());
        open().unwrap().put(Table::Host, "format", &(FORMAT + 1)).unwrap();
        for _ in 0..2 {
            assert!(matches!(open(), Err(Error::Newer(_))));
        }
    }
}
