//! Runs a program confined by the operating system. Knows nothing of agents, prompts or the daemon.
//!
//! A [`Spec`] says what the program may see, [`Spec::add_project`] works that out for a project, and [`launch`] starts
//! it. The first process inside is wicket's own [`init`], which proves the confinement before it starts the program.
//! `docs/sandbox-files.md` is the manual.

mod control;
mod environment;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod init;
mod launch;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod macos;
mod no_follow;
mod placeholders;
mod probes;
mod programs;
mod project;
pub mod proxy;
mod records;
mod spec;

pub use environment::{Environment, allowed_environment};
pub use error::Error;
pub use init::{INIT_COMMAND, init};
pub use launch::{Sandbox, launch};
pub use limits::Limits;
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use macos as system;
pub use programs::{find_program, leads_through, path_without, within};
pub use project::{Finding, Project, is_toolchain};
pub use rustix::process::Signal;
pub use spec::{Folders, Mount, Placeholder, Spec, Stdio, check_shareable, is_system_path};
#[cfg(target_os = "linux")]
pub use system::check_system;
