use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::{claude, codex, opencode};

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    folder
}

fn lines(rules: Result<Vec<AgentRule>, Error>) -> Vec<String> {
    let line = |AgentRule { verdict, rule, is_for_project, left_out }| {
        let (place, why) = (if is_for_project { " here" } else { "" }, left_out.map(|why| format!(" # {why}")));
        format!("{} {rule}{place}{}", verdict.as_str(), why.unwrap_or_default())
    };
    rules.unwrap().into_iter().map(line).collect()
}

#[test]
fn only_patterns_that_leave_the_code_open_count_as_arbitrary_code() {
    let open = "*|* --version|python *|python3.12:*|/usr/bin/python3 -c *|python -m *|py*|node -e:*|node scripts/*|\
                bash -lc 'make && *|. *|sudo *|sudo -E bash *|timeout 60 *|FOO=1 sh *|xargs:*|npx *|npx -y *|npm *|\
                npm exec *|npm --prefix web *|uv run *|uv run python *|python -m uv run *|docker *|docker run alpine *|\
                ssh box *|bun run *|go *|awk *";
    for pattern in open.split('|') {
        assert!(arbitrary_code::is_allowed_by(pattern), "{pattern}");
    }
    let fixed = "python|python tool.py *|python -m pytest:*|node build.js *|npm test *|npm run *|npm test*|npx tsc *|\
                 uv run pytest *|uv sync *|docker ps *|go test *|git *|cargo build:*|timeout 60 make *|sh -c 'ls \\*'";
    for pattern in fixed.split('|') {
        assert!(!arbitrary_code::is_allowed_by(pattern), "{pattern}");
    }
}

#[test]
fn claude_codes_rules_keep_their_place_and_the_unsafe_ones_are_left_out() {
    let token = format!("Bash(curl -H 'Authorization: Bearer ghp_{}' x)", "a1B2".repeat(9));
    let allow = ["Bash(npm test:*)", "Bash", "Bash(python *)", "Write", "Edit(/notes/**)", "Bash(a | b)", &token];
    let user =
        json!({"permissions": {"allow": allow, "ask": ["Bash", "Bash(git push *)"], "deny": ["Read(./key)", "Bash"]}});
    let local = json!({"permissions": {"allow": ["Bash(npm test:*)", "Edit(/src/**)"]}});
    let files = folder(&[
        ("user/settings.json", &format!("\u{feff}{user}")),
        ("shop/.claude/settings.json", " "),
        ("shop/.claude/settings.local.json", &local.to_string()),
    ]);
    let found = lines(claude::import::rules(&files.path().join("user"), &files.path().join("shop")));
    let expected = [
        "allow Bash(npm test:*)",
        "allow Bash # it allows arbitrary code",
        "allow Bash(python *) # it allows arbitrary code",
        "allow Write # it allows edits to files that run later",
        "allow Edit(/notes/**) # its path starts at Claude Code's own folder, and wicket's would start at the project",
        "allow Bash(a | b) # wicket cannot express it: each command is judged by itself, so a rule with `|` would never match",
        &format!("allow {token} # it holds a secret"),
        "ask Bash # it would cancel the allow rules, and wicket asks about the rest anyway",
        "ask Bash(git push *)",
        "deny Read(./key)",
        "deny Bash # it would take this tool away from every agent",
        "allow Edit(/src/**) here",
    ];
    assert_eq!(found, expected);
}

#[test]
fn codexs_prefixes_become_a_rule_for_each_alternative() {
    let text = r#"
        prefix_rule(pattern = ["gh", ["pr", "issue"], "view"])  # prefix_rule(["not", "this"])
        prefix_rule(["git", "push"], "prompt")
        prefix_rule(pattern=["rm", "-rf", "*"], decision="forbidden", justification="No.")
        prefix_rule(pattern=["git", "commit", "-m", "a b"], decision="allow")
        prefix_rule(pattern=["python3"], decision="allow")
        prefix_rule(pattern=["make", TARGET], decision="allow")
        prefix_rule(pattern=["ls"], decision=CHOICE)
    "#;
    let files = folder(&[("rules/default.rules", text), ("rules/notes.txt", "prefix_rule([\"cat\"])")]);
    let expected = [
        "allow Bash(gh pr view *)",
        "allow Bash(gh issue view *)",
        "ask Bash(git push *)",
        r"deny Bash(rm -rf \* *)",
        "allow Bash(git commit -m 'a b' *)",
        "allow Bash(python3 *) # it allows arbitrary code",
        "allow prefix_rule(make …) # it is computed, or has an escape that wicket does not read",
        "ask prefix_rule(ls) # it is computed, or has an escape that wicket does not read",
    ];
    assert_eq!(lines(codex::import::rules(files.path())), expected);
}

#[test]
fn opencodes_later_rules_override_earlier_ones_or_become_their_exceptions() {
    let user = r#"{"permission": { // a comment
        "bash": {"*": "ask", "make test": "allow", "git *": "allow", "git push *": "deny", "git push origin dev": "allow",
                 "make *": "deny", "ls ?": "allow"},
        "read": {"*.pem": "deny", "~/notes/*": "allow"}, "doom_loop": "deny",
    }}"#;
    let files = folder(&[
        ("user/opencode.jsonc", user),
        ("shop/opencode.json", r#"{"permission": {"edit": {"docs/*.md": "allow"}}}"#),
    ]);
    let mut found = lines(opencode::import::rules(&files.path().join("user"), &files.path().join("shop")));
    assert!(found.remove(0).ends_with("wicket asks about the rest anyway"));
    let expected = [
        "allow bash: make test # a later rule overrides it",
        "allow Bash(git *)",
        "deny Bash(git push *) except (git push origin dev)",
        "allow Bash(git push origin dev)",
        "deny Bash(make *)",
        "allow bash: ls ? # wicket cannot express its pattern",
        "deny Read(**/*.pem)",
        "allow Read(~/notes/**)",
        "deny doom_loop: * # wicket has no such rule",
        "allow Edit(./docs/**/*.md) here",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_file_that_cannot_be_read_ends_the_import() {
    let files = folder(&[
        ("settings.json", r#"{"permissions": {"allow": ["Bash(git *)"], "deny": "Bash(git push *)"}}"#),
        ("opencode.json", r#"{"permission": {"bash": {"git *": "allow", "git push *": "never"}}}"#),
        ("rules/default.rules", "p\0r\0"),
    ]);
    let (folder, nowhere) = (files.path(), Path::new("/nonexistent"));
    for (result, cause) in [
        (claude::import::rules(folder, nowhere), "expected a sequence"),
        (opencode::import::rules(folder, nowhere), "must be \"allow\", \"ask\" or \"deny\""),
        (codex::import::rules(folder), "not UTF-8"),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
