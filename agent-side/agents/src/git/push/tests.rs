//! Against real repositories. Where there is a list, git's own dry run says which branches it must be about.

use std::collections::BTreeSet;

use wicket_policy::{Call, CallContext, analyse};

use crate::git::tests::Scratch;

/// `main` is two commits ahead of `origin/main`. `topic` is new, and `old` is only on the remote.
fn clone() -> Scratch {
    let scratch = Scratch::repository();
    scratch.sh("git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main
        git init -q --bare ../fork; git remote add fork ../fork; mkdir src
        git checkout -qb old; git commit -q --allow-empty -m Old; git push -q origin old; git checkout -q main
        git branch -qD old; git checkout -qb topic; echo t > t; git add t; git commit -qm Topic; git checkout -q main
        echo 11 >> a.txt; git commit -qam Second; echo c > b.txt; echo 12 >> a.txt; git commit -qam Third");
    scratch
}

fn preview(scratch: &Scratch, command: &str) -> Option<String> {
    let call_context = CallContext::new(&scratch.work, &scratch.work, Some(scratch.root.clone()));
    super::preview(&scratch.home(), command, &analyse(&Call::Shell { command: command.into() }, &call_context), true)
}

/// On one line, and without hashes.
fn words(scratch: &Scratch, command: &str) -> String {
    let told = preview(scratch, command).unwrap_or_else(|| panic!("{command} has no preview"));
    let is_hash = |word: &&str| word.len() == 7 && crate::git::is_hash(word);
    told.split_whitespace().filter(|word| !is_hash(word)).collect::<Vec<_>>().join(" ")
}

fn check(scratch: &Scratch, arguments: &str, start: &str) {
    let told = words(scratch, &format!("git push {arguments}"));
    assert!(told.starts_with(start), "git push {arguments}: {told}");
    if told.contains("cannot be told") {
        return;
    }
    let rehearsal = scratch.try_sh(&format!("git push --dry-run --porcelain {arguments}"));
    assert_eq!(told.contains("should refuse"), !rehearsal.status.success(), "git push {arguments}: {told}");
    let rehearsed = String::from_utf8_lossy(&rehearsal.stdout).into_owned();
    let changed = rehearsed.lines().filter(|line| !line.starts_with('='));
    let targets = changed.filter_map(|line| line.split('\t').nth(1)?.split_once(":refs/heads/"));
    let places = told.split([' ', ':', ',', '.']).filter(|_| !told.starts_with("Nothing"));
    let named = places.filter_map(|word| word.strip_prefix("origin/").or(word.strip_prefix("fork/")));
    assert_eq!(BTreeSet::from_iter(named), targets.map(|(_, branch)| branch).collect(), "git push {arguments}: {told}");
}

const MAIN: &str = "2 commits to origin/main: Third Second";

#[test]
fn a_push_shows_its_commits_and_a_forced_one_what_it_loses() {
    let scratch = clone();
    let hash = |revision: &str| scratch.sh(&format!("git rev-parse --short {revision}"));
    let (third, second) = (hash("@"), hash("@~"));
    let expected = format!(
        "2 commits to origin/main:\n  {third} Third\n  {second} Second\n\
         2 files changed by the commits sent, +3 -1.\nAll as of the last fetch."
    );
    assert_eq!(preview(&scratch, "git push").unwrap(), expected);

    scratch.sh("git push -q; git reset -q --hard @~; git commit -q --allow-empty -m Other");
    let sent = "1 commit to origin/main: Other";
    check(&scratch, "", &format!("{sent} Git should refuse it, because it lacks 1 commit that origin/main has."));
    check(&scratch, "--force-with-lease=topic", &format!("{sent} Git should refuse"));
    for forced in ["-f", "-uf origin main", "origin +main", "--force-with-lease", "--force-with-lease=main"] {
        check(&scratch, forced, &format!("{sent} It is forced, so origin/main would lose 1 commit: Third"));
    }
    scratch.sh("git push -qf; for n in $(seq 22); do git commit -q --allow-empty -m \"Step $n\"; done");
    assert!(words(&scratch, "git push").ends_with("Step 4 Step 3 and 2 more All as of the last fetch."));
}

#[test]
fn refspecs_and_options_are_read_as_git_reads_them() {
    let scratch = clone();
    scratch.sh("git tag -am One v1 topic");
    let deletion = "Deletes origin/old, and with it 1 commit on no other branch there: Old";
    let tag = "Sets on origin: tag v1. What is there now is not known. That takes 1 commit on no known branch of origin: Topic";
    for (arguments, start) in [
        ("origin HEAD", MAIN),
        ("--no-verify -- origin refs/heads/main", MAIN),
        ("origin :", MAIN),
        ("origin @~:main", "1 commit to origin/main: Second"),
        ("origin origin/main:main", "Nothing: origin/main is up to date."),
        ("-u origin topic", "1 commit to origin/topic, a new branch: Topic"),
        ("origin main:next", "2 commits to origin/next, a new branch: Third Second"),
        ("fork", "3 commits to fork/main, a new branch: Third Second First"),
        ("origin :old", deletion),
        ("origin --delete old", deletion),
        ("--all", &format!("{MAIN} 1 commit to origin/topic")),
        ("origin 'refs/heads/t*:refs/heads/x/t*'", "1 commit to origin/x/topic"),
        ("--mirror", &format!("{deletion} {MAIN} It is forced")),
        ("--tags", tag),
        ("origin v1", tag),
        ("origin tag v1", tag),
        ("origin main --tags", &format!("{MAIN} {tag}")),
        ("origin :refs/tags/v1", "Deletes on origin: tag v1."),
        ("origin HEAD:refs/for/main", "Sets on origin: refs/for/main."),
        ("--prune origin", "This cannot be told, because wicket does not follow the option `--prune`."),
        ("--dry-run --no-dry-run", "This cannot be told"),
        ("origin nothing", "This cannot be told"),
        ("origin @~:next", "This cannot be told"),
        ("../origin main", "This cannot be told, because it goes to no remote"),
    ] {
        check(&scratch, arguments, start);
    }
    let blind = words(&scratch, "git push -f fork");
    assert!(blind.contains("It is forced") && blind.contains("No branch has been fetched from fork"), "{blind}");
    assert_eq!(words(&scratch, "git push -n"), "Nothing. It is a dry run.");
    assert!(words(&scratch, "git push -o -n").starts_with(MAIN));
}

#[test]
fn settings_choose_the_remote_and_the_branch() {
    let scratch = clone();
    scratch.sh("git checkout -q topic; cp .git/config ../config");
    let upstream = "git branch -qu origin/main";
    let (topic, to_main) = ("1 commit to origin/topic, a new branch", "1 commit to origin/main: Topic");
    for (settings, arguments, start) in [
        ("true", "", "Git should refuse this push, because the branch has no upstream."),
        ("git config push.autoSetupRemote true", "", topic),
        ("git config push.default current", "", topic),
        ("git config push.default matching", "", MAIN),
        ("git config push.default nothing", "", "Git should refuse"),
        (upstream, "", "Git should refuse this push, because the branch's upstream has another name."),
        (upstream, "origin topic", topic),
        (&format!("{upstream}; git config push.default upstream"), "", to_main),
        (&format!("{upstream}; git config push.default upstream"), "origin topic", to_main),
        (&format!("{upstream}; git config push.default upstream"), "origin HEAD", topic),
        (&format!("{upstream}; git config push.default upstream"), "origin +topic", topic),
        ("git config remote.pushDefault fork", "", "2 commits to fork/topic"),
        ("git config branch.topic.pushRemote fork", "", "2 commits to fork/topic"),
        ("git config remote.origin.push HEAD:refs/heads/main", "", to_main),
        ("git config remote.origin.push refs/heads/topic:refs/heads/main", "origin topic", "This cannot be told"),
        ("git config remote.origin.mirror true", "", "Deletes origin/old"),
        ("git config -f ../more user.name Bo; git config include.path ../../more", "origin topic", topic),
        ("git config -f ../more push.default matching; git config include.path ../../more", "", "This cannot be told"),
    ] {
        scratch.sh(&format!("cp ../config .git/config; {settings}"));
        check(&scratch, arguments, start);
    }
    scratch.sh("cp ../config .git/config; git config remote.origin.pushurl ../fork; git config push.followTags true");
    let told = words(&scratch, "git push origin main");
    assert!(told.contains("Annotated tags") && told.contains("an address that origin is not fetched from"), "{told}");
}

#[test]
fn a_list_is_shown_only_if_the_rest_of_the_command_cannot_change_it() {
    let scratch = clone();
    scratch.sh("git clone -qb main ../origin ../other; git -C ../other commit -q --allow-empty -m Elsewhere");
    let (other, untold) = ("1 commit to origin/main: Elsewhere", "This cannot be told");
    let commits = "The command commits first, so what it would push cannot be told yet.";
    for (command, start) in [
        ("git status && git add . && git push 2>&1 | tail -3", MAIN),
        ("cd src; git push > ../log && git commit -m Later", MAIN),
        ("timeout 60 git push", MAIN),
        ("/bin/bash -lc 'git --no-pager push'", MAIN),
        ("(cd ../other); git push", MAIN),
        ("cd ../other && git push", other),
        ("git -C .. -C other push", other),
        ("cd src && git -C ~/other push", other),
        ("git add . && git commit -m \"$(cat <<'EOF'\nWords\nEOF\n)\" && git push", commits),
        ("false && cd ../other; git push", untold),
        ("cd .. && git push", untold),
        ("cd \"$PLACE\" && git push", untold),
        ("git push origin $BRANCH", untold),
        ("git checkout topic && git push", "This cannot be told, because the command runs `git checkout` first"),
        ("./release && git push", "This cannot be told, because the command runs `./release` first"),
        ("bash release && git push", untold),
        ("echo x > .git/refs/heads/main; git push", untold),
        ("until git push; do git pull --rebase; done", untold),
        ("git -c push.default=matching push", untold),
        ("GIT_DIR=../other/.git git push", untold),
        ("export GIT_DIR=../other/.git; git push", untold),
        ("sudo git push", untold),
        ("ssh server git push", untold),
        ("echo topic | xargs git push origin", untold),
    ] {
        let told = words(&scratch, command);
        assert!(told.starts_with(start) && told.matches("commits to").count() <= 1, "{command}: {told}");
    }
    assert!(words(&scratch, "git push && git push fork topic").contains("last fetch. 2 commits to fork/topic"));
    for command in ["git stash push", "echo git push", "git commit -m 'git push'", "docker push image", "ls"] {
        assert_eq!(preview(&scratch, command), None, "{command}");
    }
}

#[test]
fn no_remote_is_asked_and_no_program_is_run() {
    let scratch = clone();
    scratch.add_marker();
    scratch.sh("git config remote.origin.receivepack ~/mark; git config remote.origin.uploadpack ~/mark
        git config diff.x.textconv ~/mark; echo '* diff=x' > .gitattributes; cp ~/mark .git/hooks/pre-push");
    assert!(words(&scratch, "git push").starts_with(&format!("{MAIN} 2 files changed")));
    assert!(!scratch.take_mark());
    for control in ["git push --dry-run", "git log -p"] {
        scratch.try_sh(control);
        assert!(scratch.take_mark(), "{control}");
    }
}
