//! The same for conversations, messages, starts, apps' servers and offline changes. What was confirmed happens exactly
//! once, what was not confirmed happens at most once, and all of it in order.

use std::collections::BTreeMap;

use rand::RngExt;
use serde_json::{Value, json};
use wicket_api::follow::{self, Batch, Cursor, Delivery, FollowRequest, LogEvent, Message};
use wicket_pairing::app::ResponseHead;
use wicket_pairing::conversation::Item;
use wicket_phone::App;

use super::Run;
use crate::support::apps::{get, head};
use crate::support::follower::Follower;
use crate::support::probe::COMMAND;
use crate::support::process::{setting, text, until};

/// Each piece of work by its name, in order, with whether it was confirmed.
#[derive(Default)]
struct Attempts(Vec<(String, bool)>);

#[tokio::test]
async fn a_message_and_an_entry_of_a_log_are_never_lost_or_doubled() {
    let mut run = Run::new(setting("WICKET_SEED", 0)).await;
    let mut follower = Follower::start(&run.world, "project");
    let id = text(&run.world.phone("own", &["runs"]).one().await["id"]).to_owned();
    let (mut messages, mut entries, mut taken) = (Attempts::default(), Attempts::default(), Vec::new());
    for round in 1..=setting("WICKET_CRASHES", 24) / 4 + 1 {
        let name = format!("message {round}");
        let sender = run.world.phone("own", &["send", &id, &name, "--wait", "1ms"]);
        messages.note(name, run.crash_during("sending", sender).await.code == Some(0));
        follower.reattach().await;
        taken.extend(run.take_messages(&mut follower).await);

        let name = format!("entry {round}");
        run.append(&mut follower, round, &name).await;
        entries.note(name, true);
    }
    taken.extend(run.take_messages(&mut follower).await);
    messages.check(&taken);

    let log = run.world.phone("own", &["log", &id]).ok().await;
    let of_kind = |kind: &'static str| log.iter().filter(move |entry| entry["kind"] == kind);
    let texts = |kind| of_kind(kind).map(|entry| text(&entry["text"]).to_owned()).collect::<Vec<_>>();
    entries.check(&texts("request"));
    assert_eq!(texts("message"), taken);
    assert!(of_kind("message").all(|message| message["state"]["kind"] == "delivered"), "{log:?}");
    println!("acknowledged, and not: {:?}", run.counts);
}

#[tokio::test]
async fn a_start_launches_at_most_one_agent_and_exactly_one_if_it_was_confirmed() {
    let (mut left, mut counts) = (setting("WICKET_CRASHES", 24) / 6, [0; 2]);
    while left > 0 {
        let (mut run, mut starts) = (Run::new(setting("WICKET_SEED", 0) + left).await, Attempts::default());
        run.world.allow_starts("own", &run.world.relay_url).await;
        let rounds = left.min(STARTS_PER_HOST);
        for round in 0..=rounds {
            let task = format!("task {round}");
            let finished = run.crash_during("starting", run.world.phone("own", &["start", &task])).await;
            run.world.end_started_agents().await;
            let has_begun = run.world.started_tasks().contains(&task);
            assert!(!has_begun || !finished.stderr.contains("before the agent began"), "{finished:?}");
            starts.note(task, finished.code == Some(0));
        }
        starts.check(&run.world.started_tasks());
        counts = [0, 1].map(|index| counts[index] + run.counts["starting"][index]);
        left -= rounds;
    }
    println!("acknowledged, and not: {:?}", BTreeMap::from([("starting", counts)]));
}

#[tokio::test]
async fn an_offline_change_and_a_request_to_a_server_are_never_lost_or_doubled() {
    let mut run = Run::new(setting("WICKET_SEED", 0)).await;
    run.world.deploy("list", &[("index.html", "page")]).ok().await;
    run.world.deploy_probe("probe", "first", COMMAND).ok().await;
    let (mut changes, mut requests, mut version) = (Attempts::default(), Attempts::default(), "first".to_owned());
    for round in 0..=setting("WICKET_CRASHES", 24) / 6 {
        let name = format!("n{round}");
        run.change_data(&mut changes, round, &name).await;

        // The first request starts the server, which would take most of the time.
        assert_eq!(run.world.probe("probe", "/").await.unwrap(), version);
        let (app, target) = (run.world.open("own", "probe").await, format!("/append?text={name}"));
        let request = async { post(&app, &target, &[], "").await == Some(200) };
        requests.note(name.clone(), run.crash_beside("requesting", request).await);

        let deployment = run.world.deploy_probe("probe", &name, COMMAND);
        let is_deployed = run.crash_during("deploying a server", deployment).await.code == Some(0);
        let mut served = Err(String::new());
        // A deployment whose command was killed may still be stopping the old server.
        until(async || {
            served = run.world.probe("probe", "/").await;
            served.is_ok()
        })
        .await;
        let served = served.unwrap();
        assert!(served == name || served == version && !is_deployed, "{served} after {name}");
        run.world.deploy_probe("probe", &name, COMMAND).ok().await;
        version = name;

        let appended = run.world.probe("probe", "/read?path=appended").await.unwrap();
        requests.check(&appended.lines().map(String::from).collect::<Vec<_>>());
    }
    run.world.kill_daemon().await;
    until(async || run.world.confined_processes() == 0).await;
    println!("acknowledged, and not: {:?}", run.counts);
}

