//! A mini app's download over iroh, beside bare iroh streams through the same iroh relay.

#[path = "../transport/src/iroh/batches.rs"]
mod batches;

use std::fs::File;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use iroh::endpoint::{Connection, presets};
use iroh::{Endpoint, EndpointAddr, RelayMode, RelayUrl};
use tokio::sync::oneshot;
use wicket_phone::{App, Phone};

use self::batches::Batches;
use crate::verdict;
use crate::world::World;

pub(crate) async fn run() {
    let mut world = World::empty();
    world.over_iroh = true;
    let world = world.start().await;
    world.pair("phone", &[]).await;
    let folder = world.folder("films");
    File::create(world.path("films/film")).unwrap().set_len(SIZE as u64).unwrap();
    world.host(&["app", "deploy", "films", &folder]).ok().await;
    let app = Phone::at(&world.path("phone")).find_app("films").await.unwrap();

    let relay: RelayUrl = world.relay_url.parse().unwrap();
    let (stock, batching) = (Bare::connect(&relay, false).await, Bare::connect(&relay, true).await);

    let mut rates = ["bare iroh stream", "  with wicket's batches", "download over iroh"].map(|name| (name, vec![]));
    for _ in 0..ROUNDS {
        rates[0].1.push(rate(stock.read()).await);
        rates[1].1.push(rate(batching.read()).await);
        rates[2].1.push(rate(download(&app)).await);
    }
    let [bare, batched, wicket] = rates.map(|(name, mut rates)| {
        rates.sort_by(f64::total_cmp);
        let (least, median, most) = (rates[0], rates[ROUNDS / 2], rates[ROUNDS - 1]);
        println!("{name:<24} {median:.0} MB/s (median of {ROUNDS}, {least:.0} to {most:.0})");
        median
    });
    println!("{:<24} {:.2} (target: at least 0.8; {})", "  ratio", wicket / bare, verdict(wicket / bare >= 0.8));
    println!("{:<24} {:.2}", "  ratio to the batched", wicket / batched);
    tokio::join!(stock.receiver.close(), batching.receiver.close());
}

struct Bare {
    receiver: Endpoint,
    connection: Connection,
}

impl Bare {
    async fn connect(relay: &RelayUrl, batches: bool) -> Self {
        let receiver = endpoint(relay.clone(), batches).await;
        let connection = receiver.connect(sender(relay.clone(), batches).await, ALPN).await.unwrap();
        Self { receiver, connection }
    }

    async fn read(&self) -> usize {
        let ((mut ask, mut stream), mut length) = (self.connection.open_bi().await.unwrap(), 0);
        ask.finish().unwrap();
        while let Some(chunk) = stream.read_chunk(usize::MAX).await.unwrap() {
            length += chunk.len();
        }
        length
    }
}

async fn rate(transfer: impl Future<Output = usize>) -> f64 {
    let began = Instant::now();
    assert_eq!(transfer.await, SIZE);
    SIZE as f64 / 1e6 / began.elapsed().as_secs_f64()
}

async fn download(app: &App) -> usize {
    let ((_, mut stream), mut length) = (app.get("/film").await.unwrap(), 0);
    while let Some(piece) = stream.reader.piece().await.unwrap() {
        length += piece.len();
    }
    length
}

/// Answers each stream with zeros from memory. It has a thread to itself, as the daemon has.
async fn sender(relay: RelayUrl, batches: bool) -> EndpointAddr {
    let (tell, address) = oneshot::channel();
    let serve = async move {
        let endpoint = endpoint(relay, batches).await;
        tell.send(endpoint.addr()).unwrap();
        let (connection, zeros) = (endpoint.accept().await.unwrap().await.unwrap(), Bytes::from(vec![0; CHUNK]));
        while let Ok((mut stream, _)) = connection.accept_bi().await {
            for _ in 0..SIZE / CHUNK {
                stream.write_chunk(zeros.clone()).await.unwrap();
            }
        }
        endpoint.close().await;
    };
    std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve));
    address.await.unwrap()
}

/// With iroh's own transport settings, and no way but the relay.
async fn endpoint(relay: RelayUrl, batches: bool) -> Endpoint {
    let builder = Endpoint::builder(presets::Minimal).relay_mode(RelayMode::custom([relay])).clear_ip_transports();
    let builder = if batches { builder.add_custom_transport(Arc::new(Batches::default())) } else { builder };
    let endpoint = builder.alpns(vec![ALPN.into()]).bind().await.unwrap();
    endpoint.online().await;
    endpoint
}

const ALPN: &[u8] = b"bare";
const SIZE: usize = 200_000_000;
const CHUNK: usize = 1_000_000;
const ROUNDS: usize = 9;
