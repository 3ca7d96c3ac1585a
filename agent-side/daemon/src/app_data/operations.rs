//! Changes that say what a person did, and not what the value should become. Those of two phones can therefore be
//! applied one after the other, however old the value was that each had seen.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// What one request asks for, in order. All of it is applied, or none.
pub(crate) struct Operations(Vec<Operation>);

/// A key holds another kind of value than an operation needs.
#[derive(Debug, PartialEq)]
pub(crate) struct WrongKind;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Add(Json),
    Update(Fields),
    Remove(Id),
    Merge(Fields),
    Increment(f64),
    Set(Json),
}

#[derive(Deserialize, PartialEq)]
#[serde(untagged)]
enum Id {
    Text(String),
    Number(f64),
}

/// What an operation does not touch stays as it was written, so that no number loses digits.
type Json = Box<RawValue>;
type Fields = BTreeMap<String, Json>;

impl Operations {
    /// Reads one operation, or a list of them.
    pub(crate) fn parse(json: &[u8]) -> Option<Self> {
        let is_list = json.trim_ascii_start().starts_with(b"[");
        let all = if is_list { serde_json::from_slice(json) } else { serde_json::from_slice(json).map(|it| vec![it]) };
        let all: Vec<Operation> = all.ok()?;
        let lacks_id = |operation: &Operation| matches!(operation, Operation::Update(it) if id_in(it).is_none());
        (all.len() <= MAX_OPERATIONS && !all.iter().any(lacks_id)).then_some(Self(all))
    }

    /// The value after them. A key without a value counts as `null`.
    pub(crate) fn apply(self, held: Option<&[u8]>) -> Result<Json, WrongKind> {
        let held = serde_json::from_slice(held.unwrap_or(b"null")).map_err(|_| WrongKind)?;
        self.0.into_iter().try_fold(held, |value: Json, operation| operation.apply(&value))
    }
}

impl Operation {
    fn apply(self, held: &RawValue) -> Result<Json, WrongKind> {
        match self {
            Self::Add(item) => change(held, |items: &mut Vec<Json>| {
                let is_there = id_of(&item).is_some_and(|id| items.iter().any(|it| id_of(it).as_ref() == Some(&id)));
                if !is_there {
                    items.push(item);
                }
                Ok(())
            }),
            Self::Update(given) => change(held, |items: &mut Vec<Json>| {
                let id = id_in(&given);
                if let Some(item) = items.iter_mut().find(|item| id_of(item) == id) {
                    *item = merged(item, given)?;
                }
                Ok(())
            }),
            Self::Remove(id) => change(held, |items: &mut Vec<Json>| {
                items.retain(|item| id_of(item).as_ref() != Some(&id));
                Ok(())
            }),
            Self::Merge(given) => merged(held, given),
            Self::Increment(step) => {
                let sum = read::<f64>(held)? + step;
                // Written by `Display`, so that a whole number gets no `.0`. Infinity is no JSON, and so is refused.
                RawValue::from_string(sum.to_string()).map_err(|_| WrongKind)
            }
            Self::Set(value) => Ok(value),
        }
    }
}

fn merged(object: &RawValue, given: Fields) -> Result<Json, WrongKind> {
    change(object, |fields: &mut Fields| {
        for (name, value) in given {
            match value.get() {
                "null" => fields.remove(&name),
                _ => fields.insert(name, value),
            };
        }
        Ok(())
    })
}

fn change<T: DeserializeOwned + Serialize + Default>(
    held: &RawValue,
    edit: impl FnOnce(&mut T) -> Result<(), WrongKind>,
) -> Result<Json, WrongKind> {
    let mut value = read(held)?;
    edit(&mut value)?;
    to_raw_value(&value).map_err(|_| WrongKind)
}

fn read<T: DeserializeOwned + Default>(held: &RawValue) -> Result<T, WrongKind> {
    serde_json::from_str::<Option<T>>(held.get()).map(Option::unwrap_or_default).map_err(|_| WrongKind)
}

fn id_of(item: &RawValue) -> Option<Id> {
    id_in(&serde_json::from_str(item.get()).ok()?)
}

fn id_in(fields: &Fields) -> Option<Id> {
    serde_json::from_str(fields.get("id")?.get()).ok()
}

/// Each one reads the whole value, which may be 1 MiB.
const MAX_OPERATIONS: usize = 256;

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// The phone applies the same operations to its copy, and its tests read the same file.
    #[test]
    fn each_vector_gives_its_value_or_its_refusal() {
        let vectors = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/vectors/app-operations-v1.json"));
        for case in serde_json::from_str::<Vec<Value>>(vectors).unwrap() {
            let held = case.get("held").map(Value::to_string);
            let outcome = match Operations::parse(case["body"].to_string().as_bytes()) {
                None => Err(400),
                Some(operations) => operations.apply(held.as_deref().map(str::as_bytes)).map_err(|WrongKind| 409),
            };
            let outcome = outcome.map(|json| serde_json::from_str::<Value>(json.get()).unwrap());
            assert_eq!(outcome, case["status"].as_u64().map_or(Ok(case["value"].clone()), Err), "{}", case["name"]);
        }
    }

    #[test]
    fn what_is_not_touched_keeps_its_digits() {
        let held = br#"[{"id":1,"n":12345678901234567890123}]"#;
        let changed = Operations::parse(br#"{"update":{"id":1,"a":0.10}}"#).unwrap().apply(Some(held)).unwrap();
        assert_eq!(changed.get(), r#"[{"a":0.10,"id":1,"n":12345678901234567890123}]"#);
    }

    #[test]
    fn a_request_has_a_limited_number_of_operations() {
        let list = |count| format!("[{}]", vec![r#"{"increment":1}"#; count].join(","));
        assert!(Operations::parse(list(MAX_OPERATIONS).as_bytes()).is_some());
        assert!(Operations::parse(list(MAX_OPERATIONS + 1).as_bytes()).is_none());
    }
}
