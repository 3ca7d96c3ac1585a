//! What the fuzzer runs. Each returns whether its input was taken, and panics if a rule is broken.

use crate::ask::Submission;
use crate::secrets::{holds_secret, mask, mask_all};
use crate::terminal::TerminalRequest;

/// What a confined program sends on the sockets that it can reach.
pub fn submissions(bytes: &[u8]) -> bool {
    // The runner reads each one, and writes it anew for the daemon.
    let submission = serde_json::from_slice::<Submission>(bytes).inspect(|submission| {
        let passed_on = serde_json::to_vec(submission).expect("plain data serialises");
        assert!(!passed_on.contains(&b'\n') && serde_json::from_slice::<Submission>(&passed_on).is_ok());
    });
    submission.is_ok() || serde_json::from_slice::<TerminalRequest>(bytes).is_ok()
}

/// Any text that is kept. Returns whether it holds a secret.
pub fn secrets(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    // In the middle of a word, it is no token.
    let around = text.replace(TOKEN, "x");
    let planted = format!("{around} {TOKEN} {around}");
    assert!(!mask(&planted).contains(TOKEN) && !mask_all(&planted).contains(TOKEN), "the text hides a token");
    // A long text is also cut.
    let start = &text[..text.floor_char_boundary(1000)];
    let has_secret = holds_secret(start);
    assert!(has_secret || mask(start) == start, "a text without secrets is changed");
    has_secret
}

const TOKEN: &str = "ghp_Pl4ntedPl4ntedPl4ntedPl4ntedPl4nted0";

#[test]
fn the_targets_tell_input_from_rubbish() {
    assert!(submissions(br#"{"Follow": [{}, "TakeMessage"]}"#) && !submissions(br#"{"Follow": 1}"#));
    assert!(secrets(b"password=hunter2hunter2") && !secrets(b"plain"));
}
