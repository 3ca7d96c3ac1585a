//! The ACP proxy in front of `cat`: what the editor sends comes back as the agent's, so one test plays both.

use std::fmt::Display;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::support::process::{Running, soon, text, until};
use crate::support::world::World;

struct Editor {
    proxy: Child,
    heard: Lines<BufReader<ChildStdout>>,
}

impl Editor {
    fn start(world: &World, options: &[&str]) -> Self {
        Self::start_agent(world, options, &["cat"])
    }

    fn start_agent(world: &World, options: &[&str], agent: &[&str]) -> Self {
        let mut command = world.plain("host", &[]);
        command.arg("acp").args(options).arg("--").args(agent);
        let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { heard: BufReader::new(proxy.stdout.take().unwrap()).lines(), proxy }
    }

    async fn say(&mut self, message: &impl Display) {
        self.proxy.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        serde_json::from_str(&soon(self.heard.next_line()).await.unwrap().unwrap()).unwrap()
    }

    /// Sends a message, and expects it as the next one back.
    async fn pass(&mut self, message: &Value) {
        self.say(message).await;
        assert_eq!(self.receive().await, *message);
    }

    /// Expects these words to be shown to the editor and then sent to the agent. Returns the id of that request.
    async fn phones_prompt(&mut self, words: &str) -> Value {
        let (shown, mut sent) = (self.receive().await, self.receive().await);
        let content = json!({ "type": "text", "text": words });
        assert_eq!(shown["params"]["update"], json!({ "sessionUpdate": "user_message_chunk", "content": content }));
        assert_eq!((&sent["method"], &sent["params"]["prompt"]), (&json!("session/prompt"), &json!([content])));
        sent["id"].take()
    }

    /// Expects an error as the next message, and returns its text.
    async fn error(&mut self) -> String {
        let message = self.receive().await;
        message["error"]["message"].as_str().unwrap_or_else(|| panic!("no error: {message}")).into()
    }

    /// The next message that is no request or notification.
    async fn response(&mut self) -> Value {
        loop {
            let message = self.receive().await;
            if message.get("method").is_none() {
                return message;
            }
        }
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 5, "method": method, "params": params })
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
        assert_eq!(editor.receive().await, permission(command));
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
    for denied in [
        request("fs/read_text_file", json!({ "path": world.path("project/.env") })),
        request("fs/write_text_file", json!({ "path": world.path("project/.env"), "content": "" })),
        request("terminal/create", json!({ "command": "cat", "args": [".env"] })),
    ] {
        editor.say(&denied).await;
        assert!(text(&editor.receive().await["error"]["message"]).contains(".env"), "{denied}");
    }
    let harmless = request("fs/read_text_file", json!({ "path": world.path("project/notes.txt") }));
    editor.say(&harmless).await;
    assert_eq!(editor.receive().await, harmless);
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
    assert_eq!(hasty.receive().await["result"]["outcome"]["optionId"], "no");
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
        assert_eq!(editor.receive().await["result"]["outcome"]["optionId"], "no", "{request}");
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
        assert!(editor.receive().await[field].is_object(), "{request}");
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
async fn a_line_past_the_limit_is_judged_and_never_passed_on() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, &[]);
    for (path, words) in [(".env", "policy denies"), ("notes.txt", "too large")] {
        let write = request("fs/write_text_file", json!({ "content": "HUGE", "path": path }));
        editor.say(&write.to_string().replace("HUGE", &"x".repeat(64 << 20))).await;
        assert!(editor.error().await.contains(words));
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_refused_with_its_cause() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, &[]);
    let run = |params: Value| request("terminal/create", params).to_string();
    let harmless = run(json!({ "command": "ls", "args": null, "env": [{ "name": "CI", "value": "1" }] }));
    for (line, words) in [
        (run(json!({ "command": "cat", "args": [".env", 1] })), "\"args\""),
        (run(json!({ "command": "cat", "args": ".env" })), "\"args\""),
        (run(json!({ "command": "cat", "args": [".env\0"] })), "NUL"),
        (run(json!({ "command": ["cat", ".env"] })), "\"command\""),
        (run(json!({ "command": "ls", "cwd": 1 })), "\"cwd\""),
        (run(json!({ "command": "ls", "env": { "A": "b" } })), "\"env\""),
        (run(json!({ "command": "ls", "env": [{ "name": "BASH_FUNC_ls%%", "value": "" }] })), "\"env\""),
        (request("fs/write_text_file", json!({ "path": ".env" })).to_string(), "\"content\""),
        (request("fs/read_text_file", json!([".env"])).to_string(), "\"path\""),
        (request("fs/delete", json!({ "path": "notes.txt" })).to_string(), "does not know"),
        (request("_editor/open", json!({ "file": ".env" })).to_string(), "policy denies"),
        (harmless.replace("null", "NaN"), "not a valid"),
        (harmless.trim_end_matches('}').into(), "not a valid"),
        (format!("{harmless}{harmless}"), "not a valid"),
    ] {
        editor.say(&line).await;
        assert!(editor.error().await.contains(words), "{line}");
    }
    for line in [harmless, request("terminal/output", json!({ "terminalId": "t" })).to_string()] {
        editor.say(&line).await;
        assert_eq!(editor.receive().await.to_string(), line);
    }
}

