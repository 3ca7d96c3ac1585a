//! Turns the records of Copilot's transcript into entries of the run's log.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::Value;
use wicket_api::follow::MAX_LOG_ID;
use wicket_pairing::conversation::{Item, Usage};
use wicket_pairing::prompt::Action;
use wicket_pairing::time::Timestamp;

use super::{messages, tools};
use crate::follow::Feed;
use crate::json::text;

pub(super) struct Records {
    folder: PathBuf,
    usage: Usage,
    /// The id and the tool of each call that has not ended, oldest first.
    open_calls: VecDeque<(String, String)>,
    /// What a hook has given as the next request. If that was wicket's hook, the log has it as a message.
    continuation: Option<String>,
}

impl Records {
    pub(super) fn new(folder: &Path, usage: Usage) -> Self {
        Self { folder: folder.into(), usage, open_calls: VecDeque::new(), continuation: None }
    }

    pub(super) fn usage(&self) -> Usage {
        self.usage
    }

    pub(super) fn add(&mut self, record: &Value, feed: &mut Feed) {
        let kind = record["type"].as_str().unwrap_or_default();
        // A subagent's start belongs to the conversation that starts it.
        feed.set_origin(record["agentId"].as_str().filter(|_| kind != "subagent.started"), time_of(record));
        if self.try_add(kind, record, feed).is_none() {
            feed.skip(&format!("A record of the transcript is not understood: {}", record["type"]));
        }
    }

    /// `None` for a record of an unknown kind or shape.
    fn try_add(&mut self, kind: &str, record: &Value, feed: &mut Feed) -> Option<()> {
        let data = &record["data"];
        let field = |name: &str| text(&data[name]);
        let item = match kind {
            "user.message" => self.request(record, field("content")?),
            "assistant.message" => words(field("messageId")?, field("content")?),
            "session.task_complete" => words(text(&record["id"])?, field("summary").unwrap_or_default()),
            "tool.execution_start" | "tool.user_requested" => Some(self.call(data)?),
            "tool.execution_complete" => Some(self.result(data, feed)?),
            "subagent.started" => {
                let name = field("agentDescription").filter(|it| !it.is_empty()).or_else(|| field("agentName"))?;
                Some(Item::Subagent { id: text(&record["agentId"]).or_else(|| field("toolCallId"))?, name })
            }
            "session.usage_record" => {
                let tokens = |name: &str| data["usage"][name].as_u64().unwrap_or_default();
                self.usage.input = self.usage.input.saturating_add(tokens("inputTokens"));
                self.usage.output = self.usage.output.saturating_add(tokens("outputTokens"));
                feed.set_origin(None, time_of(record));
                Some(Item::Usage(self.usage))
            }
            "hook.end" if data["hookType"] == "agentStop" && record["agentId"].is_null() => {
                self.continuation = text(&data["output"]["reason"]).filter(|_| data["output"]["decision"] == "block");
                None
            }
            "session.error" | "session.warning" => notice(&field("message")?),
            "subagent.failed" => notice(&format!("The subagent failed. {}", field("error").unwrap_or_default())),
            "system.notification" => notice(without_tags(&field("content")?)),
            "abort" => notice("The turn was interrupted."),
            "session.resume" => notice("The session was resumed."),
            "session.context_cleared" => notice("The conversation was cleared."),
            "session.compaction_complete" if data["success"] == true => notice("The conversation was compacted."),
            _ if record["ephemeral"] == true || BOOKKEEPING.split_whitespace().any(|known| known == kind) => None,
            _ => return None,
        };
        if let Some(item) = item {
            feed.push(item);
        }
        Some(())
    }

    /// Copilot also gives skills and its own reminders to the model as if the user had typed them.
    fn request(&mut self, record: &Value, text: String) -> Option<Item> {
        let data = &record["data"];
        let is_continuation = record["agentId"].is_null() && self.continuation.take_if(|it| *it == text).is_some();
        let is_hidden =
            data["source"].as_str().is_some_and(|source| HIDDEN_SOURCES.iter().any(|it| source.starts_with(it)));
        (!is_continuation && !is_hidden && data["isAutopilotContinuation"] != true).then_some(Item::Request { text })
    }

    fn call(&mut self, data: &Value) -> Option<Item> {
        let (id, tool) = (text(&data["toolCallId"])?, text(&data["toolName"])?);
        let action = tools::call(&tool, &tools::input(&data["arguments"]), &self.folder).logged_action(&self.folder);
        if self.open_calls.len() >= MAX_OPEN_CALLS {
            self.open_calls.pop_front();
        }
        if id.len().max(tool.len()) <= MAX_LOG_ID {
            self.open_calls.push_back((id.clone(), tool.clone()));
        }
        Some(Item::Call { id, tool, action, cut: 0 })
    }

