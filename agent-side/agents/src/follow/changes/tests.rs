//! Against real repositories.

mod hostile;

use std::fs;

use wicket_pairing::conversation::{ChangedFile, MAX_CHANGES};

use super::*;
use crate::git::tests::Scratch;

fn begin_in(scratch: &Scratch, folder: &str, earlier: Option<&str>) -> Tracker {
    let home = scratch.home();
    let began_in = scratch.work.join(folder);
    Tracker::begin(home, Source { project: wicket_api::project_of(&began_in), ..Source::default() }, &began_in, earlier)
}

fn begin(scratch: &Scratch) -> Tracker {
    begin_in(scratch, "", None)
}

/// The tracker of the next follower.
fn resume(scratch: &Scratch, earlier: Tracker) -> Tracker {
    let baseline = earlier.baseline().unwrap();
    assert!(baseline.len() < 4096);
    begin_in(scratch, "", Some(&baseline))
}

/// Each file in a few words.
fn outline(changes: &Changes) -> Vec<String> {
    assert_eq!(changes.problem, None);
    let line = |ChangedFile { change, added, removed, is_binary, is_cut }: &ChangedFile| {
        let moved = change.moves_to.as_ref().map(|to| format!(" → {to}")).unwrap_or_default();
        let marks = [(change.creates, " new"), (change.deletes, " gone"), (*is_binary, " binary"), (*is_cut, " cut")];
        let marks: String = marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| *mark).collect();
        format!("{}{moved} +{added} -{removed}{marks}", change.path)
    };
    changes.files.iter().map(line).collect()
}

fn diff<'a>(changes: &'a Changes, path: &str) -> &'a str {
    &changes.files.iter().find(|file| file.change.path == path).unwrap().change.diff
}

fn subjects(changes: &Changes) -> Vec<&str> {
    changes.commits.iter().map(|commit| commit.subject.as_str()).collect()
}

fn problem(mut tracker: Tracker) -> String {
    let changes = tracker.read();
    assert_eq!((changes.files.len(), changes.commits.len()), (0, 0));
    changes.problem.unwrap()
}

#[test]
fn a_runs_changes_are_told_from_what_was_uncommitted_before_it() {
    let scratch = Scratch::repository();
    scratch.sh("echo c > c.txt; echo d > d.txt; echo '*.log' > .gitignore; git add .; git commit -qm Second");
    scratch.sh("echo mine >> b.txt; echo mine >> c.txt; rm d.txt; echo note > note; echo draft > draft; git add note");
    let mut tracker = begin(&scratch);
    assert_eq!(tracker.read(), Changes::default());

    scratch.sh("echo 11 >> a.txt; git commit -qam 'Count on'; echo run >> b.txt; rm draft; touch note");
    scratch.sh("mkdir src; echo new > src/new.rs; echo noise > build.log");
    let changes = tracker.read();
    assert_eq!(outline(&changes), ["a.txt +1 -0", "b.txt +1 -0", "draft +0 -1 gone", "src/new.rs +1 -0 new"]);
    assert_eq!(diff(&changes, "b.txt"), "@@ -1,2 +1,3 @@\n b\n mine\n+run\n");
    assert_eq!(subjects(&changes), ["Count on"]);
    assert_eq!(changes.commits[0].id, scratch.sh("git rev-parse --short HEAD"));

    // The next follower knows which files were uncommitted, but not what they held.
    let mut tracker = resume(&scratch, tracker);
    let changes = tracker.read();
    assert_eq!(outline(&changes), ["a.txt +1 -0", "b.txt +0 -0 cut", "draft +0 -0 gone cut", "src/new.rs +1 -0 new"]);
    assert_eq!(subjects(&changes), ["Count on"]);
    assert_eq!(resume(&scratch, tracker).read(), changes);
}

#[test]
fn discarding_the_users_work_is_a_change_and_so_is_an_edit_that_the_index_hides() {
    let scratch = Scratch::repository();
    scratch.sh("echo mine >> b.txt");
    let mut tracker = begin(&scratch);
    scratch.sh("git checkout -q .; git update-index --assume-unchanged a.txt; echo 11 >> a.txt");
    assert_eq!(outline(&tracker.read()), ["a.txt +1 -0", "b.txt +0 -1"]);
}

