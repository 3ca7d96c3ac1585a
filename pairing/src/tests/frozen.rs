//! The project's own vectors, which the web app reads too. If one has to change, the protocol changed.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Tape, hex};
use crate::app::{AppOpening, OpenApp, RequestHead, ResponseHead};
use crate::card::{Card, Route};
use crate::channel::{Dialling, Purpose, Unconfirmed};
use crate::code::{Code, CodeError};
use crate::keys::{HostKeys, NoiseSecret};
use crate::ledger::{Entry, Epoch, FleetId, Ledger, Person, Removal};
use crate::link::{Link, LinkError, expose_recovery};
use crate::message::*;
use crate::pair::{Joiner, Joining, Offer, check_words};
use crate::prompt::*;
use crate::time::{Now, Timestamp};
use crate::{Signed, Violation, label, passkey, text};

pub(super) const ORIGIN: &str = "https://relay.example";
pub(super) const NOW: Now = Now { wall: Timestamp(1_800_000_000_000), monotonic: Duration::ZERO };

#[test]
fn version_2_of_an_app_channel_produces_its_frozen_vectors() {
    let frozen: Value = serde_json::from_str(include_str!("../../../tests/vectors/app-channel-v2.json")).unwrap();
    assert_eq!(channel(Purpose::AppV2).to_string(), frozen.to_string());
}

#[test]
fn this_version_produces_the_frozen_vectors() {
    let frozen: Value = serde_json::from_str(include_str!("../../../tests/vectors/protocol-v1.json")).unwrap();
    let computed = json!({
        "codes": codes(), "links": links(), "texts": texts(), "keys": keys(), "cards": cards(),
        "pairing": pairing(), "channel": channel(Purpose::Control), "messages": messages(),
    });
    assert_eq!(computed, frozen);
}

#[test]
fn the_frozen_messages_about_agents_read_back_unchanged() {
    let frozen: Value = serde_json::from_str(include_str!("../../../tests/vectors/agents-v1.json")).unwrap();
    let read = json!({
        "prompts": again::<Prompt>(&frozen["prompts"]),
        "from_device": again::<FromDevice>(&frozen["from_device"]),
        "from_host": again::<FromHost>(&frozen["from_host"]),
    });
    assert_eq!(read, frozen);
}

#[test]
fn the_frozen_messages_about_apps_read_back_and_its_entries_give_the_same_rights() {
    let frozen: Value = serde_json::from_str(include_str!("../../../tests/vectors/apps-v1.json")).unwrap();
    let mut ledger = Ledger::new(host().into());
    let entries = frozen["entries"].as_array().unwrap().iter().map(|case| {
        let entry = Entry::open(Signed::new(&host(), label::ENTRY, &case["statement"])).unwrap();
        super::merge(&mut ledger, entry, NOW.wall).unwrap();
        let access = ledger.may_open(&device().public(), "list", NOW.wall).map(|proof| proof.access());
        json!({"statement": case["statement"], "access": access})
    });
    let read = json!({
        "from_host": again::<FromHost>(&frozen["from_host"]),
        "pair_from_host": again::<PairFromHost>(&frozen["pair_from_host"]),
        "open": again::<OpenApp>(&frozen["open"]),
        "opening": again::<AppOpening>(&frozen["opening"]),
        "requests": again::<RequestHead>(&frozen["requests"]),
        "responses": again::<ResponseHead>(&frozen["responses"]),
        "entries": entries.collect::<Value>(),
    });
    assert_eq!(read, frozen);
}

#[test]
fn the_frozen_messages_about_passkeys_and_push_read_back_and_its_entries_require_the_same() {
    let frozen: Value = serde_json::from_str(include_str!("../../../tests/vectors/phone-v1.json")).unwrap();
    let mut ledger = Ledger::new(host().into());
    let fleet = FleetId { host: ledger.host(), name: "default".into() };
    let challenges = frozen["challenges"].as_array().unwrap().iter().map(|case| {
        let (nonce, request) = (serde_json::from_value(case["nonce"].clone()).unwrap(), &case["request"]);
        let challenge = passkey::challenge(&fleet.host, &device().public(), nonce, request.as_str().unwrap());
        json!({"nonce": nonce, "request": request, "challenge": hex(&challenge)})
    });
    let entries = frozen["entries"].as_array().unwrap().iter().map(|case| {
        let entry = Entry::open(Signed::new(&host(), label::ENTRY, &case["statement"])).unwrap();
        super::merge(&mut ledger, entry, NOW.wall).unwrap();
        let requirement = ledger.passkey_terms(&device().public(), &fleet).requirement;
        json!({"statement": case["statement"], "requirement": requirement})
    });
    let read = json!({
        "prompts": again::<Prompt>(&frozen["prompts"]),
        "from_device": again::<FromDevice>(&frozen["from_device"]),
        "from_host": again::<FromHost>(&frozen["from_host"]),
        "challenges": challenges.collect::<Value>(),
        "entries": entries.collect::<Value>(),
    });
    assert_eq!(read, frozen);
}

