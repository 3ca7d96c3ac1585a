use crate::glob::{Glob, expand_braces};

#[test]
fn a_class_is_read_as_a_shell_reads_it_and_folds_case_only_on_request() {
    for (pattern, text, exactly, folded) in [
        ("[a-c]", "b", true, true),
        ("[a-c]", "B", false, true),
        ("[A-C]", "b", false, true),
        ("[a-c]", "d", false, false),
        ("[!a-c]", "d", true, true),
        ("[]a]", "]", true, true),
        ("[a-]", "-", true, true),
        ("[a", "[a", true, true),
    ] {
        let glob = Glob::parse(pattern);
        assert_eq!([false, true].map(|fold| glob.matches(text, fold)), [exactly, folded], "{pattern} on {text}");
    }
}

#[test]
fn braces_expand_in_order_and_only_around_a_comma() {
    for (pattern, expected) in [("a{b,c}d", "abd acd"), ("{a{b}c,d}", "a{b}c d"), (r"\{a,b}", r"\{a,b}")] {
        assert_eq!(expand_braces(pattern).unwrap().join(" "), expected);
    }
}
