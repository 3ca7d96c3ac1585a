//! A real iroh relay for the tests, in plain HTTP: `iroh-relay [ADDRESS]`. It prints its URL once it listens.

use std::net::SocketAddr;

use iroh_relay::server::{RelayConfig, Server, ServerConfig};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address: SocketAddr = std::env::args().nth(1).as_deref().unwrap_or("127.0.0.1:0").parse()?;
    let mut config = ServerConfig::default();
    config.relay = Some(RelayConfig::new(address));
    let server = Server::spawn(config).await?;
    println!("{}", serde_json::json!({ "url": format!("http://{}", server.http_addr().unwrap_or(address)) }));
    std::future::pending().await
}