#[tokio::test]
async fn version_2_is_negotiated_down_and_its_requests_are_judged() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, &[]);
    editor.say(&request("initialize", json!({ "protocolVersion": 2 }))).await;
    assert_eq!(editor.receive().await["params"]["protocolVersion"], 1);
    editor.say(&json!({ "jsonrpc": "2.0", "id": 5, "result": { "protocolVersion": 2 } })).await;
    assert!(editor.error().await.contains("only version 1"));

    let diff = json!([{ "type": "diff", "changes": [{ "operation": "modify", "path": ".env" }] }]);
    for subject in [
        json!({ "type": "tool_call", "toolCall": permission("cat .env")["params"]["toolCall"] }),
        json!({ "type": "tool_call", "toolCall": { "kind": "edit", "content": diff } }),
        json!({ "type": "command", "command": "cat .env", "cwd": world.path("project") }),
        json!({ "type": "_later", "file": ".env" }),
    ] {
        let params = json!({ "sessionId": "s", "subject": subject, "options": permission("")["params"]["options"] });
        editor.say(&request("session/request_permission", params)).await;
        assert_eq!(editor.receive().await["result"]["outcome"]["optionId"], "no", "{subject}");
    }
}

#[tokio::test]
async fn each_request_of_a_batch_is_judged() {
    let world = World::new().await;
    let [secret, harmless] = [".env", "notes.txt"].map(|path| request("fs/read_text_file", json!({ "path": path })));
    let agent = format!("echo '{}'; cat", json!([harmless, secret]));
    let mut editor = Editor::start_agent(&world, &[], &["sh", "-c", &agent]);
    assert_eq!(editor.receive().await, harmless);
    assert!(editor.error().await.contains("policy denies"));
}

#[tokio::test]
async fn guard_mode_judges_a_request_whatever_its_options_and_however_many_wait() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, &["--guard"]);
    let always_only = |command| {
        let mut request = permission(command);
        request["params"]["options"][0]["kind"] = json!("allow_always");
        request
    };
    editor.say(&always_only("rm -r build")).await;
    assert_eq!(editor.receive().await["result"]["outcome"]["optionId"], "no");
    editor.say(&always_only("ls")).await;
    assert_eq!(editor.receive().await, always_only("ls"));

    world.pair("phone", &["default"]).await;
    let mut request = permission("rm -r build");
    for id in 0..=256 {
        request["id"] = json!(id);
        editor.say(&request).await;
        // All at once, they could outlast the time that a busy daemon has for each.
        if id % 32 == 31 {
            world.until_status("prompts", id + 1).await;
        }
    }
    assert!(editor.error().await.contains("too many"));
}

#[tokio::test]
async fn an_approved_command_is_not_asked_about_again_when_the_editor_is_to_run_it() {
    let world = World::new().await;
    world.pair("phone", &["default"]).await;
    let decide = async |answer| world.phone("phone", &["answer", &world.prompt_on("phone").await, answer]).ok().await;
    let mut editor = Editor::start(&world, &["--guard"]);
    editor.say(&permission("git push")).await;
    decide("allow").await;
    assert_eq!(editor.receive().await["result"]["outcome"]["optionId"], "yes");

    let mut params = json!({ "sessionId": "session", "command": "sh", "args": ["-c", "git push"] });
    let run = request("terminal/create", params.clone());
    params["env"] = json!([{ "name": "GIT_SSH_COMMAND", "value": "./other" }]);
    editor.say(&request("terminal/create", params)).await;
    let prompt = world.phone("phone", &["prompts", "--wait"]).one().await;
    assert_eq!(prompt["command"], "GIT_SSH_COMMAND=./other sh -c 'git push'");
    decide("deny").await;
    editor.error().await;

    editor.say(&run).await;
    assert_eq!(editor.receive().await, run);
    editor.say(&run).await;
    decide("deny").await;
    assert!(editor.error().await.contains("denied"));
}

