//! What a download costs an iroh relay, by that relay's own counters.

use std::fs::File;

use iroh_relay::server::{RelayConfig, Server, ServerConfig};
use wicket_phone::Phone;

use crate::support::world::World;

#[tokio::test]
async fn a_download_goes_to_the_relay_several_packets_at_a_time() {
    let mut config = ServerConfig::default();
    config.relay = Some(RelayConfig::new(([127, 0, 0, 1], 0)));
    let relay = Server::spawn(config).await.unwrap();
    let mut world = World::on_iroh("laptop").await;
    world.init_again(&["--iroh-relay", &format!("http://{}", relay.http_addr().unwrap())]).await;
    world.pair("a", &[]).await;
    let folder = world.folder("films");
    File::create(world.path("films/film.mp4")).unwrap().set_len(SIZE).unwrap();
    world.host(&["app", "deploy", "films", &folder]).ok().await;

    let app = Phone::at(&world.path("a")).find_app("films").await.unwrap();
    let (_, mut stream) = app.get("/film.mp4").await.unwrap();
    while stream.reader.piece().await.unwrap().is_some() {}

    let counted = &relay.metrics().server;
    let (bytes, messages) = (counted.bytes_recv.get(), counted.send_packets_recv.get());
    assert!(bytes > SIZE && bytes / messages > LARGEST_PACKET, "{bytes} bytes in {messages} messages");
}

const SIZE: u64 = 8_000_000;
const LARGEST_PACKET: u64 = 1500;
