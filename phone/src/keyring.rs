//! What the native client keeps: its key, and the cards of the hosts that it paired with.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};
use wicket_pairing::Signed;
use wicket_pairing::card::Card;
use wicket_pairing::keys::{ExposedSecret, NoiseSecret};
use zeroize::Zeroizing;

use crate::Error;

/// A device that keeps its keys in a folder.
#[derive(Debug, Clone)]
pub struct Phone {
    folder: PathBuf,
}

/// A host that the device paired with.
#[derive(Debug, Clone)]
pub struct KnownHost {
    /// Its newest card.
    pub card: Card,
    /// The device's key there.
    pub key: NoiseSecret,
}

#[derive(Serialize, Deserialize)]
struct Keyring {
    format: u32,
    /// Used for every new pairing, so that a phone stays one device.
    key: Option<ExposedSecret>,
    hosts: Vec<StoredHost>,
}

/// Each has its own copy of the key, since one host may revoke a key that another still admits.
#[derive(Serialize, Deserialize)]
struct StoredHost {
    card: Signed,
    key: ExposedSecret,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

impl Phone {
    /// The device in `folder`, which need not exist yet.
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    /// The hosts that it paired with. There is at least one.
    pub fn hosts(&self) -> Result<Vec<KnownHost>, Error> {
        let open = |stored: &StoredHost| {
            let card = Card::open(&stored.card).map_err(|_| Error::Damaged(self.path()))?;
            Ok(KnownHost { card, key: NoiseSecret::from_storage(&stored.key) })
        };
        let hosts = self.read()?.hosts.iter().map(open).collect::<Result<Vec<_>, Error>>()?;
        if hosts.is_empty() { Err(Error::NotPaired) } else { Ok(hosts) }
    }

    /// The key to pair with. It is stored first, so that a second try after a cut is the same device.
    pub(crate) fn pairing_key(&self, renew: bool) -> Result<NoiseSecret, Error> {
        self.change(|keyring| {
            keyring.key.take_if(|_| renew);
            let generate = || NoiseSecret::generate(&mut rand::rng()).expose_for_storage();
            NoiseSecret::from_storage(keyring.key.get_or_insert_with(generate))
        })
    }

    /// Pins a host that is being paired with. Of two cards, the newer is kept.
    pub(crate) fn pin(&self, card: &Signed, key: &NoiseSecret) -> Result<(), Error> {
        self.change(|keyring| {
            let pinned = keyring.hosts.extract_if(.., |host| host.card.signer == card.signer).next();
            let card = pinned.map_or_else(|| card.clone(), |pinned| newer(&pinned.card, card));
            keyring.hosts.push(StoredHost { card, key: key.expose_for_storage() });
        })
    }

    /// Takes a card of a pinned host, if it is newer.
    pub(crate) fn update(&self, card: &Signed) -> Result<(), Error> {
        self.change(|keyring| {
            for host in keyring.hosts.iter_mut().filter(|host| host.card.signer == card.signer) {
                host.card = newer(&host.card, card);
            }
        })
    }

    /// Wipes what belongs to a host that has revoked this key, and nothing else.
    pub(crate) fn forget(&self, revoked: &KnownHost) -> Result<(), Error> {
        let is_dead = |key: &ExposedSecret| NoiseSecret::from_storage(key).public() == revoked.key.public();
        self.change(|Keyring { key, hosts, .. }| {
            hosts.retain(|host| host.card.signer != revoked.card.id || !is_dead(&host.key));
            key.take_if(|key| is_dead(key) && !hosts.iter().any(|host| is_dead(&host.key)));
        })
    }

    fn read(&self) -> Result<Keyring, Error> {
        let bytes = match fs::read(self.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Keyring { format: FORMAT, key: None, hosts: Vec::new() });
            }
            read => Zeroizing::new(read.map_err(|cause| self.io(cause))?),
        };
        // The parser's own message could quote a key.
        let damaged = |_| Error::Damaged(self.path());
        if serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.format != FORMAT {
            return Err(Error::Newer(self.path()));
        }
        serde_json::from_slice(&bytes).map_err(damaged)
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Keyring) -> T) -> Result<T, Error> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            let file = File::options().create(true).append(true).mode(0o600).open(self.folder.join("phone.lock"))?;
            file.lock().map(|()| file)
        };
        let _lock = lock().map_err(|cause| self.io(cause))?;
        let mut keyring = self.read()?;
        let result = edit(&mut keyring);
        let write = || {
            let mut file = AtomicWriteFile::options().mode(0o600).open(self.path())?;
            file.write_all(&Zeroizing::new(serde_json::to_vec(&keyring)?))?;
            file.commit()
        };
        write().map_err(|cause| self.io(cause))?;
        Ok(result)
    }

    fn path(&self) -> PathBuf {
        self.folder.join("phone.json")
    }

    fn io(&self, cause: io::Error) -> Error {
        Error::Io { path: self.path(), cause }
    }
}

fn newer(pinned: &Signed, offered: &Signed) -> Signed {
    let serial = |signed| Card::open(signed).ok().map(|card| card.serial);
    if serial(offered) > serial(pinned) { offered.clone() } else { pinned.clone() }
}

const FORMAT: u32 = 1;
