//! A file from an earlier release gets the newer defaults, and keeps its own rules and removals.

use std::collections::BTreeSet;

use super::{World, edit, read, shell};
use crate::{DEFAULTS, Policy, Section, Verdict, add_rules, remove_rules, upgrade};

const FIRST: &str = include_str!("../defaults/1.toml");

fn rules(policy: &Policy) -> BTreeSet<(Verdict, String)> {
    policy.rules().into_iter().map(|listed| (listed.verdict, listed.rule)).collect()
}

#[test]
fn an_untouched_file_comes_to_have_todays_defaults() {
    let world = World::new();
    for old in [FIRST.to_owned(), format!("\u{feff}{}", FIRST.replace('\n', "\r\n"))] {
        let new = upgrade(&old).unwrap();
        for text in [&old, &new] {
            assert_eq!(rules(&world.parse(text)), rules(&world.parse(DEFAULTS)));
        }
        assert!(world.parse(&new).rules().iter().all(|listed| listed.line > 0));
        assert_eq!(new.matches('\r').count(), if old.contains('\r') { new.matches('\n').count() } else { 0 });
        assert_eq!(upgrade(&new).unwrap(), new);
    }
    assert_eq!(upgrade(DEFAULTS).unwrap(), DEFAULTS);
}

#[test]
fn the_users_rules_removals_and_comments_stay() {
    let world = World::new();
    let own = ["Bash(make)".to_owned(), "Read(~/.npmrc)".to_owned()];
    let old = add_rules(
        &FIRST.replace("  \"Read(~/.aws/**)\",", "  # I use none."),
        Section::All,
        Verdict::Allow,
        &own,
        "desk",
    )
    .unwrap();
    let new = upgrade(&old).unwrap();
    assert!(new.contains("# I use none."));
    for text in [&old, &new] {
        let cases = [
            ("allow", shell("make")),
            ("allow", read("~/.npmrc")),
            ("catch", read("~/.aws/x")),
            ("deny", read("~/.netrc")),
        ];
        world.expect(&world.parse(text), cases);
    }
    let removed = upgrade(&remove_rules(&new, |listed| listed.rule == "Read(~/.netrc)").unwrap().0).unwrap();
    world.expect(&world.parse(&removed), [("catch", read("~/.netrc"))]);
}

#[test]
fn a_file_that_denies_nothing_still_does() {
    let world = World::new();
    let new = upgrade("allow = ['Read', 'Edit']\ndeny = []").unwrap();
    world.expect(&world.parse(&new), [("allow", read("~/.netrc")), ("catch", edit(".git/config"))]);
}

#[test]
fn the_edition_is_a_number_and_may_be_a_later_one() {
    let world = World::new();
    assert_eq!(upgrade("defaults = 1 # mine\ndeny = []").unwrap().matches("defaults = 2 # mine").count(), 1);
    assert_eq!(world.parse("defaults = 99\ndeny = ['A']").rules().len(), 1);
    for bad in ["0", "-1", "'2'", "true"] {
        let error = Policy::parse(format!("deny = []\ndefaults = {bad}").as_bytes(), &world.rule_roots).unwrap_err();
        assert_eq!(error.line, Some(2));
    }
}
