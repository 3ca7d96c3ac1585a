//! The ACP proxy in front of `cat`: what the editor sends comes back as the agent's, so one test plays both.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::process::{Running, soon, text};
use crate::world::World;

struct Editor {
    proxy: Child,
    heard: Lines<BufReader<ChildStdout>>,
}

impl Editor {
    fn start(world: &World, options: &[&str]) -> Self {
        let mut command = world.plain("host", &[]);
        command.arg("acp").args(options).args(["--", "cat"]);
        let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { heard: BufReader::new(proxy.stdout.take().unwrap()).lines(), proxy }
    }

    async fn say(&mut self, message: &Value) {
        self.proxy.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn hear(&mut self) -> Value {
        serde_json::from_str(&soon(self.heard.next_line()).await.unwrap().unwrap()).unwrap()
    }

    /// The next message that is no request or notification.
    async fn response(&mut self) -> Value {
        loop {
            let message = self.hear().await;
            if message.get("method").is_none() {
                return message;
            }
        }
    }
}

fn permission(command: &str) -> Value {
    let call = json!({ "toolCallId": "call", "kind": "execute", "rawInput": { "command": command } });
    let options = json!([{ "optionId": "yes", "kind": "allow_once" }, { "optionId": "no", "kind": "reject_once" }]);
    let params = json!({ "sessionId": "session", "toolCall": call, "options": options });
    json!({ "jsonrpc": "2.0", "id": 0, "method": "session/request_permission", "params": params })
}

#[tokio::test]
async fn what_is_not_wickets_passes_byte_for_byte_and_the_proxy_ends_as_the_agent_did() {
    let world = World::empty();
    let lines =
        format!("{{ \"id\": 1.50, \"method\": \"_own\" }}\r\nnot JSON\n\n{}\nno line end", permission("touch x"));
    let mut command = world.plain("host", &[]);
    command.args(["acp", "--", "sh", "-c", "cat; echo log >&2; exit 7"]);
    let finished = Running::with_input(&mut command, lines.clone().into()).finish().await;
    assert_eq!((finished.stdout, finished.stderr.as_str(), finished.code), (lines, "log\n", Some(7)));
    Running::start(world.plain("host", &[]).args(["acp", "--", "no-such-agent"])).fails_with(&["no-such-agent"]).await;
}

#[tokio::test]
async fn a_request_id_that_every_run_uses_takes_only_its_own_answer() {
    let world = World::new().await;
    world.pair("phone", &["default"]).await;
    let mut restarted = Editor::start(&world, &[]);
    restarted.say(&permission("touch gone")).await;
    let stale = world.prompt_on("phone").await;
    drop(restarted);
    world.until_status("prompts", 0).await;

    let mut editors = [Editor::start(&world, &[]), Editor::start(&world, &[])];
    for (editor, command) in editors.iter_mut().zip(["touch allow", "touch deny"]) {
        editor.say(&permission(command)).await;
        assert_eq!(editor.hear().await, permission(command));
    }
    assert_eq!(world.phone("phone", &["answer", &stale, "allow"]).finish().await.code, Some(1));
    for prompt in world.phone("phone", &["prompts"]).ok().await {
        let decision = text(&prompt["command"]).trim_start_matches("touch ");
        world.phone("phone", &["answer", text(&prompt["id"]), decision]).ok().await;
    }
    for (editor, option) in editors.iter_mut().zip(["yes", "no"]) {
        let response = editor.response().await;
        assert_eq!((&response["id"], &response["result"]["outcome"]["optionId"]), (&json!(0), &json!(option)));
    }
}

#[tokio::test]
async fn a_denial_holds_for_what_the_agent_has_the_editor_do() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, &[]);
    let request =
        |method: &str, params: Value| json!({ "jsonrpc": "2.0", "id": 5, "method": method, "params": params });
    for denied in [
        request("fs/read_text_file", json!({ "path": world.path("project/.env") })),
        request("fs/write_text_file", json!({ "path": world.path("project/.env"), "content": "" })),
        request("terminal/create", json!({ "command": "cat", "args": [".env"] })),
    ] {
        editor.say(&denied).await;
        assert!(text(&editor.hear().await["error"]["message"]).contains(".env"), "{denied}");
    }
    let harmless = request("fs/read_text_file", json!({ "path": world.path("project/notes.txt") }));
    editor.say(&harmless).await;
    assert_eq!(editor.hear().await, harmless);
}

