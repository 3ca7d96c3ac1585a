//! Compresses an app's static files for a device that asks.
//!
//! The relay sees how long each response is. If a secret were compressed beside text that someone else chose, those
//! lengths would give the secret away. So nothing that a server renders is compressed, and no shared data.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{TryStreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::spawn_blocking;

use super::failure::Body;

/// Whether these request headers ask for gzip. A quality value counts as a no, since the web app sends none.
pub(super) fn is_wanted(sent: &[(String, String)]) -> bool {
    let mut accepted = sent.iter().filter(|(name, _)| name.eq_ignore_ascii_case("accept-encoding"));
    accepted.any(|(_, codings)| codings.split(',').any(|coding| coding.trim() == "gzip"))
}

/// Compresses the response if it is a static file that shrinks, and leaves it as it is otherwise.
pub(super) fn gzip(response: Response<Body>, is_folder_app: bool) -> Response<Body> {
    if response.status() != StatusCode::OK || !is_static_text(response.headers(), is_folder_app) {
        return response;
    }
    let Ok(place) = PLACES.try_acquire() else { return response };
    let (mut head, body) = response.into_parts();
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    let start = Compressing { body, encoder: GzEncoder::new(Vec::new(), Compression::default()), _place: place };
    let pieces = stream::try_unfold(Some(start), async |state| match state {
        Some(compressing) => compressing.next().await.map(Some),
        None => Ok(None),
    });
    Response::from_parts(head, StreamBody::new(pieces.map_ok(Frame::data)).boxed_unsync())
}

fn is_static_text(headers: &HeaderMap, is_folder_app: bool) -> bool {
    let text = |name: HeaderName| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let media_type = text(header::CONTENT_TYPE).split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_code = CODE.contains(&media_type.as_str());
    let is_document = media_type.starts_with("text/") || DOCUMENTS.contains(&media_type.as_str());
    // Frameworks give an ETag to what they render too, but a date only to files. Shared data has none.
    let is_file = headers.contains_key(header::LAST_MODIFIED);
    let is_encoded = headers.contains_key(header::CONTENT_ENCODING);
    let forbids_it = text(header::CACHE_CONTROL).to_ascii_lowercase().contains("no-transform");
    let is_small = text(header::CONTENT_LENGTH).parse().is_ok_and(|length: u64| length < MIN_LENGTH);
    let has_fitting_type = is_code || (is_folder_app && is_document);
    is_file && has_fitting_type && !is_encoded && !forbids_it && !is_small
}

struct Compressing {
    body: Body,
    encoder: GzEncoder<Vec<u8>>,
    _place: SemaphorePermit<'static>,
}

impl Compressing {
    /// The next piece, and itself unless that piece is the last.
    async fn next(mut self) -> io::Result<(Bytes, Option<Self>)> {
        let Some(frame) = self.body.frame().await else { return Ok((self.encoder.finish()?.into(), None)) };
        let piece = frame?.into_data().unwrap_or_default();
        // A piece takes milliseconds, and prompts share the daemon's one thread.
        let compress = move || {
            self.encoder.write_all(&piece)?;
            self.encoder.flush()?;
            Ok((std::mem::take(self.encoder.get_mut()).into(), Some(self)))
        };
        spawn_blocking(compress).await?
    }
}

/// Each response holds about 300 kB while it is compressed. Further ones are sent as they are.
const MAX_AT_ONCE: usize = 32;
static PLACES: Semaphore = Semaphore::const_new(MAX_AT_ONCE);
/// A smaller body fits one packet anyway.
const MIN_LENGTH: u64 = 1024;
const CODE: [&str; 4] = ["text/css", "text/javascript", "application/javascript", "application/wasm"];
const DOCUMENTS: [&str; 4] = ["application/json", "application/manifest+json", "application/xml", "image/svg+xml"];

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::read::GzDecoder;

    use super::*;

    const DATED: (&str, &str) = ("last-modified", "Fri, 01 Jan 2027 00:00:00 GMT");

    fn response(headers: &[(&str, &str)], pieces: Vec<io::Result<&'static str>>) -> Response<Body> {
        let frames = stream::iter(pieces).map_ok(|piece| Frame::data(Bytes::from(piece)));
        let head = headers.iter().fold(Response::builder(), |head, (name, value)| head.header(*name, *value));
        head.body(StreamBody::new(frames).boxed_unsync()).unwrap()
    }

    #[test]
    fn only_files_are_compressed_and_of_a_server_only_its_code() {
        let (script, page) = (("content-type", "text/javascript; charset=utf-8"), ("content-type", "text/html"));
        for (headers, of_folder, of_server) in [
            (vec![script, DATED], true, true),
            (vec![page, DATED], true, false),
            (vec![("content-type", "application/json"), DATED], true, false),
            (vec![("content-type", "application/json"), ("etag", "\"1\"")], false, false),
            (vec![script, ("etag", "\"1\"")], false, false),
            (vec![("content-type", "image/png"), DATED], false, false),
            (vec![script, DATED, ("content-encoding", "br")], false, false),
            (vec![script, DATED, ("cache-control", "public, no-transform")], false, false),
            (vec![script, DATED, ("content-length", "1023")], false, false),
            (vec![script, DATED, ("content-length", "1024")], true, true),
        ] {
            let given = response(&headers, Vec::new());
            let verdicts = [true, false].map(|is_folder_app| is_static_text(given.headers(), is_folder_app));
            assert_eq!(verdicts, [of_folder, of_server], "{headers:?}");
        }
    }

    #[tokio::test]
    async fn a_body_arrives_whole_or_fails_and_only_so_many_are_compressed_at_once() {
        let style = |pieces| gzip(response(&[("content-type", "text/css"), DATED], pieces), false);
        let compressed = style(vec![Ok("a{}"), Ok(""), Ok("b{}")]).into_body().collect().await.unwrap().to_bytes();
        let mut text = String::new();
        GzDecoder::new(&*compressed).read_to_string(&mut text).unwrap();
        assert_eq!(text, "a{}b{}");
        assert!(style(vec![Ok("a{}"), Err(io::ErrorKind::BrokenPipe.into())]).into_body().collect().await.is_err());

        let unread: Vec<_> = (0..=MAX_AT_ONCE).map(|_| style(Vec::new())).collect();
        assert_eq!(unread.iter().filter(|it| it.headers().contains_key(header::CONTENT_ENCODING)).count(), MAX_AT_ONCE);
    }
}
