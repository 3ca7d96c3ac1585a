//! Each test plays the program on a real pty, and the attached terminals on real sockets.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::termios::{self, OptionalActions};

use crate::terminal::frames::{ToRunner, ToViewer};
use crate::terminal::viewers::{self, Kind};
use crate::terminal::{Size, Terminal};

pub(super) struct Program(File);

pub(super) struct Viewer {
    stream: UnixStream,
    emulator: vt100::Parser,
}

pub(super) fn open() -> (Terminal, Program) {
    let (terminal, slave) = Terminal::open(Size::new(5, 40)).unwrap();
    let mut settings = termios::tcgetattr(&slave).unwrap();
    settings.make_raw();
    termios::tcsetattr(&slave, OptionalActions::Now, &settings).unwrap();
    (terminal, Program(slave.into()))
}

impl Program {
    pub(super) fn write(&mut self, output: &str) {
        self.0.write_all(output.as_bytes()).unwrap();
    }

    /// Returns once the runner has taken it.
    pub(super) fn draw(&mut self, output: &str) {
        self.write(&format!("{output}\x1b[5n"));
        self.expect("\x1b[0n");
    }

    /// The input up to and including `end`.
    pub(super) fn read_through(&mut self, end: &str) -> String {
        let mut read = Vec::new();
        while !read.ends_with(end.as_bytes()) {
            let mut byte = [0];
            self.0.read_exact(&mut byte).unwrap();
            read.extend(byte);
        }
        String::from_utf8(read).unwrap()
    }

    pub(super) fn expect(&mut self, input: &str) {
        let mut read = vec![0; input.len()];
        self.0.read_exact(&mut read).unwrap();
        assert_eq!(String::from_utf8_lossy(&read), input);
    }
}

impl Viewer {
    pub(super) fn attach(terminal: &Terminal, rows: u16, columns: u16) -> Self {
        let (stream, far) = UnixStream::pair().unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        viewers::serve(&terminal.session, far, Kind::Attached).unwrap();
        let emulator = vt100::Parser::new(NonZeroU16::new(rows).unwrap(), NonZeroU16::new(columns).unwrap(), 0);
        let mut viewer = Self { stream, emulator };
        viewer.send(&ToRunner::Show(Size::new(rows, columns)));
        assert_eq!(viewer.next(), ToViewer::Reset);
        viewer.next();
        viewer
    }

    pub(super) fn send(&mut self, frame: &ToRunner) {
        self.stream.write_all(&frame.encode()).unwrap();
    }

    fn next(&mut self) -> ToViewer {
        let frame = ToViewer::read(&mut self.stream);
        let frame = frame.unwrap_or_else(|error| panic!("{error}, with {:?} shown", self.emulator.screen().contents()));
        if let ToViewer::Output(output) = &frame {
            self.emulator.process(output);
        }
        frame
    }

    fn shows(&mut self, rows: &[&str]) {
        while self.emulator.screen().rows(0, 1000).map(|row| row.trim().to_owned()).collect::<Vec<_>>() != rows {
            self.next();
        }
    }
}

#[test]
fn with_nobody_attached_the_runner_answers_queries() {
    let (_terminal, mut program) = open();
    program.write("\r\nab\x1b[6ncd\x1b[?u\x1b]11;?\x07\x1b[?2004h\x1b[?2004$p\x1b[18t\x1b[c");
    program.expect("\x1b[2;3R\x1b[?2004;1$y\x1b[8;5;40t\x1b[?62;22c");
}

