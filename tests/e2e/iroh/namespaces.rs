//! Two networks of the test's own, joined by a cable, so that no packet can leave the machine.

use crate::process::{Running, text};
use crate::relay::sockets;
use crate::world::World;

/// Lives as long as the process that it returns. The second is made inside the first, to share its user.
async fn network(world: &World, inside: Option<&Running>) -> Running {
    let mut command = world.program(if inside.is_some() { "nsenter" } else { "unshare" });
    match inside {
        Some(outer) => {
            command.args(["--user", "--preserve-credentials", "--target", &outer.pid().to_string(), "unshare"])
        }
        None => command.arg("--map-root-user"),
    };
    let mut holder = Running::start(command.args(["--net", "sh", "-c", "echo {} && exec sleep 600"]));
    holder.next().await;
    holder
}

async fn configure(world: &mut World, network: &Running, script: &str) {
    world.network = Some(network.pid());
    Running::start(world.program("sh").env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").args(["-ec", script])).ok().await;
}

#[tokio::test]
async fn with_direct_a_phone_in_another_network_finds_a_path_past_the_relay() {
    let mut world = World::empty();
    let home = network(&world, None).await;
    let away = network(&world, Some(&home)).await;
    let up = |side: &str, number| {
        format!("ip link set lo up; ip addr add 10.7.0.{number}/24 dev {side}; ip link set {side} up")
    };
    let cable = format!("ip link add home type veth peer name away netns {}; {}", away.pid(), up("home", 1));
    configure(&mut world, &home, &cable).await;
    configure(&mut world, &away, &up("away", 2)).await;

    (world.network, world.over_iroh, world.relay_url) = (Some(home.pid()), true, "http://10.7.0.1:3340".into());
    let mut world = world.start().await;
    let (_desk, offer) = world.offer(&[]).await;
    world.network = Some(away.pid());
    world.phone("a", &["pair", text(&offer["link"])]).ok().await;
    let waiting = world.phone("a", &["prompts", "--wait"]);
    world.until_via("iroh").await;
    assert_eq!(sockets(waiting.pid(), &["udp", "udp6"]), [""; 0]);
    drop(waiting);

    world.network = Some(home.pid());
    world.init_again(&["--direct"]).await;
    assert!(!sockets(world.daemon.as_ref().unwrap().pid(), &["udp", "udp6"]).is_empty());
    assert!(world.for_people(&["status"]).await.contains("open UDP ports"));
    world.network = Some(away.pid());
    // This learns the new card.
    world.phone("a", &["prompts"]).ok().await;
    let waiting = world.phone("a", &["prompts", "--wait"]);
    world.until_via("direct").await;
    // Nothing more can pass through the relay.
    world.relay.as_ref().unwrap().signal(rustix::process::Signal::STOP);
    let _asker = world.ask("ls");
    assert_eq!(waiting.one().await["command"], "ls");
}

#[tokio::test]
async fn with_no_relay_named_init_tries_the_public_ones() {
    let mut world = World::empty();
    let nowhere = network(&world, None).await;
    world.network = Some(nowhere.pid());
    world.host(&["init", "--iroh"]).fails_with(&["iroh relay cannot be reached", ".relay.n0.iroh.link"]).await;
}
