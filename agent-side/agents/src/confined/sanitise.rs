//! Takes secrets out of a copy of the user's settings, such as the tokens of MCP servers.

use serde_json::Value;
use wicket_api::secrets::mask_all;

/// Removes each variable or header that is named like a secret, and masks any other text that looks like one.
/// A stand-in looks like a key, so it must be put in afterwards.
pub(crate) fn remove_secrets(settings: &mut Value) {
    match settings {
        Value::String(text) => *text = mask_all(text),
        Value::Array(items) => items.iter_mut().for_each(remove_secrets),
        Value::Object(fields) => {
            for (key, value) in fields {
                if let Some(table) = value.as_object_mut().filter(|_| TABLES.contains(&key.as_str())) {
                    table.retain(|name, _| !is_secret_name(name));
                }
                if value.is_string() && SECRET_FIELDS.contains(&key.as_str()) {
                    *value = "".into();
                }
                remove_secrets(value);
            }
        }
        _ => {}
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split(['_', '-']).any(|word| SECRET_WORDS.iter().any(|secret| word.ends_with(secret)) || word == "PAT")
}

/// The keys under which the agents' settings list variables, headers or the parameters of a URL.
const TABLES: [&str; 6] = ["env", "environment", "set", "headers", "http_headers", "query_params"];
const SECRET_FIELDS: [&str; 5] = ["apiKey", "clientSecret", "client_secret", "bearer_token", "bearerToken"];
const SECRET_WORDS: [&str; 12] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASS",
    "CREDENTIAL",
    "CREDENTIALS",
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "HEADERS",
];
