//! One stream: a request is checked, passed to the app, and its response passed back.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper::header::{CONTENT_LENGTH, COOKIE, HeaderMap, SET_COOKIE};
use hyper::{Method, Request, Response, StatusCode, Uri};
use percent_encoding::percent_decode;
use tokio::sync::mpsc;
use tokio::time::timeout;
use wicket_core::ChannelId;
use wicket_core::apps::{Jar, Setter};
use wicket_pairing::app::{Access, MAX_HEAD, RequestHead, ResponseHead};
use wicket_transport::HANDSHAKE_TIMEOUT;
use wicket_transport::app::{FrameError, FrameReader, FrameWriter, Stream};

use super::failure::{Body, Failure, empty};
use super::grant::Grant;
use super::idle::Idle;
use super::{compress, folder, headers, reserved, socket, target, upstream};
use crate::app_data::Data;
use crate::driver::Driver;
use crate::{notify, now};

/// One request of a device that, when it arrived, was allowed to open the app.
pub(super) struct Visit {
    driver: Arc<Driver>,
    grant: Grant,
    idle: Idle,
}

pub(super) async fn serve(
    driver: Arc<Driver>,
    channel: ChannelId,
    idle: Idle,
    stream: &mut Stream,
) -> Result<(), FrameError> {
    let Stream { reader, writer } = stream;
    let head = timeout(HANDSHAKE_TIMEOUT, reader.head()).await.unwrap_or(Err(FrameError::Cut));
    let grant = Grant::of(&driver, channel).ok_or(FrameError::Cut)?;
    let visit = Visit { driver, grant, idle };
    let served = match head {
        Ok(RequestHead::Http { method, target, headers, length }) => {
            visit.http(&method, &target, headers, length, reader, writer).await
        }
        Ok(RequestHead::Socket { target, protocols }) => visit.socket(&target, &protocols, reader, writer).await,
        Ok(RequestHead::Cookie { target, cookie }) => visit.cookie(&target, &cookie, writer).await,
        Err(FrameError::TooLarge) => Err(Failure::HeadTooLarge.into()),
        Err(FrameError::Malformed) => Err(Failure::BadRequest.into()),
        Err(FrameError::Cut) => Err(FrameError::Cut.into()),
    };
    match served {
        Ok(()) => Ok(()),
        Err(Stop::Failed(failure)) => visit.reply(failure.response(), "/", writer).await,
        Err(Stop::Cut(error)) => Err(error),
    }
}

/// Answers a stream for which there is no room.
pub(super) async fn turn_away(driver: Arc<Driver>, channel: ChannelId, stream: &mut Stream) -> Result<(), FrameError> {
    let grant = Grant::of(&driver, channel).ok_or(FrameError::Cut)?;
    let visit = Visit { driver, grant, idle: Idle::default() };
    visit.reply(Failure::TooManyStreams.response(), "/", &mut stream.writer).await
}

/// Why a request has no response yet, or can have none.
enum Stop {
    Failed(Failure),
    Cut(FrameError),
}

impl Visit {
    pub(super) fn person(&self) -> &str {
        self.grant.person()
    }

    pub(super) fn access(&self) -> Access {
        self.grant.access()
    }

    pub(super) fn device(&self) -> String {
        self.grant.device()
    }

    /// The folder whose files are served, unless a server answers.
    pub(super) fn snapshot(&self) -> Option<PathBuf> {
        self.grant.snapshot(&self.driver)
    }

    pub(super) fn data(&self) -> Result<Arc<Data>, Failure> {
        let data = self.grant.data(&self.driver).ok_or(Failure::NotFound)?;
        data.inspect_err(|error| self.driver.step().log_refusal("a request for an app's data", error))
            .map_err(|_| Failure::StoreBroken)
    }

    /// Notifies the others who have the app. A preview and a dev server have nobody else.
    pub(super) fn notify(&self, text: &str) -> Result<(), Failure> {
        let Grant::App(app) = &self.grant else { return Ok(()) };
        let jobs = self.driver.step().notify_for_app(app, text).map_err(|_| Failure::NotifiesTooOften)?;
        for job in jobs {
            tokio::spawn(notify::send_for_app(self.driver.clone(), job));
        }
        Ok(())
    }

