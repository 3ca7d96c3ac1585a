//! `relay`.

use std::net::SocketAddr;

use anyhow::{Result, anyhow};
use serde_json::json;
use tokio::net::TcpListener;
use wicket_phone::web;
use wicket_relay::server::{self, Config, Site, SiteFile, Store};

use crate::args::Relay;
use crate::output::Output;
use crate::process;

pub(super) fn run(command: Relay, out: Output) -> Result<()> {
    match command {
        Relay::Serve { listen, data, open, public_urls } => {
            process::prepare_to_serve()?;
            process::block_on_all_cores(async {
                let (stop, listener) = (process::stop_signal()?, bind(listen).await?);
                let config = Config { store: Store::create(&data)?, open, origins: public_urls, site: site() };
                let url = format!("http://{}", listener.local_addr()?);
                out.tell(json!({ "url": url }), format!("The relay is listening on {url}"));
                out.say(match open {
                    true => "It admits any host.".into(),
                    false => format!("To admit a host: wicket relay invite --data {}", data.display()),
                });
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

pub(super) fn site() -> Site {
    let file = |web::File { name, content_type, bytes }| SiteFile { path: name, content_type, bytes };
    Site::new(web::FILES.map(file), web::headers())
}
