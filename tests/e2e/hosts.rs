//! Linked hosts.

mod forged_entries;
mod linking;
mod revocation;
mod rights;
