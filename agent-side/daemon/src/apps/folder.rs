//! Serves a snapshot.

use std::path::{Path, PathBuf};

use http_body_util::BodyExt;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Request, Response, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use serde_json::json;
use tower_http::services::ServeDir;
use walkdir::WalkDir;

use super::failure::{Body, Failure, whole};

/// A page that is no file is taken for a client-side route, and gets the start page.
pub(super) async fn respond(snapshot: &Path, mut head: Parts) -> Result<Response<Body>, Failure> {
    let accepted = head.headers.get(ACCEPT).and_then(|accepted| accepted.to_str().ok());
    let wants_a_page = accepted.is_some_and(|accepted| accepted.contains("text/html"));
    if let Some(page) = page_beside_folder(snapshot, head.uri.path()) {
        head.uri = page;
    }
    match file(snapshot, head.clone()).await {
        Err(Failure::NotFound) if !snapshot.is_dir() => Err(Failure::NotDeployed),
        Err(Failure::NotFound) if wants_a_page => {
            head.uri = Uri::from_static("/");
            file(snapshot, head).await
        }
        served => served,
    }
}

/// The paths and sizes of all files, from which a phone makes its copy.
pub(super) async fn list(snapshot: PathBuf) -> Result<Response<Body>, Failure> {
    let describe = move || {
        let entries = WalkDir::new(&snapshot).sort_by_file_name().into_iter().collect::<Result<Vec<_>, _>>().ok()?;
        let files = entries.iter().filter(|entry| entry.file_type().is_file()).filter_map(|entry| {
            let path = entry.path().strip_prefix(&snapshot).ok()?.to_str()?;
            Some(json!({ "path": format!("/{path}"), "size": entry.metadata().ok()?.len() }))
        });
        Some(json!({ "files": files.collect::<Vec<_>>() }).to_string())
    };
    let listing = tokio::task::spawn_blocking(describe).await.ok().flatten();
    Ok(whole("application/json", listing.ok_or(Failure::NotDeployed)?))
}

/// Site generators write `blog.html` beside a folder `blog/` of its articles. `path` has no dot segments.
fn page_beside_folder(snapshot: &Path, path: &str) -> Option<Uri> {
    let bare = path.trim_end_matches('/');
    let decoded = percent_decode_str(bare).decode_utf8().ok()?;
    let name = decoded.trim_start_matches('/');
    let is_folder_without_page = snapshot.join(name).is_dir() && !snapshot.join(name).join("index.html").is_file();
    let has_page = is_folder_without_page && snapshot.join(format!("{name}.html")).is_file();
    has_page.then(|| format!("{bare}.html").parse().ok())?
}

async fn file(snapshot: &Path, head: Parts) -> Result<Response<Body>, Failure> {
    // A redirect to such a path would name another host.
    if head.uri.path().starts_with("//") {
        return Err(Failure::NotFound);
    }
    let mut files = ServeDir::new(snapshot).html_as_default_extension(true).with_buf_chunk_size(CHUNK);
    let mut response = files.try_call(Request::from_parts(head, ())).await.map_err(|_| Failure::NotFound)?;
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    // A page that names no encoding would otherwise be read as Windows-1252.
    if content_type.is_some_and(|content_type| content_type == "text/html") {
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    }
    match response.status() {
        StatusCode::NOT_FOUND => Err(Failure::NotFound),
        StatusCode::METHOD_NOT_ALLOWED => Err(Failure::WrongMethod),
        _ => Ok(response.map(|body| body.boxed_unsync())),
    }
}

/// With its frame's header, just under a multiple of what a stream sends in one turn.
const CHUNK: usize = 64 * 1024 - 8;