    async fn http(
        &self,
        method: &str,
        target: &str,
        sent: Vec<(String, String)>,
        length: Option<u64>,
        reader: &mut FrameReader,
        writer: &mut FrameWriter,
    ) -> Result<(), Stop> {
        let target = target::parse(target)?;
        let method = self.method(method, target.path())?;
        let is_read = [Method::GET, Method::HEAD].contains(&method);
        // A server that ignores such a body would take it for a second request, which nobody has checked.
        if is_read && length != Some(0) {
            return Err(Failure::BadRequest.into());
        }
        let wants_gzip = method == Method::GET && compress::is_wanted(&sent);
        let mut headers = self.headers(sent, &target, !is_read)?;
        headers.extend(length.filter(|_| !is_read).map(|length| (CONTENT_LENGTH, length.into())));
        let (upload, body) = upload(reader, length != Some(0));
        let mut request = Request::new(body);
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method.clone(), target.clone(), headers);
        let respond = async {
            let response = self.route(request).await.unwrap_or_else(Failure::response);
            let response = if method == Method::HEAD { response.map(|_| Body::default()) } else { response };
            let response = if wants_gzip { compress::gzip(response, self.snapshot().is_some()) } else { response };
            self.reply(response, target.path(), writer).await
        };
        tokio::select! {
            replied = respond => Ok(replied?),
            error = upload => Err(error.into()),
        }
    }

    async fn route(&self, request: Request<Body>) -> Result<Response<Body>, Failure> {
        if request.uri().path().starts_with(reserved::PREFIX) {
            return reserved::respond(self, request).await;
        }
        if let Some(snapshot) = self.snapshot() {
            return folder::respond(&snapshot, request.into_parts().0).await;
        }
        let server = self.grant.server(&self.driver).await?;
        let mut response = upstream::pass(&server, self.grant.version(), &self.idle, request).await?;
        if let Some(text) = response.headers_mut().remove(NOTIFY) {
            // The request has been carried out, so its response goes on even if the app has notified too often.
            let _ = self.notify(&percent_decode(text.as_bytes()).decode_utf8_lossy());
        }
        Ok(response)
    }

    async fn socket(
        &self,
        target: &str,
        protocols: &[String],
        reader: &mut FrameReader,
        writer: &mut FrameWriter,
    ) -> Result<(), Stop> {
        self.require_interact()?;
        let target = target::parse(target)?;
        let headers = self.headers(Vec::new(), &target, true)?;
        let server = self.grant.server(&self.driver).await?;
        let open = async { socket::open(upstream::connect(&server).await?, &target, protocols, headers).await };
        let (response, socket) = tokio::select! {
            opened = open => opened?,
            _ = reader.receive() => return Err(FrameError::Cut.into()),
        };
        let Some(socket) = socket else { return Ok(self.reply(response, target.path(), writer).await?) };
        let (head, _) = self.head(response, target.path())?;
        writer.send(wicket_transport::app::Frame::Head(head)).await?;
        Ok(socket::splice(socket, reader, writer).await?)
    }

    async fn cookie(&self, target: &str, line: &str, writer: &mut FrameWriter) -> Result<(), Stop> {
        let target = target::parse(target)?;
        self.with_jar(|jar| jar.set(line, target.path(), Setter::Script, now().wall));
        Ok(self.reply(empty(StatusCode::NO_CONTENT), "/", writer).await?)
    }

    fn method(&self, method: &str, path: &str) -> Result<Method, Failure> {
        match method.parse().map_err(|_| Failure::BadRequest)? {
            read @ (Method::GET | Method::HEAD) => Ok(read),
            // CONNECT would have a proxy pick a destination, and TRACE would echo the cookies.
            _ if ["CONNECT", "TRACE", "TRACK"].iter().any(|it| it.eq_ignore_ascii_case(method)) => {
                Err(Failure::WrongMethod)
            }
            Method::POST if self.access() == Access::View => self.check_viewers_form(path).map(|()| Method::POST),
            other => self.require_interact().map(|()| other),
        }
    }

    /// Someone who may only view can still sign in, where the owner has granted that. The owner hears of any other form.
    fn check_viewers_form(&self, path: &str) -> Result<(), Failure> {
        let Grant::App(app) = &self.grant else { return Err(Failure::ViewOnly) };
        if path.starts_with(reserved::PREFIX) {
            return Err(Failure::ViewOnly);
        }
        if app.app().deployment.manifest.login.iter().any(|login| login == path) {
            return Ok(());
        }
        self.driver.step().note_refused_form(app, path);
        Err(Failure::ViewOnly)
    }

    fn require_interact(&self) -> Result<(), Failure> {
        if self.access() == Access::Interact { Ok(()) } else { Err(Failure::ViewOnly) }
    }

    fn headers(&self, sent: Vec<(String, String)>, target: &Uri, names_origin: bool) -> Result<HeaderMap, Failure> {
        let authority = &self.grant.authority();
        let mut headers = headers::from_device(sent, authority)?;
        headers::add_identity(&mut headers, authority, self.person(), self.access(), names_origin);
        let cookies = self.with_jar(|jar| jar.header(target.path(), now().wall));
        headers.extend(cookies.and_then(|cookies| Some((COOKIE, cookies.try_into().ok()?))));
        Ok(headers)
    }

    async fn reply(&self, response: Response<Body>, path: &str, writer: &mut FrameWriter) -> Result<(), FrameError> {
        let headed = self.head(response, path).or_else(|failure| self.head(failure.response(), path));
        let (head, body) = headed.map_err(|_| FrameError::TooLarge)?;
        writer.whole(head, body.into_data_stream()).await
    }

    fn head(&self, response: Response<Body>, path: &str) -> Result<(Bytes, Body), Failure> {
        let ((parts, body), now) = (response.into_parts(), now().wall);
        let lines = parts.headers.get_all(SET_COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
        let cookies = self.with_jar(|jar| {
            for line in lines {
                jar.set(line, path, Setter::Server, now);
            }
            jar.for_scripts(now)
        });
        let headers = headers::to_device(parts.headers, &self.grant.authority());
        let head = ResponseHead { status: parts.status.as_u16(), headers, cookies };
        let json = serde_json::to_vec(&head).ok().filter(|json| json.len() <= MAX_HEAD);
        Ok((json.ok_or(Failure::Garbled)?.into(), body))
    }

    fn with_jar<T>(&self, work: impl FnOnce(&mut Jar) -> T) -> T {
        self.grant.with_jar(&self.driver, work)
    }
}

