//! The folder of a cluster's node. It names NATS, so that the operator's commands find the cluster by it.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;

use atomic_write_file::AtomicWriteFile;
use bytes::Bytes;

use super::{HOSTS, MAIL, REMOVED, Store, StoreError, at, keys, read, read_bytes};
use crate::frame::HostAddress;
use crate::server::Nats;
use crate::server::admission::HostRecord;

impl Store {
    /// The NATS that it was last started with. If there is one, the folder's own hosts and invites are out of date.
    pub fn nats(&self) -> Result<Option<Nats>, StoreError> {
        let path = self.folder.join(NATS);
        let parse = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).parse().map_err(io::Error::other);
        read_bytes(&path)?.map(parse).transpose().map_err(at(&path))
    }

    pub(in crate::server) fn set_nats(&self, nats: &Nats) -> Result<(), StoreError> {
        let path = self.folder.join(NATS);
        let replace = || {
            let mut file = AtomicWriteFile::open(&path)?;
            file.set_permissions(Permissions::from_mode(0o600))?;
            writeln!(file, "{}", nats.expose())?;
            file.commit()
        };
        replace().map_err(at(&path))
    }

    /// With whether each was removed.
    pub(in crate::server) fn host_records(&self) -> Result<Vec<(HostAddress, HostRecord, bool)>, StoreError> {
        let mut records = Vec::new();
        for table in [HOSTS, REMOVED] {
            for host in keys(&self.folder.join(table))? {
                records.extend(read(&self.path(table, &host))?.map(|record| (host, record, table == REMOVED)));
            }
        }
        Ok(records)
    }

    pub(in crate::server) fn letter(&self, host: &HostAddress, ticket: &str) -> Result<Option<Bytes>, StoreError> {
        Ok(read_bytes(&self.path(MAIL, host).join(ticket))?.map(Bytes::from))
    }
}

const NATS: &str = "nats";
