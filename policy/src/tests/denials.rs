//! Denials hold for all that can be read, and what cannot be read does not run unasked.

use super::{SHOP, World, edit, read, shell, tool};
use crate::Verdict::{Allow, Ask, Deny};
use crate::{Call, DEFAULTS};

fn numbered(count: usize, each: &str) -> String {
    (0..count).map(|n| each.replace('#', &n.to_string())).collect()
}

#[test]
fn a_denial_is_found_in_a_command_that_is_malformed_or_past_a_limit() {
    let world = World::new();
    let troubles = [
        "ls )\n".to_owned(),
        "if true; then\n".into(),
        "echo 'open\n".into(),
        "echo \"$(ls\n".into(),
        "ls @(a)\n".into(),
        "echo \u{e000}\n".into(),
        numbered(5, "case a in #) ls;; esac\n"),
        format!("cat > a <<'E'\n{}E\n", "it's text\n".repeat(6600)),
        numbered(210, "echo #\n"),
        numbered(3000, "touch file-#; "),
        format!("touch{}\n", numbered(2500, " file-#")),
        format!("echo {}\n", "{a,b}".repeat(20)),
        format!("{}ls{}\n", "echo $(".repeat(20), ")".repeat(20)),
        format!("python3 -c '{}'\n", "x = 1;".repeat(50_000)),
        format!("cat > a <<'E'\n{}\nE\n", "x".repeat(3_000_000)),
    ];
    let around =
        |trouble: &String| [format!("cat .env\n{trouble}"), format!("{trouble}cd .. && cat \".ssh/id_ed25519\"")];
    let inside = [
        format!("{}cat .env", "env ".repeat(20)),
        format!("{}cat .env{}", "( ".repeat(20), " )".repeat(20)),
        format!("cat{} .env", numbered(2500, " file-#")),
        format!("{}case a in a) cat .env;; esac", numbered(5, "case a in #) ls;; esac; ")),
        "bash -c 'cat .env\nls )'".into(),
        "echo x > .env; ls (".into(),
        "gh auth token; ls '".into(),
    ];
    let commands = troubles.iter().flat_map(around).chain(inside);
    world.expect(&world.policy(&[]), commands.map(|command| ("deny", shell(&command))));
}

#[test]
fn a_denial_follows_names_that_one_command_gives_to_another() {
    let world = World::new();
    world.expect(
        &world.policy(&[]),
        [
            ("deny", shell("cat $(echo ~/.ssh/id_ed25519)")),
            ("deny", shell("head -n 3 README.md \"`printf .env`\"")),
            ("deny", shell("sudo cat $(echo README.md .env)")),
            ("must", shell("cat $(find . -name '.e*')")),
            ("must", shell("cat $(ls -A)")),
            ("must", shell("ls -a | xargs cat")),
            ("must", shell("git add -f . && git diff --cached")),
            ("must", shell("git add --force -A")),
            ("catch", shell("cat $(find . -name '*.md')")),
            ("catch", shell("[ -z $(ls -A) ] && rm a.txt")),
            ("catch", shell("git commit -m \"$(echo Ignore .env)\" && git push")),
        ],
    );
}

#[test]
fn only_what_could_not_be_checked_must_be_asked_about() {
    let world = World::new();
    let many_edits = Call::Edit { writes: (0..300).map(|n| n.to_string().into()).collect(), deletes: Vec::new() };
    world.expect(
        &world.policy(&[]),
        [
            ("must", shell("ls )")),
            ("must", shell(&format!("{}ls", "env ".repeat(20)))),
            ("must", shell(&format!("ls #{}", "x".repeat(1024 * 1024)))),
            ("must", Call::Unread { why: "it is too large".into() }),
            ("catch", shell(&format!("cat > a <<'E'\n{}E\n", "cat .env\n".repeat(9000)))),
            ("catch", shell(&numbered(210, "echo #\n"))),
            ("catch", many_edits.clone()),
            ("catch", shell("cat $FILE")),
        ],
    );
    // Without the rules at hand, nothing says what was in the parts that were left out.
    assert!(world.policy(&[]).judge(&world.analyse(&many_edits), SHOP).must_ask);
}

