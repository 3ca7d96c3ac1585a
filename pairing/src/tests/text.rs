use crate::text::*;

#[test]
fn a_line_cannot_start_another_or_hide_anything() {
    assert_eq!(visible_line("a\n\t\u{202E}b"), "a⟨U+000A⟩⟨U+0009⟩⟨U+202E⟩b");
}

#[test]
fn a_shortened_text_fits_with_its_ellipsis() {
    assert_eq!([6, 5, 4].map(|bytes| start("aé€", bytes)), ["aé€", "a…", "a…"]);
}

#[test]
fn the_name_of_a_fleet_or_an_app_is_no_path_and_no_option() {
    let judged = |text: &str| (is_fleet_name(text), is_app_name(text));
    assert_eq!([judged("a.b_c-1"), judged(&"a".repeat(MAX_NAME))], [(true, true); 2]);
    assert_eq!(judged("Shop"), (true, false));
    for bad in ["", "..", "-a", "a/b", "a b", "é", &"a".repeat(MAX_NAME + 1)] {
        assert_eq!(judged(bad), (false, false), "{bad}");
    }
}
