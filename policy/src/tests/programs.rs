//! Programs that run other programs.

use super::{World, shell};
use crate::Verdict::{Allow, Ask, Deny};

#[test]
fn no_wrapper_hides_a_command_from_a_deny_rule() {
    let world = World::new();
    let policy = world.parse("allow = ['Bash']\ndeny = ['Bash(bad *)']");
    let wrappers = "env, command, builtin, nohup, noglob, time, exec -a x, nice -5, timeout -k 1 5, stdbuf -o L, xargs, \
        sudo -u x, doas, pkexec, run0, setsid, busybox, caffeinate, unbuffer, chronic, ionice -c 3, strace -f, ltrace, \
        npx -y, bunx, uvx, flock x, flock x -c, taskset 1, chroot ., uv run, poetry run, pipenv run, pipx run, \
        bundle exec, pnpm dlx, npm exec, yarn exec, wicket acp --, watch -n 1, su -c, runuser -c, script -c, eval, \
        trap, sh -c, fish -c, env -S, find -exec";
    let verdict = |command: &str| world.judge(&policy, &shell(command)).verdict;
    for wrapper in wrappers.split(", ") {
        assert_eq!(verdict(&format!("{wrapper} bad")), Deny, "{wrapper}");
    }
    assert_eq!(verdict("alias x=bad"), Deny);
    for command in ["uv add bad", "uv run", "npm test bad", "wicket ask -- bad", "command -v bad"] {
        assert_eq!(verdict(command), Allow, "{command}");
    }
}

#[test]
fn no_rule_allows_a_program_to_run_what_its_options_name() {
    let world = World::new();
    let policy = world.parse("allow = ['Bash', 'Edit']\ndeny = []");
    for (command, expected) in [
        ("git fetch --upload-pack x", Ask),
        ("git rebase -x x", Ask),
        ("git rebase main", Allow),
        ("git clean -x", Allow),
        ("tar xf a.tar -I x", Ask),
        ("tar cf a.tar -C src . -C ../docs .", Ask),
        ("tar cf a.tar -C src .", Allow),
        ("read -r x", Allow),
    ] {
        assert_eq!(world.judge(&policy, &shell(command)).verdict, expected, "{command}");
    }
}
