//! `relay`.

use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use serde_json::json;
use tokio::net::TcpListener;
use wicket_relay::server::{self, Config, Store};

use super::web;
use crate::args::Relay;
use crate::output::Output;
use crate::process;

pub(super) fn run(command: Relay, out: Output) -> Result<()> {
    match command {
        Relay::Serve { listen, data, open, public_urls, origins } => {
            process::prepare_to_serve()?;
            process::block_on_all_cores(async {
                let (stop, listener) = (process::stop_signal()?, bind(listen).await?);
                let site = web::site(&web::relays_pool(&origins, public_urls.clone(), listener.local_addr()?)?);
                let config = Config { store: Store::create(&data)?, open, origins: public_urls, site };
                let url = format!("http://{}", listener.local_addr()?);
                out.tell(json!({ "url": url }), format!("The relay is listening on {url}"));
                out.say(match open {
                    true => "It admits any host.".into(),
                    false => format!("To admit a host: wicket relay invite --data {}", data.display()),
                });
                if origins.app_origins.is_none() {
                    out.say("Mini apps open only in browsers on this computer. For phones, add --app-origins.");
                }
                tokio::select! {
                    never = server::serve(listener, config) => match never {},
                    () = stop => Ok(()),
                }
            })
        }
        Relay::Invite { data } => {
            let invite = Store::open(&data)?.invite()?.expose();
            let text = format!("On the computer, within seven days:\n  wicket init --relay URL --invite {invite}");
            out.tell(json!({ "invite": invite }), text);
            Ok(())
        }
    }
}

pub(super) async fn bind(address: SocketAddr) -> Result<TcpListener> {
    let failed = |error| anyhow!("Cannot listen on {address}: {error}. Choose another address with --listen.");
    TcpListener::bind(address).await.map_err(failed)
}
