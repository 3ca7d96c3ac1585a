//! The host's own checks of passkeys, against hand-made assertions. A browser's are in `tests/browser`.

use serde_json::{Value, json};
use wicket_phone::{KnownHost, Phone};

use crate::support::authenticator::{Authenticator, Claims, challenge};
use crate::support::backup::{back_up, lose_home, restore};
use crate::support::process::{text, until};
use crate::support::prompts::until_prompts;
use crate::support::raw_channel::{RawChannel, allow_for};
use crate::support::world::World;

/// A phone's channel, on which nothing stands between a test and the host.
struct Thief {
    host: KnownHost,
    channel: RawChannel,
}

impl Thief {
    async fn new(host: KnownHost) -> Self {
        Self { channel: RawChannel::open(&host).await.0, host }
    }

    fn challenge(&self, nonce: &Value, request: &Value) -> Vec<u8> {
        challenge(&self.host, nonce, request)
    }

    /// All that the host says until it has dealt with the message.
    async fn say(&mut self, message: Value) -> Vec<Value> {
        self.channel.send(message).await;
        self.channel.send(json!({"kind": "ping"})).await;
        self.channel.read_to("pong").await
    }

    async fn terms_after(&mut self, message: Value) -> Value {
        self.say(message).await.into_iter().rfind(|said| said["kind"] == "passkeys").unwrap()
    }

    async fn enrol(&mut self, passkey: &Authenticator, requirement: &str) -> Value {
        self.terms_after(json!({"kind": "enrol", "credential": passkey.credential(), "requirement": requirement})).await
    }

    async fn receipt(&mut self, answer: Value) -> String {
        let receipt =
            self.say(answer).await.into_iter().find(|said| said["kind"] == "receipt").unwrap()["receipt"].take();
        text(receipt.get("reason").unwrap_or(&receipt["kind"])).into()
    }

    fn vouched(&self, passkey: &Authenticator, answer: &Value) -> Value {
        passkey.vouch(&self.challenge(&Value::Null, answer), answer)
    }
}

async fn enrolled(world: &World, requirement: &str) -> (Thief, Authenticator) {
    world.pair("a", &[]).await;
    let (mut thief, passkey) = (Thief::new(RawChannel::host_of(world, "a")).await, Authenticator::new());
    assert_eq!(thief.enrol(&passkey, requirement).await["fleets"][0]["requirement"], requirement);
    (thief, passkey)
}

fn with(message: &Value, answer: Value) -> Value {
    let mut message = message.clone();
    message["answer"] = answer;
    message
}

#[tokio::test]
async fn only_an_assertion_for_this_very_answer_from_the_right_page_and_a_verified_person_counts() {
    let world = World::new().await;
    let (mut thief, passkey) = enrolled(&world, "all").await;
    let (first, earlier) = (world.ask("ls"), allow_for(&world, "a").await);
    let used = thief.vouched(&passkey, &earlier);
    assert_eq!([thief.receipt(used.clone()).await, thief.receipt(used.clone()).await], ["accepted"; 2]);
    assert_eq!(first.one().await["answer"], "allow");

    let (second, allow) = (world.ask("ls"), allow_for(&world, "a").await);
    let challenge = thief.challenge(&Value::Null, &allow);
    let altered = |alter: fn(&mut Claims)| passkey.vouch_with(&challenge, &allow, alter);
    let moved = |from: &Value| json!({"kind": "vouched", "request": allow.to_string(), "assertion": from["assertion"]});
    for (case, message) in [
        ("missing", allow.clone()),
        ("replayed from another prompt", moved(&used)),
        ("for another answer", moved(&thief.vouched(&passkey, &with(&allow, json!({"decision": "deny"}))))),
        ("by another passkey", thief.vouched(&Authenticator::new(), &allow)),
        ("not verified", altered(|claims| claims.flags = 0b001)),
        ("not present", altered(|claims| claims.flags = 0b100)),
        ("for another RP ID", altered(|claims| claims.rp_id = "example")),
        ("from a page below it", altered(|claims| claims.client["origin"] = json!("https://a.app.example"))),
        ("from a frame", altered(|claims| claims.client["crossOrigin"] = json!(true))),
        ("of a registration", altered(|claims| claims.client["type"] = json!("webauthn.create"))),
    ] {
        assert_eq!(thief.receipt(message).await, "passkey", "{case}");
    }
    let id = text(&allow["prompt"]);
    world.phone("a", &["answer", id, "allow"]).fails_with(&["needs the device's passkey"]).await;
    assert_eq!(thief.receipt(altered(|_| {})).await, "accepted");
    assert_eq!(second.one().await["answer"], "allow");
}

