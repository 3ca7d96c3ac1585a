//! A folder app's shared data: JSON values under keys, in one file that outlives its deployments.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod operations;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use tokio::sync::watch;
use wicket_api::home::replace_file;
use wicket_api::{Error, Home};
use wicket_pairing::text::is_app_name;

pub(crate) use self::operations::Operations;

/// The data of each app that has used it since the start.
#[derive(Default)]
pub(crate) struct OpenData(HashMap<String, Arc<Data>>);

#[derive(Debug, PartialEq)]
pub(crate) enum WriteError {
    /// The key does not hold what the writer expected.
    Conflict,
    /// The key holds another kind of value than an operation needs.
    WrongKind,
    Full,
    Broken,
}

pub(crate) struct Data {
    /// None once the data is deleted, so that a write that was on its way does not bring it back.
    file: Mutex<Option<PathBuf>>,
    /// Writers wait here, and not on a thread each.
    turn: Arc<tokio::sync::Mutex<()>>,
    values: watch::Sender<Version>,
}

/// The data at one moment, ready to send, so that a reader costs no copy and no hashing.
pub(crate) struct Version {
    values: Values,
    /// An object of all of them.
    whole: Value,
    applied: Applied,
}

type Values = BTreeMap<String, Value>;
/// The last change of each device that numbers its changes, by the device's id. It is saved with the values, so no crash
/// lets a change be applied twice.
type Applied = BTreeMap<String, ChangeId>;

/// A change's place in a device's queue. A device sends a change only after those before it have been answered.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ChangeId {
    queue: String,
    number: u64,
}

/// JSON with no line break.
#[derive(Clone)]
pub(crate) struct Value {
    pub(crate) json: Bytes,
    /// Made from the JSON, so that it stays right across restarts and restores.
    pub(crate) tag: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<V> {
    format: u32,
    values: V,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    applied: Applied,
}

impl OpenData {
    pub(crate) fn open(&mut self, home: &Home, app: &str) -> Result<Arc<Data>, Error> {
        if let Some(data) = self.0.get(app) {
            return Ok(data.clone());
        }
        let data = Arc::new(Data::open(home.data_file(app))?);
        self.0.insert(app.into(), data.clone());
        Ok(data)
    }

    /// For an app that has been removed.
    pub(crate) fn close(&mut self, app: &str) {
        if let Some(data) = self.0.remove(app) {
            data.close();
        }
    }
}

impl Data {
    /// A file that cannot be read is an error, and never an empty store that the next write would save over it.
    fn open(path: PathBuf) -> Result<Self, Error> {
        let version = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Version::new(Values::new(), Applied::new()),
            read => parse(&path, &read.map_err(Error::at(&path))?)?,
        };
        Ok(Self::holding(path, version))
    }

    pub(crate) fn empty(path: PathBuf) -> Self {
        Self::holding(path, Version::new(Values::new(), Applied::new()))
    }

    fn holding(path: PathBuf, version: Version) -> Self {
        Self { file: Mutex::new(Some(path)), turn: Arc::default(), values: watch::Sender::new(version) }
    }

    /// Takes no more writes, once any that has begun is done.
    pub(crate) fn close(&self) {
        self.file.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    pub(crate) fn watch(&self) -> watch::Receiver<Version> {
        self.values.subscribe()
    }

    /// Sets or deletes a key, if `is_expected` accepts what it holds.
    pub(crate) async fn write(
        self: Arc<Self>,
        key: String,
        value: Option<Value>,
        is_expected: impl FnOnce(Option<&Value>) -> bool + Send + 'static,
    ) -> Result<(), WriteError> {
        self.change(move |values, _| {
            if !is_expected(values.get(&key)) {
                return Err(WriteError::Conflict);
            }
            match value {
                Some(value) => values.insert(key, value),
                None => values.remove(&key),
            };
            Ok(())
        })
        .await
    }

    /// Applies operations to a key, unless this device's change of that number was applied before.
    pub(crate) async fn apply(
        self: Arc<Self>,
        key: String,
        operations: Operations,
        device: String,
        id: Option<ChangeId>,
    ) -> Result<(), WriteError> {
        self.change(move |values, applied| {
            if let Some(id) = id {
                if applied.get(&device).is_some_and(|last| last.queue == id.queue && last.number >= id.number) {
                    return Ok(());
                }
                applied.insert(device, id);
            }
            let changed = operations.apply(values.get(&key).map(|held| &*held.json));
            let changed = changed.map_err(|_| WriteError::WrongKind)?;
            values.insert(key, Value::parse(changed.get().as_bytes()).ok_or(WriteError::Broken)?);
            Ok(())
        })
        .await
    }

    /// Takes the values of an earlier file. Changes that were applied since still count as applied.
    pub(crate) async fn return_to(self: Arc<Self>, earlier: PathBuf) -> Result<(), Error> {
        let values = Self::open(earlier.clone())?.values.borrow().values.clone();
        let returned = self.change(|held, _| {
            *held = values;
            Ok(())
        });
        returned.await.map_err(|_| Error::at(&earlier)(std::io::Error::other("its data could not be put back")))
    }

    /// Nobody sees a change before it is on the disk.
    async fn change(
        self: Arc<Self>,
        edit: impl FnOnce(&mut Values, &mut Applied) -> Result<(), WriteError> + Send + 'static,
    ) -> Result<(), WriteError> {
        let turn = self.turn.clone().lock_owned().await;
        // On a thread of its own, so that no prompt waits for the disk and a cancelled request leaves no half.
        let write = move || {
            let _turn = turn;
            let (mut values, mut applied) = {
                let held = self.values.borrow();
                (held.values.clone(), held.applied.clone())
            };
            let (size_before, keys_before) = (stored_size(&values), values.len());
            edit(&mut values, &mut applied)?;
            if stored_size(&values) > size_before.max(MAX_DATA) || values.len() > keys_before.max(MAX_KEYS) {
                return Err(WriteError::Full);
            }
            let version = Version::new(values, applied);
            self.save(&version)?;
            self.values.send_replace(version);
            Ok(())
        };
        tokio::task::spawn_blocking(write).await.unwrap_or(Err(WriteError::Broken))
    }

    fn save(&self, version: &Version) -> Result<(), WriteError> {
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let values: &RawValue = serde_json::from_slice(&version.whole.json).map_err(|_| WriteError::Broken)?;
        let stored = Stored { format: FORMAT, values, applied: version.applied.clone() };
        let json = serde_json::to_vec(&stored).map_err(|_| WriteError::Broken)?;
        let saved = save(file.as_deref().ok_or(WriteError::Broken)?, &json);
        saved.inspect_err(|error| tracing::error!("{error}")).map_err(|_| WriteError::Broken)
    }
}

impl Version {
    fn new(values: Values, applied: Applied) -> Self {
        let member = |(key, value): (&String, &Value)| [json!(key).to_string().as_bytes(), b":", &value.json].concat();
        let members = values.iter().map(member).collect::<Vec<_>>().join(&b',');
        Self { whole: Value::new([b"{", members.as_slice(), b"}"].concat()), values, applied }
    }

