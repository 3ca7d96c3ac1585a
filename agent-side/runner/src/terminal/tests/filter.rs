use crate::terminal::filter::{Filter, Piece};
use crate::terminal::modes::PLAIN_PEN;

fn passed_by(filter: &mut Filter, output: &[u8]) -> String {
    let texts = filter.feed(output).into_iter().filter_map(|piece| match piece {
        Piece::Draw(text) | Piece::Query(_, text) => Some(text),
        Piece::Copy(_) => None,
    });
    texts.collect()
}

/// Also checks that it makes no difference where the output is cut, or that it is filtered twice.
fn passed(output: impl AsRef<[u8]>) -> String {
    let whole = passed_by(&mut Filter::new(), output.as_ref());
    let mut filter = Filter::new();
    assert_eq!(output.as_ref().chunks(1).map(|byte| passed_by(&mut filter, byte)).collect::<String>(), whole);
    assert_eq!(passed_by(&mut Filter::new(), whole.as_bytes()), whole);
    whole
}

#[test]
fn what_terminal_uis_need_passes_unchanged() {
    for output in [
        "plain, wide 漢字 and 🙂\r\n\t\x08\x07",
        "\x1b[1;38;2;10;0;30;48;5;200m\x1b[4:3m\x1b[m",
        "\x1b[H\x1b[2J\x1b[3;4H\x1b[K\x1b[2A\x1b[5G\x1b7\x1b[2;9r\x1bM\x1b[r\x1b8\x1b[5 q",
        "\x1b[?1049h\x1b[?1000h\x1b[?1003h\x1b[?1006h\x1b[?1004h\x1b[?2004h\x1b[?2026h\x1b[?25l\x1b[?2026l\x1b[?1049l",
        "\x1b[>7u\x1b[?u\x1b[<1u\x1b[>4;2m",
        "\x1b[c\x1b[6n\x1b[>q\x1b[?2026$p\x1b[?996n\x1b[14t\x1b]11;?\x1b\\\x1b]4;15;?\x07",
        "\x1b]0;✳ Claude Code\x07\x1b]12;#eeeeee\x07\x1b]9;4;1;50\x07",
        "\x1b]8;id=a-1;https://example.com/a;b\x07link\x1b]8;;\x07",
    ] {
        assert_eq!(passed(output), output);
    }
}

#[test]
fn nothing_passes_that_reads_echoes_or_controls() {
    for (what, output) in [
        ("reading the clipboard", "\x1b]52;c;?\x07"),
        ("kitty's clipboard", "\x1b]5522;type=read;Lg==\x1b\\"),
        ("the title's and the icon's reports", "\x1b[21t\x1b[20t"),
        ("moving and resizing the window", "\x1b[3;0;0t\x1b[8;1;1t\x1b[?3h"),
        ("the answerback", "\x05"),
        ("a setting's report", "\x1bP$qwords\x1b\\"),
        ("a capability's report", "\x1bP+q776f726473\x1b\\"),
        ("a font's report", "\x1b]50;?\x07"),
        ("an unknown mode's report", "\x1b[?31337$p"),
        ("a checksum of the screen", "\x1b[1;1;1;1;1;1*y"),
        ("defining keys", "\x1bP0;1|17/6c73\x1b\\"),
        ("printing", "\x1b[5i"),
        ("tmux's control mode", "\x1bP1000p%begin\x1b\\"),
        ("tmux's passthrough", "\x1bPtmux;\x1b\x1b]52;c;?\x07\x1b\\"),
        ("screen's passthrough", "\x1bP\x1b]52;c;?\x07\x1b\\"),
        ("screen's commands", "\x1b]83;stuff words\x07"),
        ("kitty's remote control", "\x1bP@kitty-cmd{\"cmd\":\"ls\"}\x1b\\"),
        ("kitty's file transfer", "\x1b]5113;ac=send;id=1\x1b\\"),
        ("an image from a file", "\x1b_Ga=T,t=f;L3RtcC9h\x1b\\"),
        ("iTerm2's commands", "\x1b]1337;File=name=YQ==:YQ==\x07\x1b]1337;RequestUpload=format=tgz\x07"),
        ("the shell's folder", "\x1b]7;file:///tmp\x07"),
        ("a colour with a query after it", "\x1b]10;red;?\x07"),
        ("pastes that bring the clipboard", "\x1b[?5522h"),
    ] {
        assert_eq!(passed(format!("a{output}b")), "ab", "{what}");
    }
}

#[test]
fn no_control_character_hides_in_text_or_in_an_allowed_sequence() {
    assert_eq!(passed("\u{9b}21t\u{9d}52;c;?\u{9c}"), "21t52;c;?");
    assert_eq!(passed(b"\x9b21t"), "21t");
    assert_eq!(passed("\x1b]2;a\u{9c}\u{9b}21t\r\n\x07"), "\x1b]0;a21t\x07");
    assert_eq!(passed("\x1b]8;;https://a/\u{9c}\x07"), "\x1b]8;;\x07");
    assert_eq!(passed("\x1b[?1000;3;2004h"), "\x1b[?1000h\x1b[?2004h");
    // ZMODEM starts a transfer with CAN.
    assert_eq!(passed("**\x18B00"), "**B00");
}

#[test]
fn links_lead_only_to_the_web_and_notifications_are_no_commands() {
    assert_eq!(passed("\x1b]8;;file:///tmp/a.desktop\x07a"), "\x1b]8;;\x07a");
    assert_eq!(passed("\x1b]9;7;calc\x07"), "\x1b]9;wicket run: 7;calc\x07");
}

#[test]
fn a_text_for_the_clipboard_is_set_aside_without_control_characters() {
    let copy = |text: &str| {
        Filter::new().feed(format!("\x1b]52;c;{}\x07", data_encoding::BASE64.encode(text.as_bytes())).as_bytes())
    };
    assert_eq!(copy("a\x1b[201~\nb"), [Piece::Copy("a[201~\nb".into())]);
    assert_eq!(copy(&"a".repeat(100_000)), []);
}

#[test]
fn every_mode_is_undone_and_the_shells_keyboard_flags_stay() {
    let mut filter = Filter::new();
    assert_eq!(passed_by(&mut filter, b"\x1b[<5u\x1b[=3u"), "\x1b[>3u");
    filter.feed(b"\x1b[?1049h\x1b[>1u\x1b[>7u\x1b[?1003;2004h\x1b[?2004;25l\x1b[>4;2m\x1b[2;5r\x1b]11;#000\x07");
    let undone = filter.modes().undo().replace(PLAIN_PEN, "");
    assert_eq!(undone, "\x1b[?1003l\x1b[?25h\x1b]111\x07\x1b[>4;0m\x1b7\x1b[r\x1b8\x1b[<2u\x1b[?1049l\x1b[<1u");
}

#[test]
fn a_pipe_gets_only_text_and_colours() {
    let output = b"\x1b[?1003h\x1b[c\x1b]0;title\x07\x1b[2J\x1b[31mred\r\n";
    assert_eq!(passed_by(&mut Filter::text_only(), output), "\x1b[31mred\r\n");
}
