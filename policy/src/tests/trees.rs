//! What a recursive reader would come across.

use super::{World, shell};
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
        ("grep -R x plain", Allow),
        ("rg -L x files", Allow),
        ("rg x loops above skips full", Allow),
    ] {
        assert_eq!(world.judge(&policy, &shell(command)).verdict, expected, "{command}");
    }
}