#[test]
fn every_kind_of_file_is_listed() {
    let scratch = Scratch::repository();
    scratch.sh(
        "echo '*.bat eol=crlf' > .gitattributes; printf 'a\\r\\nb\\r\\n' > run.bat; mkdir docs; seq 50 60 > docs/x",
    );
    scratch.sh("git add .; git commit -qm Second; mkdir ../outside; echo private > ../outside/x");
    let mut tracker = begin(&scratch);
    scratch.sh("mv a.txt moved.txt; echo 11 >> moved.txt; chmod +x b.txt; printf 'c\\r\\n' >> run.bat; mkfifo pipe");
    scratch.sh("printf 'a\\0b' > image; seq 500000 > huge; seq 20000 > long; rm -r docs; ln -s ../outside docs");
    scratch.sh("echo 1 > '-x \"é\"\n*'; echo 2 > \"$(printf 'z\\377')\"");
    let changes = tracker.read();
    let expected = [
        "-x \"é\"\n* +1 -0 new",
        "a.txt → moved.txt +1 -0",
        "b.txt +0 -0",
        "docs +1 -0 new",
        "docs/x +0 -11 gone",
        "huge +0 -0 new cut",
        "image +0 -0 new binary",
        "long +20000 -0 new cut",
        "run.bat +1 -0",
        "z\u{fffd} +1 -0 new",
    ];
    assert_eq!(outline(&changes), expected);
    assert_eq!(diff(&changes, "b.txt"), "\\ Now executable\n");
    assert_eq!(diff(&changes, "docs"), "@@ -0,0 +1 @@\n+../outside\n\\ A symbolic link\n");
    assert!(diff(&changes, "long").starts_with("@@ -0,0 +1,20000 @@\n+1\n"));
}

#[test]
fn commits_that_a_branch_had_before_are_not_the_runs() {
    let scratch = Scratch::repository();
    scratch.sh("git checkout -qb old; echo old > old; git add .; git commit -qm Old; git checkout -q main");
    let mut tracker = begin(&scratch);
    scratch.sh("git checkout -qb side; git commit -q --allow-empty -m Aside; git checkout -q old");
    scratch.sh("git commit -q --allow-empty -m Draft; git commit -q --allow-empty --amend -m Final");
    let changes = tracker.read();
    assert_eq!(outline(&changes), ["old +1 -0 new"]);
    let mut found = subjects(&changes);
    found.sort_unstable();
    assert_eq!(found, ["Aside", "Final"]);
}

#[test]
fn every_kind_of_repository_is_read() {
    let committed = "git add .; git commit -qm First";
    let kinds = [
        ("true".to_owned(), "", "git init -q;"),
        ("git init -q".into(), "", ""),
        (format!("git init -q --object-format=sha256; touch a; {committed}; git update-index --split-index"), "", ""),
        (
            format!("git init -q --ref-format=reftable || git init -q; touch a; {committed}; git worktree add -q w"),
            "w",
            "",
        ),
        (format!("git init -q; touch a; {committed}; git worktree add -q w; git pack-refs --all"), "w", ""),
        (
            format!(
                "git init -q; mkdir in out; touch in/a out/a; {committed}; git sparse-checkout set --sparse-index in"
            ),
            "",
            "",
        ),
    ];
    for (set_up, folder, first) in kinds {
        let scratch = Scratch::empty();
        scratch.sh(&set_up);
        let mut tracker = begin_in(&scratch, folder, None);
        scratch.sh(&format!("cd ./{folder}; {first} echo 1 > one; git add one; git commit -qm One; echo 2 > two"));
        let changes = tracker.read();
        assert_eq!(outline(&changes), ["one +1 -0 new", "two +1 -0 new"], "{set_up}");
        assert_eq!(subjects(&changes), ["One"], "{set_up}");
    }
}

#[test]
fn a_run_in_a_subfolder_is_given_the_whole_repository_and_its_submodules() {
    let scratch = Scratch::repository();
    scratch.sh("git clone -q . ../library; git submodule -q add ../library lib; git commit -qm Library; mkdir src");
    scratch.sh("echo mine >> lib/b.txt");
    let mut tracker = begin_in(&scratch, "src", None);
    scratch.sh("echo 11 >> a.txt; echo 11 >> lib/a.txt");
    assert_eq!(outline(&tracker.read()), ["a.txt +1 -0", "lib/a.txt +1 -0"]);

    scratch.sh("git -C lib commit -qm Eleven a.txt; git clone -q ../library src/copy");
    let changes = tracker.read();
    assert_eq!(outline(&changes), ["a.txt +1 -0", "lib +1 -1", "lib/a.txt +1 -0", "src/copy +1 -0 new"]);
    assert!(diff(&changes, "lib").ends_with(&format!("+Subproject commit {}\n", scratch.sh("git -C lib rev-parse @"))));
}

