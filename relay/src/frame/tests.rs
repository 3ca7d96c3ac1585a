use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Vectors {
    frames: BTreeMap<String, String>,
    malformed: BTreeMap<String, String>,
}

fn unhex(text: &str) -> Bytes {
    HEXLOWER.decode(text.replace(' ', "").as_bytes()).unwrap().into()
}

#[test]
fn frames_match_the_frozen_vectors() {
    let vectors: Vectors = serde_json::from_str(include_str!("../../../tests/vectors/relay-v1.json")).unwrap();
    let (nameplate, first) = (*b"7K3M", Bytes::from_static(b"hi"));
    let (origin, invite) = ("https://r.example".parse().unwrap(), Some(Secret::new(&[4; 16])));
    let frames = [
        ("challenge", Frame::Challenge { version: 1, nonce: [1; 32] }),
        ("login", Frame::Login { version: 1, host: [2; 32], signature: [3; 64], origin, invite }),
        ("welcome", Frame::Welcome),
        ("tickets", Frame::Tickets(vec![[5; 32]])),
        ("claim", Frame::Claim(nameplate)),
        ("claimed", Frame::Claimed { nameplate, granted: true }),
        ("release", Frame::Release(nameplate)),
        (
            "dial host",
            Frame::Dial { version: 1, target: Target::Host([2; 32], Secret::new(&[6; 32])), first: first.clone() },
        ),
        ("dial nameplate", Frame::Dial { version: 1, target: Target::Nameplate(nameplate), first: first.clone() }),
        ("open", Frame::Open { channel: 258, caller: Caller::Pairing(nameplate) }),
        ("data", Frame::Data { channel: 0, bytes: first }),
        ("credit", Frame::Credit { channel: 0, amount: 131_072 }),
        ("close", Frame::Close { channel: 0 }),
        ("busy", Frame::Refused(Refusal::Busy)),
        ("no such code", Frame::Refused(Refusal::NoSuchCode)),
        ("offline", Frame::Refused(Refusal::Offline { seconds: None })),
        ("offline for a minute", Frame::Refused(Refusal::Offline { seconds: Some(60) })),
        ("ping", Frame::Ping),
        ("pong", Frame::Pong),
        ("post", Frame::Post { version: 1, host: [2; 32], ticket: Secret::new(&[6; 32]), letter: "hi".into() }),
        ("posted", Frame::Posted),
        ("no slot", Frame::Refused(Refusal::NoSlot)),
        ("collect", Frame::Collect { round: 3 }),
        ("letter", Frame::Letter("hi".into())),
        ("collected", Frame::Collected { round: 3 }),
    ];
    assert_eq!(frames.len(), vectors.frames.len());
    for (name, frame) in frames {
        assert_eq!(frame.encode(), unhex(&vectors.frames[name]), "{name}");
        assert_eq!(Frame::decode(frame.encode()), Ok(frame));
    }
    for (name, bytes) in vectors.malformed {
        assert!(Frame::decode(unhex(&bytes)).is_err(), "{name}");
    }
}

#[test]
fn sizes_are_taken_up_to_their_limits() {
    for (past, accepted) in [(0, true), (1, false)] {
        for frame in [
            Frame::Data { channel: 1, bytes: vec![0; MAX_DATA + past].into() },
            Frame::Dial { version: 1, target: Target::Nameplate([0; 4]), first: vec![0; MAX_FIRST + past].into() },
            Frame::Tickets(vec![[0; 32]; MAX_TICKETS + past]),
            Frame::Letter(vec![0; MAX_LETTER + past].into()),
            Frame::Post {
                version: 1,
                host: [0; 32],
                ticket: Secret::new(&[0; 32]),
                letter: vec![0; MAX_LETTER + past].into(),
            },
        ] {
            assert_eq!(Frame::decode(frame.encode()).is_ok(), accepted);
        }
    }
}

proptest! {
    #[test]
    fn whatever_decodes_survives_a_round_trip(kind in 0..24u8, body in prop::collection::vec(0..4u8, 0..12)) {
        if let Ok(frame) = Frame::decode([&[kind], body.as_slice()].concat().into()) {
            prop_assert_eq!(Frame::decode(frame.encode()), Ok(frame));
        }
    }
}
