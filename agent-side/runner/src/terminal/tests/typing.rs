use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use wicket_api::socket::Call;
use wicket_api::terminal::{Snapshot, TerminalRequest};

use super::session::{Viewer, open};
use crate::terminal::Terminal;
use crate::terminal::frames::ToRunner;

struct Follower {
    socket: PathBuf,
    _folder: tempfile::TempDir,
}

impl Follower {
    fn of(terminal: &Terminal) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("terminal.sock");
        terminal.serve_typing(UnixListener::bind(&socket).unwrap());
        Self { socket, _folder: folder }
    }

    fn call<T: DeserializeOwned>(&self, request: &TerminalRequest) -> T {
        Call::start(&self.socket, request, Duration::from_secs(60)).unwrap().reply().unwrap()
    }

    fn look(&self) -> Snapshot {
        self.call(&TerminalRequest::Look)
    }

    fn types(&self, keys: &str, keystrokes: u64) -> bool {
        self.call(&TerminalRequest::Type { keys: keys.into(), keystrokes })
    }
}

const PASTE: &str = "\x1b[200~one\n\x1b[201~\x1b[200~two\x1b[201~";

#[test]
fn the_screen_shows_dim_and_inverse_text_and_no_notice() {
    let (terminal, mut program) = open();
    terminal.show_notice("a notice");
    program.draw("漢\x1b[4G\x1b[7ma\x1b[;2mb\x1b[m\r\nc");
    let snapshot = Follower::of(&terminal).look();
    assert_eq!(snapshot.rows, "漢 \x1b[0;7ma\x1b[0;2mb\n\x1b[0mc\n\n\n\n");
    assert_eq!(snapshot.cursor, (1, 1));
}

#[test]
fn only_pastes_and_submit_keys_are_typed_and_only_into_a_program_that_takes_pastes() {
    let (terminal, mut program) = open();
    let follower = Follower::of(&terminal);
    assert!(!follower.types(PASTE, 0));
    program.draw("\x1b[?2004h");
    for keys in ["\r", "1", "\x1b[13u", "\t\r", "\x1b[200~open", "\x1b[200~a\r\x1b[201~", "\x1b[200~\x1b[201~y"] {
        assert!(!follower.types(keys, 0), "{keys:?}");
    }
    assert!(follower.types(PASTE, 0) && follower.types("\x18\x13", 0));
    program.expect(&format!("{PASTE}\x18\x13"));
}

#[test]
fn nothing_is_typed_after_a_key_at_the_desk_until_the_screen_is_read_again() {
    let (terminal, mut program) = open();
    let (follower, mut desk) = (Follower::of(&terminal), Viewer::attach(&terminal, 5, 40));
    program.draw("\x1b[?2004h");
    let seen = follower.look().keystrokes;
    let reports = "\x1b[I\x1b[<35;4;4M\x1b[?62;22c\x1b]11;rgb:00/00/00\x1b\\\x1b[3;1R";
    desk.send(&ToRunner::Keys(reports.into()));
    program.expect(reports);
    assert_eq!(follower.look().keystrokes, seen);
    for key in ["a", "\x1b", "\x1b[Ia", "\x1b[<0;4;4M", "\x1b[97u"] {
        let seen = follower.look().keystrokes;
        desk.send(&ToRunner::Keys(key.into()));
        program.expect(key);
        assert!(!follower.types(PASTE, seen), "{key:?}");
    }
    assert!(follower.types(PASTE, follower.look().keystrokes));
}

#[test]
fn a_task_waits_for_a_program_that_shows_what_is_typed_and_enter_follows_only_once_it_has_all() {
    let (terminal, mut program) = open();
    let task = "\x1b[200~\u{166c} go \x1b[201~";
    terminal.enter_task(task.into()).unwrap();
    program.write("\x1b[?2004hTrust this folder? (yes)");
    // A dialog gets nothing but the probe, which is no letter of the task.
    program.expect("\u{166b}\u{166b}");

    // A slow machine may have sent the probe or the Backspace once more.
    program.write("\x1b[2J\x1b[H> \u{166b}");
    assert_eq!(program.read_through("\x7f").replace('\u{166b}', ""), "\x7f");
    program.write("\x1b[2J\x1b[H> ");
    assert_eq!(program.read_through(task).replace('\x7f', ""), task);
    program.expect("\x1b[200~\u{166a}\x1b[201~");
    program.draw("[a paste] ");
    program.write("\u{166a}");
    program.expect("\x7f");
    program.draw("");
    program.write("\x08 ");
    program.expect("\r");
}
