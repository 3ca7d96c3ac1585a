//! What the fuzzer runs. Each returns whether its input was taken, and panics if a rule is broken.

use crate::{crossing, terminal};

/// What a confined program writes to its terminal, what a terminal sends, or a frame between a runner and a viewer.
pub fn terminals(bytes: &[u8]) -> bool {
    terminal::fuzz::output(bytes) | terminal::fuzz::keys(bytes) | terminal::fuzz::frames(bytes)
}

/// The words of a git command that would run outside the sandbox, with spaces between them.
pub fn crossings(bytes: &[u8]) -> bool {
    crossing::fuzz::git_words(&String::from_utf8_lossy(bytes))
}

#[test]
fn the_targets_tell_input_from_rubbish() {
    assert!(
        terminals(b"\x1b[1mbold") && terminals(b"\x1d") && terminals(b"h\0\0\0\0") && !terminals(b"\x1bPplain\x1b\\")
    );
    assert!(crossings(b"push -u origin main") && !crossings(b"push --exec=program"));
}
