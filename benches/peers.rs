//! What wicket is measured beside.

pub(crate) mod iroh;
pub(crate) mod tunnels;

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::Stdio;

use tokio::net::TcpStream;
use tokio::process::Command;

use crate::process::until;
use crate::world::World;

/// A program that scripts/install-tools has put in its folder, or else one of the system's.
pub(crate) fn tool(world: &World, name: &str) -> Command {
    let folders = [&Path::new(env!("CARGO_TARGET_TMPDIR")).join("../venv/bin"), Path::new("/usr/sbin")];
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = folders.into_iter().map(Into::into).chain(std::env::split_paths(&path)).map(|it| it.join(name));
    let found = places.find(|path| path.exists()).unwrap_or_else(|| panic!("{name} is missing: run scripts/bench"));
    world.program(found.to_str().unwrap())
}

/// For programs that cannot choose a port and tell it.
pub(crate) fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

pub(crate) async fn until_listening(address: SocketAddr) {
    until(async || TcpStream::connect(address).await.is_ok()).await;
}

pub(crate) async fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

/// Serves each connection, on one thread for all.
pub(crate) fn serve<F: Future<Output: Send> + Send + 'static>(
    each: impl Fn(TcpStream) -> F + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    listener.set_nonblocking(true).unwrap();
    crate::gauge::on_own_thread(async move || {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        loop {
            let (stream, _) = listener.accept().await.unwrap();
            stream.set_nodelay(true).unwrap();
            tokio::spawn(each(stream));
        }
    });
    address
}

/// The path of the last release's binary. There is none in a run at a token size, since building it takes minutes.
pub(crate) async fn released_binary() -> Option<String> {
    if crate::sized(false, true) {
        return None;
    }
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/build-released"));
    let built = script.stdout(Stdio::piped()).spawn().unwrap().wait_with_output().await.unwrap();
    assert!(built.status.success(), "run scripts/build-released first: there is no network here");
    Some(String::from_utf8(built.stdout).unwrap().trim().to_owned())
}