#[test]
fn what_cannot_be_told_is_said() {
    let scratch = Scratch::empty();
    scratch.sh("echo mine > a.txt");
    let tracker = begin(&scratch);
    scratch.sh("git init -q; git add .; git commit -qm First");
    assert!(problem(resume(&scratch, tracker)).contains("no git repository"));
    assert!(problem(begin_in(&scratch, "", Some("{"))).contains("cannot be read"));

    let tracker = begin(&scratch);
    scratch.sh("git commit -q --amend -m Other; git reflog expire --expire=now --all; git prune");
    assert!(problem(tracker).contains("no longer in the repository"));

    scratch.sh("for n in $(seq 200); do echo $n > file-$n; done");
    let mut tracker = begin(&scratch);
    assert_eq!(tracker.read(), Changes::default());
    assert!(problem(resume(&scratch, tracker)).contains("too many files"));

    let tracker = begin(&scratch);
    scratch.sh("touch ../wicket/ask.sock; echo run >> a.txt");
    assert!(problem(tracker).contains("rules cannot be read"));
}

#[test]
fn denied_files_are_only_counted_and_secrets_are_masked() {
    let scratch = Scratch::repository();
    let key: String = (0..20).map(|line| format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC{line:032}\n")).collect();
    let key = format!("-----BEGIN PRIVATE KEY-----\n{key}-----END PRIVATE KEY-----\n");
    fs::write(scratch.work.join("key.pem"), key).unwrap();
    scratch.sh("echo plum > .env; echo quince > .env.prod; git add .; git commit -qm Second; echo sloe > .env.local");
    let mut tracker = begin(&scratch);
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    scratch
        .sh("echo medlar >> .env; mv .env.prod notes; echo more >> notes; mv .env.local list; sed -i.log 10d key.pem");
    scratch.sh(&format!("rm key.pem.log; echo 'token = {token}' >> b.txt; git commit -qm 'Use {token}' b.txt"));
    let changes = tracker.read();
    assert_eq!((outline(&changes), changes.hidden_files), (vec!["b.txt +1 -0".into(), "key.pem +0 -1 cut".into()], 3));
    assert_eq!(subjects(&changes), ["Use [masked]"]);

    scratch.sh("echo more >> list");
    for changes in [changes, resume(&scratch, tracker).read()] {
        let json = serde_json::to_string(&changes).unwrap();
        assert!(json.contains("+token = [masked]"));
        for secret in [".env", "plum", "medlar", "quince", "sloe", "MIIE", &token] {
            assert!(!json.contains(secret), "{secret} in {json}");
        }
    }
}

#[test]
fn too_much_is_cut_to_one_message_and_counted() {
    let scratch = Scratch::repository();
    let mut tracker = begin(&scratch);
    scratch.sh("mkdir many; for n in $(seq 520); do echo $n > many/$n; done; echo 11 >> a.txt");
    for number in 0..4 {
        // Each of these bytes takes six in JSON.
        fs::write(scratch.work.join(format!("escapes-{number}")), format!("{}\n", "\x01".repeat(99)).repeat(500))
            .unwrap();
    }
    let commit = "commit refs/heads/main\\ncommitter Ada <a@example.com> 2000000000 +0000\\ndata 1\\nx\\n";
    scratch.sh(&format!(
        "(printf '{commit}from main^0\\n'; for n in $(seq 104); do printf '{commit}'; done) | git fast-import"
    ));
    let changes = tracker.read();
    assert!(serde_json::to_vec(&changes).unwrap().len() <= MAX_CHANGES);
    assert_eq!((changes.files.len(), changes.more_files), (500, 25));
    assert_eq!((changes.commits.len(), changes.more_commits), (100, 5));
    let lines = outline(&changes);
    assert_eq!(
        [&lines[0], &lines[1], &lines[4]],
        ["a.txt +1 -0", "escapes-0 +500 -0 new", "escapes-3 +500 -0 new cut"]
    );
}