#[test]
fn hosts_on_iroh_give_the_frozen_links() {
    let frozen: Value = serde_json::from_str(include_str!("../../../tests/vectors/iroh-v1.json")).unwrap();
    for case in frozen["hosts"].as_array().unwrap() {
        let routes = serde_json::from_value(case["routes"].clone()).unwrap();
        let card = Card::open(&Card::sign(&host(), "laptop", routes, 7)).unwrap();
        let web_url = case["web_url"].as_str().unwrap().parse().unwrap();
        let link = Link::new("7K3M0Q1ZHV9X".parse().unwrap(), Joiner::Device, &card);
        let computed = json!({
            "routes": card.routes, "web_url": case["web_url"], "link": link.expose(&web_url),
            "recovery_link": expose_recovery(&web_url, &device(), std::iter::once(&card)),
        });
        assert_eq!(computed, *case);
        assert_eq!(Link::parse(&link.expose(&web_url)), Ok(link));
    }
    for text in frozen["damaged_links"].as_array().unwrap() {
        assert_eq!(Link::parse(text.as_str().unwrap()), Err(LinkError::Endpoint), "{text}");
    }
}

#[test]
fn links_read_back_and_stay_short() {
    let code: Code = "7K3M-0Q1Z-HV9X".parse().unwrap();
    for (web_url, relay, expected) in [
        ("https://relay.example", ORIGIN, "https://relay.example/#c=7K3M0Q1ZHV9X"),
        ("https://app.example/w/", ORIGIN, "https://app.example/w/#c=7K3M0Q1ZHV9X&r=relay.example"),
        ("http://localhost:1", "http://[::1]:2", "http://localhost:1/#c=7K3M0Q1ZHV9X&r=http://[::1]:2"),
    ] {
        let link = Link {
            code: code.clone(),
            relay: Some(relay.into()),
            iroh: None,
            joiner: Joiner::Device,
            is_for_guest: false,
        };
        assert_eq!(link.expose(&web_url.parse().unwrap()), expected);
        assert_eq!(Link::parse(expected), Ok(link));
    }
}

fn again<T: serde::Serialize + serde::de::DeserializeOwned>(frozen: &Value) -> Value {
    json!(serde_json::from_str::<Vec<T>>(&frozen.to_string()).unwrap())
}

pub(super) fn counting(from: u8, len: u8) -> Vec<u8> {
    (0..len).map(|step| from.wrapping_add(step)).collect()
}

pub(super) fn host() -> HostKeys {
    HostKeys::generate(&mut Tape(counting(1, 96)))
}

pub(super) fn device() -> NoiseSecret {
    NoiseSecret::generate(&mut Tape(counting(101, 32)))
}

pub(super) fn card() -> Signed {
    Card::sign(&host(), "laptop", vec![Route::Relay { origin: ORIGIN.into() }], 7)
}

fn refusal(violation: Violation) -> String {
    format!("{violation:?}")
}

fn codes() -> Value {
    let cases = [
        "7K3M-0Q1Z-HV9X",
        "7k3m0q1zhv9x",
        " 7k3m oqlz hv9x\n",
        "7K3M–OQIZ—HV9X",
        "7K3M\u{a0}0Q1Z\u{a0}HV9X",
        "7K3M-0Q1Z-HV9",
        "7K3M-0Q1Z-HV9XX",
        "",
        "7K3M-0Q1Z-HV9U",
        "7K3M-0Q1Z-HV9ſ",
        "7K3M_0Q1Z_HV9X",
    ];
    (cases.iter())
        .map(|text| match text.parse::<Code>() {
            Ok(code) => json!({"text": text, "result": code.expose()}),
            Err(CodeError::Length(_)) => json!({"text": text, "result": "Length"}),
            Err(CodeError::Character(_)) => json!({"text": text, "result": "Character"}),
        })
        .collect()
}

fn links() -> Value {
    let cases = [
        "https://relay.example/#c=7K3M0Q1ZHV9X",
        "https://app.example/w/#c=7k3m0q1zhv9x&r=Relay.example:8443&later=1",
        "http://localhost:1/#r=http%3A%2F%2F127.0.0.1%3A2&c=7K3M0Q1ZHV9X",
        "https://relay.example/",
        "https://relay.example/?c=7K3M0Q1ZHV9X",
        "7K3M0Q1ZHV9X",
        "https://relay.example/#c=7K3M",
        "https://app.example/#c=7K3M0Q1ZHV9X&r=ftp://relay.example",
        "https://app.example/#c=7K3M0Q1ZHV9X&r=",
    ];
    (cases.iter())
        .map(|text| {
            let result = match Link::parse(text) {
                Ok(link) => format!("{} at {}", link.code.expose(), link.relay.unwrap()),
                Err(LinkError::Code(_)) => "Length".into(),
                Err(error) => format!("{error:?}"),
            };
            json!({"text": text, "result": result})
        })
        .collect()
}

