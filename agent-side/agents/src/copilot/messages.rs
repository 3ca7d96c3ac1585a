//! Messages from a phone. Hooks carry them, after a tool call or at the end of a turn. Only typing wakes a finished run.

use serde_json::{Value, json};
use wicket_api::follow::Message;
use wicket_pairing::steering::{Arrival, Steering};

use crate::adapter::{MessageCarrier, Printed};

/// After a call, Copilot gives the words to the model as a hook's guidance. At a turn's end they are the user's own.
pub(super) fn steering(has_hooks_after_calls: bool) -> Steering {
    let arrives = if has_hooks_after_calls { Arrival::NextCall } else { Arrival::TurnEnd };
    Steering { arrives, as_user: !has_hooks_after_calls, takes_images: false }
}

/// Only the input of a hook after a call has that call's result or its error. The host serves the end of a turn.
pub(super) fn carrier(payload: &Value) -> Option<MessageCarrier> {
    let has_run =
        payload["toolName"].is_string() && (payload["toolResult"].is_object() || payload["error"].is_string());
    has_run.then_some(carry)
}

/// A call's output without what hooks have added to it for the model.
pub(super) fn without_guidance<'a>(output: &'a str, tool: &str) -> &'a str {
    let heading = format!("\n\nTool \"{tool}\" succeeded. Additional guidance from postToolUse hooks:\n{PREFACE}");
    output.rsplit_once(&heading).map_or(output, |(own, _)| own)
}

fn carry(_: &Value, message: &Message) -> Result<Printed, String> {
    if message.image.is_some() {
        return Err("Copilot CLI cannot be sent an image. Send the words alone.".into());
    }
    Ok(Printed::json(json!({ "additionalContext": format!("{PREFACE}{}", message.text) })))
}

const PREFACE: &str = "The user sent this from their phone while you were working:\n\n";
