//! With transcripts in the shape that Codex 0.160.1 and 0.177.3 write.

mod requests;
mod rollouts;

use std::fs;

use tempfile::TempDir;
use wicket_pairing::prompt::Request;

use super::*;
use wicket_api::ask::AnalysedCall;

const OLD: &str = "0.160.1";
const CURRENT: &str = "0.177.3";
const PATCH: &str = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";

struct Session {
    folder: TempDir,
    records: Vec<Value>,
}

struct Seen {
    cwd: PathBuf,
    unattended: bool,
    request: Request,
    analysed: AnalysedCall,
}

impl Session {
    fn new(version: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut context = settings();
        (context["turn_id"], context["cwd"]) = (json!("turn"), json!(folder.path()));
        let meta = json!({"type": "session_meta", "payload": {"cli_version": version}});
        Self { folder, records: vec![meta, json!({"type": "turn_context", "payload": context})] }
    }

    fn item(mut self, item: Value) -> Self {
        self.records.push(json!({"type": "response_item", "payload": item}));
        self
    }

    fn command(self, id: &str, arguments: Value) -> Self {
        let arguments = arguments.to_string();
        self.item(json!({"type": "function_call", "name": "exec_command", "call_id": id, "arguments": arguments}))
    }

    fn script(self) -> Self {
        self.item(json!({"type": "custom_tool_call", "name": "exec", "call_id": "script"}))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn parse_event(&self, event: &str, tool: &str, input: Value, more: Value) -> Seen {
        let lines: String = self.records.iter().map(|record| format!("{record}\n")).collect();
        fs::write(self.path("transcript"), lines).unwrap();
        let mut payload = json!({
            "hook_event_name": event, "session_id": "run", "turn_id": "turn", "permission_mode": "default",
            "transcript_path": self.path("transcript"), "cwd": self.folder.path(), "tool_name": tool, "tool_input": input,
        });
        payload.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        let HookEvent { cwd, event, .. } = Codex.parse_event(&payload, None).unwrap();
        let (call, unattended) = match event {
            Event::BeforeCall { call, unattended } => (call, unattended),
            Event::PermissionRequest(call) => (call, false),
            _ => panic!(),
        };
        let analysed = call.analysed(&wicket_api::call_context_of(&cwd, self.folder.path()));
        Seen { request: call.request(&cwd), cwd, unattended, analysed }
    }

    fn screen(&self, command: &str) -> Seen {
        self.parse_event("PreToolUse", "Bash", json!({"command": command}), json!({"tool_use_id": "1"}))
    }

    fn prompt(&self, tool: &str, command: &str) -> Seen {
        self.parse_event("PermissionRequest", tool, json!({"command": command}), Value::Null)
    }
}

impl Seen {
    fn labels(&self) -> Vec<&str> {
        self.request.details.iter().map(|detail| detail.label.as_str()).collect()
    }

