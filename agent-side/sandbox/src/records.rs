//! What the launches of one project share: the placeholders, which the last of them removes, and what a sweep needs
//! after a crash.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::placeholders::Placed;
use crate::project::Baseline;
use crate::spec::Spec;

/// A launch's share in the placeholders. The system releases its locks if the process dies.
pub(crate) struct Lease {
    state: PathBuf,
    /// Locked in shared mode by each launch that runs.
    running: File,
    /// The locked file with this launch's baseline.
    baseline: Option<(File, PathBuf)>,
    has_final_sweep: AtomicBool,
}

impl Lease {
    /// Puts the spec's placeholders in place, and adds them to its read-only paths.
    pub(crate) fn take(spec: &mut Spec) -> Result<Self, Error> {
        let state = spec.folders.state.clone();
        let failed = || Error::file("keep the sandbox's records in", &state);
        // Declared before the turn, since dropping a lease takes a turn of its own.
        let mut lease;
        let _turn = take_turn(&state).map_err(failed())?;
        let running = lock_file(&state.join(RUNNING)).map_err(failed())?;
        running.lock_shared().map_err(failed())?;
        lease = Self { state: state.clone(), running, baseline: None, has_final_sweep: AtomicBool::new(false) };

        // What a crash left is still listed, and is taken over.
        let mut placed: Placed = load(&state.join(PLACED)).unwrap_or_default();
        let missing = placed.plan(spec);
        save(&state.join(PLACED), &placed).map_err(failed())?;
        missing.create()?;
        spec.read_only.extend(spec.placeholders.iter().map(|placeholder| placeholder.path.clone()));
        if let Some(sweeper) = &mut spec.sweeper {
            sweeper.expect_placeholders(spec.placeholders.iter().map(|it| &*it.path).filter(|it| placed.holds(it)));
            let named = tempfile::Builder::new().prefix(BASELINE).tempfile_in(&state);
            let (file, path) = named.and_then(|named| Ok(named.keep()?)).map_err(failed())?;
            file.lock().map_err(failed())?;
            let written = serde_json::to_vec(sweeper.baseline()).map_err(io::Error::from);
            written.and_then(|bytes| fs::write(&path, bytes)).map_err(failed())?;
            lease.baseline = Some((file, path));
        }
        Ok(lease)
    }

    pub(crate) fn note_final_sweep(&self) {
        self.has_final_sweep.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_final_sweep(&self) -> bool {
        self.has_final_sweep.load(Ordering::Relaxed)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Ok(_turn) = take_turn(&self.state) else { return };
        if let Some((_, path)) = &self.baseline {
            let _ = fs::remove_file(path);
        }
        // Removing a placeholder would also remove the mount on it in every sandbox that still runs.
        let is_last = self.running.unlock().is_ok() && self.running.try_lock().is_ok();
        if is_last {
            load::<Placed>(&self.state.join(PLACED)).unwrap_or_default().remove();
            let _ = fs::remove_file(self.state.join(PLACED));
            let _ = self.running.unlock();
        }
    }
}

/// Hands over the baseline of each launch that died before its last sweep, and then forgets it.
pub(crate) fn for_each_abandoned(state: &Path, mut sweep: impl FnMut(Baseline)) {
    let Ok(_turn) = take_turn(state) else { return };
    let entries = fs::read_dir(state).into_iter().flatten().flatten();
    for path in entries.filter(|it| it.file_name().to_string_lossy().starts_with(BASELINE)).map(|it| it.path()) {
        if File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            if let Some(baseline) = load(&path) {
                sweep(baseline);
            }
            let _ = fs::remove_file(&path);
        }
    }
}

/// One launch at a time reads and changes the records.
fn take_turn(state: &Path) -> io::Result<File> {
    let file = lock_file(&state.join(TURN))?;
    file.lock()?;
    Ok(file)
}

fn lock_file(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn save(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, serde_json::to_vec(value)?)?;
    fs::rename(draft, path)
}

const TURN: &str = "turn.lock";
const RUNNING: &str = "running.lock";
const PLACED: &str = "placeholders.json";
const BASELINE: &str = "baseline-";
