//! Enrolling a passkey, and the requests that take one.

use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use sha2::{Digest, Sha256};
use wicket_api::Error;
use wicket_pairing::message::{FromDevice, FromHost, Receipt};
use wicket_pairing::passkey::{Assertion, Credential, Nonce, P256Key, PasskeyTerms, Requirement, challenge};
use wicket_pairing::prompt::{Answer, Decision, RejectReason};

use super::support::{Bench, Device};
use crate::ChannelId;

const RP_ID: &str = "relay.example";
const ORIGIN: &str = "https://relay.example";

fn signing_key() -> SigningKey {
    SigningKey::from_slice(&[5; 32]).unwrap()
}

fn enrol(requirement: Requirement) -> FromDevice {
    let key = P256Key(signing_key().verifying_key().to_encoded_point(false).as_bytes().try_into().unwrap());
    FromDevice::Enrol {
        credential: Credential { id: "AAAA".into(), key, rp_id: RP_ID.into(), origin: ORIGIN.into() },
        requirement,
    }
}

pub(super) fn vouched(bench: &Bench, device: &Device, nonce: Option<Nonce>, request: &FromDevice) -> FromDevice {
    let request = serde_json::to_string(request).unwrap();
    let challenge = BASE64URL_NOPAD.encode(&challenge(&bench.keys.id(), &device.key, nonce, &request));
    let client = serde_json::json!({"type": "webauthn.get", "challenge": challenge, "origin": ORIGIN}).to_string();
    let data = [&Sha256::digest(RP_ID)[..], &[0b101, 0, 0, 0, 0]].concat();
    let signature: Signature = signing_key().sign(&[&data, &Sha256::digest(&client)[..]].concat());
    let [authenticator_data, client_data, signature] =
        [&data, client.as_bytes(), signature.to_der().as_bytes()].map(|part| BASE64URL_NOPAD.encode(part));
    FromDevice::Vouched { request, assertion: Assertion { authenticator_data, client_data, signature } }
}

/// The last terms in the channel's queue.
pub(super) fn terms(bench: &mut Bench, channel: ChannelId) -> Option<PasskeyTerms> {
    let terms = |message| if let FromHost::Passkeys(terms) = message { Some(terms) } else { None };
    bench.read(channel).into_iter().filter_map(terms).next_back()
}

pub(super) fn enrolled() -> (Bench, Device, ChannelId) {
    let mut bench = Bench::new();
    let device = bench.pair(&["a"]);
    let channel = bench.open(&device);
    bench.send(channel, enrol(Requirement::All));
    (bench, device, channel)
}

#[test]
fn a_device_enrols_one_passkey_within_five_minutes_of_pairing_or_of_the_desks_word() {
    let mut bench = Bench::new();
    let (prompt, late) = (bench.pair(&["a"]), bench.pair(&["a"]));
    let try_at = |bench: &mut Bench, device: &Device, pause: Duration| {
        bench.sleep(pause);
        bench.connect();
        let channel = bench.open(device);
        bench.send(channel, FromDevice::Passkeys);
        let may_enrol = terms(bench, channel).unwrap().may_enrol;
        bench.send(channel, enrol(Requirement::Flagged));
        let after = terms(bench, channel).unwrap();
        assert!(!after.may_enrol);
        (may_enrol, after.fleets[0].credentials.len())
    };
    assert_eq!(try_at(&mut bench, &prompt, Duration::from_secs(299)), (true, 1));
    assert_eq!(try_at(&mut bench, &late, Duration::from_secs(1)), (false, 0));

    let channel = bench.open(&late);
    bench.send(channel, FromDevice::Passkeys);
    bench.read(channel);
    bench.pair_again(&prompt, &["a"]);
    assert_eq!(terms(&mut bench, channel), None, "its own terms have not changed");
    assert_eq!(try_at(&mut bench, &prompt, Duration::ZERO), (false, 1));

    let channel = bench.open(&late);
    bench.send(channel, FromDevice::Passkeys);
    assert_eq!(bench.step().invite_to_enrol(&late.key.device_id()).unwrap(), late.key.device_id());
    assert!(terms(&mut bench, channel).unwrap().may_enrol);
    // Another invitation leaves this one as it is.
    bench.pair(&["a"]);
    assert_eq!(try_at(&mut bench, &late, Duration::ZERO), (true, 1));
}

