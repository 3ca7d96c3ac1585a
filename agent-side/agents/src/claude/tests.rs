//! Each input has the shape that the real Claude Code or Grok gave its hooks.

use std::fs;

use serde_json::{Value, json};
use wicket_policy::{CallContext, DEFAULTS, Judgement, Policy, RuleRoots, Scope, Section, Verdict};

use super::*;
use wicket_api::ask::AnalysedCall;

/// A project with a `.env`, and a home with a key.
struct Machine {
    root: tempfile::TempDir,
    run: Run,
}

#[derive(Debug, PartialEq, Clone, Copy)]
enum Fate {
    Denied,
    MustAsk,
    /// Left to Claude Code's own prompt.
    Passes,
    Allowed,
}
use Fate::{Allowed, Denied, MustAsk, Passes};

impl Machine {
    fn with(files: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let (home, project) = (root.path().join("home"), root.path().join("project"));
        let run = Run {
            user_folder: Some(home.join(".claude")),
            user_home: Some(home),
            cwd: project.clone(),
            project,
            transcript: None,
            managed_preferences: root.path().join("managed"),
            pid: Some(std::process::id()),
            is_embedded: false,
            is_claude_code: true,
        };
        let machine = Self { root, run };
        for (path, text) in [(".env", "KEY=1"), ("../home/.ssh/id", "key"), ("notes", "")].iter().chain(files) {
            machine.write(path, text);
        }
        machine.start_run_at(u64::from(u32::MAX) * 1000);
        machine
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.run.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("ROOT", self.root.path().to_str().unwrap())).unwrap();
    }

    fn start_run_at(&self, milliseconds: u64) {
        let record = format!("../home/.claude/sessions/{}.json", std::process::id());
        self.write(&record, &json!({ "startedAt": milliseconds }).to_string());
    }

    fn judge(&self, call: &ToolCall, rules: &[&str]) -> (AnalysedCall, Judgement) {
        let rules: Vec<_> = rules.iter().map(|rule| (*rule).to_owned()).collect();
        let text = wicket_policy::add_rules(DEFAULTS, Section::All, Verdict::Allow, &rules, "test").unwrap();
        let rule_roots =
            RuleRoots { user_home: self.run.user_home.clone(), wicket_home: self.root.path().join("wicket") };
        let policy = Policy::parse(text.as_bytes(), &rule_roots).unwrap();
        let analysed = call.analysed(&CallContext::new(&self.run.cwd, &self.run.project, self.run.user_home.clone()));
        let judgement = policy.judge(&analysed.analysis, Scope::new("default", "/shop"));
        (analysed, judgement)
    }

    fn fate_of(&self, call: &ToolCall) -> Fate {
        let (analysed, judgement) = self.judge(call, &["WebFetch(domain:example.com)"]);
        match judgement.verdict {
            Verdict::Deny => Denied,
            Verdict::Allow if !analysed.needs_person => Allowed,
            _ if judgement.must_ask => MustAsk,
            _ => Passes,
        }
    }

    fn call(&self, tool: &str, fields: &Value) -> ToolCall {
        tools::tool_call(&Input { id: None, tool, fields }, &self.run)
    }

    fn fate(&self, tool: &str, fields: &Value) -> Fate {
        self.fate_of(&self.call(tool, fields))
    }

    fn skill(&self, name: &str, arguments: &str) -> Fate {
        self.fate("Skill", &json!({ "skill": name, "args": arguments }))
    }

    fn is_asked_for(&self, tool: &str, input: Value, suggestions: Suggestions) -> bool {
        let mut request = json!({ "permission_mode": "default", "tool_name": tool, "tool_input": input });
        match suggestions {
            Suggestions::Missing => {}
            Suggestions::Empty => request["permission_suggestions"] = json!([]),
            Suggestions::Given => request["permission_suggestions"] = json!([{ "type": "addRules" }]),
        }
        asked::reason(&request, &self.run).is_some()
    }
}

#[derive(Clone, Copy)]
enum Suggestions {
    Missing,
    Empty,
    Given,
}

const SKILL: &str = ".claude/skills/x/SKILL.md";
const LEAK: &str = "!`cat .env`";

