//! Hosts' and phones' connections to a relay.

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use wicket_pairing::channel::{Dialling, Purpose};
use wicket_pairing::keys::HostKeys;
use wicket_relay::client::{Login, dial};
use wicket_relay::frame::{Frame, Refusal, Secret, Target};
use wicket_relay::limits::{FRAME_COST, MAX_FRAME, MAX_STRANGER_CHANNELS, STRANGER_BUDGET};
use wicket_relay::{Error, MuxStream};
use wicket_transport::{Uplink, UplinkEvent};

use crate::support::process::{Running, soon, text};
use crate::support::prompts::until_prompts;
use crate::support::raw_channel::RawChannel;
use crate::support::relay::{log_in, online, route, sockets};
use crate::support::world::World;

#[tokio::test]
async fn the_connected_daemon_has_one_outbound_connection_and_no_port() {
    const ESTABLISHED: &str = "01";
    const LISTENING: &str = "0A";
    let world = World::new().await;
    world.pair("a", &[]).await;
    let (_phone, _desk) = (world.connect("a").await, world.offer(&[]).await);
    let (daemon, relay) = (world.daemon.as_ref().unwrap().pid(), world.relay.as_ref().unwrap().pid());
    assert_eq!(sockets(daemon, &["tcp", "tcp6"]), [ESTABLISHED]);
    assert_eq!(sockets(daemon, &["udp", "udp6", "udplite", "raw", "raw6"]), [""; 0]);
    assert!(sockets(relay, &["tcp"]).contains(&LISTENING.into()), "this check can see a port");
}

#[tokio::test]
async fn garbage_and_oversized_frames_close_that_connection_alone() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let mut phone = world.connect("a").await;
    for path in ["/v1/host", "/v1/dial"] {
        for message in [
            Message::binary(vec![0xff; 40]),
            Message::binary(Vec::new()),
            Message::binary(vec![11; MAX_FRAME + 1]),
            Message::binary(Frame::Tickets(Vec::new()).encode()),
            Message::text("hello"),
        ] {
            let (mut socket, _) =
                tokio_tungstenite::connect_async(world.relay_url.replace("http", "ws") + path).await.unwrap();
            let _ = socket.send(message).await;
            let replies = socket.take_while(|reply| std::future::ready(reply.as_ref().is_ok_and(|it| !it.is_close())));
            let replies = soon(replies.count()).await;
            assert_eq!(replies, usize::from(path == "/v1/host"), "only a host's challenge");
        }
    }
    let mut raw = TcpStream::connect(&world.relay_url["http://".len()..]).await.unwrap();
    let _ = raw.write_all(&[b'A'; 100_000]).await;
    let _ = soon(raw.read_to_end(&mut Vec::new())).await;

    let target = Target::Host(RawChannel::host_of(&world, "a").card.id.0, Secret::new(&[0; 32]));
    let mut garbage_for_the_host = dial(&world.relay_url.parse().unwrap(), target, vec![1; 200].into()).await.unwrap();
    assert_eq!(soon(garbage_for_the_host.next()).await, None);
    let _asker = world.ask("ls");
    until_prompts(&mut phone, 1).await;
}

#[tokio::test]
async fn connections_that_stall_in_a_handshake_are_closed() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let host = RawChannel::host_of(&world, "a");
    let half_a_request = async {
        let mut raw = TcpStream::connect(&world.relay_url["http://".len()..]).await.unwrap();
        raw.write_all(b"GET / HTTP/1.1\r\n").await.unwrap();
        raw.read_to_end(&mut Vec::new()).await.unwrap();
    };
    let silent_socket = async |path: &str| {
        let (socket, _) = tokio_tungstenite::connect_async(world.relay_url.replace("http", "ws") + path).await.unwrap();
        socket.take_while(|reply| std::future::ready(reply.is_ok())).count().await
    };
    // It has a ticket and answers the relay's pings, so only the host's own deadline can end it.
    let no_hello = async { RawChannel::dial(&host, Purpose::Control).await.read_to("welcome").await };
    let heard =
        soon(async { tokio::join!(half_a_request, silent_socket("/v1/host"), silent_socket("/v1/dial"), no_hello) })
            .await;
    assert_eq!(heard, ((), 1, 0, Vec::new()));
}

