//! Serves the files that the relay was handed.

use std::collections::HashMap;

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

/// One file of the web app.
#[derive(Debug, Clone, Copy)]
pub struct SiteFile {
    /// Its path, without a leading slash.
    pub path: &'static str,
    /// Its media type.
    pub content_type: &'static str,
    /// Its content.
    pub bytes: &'static [u8],
}

/// The web app's files, and the headers that go with every one.
#[derive(Debug)]
pub struct Site {
    files: HashMap<&'static str, (SiteFile, String)>,
    headers: HeaderMap,
}

impl Site {
    /// Serves `files`, with `index.html` at the root. Header names must be in lower case.
    pub fn new(
        files: impl IntoIterator<Item = SiteFile>,
        headers: impl IntoIterator<Item = (&'static str, &'static str)>,
    ) -> Self {
        let tag = |file: &SiteFile| format!("\"{}\"", HEXLOWER.encode(&Sha256::digest(file.bytes)[..16]));
        let header = |(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value));
        Self {
            files: files.into_iter().map(|file| (file.path, (file, tag(&file)))).collect(),
            headers: headers.into_iter().map(header).collect(),
        }
    }

    pub(super) fn respond(&self, request: &Request) -> Response {
        let path = request.uri().path().trim_start_matches('/');
        let Some((file, tag)) = self.files.get(if path.is_empty() { "index.html" } else { path }) else {
            return (StatusCode::NOT_FOUND, self.headers.clone(), "Not found\n").into_response();
        };
        let own = [(header::CONTENT_TYPE, file.content_type), (header::ETAG, tag.as_str())];
        if request.headers().get(header::IF_NONE_MATCH).is_some_and(|known| known == tag.as_str()) {
            return (StatusCode::NOT_MODIFIED, self.headers.clone(), own).into_response();
        }
        (self.headers.clone(), own, file.bytes).into_response()
    }
}