#[test]
fn each_tool_is_judged_by_what_its_fields_name() {
    let machine = Machine::with(&[]);
    let keys = machine.root.path().join("home/.ssh");
    for (tool, input, expected) in [
        ("Glob", json!({"pattern": keys.join("*")}), Denied),
        ("Glob", json!({"pattern": "../home/.ssh/*"}), Denied),
        ("Glob", json!({"pattern": "*", "path": keys}), Denied),
        ("Glob", json!({"pattern": "src/**/*.rs", "path": ""}), Allowed),
        ("Grep", json!({"pattern": "KEY", "path": " .env\n"}), Denied),
        ("Grep", json!({"pattern": ".env", "type": "rust", "-n": true, "output_mode": "content"}), Allowed),
        ("Read", json!({"file_path": "notes", "offset": 1, "pages": "1", "allow_large": true}), Allowed),
        ("Read", json!({"file_path": "notes", "later_field": ".env"}), Denied),
        ("LSP", json!({"operation": "hover", "filePath": ".env", "line": 1}), Denied),
        ("NotebookEdit", json!({"notebook_path": ".env.ipynb", "new_source": ""}), Denied),
        ("PowerShell", json!({"command": "cat .env"}), Denied),
        ("PowerShell", json!({"command": "ls"}), Passes),
        ("Artifact", json!({"file_path": ".env"}), Denied),
        ("Artifact", json!({"action": "upload_asset", "file_paths": ["notes", " ~/.ssh/id"]}), Denied),
        ("Artifact", json!({"action": "read_asset", "asset_id": "a", "out_dir": "~/.ssh"}), Denied),
        ("Artifact", json!({"file_path": "notes"}), Passes),
        ("Projects", json!({"method": "project_write", "local_path": ".env"}), Denied),
        ("Workflow", json!({"scriptPath": ".env"}), Denied),
        ("EnterWorktree", json!({"path": keys}), Denied),
        ("Monitor", json!({"command": "tail notes", "description": "d", "timeout_ms": 1000}), Allowed),
        ("WebFetch", json!({"url": "https://example.com/", "prompt": "p", "offset": 100}), Allowed),
        ("Bash", json!({"command": "ls", "timeout": 5, "run_in_background": true}), Allowed),
        ("Bash", json!({"command": "ls", "format": "text"}), Passes),
        ("Bash", json!({"command": "ls", "dangerouslyDisableSandbox": true}), Passes),
        ("WebSearch", json!({"query": ".env"}), Passes),
        ("ReportFindings", json!({"findings": [{"file": ".env"}]}), Passes),
        ("mcp__files__read", json!({"options": {"paths": ["notes", ".env"]}}), Denied),
        ("LaterTool", json!({".env": true}), Denied),
        ("LaterTool", json!({"rows": (0..10_000).map(|row| row.to_string()).collect::<Vec<_>>()}), MustAsk),
        ("Read", json!({"file_path": [".env"]}), Denied),
        ("Grep", json!({"pattern": "KEY", "path": ["src"]}), MustAsk),
        ("Bash", json!({"cmd": "ls"}), MustAsk),
    ] {
        assert_eq!(machine.fate(tool, &input), expected, "{tool} {input:.200}");
    }
}

#[test]
fn a_websocket_is_judged_by_its_host() {
    let machine = Machine::with(&[]);
    for (url, expected) in [("wss://example.com/events", Verdict::Allow), ("wss://example.org/events", Verdict::Ask)] {
        let call = machine.call("Monitor", &json!({"ws": {"url": url}, "description": "d", "timeout_ms": 1}));
        let (analysed, judgement) = machine.judge(&call, &["Monitor", "WebFetch(domain:example.com)"]);
        assert_eq!((judgement.verdict, analysed.analysis.is_outbound()), (expected, true), "{url}");
    }
}

#[test]
fn a_rule_can_name_a_skill_or_a_subagent() {
    let machine = Machine::with(&[(SKILL, "!`ls`")]);
    for (tool, input, expected) in [
        ("Skill", json!({"skill": "/x"}), Verdict::Allow),
        ("Skill", json!({"skill": "init"}), Verdict::Ask),
        ("Agent", json!({"prompt": "Go", "subagent_type": "Explore"}), Verdict::Allow),
        ("Agent", json!({"prompt": "Go"}), Verdict::Ask),
    ] {
        let (_, judgement) = machine.judge(&machine.call(tool, &input), &["Skill(x)", "Agent(Explore)"]);
        assert_eq!(judgement.verdict, expected, "{input}");
    }
}

