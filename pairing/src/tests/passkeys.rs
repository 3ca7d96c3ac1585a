//! What takes a passkey, and which assertions count.

use data_encoding::BASE64URL_NOPAD;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::star::{DESK, Star};
use crate::keys::{HostId, NoiseKey};
use crate::ledger::{EntryError, Suspension};
use crate::passkey::Requirement::{All, Flagged, Never};
use crate::passkey::*;
use crate::prompt::*;

const HOST: HostId = HostId([1; 32]);
const DEVICE: NoiseKey = NoiseKey([2; 32]);
const RP_ID: &str = "relay.example";
const ORIGIN: &str = "https://relay.example";
const PRESENT: u8 = 1;
const VERIFIED: u8 = 4;

struct Authenticator(EcdsaKeyPair);

impl Authenticator {
    fn new() -> Self {
        let (curve, rng) = (&ECDSA_P256_SHA256_ASN1_SIGNING, SystemRandom::new());
        Self(
            EcdsaKeyPair::from_pkcs8(curve, EcdsaKeyPair::generate_pkcs8(curve, &rng).unwrap().as_ref(), &rng).unwrap(),
        )
    }

    fn credential(&self) -> Credential {
        let key = P256Key(self.0.public_key().as_ref().try_into().unwrap());
        Credential { id: "AAAA".into(), key, rp_id: RP_ID.into(), origin: ORIGIN.into() }
    }

    fn terms(&self, requirement: Requirement) -> FleetTerms {
        FleetTerms { fleet: "a".into(), requirement, credentials: vec![self.credential()] }
    }

    /// Signs the request "it", with these changes to what a browser would say.
    fn sign(&self, rp_id: &str, flags: u8, changes: &Value) -> Assertion {
        let challenge = BASE64URL_NOPAD.encode(&challenge(&HOST, &DEVICE, None, "it"));
        let mut client = json!({"type": "webauthn.get", "challenge": challenge, "origin": ORIGIN});
        client.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let (client, data) = (client.to_string(), [&Sha256::digest(rp_id)[..], &[flags, 0, 0, 0, 0]].concat());
        let signature = self.0.sign(&SystemRandom::new(), &[&data, &Sha256::digest(&client)[..]].concat()).unwrap();
        let [authenticator_data, client_data, signature] =
            [&data, client.as_bytes(), signature.as_ref()].map(|part| BASE64URL_NOPAD.encode(part));
        Assertion { authenticator_data, client_data, signature }
    }

    fn assertion(&self) -> Assertion {
        self.sign(RP_ID, PRESENT | VERIFIED, &json!({}))
    }
}

fn passkey(assertion: Assertion) -> PasskeyProof {
    PasskeyProof::new(&HOST, &DEVICE, None, "it", assertion)
}

#[test]
fn an_assertion_with_any_one_thing_wrong_does_not_count() {
    let own = Authenticator::new();
    let counts = |passkey: PasskeyProof| own.terms(Flagged).allow_request(Some(&passkey));
    assert!(counts(passkey(own.assertion())));
    assert!(counts(passkey(own.sign(RP_ID, 0xff, &json!({"crossOrigin": false})))));

    let said = [
        json!({"type": "webauthn.create"}),
        json!({"origin": "https://app.relay.example"}),
        json!({"crossOrigin": true}),
        json!({"challenge": ""}),
    ];
    let said = said.iter().map(|change| own.sign(RP_ID, PRESENT | VERIFIED, change));
    let flagged = [0, PRESENT, VERIFIED].map(|flags| own.sign(RP_ID, flags, &json!({})));
    let others = [own.sign("example", PRESENT | VERIFIED, &json!({})), Authenticator::new().assertion()];
    for assertion in said.chain(flagged).chain(others) {
        assert!(!counts(passkey(assertion.clone())), "{assertion:?}");
    }
    for (host, device, nonce, request) in [
        (HostId([3; 32]), DEVICE, None, "it"),
        (HOST, NoiseKey([3; 32]), None, "it"),
        (HOST, DEVICE, Some(Nonce([0; 16])), "it"),
        (HOST, DEVICE, None, "another"),
    ] {
        assert!(!counts(PasskeyProof::new(&host, &device, nonce, request, own.assertion())));
    }
}