#[tokio::test]
async fn flagged_covers_flags_and_words_and_leaves_plain_answers_and_revoking_free() {
    let world = World::new().await;
    let (mut thief, _) = enrolled(&world, "flagged").await;
    let (_plain, allow) = (world.ask("ls"), allow_for(&world, "a").await);
    for answer in [
        json!({"decision": "allow", "always": true}),
        json!({"decision": "allow", "feedback": "and push"}),
        json!({"decision": "deny", "feedback": "push instead"}),
    ] {
        assert_eq!(thief.receipt(with(&allow, answer.clone())).await, "passkey", "{answer}");
    }
    assert_eq!(thief.receipt(allow).await, "accepted");

    let (_flagged, allow) = (world.ask("rm -rf build"), allow_for(&world, "a").await);
    assert_eq!(thief.receipt(allow.clone()).await, "passkey");
    assert_eq!(thief.receipt(with(&allow, json!({"decision": "deny"}))).await, "accepted");
    world.pair("b", &[]).await;
    world.phone("a", &["revoke", "b"]).ok().await;
}

#[tokio::test]
async fn another_request_takes_a_nonce_which_works_once() {
    let world = World::new().await;
    let ((mut thief, _), passkey) = (enrolled(&world, "flagged").await, Authenticator::new());
    let (away, is_away) =
        (json!({"kind": "away", "away": true}), async || world.host(&["status"]).one().await["away"] == true);
    world.host(&["passkey", "enrol", "a"]).ok().await;
    // Enrolling sends the terms twice, and a phone keeps the later ones.
    let nonce = thief.enrol(&passkey, "flagged").await["nonce"].take();
    thief.say(away.clone()).await;
    thief.say(json!({"kind": "rename", "device": thief.host.key.public(), "name": "b"})).await;
    assert!(!is_away().await && world.host(&["devices"]).one().await["name"] == "a");

    let vouched = passkey.vouch(&thief.challenge(&nonce, &away), &away);
    thief.say(vouched.clone()).await;
    assert!(is_away().await);
    world.host(&["back"]).ok().await;
    thief.say(vouched).await;
    thief.say(thief.vouched(&passkey, &away)).await;
    assert!(!is_away().await);
}

#[tokio::test]
async fn enrolling_works_once_within_five_minutes_of_the_desks_word_and_lowers_nothing() {
    let mut world = World::new().await;
    let (mut thief, passkey) = enrolled(&world, "all").await;
    let (own, fleet) = (Authenticator::new(), |terms: Value| terms["fleets"][0].clone());
    let with_only = |passkey: &Authenticator| json!({"fleet": "default", "requirement": "all", "credentials": [passkey.credential()]});
    assert_eq!(fleet(thief.enrol(&own, "never").await), with_only(&passkey));
    world.pair("a", &[]).await;
    thief = Thief::new(thief.host).await;
    assert_eq!(fleet(thief.enrol(&own, "never").await), with_only(&passkey), "pairing again");

    world.up_on_fake_clock(false).await;
    world.host(&["passkey", "enrol", "a"]).ok().await;
    world.wake_at(301).await;
    until(async || world.phone("a", &["status"]).one().await["connected"] == true).await;
    let mut thief = Thief::new(thief.host).await;
    assert_eq!(fleet(thief.enrol(&own, "never").await), with_only(&passkey));

    world.host(&["passkey", "enrol", "a"]).ok().await;
    assert_eq!(fleet(thief.enrol(&own, "never").await), with_only(&own));
    let lowered = world.host(&["passkey", "require", "never", "--device", "a"]).one().await;
    assert_eq!(json!([lowered["requirement"], lowered["enrolled"]]), json!(["never", true]));
}

