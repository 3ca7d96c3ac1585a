use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;
use wicket_pairing::sandbox::LaunchId;

use super::*;

fn git(folder: &Path, arguments: &[&str]) {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output =
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn repository() -> (TempDir, StartOrder) {
    let scratch = TempDir::new().unwrap();
    let project = scratch.path().canonicalize().unwrap().join("shop");
    fs::create_dir(&project).unwrap();
    git(&project, &["init", "--quiet"]);
    let order = StartOrder {
        launch: LaunchId([0xab; 9]),
        project,
        agent: "claude".into(),
        model: None,
        worktree: true,
        task: "Mend it".into(),
        resume: None,
        resume_in: None,
    };
    (scratch, order)
}

fn commit(project: &Path) {
    fs::write(project.join("cart.txt"), "apples\n").unwrap();
    fs::write(project.join(".gitattributes"), "*.txt filter=a=b\n").unwrap();
    git(project, &["add", "."]);
    git(project, &["commit", "--quiet", "--message", "First"]);
}

#[test]
fn a_worktree_is_checked_out_without_the_repositorys_hooks_filters_or_monitor() {
    let (scratch, order) = repository();
    let (project, mark) = (&order.project, scratch.path().join("ran"));
    commit(project);
    let script = project.join(".git/hooks/post-checkout");
    fs::write(&script, format!("#!/bin/sh\necho >> {}\nexit 0\n", mark.display())).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    for hook in ["reference-transaction", "post-index-change"] {
        fs::copy(&script, script.with_file_name(hook)).unwrap();
    }
    let script = script.to_str().unwrap();
    for (key, value) in [("filter.a=b.smudge", script), ("filter.a=b.required", "true"), ("core.fsmonitor", script)] {
        git(project, &["config", key, value]);
    }

    let folder = folder_for(&order).unwrap();
    assert_eq!(folder, project.with_file_name("shop.worktrees").join("phone-abababab"));
    assert_eq!(fs::read_to_string(folder.join("cart.txt")).unwrap(), "apples\n");
    assert_eq!(wicket_api::project::branch_of(&folder).unwrap(), "phone-abababab");
    assert_eq!(Path::new(&project_of(&folder)), project);
    assert!(!mark.exists());

    git(project, &["config", "filter.a=b.clean", "cat"]);
    git(project, &["worktree", "add", "--quiet", "../plain"]);
    assert!(mark.exists(), "plain git runs them");
}

#[test]
fn a_worktree_needs_a_commit_and_a_real_folder_beside_the_project() {
    let (scratch, order) = repository();
    assert!(folder_for(&order).unwrap_err().contains("has no commit"));
    commit(&order.project);
    std::os::unix::fs::symlink(scratch.path(), scratch.path().join("shop.worktrees")).unwrap();
    assert!(folder_for(&order).unwrap_err().contains("Cannot make the folder"));
}

#[test]
fn a_run_is_resumed_only_in_its_project_or_a_worktree_of_it() {
    let (scratch, order) = repository();
    commit(&order.project);
    let worktree = folder_for(&order).unwrap();
    std::os::unix::fs::symlink(scratch.path(), order.project.join("out")).unwrap();
    let resumed_in = |folder: &Path| folder_for(&StartOrder { resume_in: Some(folder.into()), ..order.clone() }).ok();

    for inside in [&order.project, &worktree] {
        assert_eq!(resumed_in(inside).as_ref(), Some(inside));
    }
    for outside in ["..", "out", "missing"] {
        assert_eq!(resumed_in(&order.project.join(outside)), None);
    }
}

#[test]
fn a_project_that_has_become_a_link_is_not_started() {
    let (scratch, order) = repository();
    fs::rename(&order.project, scratch.path().join("other")).unwrap();
    std::os::unix::fs::symlink("other", &order.project).unwrap();
    assert!(folder_for(&StartOrder { worktree: false, ..order }).unwrap_err().contains("moved or removed"));
}

#[test]
fn a_failure_names_variables_and_shows_none_of_their_values() {
    let variables = [("HOME", "/home/ada"), ("PATH", "/home/ada/bin:/bin"), ("KEY", "plain-words"), ("LANG", "C")];
    let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
    let text = "Cannot use plain-words in /home/ada/shop with /home/ada/bin:/bin".into();
    assert_eq!(without_values(text, variables), "Cannot use $KEY in $HOME/shop with $PATH");
}
