//! A launch's proxy: the hosts that it allows, and the prompt for any other.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use tokio::runtime::Handle;
use wicket_agents::Profile;
use wicket_api::ask::AnalysedCall;
use wicket_api::sandbox::ProjectSettings;
use wicket_pairing::prompt::{Action, Request};
use wicket_pairing::sandbox::{HostUse, host_with_port};
use wicket_policy::{Call, CallContext};
use wicket_sandbox::proxy::{Config, Decision, Destination, HostPattern, HostRecord, Proxy, Secret};

use crate::Error;
use crate::gate::Gate;

pub(crate) struct Network {
    proxy: Proxy,
    /// Where the proxy listens, on the sandbox's loopback.
    port: u16,
}

impl Network {
    pub(crate) fn new(
        settings: &ProjectSettings,
        profile: &Profile,
        seed: &[u8; 32],
        gate: Arc<Gate>,
        call_context: CallContext,
    ) -> Result<Self, Error> {
        let named = settings.hosts.iter().chain(&profile.hosts).map(|host| parse_host(host));
        let mut allowed = named.collect::<Result<Vec<_>, _>>()?;
        allowed.extend(HostPattern::registries().filter(|_| settings.registries));
        let secrets = profile
            .secrets
            .iter()
            .map(|secret| Secret::new(&secret.value, &secret.url, seed).map(|it| it.only_for(secret.requests)));
        let config = Config { allowed, secrets: secrets.collect::<Result<_, _>>()? };

        let (unneeded, unneeded_at_start) = (profile.unneeded_hosts.clone(), profile.unneeded_at_start.clone());
        let proxy = Proxy::new(config, move |host, port| {
            let is_for_start = unneeded_at_start.contains(&host) && !gate.has_work_begun();
            let is_unneeded = is_for_start || unneeded.contains(&host);
            let (gate, call_context) = (gate.clone(), call_context.clone());
            async move {
                if is_unneeded {
                    return Decision::Deny("The agent does not need this host for its work.".into());
                }
                let asked = tokio::task::spawn_blocking(move || ask(&gate, &call_context, host, port)).await;
                asked.unwrap_or_else(|_| Decision::Deny("wicket could not ask the user.".into()))
            }
        })?;
        Ok(Self { port: free_port(&proxy.loopback_destinations())?, proxy })
    }

    pub(crate) fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// The ports on which it must listen inside, in the order that [`Self::serve`] takes them.
    pub(crate) fn ports(&self) -> Vec<u16> {
        self.proxy.ports(self.port)
    }

    pub(crate) fn serve(&self, runtime: &Handle, listeners: Vec<TcpListener>) {
        for served in self.proxy.serve_all(listeners) {
            runtime.spawn(served);
        }
    }

    /// The hosts reached and blocked so far, the latest last.
    pub(crate) fn hosts(&self) -> Vec<HostUse> {
        let host_use = |HostRecord { destination, reached, blocked }: &HostRecord| HostUse {
            host: host_with_port(&destination.host(), destination.port()),
            reached: *reached,
            blocked: *blocked,
        };
        self.proxy.hosts().borrow().iter().map(host_use).collect()
    }
}

/// A host as a person has typed or pasted it, in the form that the settings keep.
pub fn tidy_host(host: &str) -> Result<String, Error> {
    parse_host(host).map(String::from)
}

fn parse_host(host: &str) -> Result<HostPattern, Error> {
    // A URL may hold a password.
    let shown = || host.rsplit('@').next().unwrap_or(host).into();
    HostPattern::try_from(host.to_owned()).map_err(|cause| Error::BadHost { host: shown(), cause })
}

fn ask(gate: &Gate, call_context: &CallContext, host: String, port: u16) -> Decision {
    let request = Request::new(Action::Connect { host: host.clone(), port });
    let call = AnalysedCall::of(&Call::Connect { host, port }, request.action.gist(), call_context);
    gate.ask(None, request, call, None).map_or_else(Decision::Deny, |()| Decision::Allow)
}

/// On macOS the sandbox shares this computer's loopback, so the port must be free here too.
fn free_port(forwarded: &[Destination]) -> std::io::Result<u16> {
    if cfg!(target_os = "linux") {
        let is_free = |port: &u16| forwarded.iter().all(|destination| destination.port() != *port);
        return (PROXY_PORT..).find(is_free).ok_or(std::io::ErrorKind::AddrInUse.into());
    }
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// No well-known development server has it, and it is below the ports that the system hands out.
const PROXY_PORT: u16 = 29_517;