    fn result(&mut self, data: &Value, feed: &mut Feed) -> Option<Item> {
        let (call, succeeded) = (text(&data["toolCallId"])?, data["success"].as_bool()?);
        let at = self.open_calls.iter().position(|(id, _)| *id == call);
        let tool = at.and_then(|at| self.open_calls.remove(at)).map(|(_, tool)| tool).unwrap_or_default();
        if let Some(action) = edit_made(data).filter(|_| succeeded && tool == "edit") {
            feed.push(Item::Call { id: call.clone(), tool: tool.clone(), action, cut: 0 });
        }
        let output = data["result"]["content"].as_str().or(data["error"]["message"].as_str()).unwrap_or_default();
        let exit_code = data["shellExecution"]["exitCode"].as_i64().and_then(|code| i32::try_from(code).ok());
        let output = without_exit_line(messages::without_guidance(output, &tool), exit_code).into();
        let failed = !succeeded || exit_code.is_some_and(|code| code != 0);
        Some(Item::Result { call, output, exit_code, failed, cut: 0 })
    }
}

pub(super) fn time_of(record: &Value) -> Option<Timestamp> {
    let time: jiff::Timestamp = record["timestamp"].as_str()?.parse().ok()?;
    u64::try_from(time.as_millisecond()).ok().map(Timestamp)
}

fn words(id: String, text: String) -> Option<Item> {
    (!text.trim().is_empty()).then_some(Item::Words { id, text, replaces: true })
}

fn notice(text: &str) -> Option<Item> {
    Some(Item::Notice { text: text.trim().into() })
}

/// The diff in its place in the file, which the call's arguments do not give.
fn edit_made(data: &Value) -> Option<Action> {
    let [file] = data["fileEdits"].as_array()?.as_slice() else { return None };
    let (_, hunks) = data["result"]["detailedContent"].as_str()?.split_once("\n@@")?;
    let diff = format!("@@{}\n", hunks.trim_end_matches('\n'));
    Some(Action::Edit { path: text(&file["path"])?, creates: file["kind"] == "create", diff })
}

/// The exit code has a field of its own.
fn without_exit_line(output: &str, exit_code: Option<i32>) -> &str {
    let Some((own, line)) = output.rsplit_once("\n<shellId: ") else { return output };
    let is_exit_line = exit_code.is_some_and(|code| line.ends_with(&format!(" exit code {code}>")));
    if is_exit_line && !line.contains('\n') { own } else { output }
}

fn without_tags(text: &str) -> &str {
    text.trim().trim_start_matches("<system_notification>").trim_end_matches("</system_notification>")
}

/// Far more than a model makes at once.
const MAX_OPEN_CALLS: usize = 256;
const HIDDEN_SOURCES: [&str; 2] = ["skill-", "system"];
/// The other records that Copilot CLI 1.0.102 stores, by its own schema.
const BOOKKEEPING: &str = "assistant.fusion_phase_completed assistant.fusion_phase_failed assistant.reasoning \
    assistant.turn_end assistant.turn_start external_tool.requested hook.end hook.start human_response.recorded \
    mcp.oauth_recovery_completed permission.assentDetected permission.carriedForward permission.completed \
    permission.contextualAuthorization permission.messageAuthorization permission.messageAuthorizationDegraded \
    permission.messageAuthorizationRead permission.requested session.auto_mode_resolved \
    session.autopilot_objective_changed session.binary_asset session.canvas.recorded session.canvas.removed \
    session.compaction_complete session.compaction_start session.completion_receipt session.context_changed \
    session.fusion_change_checkpoint session.fusion_commit_started session.fusion_completed session.fusion_handoff \
    session.fusion_resolved session.fusion_route_failed session.handoff session.info session.mode_changed \
    session.mode_notice_delivered session.model_change session.model_deselected session.permission_recovery \
    session.permissions_changed session.plan_changed session.remote_steerable_changed \
    session.request_body_compression_disabled session.schedule_cancelled session.schedule_created \
    session.schedule_rearmed session.session_limits_changed session.shutdown session.start session.truncation \
    session.usage_checkpoint session.workspace_file_changed skill.context_delivered skill.context_delivered_ref \
    skill.invoked skill.invoked_ref subagent.completed subagent.configured subagent.deselected subagent.selected \
    system.message tool_search.activated";
