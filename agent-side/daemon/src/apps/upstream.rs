//! Passes a request to the server that an app fronts.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Body as _;
use hyper::header::{CONNECTION, HeaderValue};
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::failure::{Body, Failure};
use super::idle::{Connection, Idle, LIFETIME};
use super::server::{Server, Socket};

pub(super) async fn connect(server: &Server<'_>) -> Result<Socket, Failure> {
    timeout(RESPONSE_TIMEOUT, server.connect()).await.map_err(|_| Failure::Slow)?.map_err(|_| Failure::Down)
}

/// Only a request without a body shares a connection, since it can be repeated and leaves nothing unread.
pub(super) async fn pass(
    server: &Server<'_>,
    version: &str,
    idle: &Idle,
    mut request: Request<Body>,
) -> Result<Response<Body>, Failure> {
    let idle = [Method::GET, Method::HEAD].contains(request.method()).then_some(idle);
    match idle {
        Some(idle) => {
            if let Some(kept) = idle.take(version).await {
                let (head, _) = request.into_parts();
                match respond(kept, Request::from_parts(head.clone(), Body::default()), Some(idle)).await {
                    // The server may have closed it at that very moment.
                    Err(Failure::Garbled) => request = Request::from_parts(head, Body::default()),
                    answered => return answered,
                }
            }
        }
        // A server that answers without reading the body must not go on to read a request from it.
        None => _ = request.headers_mut().insert(CONNECTION, HeaderValue::from_static("close")),
    }
    let fresh = Box::pin(async { speak_http(connect(server).await?, version).await });
    respond(fresh.await?, request, idle).await
}

/// One request on a connection of its own.
pub(super) async fn ask_once(
    server: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Body>,
) -> Result<Response<Body>, Failure> {
    respond(speak_http(server, "").await?, request, None).await
}

async fn speak_http(
    server: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    version: &str,
) -> Result<Connection, Failure> {
    let mut builder = hyper::client::conn::http1::Builder::new();
    let handshake = builder.max_buf_size(MAX_UPSTREAM_HEAD).handshake(TokioIo::new(server));
    let (sender, connection) = handshake.await.map_err(|_| Failure::Down)?;
    let _task = AbortOnDropHandle::new(tokio::spawn(connection));
    Ok(Connection { sender, _task, version: version.into(), due: Instant::now() + LIFETIME })
}

/// The connection lasts as long as the response's body is kept, and goes to `idle` if that is read to its end.
async fn respond(
    mut connection: Connection,
    request: Request<Body>,
    idle: Option<&Idle>,
) -> Result<Response<Body>, Failure> {
    let progress = Arc::new(Notify::new());
    let noting = progress.clone();
    let request = request.map(|body| body.inspect_frame(move |_| noting.notify_one()).boxed_unsync());
    let mut response = std::pin::pin!(connection.sender.send_request(request));
    let response = loop {
        tokio::select! {
            response = &mut response => break response.map_err(|_| Failure::Garbled)?,
            // An upload may take any time, as long as it moves.
            () = progress.notified() => {}
            () = sleep(RESPONSE_TIMEOUT) => return Err(Failure::Slow),
        }
    };
    if response.status().is_informational() {
        return Err(Failure::Garbled);
    }
    let (mut connection, idle) = (Some(connection), idle.cloned());
    Ok(response.map(|mut body| {
        let frames = stream::poll_fn(move |context| {
            let frame = ready!(Pin::new(&mut body).poll_frame(context));
            if frame.is_none()
                && let Some(idle) = &idle
                && let Some(connection) = connection.take()
            {
                idle.keep(connection);
            }
            Poll::Ready(frame.map(|frame| frame.map_err(io::Error::other)))
        });
        StreamBody::new(frames).boxed_unsync()
    }))
}

/// How long a server may take to begin its response. Long polls usually end well within this.
pub(super) const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);
/// Also the most of a body that is read ahead.
const MAX_UPSTREAM_HEAD: usize = 64 * 1024;

#[cfg(test)]
mod tests {
    use futures_util::StreamExt;
    use hyper::body::Frame;
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_server_that_never_finishes_its_head_is_slow() {
        for drip in [&b""[..], b"x-more: 1", b"\r\nHTTP/1.1 102 Processing\r\n"] {
            let ((near, mut far), began) = (tokio::io::duplex(4096), Instant::now());
            tokio::spawn(async move {
                sleep(Duration::from_secs(1)).await;
                far.write_all(b"HTTP/1.1 102 Processing\r\n").await.unwrap();
                while far.write_all(drip).await.is_ok() {
                    sleep(Duration::from_secs(7)).await;
                }
            });
            assert_eq!(
                respond(speak_http(near, "").await.unwrap(), Request::default(), None).await.err(),
                Some(Failure::Slow)
            );
            assert_eq!(began.elapsed(), RESPONSE_TIMEOUT);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_wait_starts_anew_with_each_piece_of_an_upload() {
        let ((near, _far), began) = (tokio::io::duplex(4096), Instant::now());
        let pieces = stream::iter(0..4).then(async |_| {
            sleep(RESPONSE_TIMEOUT / 2).await;
            Ok(Frame::data("piece".into()))
        });
        let request = Request::post("/").body(StreamBody::new(pieces).boxed_unsync()).unwrap();
        assert_eq!(respond(speak_http(near, "").await.unwrap(), request, None).await.err(), Some(Failure::Slow));
        assert_eq!(began.elapsed(), RESPONSE_TIMEOUT * 3);
    }
}
