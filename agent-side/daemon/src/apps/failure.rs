//! What the host says when it cannot pass a request on. The words are for a guest, and repeat nothing that was sent.

use std::io;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HeaderName, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Response, StatusCode};

use crate::app_data::WriteError;

/// The body of a request or a response.
pub(super) type Body = UnsyncBoxBody<Bytes, io::Error>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Failure {
    BadTarget,
    BadRequest,
    ViewOnly,
    NotFound,
    WrongMethod,
    HeadTooLarge,
    TooManyStreams,
    Down,
    Garbled,
    Slow,
    NotDeployed,
    BadKey,
    NotNotification,
    NotifiesTooOften,
    NotJson,
    NotOperations,
    WrongKind,
    Conflict,
    StoreFull,
    StoreBroken,
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Conflict => Self::Conflict,
            WriteError::WrongKind => Self::WrongKind,
            WriteError::Full => Self::StoreFull,
            WriteError::Broken => Self::StoreBroken,
        }
    }
}

impl Failure {
    pub(super) fn response(self) -> Response<Body> {
        let (status, heading, advice) = self.words();
        let page = format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n<meta name=\"color-scheme\" content=\"light dark\">\n\
             <title>{heading}</title>\n<body style=\"font: 1.125rem/1.5 system-ui, sans-serif; margin: 2rem 1.5rem\">\n\
             <h1 style=\"font-size: 1.375rem\">{heading}</h1>\n<p>{advice}</p>\n"
        );
        let mut response = whole("text/html; charset=utf-8", page);
        *response.status_mut() = status;
        response.headers_mut().extend(self.label().map(|label| (PROBLEM, HeaderValue::from_static(label))));
        response
    }

    /// Names the failures for which the web app has a page of its own, with a way to go on.
    fn label(self) -> Option<&'static str> {
        match self {
            Self::Down => Some("down"),
            Self::Slow => Some("slow"),
            Self::Garbled => Some("garbled"),
            Self::ViewOnly => Some("view_only"),
            _ => None,
        }
    }

    fn words(self) -> (StatusCode, &'static str, &'static str) {
        const GO_BACK: &str = "Go back, and open the app again.";
        const TELL: &str = "Try again in a while. If it stays like this, tell the person who shared it.";
        match self {
            Self::BadTarget => (StatusCode::BAD_REQUEST, "That address is not allowed", GO_BACK),
            Self::BadRequest => (StatusCode::BAD_REQUEST, "That request was not understood", GO_BACK),
            Self::ViewOnly => (
                StatusCode::FORBIDDEN,
                "You can look, but not make changes",
                "To make changes, ask the person who shared this app.",
            ),
            Self::NotFound => (StatusCode::NOT_FOUND, "There is no such page", GO_BACK),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "This page cannot do that", GO_BACK),
            Self::HeadTooLarge => (StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "That request was too large", GO_BACK),
            Self::TooManyStreams => (StatusCode::TOO_MANY_REQUESTS, "This app is doing too much at once", GO_BACK),
            Self::Down => (StatusCode::BAD_GATEWAY, "This app is not running", TELL),
            Self::Garbled => (StatusCode::BAD_GATEWAY, "This app gave a broken answer", TELL),
            Self::Slow => (StatusCode::GATEWAY_TIMEOUT, "This app is taking too long", TELL),
            Self::NotDeployed => (StatusCode::SERVICE_UNAVAILABLE, "This app has to be set up again", TELL),
            Self::BadKey => (
                StatusCode::BAD_REQUEST,
                "That is not a key",
                "Use up to 64 letters, digits, dots, dashes and underscores.",
            ),
            Self::NotNotification => {
                (StatusCode::BAD_REQUEST, "That is not a notification", "Send a JSON object with a short text.")
            }
            Self::NotifiesTooOften => {
                (StatusCode::TOO_MANY_REQUESTS, "This app has notified too often", "Wait a minute.")
            }
            Self::NotJson => (StatusCode::BAD_REQUEST, "That is not JSON", "Send one JSON value, in UTF-8."),
            Self::NotOperations => (
                StatusCode::BAD_REQUEST,
                "That is not a change",
                "Send one of add, update, remove, merge, increment and set, or a list of up to 256.",
            ),
            Self::WrongKind => (
                StatusCode::CONFLICT,
                "That change does not fit what is stored",
                "add, update and remove need a list, merge an object, and increment a number.",
            ),
            Self::Conflict => (
                StatusCode::PRECONDITION_FAILED,
                "Someone else changed this first",
                "Read it again, and repeat your change.",
            ),
            Self::StoreFull => {
                (StatusCode::PAYLOAD_TOO_LARGE, "This app's storage is full", "Delete something, and try again.")
            }
            Self::StoreBroken => (StatusCode::INTERNAL_SERVER_ERROR, "This app's storage is not working", TELL),
        }
    }
}

/// A response of the host's own, with all of its body at hand.
pub(super) fn whole(content_type: &'static str, bytes: impl Into<Bytes>) -> Response<Body> {
    let bytes = bytes.into();
    let length = bytes.len().into();
    let mut response = own(content_type, Full::new(bytes).map_err(|never| match never {}).boxed_unsync());
    response.headers_mut().insert(CONTENT_LENGTH, length);
    response
}

pub(super) fn own(content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub(super) fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::default());
    *response.status_mut() = status;
    response
}

const PROBLEM: HeaderName = HeaderName::from_static("wicket-problem");
