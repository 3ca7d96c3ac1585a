//! Why a request was not passed on, in words for the model that will read them.

use std::fmt::Display;

use http_body_util::{BodyExt, Full};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};

use super::Destination;
use super::exchange::Body;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("wicket's sandbox blocked {0}: {1}. Do not look for another way to it. If you need it, tell the user.")]
    Denied(Destination, String),
    #[error(
        "wicket's sandbox blocked {0}, because it is on this computer or a private network. \
         Only the user can allow it, by naming it in the project's sandbox settings."
    )]
    Private(Destination),
    #[error("wicket's sandbox blocked a request on a connection to {0}, because it names another host.")]
    OtherHost(Destination),
    #[error(
        "wicket's sandbox blocked this request to {0}, because the user's login there may only be used for the model. \
         A command such as `gh` can ask the user to run outside the sandbox."
    )]
    NotForModel(Destination),
    #[error("wicket's proxy cannot use this request: {0}.")]
    Malformed(String),
    #[error("wicket's sandbox allows {0}, but the request failed: {1}.")]
    Unreachable(Destination, String),
}

impl Refusal {
    pub(super) fn unreachable(destination: &Destination, cause: impl Display) -> Self {
        Self::Unreachable(destination.clone(), cause.to_string())
    }

    pub(super) fn malformed(cause: impl Display) -> Self {
        Self::Malformed(cause.to_string())
    }

    pub(super) fn into_response(self) -> Response<Body> {
        // Most clients drop the body of a refused CONNECT, but many show its status line.
        let (status, phrase) = match self {
            Self::Denied(..) | Self::OtherHost(_) | Self::NotForModel(_) => {
                (StatusCode::FORBIDDEN, "Blocked by wicket's sandbox")
            }
            Self::Private(_) => (StatusCode::FORBIDDEN, "Private address blocked by wicket's sandbox"),
            Self::Malformed(_) => (StatusCode::BAD_REQUEST, "Bad Request"),
            Self::Unreachable(..) => (StatusCode::BAD_GATEWAY, "Allowed by wicket's sandbox, but unreachable"),
        };
        let mut response = Response::new(Full::from(format!("{self}\n")).map_err(|never| match never {}).boxed());
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        response.extensions_mut().insert(ReasonPhrase::from_static(phrase.as_bytes()));
        response
    }
}
