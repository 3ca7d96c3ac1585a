//! Commands here are only analysed. `shells` alone runs any, and has no program to find but its own stub.

mod always;
mod combining;
mod corpus;
mod denials;
mod file;
mod globs;
mod harm;
mod input;
mod limits;
mod links;
mod offers;
mod programs;
mod repositories;
mod rules;
mod sandbox;
mod scopes;
mod shapes;
mod shells;
mod table;
mod trees;
mod upgrade;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use crate::{
    Analysis, Call, CallContext, DEFAULTS, Judgement, Policy, RuleRoots, Scope, Section, Verdict, add_rules, analyse,
};

const SHOP: Scope = Scope::new("shop", "/shop");

/// A scratch home, with a project at `~/shop`.
struct World {
    _root: TempDir,
    home: PathBuf,
    call_context: CallContext,
    rule_roots: RuleRoots,
}

impl World {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let home = root.path().join("home");
        let call_context = CallContext::new(&home.join("shop"), &home.join("shop"), Some(home.clone()));
        let rule_roots = RuleRoots { user_home: Some(home.clone()), wicket_home: home.join(".wicket") };
        let world = Self { _root: root, home, call_context, rule_roots };
        let files = ".ssh/id_ed25519 dotfiles/aws/credentials .wicket/policy.toml .claude/settings.json notes.txt \
            other/lib.rs shop/.git/HEAD shop/.env shop/.env.example shop/README.md shop/package.json shop/src/main.rs \
            shop/src/lib.rs shop/docs/guide.md shop/deploy/.env.production shop/deploy/run.sh shop/odd/--pre=x \
            shop/.claude/settings.json shop/.github/workflows/ci.yml";
        files.split(' ').for_each(|file| world.write(file, ""));
        world.write("shop/.gitignore", ".env\n.env.production\n/target/\n");
        for (link, target) in [
            (".aws", "dotfiles/aws"),
            ("shop/links/keys", "../../.ssh"),
            ("shop/links/innocent.txt", "../.env"),
            ("shop/links/outside", "../../other"),
            ("shop/links/readme", "../README.md"),
            ("shop/links/dangling", "../../.ssh/authorized_keys"),
            ("shop/links/loop", "loop"),
            ("shop/links/.env.sample", "../.env"),
        ] {
            world.link(link, target);
        }
        world
    }

    fn link(&self, path: &str, target: &str) {
        fs::create_dir_all(self.home.join(path).parent().unwrap()).unwrap();
        symlink(target, self.home.join(path)).unwrap();
    }

    /// `path` is relative to the home.
    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.home.join(path).parent().unwrap()).unwrap();
        fs::write(self.home.join(path), text).unwrap();
    }

    fn parse(&self, text: &str) -> Policy {
        Policy::parse(text.as_bytes(), &self.rule_roots).unwrap()
    }

    /// The defaults, and more.
    fn policy(&self, more: &[(Verdict, &str)]) -> Policy {
        let add = |text: String, (verdict, rule): &(Verdict, &str)| {
            add_rules(&text, Section::All, *verdict, &[(*rule).to_owned()], "desk").unwrap()
        };
        self.parse(&more.iter().fold(DEFAULTS.to_owned(), add))
    }

    #[track_caller]
    fn expect(&self, policy: &Policy, cases: impl IntoIterator<Item = (&'static str, Call)>) {
        let check = |(expected, call): (&str, Call)| {
            let judgement = self.judge(policy, &call);
            let got = outcome(&judgement);
            (got != expected)
                .then(|| format!("{:.150}: {got}, not {expected}. {}", format!("{call:?}"), judgement.reason))
        };
        let wrong: Vec<_> = cases.into_iter().filter_map(check).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    /// As the daemon gets it.
    fn analyse(&self, call: &Call) -> Analysis {
        self.analyse_in(call, &self.call_context)
    }

    fn analyse_in(&self, call: &Call, call_context: &CallContext) -> Analysis {
        let json = serde_json::to_string(&analyse(call, call_context)).unwrap();
        assert!(json.len() < 256 * 1024);
        serde_json::from_str(&json).unwrap()
    }

    fn judge(&self, policy: &Policy, call: &Call) -> Judgement {
        let rules = policy.clone();
        let call_context =
            CallContext { rules: Some(Arc::new(move || Some(rules.clone()))), ..self.call_context.clone() };
        policy.judge(&self.analyse_in(call, &call_context), SHOP)
    }
}

/// A real repository, in which git tracks the files that it does not ignore.
fn track_with_git(root: &Path) {
    let _ = fs::remove_dir_all(root.join(".git"));
    for args in [&["init", "-q"][..], &["add", "."]] {
        let mut git = std::process::Command::new("git");
        git.args(args).current_dir(root).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        assert!(git.status().unwrap().success());
    }
}

/// One with the remote `origin`.
fn make_repository(root: &Path) {
    fs::create_dir_all(root.join(".git/objects")).unwrap();
    fs::create_dir_all(root.join(".git/refs")).unwrap();
    fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    fs::write(root.join(".git/config"), "[remote \"origin\"]\n\turl = https://example.com/shop.git\n").unwrap();
}

/// The files that `git worktree add` writes.
fn make_worktree(root: &Path, top: &Path) {
    let git_folder = root.join(".git/worktrees").join(top.file_name().unwrap());
    fs::create_dir_all(&git_folder).unwrap();
    fs::create_dir_all(top).unwrap();
    fs::write(top.join(".git"), format!("gitdir: {}\n", git_folder.display())).unwrap();
    fs::write(git_folder.join("gitdir"), format!("{}/.git\n", top.display())).unwrap();
    fs::write(git_folder.join("commondir"), "../..\n").unwrap();
    fs::write(git_folder.join("HEAD"), "ref: refs/heads/other\n").unwrap();
}

/// The word that `commands.txt` has for it.
fn outcome(judgement: &Judgement) -> &'static str {
    match judgement {
        Judgement { must_ask: true, .. } => "must",
        Judgement { caught: true, .. } => "catch",
        Judgement { verdict, .. } => verdict.as_str(),
    }
}

fn shell(command: &str) -> Call {
    Call::Shell { command: command.to_owned() }
}

fn read(path: &str) -> Call {
    Call::Read { path: path.into() }
}

fn edit(path: &str) -> Call {
    Call::Edit { writes: vec![path.into()], deletes: Vec::new() }
}

fn fetch(url: &str) -> Call {
    Call::Fetch { url: url.to_owned() }
}

fn tool(name: &str) -> Call {
    Call::tool(name)
}
