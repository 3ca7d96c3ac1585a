//! Deploying mini apps, pairing guests, and making requests to an app.

use std::fs;

use serde_json::Value;
use wicket_pairing::app::{RequestHead, ResponseHead};
use wicket_pairing::channel::Purpose;
use wicket_phone::{App, Phone};
use wicket_transport::app::Stream;

use super::process::{Running, soon, text};
use super::raw_channel::RawChannel;
use super::world::World;

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) head: ResponseHead,
    pub(crate) body: String,
}

impl World {
    /// Pairs the phone of this name for a guest, and returns its id.
    pub(crate) async fn pair_guest(&self, phone: &str, person: &str) -> String {
        let mut desk = self.host(&["pair", "--guest", person]);
        self.phone(phone, &["pair", text(&desk.next().await["link"]), "--name", phone]).ok().await;
        text(&desk.one().await["device"]).into()
    }

    /// Writes files into the app's folder, and deploys it.
    pub(crate) fn deploy(&self, app: &str, files: &[(&str, &str)]) -> Running {
        let folder = self.folder(&format!("apps/{app}"));
        for (name, content) in files {
            let path = self.path(&format!("apps/{app}/{name}"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        self.host(&["app", "deploy", app, &folder, "--yes"])
    }

    pub(crate) async fn open(&self, phone: &str, app: &str) -> App {
        soon(Phone::at(&self.path(phone)).open_app(&RawChannel::host_of(self, phone), app, Purpose::AppV2))
            .await
            .unwrap()
    }

    pub(crate) async fn page(&self, phone: &str, app: &str, path: &str) -> String {
        let finished = self.phone(phone, &["get", app, path]).finish().await;
        assert_eq!(finished.code, Some(0), "{finished:?}");
        finished.stdout
    }

    pub(crate) async fn store_data(&self, phone: &str, app: &str, key: &str, json: &str) {
        let stored = send(&self.open(phone, app).await, "PUT", &format!("/.wicket/data/{key}"), &[], json).await;
        assert_eq!(stored.head.status, 204);
    }

    pub(crate) async fn apps_on(&self, phone: &str) -> Vec<Value> {
        self.phone(phone, &["apps"]).ok().await.into_iter().map(|mut app| app["name"].take()).collect()
    }
}

impl Reply {
    pub(crate) async fn read(stream: &mut Stream) -> Self {
        let (head, mut body) = (soon(stream.reader.head()).await.unwrap(), Vec::new());
        while let Some(piece) = soon(stream.reader.piece()).await.unwrap() {
            body.extend(piece);
        }
        Self { head, body: String::from_utf8_lossy(&body).into() }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Expects one of the host's own pages.
    #[track_caller]
    pub(crate) fn is_page(&self, status: u16, words: &str) {
        assert_eq!(
            (self.head.status, self.header("content-type")),
            (status, Some("text/html; charset=utf-8")),
            "{self:?}"
        );
        assert!(self.body.contains(words), "{self:?}");
    }
}

pub(crate) fn head(method: &str, target: &str, headers: &[(&str, &str)], length: Option<u64>) -> RequestHead {
    let headers = headers.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
    RequestHead::Http { method: method.into(), target: target.into(), headers, length }
}

pub(crate) async fn send(app: &App, method: &str, target: &str, headers: &[(&str, &str)], body: &str) -> Reply {
    let mut stream = app.start(&head(method, target, headers, Some(body.len() as u64))).await.unwrap();
    if !body.is_empty() {
        // The host may answer before it has read it all.
        let _ = soon(stream.writer.piece(body.to_owned().into())).await;
        let _ = soon(stream.writer.end()).await;
    }
    Reply::read(&mut stream).await
}

pub(crate) async fn get(app: &App, target: &str) -> Reply {
    send(app, "GET", target, &[], "").await
}

/// Starts a GET whose body does not end, and reads its head.
pub(crate) async fn follow(app: &App, target: &str) -> Stream {
    let mut stream = app.start(&head("GET", target, &[("accept", "text/event-stream")], Some(0))).await.unwrap();
    assert_eq!(soon(stream.reader.head::<ResponseHead>()).await.unwrap().status, 200);
    stream
}