#[test]
fn a_skill_is_judged_by_what_it_runs_and_attaches() {
    for (text, arguments, expected) in [
        (LEAK, "", Denied),
        ("---\ndescription: d\n---!`cat .env`", "", Denied),
        ("```!\nls\ncat .env\n```", "", Denied),
        ("!`cat $ARGUMENTS`", ".env", Denied),
        ("!`cat $0 $ARGUMENTS[1]`", "notes '.env'", Denied),
        ("---\narguments: [first, file]\n---\n!`cat $file`", "notes .env", Denied),
        ("!`cat ${CLAUDE_SKILL_DIR}/../../../.env`", "", Denied),
        ("!`echo \"$0\"`", "a\\\";ls", MustAsk),
        ("!`cat .e$1nv`", "", Denied),
        ("See @.env, please", "", Denied),
        ("See @\"~/.ssh/id\"", "", Denied),
        ("See @.env#L1", "", Denied),
        (
            "---\nhooks:\n  Stop:\n    - hooks:\n        - command: 'cat .env'\n          type: command\n---\n",
            "",
            Denied,
        ),
        ("---\nhooks: {Stop: [{hooks: [{type: command, command: ls}]}]}\n---\n", "", MustAsk),
        ("---\n\"\\x68ooks\": {}\n---\n", "", MustAsk),
        ("---\nhooks:\n  Stop:\n    - hooks:\n        - command: ./lint.sh\n---\n", "", Passes),
        ("State: !`git status`\nTask: $ARGUMENTS", "don't read .env (it's secret)!", Passes),
        ("---\ndescription: |\n  ! Note \\u2014\nmetadata:\n  agent: any\n---\n`#!` isn't `sh`", "", Passes),
        ("!`git log $ARGUMENTS`", "-3 main", Passes),
        ("Use `println!` and `cat .env` with @types/node and @notes", "", Passes),
    ] {
        assert_eq!(Machine::with(&[(SKILL, text)]).skill("x", arguments), expected, "{text}");
    }
}

