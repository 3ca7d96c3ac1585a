//! The commands of a relay's operator.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use url::Url;
use wicket_agent_side::Origin;
use wicket_relay::server::{Acme, Setting, TrustedProxy};

use super::AppOrigins;

#[derive(Subcommand)]
pub(crate) enum Relay {
    /// Run a relay, with HTTPS of its own or behind a proxy
    #[command(after_help = SERVE_EXAMPLES)]
    Serve(Box<Serve>),
    /// Make an invite that admits one host, within seven days
    Invite {
        #[command(flatten)]
        data: Data,
        /// What to call that host in `wicket relay hosts`
        #[arg(long)]
        name: Option<String>,
    },
    /// List the invites that still work
    Invites(Data),
    /// Take an invite back
    Withdraw {
        /// Its id or name, from `wicket relay invites`
        invite: String,
        #[command(flatten)]
        data: Data,
    },
    /// List the admitted hosts
    Hosts(Data),
    /// Cut a host off, and drop its mail. A new invite lets it back in
    Remove {
        /// Its id or name, from `wicket relay hosts`
        #[arg(allow_hyphen_values = true)]
        host: String,
        #[command(flatten)]
        data: Data,
    },
}

#[derive(Args)]
pub(crate) struct Data {
    /// The relay's data folder
    #[arg(long = "data", env = "WICKET_RELAY_DATA", value_name = "DIR")]
    pub(crate) folder: PathBuf,
}

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    pub(crate) data: Data,
    /// Speak HTTPS under this name, with a certificate from Let's Encrypt unless --cert gives one
    #[arg(long, value_name = "NAME[:PORT]", value_parser = domain)]
    pub(crate) domain: Option<Origin>,
    /// Where to listen; port 0 picks a free one [default: 127.0.0.1:7466, or with --domain, its port on every address]
    #[arg(long, value_name = "ADDR")]
    pub(crate) listen: Option<SocketAddr>,
    /// Admit any host, without an invite
    #[arg(long)]
    pub(crate) open: bool,
    /// An address that hosts dial; logins for any other are refused
    #[arg(long = "public-url", value_name = "URL")]
    pub(crate) public_urls: Vec<Origin>,
    #[command(flatten)]
    pub(crate) origins: AppOrigins,
    /// Speak HTTPS with this PEM certificate and its chain. Changes to it are picked up
    #[arg(long, value_name = "FILE", requires = "key")]
    pub(crate) cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub(crate) key: Option<PathBuf>,
    /// The ACME server to get certificates from
    #[arg(long, value_name = "URL", default_value = Acme::LETS_ENCRYPT, requires = "domain", conflicts_with = "cert")]
    pub(crate) acme_directory: Url,
    /// A contact for that server
    #[arg(long, value_name = "ADDRESS", requires = "domain", conflicts_with = "cert")]
    pub(crate) acme_email: Option<String>,
    /// A reverse proxy whose X-Forwarded-For counts
    #[arg(long = "trusted-proxy", value_name = "ADDRESS[/BITS]")]
    pub(crate) trusted_proxies: Vec<TrustedProxy>,
    /// Change a limit, such as address-connections=1000
    #[arg(long = "limit", value_name = "NAME=NUMBER")]
    pub(crate) limits: Vec<Setting>,
    /// Be one node of several, joined through these NATS servers, with commas between them
    // Parsed later, since clap's errors repeat the value, and this one may hold a password.
    #[arg(long, env = "WICKET_NATS", hide_env_values = true, value_name = "URL")]
    pub(crate) nats: Option<String>,
    /// How many cores to use. One costs least for each frame; add more only once that one is busy
    #[arg(long, value_name = "NUMBER", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    pub(crate) threads: u8,
    /// Serve Prometheus metrics here, in plain HTTP
    #[arg(long, value_name = "ADDR")]
    pub(crate) metrics: Option<SocketAddr>,
    /// Write each log line as a JSON object
    #[arg(long)]
    pub(crate) log_json: bool,
}

fn domain(text: &str) -> Result<Origin, &'static str> {
    let is_name = |origin: &Origin| origin.is_https() && origin.is_plain() && origin.url().domain().is_some();
    text.parse().ok().filter(is_name).ok_or("give a name such as relay.example.com")
}

pub(crate) const DEFAULT_LISTEN: &str = "127.0.0.1:7466";
const SERVE_EXAMPLES: &str = "Examples:
  wicket relay serve --data relay-data --domain relay.example.com
  wicket relay serve --data relay-data --public-url relay.example.com --trusted-proxy 127.0.0.1";
