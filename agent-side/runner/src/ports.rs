//! Serves `ports.sock`, by which the daemon reaches the servers that the confined agent has started.

use std::io;
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};
use wicket_api::ports::{CONNECTED, SOCKET};

/// Binds the socket in the launch's folder, and returns the future that serves it until it is dropped. Call it within a
/// tokio runtime.
///
/// `connect` may block. It must lead only into the sandbox, because the list of ports that the daemon checks could have
/// been written there.
pub(crate) fn serve<C>(launch_folder: &Path, connect: C) -> io::Result<impl Future<Output = ()> + Send + use<C>>
where
    C: Fn(u16) -> io::Result<TcpStream> + Send + Sync + 'static,
{
    let listener = UnixListener::bind(launch_folder.join(SOCKET))?;
    let connect = Arc::new(connect);
    Ok(async move {
        let mut connections = JoinSet::new();
        loop {
            let Ok((daemon, _)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            if connections.len() < MAX_CONNECTIONS {
                connections.spawn(carry(daemon, connect.clone()));
            }
        }
    })
}

async fn carry(
    mut daemon: UnixStream,
    connect: Arc<impl Fn(u16) -> io::Result<TcpStream> + Send + Sync + 'static>,
) -> io::Result<()> {
    let port = timeout(CONNECT_TIMEOUT, daemon.read_u16()).await??;
    let server = timeout(CONNECT_TIMEOUT, spawn_blocking(move || connect(port))).await???;
    server.set_nonblocking(true)?;
    server.set_nodelay(true)?;
    let mut server = tokio::net::TcpStream::from_std(server)?;
    daemon.write_u8(CONNECTED).await?;
    let (mut from_daemon, mut to_daemon) = daemon.split();
    let (mut from_server, mut to_server) = server.split();
    let reply = async {
        copy(&mut from_server, &mut to_daemon).await?;
        to_daemon.shutdown().await
    };
    let request = async {
        // A server may answer without reading all of an upload, and its answer must still get through.
        if copy(&mut from_daemon, &mut to_server).await.is_err() {
            sleep(CONNECT_TIMEOUT).await;
        }
        Ok(())
    };
    // The daemon never closes just one direction. So once it has closed, a server that ignores that keeps no place here.
    tokio::select! {
        ended = reply => ended,
        ended = request => ended,
    }
}

/// Four app channels with all their streams open.
const MAX_CONNECTIONS: usize = 128;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause after a failed accept, which usually means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_port_is_reached_only_if_the_sandbox_gives_a_connection() {
        let folder = tempfile::tempdir().unwrap();
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = server.local_addr().unwrap();
        let connect = move |port| match port {
            5173 => TcpStream::connect(address),
            _ => Err(io::ErrorKind::ConnectionRefused.into()),
        };
        tokio::spawn(serve(folder.path(), connect).unwrap());

        for (port, expected) in [(5174, &b""[..]), (5173, b"\x01hello")] {
            let mut daemon = UnixStream::connect(folder.path().join(SOCKET)).await.unwrap();
            daemon.write_u16(port).await.unwrap();
            if !expected.is_empty() {
                server.accept().await.unwrap().0.write_all(b"hello").await.unwrap();
            }
            let mut received = Vec::new();
            daemon.read_to_end(&mut received).await.unwrap();
            assert_eq!(received, expected);
        }
    }
}
