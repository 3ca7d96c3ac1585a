//! The arguments of the commands about notifications and passkeys.

use clap::{ArgGroup, Args, Subcommand, ValueEnum, value_parser};
use wicket_agent_side::Origin;
use wicket_pairing::push::{MAX_DELAY, USUAL_DELAY};

#[derive(Subcommand)]
pub(crate) enum Notify {
    /// List the phones and the other notifiers, and how each is doing
    List,
    /// Also notify through ntfy, a webhook or a program. It is told only how many prompts wait, and in which fleets
    Add(AddNotifier),
    /// Remove a notifier
    Remove {
        /// From `wicket notify`
        number: usize,
    },
    /// Send a test to each phone and notifier
    Test,
    /// Let phones use a push service other than the browsers' own
    Trust {
        #[arg(value_name = "URL")]
        service: Origin,
    },
    /// Take that back
    Distrust {
        #[arg(value_name = "URL")]
        service: Origin,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("sink").required(true))]
pub(crate) struct AddNotifier {
    /// The address of an ntfy topic
    #[arg(long, group = "sink", value_name = "URL")]
    pub(crate) ntfy: Option<String>,
    /// An address that takes a POST of JSON
    #[arg(long, group = "sink", value_name = "URL")]
    pub(crate) webhook: Option<String>,
    /// A program and its arguments. It finds the text in WICKET_TEXT
    #[arg(last = true, group = "sink")]
    pub(crate) program: Vec<String>,
    /// Tell only of this fleet; repeat for more
    #[arg(long = "fleet", value_name = "NAME")]
    pub(crate) fleets: Vec<String>,
    /// How long the desk may answer first
    #[arg(long, value_name = "SECONDS", default_value_t = USUAL_DELAY, value_parser = value_parser!(u32).range(..=i64::from(MAX_DELAY)))]
    pub(crate) delay: u32,
    /// Link to the web app, which tells the notifier that address
    #[arg(long)]
    pub(crate) link: bool,
}

#[derive(Subcommand)]
pub(crate) enum Passkey {
    /// List what takes a passkey on each of your devices
    List,
    /// Choose what takes a passkey. A device without one can then only deny that, stop and revoke
    Require {
        what: Requirement,
        /// Only for this device [default: for all, later ones included]
        #[arg(long)]
        device: Option<String>,
    },
    /// Let a phone set a passkey up, or replace it, within the next five minutes
    #[command(alias = "enroll")]
    Enrol {
        /// Its id or name
        device: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Requirement {
    /// Flagged prompts, Allow always, and replies to an agent
    Flagged,
    /// Every allow
    All,
    /// Nothing
    Never,
}
