//! An encrypted channel, end to end: a native phone and the real daemon, beside two iroh endpoints through their relay.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use iroh::endpoint::{Connection, RecvStream, SendStream};
use tokio::sync::Mutex;
use wicket_pairing::message::{FromDevice, FromHost};
use wicket_phone::Phone;

use crate::gauge::{as_task, in_turns, seconds, side};
use crate::peers::iroh::{Relay, Server};
use crate::report::{Target, compare, percentile};
use crate::sized;
use crate::world::World;

enum End {
    Wicket(Box<wicket_phone::Connection>),
    Iroh((SendStream, RecvStream)),
}

pub(crate) async fn run() {
    let world = crate::crowd::with_phone().await;
    let relays = [Relay::start(&World::empty(), None).await, Relay::start(&world, Some(1)).await];
    let servers =
        [("iroh", relays[0].server(false).await), ("iroh, relay on one thread", relays[1].server(false).await)];

    let mut ends = vec![("wicket", Arc::new(Mutex::new(End::Wicket(Box::new(world.connect("phone").await)))))];
    let mut callers = Vec::new();
    for (name, server) in &servers {
        let caller = callers.push_mut(server.caller().await);
        ends.push((name, Arc::new(Mutex::new(End::Iroh(open_echo(&server.connect(caller).await).await)))));
    }
    let sides = ends.iter().map(|(name, end)| side(name, || as_task(median_microseconds(end.clone())))).collect();
    compare("encrypted round trip", "µs", &in_turns(sized(30, 1), sides).await, 0, Target::AtMost(0.5));
    join_all(callers.iter().map(|caller| caller.close())).await;

    let _asker = world.ask("cargo test");
    world.prompt_on("phone").await;
    let phone = Phone::at(&world.path("phone"));
    let host = phone.hosts().unwrap().remove(0);
    let list =
        async || seconds(async { assert_eq!(phone.connect(&host).await.unwrap().prompts().len(), 1) }).await * 1e3;
    let mut sides = vec![side("wicket", &list)];
    sides.extend(servers.iter().map(|(name, server)| side(name, || connect(server, false))));
    sides.push(side("iroh, going online first", || connect(&servers[0].1, true)));
    compare("connecting, until the first prompt", "ms", &in_turns(sized(30, 1), sides).await, 1, Target::AtMost(0.1));
}

async fn median_microseconds(end: Arc<Mutex<End>>) -> f64 {
    let (mut end, mut times) = (end.lock().await, Vec::new());
    for _ in 0..sized(500, 5) {
        let taken = match &mut *end {
            End::Wicket(phone) => seconds(async { phone.ask(&FromDevice::Ping, is_pong).await.unwrap() }).await,
            End::Iroh(ends) => seconds(echo(ends)).await,
        };
        times.push(taken * 1e6);
    }
    percentile(&times, 50)
}

fn is_pong(message: FromHost) -> Option<()> {
    (message == FromHost::Pong).then_some(())
}

/// From nothing, as a phone that has just been opened, until the other end has answered once.
async fn connect(server: &Server, goes_online: bool) -> f64 {
    let mut made = None;
    let work = async {
        let caller = made.insert(server.caller().await);
        if goes_online {
            caller.online().await;
        }
        echo(&mut open_echo(&server.connect(caller).await).await).await;
    };
    let taken = seconds(work).await;
    // Most of its closing is a wait, which need not be sat out.
    let _ = tokio::time::timeout(Duration::from_millis(20), tokio::spawn(async { made.unwrap().close().await })).await;
    taken * 1e3
}

async fn open_echo(connection: &Connection) -> (SendStream, RecvStream) {
    let mut ends = connection.open_bi().await.unwrap();
    ends.0.write_all(&0usize.to_be_bytes()).await.unwrap();
    ends
}

async fn echo((out, back): &mut (SendStream, RecvStream)) {
    out.write_all(PING).await.unwrap();
    back.read_exact(&mut [0; PING.len()]).await.unwrap();
}

const PING: &[u8] = b"\0\0\0\x0f{\"kind\":\"ping\"}";