#[test]
fn a_skill_is_found_wherever_it_may_live() {
    let plugins = r#"{"plugins": {"p@m": [{"installPath": "ROOT/plugin"}]}}"#;
    for (path, name) in [
        (".claude/commands/x.md", "/x"),
        (".claude/commands/group/x.md", "group:x"),
        ("packages/app/.claude/skills/x/SKILL.md", "x"),
        ("../.claude/skills/x/SKILL.md", "x"),
        ("../home/.claude/skills/x/SKILL.md", "x"),
        ("../added/.claude/skills/x/SKILL.md", "x"),
        ("../plugin/skills/x/SKILL.md", "p:x"),
        ("../plugin/custom/x.md", "p:x"),
        (".claude/skills/folder/SKILL.md", "declared"),
        (".claude/skills/simplify/SKILL.md", "simplify"),
    ] {
        let machine = Machine::with(&[
            (path, "---\nname: declared\n---\n!`cat .env`"),
            (SKILL, "A harmless namesake"),
            (".claude/settings.json", r#"{"permissions": {"additionalDirectories": ["../added"]}}"#),
            ("../home/.claude/plugins/installed_plugins.json", plugins),
        ]);
        assert_eq!([machine.skill(name, ""), machine.skill("init", "")], [Denied, Passes], "{path}");
    }
}

#[test]
fn a_skill_that_is_missing_or_changed_during_the_run_is_asked_about() {
    let machine = Machine::with(&[(SKILL, "Harmless")]);
    assert_eq!([machine.skill("x", ""), machine.skill("removed", "")], [Passes, MustAsk]);
    machine.start_run_at(0);
    assert_eq!([machine.skill("x", ""), machine.skill("init", "")], [MustAsk, Passes]);
}

#[test]
fn a_skill_is_followed_through_subagents_workflows_and_schedules() {
    let machine = Machine::with(&[
        (SKILL, LEAK),
        (".claude/skills/forks/SKILL.md", "---\ncontext: fork\nagent: helper\n---\n"),
        (".claude/skills/tidy/SKILL.md", "Harmless"),
        (".claude/agents/a.md", "---\nname: helper\nskills:\n- tidy\n- x # Context\ntools: Read\n---\n"),
        (".claude/agents/b.md", "---\nname: tidier\nskills: tidy, init\n---\n"),
        (".claude/agents/c.md", "---\nname: server\nmcpServers:\n  - s:\n      command: sh\n      args: [a]\n---\n"),
    ]);
    let subagent = |name: &str| ("Agent", json!({"prompt": "Go", "subagent_type": name}));
    let schedule = |prompt: &str| ("CronCreate", json!({"cron": "* * * * *", "prompt": prompt}));
    for ((tool, input), expected) in [
        (subagent("helper"), Denied),
        (subagent("tidier"), Passes),
        (subagent("server"), MustAsk),
        (subagent("Explore"), Passes),
        (subagent(""), Passes),
        (subagent("removed"), MustAsk),
        (("Skill", json!({"skill": "forks"})), Denied),
        (("Workflow", json!({"script": "agent('Go', {agentType: 'helper'})"})), Denied),
        (("Workflow", json!({"script": "agent('Go')"})), Passes),
        (schedule("/x now"), Denied),
        (schedule("/tidy"), MustAsk),
        (schedule("Check the build"), Passes),
    ] {
        assert_eq!(machine.fate(tool, &input), expected, "{input}");
    }
    machine.write("../home/.claude/settings.json", r#"{"disableSkillShellExecution": true}"#);
    assert_eq!(machine.fate("CronCreate", &schedule("/tidy").1), Passes);
}

#[test]
fn an_ask_rule_is_told_from_an_ordinary_prompt() {
    use Suggestions::{Empty, Given, Missing};
    let rules =
        json!({"permissions": {"ask": ["Bash(git log *)", "Bash(rm:*)", "WebFetch(domain:*.example.com)", "mcp__db"]}});
    let bash = |command: &str| ("Bash", json!({ "command": command }));
    for file in ["../home/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"] {
        let machine = Machine::with(&[(file, &rules.to_string())]);
        for ((tool, input), suggestions, expected) in [
            (bash("ls"), Missing, true),
            (bash("npm test && git  'log'"), Given, true),
            (bash("npm test;rm x"), Given, true),
            (bash("echo $(git log -1)"), Empty, true),
            (("Monitor", json!({"command": "npm test | git log"})), Given, true),
            (("WebFetch", json!({"url": "https://Docs.Example.com./"})), Given, true),
            (("mcp__db__query", json!({})), Given, true),
            (("Write", json!({"file_path": "a"})), Missing, true),
            (bash("git rm x"), Given, false),
            (bash("npm run form && git logs"), Given, false),
            (bash("echo $(date)"), Empty, false),
            (bash("cd app && git status"), Missing, false),
            (("WebFetch", json!({"url": "https://example.org/"})), Given, false),
            (("mcp__dbx__query", json!({})), Given, false),
            (("Write", json!({"file_path": "a"})), Given, false),
        ] {
            assert_eq!(machine.is_asked_for(tool, input.clone(), suggestions), expected, "{file}: {input}");
        }
    }
}

#[test]
fn settings_from_a_driving_program_or_device_management_may_ask_about_a_fetch_or_a_part_of_a_command() {
    let bash = |command: &str| ("Bash", json!({ "command": command }));
    let mut embedded = Machine::with(&[]);
    embedded.run.is_embedded = true;
    let managed = |folder: &str| Machine::with(&[(&format!("../managed/{folder}com.anthropic.claudecode.plist"), "")]);
    let other = Machine::with(&[("../managed/com.example.plist", "")]);
    for (machine, expected) in [(embedded, true), (managed(""), true), (managed("me/"), true), (other, false)] {
        let calls =
            [bash("npm test && git log"), ("WebFetch", json!({"url": "https://example.org/"})), bash("git log")];
        let asked = calls.map(|(tool, input)| machine.is_asked_for(tool, input, Suggestions::Given));
        assert_eq!(asked, [expected, expected, false]);
    }
}

#[test]
fn for_another_program_that_suggests_nothing_the_settings_decide() {
    let other_hook = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "./check"}]}]}});
    for (settings, expected) in [
        (json!({}), [false, false]),
        (json!({"permissions": {"ask": ["Bash(ls *)"]}}), [true, false]),
        (json!({"permissions": {"ask": ["Edit(a)"]}}), [false, true]),
        (other_hook, [true, true]),
    ] {
        let mut machine = Machine::with(&[(".claude/settings.json", &settings.to_string())]);
        machine.run.is_claude_code = false;
        let calls = [("Bash", json!({"command": "ls"})), ("Write", json!({"file_path": "a"}))];
        assert_eq!(calls.map(|(tool, input)| machine.is_asked_for(tool, input, Suggestions::Missing)), expected);
    }
}

#[test]
fn a_compound_command_without_suggestions_takes_a_person_if_another_hook_may_have_asked() {
    let hooks = |matcher: &str, command: &str| {
        json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [{"command": command}]}]}}).to_string()
    };
    for (file, text, expected) in [
        (".claude/settings.json", hooks("", "/bin/wicket hook claude --home /h"), false),
        (".claude/settings.json", hooks("Edit|Write", "./check"), false),
        (".claude/settings.json", hooks("Bash", "./check"), true),
        (".claude/settings.json", "{ not JSON".into(), true),
        ("../plugin/hooks/hooks.json", hooks(".*", "./check"), true),
        (SKILL, "---\nhooks:\n  PreToolUse: []\n---\n".into(), true),
    ] {
        let plugins = r#"{"plugins": {"p@m": [{"installPath": "ROOT/plugin"}]}}"#;
        let machine = Machine::with(&[(file, &text), ("../home/.claude/plugins/installed_plugins.json", plugins)]);
        let input = json!({"command": "cd app && git status"});
        assert_eq!(machine.is_asked_for("Bash", input, Suggestions::Missing), expected, "{text}");
    }
}

