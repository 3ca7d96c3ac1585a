//! Everyday shapes of command that rules can allow, each beside the hostile ones that look like it.

use super::{World, shell, track_with_git};
use crate::Call;
use crate::Verdict::Allow;

#[track_caller]
fn expect(world: &World, rules: &[&str], rows: &'static str) {
    let policy = world.policy(&rules.iter().map(|rule| (Allow, *rule)).collect::<Vec<_>>());
    let rows = rows.lines().map(str::trim).filter_map(|row| row.split_once(' '));
    world.expect(&policy, rows.map(|(outcome, command)| (outcome, shell(command.trim()))));
}

#[test]
fn a_variable_counts_as_its_value_where_that_is_certain() {
    let rows = r#"
        allow f=README.md; cat "$f"
        allow d=src && ls $d && cat "${d}/lib.rs"
        allow DIR=src; ls "$DIR"
        allow f=.env; f=README.md; cat $f
        allow d=~/shop/src; ls $d
        allow t=unit; npm test $t
        deny  f=README.md; f=.env; cat $f
        deny  f=.e; g=${f}nv; cat $g
        deny  f=README.md; true && f=.env; cat $f
        deny  f=.env; false && f=README.md; cat $f
        deny  f=.env; (f=README.md); cat $f
        deny  f=README.md; while true; do cat $f; f=.env; done; cat $f
        ask   false && f=README.md; cat $f
        ask   f=README.md | true; cat $f
        ask   f=README.md & cat $f
        ask   f=README.md; sh -c 'cat $f'
        ask   f='README.md ../notes.txt'; cat $f
        ask   f=../notes.txt; cat $f
        ask   _=README.md; cat $_
        ask   o=-o; sort $o ok README.md
        ask   DATABASE_URL=x; npm test
        catch f=README.md; read f; cat $f
        catch f='.en*'; cat $f
        catch PATH=.; ls"#;
    expect(&World::new(), &["Bash(npm test *)"], rows);
}

#[test]
fn a_loop_over_known_values_is_judged_for_each() {
    let world = World::new();
    (0..250).for_each(|n| world.write(&format!("shop/many/{n}.rs"), ""));
    let rows = r#"
        allow for f in src/*.rs; do wc -l "$f"; done
        allow for f in many/*.rs; do echo "== $f"; head -1 "$f"; done
        allow for d in src docs; do for f in $d/*; do wc "$f"; done; done
        allow for c in log status; do git $c; done
        allow for t in a b; do npm test $t; done
        deny  for f in README.md .env; do cat "$f"; done
        deny  for f in links/*; do cat "$f"; done
        deny  g=README.md; for f in a b; do cat $g; g=.env; done
        ask   for f in README.md ../notes.txt; do cat "$f"; done
        ask   for s in p 'w out'; do sed -n "$s" README.md; done
        ask   for t in test start; do npm $t; done
        catch for c in log push; do git $c; done
        catch for f in $(cat list); do cat "$f"; done
        catch for d in .. ..; do cd $d; done; ls"#;
    expect(&world, &["Bash(npm test *)"], rows);
    let policy = world.policy(&[(crate::Verdict::Deny, "Bash(wc -l src/main.rs)")]);
    world.expect(&policy, [("deny", shell("for f in src/*.rs; do wc -l $f; done"))]);
}

#[test]
fn xargs_may_pass_on_names_that_have_all_been_looked_at() {
    let world = World::new();
    world.write("shop/spaced/a --files0-from=.env", "");
    track_with_git(&world.home.join("shop"));
    let rows = r#"
        allow find src -name '*.rs' | xargs wc -l
        allow find . -name '*.md' -print0 2>/dev/null | xargs -0 wc -l
        allow find src docs -type f | grep -v test | sort | head -5 | xargs cat
        allow cd src && git ls-files | xargs wc -l
        ask   git ls-files | xargs wc -l
        ask   find spaced -type f | xargs wc
        ask   find links | xargs wc
        ask   cd links && git ls-files | xargs cat
        ask   find ../other | xargs wc
        ask   find src -printf '/etc/passwd\n' | xargs cat
        ask   find src | grep -o /lib.rs | xargs cat
        catch { echo /etc/passwd; find src; } | xargs cat
        ask   find src | xargs cat /etc/passwd
        ask   touch 'src/a -x'; find src | xargs wc
        must  find deploy -type f | xargs cat
        catch find src | xargs rm"#;
    expect(&world, &["Bash(touch *)"], rows);
}

#[test]
fn git_may_be_told_its_folder_and_to_use_no_pager() {
    let world = World::new();
    track_with_git(&world.home.join("shop"));
    let rows = r#"
        allow git -C "$PWD" commit -m x
        allow git -C "$(pwd)/src" commit -m x
        allow cd "$(git rev-parse --show-toplevel)" && git commit -m x
        allow root=$(git rev-parse --show-toplevel); cat "$root/README.md"
        allow GIT_PAGER=cat git log
        allow git config --get core.hooksPath
        deny  cat "$(git rev-parse --show-toplevel)/.env"
        ask   git config --get remote.origin.url
        ask   git -C "$PWD" -c user.name=x commit -m x
        catch git -C .. commit -m x
        catch GIT_PAGER=./cat git log
        catch GIT_PAGER='cat; id' git log"#;
    expect(&world, &["Bash(git commit *)"], rows);
}

#[test]
fn the_scratch_rule_covers_no_private_folder_home_or_project() {
    use std::os::unix::fs::PermissionsExt;

    let rows = r#"
        allow echo x > /tmp/wicket-test-absent.txt; cat /tmp/wicket-test-absent.txt
        allow t=$(mktemp); echo x > "$t"; wc "$t"
        ask   cat ../notes.txt
        ask   ls /tmp
        ask   cat /tmp/.hidden
        catch echo x > ../notes.txt
        catch rm /tmp/wicket-test-absent.txt
        deny  cat /tmp/wicket-test-absent/.env"#;
    let world = World::new();
    expect(&world, &["Scratch", "Bash(mktemp)"], rows);
    let folder = tempfile::TempDir::with_prefix_in("scratch", "/tmp").unwrap();
    for (mode, expected) in [(0o755, "allow"), (0o700, "ask")] {
        std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(mode)).unwrap();
        world.expect(&world.policy(&[(Allow, "Scratch")]), [(expected, Call::Read { path: folder.path().join("a") })]);
    }
}

#[test]
fn guard_mode_passes_an_edit_that_deletes_a_tracked_file() {
    let world = World::new();
    track_with_git(&world.home.join("shop"));
    world.write("shop/untracked.txt", "");
    let delete = |path: &str| Call::Edit { writes: Vec::new(), deletes: vec![path.into()] };
    let cases = [("ask", "src/lib.rs"), ("catch", "untracked.txt"), ("catch", "src"), ("catch", "../notes.txt")];
    world.expect(&world.policy(&[]), cases.map(|(outcome, path)| (outcome, delete(path))));
}
