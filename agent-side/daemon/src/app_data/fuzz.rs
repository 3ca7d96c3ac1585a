//! What the fuzzer runs.

use super::{Applied, ChangeId, Operations, Value, Values, Version, parse};

/// Each line is one request's operations on the same key. Returns whether any was applied.
pub(crate) fn operations(bytes: &[u8]) -> bool {
    let mut held: Option<Value> = None;
    for line in bytes.split(|byte| *byte == b'\n') {
        let _id = ChangeId::parse(&String::from_utf8_lossy(line));
        let Some(operations) = Operations::parse(line) else { continue };
        let Ok(changed) = operations.apply(held.as_ref().map(|held| &*held.json)) else { continue };
        held = Some(Value::parse(changed.get().as_bytes()).expect("operations give JSON"));
    }
    let Some(held) = held else { return false };
    assert!(!held.json.iter().any(|byte| b"\r\n".contains(byte)), "a value would end its event early");
    let whole = Version::new(Values::from([("key".into(), held.clone())]), Applied::new()).whole;
    let file = [b"{\"format\":1,\"values\":", &*whole.json, b"}"].concat();
    let reopened = parse("data.json".as_ref(), &file).expect("what is stored can be opened");
    assert_eq!(reopened.get(Some("key")).map(|value| value.tag), Some(held.tag));
    true
}
