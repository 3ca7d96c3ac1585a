//! Changes JSON and keeps it valid. Most changes to its bytes would only test serde_json.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Replaces, repeats or changes one value. Gives nothing for other input, or one time in three, so that bytes change too.
pub(crate) fn json(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut rng = StdRng::seed_from_u64(seed.into());
    let mut document: Value = serde_json::from_slice(bytes).ok().filter(|_| rng.random_ratio(2, 3))?;
    let mut pointers = Vec::new();
    list(&document, String::new(), &mut pointers);
    let other = document.pointer(&pointers[rng.random_range(..pointers.len())])?.clone();
    let value = document.pointer_mut(&pointers[rng.random_range(..pointers.len())])?;
    match (value, rng.random_range(0..4)) {
        (Value::String(text), 0 | 1) => {
            let (mut bytes, size) = (text.clone().into_bytes(), text.len().max(1));
            bytes.resize(size + GROWTH, b' ');
            let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, size, size + GROWTH);
            *text = String::from_utf8_lossy(&bytes[..size]).into();
        }
        (Value::Array(items), 0 | 1) if !items.is_empty() => {
            let item = items[rng.random_range(..items.len())].clone();
            items.insert(rng.random_range(..=items.len()), item);
        }
        (value, 2) => *value = other,
        (value, _) => {
            let extremes = json!([null, true, false, 0, -1, u32::MAX, i64::MAX, u64::MAX, 1e308, "", "é", [], {}]);
            *value = extremes[rng.random_range(..extremes.as_array()?.len())].clone();
        }
    }
    Some(document.to_string().into())
}

fn list(value: &Value, pointer: String, pointers: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        list(item, format!("{pointer}/{index}"), pointers);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        list(field, format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")), pointers);
    }
    pointers.push(pointer);
}

/// Bytes by which one change may lengthen a string.
const GROWTH: usize = 64;
