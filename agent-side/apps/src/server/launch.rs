//! What a server's sandbox holds.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use wicket_api::apps::Server;
use wicket_sandbox::proxy::{Config, Decision, HostPattern, Proxy};
use wicket_sandbox::{Environment, Folders, Limits, Mount, Sandbox, Spec, Stdio};

use super::Plan;
use super::log::Log;
use crate::server_settings::{DEFAULT_PATH, user_home};
use crate::state;

/// The proxy for the hosts in `network`. Without any, the sandbox has no way out at all.
pub(super) fn proxy(plan: &Plan, log: &Log) -> Result<Option<Proxy>, String> {
    let hosts = &plan.deployment.manifest.network;
    if hosts.is_empty() {
        return Ok(None);
    }
    let with_port = |origin: &String| match origin.strip_prefix("https://") {
        Some(host) if !host.contains(':') => format!("{host}:443"),
        _ => origin.clone(),
    };
    let allowed = hosts.iter().map(|origin| with_port(origin).parse::<HostPattern>());
    let allowed = allowed.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
    let log = log.clone();
    let refuse = move |host: String, port| {
        log.note(&format!("Refused a connection to {host}:{port}, which `network` in app.toml does not name."));
        std::future::ready(Decision::Deny("This app's app.toml does not name that host".into()))
    };
    Proxy::new(Config { allowed, secrets: Vec::new() }, refuse).map(Some).map_err(|error| error.to_string())
}

/// Starts the server. It blocks until the sandbox has passed its probes.
pub(super) fn launch(plan: &Plan, tmp: &Path, proxy: Option<&Proxy>, output: OwnedFd) -> Result<Sandbox, String> {
    let server = plan.deployment.manifest.server.as_ref().ok_or("it has no `[server]`")?;
    let folders = Folders {
        user_home: user_home()?,
        wicket_home: plan.home.path().into(),
        state: plan.state.clone(),
        tmp: tmp.into(),
    };
    let (mounts, [app, data]) = mounts(plan, server).map_err(|error| format!("its folder cannot be used: {error}"))?;
    let command = server.command.iter().map(OsString::from).collect();
    let mut spec = Spec::new(command, app.clone(), folders, plan.wicket.clone(), Environment::new());
    spec.mounts = mounts;
    for path in server.read.iter().chain(&server.write) {
        // Otherwise a link could put another folder in the place of the one that the owner agreed to.
        if path.canonicalize().ok().as_ref() != Some(path) {
            return Err(format!("{} is gone or has become a link. Deploy the app again", path.display()));
        }
    }
    spec.readable.extend(server.read.clone());
    spec.writable.extend(server.write.clone());
    spec.limits = Some(Limits { memory: u64::from(server.memory) << 20, tasks: MAX_TASKS });

    let programs = server.programs.iter().map(|folder| app.join(folder)).chain(DEFAULT_PATH.map(PathBuf::from));
    let path = std::env::join_paths(programs).map_err(|error| error.to_string())?;
    spec.environment.insert("PATH".into(), path);
    spec.add_programs(&server.programs);
    let socket = spec.folders.tmp_inside().join(SOCKET);
    let own = [("PORT", PORT.to_string().into()), ("WICKET_SOCKET", socket.into()), ("WICKET_DATA", data.into())];
    spec.environment.extend(DEFAULTS.map(|(name, value)| (name.into(), value.into())));
    spec.environment.extend(plan.secrets.iter().map(|(name, value)| (name.into(), value.into())));
    spec.environment.extend(own.map(|(name, value)| (name.into(), value)));
    if let Some(proxy) = proxy {
        let authorities = spec.folders.tmp_inside().join(AUTHORITIES);
        std::fs::write(tmp.join(AUTHORITIES), proxy.ca_bundle()).map_err(|error| error.to_string())?;
        let variables = proxy.environment(PROXY_PORT, &authorities);
        spec.environment.extend(variables.into_iter().map(|(name, value)| (name.into(), value)));
        spec.listen = proxy.ports(PROXY_PORT);
    }
    let streams = || Ok([File::open("/dev/null")?.into(), output.try_clone()?, output.try_clone()?]);
    spec.stdio = Stdio::Streams(streams().map_err(|error: std::io::Error| error.to_string())?);
    wicket_sandbox::launch(spec).map_err(|error| error.to_string())
}

/// Also returns the paths inside of the server's own folder and of its data. macOS cannot mount anything elsewhere.
fn mounts(plan: &Plan, server: &Server) -> std::io::Result<(Vec<Mount>, [PathBuf; 2])> {
    let names = state::lay_out(&plan.state, &plan.snapshot, &server.data)?;
    let (beside, data) = (plan.state.join(state::APP), plan.state.join(state::DATA));
    let mount = |source: &Path, at: &Path, writable| Mount { source: source.into(), at: at.into(), writable };
    if !cfg!(target_os = "linux") {
        let mounts = vec![mount(&plan.snapshot, &plan.snapshot, false), mount(&data, &data, true)];
        return Ok((mounts, [plan.snapshot.clone(), data]));
    }
    let inside = [PathBuf::from("/wicket/app"), PathBuf::from("/wicket/data")];
    let mut mounts = vec![mount(&beside, &inside[0], true), mount(&data, &inside[1], true)];
    mounts.extend(names.iter().map(|name| mount(&plan.snapshot.join(name), &inside[0].join(name), false)));
    Ok((mounts, inside))
}

/// In the sandbox's temporary folder.
pub(super) const SOCKET: &str = "server.sock";
const AUTHORITIES: &str = "authorities.pem";
/// The sandbox has a network of its own, so every server can have the same. No well-known program has these.
pub(super) const PORT: u16 = 29_518;
const PROXY_PORT: u16 = 29_517;
/// Processes and threads together. Node starts about a dozen, and Python's simple servers one for each connection.
const MAX_TASKS: u64 = 256;
/// Python would otherwise hold its output back from the log, and put caches among the app's data.
const DEFAULTS: [(&str, &str); 3] = [("LANG", "C.UTF-8"), ("PYTHONUNBUFFERED", "1"), ("PYTHONDONTWRITEBYTECODE", "1")];
