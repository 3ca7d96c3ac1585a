//! What the fuzzer runs. Each returns whether its input was taken, and panics if a rule is broken.

use crate::{project, proxy};

/// What a confined program sends to the proxy, a host's name, or a reply that holds a key.
pub fn proxy(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    proxy::fuzz::requests(bytes) | proxy::fuzz::hello(bytes) | proxy::fuzz::hosts(&text) | proxy::fuzz::replies(&text)
}

/// A repository's `config`, which a confined program may have written.
pub fn git_settings(bytes: &[u8]) -> bool {
    project::fuzz::git_settings(&String::from_utf8_lossy(bytes))
}

#[test]
fn the_targets_tell_input_from_rubbish() {
    assert!(proxy(b"CONNECT allowed.test:443 HTTP/1.1\r\n\r\n") && !proxy(b"CONNECT other.test:443 HTTP/1.1\r\n\r\n"));
    assert!(proxy(b"*.allowed.test") && proxy(b"data: KEY\n"));
    assert!(git_settings(b"[user]\nname = A\n") && !git_settings(b"[core]\npager = program\n"));
}
