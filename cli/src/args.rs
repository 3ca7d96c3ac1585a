//! The command line. These names are the scripting interface: add to them, and change none.

mod agents;
mod apps;
mod native;
mod phones;
mod relay;
mod service;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use wicket_agent_side::{Origin, WebUrl};

pub(crate) use agents::*;
pub(crate) use apps::*;
pub(crate) use native::*;
pub(crate) use phones::*;
pub(crate) use relay::*;
pub(crate) use service::*;

/// Answer your coding agents' permission prompts from your phone, end-to-end encrypted.
#[derive(Parser)]
#[command(
    name = "wicket",
    version,
    after_help = "New here? `wicket demo` shows it all with no set-up, and `wicket setup` does it for real."
)]
pub(crate) struct Cli {
    /// The folder with this host's keys and state [default: the platform's state folder]
    #[arg(long, global = true, env = "WICKET_HOME", value_name = "DIR", display_order = 100)]
    pub(crate) home: Option<PathBuf>,
    /// Print one JSON object per line, as things happen
    #[arg(long, global = true, display_order = 101)]
    pub(crate) json: bool,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Try wicket with a scratch relay, a scratch host and sample prompts
    Demo(Demo),
    /// Get started, step by step: a route, the daemon, your agents, a phone and a test prompt
    Setup,
    /// Set this computer up as a host, or change how it is
    #[command(after_help = INIT_EXAMPLES)]
    Init(Init),
    /// Run the daemon, in the foreground
    Up,
    /// Keep the daemon, or a relay, running in the background
    #[command(subcommand)]
    Service(Service),
    /// Check each link from the agents to the phones, and say how to mend it. Exits with 1 if one is broken
    Doctor,
    /// Show the daemon's connection, fleets and links, and what is still pending
    Status,
    /// Answer prompts, and see runs, fleets, devices, apps and people, on one screen
    Board,
    /// Show a one-time code, and wait for a phone to pair with it
    #[command(after_help = "Examples:\n  wicket pair --fleet work --fleet default\n  wicket pair --guest Grandma")]
    Pair(Pair),
    /// List the paired devices
    Devices {
        /// Include the revoked ones
        #[arg(long)]
        all: bool,
    },
    /// Shut a device out of every linked host, at once and for good
    #[command(after_help = "Examples:\n  wicket revoke Pixel --wait\n  wicket revoke Pixel --fleet work")]
    Revoke(Revoke),
    /// Give a device another 90 days
    Renew {
        /// Its id or name
        device: String,
    },
    /// Rename a device
    Rename {
        /// Its id or name
        device: String,
        /// Its new name
        name: String,
    },
    /// Show and change who is notified of prompts
    Notify {
        #[command(subcommand)]
        command: Option<Notify>,
    },
    /// Require Face ID or a fingerprint, in case a phone is taken while it is unlocked
    Passkey {
        #[command(subcommand)]
        command: Option<Passkey>,
    },
    /// Make a link that signs all your phones out, to keep in a password manager
    Recovery,
    /// Show a one-time link, and wait for another computer to join this desk with it
    Link {
        #[command(subcommand)]
        command: Option<Link>,
    },
    /// Write this host's keys, fleets, devices and links to an encrypted file
    Backup(Backup),
    /// Restore a backup. Its devices and links stay suspended until you confirm each
    Restore(Restore),
    /// Admit a device again after a restore
    Confirm {
        /// Its id or name
        device: String,
    },
    /// Group project folders into fleets, the unit of access
    #[command(subcommand)]
    Fleet(Fleet),
    /// Deploy mini apps, and share them with guests
    #[command(subcommand)]
    App(App),
    /// List the guests and what they have, or remove one
    People {
        #[command(subcommand)]
        command: Option<People>,
    },
    /// Add wicket's hooks to an agent's settings
    Connect(Connect),
    /// Take wicket's hooks out of an agent's settings
    Disconnect(Agent),
    /// What an agent's hooks run
    Hook(Hook),
    /// Run an agent that speaks ACP, and put its prompts on the phone too. Give this command to your editor
    Acp(Acp),
    /// Say that you are away from the desk
    Away,
    /// Say that you are back at the desk
    Back,
    /// List, explain and change the rules that allow and deny calls
    Policy {
        #[command(subcommand)]
        command: Option<Policy>,
    },
    /// Show every decision, pairing and revocation
    Audit(Audit),
    /// Ask the phone from a script. Exits with 0 for allow, 1 for deny, 3 for no answer
    #[command(after_help = "Example:\n  wicket ask --timeout 10m --command 'make deploy' && make deploy")]
    Ask(Ask),
    /// Be a phone, from this terminal
    #[command(subcommand)]
    Phone(Phone),
    /// Run a relay, and say which hosts it admits
    #[command(subcommand)]
    Relay(Relay),
    /// Work with the web app's files
    #[command(subcommand)]
    Web(Web),
    /// Print a script that completes wicket's commands in a shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command to a folder
    #[command(after_help = "Example:\n  wicket man ~/.local/share/man/man1")]
    Man { dir: PathBuf },
}

