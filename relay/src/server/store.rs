//! The relay's data folder: one small file for each invite and each admitted host.
//!
//! Plain files let `wicket relay invite` work beside a running relay, and cost an idle relay no memory.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use atomic_write_file::AtomicWriteFile;
use data_encoding::HEXLOWER;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::frame::{HostAddress, Invite, Refusal, TicketHash};
use crate::limits::{INVITE_LIFETIME, MAX_HOSTS};
use crate::{Origin, lock};

/// An open data folder.
#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    /// How many hosts are admitted. Held during each change, so that an invite admits only one.
    hosts: Mutex<usize>,
}

/// Why the data folder cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A file cannot be read or written.
    #[error("Cannot use {path}: {cause}. Check the relay's data folder, its permissions and the free space.")]
    Io {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A later version wrote it.
    #[error("{0} is in a format of a newer wicket, and was left as it is. Update wicket.")]
    Newer(PathBuf),
    /// No relay has used the folder.
    #[error("{0} is not a relay's data folder. Give the same --data as to `wicket relay serve`, and start that first.")]
    Missing(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct InviteRecord {
    expires_at: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct HostRecord {
    origin: Origin,
    tickets: Vec<String>,
    offline_since: Option<u64>,
}

impl Store {
    /// Opens the folder, making it if need be.
    pub fn create(folder: &Path) -> Result<Self, StoreError> {
        match Self::open(folder) {
            Err(StoreError::Missing(_)) => {}
            opened => return opened,
        }
        for path in [folder.join(INVITES), folder.join(HOSTS)] {
            DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(at(&path))?;
        }
        write(&folder.join(FORMAT_FILE), &FORMAT)?;
        Self::open(folder)
    }

    /// Opens a folder that a relay has made, so that a mistyped path gives no invite that nothing accepts.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        match read(&folder.join(FORMAT_FILE))? {
            Some(FORMAT) => {}
            Some(_) => return Err(StoreError::Newer(folder.into())),
            None => return Err(StoreError::Missing(folder.into())),
        }
        let hosts = folder.join(HOSTS);
        let count = fs::read_dir(&hosts).map_err(at(&hosts))?.count();
        Ok(Self { folder: folder.into(), hosts: Mutex::new(count) })
    }

    /// Makes an invite for one host. Only its hash is stored.
    pub fn invite(&self) -> Result<Invite, StoreError> {
        let invite = Invite::new(&rand::random());
        let record = InviteRecord { expires_at: unix_now() + INVITE_LIFETIME.as_secs() };
        write(&self.path(INVITES, &invite.hash()), &record)?;
        Ok(invite)
    }

    /// Decides on a login whose signature holds.
    ///
    /// Unless the operator named the origin, it must be the one that the host was admitted under.
    /// Otherwise another relay could pass on this one's challenge and log in as the host.
    pub(super) fn admit(
        &self,
        host: &HostAddress,
        origin: &Origin,
        origin_is_known: bool,
        invite: Option<&Invite>,
        open: bool,
    ) -> Result<Result<(), Refusal>, StoreError> {
        let mut hosts = lock(&self.hosts);
        let path = self.path(HOSTS, host);
        let known: Option<HostRecord> = read(&path)?;
        if known.as_ref().is_some_and(|record| origin_is_known || record.origin == *origin) {
            return Ok(Ok(()));
        }
        if known.is_none() && *hosts >= MAX_HOSTS {
            return Ok(Err(Refusal::Busy));
        }
        match invite {
            Some(invite) if self.spend(invite)? => {}
            _ if open && known.is_none() => {}
            Some(_) => return Ok(Err(Refusal::Invite)),
            None if known.is_some() => return Ok(Err(Refusal::Origin)),
            None => return Ok(Err(Refusal::NotAdmitted)),
        }
        write(&path, &HostRecord { origin: origin.clone(), tickets: Vec::new(), offline_since: None })?;
        *hosts += usize::from(known.is_none());
        Ok(Ok(()))
    }

    /// Records an admitted host's tickets and whether it is online.
    pub(super) fn update(&self, host: &HostAddress, tickets: &[TicketHash], online: bool) -> Result<(), StoreError> {
        let _changing = lock(&self.hosts);
        let path = self.path(HOSTS, host);
        let Some(old) = read::<HostRecord>(&path)? else { return Ok(()) };
        let tickets = tickets.iter().map(|hash| HEXLOWER.encode(hash)).collect();
        let new = HostRecord { origin: old.origin.clone(), tickets, offline_since: (!online).then(unix_now) };
        if new == old { Ok(()) } else { write(&path, &new) }
    }

    /// How long the host has been offline, if the ticket is one of its own.
    pub(super) fn seconds_offline(&self, host: &HostAddress, ticket: &TicketHash) -> Result<Option<u32>, StoreError> {
        let record = read::<HostRecord>(&self.path(HOSTS, host))?;
        let since = record
            .filter(|record| record.tickets.contains(&HEXLOWER.encode(ticket)))
            .and_then(|record| record.offline_since);
        Ok(since.and_then(|since| unix_now().saturating_sub(since).try_into().ok()))
    }

    fn spend(&self, invite: &Invite) -> Result<bool, StoreError> {
        let path = self.path(INVITES, &invite.hash());
        let Some(record) = read::<InviteRecord>(&path)? else { return Ok(false) };
        fs::remove_file(&path).and_then(|()| File::open(self.folder.join(INVITES))?.sync_all()).map_err(at(&path))?;
        Ok(unix_now() < record.expires_at)
    }

    fn path(&self, table: &str, key: &[u8; 32]) -> PathBuf {
        self.folder.join(table).join(HEXLOWER.encode(key))
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, StoreError> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map(Some).map_err(|error| at(path)(error.into())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(at(path)(error)),
    }
}

/// After a crash the file holds either the old value or the new one.
fn write(path: &Path, value: &impl Serialize) -> Result<(), StoreError> {
    let replace = || {
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.commit()
    };
    replace().map_err(at(path))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |cause| StoreError::Io { path: path.into(), cause }
}

fn unix_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

const FORMAT: u32 = 1;
const FORMAT_FILE: &str = "format";
const INVITES: &str = "invites";
const HOSTS: &str = "hosts";

#[cfg(test)]
mod tests {
    use super::*;

    fn store() -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::create(folder.path()).unwrap();
        (folder, store)
    }

    fn admit(store: &Store, host: u8, origin: &str, invite: Option<&Invite>, open: bool) -> Result<(), Refusal> {
        store.admit(&[host; 32], &origin.parse().unwrap(), false, invite, open).unwrap()
    }

    #[test]
    fn an_invite_admits_one_host_for_good() {
        let (folder, store) = store();
        let invite = Store::open(folder.path()).unwrap().invite().unwrap();
        assert_eq!(admit(&store, 1, "r.example", None, false), Err(Refusal::NotAdmitted));
        assert_eq!(admit(&store, 1, "r.example", Some(&invite), false), Ok(()));
        assert_eq!(admit(&store, 2, "r.example", Some(&invite), false), Err(Refusal::Invite));
        assert_eq!(admit(&Store::open(folder.path()).unwrap(), 1, "r.example", None, false), Ok(()));
    }

    #[test]
    fn an_old_invite_admits_nobody() {
        let (_folder, store) = store();
        let invite = store.invite().unwrap();
        write(&store.path(INVITES, &invite.hash()), &InviteRecord { expires_at: unix_now() }).unwrap();
        assert_eq!(admit(&store, 1, "r.example", Some(&invite), false), Err(Refusal::Invite));
    }

    #[test]
    fn a_login_signed_for_another_relay_is_refused_even_on_an_open_one() {
        let (_folder, store) = store();
        assert_eq!(admit(&store, 1, "r.example", None, true), Ok(()));
        assert_eq!(admit(&store, 1, "evil.example", None, true), Err(Refusal::Origin));
        assert_eq!(admit(&store, 1, "moved.example", Some(&store.invite().unwrap()), true), Ok(()));
    }

    #[test]
    fn a_full_relay_keeps_its_hosts_and_admits_no_more() {
        let (_folder, store) = store();
        *lock(&store.hosts) = MAX_HOSTS - 1;
        assert_eq!(admit(&store, 1, "r.example", None, true), Ok(()));
        assert_eq!(admit(&store, 2, "r.example", None, true), Err(Refusal::Busy));
        assert_eq!(admit(&store, 1, "r.example", None, true), Ok(()));
    }

    #[test]
    fn only_a_ticket_learns_how_long_a_host_is_offline() {
        let (_folder, store) = store();
        admit(&store, 1, "r.example", None, true).unwrap();
        store.update(&[1; 32], &[[7; 32]], false).unwrap();
        assert!(store.seconds_offline(&[1; 32], &[7; 32]).unwrap().is_some());
        assert_eq!(store.seconds_offline(&[1; 32], &[8; 32]).unwrap(), None);
    }

    #[test]
    fn a_newer_format_is_refused_and_left_alone() {
        let (folder, _) = store();
        fs::write(folder.path().join(FORMAT_FILE), "2").unwrap();
        assert!(matches!(Store::create(folder.path()), Err(StoreError::Newer(_))));
        assert_eq!(fs::read_to_string(folder.path().join(FORMAT_FILE)).unwrap(), "2");
    }
}
