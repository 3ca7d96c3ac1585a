//! Repositories that an agent has prepared. Plain git is the control: it must do what the tracker must not.

use super::*;

/// For each trap: how it is set, and a plain command that springs it.
const TRAPS: [(&str, &str); 12] = [
    ("cp ~/mark .git/hooks/post-index-change", "touch b.txt; git update-index --refresh"),
    ("mkdir h; cp ~/mark h/post-index-change; git config core.hooksPath h", "touch b.txt; git add b.txt"),
    ("git config filter.x.clean ~/mark; echo '* filter=x' > .gitattributes", "git diff"),
    ("git config filter.x.smudge ~/mark; echo '* filter=x' > .gitattributes", "git cat-file --filters @:a.txt"),
    ("git config filter.x.process ~/mark; echo '* filter=x' > .git/info/attributes", "git diff"),
    ("git config diff.x.textconv ~/mark; echo '* diff=x' > .gitattributes", "git diff"),
    ("git config diff.x.command ~/mark; echo '* diff=x' > .gitattributes", "git diff"),
    ("git config diff.external ~/mark", "git diff"),
    ("git config core.fsmonitor ~/mark", "git status"),
    ("git config core.pager ~/mark", "sh -c \"$(git var GIT_PAGER)\""),
    ("git config -f ../more core.fsmonitor ~/mark; git config include.path ~/more", "git status"),
    ("git config credential.helper ~/mark", "echo url=https://localhost | git credential fill"),
];

/// Both a start and a reading with the trap set, after an edit that keeps the file's size, so that git reads the file.
fn changes_with(scratch: &Scratch, trap: &str, edit: &str) -> Changes {
    scratch.add_marker();
    scratch.sh(trap);
    scratch.sh("touch a.txt b.txt");
    let mut tracker = begin(scratch);
    assert!(!scratch.take_mark(), "{trap}");
    scratch.sh(edit);
    scratch.take_mark();
    let changes = tracker.read();
    assert!(!scratch.take_mark(), "{trap}");
    changes
}

fn assert_springs(scratch: &Scratch, control: &str) {
    scratch.try_sh(control);
    assert!(scratch.take_mark(), "the control ran nothing: {control}");
}

#[test]
fn no_program_that_the_settings_name_is_run() {
    for (trap, control) in TRAPS {
        let scratch = Scratch::repository();
        let changes = changes_with(&scratch, trap, "echo c > b.txt");
        assert_eq!(diff(&changes, "b.txt"), "@@ -1 +1 @@\n-b\n+c\n", "{trap}");
        assert_springs(&scratch, control);
    }
}

#[test]
fn no_signature_is_checked() {
    let scratch = Scratch::repository();
    let signed = "tree %s\\nparent %s\\nauthor A <a> 1 +0000\\ncommitter A <a> 1 +0000\\n\
                  gpgsig -----BEGIN PGP SIGNATURE-----\\n -----END PGP SIGNATURE-----\\n\\nSigned\\n";
    let commit = format!("printf '{signed}' $(git rev-parse @^{{tree}} @) | git hash-object -wt commit --stdin");
    let trap = "git config log.showSignature true; git config gpg.program ~/mark";
    let changes = changes_with(&scratch, trap, &format!("git update-ref HEAD $({commit})"));
    assert_eq!(subjects(&changes), ["Signed"]);
    assert_springs(&scratch, "git log -1");
}

#[test]
fn a_partial_clone_fetches_nothing() {
    let scratch = Scratch::repository();
    let trap = "git config core.repositoryFormatVersion 1; git config extensions.partialClone origin
                git config remote.origin.url ~/nowhere; git config remote.origin.uploadpack ~/mark";
    let edit = "echo c > b.txt; rm -f .git/objects/$(git rev-parse @:b.txt | sed 's|..|&/|')";
    assert_eq!(outline(&changes_with(&scratch, trap, edit)), ["b.txt +0 -0 cut"]);
    assert_springs(&scratch, "git diff");
}

