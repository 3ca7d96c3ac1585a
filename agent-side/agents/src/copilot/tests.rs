//! With inputs in the shape that Copilot CLI 1.0.102 sends.

mod transcripts;

use std::path::Path;

use wicket_pairing::prompt::Action;

use super::*;

fn analysed(tool: &str, input: Value) -> (Vec<String>, bool) {
    let cwd = Path::new("/p");
    let analysed = tools::call(tool, &input, cwd).analysed(&wicket_api::call_context_of(cwd, cwd));
    (analysed.analysis.outline().map(|(part, _)| part.to_owned()).collect(), analysed.needs_person)
}

#[test]
fn each_tool_is_judged_by_all_that_it_touches() {
    let patch = "*** Begin Patch\n*** Add File: .env\n+x\n*** End Patch";
    for (tool, input, part) in [
        ("apply_patch", json!(patch), "edit .env"),
        ("apply_patch", json!({"input": patch}), "edit .env"),
        ("str_replace_editor", json!({"command": "insert", "path": ".env"}), "edit .env"),
        ("str_replace_editor", json!({"command": "view", "path": ".env"}), "read .env"),
        ("view", json!({"path": "~/../keys/a"}), "read keys/a"),
        ("rg", json!({"pattern": "KEY", "path": ".env"}), "search .env"),
        ("grep", json!({"pattern": "KEY", "paths": "/k"}), "search /k"),
        ("grep", json!({"pattern": "KEY", "paths": ["src", "/k"]}), "search /k"),
        ("grep", json!({"pattern": "KEY", "paths": "src /k"}), "search /k"),
        ("grep", json!({"pattern": "KEY", "paths": []}), "search ."),
        ("glob", json!({"pattern": "/*", "paths": ["src", "/k"]}), "read /k"),
        ("bash", json!({"command": "ls", "mode": "async", "initial_wait": 30, "shellId": "a", "detach": true}), "ls"),
        ("write_bash", json!({"shellId": "a", "input": "cat .env{enter}"}), "cat .env"),
    ] {
        let (parts, needs_person) = analysed(tool, input);
        assert!(parts.iter().any(|it| it == part) && !needs_person, "{tool}: {parts:?}");
    }
}

#[test]
fn an_input_of_another_shape_takes_a_person() {
    for (tool, input) in [
        ("apply_patch", json!({"later": "x"})),
        ("view", json!({"file": ".env"})),
        ("grep", json!({"pattern": "KEY", "paths": [{"path": "/k"}]})),
        ("bash", json!({"command": "ls", "requestSandboxBypass": true})),
        ("edit", json!({"file_path": "/p/a", "diff": "--- a/p/b\n+++ b/p/b\n"})),
    ] {
        assert!(analysed(tool, input).1, "{tool}");
    }
}

#[test]
fn the_prompt_for_a_move_or_a_deletion_is_a_diff_in_which_no_line_passes_for_a_header() {
    let files = |path: &str, diff: &str| {
        let call = tools::call("edit", &json!({"file_path": path, "diff": diff}), Path::new("/p"));
        let Action::Patch { files } = call.request(Path::new("/p")).action else { panic!() };
        Vec::from_iter(files.into_iter().map(|file| (file.path, file.moves_to, file.deletes, file.diff)))
    };
    let moved = files("/p/b", "\nindex 0\n--- a/p/a\n+++ b/p/b\n@@ -1,2 +1,2 @@\n *** Add File: c\n-x\n+y\n");
    assert_eq!(moved, [("/p/a".into(), Some("/p/b".into()), false, "@@ -1,2 +1,2 @@\n@@\n-x\n+y\n".into())]);
    let deleted = files("/p/a", "\n--- a/p/a\n+++ b/dev/null\n@@ -1,1 +0,0 @@\n-x\n\n");
    assert_eq!(deleted, [("/p/a".into(), None, true, "@@ -1,1 +0,0 @@\n-x\n".into())]);
}
