//! The ways to the server behind an app channel.

use std::io;
use std::path::{Path, PathBuf};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_util::either::Either;
use wicket_api::ports;
use wicket_apps::server::{Connection, Connector};
use wicket_platform::files::PinnedPath;

use super::Upstream;

pub(super) type Socket = Either<Either<TcpStream, UnixStream>, Connection>;

pub(super) enum Server<'a> {
    Loopback(&'a Upstream),
    Socket(&'a Path),
    /// The app's own, which wicket runs.
    Confined(Connector),
    /// A port in a run's sandbox, by way of the runner whose folder this is.
    Sandboxed {
        launch_folder: PathBuf,
        port: u16,
    },
}

impl Server<'_> {
    pub(super) async fn connect(&self) -> io::Result<Socket> {
        match self {
            Self::Loopback(upstream) => {
                let stream = TcpStream::connect(upstream.addresses()).await?;
                let _ = stream.set_nodelay(true);
                Ok(Either::Left(Either::Left(stream)))
            }
            Self::Socket(path) => connect_exactly(path).await.map(|stream| Either::Left(Either::Right(stream))),
            Self::Confined(connector) => connector.connect().await.map(Either::Right),
            Self::Sandboxed { launch_folder, port } => {
                let mut stream = connect_exactly(&launch_folder.join(ports::SOCKET)).await?;
                stream.write_u16(*port).await?;
                match stream.read_u8().await? {
                    ports::CONNECTED => Ok(Either::Left(Either::Right(stream))),
                    _ => Err(io::ErrorKind::ConnectionRefused.into()),
                }
            }
        }
    }
}

/// Follows no link. Whoever runs the server could otherwise point its path at a socket that only the owner may use.
async fn connect_exactly(path: &Path) -> io::Result<UnixStream> {
    UnixStream::connect(PinnedPath::new(path)?.path()).await
}
