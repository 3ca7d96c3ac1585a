//! The runner: the process of `wicket run`. It stays outside the sandbox with the user's rights, and is the confined
//! agent's only way to the terminal, the network, the daemon and the rest of the computer.

pub mod ports;
pub mod start;
pub mod terminal;

pub use start::start_environment;