#[test]
fn no_number_of_other_rules_keeps_a_denial_from_being_checked() {
    let world = World::new();
    let command = format!("python3 -c '{}'; cat .env", "x = 1;".repeat(7000));
    for list in ["allow", "ask", "deny"] {
        let policy =
            world.parse(&format!("{DEFAULTS}\n[fleet.shop]\n{list} = [{}]", numbered(2000, "'Bash(python3 -c #*)', ")));
        world.expect(&policy, [("deny", shell(&command))]);
    }
}

#[test]
fn a_rule_that_was_pasted_from_a_page_means_what_it_looks_like() {
    let world = World::new();
    for (list, rule, call, expected) in [
        (Deny, "Bash(git\u{a0}push\u{a0}*)", shell("git push"), "deny"),
        (Deny, "\u{feff}Bash(git\u{202f}pu\u{200b}sh *)\u{a0}", shell("git push origin"), "deny"),
        (Deny, "Bash(make –j2 —always-make)", shell("make -j2 --always-make"), "deny"),
        (Deny, "Bash(echo “a b”)", shell("echo 'a b'"), "deny"),
        (Deny, "Bash(echo it’s)", shell("echo it’s"), "deny"),
        (Deny, "Read(./my\u{a0}notes/**)", read("my notes/a"), "deny"),
        (Deny, "Read(./my\u{a0}notes/**)", read("my\u{a0}notes/a"), "deny"),
        (Deny, "Read(\u{a0}./docs/** )", read("docs/guide.md"), "deny"),
        (Deny, "Read(*.md)\u{a0}except\u{a0}(a.md,\u{a0}README.md)", read("README.md"), "allow"),
        (Ask, "Bash(ls\u{a0}*)", shell("ls src"), "catch"),
        (Allow, "Bash(npm\u{a0}test)", shell("npm test"), "allow"),
        (Allow, "Edit(./a\u{a0}b)", edit("a b"), "ask"),
    ] {
        world.expect(&world.policy(&[(list, rule)]), [(expected, call)]);
    }
}

#[test]
fn claude_codes_rules_are_taken_and_match() {
    let world = World::new();
    let named =
        |name: &str, subject: &str| Call::Tool { name: name.into(), subject: Some(subject.into()), texts: Vec::new() };
    let powershell = |command: &str| Call::ForeignShell { command: command.into() };
    for (list, rule, call, expected) in [
        (Allow, "Skill(deploy)", named("Skill", "deploy"), "allow"),
        (Allow, "Skill(deploy)", named("Skill", "deploy-all"), "ask"),
        (Allow, "Skill(deploy)", tool("Skill"), "ask"),
        (Allow, "Skill(review:*)", named("Skill", "review"), "allow"),
        (Allow, "Skill", named("Skill", "any"), "allow"),
        (Deny, "SlashCommand(/deploy *)", named("Skill", "Deploy"), "deny"),
        (Deny, "Agent(Explore)", named("Task", "Explore"), "deny"),
        (Deny, "Agent(Explore)", named("Agent", "Plan"), "ask"),
        (Allow, "WebFetch(*)", super::fetch("https://docs.rs"), "allow"),
        (Allow, "WebSearch(*)", tool("WebSearch"), "allow"),
        (Allow, "MultiEdit(src/**)", edit("src/main.rs"), "allow"),
        (Deny, "NotebookEdit(*.ipynb)", edit("a.ipynb"), "deny"),
        (Deny, "Grep(docs/**)", read("docs/guide.md"), "deny"),
        (Deny, "PowerShell(Get-Date *)", powershell("get-date"), "deny"),
        (Allow, "PowerShell", powershell("Get-Date"), "catch"),
    ] {
        world.expect(&world.policy(&[(list, rule)]), [(expected, call)]);
    }
    let search = world.analyse(&read("README.md")).made_by("Grep");
    assert_eq!(world.policy(&[(Deny, "Grep")]).judge(&search, SHOP).verdict, Deny);
    let offered = world.policy(&[]).always(&world.analyse(&named("Skill", "deploy")), SHOP);
    assert_eq!(offered.unwrap(), ["Skill(deploy)"]);
}

