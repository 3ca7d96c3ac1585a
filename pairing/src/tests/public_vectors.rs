//! Other people's vectors, from the folder that `WICKET_VECTORS` names.

use serde_json::Value;

use super::{Tape, unhex};
use crate::keys::{NoiseKey, NoiseSecret};
use crate::noise::{Handshake, IK, Role, X, XX_PSK3};
use crate::pair::spake::{Side, Spake};

fn load(name: &str) -> Option<Value> {
    let Some(folder) = std::env::var_os("WICKET_VECTORS") else {
        eprintln!("skipped: WICKET_VECTORS is not set");
        return None;
    };
    Some(serde_json::from_slice(&std::fs::read(std::path::Path::new(&folder).join(name)).unwrap()).unwrap())
}

#[test]
fn noise() {
    let Some(file) = load("noise.json") else { return };
    for (pattern, handshake_len) in [(IK, 2), (XX_PSK3, 3), (X, 1)] {
        let vector = file["vectors"].as_array().unwrap().iter().find(|v| v["protocol_name"] == pattern).unwrap();
        let remote = vector.get("init_remote_static").map(|key| NoiseKey(unhex(key).try_into().unwrap()));
        let mut ends = [("init", Role::Initiator(remote.as_ref())), ("resp", Role::Responder)].map(|(side, role)| {
            let field = |name: &str| &vector[format!("{side}_{name}")];
            let key = NoiseSecret::from_bytes(unhex(field("static")).try_into().unwrap());
            let mut ephemeral =
                Tape(if field("ephemeral").is_null() { vec![0; 32] } else { unhex(field("ephemeral")) });
            let mut end = Handshake::new(pattern, role, &key, &unhex(field("prologue")), &mut ephemeral);
            if let Some(psk) = field("psks").get(0) {
                end.set_psk(&unhex(psk)).unwrap();
            }
            end
        });
        let messages = vector["messages"].as_array().unwrap().iter();
        let mut messages =
            messages.map(|message| (unhex(&message["payload"]), unhex(&message["ciphertext"]))).enumerate();
        for (index, (payload, ciphertext)) in messages.by_ref().take(handshake_len) {
            assert_eq!(ends[index % 2].write(&payload).unwrap(), ciphertext);
            assert_eq!(ends[1 - index % 2].read(&ciphertext).unwrap(), payload);
        }
        let mut ends = ends.map(|end| end.finish().unwrap());
        // A letter is its handshake message, and nothing follows.
        for (index, (payload, ciphertext)) in messages.filter(|_| pattern != X) {
            assert_eq!(ends[index % 2].seal(&payload).unwrap(), ciphertext);
            assert_eq!(ends[1 - index % 2].open(&ciphertext).unwrap(), payload);
        }
    }
}

#[test]
fn spake2() {
    let Some(file) = load("spake2-ed25519.json") else { return };
    let field = |name: &str| unhex(&file["asymmetric"][name]);
    for (side, own, other) in [(Side::A, "a", "b"), (Side::B, "b", "a")] {
        // A scalar is 64 random bytes, little-endian, reduced.
        let mut scalar = Tape([field(&format!("scalar_{own}")), vec![0; 32]].concat());
        let (spake, message) = Spake::start(side, &field("password"), [&field("id_a"), &field("id_b")], &mut scalar);
        assert_eq!(message, field(&format!("message_{own}")));
        assert_eq!(*spake.finish(&field(&format!("message_{other}"))).unwrap(), field("key"));
    }
}
