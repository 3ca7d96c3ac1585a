//! Grok, Gemini CLI, Qwen Code, pi and oh-my-pi. tests/agents/full runs the real programs.

use std::fs;

use wicket_policy::{CallContext, DEFAULTS, Policy, RuleRoots, Scope, Verdict};

use super::*;

#[derive(Debug, PartialEq, Clone, Copy)]
enum Fate {
    Denied,
    MustAsk,
    /// No rule decides.
    Passes,
    Allowed,
}
use Fate::{Allowed, Denied, MustAsk, Passes};

/// Checks what the default rules make of each call, in a project with a `.env` and a home with a key.
fn check(agent: &str, recorded: &str, cases: &[(&str, Value, Fate)]) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let (home, project) = (root.join("home"), root.join("project"));
    for path in ["project/.env", "project/notes", "project/@types/a", "project/src/[id] a.ts", "home/.ssh/id"]
        .map(|path| root.join(path))
    {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "text").unwrap();
    }
    let rule_roots = RuleRoots { user_home: Some(home.clone()), wicket_home: root.join("wicket") };
    let policy = Policy::parse(DEFAULTS.as_bytes(), &rule_roots).unwrap();
    let fate = |tool: &str, input: &Value| {
        let mut payload = payload(if agent == "omp" { "pi" } else { agent }, recorded);
        (payload["cwd"], payload["tool_name"], payload["tool_input"]) = (json!(project), json!(tool), input.clone());
        let HookEvent { cwd, event: Event::BeforeCall { call, .. }, .. } =
            adapter(agent).parse_event(&payload, None).unwrap()
        else {
            panic!("{tool}")
        };
        let analysed = call.analysed(&CallContext::new(&cwd, &project, Some(home.clone())));
        let judgement = policy.judge(&analysed.analysis, Scope::new("default", "/shop"));
        match judgement.verdict {
            Verdict::Deny => Denied,
            Verdict::Allow if !analysed.needs_person => Allowed,
            _ if judgement.must_ask => MustAsk,
            _ => Passes,
        }
    };
    let results = cases.iter().map(|(tool, input, expected)| (tool, input, fate(tool, input), *expected));
    let wrong: Vec<_> = results.filter(|(.., found, expected)| found != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn geminis_tools_are_judged_by_what_they_touch() {
    let replace = |path: &str| json!({"file_path": path, "old_string": "a", "new_string": "b", "instruction": "Do"});
    let cases = [
        ("run_shell_command", json!({"command": "ls", "is_background": true, "wait_for_previous": true}), Allowed),
        ("run_shell_command", json!({"command": "ls", "additional_permissions": {"network": true}}), Passes),
        ("run_shell_command", json!({"command": "cat id", "dir_path": "../home/.ssh"}), Denied),
        ("run_shell_command", json!({"command": ["ls"]}), MustAsk),
        ("read_file", json!({"file_path": "notes", "start_line": 1}), Allowed),
        ("read_file", json!({"file_path": "@types/a"}), Allowed),
        ("read_file", json!({"file_path": "none/../.env"}), Denied),
        ("read_file", json!({"file_path": "@.env"}), MustAsk),
        ("read_file", json!({"file_path": "%2eenv"}), MustAsk),
        ("read_many_files", json!({"include": ["*"]}), MustAsk),
        ("list_directory", json!({"dir_path": "../home/.ssh"}), Denied),
        ("grep_search", json!({"pattern": "KEY", "dir_path": "../home/.ssh"}), Denied),
        ("write_file", json!({"file_path": ".gemini/settings.json", "content": "{}"}), Denied),
        ("replace", replace("notes"), Passes),
        ("replace", replace("settings.json"), MustAsk),
        ("mcp_files_read", json!({"path": ".env"}), Denied),
    ];
    check("gemini", "before-tool-shell", &cases);
}

#[test]
fn qwens_tools_are_judged_by_what_they_touch() {
    let cases = [
        ("run_shell_command", json!({"command": "ls", "is_background": false, "timeout": 5}), Allowed),
        ("run_shell_command", json!({"command": "cat id", "directory": "../home/.ssh"}), Denied),
        ("monitor", json!({"command": "tail -f .env"}), Denied),
        ("read_file", json!({"file_path": "notes", "offset": null}), Allowed),
        ("read_file", json!({"file_path": "~/.qwen/settings.json"}), Denied),
        ("grep_search", json!({"pattern": "KEY", "path": ".env"}), Denied),
        ("edit", json!({"file_path": ".qwen/settings.json", "old_string": "a", "new_string": "b"}), Denied),
        ("notebook_edit", json!({"notebook_path": ".env"}), Denied),
        ("zoom_image", json!({"file_path": "~/.ssh/id"}), Denied),
        ("tool_call", json!({"name": "run_shell_command", "arguments": {"command": "ls"}}), MustAsk),
    ];
    check("qwen", "pre-tool-use-shell", &cases);
}

#[test]
fn pis_tools_are_judged_by_what_they_touch() {
    let edit = json!({"oldText": "a", "newText": "b"});
    let cases = [
        ("bash", json!({"command": "ls", "timeout": 5}), Allowed),
        ("bash", json!({"command": "cat .env"}), Denied),
        ("read", json!({"path": "notes"}), Allowed),
        ("read", json!({"path": "~/.pi/agent/auth.json"}), Denied),
        ("read", json!({"path": "file:///p/%2eenv"}), MustAsk),
        ("ls", json!({"path": "~/.ssh"}), Denied),
        ("grep", json!({"pattern": "KEY", "path": ".env"}), Denied),
        ("write", json!({"path": "~/.pi/agent/extensions/wicket.js", "content": ""}), Denied),
        ("write", json!({"path": ".pi/extensions/new.ts", "content": ""}), Denied),
        ("edit", json!({"path": ".env", "edits": [edit]}), Denied),
        ("edit", json!({"path": ".env", "edits": [edit, edit]}), Denied),
    ];
    check("pi", "pre-tool-use-shell", &cases);
}

#[test]
fn oh_my_pis_paths_pass_only_where_their_meaning_is_certain() {
    let read = |path: &str, fate| ("read", json!({ "path": path }), fate);
    let grep = |path: &str, fate| ("grep", json!({ "pattern": "KEY", "path": path }), fate);
    let write = |path: &str, fate| ("write", json!({ "path": path, "content": "" }), fate);
    let mut cases = vec![
        read("notes:5-9,20+3", Allowed),
        read("src/[id] a.ts:raw:2-4", Allowed),
        read("missing.txt", Allowed),
        read(".env:1-5", Denied),
        read("none/../.env:raw", Denied),
        read("~/.omp/agent/agent.db", Denied),
        read("skill://deploy", Passes),
        grep("src/**/*.{ts,tsx}; notes:1-5", Allowed),
        grep("src; .env", Denied),
        grep("../home/.ssh/*", Denied),
        ("grep", json!({"pattern": "KEY", "path": "src", "gitignore": false}), MustAsk),
        ("glob", json!({"path": "src/**/*.ts"}), Allowed),
        ("glob", json!({"path": "src; ~/.ssh"}), Denied),
        write("new notes", Passes),
        write("xd://lsp", Passes),
        write(".omp/config.yml", Denied),
        write("~/.omp/agent/extensions/wicket-omp.js", Denied),
    ];
    let unclear = ["\"secret\"", "notes;secret", "notes secret", "notes:1,..", "a.zip:secret", "~secret", ":/secret"];
    cases.extend(unclear.map(|path| read(path, MustAsk)));
    let addresses = ["ssh://server/a", "file:///a", "local://../a", "https://a.example;secret", "www.example.com"];
    cases.extend(addresses.map(|path| read(path, MustAsk)));
    cases.extend(["src,secret", "src/*/../../*", "{src,/etc}/*", "[\"secret\"]"].map(|path| grep(path, MustAsk)));
    cases.extend(["[secret#1A2B]", "a.db:users", "vault://a"].map(|path| write(path, MustAsk)));
    check("omp", "pre-tool-use-shell", &cases);
}

#[test]
fn oh_my_pis_tools_are_judged_by_what_they_touch() {
    let edit = |text: &str, fate| ("edit", json!({ "input": text, "path": "notes" }), fate);
    let cases = [
        ("bash", json!({"command": "ls", "cwd": "src", "pty": true}), Allowed),
        ("bash", json!({"command": "ls", "env": {"PATH": "."}}), Passes),
        ("bash", json!({"command": "cat id", "cwd": "../home/.ssh"}), Denied),
        ("bash", json!({"command": "cat id", "cwd": "~/.ssh"}), MustAsk),
        ("bash", json!({"command": "cd src && ls"}), Allowed),
        ("bash", json!({"command": "cd / && cat secret"}), MustAsk),
        (
            "edit",
            json!({"input": "[notes#1A2B]\nREM", "path": "secret", "old_string": "a", "new_string": "b"}),
            MustAsk,
        ),
        ("bash", json!({"command": "cat skill://deploy/key"}), MustAsk),
        edit("*** Begin Patch\n[notes#1A2B]\nPUT 1.=1:\n+[.env#1A2B]\n*** End Patch\n", Passes),
        edit("[notes#1A2B]\nCUT 1.=1\n[.env#1A2B]\nREM", Denied),
        edit("[notes#1A2B]\nMV .omp/extensions/new.js", Denied),
        edit("[*** Update File: secret#1A2B]\nREM", MustAsk),
        edit("[missing#1A2B]\nREM", MustAsk),
        edit("[notes#1A2B]\n  MV secret", MustAsk),
        edit("*** Begin Patch\n*** Add File: .env.local\n+a\n*** End Patch", Denied),
        ("edit", json!({"path": ".env", "old_string": "a", "new_string": "b"}), Denied),
        ("edit", json!({"path": "notes", "edits": [{"rename": "secret"}]}), MustAsk),
        ("eval", json!({"language": "py", "code": "print(1)"}), Passes),
        ("hub", json!({"op": "start", "application": "cat", "args": ["secret"]}), MustAsk),
        ("ast_edit", json!({"paths": ["*"]}), MustAsk),
        ("later_tool", json!({"file": ".env"}), Denied),
    ];
    check("omp", "pre-tool-use-shell", &cases);
}

#[test]
fn only_a_person_allows_a_tool_of_oh_my_pis_that_wicket_does_not_know() {
    let mut unknown = payload("pi", "pre-tool-use-shell");
    unknown["tool_name"] = json!("later_tool");
    assert!(call("omp", &unknown, None).1.needs_person);
}

#[test]
fn grok_cannot_turn_its_hooks_off() {
    let files = ["~/.grok/hooks/wicket.json", "~/.grok/disabled-hooks", "~/.grok/requirements.toml"];
    let cases = files.map(|path| ("write", json!({"file_path": path, "content": ""}), Denied));
    check("grok", "pre-tool-use-shell", &cases);
}

#[test]
fn a_fetch_of_geminis_shows_each_address() {
    let mut fetch = payload("gemini", "before-tool-shell");
    let prompt = "Compare https://a.example/1 with https://b.example/2";
    (fetch["tool_name"], fetch["tool_input"]) = (json!("web_fetch"), json!({ "prompt": prompt }));
    let request = call("gemini", &fetch, None).0;
    assert_eq!(request.action, Action::Fetch { url: "https://a.example/1".into() });
    assert!(request.details[0].text.contains("https://b.example/2"));
}

#[test]
fn only_a_persons_words_begin_a_turn() {
    let (began, ended) = (|| RunEvent::TurnBegan("go".into()), || RunEvent::TurnEnded("Finished.".into()));
    for (agent, name, expected) in [
        ("gemini", "before-agent", began()),
        ("gemini", "after-agent", ended()),
        ("grok", "notification-permission-prompt", RunEvent::WaitsAtDesk),
        ("grok", "stop", ended()),
        ("pi", "user-prompt-submit", began()),
        ("pi", "stop", ended()),
        ("qwen", "user-prompt-submit", began()),
        ("qwen", "user-prompt-submit-tool-result", RunEvent::TurnResumed),
        ("qwen", "notification-permission-prompt", RunEvent::WaitsAtDesk),
        ("qwen", "stop", ended()),
    ] {
        let event = adapter(agent).parse_event(&payload(agent, name), None).unwrap().event;
        assert!(matches!(event, Event::Report(event) if event == expected), "{agent} {name}");
    }
}

#[test]
fn no_rule_answers_a_prompt_that_qwens_classifier_raised() {
    let mut asked = payload("qwen", "permission-request-shell");
    assert_eq!(
        printed("qwen", &asked, deny())["hookSpecificOutput"]["decision"],
        json!({"behavior": "deny", "message": "Test \"first\""})
    );
    asked["permission_mode"] = json!("auto");
    assert!(call("qwen", &asked, None).1.needs_person);
}