impl Run {
    /// The daemon is sometimes killed between handing a message out and hearing that it was delivered.
    async fn take_messages(&mut self, follower: &mut Follower) -> Vec<String> {
        let mut taken = Vec::new();
        while let Some(Message { id, text, .. }) = follower.request(FollowRequest::TakeMessage) {
            if self.rng.random_ratio(1, 3) {
                self.world.kill_daemon().await;
                self.world.up().await;
                follower.reattach().await;
                let again: Option<Message> = follower.request(FollowRequest::TakeMessage);
                assert!(again.is_none(), "{again:?} is handed out after {text}");
            }
            follower.request::<()>(FollowRequest::Settle(id, Delivery::Delivered));
            taken.push(text);
        }
        taken
    }

    /// Sends a batch again if it was not confirmed, as a follower does.
    async fn append(&mut self, follower: &mut Follower, number: u64, name: &str) {
        let event = LogEvent { at: None, subagent: None, item: Item::Request { text: name.into() } };
        let cursor = Cursor { conversation: Some(name.into()), baseline: None };
        let batch = Batch { number, events: vec![event], cursor: cursor.clone() };
        let (home, source) = (follower.home.clone(), follower.source.clone());
        let request = FollowRequest::Append(follower.id, batch.clone());
        let append = move || follow::request::<bool>(&home, &source, request).unwrap_or(false);
        let is_stored =
            self.crash_beside("logging", async { tokio::task::spawn_blocking(append).await.unwrap() }).await;
        let stored_cursor = follower.reattach().await;
        if is_stored {
            assert_eq!(stored_cursor, cursor);
        } else {
            assert!(follower.request::<bool>(FollowRequest::Append(follower.id, batch)));
        }
    }

    /// Sends a numbered change again whatever became of it, as a phone does that has lost the answer.
    async fn change_data(&mut self, changes: &mut Attempts, number: u64, name: &str) {
        let (id, body) = (format!("queue:{number}"), json!({ "add": name }).to_string());
        let change = async |app: &App| post(app, ITEMS, &[("change-id", &id)], &body).await == Some(204);
        let items = async |app: &App| {
            let values: Value = serde_json::from_str(&get(app, "/.wicket/data").await.body).unwrap();
            serde_json::from_value::<Vec<String>>(values["items"].clone()).unwrap()
        };
        let before = self.world.open("own", "list").await;
        changes.note(name.into(), self.crash_beside("changing", change(&before)).await);
        let after = self.world.open("own", "list").await;
        changes.check(&items(&after).await);
        assert!(change(&after).await);
        changes.0.last_mut().unwrap().1 = true;
        changes.check(&items(&after).await);
    }
}

impl Attempts {
    fn note(&mut self, name: String, is_confirmed: bool) {
        self.0.push((name, is_confirmed));
    }

    #[track_caller]
    fn check(&self, happened: &[String]) {
        let expected = self.0.iter().filter(|(name, is_confirmed)| *is_confirmed || happened.contains(name));
        assert_eq!(happened, expected.map(|(name, _)| name.clone()).collect::<Vec<_>>());
    }
}

/// The status, unless the channel broke first.
async fn post(app: &App, target: &str, headers: &[(&str, &str)], body: &str) -> Option<u16> {
    let mut stream = app.start(&head("POST", target, headers, Some(body.len() as u64))).await.ok()?;
    if !body.is_empty() {
        stream.writer.piece(body.to_owned().into()).await.ok()?;
        stream.writer.end().await.ok()?;
    }
    Some(stream.reader.head::<ResponseHead>().await.ok()?.status)
}

const ITEMS: &str = "/.wicket/data/items";
/// A host takes 64 starts in an hour.
const STARTS_PER_HOST: u64 = 60;