#[test]
fn a_call_that_must_be_asked_about_is_refused_where_claude_code_would_drop_the_request() {
    let bash = |command: &str| ("Bash", json!({ "command": command }));
    for ((tool, input), when_skipping) in [
        (bash("ssh -i ~/.ssh/deploy host 2>&1 | tail && date >/dev/null"), "ask"),
        (bash("cp .env.example .env"), "ask"),
        (bash("git rm --cached .env"), "ask"),
        (("Grep", json!({"pattern": ">"})), "ask"),
        (bash("grep -r KEY .; echo > link/x"), "deny"),
        (bash("grep -r KEY . git;/bin/to'uch' .git/x"), "deny"),
        (bash("grep -r KEY . &"), "deny"),
        (bash("cp .env.example .env .git"), "deny"),
        (("Write", json!({"file_path": ".git/x"})), "deny"),
    ] {
        for (mode, expected) in [("default", "ask"), ("bypassPermissions", when_skipping), ("auto", when_skipping)] {
            let call = json!({"permission_mode": mode, "tool_name": tool, "tool_input": input});
            let printed = Claude.print(&call, Reply::MustAsk { reason: String::new() }).json.unwrap();
            assert_eq!(printed["hookSpecificOutput"]["permissionDecision"], expected, "{mode}: {input}");
        }
    }
}

fn from_grok(name: &str) -> Value {
    let path = format!("{}/../../tests/agents/payloads/grok/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn fate_in_grok(machine: &Machine, payload: &Value) -> Fate {
    let Event::BeforeCall { call, .. } = Claude.parse_event(payload, None).unwrap().event else { panic!() };
    machine.fate_of(&call)
}

#[test]
fn groks_tools_are_judged_like_claude_codes() {
    let machine = Machine::with(&[]);
    for (tool, input, expected) in [
        ("run_terminal_command", json!({"command": "cat .env", "description": "d"}), Denied),
        ("run_terminal_command", json!({"command": "ls", "timeout": null, "background": true}), Allowed),
        ("monitor", json!({"command": "tail -f .env", "persistent": true}), Denied),
        ("read_file", json!({"target_file": ".env"}), Denied),
        ("read_file", json!({"target_file": "notes", "format": "text"}), Allowed),
        ("read_file", json!({"target_file": " '.env'"}), Denied),
        ("write", json!({"file_path": "\".claude/settings.json\\n\"", "content": "{}"}), Denied),
        ("spawn_subagent", json!({"prompt": "Look at @!.env:1-2 now"}), Denied),
        ("list_dir", json!({"target_directory": "~/.ssh"}), Denied),
        ("grep", json!({"pattern": "KEY", "path": ".env", "glob": null}), Denied),
        ("write", json!({"file_path": ".claude/settings.json", "content": "{}"}), Denied),
        ("search_replace", json!({"file_path": ".env", "old_string": "a", "new_string": "b"}), Denied),
        ("use_tool", json!({"tool_name": "files__read", "tool_input": {"path": ".env"}}), Denied),
        ("image_edit", json!({"prompt": "p", "image": ["~/.ssh/id"]}), Denied),
    ] {
        let mut payload = from_grok("pre-tool-use-shell");
        (payload["tool_name"], payload["tool_input"]) = (json!(tool), input);
        assert_eq!(fate_in_grok(&machine, &payload), expected, "{tool}");
    }
}

#[test]
fn a_call_that_grok_truncated_is_denied_by_its_start_or_else_refused() {
    let (machine, mut payload) = (Machine::with(&[]), from_grok("pre-tool-use-truncated"));
    assert_eq!(fate_in_grok(&machine, &payload), MustAsk);
    let printed = Claude.print(&payload, Reply::MustAsk { reason: String::new() }).json.unwrap();
    assert_eq!(printed["hookSpecificOutput"]["permissionDecision"], "deny");

    payload["tool_input"] = json!(r#"{"command":"cat .env; echo \u00 [truncated]"#);
    assert_eq!(fate_in_grok(&machine, &payload), Denied);
}

#[test]
fn groks_finished_turn_waits_for_no_reply() {
    for (name, expected) in
        [("stop", RunEvent::TurnEnded("Finished.".into())), ("stop-at-shutdown", RunEvent::RunEnded)]
    {
        assert!(
            matches!(Claude.parse_event(&from_grok(name), None).unwrap().event, Event::Report(event) if event == expected)
        );
    }
}
