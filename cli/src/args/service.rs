//! The commands that keep wicket running.

use clap::{Args, Subcommand, ValueEnum};

#[derive(Subcommand)]
pub(crate) enum Service {
    /// Start it now, at each login or boot, and after a crash. Run this again to restart it
    #[command(after_help = EXAMPLES)]
    Install {
        #[command(flatten)]
        which: Which,
        /// Only print the file that this manager would get
        #[arg(long, value_name = "MANAGER")]
        print: Option<Manager>,
        /// For a relay: the flags of `wicket relay serve`, without --data
        #[arg(last = true, value_name = "FLAG")]
        flags: Vec<String>,
    },
    /// Stop it, and start it no more. Its data stays
    Uninstall(Which),
    /// Stop it until the next login or boot
    Stop(Which),
    /// Start it again
    Start(Which),
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Which {
    #[arg(value_name = "WHAT", default_value = "daemon")]
    pub(crate) program: Program,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Program {
    /// `wicket up`, as you
    Daemon,
    /// `wicket relay serve`, for the whole system. It takes root and systemd
    Relay,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Manager {
    Systemd,
    Launchd,
}

const EXAMPLES: &str = "Examples:
  wicket service install
  sudo wicket service install relay -- --domain relay.example.com";
