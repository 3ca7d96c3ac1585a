//! What a recursive reader would come across.

use super::{SHOP, World, shell};
use crate::Verdict::{Allow, Ask};

#[test]
fn a_reader_that_follows_links_is_held_unless_all_that_they_lead_to_was_checked() {
    let world = World::new();
    let policy = world.parse("allow = ['Bash']\ndeny = ['Read(~/.ssh/**)', 'Read(./skips/target/key)']");
    world.link("shop/loops/loop", "loop");
    world.link("shop/loops/later/key", "../../../.ssh/id_ed25519");
    world.link("shop/above/home", "../..");
    world.write("shop/.gitignore", "target");
    world.write("shop/skips/target/key", "");
    world.link("shop/skips/built", "target");
    world.write("shop/plain/real/file", "");
    world.link("shop/plain/folder", "real");
    world.link("shop/files/readme", "../README.md");
    (0..400).for_each(|n| world.write(&format!("shop/full/.{n}{}", "x".repeat(200)), ""));
    world.link("shop/full/later/key", "../../../.ssh/id_ed25519");
    for (command, expected) in [
        ("rg -L x loops", Ask),
        ("grep -R x above", Ask),
        ("rg -L x skips", Ask),
        ("rg -L --hidden x skips", Ask),
        ("grep -R x full", Ask),
        ("diff -r above plain", Ask),
        ("cp -rL above copy", Ask),
        ("scp -r above example.com:", Ask),
        ("tar chf - above", Ask),
        ("zip -r - above", Ask),
        ("tar cf - above", Allow),
        ("grep -R x plain", Allow),
        ("rg -L x files", Allow),
        ("rg x loops above skips full", Allow),
    ] {
        assert_eq!(world.judge(&policy, &shell(command)).verdict, expected, "{command}");
    }
}

#[test]
fn without_the_rules_at_hand_only_a_reader_that_skips_hidden_files_is_allowed_past_the_last_entry() {
    let world = World::new();
    let policy = world.policy(&[]);
    (0..1000).for_each(|n| world.write(&format!("shop/many/{n}"), ""));
    for (reader, times, expected) in
        [("grep -r", 30, Allow), ("grep -r", 31, Ask), ("rg", 31, Allow), ("rg -g 1", 31, Ask)]
    {
        let command = format!("{reader} x{}", " many".repeat(times));
        assert_eq!(policy.judge(&world.analyse(&shell(&command)), SHOP).verdict, expected, "{reader}");
    }
}

#[test]
fn an_outer_repository_ignores_nothing_in_an_inner_one() {
    let world = World::new();
    let verdict = || world.judge(&world.policy(&[]), &shell("rg --hidden x")).verdict;
    world.write("shop/inner/.env", "");
    assert_eq!(verdict(), Allow);
    world.write("shop/inner/.git/HEAD", "");
    assert_eq!(verdict(), Ask);
}

#[test]
fn only_the_gitignore_of_a_repository_hides_a_file() {
    let world = World::new();
    let policy = world.parse("allow = ['Bash']\ndeny = ['Read(**/key)']");
    let verdict = |command| world.judge(&policy, &shell(command)).verdict;
    for file in ["other/key", "shop/src/key", "shop/docs/key", "shop/deploy/#/key"] {
        world.write(file, "");
    }
    for file in ["other/.gitignore", "shop/src/.ignore", "shop/docs/.gitignore"] {
        world.write(file, "key");
    }
    world.write("shop/deploy/.gitignore", "#");
    let commands = ["rg x ../other", "rg x src", "rg x deploy", "grep -r x docs", "rg x docs"];
    assert_eq!(commands.map(verdict), [Ask, Ask, Ask, Ask, Allow]);
}

#[test]
fn a_folder_of_any_size_is_searched_unless_it_holds_a_denied_file() {
    let world = World::new();
    for folder in 0..34 {
        std::fs::create_dir_all(world.home.join(format!("shop/large/{folder}"))).unwrap();
        (0..1000).for_each(|n| {
            drop(std::fs::File::create(world.home.join(format!("shop/large/{folder}/file-{n}.ts"))).unwrap())
        });
    }
    let policy =
        world.policy(&[(crate::Verdict::Deny, "Read(*.pem)"), (crate::Verdict::Deny, "Read(./large/*/private/**)")]);
    let searches =
        || [crate::Call::Search { path: "large".into(), glob: None }, shell("grep -r x large"), shell("rg x large")];
    world.expect(&policy, searches().map(|call| ("allow", call)));
    for denied in ["shop/large/33/deep/key.pem", "shop/large/7/private/deep/notes"] {
        world.write(denied, "");
        world.expect(&policy, searches().map(|call| ("must", call)));
        world.expect(&policy, [("allow", shell("grep -r --exclude-dir=deep x large"))]);
        std::fs::remove_file(world.home.join(denied)).unwrap();
    }
}
