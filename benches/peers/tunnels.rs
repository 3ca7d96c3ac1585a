//! Reverse tunnels to a TCP server. Each encrypts only between the relay and the host, which spares it some work: the
//! caller speaks to the relay in the clear.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;

use tokio::io::copy_bidirectional_with_sizes;
use tokio::process::Child;

use super::{connect, free_address, serve, tool, until_listening};
use crate::process::Running;
use crate::world::World;

pub(crate) struct Tunnel {
    pub(crate) address: SocketAddr,
    _ends: [Child; 2],
}

/// No encryption and no framing: the least that a relay can cost.
pub(crate) fn forwarder(server: SocketAddr) -> SocketAddr {
    serve(move |mut caller| async move {
        copy_bidirectional_with_sizes(&mut caller, &mut connect(server).await, BUFFER, BUFFER).await
    })
}

/// With AES-GCM, its fastest cipher on a processor that has AES instructions. It is handed its connection, since by
/// itself it sets `TCP_NODELAY` only for a terminal.
pub(crate) async fn openssh(world: &World, server: SocketAddr) -> Tunnel {
    let (folder, address, listener) = (world.folder("ssh"), free_address(), TcpListener::bind("127.0.0.1:0").unwrap());
    let key = format!("{folder}/key");
    Running::start(tool(world, "ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &key])).ok().await;
    fs::write(format!("{folder}/config"), format!("HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\n"))
        .unwrap();
    // As root it would want the system's own user and folder for sshd.
    let mut relay = world.program("unshare");
    relay.args(["--map-user=nobody", "--map-group=65534"]).arg(tool(world, "sshd").as_std().get_program());
    relay.args(["-i", "-E", &format!("{folder}/log"), "-f", &format!("{folder}/config")]);
    let mut host = tool(world, "ssh");
    host.args(["-F", "none", "-q", "-N", "-c", "aes128-gcm@openssh.com", "-i", &key]);
    let unattended =
        ["BatchMode=yes", "IdentitiesOnly=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"];
    host.args(unattended.into_iter().chain(["ProxyCommand=-"]).flat_map(|option| ["-o", option]));
    host.args(["-R", &format!("{address}:{server}"), "nobody@127.0.0.1"]);
    let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let ends = [(host, near), (relay, listener.accept().unwrap().0)].map(|(mut end, stream)| {
        stream.set_nodelay(true).unwrap();
        end.stdin(OwnedFd::from(stream.try_clone().unwrap())).stdout(OwnedFd::from(stream));
        end.kill_on_drop(true).spawn().unwrap()
    });
    until_listening(address).await;
    Tunnel { address, _ends: ends }
}

pub(crate) async fn rathole(world: &World, server: SocketAddr) -> Tunnel {
    let (relay, address) = (free_address(), free_address());
    let keys = Running::start(tool(world, "rathole").arg("--genkey")).finish().await.stdout;
    let [private, public] = [1, 4].map(|line| keys.lines().nth(line).unwrap());
    let start = |end: &str, own: String, key: String, service: String| {
        let config = format!(
            "[{end}]\n{own}\ndefault_token = 'bench'\n[{end}.transport]\ntype = 'noise'\n[{end}.transport.tcp]\n\
             nodelay = true\n[{end}.transport.noise]\n{key}\n[{end}.services.app]\nnodelay = true\n{service}\n"
        );
        fs::write(world.path(end), config).unwrap();
        tool(world, "rathole").arg(world.path(end)).env("RUST_LOG", "off").kill_on_drop(true).spawn().unwrap()
    };
    let (listens, key) = (format!("bind_addr = '{relay}'"), format!("local_private_key = '{private}'"));
    let first = start("server", listens, key, format!("bind_addr = '{address}'"));
    until_listening(relay).await;
    let (dials, key) = (format!("remote_addr = '{relay}'"), format!("remote_public_key = '{public}'"));
    let second = start("client", dials, key, format!("local_addr = '{server}'"));
    until_listening(address).await;
    Tunnel { address, _ends: [first, second] }
}

const BUFFER: usize = 256 * 1024;