#[tokio::test]
async fn guard_mode_shows_its_deadline_on_the_phone_and_rejects_at_it() {
    let world = World::new().await;
    world.pair("phone", &["default"]).await;
    let mut patient = Editor::start(&world, &["--guard", "--deadline", "10m"]);
    patient.say(&permission("rm -r build")).await;
    let prompt = world.phone("phone", &["prompts", "--wait"]).one().await;
    assert_eq!(prompt["deadline"].as_u64().unwrap() - prompt["asked_at"].as_u64().unwrap(), 600);

    let mut hasty = Editor::start(&world, &["--guard", "--deadline", "50ms"]);
    hasty.say(&permission("rm -r build")).await;
    assert_eq!(hasty.hear().await["result"]["outcome"]["optionId"], "no");
}

#[tokio::test]
async fn a_denial_holds_whatever_shape_the_request_has() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, &[]);
    let (secret, mut requests) = (world.path("project/.env"), Vec::new());
    for call in [
        json!({ "kind": "read", "locations": [{ "path": secret }], "rawInput": { "path": ".env", "workdir": "/" } }),
        json!({ "kind": "read", "locations": [{ "path": "notes.txt" }], "rawInput": { "path": ".env" } }),
        json!({ "kind": "other", "rawInput": { "path": ".env" } }),
    ] {
        requests.push_mut(permission(""))["params"]["toolCall"] = call;
    }
    let choice = json!({ "optionId": "other", "kind": "allow_once" });
    requests.push_mut(permission("cat .env"))["params"]["options"].as_array_mut().unwrap().push(choice);
    requests.push_mut(permission("cat .env"))["params"]["options"][0]["kind"] = json!("allow_always");
    for request in requests {
        editor.say(&request).await;
        assert_eq!(editor.hear().await["result"]["outcome"]["optionId"], "no", "{request}");
    }
}

#[tokio::test]
async fn guard_mode_asks_about_a_call_that_it_cannot_read_and_about_what_the_editor_is_to_run() {
    let world = World::new().await;
    world.pair("phone", &["default"]).await;
    let mut editor = Editor::start(&world, &["--guard"]);
    let mut vague = permission("");
    vague["params"]["toolCall"] = json!({ "kind": "execute", "title": "Tidy up" });
    let push = json!({ "id": 1, "method": "terminal/create", "params": { "command": "git", "args": ["push"] } });
    for (request, answer, field) in [(&vague, "deny", "result"), (&push, "deny", "error"), (&push, "allow", "params")] {
        editor.say(request).await;
        world.phone("phone", &["answer", &world.prompt_on("phone").await, answer]).ok().await;
        assert!(editor.hear().await[field].is_object(), "{request}");
    }
}

#[tokio::test]
async fn a_turns_response_arrives_although_the_agent_exits_at_once() {
    let world = World::new().await;
    let response = r#"{"id":1,"result":{"stopReason":"end_turn"}}"#;
    let request = json!({ "id": 1, "method": "session/prompt", "params": { "sessionId": "s", "prompt": [] } });
    let mut command = world.plain("host", &[]);
    command.args(["acp", "--", "sh", "-c", &format!("read line; echo '{response}'")]);
    let heard = Running::with_input(&mut command, format!("{request}\n").into()).one().await;
    assert_eq!(heard, serde_json::from_str::<Value>(response).unwrap());
}

#[tokio::test]
async fn a_line_past_the_limit_is_left_to_the_editor() {
    let world = World::new().await;
    let (mut editor, request) = (Editor::start(&world, &[]), permission("cat .env"));
    for (size, is_read) in [(64 << 20, true), ((64 << 20) + 1, false)] {
        let line = format!("{request}\n");
        let line = " ".repeat(size - line.len()) + &line;
        let (sent, heard) = tokio::join!(
            editor.proxy.stdin.as_mut().unwrap().write_all(line.as_bytes()),
            soon(editor.heard.next_line())
        );
        sent.unwrap();
        let heard = heard.unwrap().unwrap();
        assert_eq!((heard.contains("selected"), heard == line.trim_end()), (is_read, !is_read));
    }
}