fn texts() -> Value {
    let cases = ["a\tb\nc é 世界", "rm \u{202E}txt.exe", "a\u{200B}b\u{a0}c", "\x1b[2K\r\u{9b}", "\u{E0041}<b>"];
    cases.iter().map(|text| json!({"text": text, "result": text::visible(text)})).collect()
}

fn keys() -> Value {
    let (host, device) = (host(), device());
    let ticket = device.ticket(&host.noise().public(), ORIGIN).unwrap();
    assert_eq!(ticket.expose(), host.noise().ticket(&device.public(), ORIGIN).unwrap().expose());
    json!({
        "host_secrets": hex(&counting(1, 96)),
        "host_id": host.id(),
        "host_key": host.noise().public(),
        "device_secret": hex(device.expose()),
        "device_key": device.public(),
        "device_id": device.public().device_id(),
        "check_words": check_words(&host.noise().public(), &device.public()),
        "origin": ORIGIN,
        "ticket": hex(ticket.expose()),
        "login_nonce": hex(&[9; 32]),
        "login_signature": hex(&host.sign_login(&[9; 32], ORIGIN).0),
    })
}

fn cards() -> Value {
    let (host, other) = (host(), HostKeys::generate(&mut Tape(counting(50, 96))));
    let body: Value = serde_json::from_str(&card().body).unwrap();
    let mut later = body.clone();
    later["routes"] = json!([{"kind": "later"}]);
    later["later"] = json!(true);
    let cases = [
        ("honest", card()),
        ("with later fields", Signed::new(&host, label::CARD, &later)),
        ("altered", Signed { body: card().body.replace("laptop", "server"), ..card() }),
        ("under the wrong label", Signed::new(&host, label::ENTRY, &body)),
        ("signed by another host", Signed::new(&other, label::CARD, &body)),
        ("of another host", Card::sign(&other, "laptop", vec![], 7)),
        ("without fields", Signed::new(&host, label::CARD, &json!({}))),
    ];
    (cases.iter())
        .map(|(case, signed)| {
            let result = Card::open_from(signed, &host.noise().public()).map_or_else(refusal, |card| card.name);
            json!({"case": case, "signed": signed, "result": result})
        })
        .collect()
}

fn pairing() -> Value {
    let (host, code): (_, Code) = (host(), "7K3M-0Q1Z-HV9X".parse().unwrap());
    let introduction = Introduction::named("Pixel");
    let start = || Joining::start(&code, Joiner::Device, &device(), &mut Tape(counting(20, 96))).unwrap();
    let (joining, first) = start();
    let mut offer = Offer::new(code.clone(), Joiner::Device, NOW);
    let (attempt, reply) = offer.greet(host.noise(), &first, &mut Tape(counting(130, 96)), NOW).unwrap();
    let (_, third) = joining.finish(&reply, &introduction).unwrap();
    let mut ledger = Ledger::new(self::host().into());
    let mut proven = offer.test(attempt, &third, &ledger, NOW).unwrap();
    let bad_replies: Vec<_> = (damaged(&reply).into_iter())
        .map(|(case, bad)| {
            assert!(start().0.finish(&bad, &introduction).is_err());
            json!({"case": case, "frames": [hex(&bad)]})
        })
        .collect();
    let record = ledger.draft_fleets(&[("default".into(), Epoch([5; 16]))].into(), NOW.wall).remove(0);
    super::merge(&mut ledger, record, NOW.wall).unwrap();
    let fleets = [FleetId { host: host.id(), name: "default".into() }];
    json!({
        "code": code.expose(),
        "name": introduction.name,
        "device_random": hex(&counting(20, 96)),
        "host_random": hex(&counting(130, 96)),
        "first": hex(&first),
        "reply": hex(&reply),
        "third": hex(&third),
        "from_host": hex(&proven.session.seal(b"cards").unwrap()),
        "bad_replies": bad_replies,
        "grant": ledger.draft_grant_with(proven.verdict.unwrap(), Person::Owner, &fleets, None, NOW.wall).unwrap().signed(),
        "revocation": ledger.draft_removal(Removal::Revocation { device: device().public() }).signed(),
    })
}

