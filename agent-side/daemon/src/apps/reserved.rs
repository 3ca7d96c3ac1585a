//! The paths under `/.wicket/`, which the host answers itself: who is asking, notifications, and a folder app's shared data.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::Frame;
use hyper::header::{ACCEPT, ETAG, HeaderMap, HeaderName, IF_MATCH, IF_NONE_MATCH};
use hyper::{Method, Request, Response, StatusCode};

use super::exchange::Visit;
use super::failure::{Body, Failure, empty, own, whole};
use super::folder;
use crate::app_data::{ChangeId, Data, MAX_DATA, Operations, Value, Version};

pub(super) const PREFIX: &str = "/.wicket/";

pub(super) async fn respond(visit: &Visit, request: Request<Body>) -> Result<Response<Body>, Failure> {
    let path = request.uri().path().strip_prefix(PREFIX).unwrap_or_default().to_owned();
    let is_read = [Method::GET, Method::HEAD].contains(request.method());
    let key = match path.split_once('/') {
        None if path == "me" && is_read => {
            return Ok(whole(
                JSON,
                serde_json::json!({ "person": visit.person(), "access": visit.access() }).to_string(),
            ));
        }
        None if path == "notify" && request.method() == Method::POST => return notify(visit, request).await,
        _ if visit.snapshot().is_none() => return Err(Failure::NotFound),
        None if path == "files" && is_read => return folder::list(visit.snapshot().ok_or(Failure::NotFound)?).await,
        None if path == "copy" && is_read => {
            let device = visit.device();
            return Ok(events(&*visit.data()?, move |version| Some(version.copy_for(&device))));
        }
        None if path == "data" => None,
        Some(("data", key)) if is_key(key) => Some(key.to_owned()),
        Some(("data", _)) => return Err(Failure::BadKey),
        _ => return Err(Failure::NotFound),
    };
    let data = visit.data()?;
    match (key, request.method()) {
        (key, _) if is_read && lists(request.headers(), ACCEPT, |it| it.starts_with(EVENTS)) == Some(true) => {
            Ok(events(&data, move |version| version.get(key.as_deref())))
        }
        (key, _) if is_read => read(&data, key.as_deref(), request.headers()),
        (Some(key), &Method::PUT | &Method::DELETE) => write(data, key, request).await,
        (Some(key), &Method::POST) => apply(data, key, visit.device(), request).await,
        _ => Err(Failure::WrongMethod),
    }
}

async fn notify(visit: &Visit, request: Request<Body>) -> Result<Response<Body>, Failure> {
    let body = Limited::new(request.into_body(), MAX_NOTIFICATION).collect().await;
    let json = body.ok().and_then(|body| serde_json::from_slice::<serde_json::Value>(&body.to_bytes()).ok());
    let text = json.as_ref().and_then(|json| json["text"].as_str()).filter(|text| !text.trim().is_empty());
    visit.notify(text.ok_or(Failure::NotNotification)?)?;
    Ok(empty(StatusCode::ACCEPTED))
}

fn read(data: &Data, key: Option<&str>, headers: &HeaderMap) -> Result<Response<Body>, Failure> {
    let Value { json, tag } = data.watch().borrow().get(key).ok_or(Failure::NotFound)?;
    let is_known = lists(headers, IF_NONE_MATCH, |known| known == tag) == Some(true);
    Ok(tagged(if is_known { empty(StatusCode::NOT_MODIFIED) } else { whole(JSON, json) }, Some(tag)))
}

async fn write(data: Arc<Data>, key: String, request: Request<Body>) -> Result<Response<Body>, Failure> {
    let (head, body) = request.into_parts();
    let mut value = None;
    if head.method == Method::PUT {
        let json = Limited::new(body, MAX_DATA).collect().await.map_err(|_| Failure::StoreFull)?.to_bytes();
        value = Some(Value::parse(&json).ok_or(Failure::NotJson)?);
    }
    let new_tag = value.as_ref().map(|value| value.tag.clone());
    let is_expected = move |held: Option<&Value>| {
        let names_held = |name| lists(&head.headers, name, |it| held.is_some_and(|held| it == "*" || it == held.tag));
        names_held(IF_MATCH) != Some(false) && names_held(IF_NONE_MATCH) != Some(true)
    };
    data.write(key, value, is_expected).await?;
    Ok(tagged(empty(StatusCode::NO_CONTENT), new_tag))
}

async fn apply(
    data: Arc<Data>,
    key: String,
    device: String,
    request: Request<Body>,
) -> Result<Response<Body>, Failure> {
    let (head, body) = request.into_parts();
    let id = head.headers.get(CHANGE_ID).map(|id| id.to_str().ok().and_then(ChangeId::parse));
    let id = id.map(|id| id.ok_or(Failure::BadRequest)).transpose()?;
    let json = Limited::new(body, MAX_DATA).collect().await.map_err(|_| Failure::StoreFull)?.to_bytes();
    data.apply(key, Operations::parse(&json).ok_or(Failure::NotOperations)?, device, id).await?;
    Ok(empty(StatusCode::NO_CONTENT))
}

/// Each event is the whole current value, so a slow reader skips changes and nothing queues up.
fn events(data: &Data, pick: impl Fn(&Version) -> Option<Value> + Send + 'static) -> Response<Body> {
    let mut changes = data.watch();
    changes.mark_changed();
    let events = stream::unfold((changes, pick, None), async |(mut changes, pick, told)| {
        loop {
            changes.changed().await.ok()?;
            let value = pick(&changes.borrow_and_update());
            let Value { json, tag } = value.unwrap_or(Value { json: "null".into(), tag: String::new() });
            if told.as_ref() != Some(&tag) {
                let event: [Bytes; 3] = [format!("id: {tag}\ndata: ").into(), json, "\n\n".into()];
                return Some((stream::iter(event), (changes, pick, Some(tag))));
            }
        }
    });
    own(EVENTS, BodyExt::boxed_unsync(StreamBody::new(events.flatten().map(|bytes| Ok(Frame::data(bytes))))))
}

fn tagged(mut response: Response<Body>, tag: Option<String>) -> Response<Body> {
    response.headers_mut().extend(tag.and_then(|tag| Some((ETAG, tag.try_into().ok()?))));
    response
}

/// Whether the header lists such an item, or none if there is no such header.
fn lists(headers: &HeaderMap, name: HeaderName, is_it: impl Fn(&str) -> bool) -> Option<bool> {
    let lists = headers.get_all(&name).iter().filter_map(|value| value.to_str().ok());
    headers.contains_key(&name).then(|| lists.flat_map(|list| list.split(',')).map(str::trim).any(is_it))
}

fn is_key(text: &str) -> bool {
    (1..=MAX_KEY).contains(&text.len()) && text.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
}

const CHANGE_ID: &str = "change-id";
const MAX_NOTIFICATION: usize = 16 * 1024;
const MAX_KEY: usize = 64;
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
