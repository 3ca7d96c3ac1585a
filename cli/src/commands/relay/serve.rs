//! `relay serve`.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};
use url::Url;
use wicket_daemon::Origin;
use wicket_phone::web::Pool;
use wicket_relay::server::{
    self, Acme, Cluster, Config, Limit, Limits, Options, Setting, Store, StoreError, Tls, TrustedProxy,
};

use super::{DataFolder, Operator};
use crate::commands::web::{self, AppOrigins};
use crate::output::Output;
use crate::process;

#[derive(Args)]
pub(crate) struct ServeArgs {
    #[command(flatten)]
    data: DataFolder,
    /// Speak HTTPS under this name, with a certificate from Let's Encrypt unless --cert gives one
    #[arg(long, value_name = "NAME[:PORT]", value_parser = domain)]
    domain: Option<Origin>,
    /// Where to listen; port 0 picks a free one [default: 127.0.0.1:7466, or with --domain, its port on every address]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Admit any computer, without an invite
    #[arg(long)]
    open: bool,
    /// An address that computers dial; logins for any other are refused
    #[arg(long = "public-url", value_name = "URL")]
    public_urls: Vec<Origin>,
    #[command(flatten)]
    origins: AppOrigins,
    /// Speak HTTPS with this PEM certificate and its chain. Changes to it are picked up
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// The ACME server to get certificates from
    #[arg(long, value_name = "URL", default_value = Acme::LETS_ENCRYPT, requires = "domain", conflicts_with = "cert")]
    acme_directory: Url,
    /// A contact for that server
    #[arg(long, value_name = "ADDRESS", requires = "domain", conflicts_with = "cert")]
    acme_email: Option<String>,
    /// A reverse proxy whose X-Forwarded-For counts
    #[arg(long = "trusted-proxy", value_name = "ADDRESS[/BITS]")]
    trusted_proxies: Vec<TrustedProxy>,
    /// Change a limit, such as address-connections=1000
    #[arg(long = "limit", value_name = "NAME=NUMBER")]
    limits: Vec<Setting>,
    /// Be one node of several, joined through these NATS servers, with commas between them
    // Parsed later, since clap's errors repeat the value, and this one may hold a password.
    #[arg(long, env = "WICKET_NATS", hide_env_values = true, value_name = "URL")]
    nats: Option<String>,
    /// How many cores to use. One costs least for each frame; add more only once that one is busy
    #[arg(long, value_name = "NUMBER", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    threads: u8,
    /// Serve Prometheus metrics here, in plain HTTP
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    /// Write each log line as a JSON object
    #[arg(long)]
    log_json: bool,
}

pub(super) fn run(args: ServeArgs, out: Output) -> Result<()> {
    let (descriptors, mut options) =
        (process::prepare_to_serve(process::Log::Relay { json: args.log_json })?, Options::default());
    (options.limits, options.trusted_proxies) = (Limits::new(args.limits.clone()), args.trusted_proxies.clone());
    process::block_on_threads(args.threads.into(), async {
        let (stop, listener) = (process::stop_signal()?, listen(&args)?);
        let (address, is_https) = (listener.local_addr()?, args.domain.is_some() || args.cert.is_some());
        let origins: Vec<_> = args.domain.iter().chain(&args.public_urls).cloned().collect();
        let pool = match args.origins.pattern() {
            None if is_https => Pool::default(),
            _ => web::relays_pool(&args.origins, origins.clone(), address)?,
        };
        // A pool of ports has no proxy here to listen on them.
        let mut ports: BTreeSet<_> = pool.apps().iter().filter(|_| is_https).map(port).collect();
        ports.retain(|it| *it != address.port() && origins.iter().all(|origin| port(origin) != *it));
        let more = ports.into_iter().map(|port| bind(SocketAddr::new(address.ip(), port), "--app-origins"));
        let listeners = [Ok(listener)].into_iter().chain(more).collect::<Result<_>>()?;
        options.monitor = args.metrics.map(|address| bind(address, "--metrics")).transpose()?;
        options.tls = tls(&args, &pool)?;

        let is_new = matches!(Store::open(&args.data.folder), Err(StoreError::Missing(_)));
        let store = Store::create(&args.data.folder)?;
        options.cluster = join(&args, &store).await?;
        let is_first_start = is_new && options.cluster.as_ref().is_none_or(Cluster::is_new);
        store.set_public_url(origins.first())?;
        let url = format!("{}://{address}", if is_https { "https" } else { "http" });
        let metrics = options.monitor.as_ref().map(TcpListener::local_addr).transpose()?;
        let metrics = metrics.map(|address| format!("http://{address}/metrics"));
        let json = json!({ "url": url, "public_url": origins.first(), "metrics": metrics });
        out.tell(json, format!("The relay is listening on {url}"));
        if !out.json {
            advise(&args, &pool, Operator(&store, options.cluster.as_ref()), is_first_start, out).await?;
        }

        if options.limits.fit(descriptors) {
            let sockets = options.limits.get(Limit::Sockets).get();
            tracing::info!(descriptors, sockets, "the limit on open files allows only this many sockets");
        }
        let config = Config { store, open: args.open, origins, site: web::site(&pool) };
        let (stopping, stopped) = tokio::sync::oneshot::channel();
        let second_signal = async {
            stop.await;
            let again = process::stop_signal()?;
            let _ = stopping.send(());
            again.await;
            Ok(())
        };
        tokio::select! {
            _ = server::serve_until(listeners, config, options, stopped) => Ok(()),
            signalled_twice = second_signal => signalled_twice,
        }
    })
}