#[derive(Args)]
pub(crate) struct Demo {
    /// Where the relay listens [default: 127.0.0.1:7466, or else any free port]
    #[arg(long, value_name = "ADDR")]
    pub(crate) listen: Option<SocketAddr>,
    /// The address of an HTTPS tunnel to that port, so that a real phone can join
    #[arg(long, value_name = "URL")]
    pub(crate) public_url: Option<Origin>,
    #[command(flatten)]
    pub(crate) origins: AppOrigins,
    #[command(flatten)]
    pub(crate) qr: QrImage,
}

#[derive(Args)]
pub(crate) struct QrImage {
    /// Also write the QR to this SVG file
    #[arg(long, value_name = "FILE")]
    pub(crate) qr_image: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Init {
    /// The relay to dial. Give it up to three times for spares, which phones turn to when the first fails
    #[arg(long, value_name = "URL")]
    pub(crate) relay: Vec<Origin>,
    /// Stop using relays, and use iroh alone
    #[arg(long, conflicts_with = "relay")]
    pub(crate) no_relay: bool,
    /// Be reachable over iroh, which needs no server of your own
    #[arg(long)]
    pub(crate) iroh: bool,
    /// Stop using iroh
    #[arg(long, conflicts_with_all = ["iroh", "iroh_relays", "direct"])]
    pub(crate) no_iroh: bool,
    /// An iroh relay; the first of up to eight that answers is used [default: iroh's public ones]
    #[arg(long = "iroh-relay", value_name = "URL")]
    pub(crate) iroh_relays: Vec<Origin>,
    /// Let iroh try direct paths. This opens UDP ports
    #[arg(long)]
    pub(crate) direct: bool,
    /// Go back to iroh's relays alone, with no open port
    #[arg(long, conflicts_with = "direct")]
    pub(crate) no_direct: bool,
    /// From `wicket relay invite`; needed once for each relay
    // Parsed later, because clap would repeat a mistyped one in its error.
    #[arg(long, env = "WICKET_INVITE", hide_env_values = true, value_name = "TOKEN")]
    pub(crate) invite: Option<String>,
    /// Where you serve the files from `wicket web export` [default: the relay serves them]
    #[arg(long, value_name = "URL")]
    pub(crate) web_url: Option<WebUrl>,
    /// What phones call this computer [default: its host name]
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// While you are away and a run is live, keep this computer awake for up to so long; 0 turns that off
    #[arg(long, value_name = "MINUTES")]
    pub(crate) keep_awake: Option<u32>,
}

#[derive(Args)]
pub(crate) struct Pair {
    /// A fleet that the code covers; up to eight [default: the current folder's]
    #[arg(long = "fleet", value_name = "[HOST/]NAME")]
    pub(crate) fleets: Vec<String>,
    /// Pair a phone of this person's, which gets only the apps that you share with them
    #[arg(long, value_name = "PERSON", conflicts_with = "fleets")]
    pub(crate) guest: Option<String>,
    #[command(flatten)]
    pub(crate) qr: QrImage,
}

#[derive(Args)]
pub(crate) struct Revoke {
    /// Its id or name, from `wicket devices`
    #[arg(required_unless_present = "all")]
    pub(crate) device: Option<String>,
    /// Take only this fleet from it
    #[arg(long = "fleet", value_name = "[HOST/]NAME")]
    pub(crate) fleets: Vec<String>,
    /// Sign every device out of every fleet
    #[arg(long, conflicts_with_all = ["device", "fleets"])]
    pub(crate) all: bool,
    /// Also remove the rules that it added here with "Allow always" [default: ask, at a terminal]
    #[arg(long, conflicts_with = "all")]
    pub(crate) remove_rules: bool,
    #[command(flatten)]
    pub(crate) until: Until,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Until {
    /// Do not return until every fleet is confirmed
    #[arg(long)]
    pub(crate) wait: bool,
}

#[derive(Subcommand)]
pub(crate) enum Link {
    /// Join a desk, from the other computer
    Join {
        /// From `wicket link` on the desk; `-` reads it from standard input
        link: String,
        /// A fleet that the desk may hand out [default: the current folder's]
        #[arg(long = "fleet", value_name = "NAME")]
        fleets: Vec<String>,
    },
    /// List the linked hosts
    List,
    /// Unlink a host and end the grants that it issued. Naming this host leaves its desk
    Remove {
        /// Its id or name, from `wicket link list`
        host: String,
        /// Do not ask before removing the desk
        #[arg(long)]
        yes: bool,
    },
    /// Set which of this host's fleets, or apps, the desk may hand out. Its grants of the others end
    Offer {
        #[arg(value_name = "FLEET", required_unless_present_any = ["none", "apps", "no_apps"])]
        fleets: Vec<String>,
        /// Offer no fleet
        #[arg(long, conflicts_with = "fleets")]
        none: bool,
        /// An app that the desk may share, and that its phones may open
        #[arg(long = "app", value_name = "NAME")]
        apps: Vec<String>,
        /// Offer no app
        #[arg(long, conflicts_with = "apps")]
        no_apps: bool,
    },
    /// Hear a host again after a restore
    Confirm {
        /// Its id or name
        host: String,
    },
}

#[derive(Args)]
pub(crate) struct Backup {
    /// Where to write it
    pub(crate) file: PathBuf,
    /// Encrypt to this age public key, in place of a passphrase
    #[arg(long = "recipient", value_name = "KEY", conflicts_with = "passphrase_file")]
    pub(crate) recipients: Vec<String>,
    #[command(flatten)]
    pub(crate) passphrase: Passphrase,
    /// Replace the file if it exists
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Args)]
pub(crate) struct Restore {
    /// From `wicket backup`
    pub(crate) file: PathBuf,
    /// The age private key, if the backup was made with --recipient
    #[arg(long, value_name = "FILE", conflicts_with = "passphrase_file")]
    pub(crate) identity: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) passphrase: Passphrase,
}