    /// One value or, with no key, an object of all.
    pub(crate) fn get(&self, key: Option<&str>) -> Option<Value> {
        key.map_or(Some(&self.whole), |key| self.values.get(key)).cloned()
    }

    /// What a device keeps as its copy: all values, and the last of its own changes that they include.
    pub(crate) fn copy_for(&self, device: &str) -> Value {
        let applied = json!(self.applied.get(device)).to_string();
        Value::new([b"{\"applied\":", applied.as_bytes(), b",\"values\":", &self.whole.json, b"}"].concat())
    }
}

impl ChangeId {
    /// Reads `QUEUE:NUMBER`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (queue, number) = text.split_once(':')?;
        (1..=MAX_QUEUE_NAME)
            .contains(&queue.len())
            .then_some(Self { queue: queue.into(), number: number.parse().ok()? })
    }
}

impl Value {
    /// Checks that the bytes are one JSON value. A line break in that can only be white space.
    pub(crate) fn parse(json: &[u8]) -> Option<Self> {
        let raw: &RawValue = serde_json::from_slice(json).ok()?;
        Some(Self::new(raw.get().replace(['\r', '\n'], "").into()))
    }

    fn new(json: Vec<u8>) -> Self {
        let tag = format!("\"{}\"", data_encoding::HEXLOWER.encode(&Sha256::digest(&json)[..16]));
        Self { json: json.into(), tag }
    }
}

/// The text of each app's file, by the app's name. A damaged one must not keep the keys from being backed up.
pub(crate) fn all_data(home: &Home) -> Result<BTreeMap<String, String>, Error> {
    let (folder, mut all) = (home.data_folder(), BTreeMap::new());
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(all),
        read => read.map_err(Error::at(&folder))?,
    };
    for entry in entries {
        let path = entry.map_err(Error::at(&folder))?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"));
        if let Some(name) = name.filter(|name| is_app_name(name)) {
            all.insert(name.into(), String::from_utf8_lossy(&fs::read(&path).map_err(Error::at(&path))?).into());
        }
    }
    Ok(all)
}

/// Data that is there and can be read is newer than any backup, and stays. A damaged file is kept beside it.
pub(crate) fn restore_data(home: &Home, all: BTreeMap<String, String>) -> Result<(), Error> {
    for (name, text) in all.iter().filter(|(name, _)| is_app_name(name)) {
        let path = home.data_file(name);
        if let Err(Error::AppData(_)) = Data::open(path.clone()) {
            fs::rename(&path, path.with_extension("json.damaged")).map_err(Error::at(&path))?;
        }
        if !path.exists() {
            save(&path, text.as_bytes())?;
        }
    }
    Ok(())
}

fn parse(path: &Path, json: &[u8]) -> Result<Version, Error> {
    let damaged = || Error::AppData(path.into());
    let Stored { format, values, applied } =
        serde_json::from_slice::<Stored<&RawValue>>(json).map_err(|_| damaged())?;
    if format != FORMAT {
        return Err(Error::Newer(path.into()));
    }
    let values: BTreeMap<String, &RawValue> = serde_json::from_str(values.get()).map_err(|_| damaged())?;
    let values = values.into_iter().map(|(key, raw)| Some((key, Value::parse(raw.get().as_bytes())?)));
    Ok(Version::new(values.collect::<Option<_>>().ok_or_else(damaged)?, applied))
}

fn stored_size(values: &Values) -> usize {
    values.iter().map(|(key, value)| key.len() + value.json.len()).sum()
}

fn save(path: &Path, json: &[u8]) -> Result<(), Error> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(Error::at(path))?;
    replace_file(path, json)
}

const FORMAT: u32 = 1;
/// Keys and values together. Each write saves all of it.
pub(crate) const MAX_DATA: usize = 1024 * 1024;
const MAX_KEYS: usize = 1024;
const MAX_QUEUE_NAME: usize = 64;
