//! The arguments of the commands about mini apps and people.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use wicket_agent_side::apps::Upstream;

use super::Until;

#[derive(Subcommand)]
pub(crate) enum App {
    /// Put an app on your phones: a snapshot of a folder, or a server that runs on this computer
    Deploy(Deploy),
    /// List the apps, and who has each
    List,
    /// Remove an app, and end its shares
    Remove {
        name: String,
        /// Also delete its shared data [default: keep it for a later app of this name]
        #[arg(long)]
        data: bool,
    },
    /// Let a guest open an app. They can only look, unless you add --interact
    Share {
        #[arg(value_name = "[HOST/]NAME")]
        name: String,
        /// From `wicket people`
        person: String,
        /// Let them make changes too
        #[arg(long)]
        interact: bool,
    },
    /// Take an app from a guest, and close it on their phones
    Unshare {
        #[arg(value_name = "[HOST/]NAME")]
        name: String,
        /// From `wicket people`
        person: String,
    },
}

#[derive(Args)]
pub(crate) struct Deploy {
    /// Deploying under the same name again keeps its shares and its data
    pub(crate) name: String,
    /// The folder with its index.html
    #[arg(required_unless_present_any = ["socket", "upstream"], conflicts_with_all = ["socket", "upstream"])]
    pub(crate) dir: Option<PathBuf>,
    /// Front the server on this Unix socket
    #[arg(long, value_name = "PATH", conflicts_with = "upstream")]
    pub(crate) socket: Option<PathBuf>,
    /// Front the server at this loopback address
    #[arg(long, value_name = "URL")]
    pub(crate) upstream: Option<Upstream>,
    /// The file with its title, icon and outside hosts [default: app.toml in DIR]
    #[arg(long, value_name = "FILE")]
    pub(crate) manifest: Option<PathBuf>,
    /// Grant what that file asks for, without asking you
    #[arg(long)]
    pub(crate) yes: bool,
}

#[derive(Subcommand)]
pub(crate) enum People {
    /// List the guests, their devices and their apps
    List,
    /// Remove a guest and revoke all of their devices, on every linked host
    Remove {
        /// Their name or id
        #[arg(allow_hyphen_values = true)]
        person: String,
        #[command(flatten)]
        until: Until,
    },
}

#[derive(Args)]
pub(crate) struct AppOrigins {
    /// Where mini apps run, such as 'https://app-{}.example.com'. The {} stands for 01 to 12; `none` turns them off
    #[arg(long, value_name = "PATTERN")]
    pub(crate) app_origins: Option<String>,
}
