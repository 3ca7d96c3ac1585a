//! What the fuzzer runs.

use super::log::{Log, read};

/// The output has a `K` wherever the server prints its secret. Returns whether a secret was hidden.
pub(crate) fn log(bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("log");
    let output = bytes.split(|byte| *byte == b'K').collect::<Vec<_>>().join(SECRET.as_bytes());
    Log::new(path.clone(), &[("TOKEN".into(), SECRET.into())].into()).copy_from(output.as_slice());
    let (lines, _) = read(&path);
    for line in &lines {
        assert!(!line.text.contains(SECRET), "the log holds a secret");
        assert!(!line.is_note || line.text.starts_with("An app's own files"), "a server has spoken as wicket");
    }
    lines.iter().any(|line| line.text.contains("[secret]"))
}

const SECRET: &str = "planted \"secret\"/1";