#[test]
fn each_requirement_lets_only_its_answers_through_without_a_passkey() {
    let (own, mut star) = (Authenticator::new(), Star::new(1, 0));
    let plain = Prompt {
        id: PromptId::generate(&mut star.rng),
        fleet: "a".into(),
        agent: "agent".into(),
        folder: "/".into(),
        asked_at: star.now,
        deadline: None,
        request: Request::new(Action::Command { command: "ls".into() }),
        flags: vec![],
        always: vec![],
        offers: vec![],
        rule_project: None,
        can_stop: false,
        parts: vec![],
        context: None,
    };
    let flagged = Prompt { flags: vec![Flag::HiddenCharacters], ..plain.clone() };
    let cut = Prompt { request: Request { cut: 1, ..plain.request.clone() }, ..plain.clone() };
    let (allow, deny) = (Answer::new(Decision::Allow), Answer::new(Decision::Deny));
    for (prompt, answer, expected) in [
        (&flagged, deny.clone(), [true, true, true]),
        (&plain, allow.clone(), [true, true, false]),
        (&flagged, allow.clone(), [true, false, false]),
        (&cut, allow.clone(), [true, false, false]),
        (&plain, Answer { always: true, ..allow.clone() }, [true, false, false]),
        (&plain, Answer { choices: vec!["a".into()], ..allow }, [true, false, false]),
        (&plain, Answer { feedback: Some("do this".into()), ..deny }, [true, false, false]),
    ] {
        assert_eq!([Never, Flagged, All].map(|it| own.terms(it).allow_answer(prompt, &answer, None)), expected);
        assert!(own.terms(All).allow_answer(prompt, &answer, Some(&passkey(own.assertion()))));
    }
    assert_eq!([Never, Flagged, All].map(|it| own.terms(it).allow_request(None)), [true, false, false]);
}

#[test]
fn a_device_meets_the_strictest_word_of_those_who_may_grant_the_fleet() {
    let mut star = Star::linked(3);
    let (phone, credential) = (star.phone(DESK, &[1]), Authenticator::new().credential());
    star.commit(2, vec![star.ledger(2).draft_requirement(None, All, star.now)]);
    star.commit(DESK, vec![star.ledger(DESK).draft_enrolment(phone, credential.clone(), Never, star.now)]);
    star.commit(DESK, vec![star.ledger(DESK).draft_requirement(Some(phone), Flagged, star.now)]);
    star.settle();
    let terms = |star: &Star, host, fleet| {
        let terms = star.ledger(host).passkey_terms(&phone, &star.fleet(host, fleet));
        (terms.requirement, terms.credentials)
    };
    assert_eq!([terms(&star, DESK, "a"), terms(&star, 1, "a")], [0; 2].map(|_| (Flagged, vec![credential.clone()])));
    // The passkey guards a fleet that is not offered too, but meets no requirement of that fleet's own host.
    assert_eq!([terms(&star, 1, "b"), terms(&star, 2, "b")], [(Flagged, vec![credential.clone()]), (All, vec![])]);
    let without = star.phone(DESK, &[1]);
    star.commit(DESK, vec![star.ledger(DESK).draft_requirement(Some(without), All, star.now)]);
    star.settle();
    assert_eq!(
        ["a", "b"].map(|it| star.ledger(1).passkey_terms(&without, &star.fleet(1, it)).requirement),
        [All, Never]
    );

    // The device cannot ask for less, and a restore keeps the desk's requirement without trusting its passkey.
    star.commit(DESK, vec![star.ledger(DESK).draft_enrolment(phone, credential, Never, star.now)]);
    assert_eq!(star.ledger(DESK).own_requirement(Some(phone)), Flagged);
    star.restart(1, Suspension::after_restore(usize::MAX, star.now));
    assert_eq!(terms(&star, 1, "a"), (Flagged, vec![]));
}

#[test]
fn a_hosts_last_word_counts_even_from_a_clock_that_runs_backwards() {
    let mut star = Star::new(1, 1);
    for requirement in [Never, All, Flagged, All, Never, Flagged] {
        star.now.0 -= 1000;
        star.commit(DESK, vec![star.ledger(DESK).draft_requirement(None, requirement, star.now)]);
        assert_eq!(star.ledger(DESK).own_requirement(None), requirement);
    }
}

#[test]
fn a_malformed_credential_is_not_enrolled() {
    let (mut star, good) = (Star::linked(1), Authenticator::new().credential());
    let at = |domain: String| Credential { origin: format!("https://{domain}"), rp_id: domain, ..good.clone() };
    let with_id = |id: String| Credential { id, ..good.clone() };
    for (credential, is_taken) in [
        (with_id("A".repeat(MAX_CREDENTIAL_ID)), true),
        (with_id("A".repeat(MAX_CREDENTIAL_ID + 2)), false),
        (with_id(String::new()), false),
        (with_id("A+/A".into()), false),
        (at("a.".repeat(126) + "a"), true),
        (at("a.".repeat(126) + "aa"), false),
        (Credential { rp_id: "example".into(), ..good.clone() }, false),
        (Credential { origin: format!("{ORIGIN}/page"), ..good.clone() }, false),
    ] {
        let entry = star.ledger(DESK).draft_enrolment(DEVICE, credential.clone(), All, star.now);
        assert_eq!(star.merge(DESK, vec![entry]).is_empty(), is_taken, "{credential:?}");
    }
    let for_all = star.altered(DESK, "passkey", DESK, json!({"device": null}));
    assert_eq!(star.merge(DESK, vec![for_all]), [EntryError::Overreach]);
}