#[test]
fn a_terminal_that_attaches_gets_the_screen_with_its_modes_and_gives_its_size() {
    let (terminal, mut program) = open();
    program.draw("\x1b[?1049h\x1b[?2004h\x1b[?1003h\x1b[?25l\x1b[2;3H\x1b[31mred\x1b[4;5H");
    let mut viewer = Viewer::attach(&terminal, 6, 30);
    viewer.shows(&["", "red", "", "", "", ""]);
    let screen = viewer.emulator.screen();
    assert!(screen.alternate_screen() && screen.bracketed_paste() && screen.hide_cursor());
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::AnyMotion);
    assert_eq!((screen.cursor_position(), screen.cell(1, 2).unwrap().fgcolor()), ((3, 4), vt100::Color::Idx(1)));
    let size = termios::tcgetwinsize(&program.0).unwrap();
    assert_eq!((size.ws_row, size.ws_col), (6, 30));

    // The real terminal answers now.
    program.write("\x1b[c");
    assert_eq!(viewer.next(), ToViewer::Output(b"\x1b[c".into()));
    viewer.send(&ToRunner::Keys(b"its own".into()));
    program.expect("its own");
}

#[test]
fn only_the_latest_terminal_has_the_keyboard_and_each_sees_the_end() {
    let (terminal, mut program) = open();
    let mut first = Viewer::attach(&terminal, 2, 40);
    let mut second = Viewer::attach(&terminal, 2, 40);
    assert_eq!(first.next(), ToViewer::Hidden);
    first.send(&ToRunner::Keys(b"unseen".into()));
    first.send(&ToRunner::Show(Size::new(2, 40)));
    first.send(&ToRunner::Keys(b"first!".into()));
    program.expect("first!");
    assert_eq!(second.next(), ToViewer::Hidden);
    program.write("goodbye");
    terminal.finish();
    for viewer in [&mut first, &mut second] {
        viewer.shows(&["goodbye", ""]);
        assert_eq!(viewer.next(), ToViewer::Finished);
    }
}

#[test]
fn a_terminal_that_reads_nothing_holds_nothing_up_and_catches_up() {
    let (terminal, mut program) = open();
    let mut viewer = Viewer::attach(&terminal, 2, 40);
    let title = format!("\x1b]0;{}\x07", "a".repeat(200));
    program.draw(&(title.repeat(6000) + "the end"));
    while viewer.next() != ToViewer::Reset {}
    viewer.shows(&["the end", ""]);
}

#[test]
fn a_notice_stays_in_place_as_one_safe_line_and_leaves_no_trace() {
    let (terminal, mut program) = open();
    let mut viewer = Viewer::attach(&terminal, 3, 20);
    program.draw("one\r\ntwo\r\nthree");
    terminal.show_notice("wait\x1b[2J\n漢字漢字漢字漢字漢字漢字");
    while !matches!(viewer.next(), ToViewer::Output(output) if output.contains(&7)) {}
    let rows: Vec<_> = viewer.emulator.screen().rows(0, 20).collect();
    assert!(rows[0] == "one" && rows[1].starts_with(" wait") && rows[2] == "three", "{rows:?}");
    terminal.show_notice("waiting");
    program.draw("!\r\nfour");
    viewer.shows(&["two", "waiting", "four"]);
    assert_eq!(terminal.text(), "two\nthree!\nfour");
    terminal.clear_notice();
    viewer.shows(&["two", "three!", "four"]);

    // A row that another wraps into, and that wraps itself.
    let long = ["a".repeat(20), "b".repeat(20), "c".into()];
    program.draw(&format!("\r\n{}", long.concat()));
    terminal.show_notice("waiting");
    viewer.shows(&[&long[0], "waiting", "c"]);
    terminal.clear_notice();
    viewer.shows(&[&long[0], &long[1], "c"]);
}

#[test]
fn the_clipboard_is_set_only_by_the_users_key() {
    let (terminal, mut program) = open();
    let mut viewer = Viewer::attach(&terminal, 2, 60);
    program.draw("\x1b]52;c;aGVsbG8=\x07");
    viewer.shows(&["", "Press Ctrl-\\ to copy 5 characters: hello"]);
    viewer.send(&ToRunner::Copy);
    viewer.shows(&["", ""]);
    assert_eq!(viewer.next(), ToViewer::Clipboard("hello".into()));
    viewer.send(&ToRunner::Copy);
    program.expect("\x1c");
}