#[tokio::test]
async fn a_passkey_from_the_desk_guards_a_hosts_other_fleets_too_and_the_strictest_applies() {
    let (desk, server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    desk.pair("a", &["default", "api"]).await;
    let passkey = Authenticator::new();
    Thief::new(RawChannel::stolen(&desk, "a", "laptop")).await.enrol(&passkey, "flagged").await;
    let (pairing, offer) = server.offer(&["default"]).await;
    desk.phone("a", &["pair", text(&offer["link"]), "--name", "a"]).ok().await;
    pairing.ok().await;
    let terms = async || {
        desk.host(&["link", "list"]).ok().await;
        let terms =
            Thief::new(RawChannel::stolen(&desk, "a", "server")).await.terms_after(json!({"kind": "passkeys"})).await;
        let line = |it: &Value| {
            format!(
                "{} {} {}",
                text(&it["fleet"]),
                text(&it["requirement"]),
                it["credentials"].as_array().unwrap().len()
            )
        };
        let mut lines: Vec<_> = terms["fleets"].as_array().unwrap().iter().map(line).collect();
        lines.sort();
        lines
    };
    assert_eq!(terms().await, ["api flagged 1", "default flagged 1"]);
    let (asker, mut phone) =
        (server.ask("sudo rm -rf /var/data"), Thief::new(RawChannel::stolen(&desk, "a", "server")).await);
    let id = desk.prompt_on("a").await;
    desk.phone("a", &["answer", &id, "allow"]).fails_with(&["needs the device's passkey"]).await;
    let mut connection = Phone::at(&desk.path("a")).connect(&phone.host).await.unwrap();
    until_prompts(&mut connection, 1).await;
    let allow = json!({"kind": "answer", "prompt": id, "digest": connection.prompts()[0].digest, "answer": {"decision": "allow"}});
    assert_eq!(phone.receipt(phone.vouched(&passkey, &allow)).await, "accepted");
    asker.ok().await;

    let said = server.host(&["passkey", "require", "all"]).finish().await;
    assert!(said.stderr.contains("In default, a can only deny"), "{said:?}");
    let listed = desk.host(&["passkey"]).finish().await;
    assert!(listed.stderr.contains("In server/default, a can") && listed.stderr.contains("on server."), "{listed:?}");
    let by_fleet = listed.lines()[0]["fleets"].take();
    let by_fleet =
        by_fleet.as_array().unwrap().iter().map(|it| json!([it["fleet"], it["requirement"], it["enrolled"]]));
    assert_eq!(
        json!(by_fleet.collect::<Vec<_>>()),
        json!([["default", "flagged", true], ["server/api", "all", true], ["server/default", "all", false]])
    );
    desk.host(&["passkey", "require", "never", "--device", "a"]).ok().await;
    assert_eq!(terms().await, ["api all 1", "default all 0"]);
    server.host(&["passkey", "require", "never"]).ok().await;
    assert_eq!(terms().await, ["api never 1", "default never 1"]);
}

#[tokio::test]
async fn a_restore_does_not_lift_what_the_desk_required() {
    let (desk, mut server) = (World::new().await, World::named("server").await);
    desk.link(&server, &["api"]).await;
    server.pair("a", &["api"]).await;
    desk.host(&["passkey", "require", "all"]).ok().await;
    desk.host(&["link", "list"]).ok().await;
    back_up(&server).await;
    lose_home(&mut server).await;
    restore(&server).ok().await;
    server.up().await;
    server.host(&["confirm", "a"]).ok().await;
    assert_eq!(server.host(&["passkey"]).one().await["requirement"], "all");
}
