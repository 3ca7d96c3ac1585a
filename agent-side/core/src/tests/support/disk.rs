//! A disk in memory that can be full, and that loses its unflushed writes in a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use wicket_api::Error;
use wicket_pairing::activity::Record;
use wicket_pairing::ledger::{Entry, Epoch};
use wicket_policy::{EDITION, ListedRule, Policy, RuleRoots, Section, Verdict};

use crate::storage::{AuditLog, Checkpoint, Logged, PolicyFile, RunStore, Snapshots, Storage, Store, Table};

#[derive(Clone, Default)]
pub(crate) struct Disk(Arc<Mutex<Contents>>);

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub(crate) is_full: bool,
    /// The ledger's log.
    pub(crate) entries: Vec<Entry>,
    pub(crate) records: Vec<Logged>,
    /// How many of those would survive a power cut.
    pub(crate) flushed_records: usize,
    values: BTreeMap<(Table, String), Vec<u8>>,
    /// What each key held before its first unflushed write.
    undo: BTreeMap<(Table, String), Option<Vec<u8>>>,
    run_files: BTreeMap<(String, String), Vec<u8>>,
    stop_marks: BTreeSet<String>,
}

struct PolicyText {
    text: String,
    policy: Policy,
}

impl Disk {
    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub(crate) fn storage(&self) -> Storage {
        static POLICY: LazyLock<(String, Policy)> = LazyLock::new(|| {
            let text = format!("defaults = {EDITION}\nallow = [\"Look\"]\nask = [\"Deploy\"]\ndeny = [\"Destroy\"]\n");
            (text.clone(), parse(&text))
        });
        let (text, policy) = POLICY.clone();
        Storage {
            store: Box::new(self.clone()),
            run_store: Box::new(self.clone()),
            audit_log: Box::new(self.clone()),
            policy_file: Box::new(PolicyText { text, policy }),
            snapshots: Box::new(self.clone()),
        }
    }

    /// Another disk, with what would be left of this one after a crash.
    pub(crate) fn image(&self) -> Self {
        let image = Self(Arc::new(Mutex::new(self.contents().clone())));
        image.crash();
        image
    }

    pub(crate) fn crash(&self) {
        let mut contents = self.contents();
        for (key, before) in std::mem::take(&mut contents.undo) {
            contents.set(key, before);
        }
        contents.undo.clear();
    }

    fn with_room(&self) -> io::Result<MutexGuard<'_, Contents>> {
        Some(self.contents()).filter(|contents| !contents.is_full).ok_or(io::ErrorKind::StorageFull.into())
    }

    fn writable(&self) -> Result<MutexGuard<'_, Contents>, Error> {
        self.with_room().map_err(Error::at(self.path()))
    }
}

impl Contents {
    fn set(&mut self, key: (Table, String), value: Option<Vec<u8>>) {
        let before = match value {
            Some(value) => self.values.insert(key.clone(), value),
            None => self.values.remove(&key),
        };
        self.undo.entry(key).or_insert(before);
    }
}

impl Store for Disk {
    fn read(&self, table: Table, key: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.contents().values.get(&(table, key.into())).cloned())
    }

    fn read_all(&self, table: Table) -> Result<Vec<Vec<u8>>, Error> {
        let contents = self.contents();
        if table == Table::Entries {
            return Ok(contents.entries.iter().map(|entry| serde_json::to_vec(entry.signed()).unwrap()).collect());
        }
        Ok(contents.values.iter().filter(|((held, _), _)| *held == table).map(|(_, value)| value.clone()).collect())
    }

    fn write(&mut self, table: Table, key: &str, json: Vec<u8>) -> Result<(), Error> {
        self.write_unflushed(table, key, json)?;
        Store::flush(self)
    }

    fn write_unflushed(&mut self, table: Table, key: &str, json: Vec<u8>) -> Result<(), Error> {
        self.writable()?.set((table, key.into()), Some(json));
        Ok(())
    }

    fn write_entries(&mut self, from: usize, entries: &[Entry]) -> Result<(), Error> {
        self.writable()?.entries.splice(from.., entries.iter().cloned());
        Store::flush(self)
    }

    fn remove(&mut self, table: Table, key: &str) -> Result<(), Error> {
        self.writable()?.set((table, key.into()), None);
        Store::flush(self)
    }

    fn retain_unflushed(&mut self, table: Table, keep: &dyn Fn(&str) -> bool) -> Result<(), Error> {
        let mut contents = self.writable()?;
        let dropped: Vec<_> =
            contents.values.keys().filter(|(held, key)| *held == table && !keep(key)).cloned().collect();
        for key in dropped {
            contents.set(key, None);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.writable()?.undo.clear();
        Ok(())
    }

    fn is_disk_full(&self) -> bool {
        self.contents().is_full
    }

    fn path(&self) -> &Path {
        Path::new("/home/store")
    }
}

