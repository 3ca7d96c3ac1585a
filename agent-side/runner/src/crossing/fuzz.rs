//! What the fuzzer runs. No command is run.

use super::git_words::{Transfer, split_pull};

pub(crate) fn git_words(text: &str) -> bool {
    let words: Vec<_> = text.split(' ').map(String::from).collect();
    let (fetch, merge) = split_pull(&words);
    assert!(words.iter().all(|word| fetch.contains(word) || merge.contains(word)), "a pull loses a word");
    let Ok(transfer) = Transfer::parse(&words) else { return false };
    assert!(transfer.remote.is_none_or(|remote| !remote.starts_with('-')));
    // Git takes any abbreviation of these, each of which names a program.
    for pair in words.windows(2) {
        let name = pair[1].split('=').next().unwrap_or_default();
        let names_program = ["--upload-pack", "--receive-pack", "--exec"].iter().any(|it| it.starts_with(name));
        let is_value = VALUE_OPTIONS.contains(&pair[0].as_str());
        assert!(name.len() <= 2 || !names_program || is_value, "{words:?} would run a program outside");
    }
    true
}

const VALUE_OPTIONS: [&str; 8] =
    ["-o", "--push-option", "--depth", "--deepen", "--shallow-since", "-j", "--jobs", "--sort"];
