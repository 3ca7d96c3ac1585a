//! A device's message as a request to opencode's server.

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use wicket_api::follow::Message;
use wicket_pairing::steering::MessageId;

/// A request that adds a user's message to a session. `last` is the one before it.
///
/// Commands and shells have other addresses, and opencode expands no `@file` here, so the words stay words.
pub(super) fn request(session: &str, last: &Value, parts: Vec<Value>) -> Value {
    let mut body = json!({ "parts": parts });
    // Without these opencode would go over to its default agent, which may be allowed more than one that only plans.
    let model = &last["model"];
    let kept = [("agent", &last["agent"]), ("variant", &model["variant"]), ("system", &last["system"])];
    for (name, value) in kept.into_iter().filter(|(_, value)| value.is_string()) {
        body[name] = value.clone();
    }
    if model.is_object() {
        body["model"] = json!({ "providerID": model["providerID"], "modelID": model["modelID"] });
    }
    json!({ "url": format!("/session/{session}/prompt_async"), "body": body })
}

/// The first part's id names the message. opencode answers a request before it has acted on it, so only the event for
/// that part shows that the message has arrived.
pub(super) fn parts(message: &Message) -> Vec<Value> {
    let words = (!message.text.trim().is_empty()).then(|| json!({ "type": "text", "text": message.text }));
    let image = message.image.as_ref().map(|image| {
        let url = format!("data:{};base64,{}", image.media_type, image.base64);
        json!({ "type": "file", "mime": image.media_type, "filename": image.media_type.replace('/', "."), "url": url })
    });
    let id = format!("{PART_PREFIX}{}", HEXLOWER.encode(&message.id.0));
    let mut parts: Vec<_> = words.into_iter().chain(image).collect();
    for (part, suffix) in parts.iter_mut().zip(["", "_image"]) {
        part["id"] = json!(format!("{id}{suffix}"));
    }
    parts
}

/// The message whose first part this is.
pub(super) fn id_of(part: &Value) -> Option<MessageId> {
    let hex = part["id"].as_str()?.strip_prefix(PART_PREFIX)?;
    HEXLOWER.decode(hex.as_bytes()).ok()?.try_into().ok().map(MessageId)
}

const PART_PREFIX: &str = "prt_wicket";