impl RunStore for Disk {
    fn write(&mut self, name: &str, kind: &str, json: &[u8]) -> io::Result<()> {
        self.with_room()?.run_files.insert((kind.into(), name.into()), json.into());
        Ok(())
    }

    fn remove(&mut self, name: &str, kind: &str) -> io::Result<()> {
        self.contents().run_files.remove(&(kind.into(), name.into()));
        Ok(())
    }

    fn read_all(&self, kind: &str) -> Vec<(String, Vec<u8>)> {
        let files = self.contents().run_files.clone().into_iter();
        files.filter(|((held, _), _)| held == kind).map(|((_, name), bytes)| (name, bytes)).collect()
    }

    fn is_stopped(&self, _: Option<&Path>, run: &str) -> bool {
        self.contents().stop_marks.contains(run)
    }

    /// An empty file needs no room.
    fn begin_stop(&mut self, _: Option<&Path>, run: &str, _: &[String]) -> io::Result<()> {
        self.contents().stop_marks.insert(run.into());
        Ok(())
    }

    fn end_stop(&mut self, _: Option<&Path>, run: &str) -> io::Result<()> {
        self.contents().stop_marks.remove(run);
        Ok(())
    }
}

impl AuditLog for Disk {
    fn append(&mut self, record: &Record, epoch: Option<Epoch>) -> Result<u64, Error> {
        let records = &mut self.writable()?.records;
        let seq = records.len() as u64 + 1;
        records.push(Logged { seq, epoch, record: record.clone() });
        Ok(seq)
    }

    fn flush(&mut self) -> Result<Checkpoint, Error> {
        let mut contents = self.contents();
        contents.flushed_records = contents.records.len();
        Ok(Checkpoint::default())
    }

    fn read_latest(&mut self, each: &mut dyn FnMut(Logged)) -> Result<(), Error> {
        self.contents().records.iter().cloned().for_each(each);
        Ok(())
    }
}

impl Snapshots for Disk {
    fn keep(&mut self, _: &Path, _: &str) -> Result<(), Error> {
        Ok(())
    }

    fn exists(&self, _: &str) -> bool {
        true
    }
}

impl PolicyFile for PolicyText {
    fn refresh(&mut self) {}

    fn resolve_links(&mut self) {}

    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn problem(&self) -> Option<Error> {
        None
    }

    fn add(&mut self, section: Section, verdict: Verdict, rules: &[String], by: &str) -> Result<(), Error> {
        self.text = wicket_policy::add_rules(&self.text, section, verdict, rules, by).unwrap();
        self.policy = parse(&self.text);
        Ok(())
    }

    fn remove(&mut self, pick: &dyn Fn(&ListedRule) -> bool) -> Result<Vec<ListedRule>, Error> {
        let (text, removed) = wicket_policy::remove_rules(&self.text, pick).unwrap();
        self.policy = parse(&text);
        self.text = text;
        Ok(removed)
    }

    fn write_copy(&mut self, _: &str, _: &Path) -> Result<(), Error> {
        Ok(())
    }

    fn remove_copy(&mut self, _: &Path) {}

    fn write_folders(&mut self, _: &BTreeMap<&str, &[String]>) -> Result<(), Error> {
        Ok(())
    }
}

fn parse(text: &str) -> Policy {
    Policy::parse(text.as_bytes(), &RuleRoots { user_home: None, wicket_home: "/nonexistent/wicket".into() }).unwrap()
}