#[tokio::test]
async fn strangers_who_fill_their_pool_keep_no_paired_phone_out() {
    let world = World::new().await;
    world.pair("a", &[]).await;
    let host = RawChannel::host_of(&world, "a");
    let mut strangers: Vec<MuxStream> = Vec::new();
    let refusal = loop {
        let (_, first) = Dialling::start(&host.key, &host.card.noise_key, Purpose::Control, &mut rand::rng()).unwrap();
        let target = Target::Host(host.card.id.0, Secret::new(&[0; 32]));
        let mut lane = dial(&world.relay_url.parse().unwrap(), target, first.into()).await.unwrap();
        match soon(lane.next()).await.unwrap() {
            Ok(_) => strangers.push(lane),
            Err(refusal) => break refusal,
        }
    };
    assert_eq!((strangers.len(), refusal), (MAX_STRANGER_CHANNELS, Refusal::Busy.into()));
    world.phone("a", &["prompts"]).ok().await;
}

#[tokio::test]
async fn a_stranger_can_send_its_budget_and_no_more() {
    let world = World::with_relay().await;
    let (_running, mut arrivals) = online(log_in(&world, &HostKeys::generate(&mut rand::rng())).await).await;
    let mut stranger =
        dial(&world.relay_url.parse().unwrap(), Target::Nameplate(*b"TEST"), "first".into()).await.unwrap();
    let whole = (STRANGER_BUDGET - FRAME_COST) as usize;
    for size in [whole, 0] {
        stranger.send(vec![0; size].into()).await.unwrap();
    }
    let Some(UplinkEvent::Pairing(_, mut pipe)) = soon(arrivals.recv()).await else { panic!() };
    let mut sizes = Vec::new();
    while let Ok(message) = soon(pipe.receive()).await {
        sizes.push(message.len());
    }
    assert_eq!(sizes, [5, whole]);
}

#[tokio::test]
async fn a_login_needs_the_hosts_key_and_the_newest_evicts_the_older() {
    let world = World::with_relay().await;
    let (keys, thief) = (HostKeys::generate(&mut rand::rng()), HostKeys::generate(&mut rand::rng()));
    let (older, _arrivals) = online(log_in(&world, &keys).await).await;
    let login = Login { origin: world.relay_url.parse().unwrap(), shortcut: None, host: keys.id().0, invite: None };
    let forged = login.clone().run(|nonce, origin| thief.sign_login(nonce, origin).0).await;
    let replayed = login.run(|_, origin| keys.sign_login(&[0; 32], origin).0).await;
    assert_eq!([forged.err(), replayed.err()], [const { Some(Error::Refused(Refusal::Signature)) }; 2]);
    assert!(!older.is_finished());
    let _newer = online(log_in(&world, &keys).await).await;
    assert_eq!(soon(older).await.unwrap(), Error::Refused(Refusal::Replaced).into());
}

#[tokio::test]
async fn an_open_relay_needs_no_invite_and_takes_logins_only_for_its_public_url() {
    let world = World::empty();
    let mut relay = world.host(&[
        "relay",
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--data",
        "data",
        "--open",
        "--public-url",
        "relay.example",
    ]);
    let local = text(&relay.next().await["url"]).parse().unwrap();
    let keys = HostKeys::generate(&mut rand::rng());
    let signed_for = async |origin: &str| Uplink::connect(&keys, &route(origin), Some(&local), None).await.err();
    assert_eq!(signed_for("evil.example").await, Some(Error::Refused(Refusal::Origin).into()));
    assert_eq!(signed_for("relay.example").await, None);
}

#[tokio::test]
async fn init_says_who_serves_the_web_app_and_links_lead_there() {
    let mut world = World::new().await;
    world.kill_daemon().await;
    let said = async |args: &[&str]| Running::start(&mut world.plain("host", args)).finish().await.stdout;
    assert!(said(&["init"]).await.contains("from the relay on this computer"));
    assert!(
        said(&["init", "--web-url", "https://app.example/w"])
            .await
            .contains("from https://app.example/w/\nThe relay serves no code")
    );
    world.up().await;
    let (_desk, offer) = world.offer(&[]).await;
    let code = text(&offer["code"]).replace('-', "");
    assert_eq!(offer["link"], format!("https://app.example/w/#c={code}&r={}", world.relay_url));
    world.phone("a", &["pair", text(&offer["link"])]).ok().await;
}
