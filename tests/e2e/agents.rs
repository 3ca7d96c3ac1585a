//! Agents' hooks, the ACP proxy, and runs.

mod acp;
mod binary_upgrades;
mod confinement;
mod conversations;
mod daemon_restarts;
mod hook_timeouts;
mod hooks;
mod must_ask;
mod pushes;
mod runs;
