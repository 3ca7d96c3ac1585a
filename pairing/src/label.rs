//! Every label under which something is signed, hashed or derived. A new layout gets a new version.

use sha2::{Digest, Sha256};

pub(crate) const CARD: &str = "wicket/v1/card";
pub(crate) const CHANNEL: &str = "wicket/v1/channel";
pub(crate) const CHECK_WORDS: &str = "wicket/v1/check-words";
pub(crate) const DEVICE_ID: &str = "wicket/v1/device-id";
pub(crate) const ENTRY: &str = "wicket/v1/entry";
pub(crate) const ENTRY_ID: &str = "wicket/v1/entry-id";
pub(crate) const EPOCH: &str = "wicket/v1/epoch";
pub(crate) const GUEST_EPOCH: &str = "wicket/v1/guest-epoch";
pub(crate) const HOST_ID: &str = "wicket/v1/host-id";
pub(crate) const LETTER: &str = "wicket/v1/letter";
/// The relay checks this signature without this crate, so it holds a copy of the label.
pub(crate) const LOGIN: &str = "wicket/v1/login";
pub(crate) const PAIR: &str = "wicket/v1/pair";
pub(crate) const PAIR_HOST: &str = "wicket/v1/pair/host";
pub(crate) const PAIR_JOINER: &str = "wicket/v1/pair/joiner";
pub(crate) const PASSKEY: &str = "wicket/v1/passkey";
pub(crate) const PROMPT: &str = "wicket/v1/prompt";
pub(crate) const RANGE: &str = "wicket/v1/range";
pub(crate) const ROTATIONS: &str = "wicket/v1/rotations";
pub(crate) const TICKET: &str = "wicket/v1/ticket";

/// The label and the fields, each after its length, so that no two inputs share bytes.
pub(crate) fn transcript(label: &str, fields: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in [label.as_bytes()].iter().chain(fields) {
        bytes.extend((field.len() as u64).to_be_bytes());
        bytes.extend(*field);
    }
    bytes
}

/// SHA-256 of the transcript.
pub(crate) fn digest(label: &str, fields: &[&[u8]]) -> [u8; 32] {
    Sha256::digest(transcript(label, fields)).into()
}
