//! What the tests share. Test files import from here, and never from each other.

pub(crate) mod app_server;
pub(crate) mod apps;
pub(crate) mod authenticator;
pub(crate) mod backup;
pub(crate) mod follower;
pub(crate) mod forger;
pub(crate) mod hooks;
pub(crate) mod inspect;
pub(crate) mod iroh;
pub(crate) mod networks;
pub(crate) mod probe;
pub(crate) mod process;
pub(crate) mod prompts;
pub(crate) mod proxy;
pub(crate) mod raw_channel;
pub(crate) mod relay;
pub(crate) mod revocation;
pub(crate) mod service;
pub(crate) mod starts;
pub(crate) mod terminal;
pub(crate) mod world;