    fn has_part(&self, text: &str) -> bool {
        self.analysed.analysis.outline().any(|(part, _)| part == text)
    }
}

fn settings() -> Value {
    let root = json!({"path": {"type": "special", "value": {"kind": "root"}}, "access": "read"});
    let profile = json!({"type": "managed", "file_system": {"type": "restricted", "entries": [root]}});
    json!({"approval_policy": "on-request", "approvals_reviewer": "user", "permission_profile": profile})
}

#[test]
fn a_command_is_judged_in_its_recorded_folder_whatever_the_version() {
    for version in [OLD, CURRENT] {
        let session = Session::new(version)
            .command("0", json!({"cmd": "cat id", "workdir": "earlier"}))
            .item(json!({"type": "function_call_output", "call_id": "0", "output": "x".repeat(600_000)}))
            .command("1", json!({"cmd": "cat id", "workdir": "link/../keys"}));
        for seen in [session.screen("cat id"), session.prompt("Bash", "cat id")] {
            assert_eq!((seen.cwd, seen.analysed.needs_person), (session.path("keys"), false));
        }
    }
}

#[test]
fn a_command_that_cannot_be_traced_takes_a_person_unless_codex_is_known_to_be_current() {
    for (version, in_doubt) in [(OLD, true), ("0.166.0-alpha.1", true), ("later", true), ("0.166.0", false)] {
        let listing = || Session::new(version).command("1", json!({"cmd": "ls"}));
        let twice = listing().command("2", json!({"cmd": "ls", "workdir": "/"}));
        for session in [Session::new(version), twice, listing().script()] {
            assert_eq!(session.prompt("Bash", "ls").analysed.needs_person, in_doubt, "{version}");
        }
    }
    let unrecorded = json!({"transcript_path": null});
    let seen = Session::new(CURRENT).parse_event("PermissionRequest", "Bash", json!({"command": "ls"}), unrecorded);
    assert_eq!((seen.analysed.needs_person, seen.labels()), (true, vec!["Folder", "Sandbox"]));
}

#[test]
fn a_patch_that_was_sent_as_a_command_is_judged_where_it_applies() {
    let command = format!("cd 'b c' && apply_patch <<'E'\n{PATCH}\nE");
    let session = Session::new(OLD).command("1", json!({"cmd": command, "workdir": "a"}));
    assert!(session.screen(&command).has_part("edit b c/a"));
    let asked = session.prompt("apply_patch", PATCH);
    assert_eq!((asked.cwd, asked.analysed.needs_person), (session.path("a/b c"), false));

    for (version, in_doubt) in [(OLD, true), (CURRENT, false)] {
        assert_eq!(Session::new(version).script().prompt("apply_patch", PATCH).analysed.needs_person, in_doubt);
    }
    for (cwd, is_stopped) in [("/p", false), ("/p/sub", true)] {
        let more = json!({"parent_tool_use_id": "exec-1", "workspace_cwd": "/p", "cwd": cwd});
        let seen =
            Session::new(CURRENT).script().parse_event("PreToolUse", "apply_patch", json!({"command": PATCH}), more);
        assert_eq!(seen.has_part("(the call)"), is_stopped);
    }
}

#[test]
fn a_run_is_attended_only_while_a_sandbox_and_a_person_stand_in_its_way() {
    assert!(!Session::new(CURRENT).screen("ls").unattended);
    for (field, value) in [
        ("/approval_policy", json!("never")),
        ("/approval_policy", json!({"granular": {}})),
        ("/approvals_reviewer", json!("auto_review")),
        ("/permission_profile/type", json!("disabled")),
        ("/permission_profile/type", json!("external")),
        ("/permission_profile/file_system/type", json!("unrestricted")),
        ("/permission_profile/file_system/entries/0/access", json!("write")),
    ] {
        let mut from_the_start = Session::new(CURRENT);
        *from_the_start.records[1]["payload"].pointer_mut(field).unwrap() = value;
        let mut midway = Session::new(CURRENT);
        let change =
            json!({"type": "thread_settings_applied", "thread_settings": from_the_start.records[1]["payload"]});
        midway.records.push(json!({"type": "event_msg", "payload": change}));
        assert!(from_the_start.screen("ls").unattended && midway.screen("ls").unattended, "{field}");
    }
    for unknown in [json!({"turn_id": "next"}), json!({"transcript_path": null}), json!({"transcript_path": "/"})] {
        assert!(Session::new(CURRENT).parse_event("PreToolUse", "Bash", json!({"command": "ls"}), unknown).unattended);
    }
}

#[test]
fn a_prompt_says_whether_it_is_for_a_host_and_the_model_cannot_pass_one_off_as_that() {
    let description = "network-access https://example.com:443";
    for (justification, labels) in [(None, vec!["Network"]), (Some(description), vec!["Network", "Sandbox"])] {
        let session = Session::new(CURRENT).command("1", json!({"cmd": "make", "justification": justification}));
        let input = json!({"command": "make", "description": description});
        let seen = session.parse_event("PermissionRequest", "Bash", input, Value::Null);
        assert_eq!((seen.labels(), seen.analysed.needs_person), (labels, true));
        assert!(seen.has_part("fetch https://example.com:443"));
    }
}

#[test]
fn other_requests_for_access_take_a_person() {
    let ask = |tool, input| Session::new(CURRENT).parse_event("PermissionRequest", tool, input, Value::Null);
    let typed = ask("write_stdin", json!({"session_id": 1, "chars": "cat .env\n"}));
    assert!(typed.analysed.needs_person && typed.has_part("cat .env"));
    assert!(ask("request_permissions", json!({"permissions": {"network": {"enabled": true}}})).analysed.needs_person);
}

#[test]
fn a_rule_of_the_users_that_may_have_asked_is_found() {
    let push = r#"prefix_rule(pattern = ["git", ["push", "fetch"],], decision = "prompt", justification = "a, (b")"#;
    for (rules, command, asks) in [
        (push, "cd x&&/usr/bin/git 'push' origin", true),
        (push, "git status", false),
        ("prefix_rule(['git'], 'prompt')", "git status", true),
        ("prefix_rule(pattern=['git'])\nprefix_rule(pattern=['git'], decision='allow')", "git status", false),
        ("# prefix_rule(pattern=['git'], decision='prompt')", "git status", false),
        ("prefix_rule(pattern=['bash', '-lc'], decision='prompt')", "ls $X", true),
        ("for verb in VERBS:\n  prefix_rule(pattern=['git', verb], decision=ASK)", "git status", true),
        ("for verb in VERBS:\n  prefix_rule(pattern=['git', verb], decision=ASK)", "ls", false),
        ("prefix_rule(pattern=['git'] if X else ['ls'], decision='prompt')", "ls", true),
        ("prefix_rule(**RULE)", "ls", true),
        ("ask = prefix_rule", "ls", true),
    ] {
        let session = Session::new(CURRENT);
        fs::create_dir_all(session.path(".codex/rules")).unwrap();
        fs::write(session.path(".codex/rules/own.rules"), rules).unwrap();
        assert_eq!(rules::file_asking_about_command(&[session.path(".codex")], command).is_some(), asks, "{rules}");
    }
}

#[test]
fn settings_in_toml_that_ask_are_found() {
    let folder = tempfile::tempdir().unwrap();
    let folders = [folder.path().to_owned()];
    let rule = r#"{ pattern = [{ token = "git" }, { any_of = ["push"] }], decision = "prompt" }"#;
    fs::write(folder.path().join("requirements.toml"), format!("rules.prefix_rules = [{rule}]")).unwrap();
    fs::write(folder.path().join("config.toml"), "mcp_servers.my-db.tools.drop.approval_mode = 'prompt'").unwrap();
    let commands = ["git push", "git log"].map(|it| rules::file_asking_about_command(&folders, it).is_some());
    let tools =
        ["mcp__my_db__drop", "mcp__my_db__list"].map(|it| rules::file_asking_about_mcp_tool(&folders, it).is_some());
    assert_eq!([commands, tools], [[true, false]; 2]);
}