/// A request's body, and the work that feeds it. That ends only when the device cancels.
fn upload(reader: &mut FrameReader, has_body: bool) -> (impl Future<Output = FrameError>, Body) {
    let (feed, pieces) = mpsc::channel::<Option<Bytes>>(1);
    let frames = stream::unfold(pieces, async |mut pieces| match pieces.recv().await {
        Some(piece) => Some((Ok(Frame::data(piece?)), pieces)),
        // A cancelled upload must not look like a whole one.
        None => Some((Err(ErrorKind::UnexpectedEof.into()), pieces)),
    });
    let work = async move {
        let mut is_over = !has_body;
        while !is_over {
            let piece = match reader.piece().await {
                Ok(piece) => piece,
                Err(error) => return error,
            };
            is_over = piece.is_none();
            // An app may answer without reading it all.
            let _ = feed.send(piece).await;
        }
        reader.receive().await.err().unwrap_or(FrameError::Malformed)
    };
    (
        work,
        if has_body { StreamBody::new(futures_util::StreamExt::fuse(frames)).boxed_unsync() } else { Body::default() },
    )
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<FrameError> for Stop {
    fn from(error: FrameError) -> Self {
        Self::Cut(error)
    }
}

/// The header by which a server notifies.
const NOTIFY: &str = "wicket-notify";
