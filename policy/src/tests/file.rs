use super::World;
use crate::{DEFAULTS, ListedRule, Policy, Section, Verdict, add_rules, remove_rules};

#[test]
fn a_bad_file_is_refused_by_line() {
    let world = World::new();
    let line = |bytes: &[u8]| Policy::parse(bytes, &world.rule_roots).unwrap_err().line;
    assert_eq!([line(b""), line(b"allow = []\nask = []\n"), line(b"deny = []\n# \xff")], [Some(1), Some(2), Some(2)]);
    for bad in ["alow = []", "allow = 'Bash'", "allow = [1]", "deny = []", "fleet = 1", "fleet.a.b = []", "ask = ["] {
        assert_eq!(line(format!("deny = []\n\n{bad}").as_bytes()), Some(3), "{bad}");
    }
    let rules = "Bash(ls|Bash()|bash|Bash(a; b)|Bash(\"a)|Read(../x)|Read(~bob/x)|Read(!x)|WebFetch(docs.rs)|WebSearch(x)|\
        Inspect(rm)|Inspect|Bash(a) except ()|two words|Inspect(ls) except (x)|Inspect(ls *)|WebFetch(domain:)|\
        WebFetch(domain:a/b)|Bash(a\tb)|";
    for bad in rules.split('|') {
        assert_eq!(line(format!("deny = []\nallow = [\n'{bad}',\n]").as_bytes()), Some(3), "{bad}");
    }
}

#[test]
fn a_file_and_a_rule_have_their_limits_and_inspect_only_allows() {
    let world = World::new();
    let is_read = |text: String| Policy::parse(text.as_bytes(), &world.rule_roots).is_ok();
    for (past, expected) in [(0, true), (1, false)] {
        assert_eq!(is_read(format!("deny = []\n{}", "#".repeat(1024 * 1024 - 10 + past))), expected);
        assert_eq!(is_read(format!("deny = ['Bash({})']", "x".repeat(2048 - 6 + past))), expected);
    }
    assert!(!is_read("deny = ['Inspect(ls)']".into()));
}

#[test]
fn a_rule_that_cannot_go_into_its_list_is_refused_although_another_list_has_it() {
    let text = "allow = ['A']\ndeny = []\nfleet = { shop = { ask = ['A'] } }";
    assert!(add_rules(text, Section::Fleet("shop"), Verdict::Allow, &["A".to_owned()], "desk").is_err());
}

#[test]
fn of_two_equal_rules_only_the_one_that_is_picked_is_removed() {
    let text = "defaults = 2\ndeny = []\nallow = [\n'A', # added by one\n'A', # added by two\n]";
    let (left, _) = remove_rules(text, |listed| listed.added_by.as_deref() == Some("two")).unwrap();
    assert_eq!(left, "defaults = 2\ndeny = []\nallow = [\n'A', # added by one\n]");
}

#[test]
fn any_choice_of_rules_is_removed_in_one_edit_whatever_the_layout() {
    let (world, text) = (World::new(), "defaults = 2\ndeny = ['A', 'B' # b\n, 'C',\n'D'\n,\n'E', 'F']");
    for choice in 0..64 {
        let is_picked = |listed: &ListedRule| choice >> (listed.rule.as_bytes()[0] - b'A') & 1 == 1;
        let (picked, others): (Vec<_>, Vec<_>) = world.parse(text).rules().into_iter().partition(is_picked);
        let (left, removed) = remove_rules(text, is_picked).unwrap();
        assert_eq!(removed, picked);
        assert!(world.parse(&left).rules().iter().map(|it| &it.rule).eq(others.iter().map(|it| &it.rule)), "{left}");
    }
}

#[test]
fn no_cut_of_the_defaults_loses_a_rule() {
    let world = World::new();
    let whole = world.parse(DEFAULTS).rules();
    for end in 0..DEFAULTS.len() {
        if let Ok(policy) = Policy::parse(&DEFAULTS.as_bytes()[..end], &world.rule_roots) {
            assert_eq!(policy.rules(), whole);
        }
    }
}

#[test]
fn rules_are_added_and_removed_in_any_layout() {
    let world = World::new();
    let rules = [r#"Bash(echo \* "a#b")"#.to_owned(), "WebSearch".to_owned()];
    let windows = format!("\u{feff}{}", DEFAULTS.replace('\n', "\r\n"));
    for text in [
        DEFAULTS,
        &windows,
        "\u{feff}deny = []",
        "deny = []\nallow = ['A' # kept, too\n]\n[fleet.'my shop'] # kept\ndeny = ['B']",
        "deny = []\nallow = ['A']\n[fleet.'my shop']",
    ] {
        for fleet in [None, Some("my shop")] {
            let mut edited = add_rules(text, Section::of_fleet(fleet), Verdict::Allow, &rules, "2nh4km").unwrap();
            assert_eq!(add_rules(&edited, Section::of_fleet(fleet), Verdict::Allow, &rules, "desk").unwrap(), edited);
            let mut added = world.parse(&edited).rules();
            added.retain(|listed| listed.added_by.as_deref() == Some("2nh4km") && listed.fleet.as_deref() == fleet);
            assert_eq!(added.iter().map(|listed| listed.rule.clone()).collect::<Vec<_>>(), rules);
            edited = remove_rules(&edited, |listed| added.contains(listed)).unwrap().0;
            assert_eq!(world.parse(&edited).rules().len(), world.parse(text).rules().len());
            assert_eq!(edited.matches('#').count(), text.matches('#').count());
            assert!(fleet.is_some() || text.len() < DEFAULTS.len() || edited == text);
        }
    }
}

#[test]
fn every_default_can_be_removed() {
    let world = World::new();
    let (emptied, _) = remove_rules(DEFAULTS, |_| true).unwrap();
    assert_eq!(world.parse(&emptied).rules(), []);
}

#[test]
fn nothing_can_be_smuggled_into_the_file() {
    for by in ["x\n'Bash',", "two words", ""] {
        assert!(add_rules(DEFAULTS, Section::All, Verdict::Allow, &["A".to_owned()], by).is_err());
    }
    assert!(add_rules(DEFAULTS, Section::All, Verdict::Allow, &["A\", \"Bash".to_owned()], "desk").is_err());
    assert!(add_rules(DEFAULTS, Section::Fleet("a]\n[fleet.b"), Verdict::Allow, &["A".to_owned()], "desk").is_err());
}
