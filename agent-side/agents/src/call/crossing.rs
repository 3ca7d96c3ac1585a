//! The prompt for a command that would run outside wicket's sandbox.

use std::path::Path;

use serde_json::json;
use wicket_api::Home;
use wicket_api::ask::AnalysedCall;
use wicket_pairing::prompt::Request;
use wicket_policy::CallContext;

use super::{ToolAction, ToolCall};

/// The command is judged in `call_context`. A push is listed from the repository in `runs_in`, which may be a stand-in.
pub fn crossing_prompt(
    home: &Home,
    command: &str,
    call_context: &CallContext,
    runs_in: &Path,
) -> (Request, AnalysedCall) {
    let action = Some((ToolAction::Shell(command.into()), &["command"][..]));
    let call = ToolCall::new(None, "Bash", &json!({ "command": command }), action).unsandboxed();
    let there = call.analysed(&CallContext::new(runs_in, runs_in, call_context.user_home.clone()));
    (call.prompt(home, runs_in, &there.analysis), call.analysed(call_context))
}
