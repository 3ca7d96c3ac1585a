//! The socket between the launcher and the sandbox's first process. Only those two hold it.
//!
//! Paths are `OsString`s, which serde writes whatever their encoding.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::Limits;
use crate::probes::Canaries;

/// The first message. It comes with the program's three streams.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) command: Vec<OsString>,
    pub(crate) cwd: OsString,
    pub(crate) environment: Vec<(OsString, OsString)>,
    pub(crate) wicket: OsString,
    pub(crate) has_terminal: bool,
    pub(crate) listen: Vec<u16>,
    pub(crate) limits: Option<Limits>,
    pub(crate) canaries: Canaries,
    pub(crate) protected: Vec<Protected>,
    /// Whether the read-only paths are still to be mounted.
    pub(crate) has_mounts_left: bool,
}

/// A path that has a mount of its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Protected {
    pub(crate) path: OsString,
    pub(crate) protection: Protection,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Protection {
    Hidden,
    /// With the inode that the path had when the mounts were planned.
    ReadOnly {
        inode: u64,
    },
    /// A link on the way to a protected path. It can be neither removed nor replaced.
    PinnedLink,
}

/// The reply to [`Start`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Started {
    /// It comes with the listeners.
    Running,
    ProbeFailed {
        name: String,
        detail: String,
    },
    NoProgram,
    /// The system does not let the first process mount what was left to it.
    CannotMount,
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// For the program's process group.
    Signal(i32),
    /// A TCP socket of the sandbox's network, not yet connected.
    Socket {
        is_v6: bool,
    },
    ListeningPorts,
    /// Hides these paths too, and mounts again on every protected path that has lost its mount.
    Protect {
        hidden: Vec<OsString>,
    },
}

/// The ports, if they were asked for.
pub(crate) type Reply = Result<Vec<u16>, String>;

pub(crate) fn send(mut socket: &UnixStream, message: &impl Serialize, files: &[BorrowedFd]) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if body.len() > MAX_MESSAGE || !files.is_empty() && !ancillary.push(SendAncillaryMessage::ScmRights(files)) {
        return Err(io::Error::other("the message is too large"));
    }
    // The files travel with one byte of their own, which cannot be sent or received in part.
    retry_on_intr(|| rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::empty()))?;
    socket.write_all(&[&body.len().to_be_bytes()[..], &body].concat())
}

pub(crate) fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut ancillary, RECEIVE))?;
    let mut files = Vec::new();
    for message in ancillary.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            files.extend(received);
        }
    }
    files.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::CLOEXEC))?;
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let length = usize::from_be_bytes(length);
    if length > MAX_MESSAGE {
        return Err(io::Error::other("the message is too large"));
    }
    let mut body = vec![0; length];
    socket.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body)?, files))
}

/// With one message, so also the most ports that a caller can listen on.
pub(crate) const MAX_FILES: usize = 64;
/// Bytes: the longest command line that Linux takes, with each byte written as a number.
const MAX_MESSAGE: usize = 32 * 1024 * 1024;
#[cfg(target_os = "linux")]
const RECEIVE: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const RECEIVE: RecvFlags = RecvFlags::empty();