#[test]
fn an_allow_needs_the_passkey_that_is_required_and_a_plain_denial_does_not() {
    let (mut bench, device, channel) = enrolled();
    let [first, second] = ["a", "a"].map(|fleet| bench.raise(fleet));
    let allow = Bench::answer(&first, Answer::new(Decision::Allow));
    let signed = vouched(&bench, &device, None, &allow);
    let receipts = [allow, signed, Bench::answer(&second, Answer::new(Decision::Deny))].map(|request| {
        let Some(FromHost::Receipt { receipt, .. }) = bench.send(channel, request) else { panic!() };
        receipt
    });
    assert_eq!(receipts, [Receipt::Rejected { reason: RejectReason::Passkey }, Receipt::Accepted, Receipt::Accepted]);
}

#[test]
fn the_away_switch_needs_a_passkey_and_each_assertion_works_once() {
    let (mut bench, device, channel) = enrolled();
    let away = FromDevice::Away { away: true };
    let nonce = terms(&mut bench, channel).unwrap().nonce;
    let signed = vouched(&bench, &device, Some(nonce), &away);
    bench.send(channel, away);
    assert!(!bench.host.is_away());
    bench.send(channel, signed.clone());
    assert!(bench.host.is_away());

    bench.host.set_away(false).unwrap();
    bench.send(channel, signed);
    assert!(!bench.host.is_away());
}

#[test]
fn a_guest_gets_nothing_for_a_wrapped_request() {
    let mut bench = Bench::new();
    let guest = bench.pair_guest("Ada");
    let channel = bench.open(&guest);
    let wrapped = vouched(&bench, &guest, None, &FromDevice::Ping);
    assert_eq!(bench.send(channel, wrapped), None);
}

#[test]
fn the_desk_sets_and_reports_what_is_required_for_each_fleet() {
    let (mut desk, mut server) = Bench::linked();
    let (device, guest, remote) = (desk.pair(&["a", "server/a"]), desk.pair_guest("Ada"), desk.pair(&["server/a"]));
    let channel = desk.open(&device);
    desk.send(channel, enrol(Requirement::Never));
    let id = device.key.device_id();
    assert!(matches!(
        desk.step().require_passkey(Some(&guest.key.device_id()), Requirement::All),
        Err(Error::NoFleetHere(_))
    ));
    assert!(matches!(desk.step().invite_to_enrol(&remote.key.device_id()), Err(Error::NoFleetHere(_))));
    desk.revoke(&remote);

    desk.step().require_passkey(Some(&id), Requirement::Flagged).unwrap();
    assert_eq!(terms(&mut desk, channel).unwrap().fleets[0].requirement, Requirement::Flagged);
    let rows = |desk: &Bench| {
        let [listed] = &desk.host.passkeys().devices[..] else { panic!() };
        let row =
            |it: &wicket_api::admin::FleetPasskey| (it.other_host.clone(), it.requirement, it.enrolled, it.is_pending);
        listed.fleets.iter().map(row).collect::<Vec<_>>()
    };
    let (here, there) = ((None, Requirement::Flagged, true, false), Some("server".to_owned()));
    assert_eq!(rows(&desk), [here.clone(), (there.clone(), Requirement::Flagged, true, true)]);
    desk.sync(&mut server).unwrap();
    desk.sync(&mut server).unwrap();
    assert_eq!(rows(&desk), [here, (there, Requirement::Flagged, true, false)]);
}