/// `flag` is the one that chose the address.
pub(crate) fn bind(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        if address.ip() == Ipv6Addr::UNSPECIFIED {
            rustix::net::sockopt::set_ipv6_v6only(&socket, false)?;
        }
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => anyhow!(
            "Cannot listen on {address}: {error}. A port below 1024 takes root, or the right that \
             `wicket service install relay` gives."
        ),
        _ => anyhow!("Cannot listen on {address}: {error}. Choose another address with {flag}."),
    })
}

fn listen(args: &ServeArgs) -> Result<TcpListener> {
    let has_ipv6 = || TcpSocket::new_v6().and_then(|socket| socket.bind((Ipv6Addr::UNSPECIFIED, 0).into())).is_ok();
    let address = match (args.listen, &args.domain) {
        (Some(address), _) => address,
        (None, None) => DEFAULT_LISTEN.parse()?,
        (None, Some(domain)) if has_ipv6() => (Ipv6Addr::UNSPECIFIED, port(domain)).into(),
        (None, Some(domain)) => (Ipv4Addr::UNSPECIFIED, port(domain)).into(),
    };
    bind(address, "--listen")
}

fn tls(args: &ServeArgs, pool: &Pool) -> Result<Option<Tls>> {
    Ok(match (args.cert.clone().zip(args.key.clone()), &args.domain) {
        (Some((chain, key)), _) => Some(Tls::from_files(chain, key)?),
        (None, None) => None,
        (None, Some(domain)) => Some(Tls::from_acme(Acme {
            directory: args.acme_directory.clone(),
            email: args.acme_email.clone(),
            name: name(domain),
            app_names: app_names(pool, domain),
            folder: args.data.folder.join("certificates"),
        })?),
    })
}

async fn join(args: &ServeArgs, store: &Store) -> Result<Option<Cluster>> {
    let Some(nats) = args.nats.as_deref().map(str::parse).transpose()? else {
        ensure!(
            store.nats()?.is_none(),
            "{} belongs to a cluster's node, and its computers are in NATS. Give --nats again, or another --data.",
            args.data.folder.display()
        );
        return Ok(None);
    };
    ensure!(
        args.domain.is_none() || args.cert.is_some(),
        "A cluster's node cannot get its own certificate, since the check may reach another node. Give --cert and \
         --key, or let the load balancer speak HTTPS and give --public-url."
    );
    let cluster = Cluster::join(&nats).await?;
    cluster.adopt(store, &nats).await?;
    Ok(Some(cluster))
}

async fn advise(
    args: &ServeArgs,
    pool: &Pool,
    operator: Operator<'_>,
    is_first_start: bool,
    out: Output,
) -> Result<()> {
    let public = operator.0.public_url()?;
    if let Some(public) = public.as_ref().filter(|public| is_first_start && public.url().domain().is_some()) {
        let unless = if args.domain.is_some() { "" } else { ", unless a tunnel provides the name" };
        out.say(format!("\nIt needs these DNS records{unless}:"));
        let apps = match (&args.origins.app_domain, args.origins.pattern()) {
            (Some(domain), _) => vec![format!("*.{}", name(domain))],
            (None, Some(_)) => app_names(pool, public),
            (None, None) => Vec::new(),
        };
        let apps = apps.into_iter().map(|app| [app, "CNAME".into(), name(public)]);
        let own = [name(public), "A or AAAA".into(), "this server's public address".into()];
        out.table(["NAME", "TYPE", "VALUE"], [own].into_iter().chain(apps));
        if args.domain.is_some() && args.cert.is_none() {
            let server = args.acme_directory.host_str().unwrap_or_default();
            out.say(format!("\nIt gets its certificates from {server}, whose terms it accepts\nfor you. Port 443 must be open to everyone."));
        }
        out.say("");
    }
    match &public {
        _ if args.open => out.say("It admits any computer."),
        Some(_) if is_first_start => out.say(operator.invite(None).await?.1 + "\n"),
        _ => {}
    }
    if !args.open {
        out.say(format!("To admit a computer: wicket relay invite --data {}", args.data.folder.display()));
    }
    if args.origins.pattern().is_none() {
        out.say("If phones are to load the web app from this relay, add --app-domain for mini apps.");
    }
    Ok(())
}

/// Those that are not the relay's own.
fn app_names(pool: &Pool, relay: &Origin) -> Vec<String> {
    let names: BTreeSet<_> = pool.apps().iter().map(name).collect();
    names.into_iter().filter(|app| *app != name(relay)).collect()
}

fn name(origin: &Origin) -> String {
    origin.url().host_str().unwrap_or_default().into()
}

fn port(origin: &Origin) -> u16 {
    origin.url().port_or_known_default().unwrap_or_default()
}

pub(crate) fn domain(text: &str) -> Result<Origin, &'static str> {
    let is_name = |origin: &Origin| origin.is_https() && origin.is_plain() && origin.url().domain().is_some();
    text.parse().ok().filter(is_name).ok_or("give a name such as relay.example.com")
}

/// After a restart, every host returns within a few seconds.
const BACKLOG: u32 = 4096;
pub(crate) const DEFAULT_LISTEN: &str = "127.0.0.1:7466";
