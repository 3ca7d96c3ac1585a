//! The sandbox on Linux: bubblewrap's namespaces and mounts, and a filter on system calls.

mod bubblewrap;
mod confinement;
mod mounts;
mod remount;
mod seccomp;
mod sockets;

pub use bubblewrap::check_system;
pub(crate) use bubblewrap::{explain, launcher};
pub(crate) use confinement::Confinement;
pub(crate) use sockets::sockets_outside;