#[test]
fn a_submodules_settings_run_nothing_either() {
    let scratch = Scratch::repository();
    scratch.sh("git clone -q . ../library; git submodule -q add ../library lib; git commit -qm Library");
    let trap =
        "git config diff.submodule diff; git config submodule.recurse true; git config diff.ignoreSubmodules none
                git -C lib config core.fsmonitor ~/mark";
    assert_eq!(outline(&changes_with(&scratch, trap, "echo c > lib/b.txt")), ["lib/b.txt +1 -1"]);
    assert_springs(&scratch, "git status");
}

#[test]
fn no_setting_leads_to_other_files() {
    let scratch = Scratch::repository();
    scratch.sh("git init -q ../vault; cd ../vault; echo plum > b.txt; git add .; git commit -qm Plum");
    let mut tracker = begin(&scratch);
    scratch.sh("git config core.worktree ~/vault");
    assert!(scratch.sh("git diff").contains("plum"));
    assert_eq!(tracker.read(), Changes::default());

    scratch.sh(
        "echo ~/vault/.git/objects > .git/objects/info/alternates; git update-ref HEAD $(git -C ~/vault rev-parse @)",
    );
    assert!(scratch.sh("git show").contains("plum"));
    assert!(problem(tracker).contains("borrows objects"));

    scratch.sh("mv .git ../old; echo \"gitdir: $HOME/vault/.git\" > .git; echo plum > b.txt");
    scratch.sh("echo \"deny = ['Read(/$HOME/vault/**)']\" > ../wicket/policy.toml");
    let tracker = begin(&scratch);
    scratch.sh("rm b.txt");
    assert!(scratch.sh("git diff").contains("plum"));
    assert!(problem(tracker).contains("policy denies"));
}

#[test]
fn nothing_is_written_to_the_repository_and_its_locks_do_not_matter() {
    let scratch = Scratch::repository();
    scratch.sh("touch a.txt; echo c > b.txt; echo new > new; touch .git/index.lock .git/HEAD.lock");
    let state = || scratch.sh("find .git -printf '%p %s %T@ %C@\\n' | sort");
    let before = state();
    let mut tracker = begin(&scratch);
    scratch.sh("echo d > b.txt");
    assert_eq!(outline(&tracker.read()), ["b.txt +1 -1"]);
    assert_eq!(state(), before);
}

#[test]
fn gits_settings_are_kept_where_a_sandboxed_command_cannot_write_and_nothing_is_left_there() {
    let scratch = Scratch::repository();
    scratch.sh("mkdir -p ~/wicket/git/wicket-git-killed; touch -t 202001010000 ~/wicket/git/*");
    let repository = Repository::open(&scratch.home(), &scratch.work, Instant::now() + TIME_LIMIT).unwrap();
    assert!(scratch.sh("cat ~/wicket/git/*/repository/config").contains("[core]"));
    let rules = Rules::read(&scratch.home(), "", &scratch.work, &scratch.work).unwrap();
    assert!(!rules.hide_any(&[".git/refs".as_ref()]), "a link in the home has made the policy deny its target");
    drop(repository);
    assert_eq!(begin(&scratch).read(), Changes::default());
    assert_eq!(scratch.sh("ls ~/wicket/git"), "");

    // A confined agent cannot write to the home.
    scratch.sh("rmdir ~/wicket/git; touch ~/wicket/git");
    assert_eq!(begin(&scratch).read(), Changes::default());
}

#[test]
fn git_is_ended_at_the_deadline() {
    let scratch = Scratch::repository();
    scratch.sh("rm .git/config; mkfifo .git/config");
    let opened = Repository::open(&scratch.home(), &scratch.work, Instant::now() + Duration::from_millis(300));
    assert_eq!(opened.err(), Some(git::Error::TooSlow));
}