fn channel(purpose: Purpose) -> Value {
    let host = host();
    let start = || Dialling::start(&device(), &host.noise().public(), purpose, &mut Tape(counting(30, 32))).unwrap();
    let (dialling, first) = start();
    let (unconfirmed, reply) = Unconfirmed::accept(host.noise(), &first, &mut Tape(counting(70, 32))).unwrap();
    let hello = dialling.finish(&reply).unwrap().seal(b"hello").unwrap();
    let (mut session, ..) = unconfirmed.confirm(&hello).unwrap();
    let [one, two] = [b"one", b"two"].map(|plaintext| session.seal(plaintext).unwrap());

    let mut cases = vec![
        ("replayed", vec![one.clone(), one.clone()]),
        ("reordered", vec![two.clone()]),
        ("reflected", vec![hello.clone()]),
    ];
    cases.extend(damaged(&one).map(|(case, bad)| (case, vec![bad])));
    let refused: Vec<_> = (cases.into_iter())
        .map(|(case, frames)| {
            let mut phone = start().0.finish(&reply).unwrap();
            let opened: Vec<_> = frames.iter().map(|frame| phone.open(frame).is_ok()).collect();
            assert_eq!(opened.iter().position(|ok| !ok), Some(frames.len() - 1), "{case}");
            json!({"case": case, "frames": frames.iter().map(|frame| hex(frame)).collect::<Vec<_>>()})
        })
        .collect();
    json!({
        "device_random": hex(&counting(30, 32)),
        "host_random": hex(&counting(70, 32)),
        "first": hex(&first),
        "reply": hex(&reply),
        "hello": hex(&hello),
        "from_host": [hex(&one), hex(&two)],
        "last_frame_refused": refused,
    })
}

pub(super) fn damaged(frame: &[u8]) -> [(&'static str, Vec<u8>); 3] {
    let mut altered = frame.to_vec();
    altered[frame.len() / 2] ^= 1;
    [("altered", altered), ("truncated", frame[..frame.len() - 1].to_vec()), ("empty", Vec::new())]
}

fn messages() -> Value {
    let id = PromptId::generate(&mut Tape(counting(0, 16)));
    let option = Detail::new("SQLite", "One file");
    let actions = [
        Action::Command { command: "echo \"é\u{202E}\"\n".into() },
        Action::Edit { path: "/p/a.txt".into(), creates: true, diff: "@@ -0,0 +1 @@\n+one\n".into() },
        Action::Tool { name: "WebFetch".into(), input: "{}".into() },
        Action::Confirm { question: "Deploy?".into() },
        Action::Questions {
            questions: vec![Question { text: "Which?".into(), options: vec![option], multiple: false }],
        },
        Action::Plan { plan: "# Plan".into() },
    ];
    let prompts = actions.map(|action| {
        let request = Request { action, details: vec![Detail::new("timeout", "5")], cut: 0 };
        let (fleet, agent, folder) = ("default".into(), "Claude Code".into(), "/p".into());
        let (asked_at, flags) = (NOW.wall, request.flags());
        PromptText::new(&Prompt {
            id,
            fleet,
            agent,
            folder,
            asked_at,
            deadline: None,
            request,
            flags,
            always: vec![],
            offers: vec![],
            rule_project: None,
            can_stop: false,
            parts: Vec::new(),
            context: None,
        })
    });
    let answered =
        Outcome::Answered { by: "Pixel".into(), device: device().public().device_id(), decision: Decision::Deny };
    let answer = Answer { feedback: Some("Test first".into()), ..Answer::new(Decision::Deny) };
    let (name, fleets) = ("Pixel".to_owned(), vec!["default".to_owned()]);
    let welcome = Welcome {
        rights: Vec::new(),
        guest: None,
        card: card(),
        device: device().public().device_id(),
        name: name.clone(),
        fleets: fleets.clone(),
        expires_at: NOW.wall + crate::ledger::GRANT_LIFETIME,
        now: NOW.wall,
    };
    json!({
        "prompts": prompts.iter().map(|text| json!({"text": text, "digest": text.digest()})).collect::<Vec<_>>(),
        "pair_from_host": [
            PairFromHost::Cards { cards: vec![card()], others_only: false },
            PairFromHost::Paired { name, fleets, guest: None },
            PairFromHost::Refused { reason: PairRefusal::Spent },
        ],
        "pair_from_device": [PairFromDevice::Stored],
        "from_host": [
            FromHost::Welcome(welcome),
            FromHost::Prompt { text: prompts[0].clone() },
            FromHost::Current,
            FromHost::Ended { prompt: id, outcome: Outcome::Desk },
            FromHost::Receipt { prompt: id, receipt: Receipt::Accepted },
            FromHost::Receipt { prompt: id, receipt: Receipt::Late { outcome: answered } },
            FromHost::Receipt { prompt: id, receipt: Receipt::Rejected { reason: RejectReason::Cut } },
            FromHost::Refused { reason: Refusal::Revoked },
            FromHost::Pong,
        ],
        "from_device": [
            FromDevice::Hello,
            FromDevice::Answer { prompt: id, digest: prompts[0].digest(), answer },
            FromDevice::Ping,
        ],
    })
}