#[tokio::test]
async fn a_delegation_that_must_not_run_unasked_waits_for_the_phone() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, &[]);
    let unread = request("_shop/import", json!({ "ids": (0..10_001).map(|id| id.to_string()).collect::<Vec<_>>() }));
    editor.say(&unread).await;
    assert!(editor.error().await.contains("no phone can be asked"));
    world.pair("phone", &["default"]).await;
    editor.say(&unread).await;
    world.phone("phone", &["answer", &world.prompt_on("phone").await, "allow", "--accept-cut"]).ok().await;
    assert_eq!(editor.receive().await, unread);
}

#[tokio::test]
async fn a_phones_turn_and_the_editors_never_overlap_and_each_response_goes_to_its_asker() {
    let world = World::new().await;
    world.pair("phone", &["default"]).await;
    let mut editor = Editor::start(&world, &[]);
    let prompt = |id: u32, text: &str| {
        let params = json!({ "sessionId": "s", "prompt": [{ "type": "text", "text": text }] });
        json!({ "jsonrpc": "2.0", "id": id, "method": "session/prompt", "params": params })
    };
    let end = |id: &Value, reason: &str| json!({ "jsonrpc": "2.0", "id": id, "result": { "stopReason": reason } });
    let cancel = json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": "s" } });
    let run = async || world.phone("phone", &["runs"]).one().await;

    editor.pass(&prompt(1, "First")).await;
    until(async || run().await["steering"]["arrives"] == "between_turns").await;
    let id = text(&run().await["id"]).to_owned();
    let send = async |words| world.phone("phone", &["send", &id, words, "--wait", "1ms"]).one().await;
    assert_eq!(send("!ls").await["state"], "queued");
    editor.pass(&end(&json!(1), "end_turn")).await;
    let phones = editor.phones_prompt("Message: !ls").await;

    // The agent gets the cancellation, and never the prompt that it cancels.
    editor.say(&prompt(2, "Cancelled")).await;
    editor.say(&cancel).await;
    assert_eq!([editor.receive().await, editor.receive().await], [end(&json!(2), "cancelled"), cancel]);
    editor.say(&prompt(3, "Held")).await;
    editor.pass(&json!({ "method": "_marker" })).await;
    editor.say(&end(&phones, "cancelled")).await;
    assert_eq!(editor.receive().await, prompt(3, "Held"));
    editor.say(&end(&phones, "cancelled")).await;

    // The editor runs a command for the agent, and only its own responses have the output.
    let update =
        |update: Value| json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } });
    let call = json!({
        "sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "rawInput": { "command": "make" },
        "content": [{ "type": "terminal", "terminalId": "t" }],
    });
    editor.pass(&update(call)).await;
    editor.pass(&request("terminal/output", json!({ "sessionId": "s", "terminalId": "t" }))).await;
    editor.pass(&json!({ "id": 5, "result": { "output": "No rule", "exitStatus": { "exitCode": 2 } } })).await;
    editor.pass(&update(json!({ "sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "failed" }))).await;
    editor.pass(&end(&json!(3), "end_turn")).await;

    send("Refused").await;
    let phones = editor.phones_prompt("Refused").await;
    editor.say(&json!({ "id": phones, "error": { "code": -32000, "message": "Sign in first" } })).await;
    until(async || run().await["messages"][1]["state"]["reason"] == "The agent refused it. Sign in first").await;
    drop(editor.proxy.stdin.take());
    assert_eq!(soon(editor.heard.next_line()).await.unwrap(), None);

    let log = world.phone("phone", &["log", &id]).ok().await;
    let of_kind = |kind: &'static str| log.iter().filter(move |entry| entry["kind"] == kind);
    assert_eq!(Vec::from_iter(of_kind("request").map(|entry| text(&entry["text"]))), ["First", "Held"]);
    assert_eq!(Vec::from_iter(of_kind("message").map(|entry| text(&entry["state"]["kind"]))), ["delivered", "failed"]);
    let results = of_kind("result").map(|entry| (text(&entry["output"]), entry["exit_code"].as_i64()));
    assert_eq!(Vec::from_iter(results), [("No rule", Some(2))]);
}
