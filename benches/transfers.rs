//! A mini app's downloads and small requests. wicket and the tunnels all front the same HTTP server.

use std::convert::Infallible;
use std::net::SocketAddr;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::stream;
use http_body_util::{BodyExt, Empty, StreamBody};
use hyper::body::Frame;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use tokio::sync::Mutex;
use wicket_pairing::MAX_PLAINTEXT;
use wicket_phone::{App, Phone};

use crate::gauge::{in_turns, seconds, side};
use crate::peers::{connect, iroh, serve, tunnels};
use crate::report::{Target, compare, judge, percentile};
use crate::sized;
use crate::world::World;

type Http = Mutex<SendRequest<Empty<Bytes>>>;

pub(crate) async fn downloads() {
    let (world, server, size) = (crate::crowd::with_phone().await, http_server(), sized(100_000_000, 1_000_000));
    let mut over_iroh = World::empty();
    over_iroh.over_iroh = true;
    let over_iroh = over_iroh.start().await;
    over_iroh.pair("phone", &[]).await;
    let apps = [open_app(&world, server).await, open_app(&over_iroh, server).await];
    let (ssh, rathole) = (tunnels::openssh(&world, server).await, tunnels::rathole(&world, server).await);
    let tunnels = [http(ssh.address).await, http(rathole.address).await, http(tunnels::forwarder(server)).await];
    let (relays, mut streams) =
        ([iroh::Relay::start(&world, None).await, iroh::Relay::start(&world, Some(1)).await], Vec::new());
    for (relay, batches) in [(0, false), (0, true), (1, true)] {
        let server = relays[relay].server(batches).await;
        let caller = server.caller().await;
        streams.push((server.connect(&caller).await, caller));
    }

    let sides = vec![
        side("wicket", || rate(size, get(&apps[0], size))),
        side("OpenSSH", || rate(size, get_through(&tunnels[0], size))),
        side("rathole", || rate(size, get_through(&tunnels[1], size))),
        side("iroh", || rate(size, iroh::download(&streams[0].0, size))),
        side("iroh, with wicket's batches", || rate(size, iroh::download(&streams[1].0, size))),
        side("the same, relay on one thread", || rate(size, iroh::download(&streams[2].0, size))),
        side("wicket over iroh", || rate(size, get(&apps[1], size))),
        side("a bare TCP forwarder", || rate(size, get_through(&tunnels[2], size))),
        side("the cipher, one way", || rate(size, async { encrypt(size) })),
    ];
    let rates = in_turns(sized(9, 1), sides).await;
    compare("download", "MB/s", &rates, 3, Target::AtLeast(1.0));
    let [stock, batched, on_one_thread, own] = [3, 4, 5, 6].map(|side| percentile(&rates[side].1, 50));
    judge("download over iroh", "iroh", own / stock, Target::AtLeast(0.8));
    judge(
        "the same, both with batches",
        "iroh, with wicket's batches",
        own / batched.max(on_one_thread),
        Target::AtLeast(0.8),
    );
    join_all(streams.iter().map(|(_, caller)| caller.close())).await;
}

pub(crate) async fn requests() {
    let (world, server) = (crate::crowd::with_phone().await, http_server());
    let app = open_app(&world, server).await;
    let (ssh, rathole) = (tunnels::openssh(&world, server).await, tunnels::rathole(&world, server).await);
    for (measure, at_once) in [("small requests, one by one", 1), ("small requests, 16 at once", 16)] {
        let mut tunnels = Vec::new();
        for (name, address) in [
            ("OpenSSH", ssh.address),
            ("rathole", rathole.address),
            ("a bare TCP forwarder", tunnels::forwarder(server)),
        ] {
            tunnels.push((name, join_all((0..at_once).map(|_| http(address))).await));
        }
        let mut sides = vec![side("wicket", || per_second(at_once, async |_| get(&app, SMALL).await))];
        for (name, connections) in &tunnels {
            sides.push(side(name, || per_second(at_once, async |index| get_through(&connections[index], SMALL).await)));
        }
        compare(measure, "/s", &in_turns(sized(9, 1), sides).await, 1, Target::AtLeast(0.8));
    }
}

/// It answers `/SIZE` with so many bytes from memory.
pub(crate) fn http_server() -> SocketAddr {
    let zeros = Bytes::from(vec![0; PIECE]);
    serve(move |stream| {
        let zeros = zeros.clone();
        let respond = service_fn(move |request: Request<_>| {
            let (size, zeros) = (request.uri().path()[1..].parse::<usize>().unwrap_or(0), zeros.clone());
            let piece = move |start| Ok::<_, Infallible>(Frame::data(zeros.slice(..PIECE.min(size - start))));
            let body = StreamBody::new(stream::iter((0..size).step_by(PIECE).map(piece)));
            std::future::ready(Response::builder().header("content-length", size).body(body))
        });
        hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), respond)
    })
}

pub(crate) async fn open_app(world: &World, server: SocketAddr) -> App {
    world.host(&["app", "deploy", "zeros", "--upstream", &format!("http://{server}"), "--yes"]).ok().await;
    Phone::at(&world.path("phone")).find_app("zeros").await.unwrap()
}

/// Returns how many bytes came.
async fn get(app: &App, size: usize) -> usize {
    let ((_, mut stream), mut length) = (app.get(&format!("/{size}")).await.unwrap(), 0);
    while let Some(piece) = stream.reader.piece().await.unwrap() {
        length += piece.len();
    }
    length
}

/// A connection that is kept alive.
async fn http(address: SocketAddr) -> Http {
    let (sender, connection) = http1::handshake(TokioIo::new(connect(address).await)).await.unwrap();
    tokio::spawn(connection);
    Mutex::new(sender)
}

async fn get_through(tunnel: &Http, size: usize) -> usize {
    let (mut sender, request) = (tunnel.lock().await, Request::get(format!("/{size}")).header("host", "localhost"));
    sender.ready().await.unwrap();
    let (mut body, mut length) = (sender.send_request(request.body(Empty::new()).unwrap()).await.unwrap(), 0);
    while let Some(frame) = body.frame().await {
        length += frame.unwrap().into_data().unwrap().len();
    }
    length
}

async fn rate(size: usize, transfer: impl Future<Output = usize>) -> f64 {
    size as f64 / 1e6 / seconds(async { assert_eq!(transfer.await, size) }).await
}

async fn per_second(at_once: usize, request: impl AsyncFn(usize) -> usize) -> f64 {
    let each = sized(3200, 32) / at_once;
    let keep_asking = async |index| {
        for _ in 0..each {
            assert_eq!(request(index).await, SMALL);
        }
    };
    (each * at_once) as f64 / seconds(join_all((0..at_once).map(keep_asking))).await
}

fn encrypt(size: usize) -> usize {
    let (key, mut message) =
        (LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &[7; 32]).unwrap()), vec![0; MAX_PLAINTEXT]);
    for start in (0..size).step_by(MAX_PLAINTEXT) {
        let (nonce, message) = (Nonce::assume_unique_for_key([0; 12]), &mut message[..MAX_PLAINTEXT.min(size - start)]);
        let _tag = key.seal_in_place_separate_tag(nonce, Aad::empty(), message).unwrap();
    }
    size
}

const SMALL: usize = 1000;
const PIECE: usize = 1 << 20;