#[derive(Args)]
pub(crate) struct Passphrase {
    /// Read the passphrase from this file's first line; `-` is standard input [default: ask]
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Fleet {
    /// Make a fleet, or add folders to one
    Add {
        name: String,
        #[arg(value_name = "FOLDER")]
        folders: Vec<PathBuf>,
    },
    /// List the fleets, their folders and who holds them
    List,
    /// Remove a fleet. Its folders fall to the enclosing fleet, or to `default`
    Remove { name: String },
    /// Give a fleet an ask socket of its own, for agents in a sandbox or under another user
    Confine {
        name: String,
        /// Where the socket goes. Those agents use this folder as their --home
        #[arg(required_unless_present = "off")]
        folder: Option<PathBuf>,
        /// Take the socket away
        #[arg(long, conflicts_with = "folder")]
        off: bool,
    },
    /// Sign every device out of a fleet
    Rotate {
        #[arg(value_name = "[HOST/]NAME")]
        name: String,
        #[command(flatten)]
        until: Until,
    },
}

#[derive(Args)]
pub(crate) struct Ask {
    /// The fleet to ask in [default: the current folder's]
    #[arg(long, value_name = "NAME")]
    pub(crate) fleet: Option<String>,
    /// Give up after this long, such as 30s or 5m [default: wait]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(crate) timeout: Option<Duration>,
    /// Who the phone says is asking
    #[arg(long, value_name = "NAME", default_value = "A script")]
    pub(crate) agent: String,
    #[command(flatten)]
    pub(crate) subject: Subject,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Subject {
    /// A command to allow or deny. wicket does not run it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) command: Option<String>,
    /// A question to answer with yes or no
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) question: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Web {
    /// Write the web app to a folder, to be served from an origin other than the relay
    Export {
        dir: PathBuf,
        /// Where you will serve it; needed with --app-origins
        #[arg(long, value_name = "URL")]
        web_url: Option<WebUrl>,
        #[command(flatten)]
        origins: AppOrigins,
    },
}

/// The exit code for a command line that asked for help, or did not parse.
pub(crate) fn exit_code(error: &clap::Error) -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    let command = loop {
        match words.next() {
            Some(word) if word == "--home" => drop(words.next()),
            Some(word) if word.as_encoded_bytes().starts_with(b"-") => {}
            command => break command.unwrap_or_default(),
        }
    };
    // To an agent, 2 means "block this call", which only guard mode may do on a mistake. To a script,
    // 0 means "allowed", and an unquoted `--command shutdown -h now` must not get that for showing help.
    let is_mistake = match command.to_str() {
        Some("hook") => error.use_stderr() && words.any(|word| word == "--guard"),
        Some("ask") => error.use_stderr() || words.count() > 1,
        _ => error.use_stderr(),
    };
    ExitCode::from(if is_mistake { 2 } else { 0 })
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let in_days = || text.strip_suffix('d')?.parse::<u64>().ok()?.checked_mul(24 * 60 * 60);
    let duration = text.parse().ok().or_else(in_days).map(Duration::from_secs).or_else(with_unit);
    duration.filter(|duration| !duration.is_zero()).ok_or("give a time such as 500ms, 30s, 5m, 2h or 7d")
}

const INIT_EXAMPLES: &str = "Examples:
  wicket init --relay https://relay.example.com --invite TOKEN
  wicket init --iroh --web-url https://app.example.com/";
const COMPLETIONS_EXAMPLES: &str = "Examples:
  wicket completions bash > ~/.local/share/bash-completion/completions/wicket
  wicket completions fish > ~/.config/fish/completions/wicket.fish
  wicket completions zsh > ~/.zfunc/_wicket";
