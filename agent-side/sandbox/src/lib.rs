//! Runs a program confined by the operating system. Knows nothing of agents, prompts or the daemon.

pub mod proxy;