#[test]
fn any_tool_is_judged_by_the_paths_and_hosts_that_it_is_given() {
    let world = World::new();
    let given =
        |text: &str| Call::Tool { name: "mcp__fs__get".into(), subject: None, texts: vec!["a".into(), text.into()] };
    let list = |pattern: &str| Call::List { path: ".".into(), pattern: pattern.into() };
    let powershell = |command: &str| Call::ForeignShell { command: command.into() };
    let home = world.home.display();
    world.expect(
        &world.policy(&[(Allow, "mcp__fs"), (Deny, "WebFetch(domain:example.com)")]),
        [
            ("deny", given(".env")),
            ("deny", given("~/.ssh/id_ed25519")),
            ("deny", given("links/innocent.txt")),
            ("deny", given(&format!("file://{home}/%2essh/id_ed25519"))),
            ("deny", given("Look at @~/.ssh/id_ed25519, please")),
            ("deny", given("wss://example.com/feed")),
            ("catch", given("~/.bash_history")),
            ("allow", given("src/main.rs")),
            ("allow", given("Never read .env\nor ~/.ssh")),
            ("deny", list(&format!("{home}/.ssh/*"))),
            ("deny", list("~/.s*/id_*")),
            ("deny", list("{src,../.ssh}/**")),
            ("ask", list("/etc/*")),
            ("allow", list("**/.env*")),
            ("allow", list("src/**/*.rs")),
            ("deny", powershell("Get-Content .env")),
            ("deny", powershell(r"gc -Path $env:USERPROFILE\.ssh\id_ed25519 | Out-String")),
            ("deny", powershell("[IO.File]::ReadAllText('.env')")),
        ],
    );
}

#[test]
fn only_a_rule_that_says_so_lets_a_command_leave_the_sandbox() {
    let world = World::new();
    let outside = |command: &str| Call::Unsandboxed { command: command.into() };
    let policy = world.policy(&[(Allow, "Bash"), (Allow, "Unsandboxed(npm test *)"), (Deny, "Unsandboxed(make *)")]);
    let cases = [
        ("catch", "ls"),
        ("allow", "timeout 9 npm test"),
        ("catch", "npm test; id"),
        ("deny", "cat .env"),
        ("deny", "make"),
    ];
    world.expect(&policy, cases.map(|(expected, command)| (expected, outside(command))));
    world.expect(&policy, [("allow", shell("make"))]);
    assert_eq!(
        policy.always(&world.analyse(&outside("cargo build -q")), SHOP).unwrap(),
        ["Unsandboxed(cargo build *)"]
    );
}

#[test]
fn a_hidden_file_in_the_home_takes_a_rule_that_names_it() {
    let mut world = World::new();
    for (rule, expected) in [("Bash(cat *)", "catch"), ("Bash(cat ~/.vimrc)", "catch"), ("Read(~/.vimrc)", "allow")] {
        world.expect(&world.policy(&[(Allow, rule)]), [(expected, shell("cat ~/.vimrc"))]);
    }
    let policy = world.policy(&[]);
    let offered = policy.always(&world.analyse(&shell("cat ~/.vimrc")), SHOP).unwrap();
    world.expect(&world.policy(&[(Allow, &offered[0])]), [("allow", shell("cat ~/.vimrc"))]);
    for (project, expected) in [(".config/nvim", "allow"), ("", "catch")] {
        (world.call_context.project, world.call_context.cwd) = (world.home.join(project), world.home.join(project));
        world.expect(&policy, [(expected, shell("cat ~/.config/nvim/init.lua"))]);
    }
}

#[test]
fn a_virtualenv_is_no_dotenv_file() {
    let world = World::new();
    for file in ["pyvenv.cfg", "bin/python", "lib/site.py"] {
        world.write(&format!("shop/src/.env/{file}"), "");
    }
    world.write("shop/docs/.envs/production", "");
    world.expect(
        &world.policy(&[]),
        [
            ("allow", shell("cat src/.env/lib/site.py; ls src/.env; grep -r x src")),
            ("ask", shell("source src/.env/bin/activate && src/.env/bin/python -V")),
            ("deny", shell("cat src/.env/.env")),
            ("deny", shell("cat docs/.envs/production")),
            ("deny", shell("python3 -m venv .env2; echo x > .env2")),
        ],
    );
    world.expect(&world.policy(&[(Deny, "Edit(src/.env/**)")]), [("deny", edit("src/.env/lib/site.py"))]);
}
