//! The host's durable state, in sled: JSON values under a table's name and a key.

use std::cell::Cell;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::home::{HomeLock, replace_file};
use crate::{Error, Home};

pub(crate) struct Store {
    db: sled::Db,
    path: PathBuf,
    witness: Cell<Witness>,
    /// Declared last, so that it is freed only after the database is closed.
    _lock: HomeLock,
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

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Table {
    /// The format version, the count of writes and the card.
    Host,
    Entries,
    Fleets,
    LastSeen,
}

impl Store {
    pub(crate) fn open(home: &Home, lock: HomeLock) -> Result<Self, Error> {
        let path = home.store_folder();
        // Whatever is acknowledged is flushed by hand, so an idle daemon needs no timer waking it.
        let config = sled::Config::new().path(&path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let began = Instant::now();
        let db = loop {
            match config.open() {
                // sled's own lock outlives its handle until its threads, or their process, have ended.
                Err(sled::Error::Io(error))
                    if error.to_string().contains("acquire lock") && began.elapsed() < LOCK_WAIT =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                opened => break opened.map_err(|error| failure(&path, error))?,
            }
        };
        let store = Self { db, path, witness: Cell::default(), _lock: lock };
        let format = store.get::<u32>(Table::Host, "format")?;
        if format.is_some_and(|format| format != FORMAT) {
            return Err(Error::Newer(store.path));
        }
        store.check_witness()?;
        match format {
            Some(_) => {}
            None if store.db.is_empty() => store.put(Table::Host, "format", &FORMAT)?,
            None => return Err(store.damaged("it has no format version")),
        }
        Ok(store)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, table: Table, key: &str) -> Result<Option<T>, Error> {
        let value = self.db.get(table.key(key)).map_err(|error| failure(&self.path, error))?;
        value.map(|value| self.decode(&value)).transpose()
    }

    /// Fails on any value that cannot be read: skipping one could skip a revocation.
    pub(crate) fn all<T: DeserializeOwned>(&self, table: Table) -> Result<Vec<T>, Error> {
        let values = self.db.scan_prefix(table.key("")).values();
        values.map(|value| self.decode(&value.map_err(|error| failure(&self.path, error))?)).collect()
    }

    /// Returns once the value is on the disk.
    pub(crate) fn put(&self, table: Table, key: &str, value: &impl Serialize) -> Result<(), Error> {
        self.put_unflushed(table, key, value)?;
        self.commit()
    }

    /// For what nobody is told is stored.
    pub(crate) fn put_unflushed(&self, table: Table, key: &str, value: &impl Serialize) -> Result<(), Error> {
        let value = serde_json::to_vec(value).map_err(std::io::Error::from).map_err(Error::at(&self.path))?;
        let old = self.db.insert(table.key(key), value).map_err(|error| failure(&self.path, error))?;
        if table == Table::Entries && old.is_none() {
            self.witness.update(|witness| Witness { entries: witness.entries + 1, ..witness });
        }
        Ok(())
    }

    pub(crate) fn remove(&self, table: Table, key: &str) -> Result<(), Error> {
        self.db.remove(table.key(key)).map_err(|error| failure(&self.path, error))?;
        self.commit()
    }

    pub(crate) fn flush(&self) -> Result<(), Error> {
        self.db.flush().map(drop).map_err(|error| failure(&self.path, error))
    }

    pub(crate) fn damaged(&self, cause: impl ToString) -> Error {
        Error::Damaged { path: self.path.clone(), cause: cause.to_string() }
    }

    /// The witness is written last, so a crash can leave it behind the database but never ahead.
    fn commit(&self) -> Result<(), Error> {
        self.witness.update(|witness| Witness { writes: witness.writes + 1, ..witness });
        self.put_unflushed(Table::Host, WRITES, &self.witness.get().writes)?;
        self.flush()?;
        replace_file(&self.path.join(WITNESS), serde_json::json!(self.witness.get()).to_string().as_bytes())
    }

    fn check_witness(&self) -> Result<(), Error> {
        let path = self.path.join(WITNESS);
        let expected = match std::fs::read(&path) {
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
        };
        format!("{table}/{key}")
    }
}

fn failure(path: &Path, error: sled::Error) -> Error {
    match error {
        sled::Error::Io(cause) => Error::Io { path: path.into(), cause },
        other => Error::Damaged { path: path.into(), cause: other.to_string() },
    }
}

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
        let home = Home::locate(Some(folder.path())).unwrap();
        let open = || Store::open(&home, home.try_lock().unwrap().unwrap());
        open().unwrap().put(Table::Host, "format", &(FORMAT + 1)).unwrap();
        for _ in 0..2 {
            assert!(matches!(open(), Err(Error::Newer(_))));
        }
    }
}
