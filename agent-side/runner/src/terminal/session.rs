//! Reads the program's output, keeps its screen, and passes both on.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wicket_pairing::text;

use super::filter::{Filter, Piece, Query};
use super::frames::ToViewer;
use super::modes::SYNCHRONIZED_OUTPUT;
use super::pty::{Pty, Size};
use super::screen::Screen;
use super::viewers::Viewers;

pub(super) struct Session {
    pub(super) pty: Pty,
    /// What waits to be written to the program. Each entry is written whole.
    pub(super) input: SyncSender<Vec<u8>>,
    state: Mutex<State>,
    changed: Condvar,
    /// A byte here wakes the thread that reads the output.
    alarm: UnixStream,
}

pub(super) struct State {
    pub(super) screen: Screen,
    pub(super) filter: Filter,
    pub(super) viewers: Viewers,
    /// Goes up whenever a person types or clicks.
    pub(super) keystrokes: u64,
    notice: Option<String>,
    hint: Option<Hint>,
    is_finishing: bool,
    pub(super) is_finished: bool,
}

/// A notice that goes away by itself.
struct Hint {
    line: String,
    until: Instant,
    /// What it offers for the clipboard.
    offer: Option<String>,
}

impl Session {
    pub(super) fn start(pty: Pty, size: Size) -> io::Result<Arc<Self>> {
        let (input, queued) = sync_channel::<Vec<u8>>(MAX_QUEUED_INPUTS);
        let mut master = pty.master.try_clone()?;
        thread::Builder::new().spawn(move || queued.iter().try_for_each(|bytes| master.write_all(&bytes)))?;
        let (alarm, woken) = UnixStream::pair()?;
        alarm.set_nonblocking(true)?;
        let state = State {
            screen: Screen::new(size),
            filter: Filter::new(),
            viewers: Viewers::default(),
            keystrokes: 0,
            notice: None,
            hint: None,
            is_finishing: false,
            is_finished: false,
        };
        let session = Arc::new(Self { pty, input, state: Mutex::new(state), changed: Condvar::new(), alarm });
        let reader = session.clone();
        thread::Builder::new().spawn(move || {
            // Reading ends with an error once the program has closed its terminal.
            let _ = catch_panic(|| reader.read_output(&woken));
            reader.change(State::finish);
        })?;
        Ok(session)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.lock());
        self.changed.notify_all();
        outcome
    }

    pub(super) fn wait_until(&self, timeout: Duration, is_met: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, |state| !is_met(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    pub(super) fn resize(&self, state: &mut State, size: Size) {
        state.with_notice_lifted(|state| {
            state.screen.resize(size);
            String::new()
        });
        self.pty.resize(size);
    }

    pub(super) fn hint(&self, line: &str) {
        self.change(|state| state.replace_hint(Some(Hint::new(line, None))));
        self.wake();
    }

    pub(super) fn finish(&self) {
        self.lock().is_finishing = true;
        self.wake();
        drop(self.wait_until(Duration::MAX, |state| state.is_finished));
        drop(self.wait_until(FAREWELL_TIME, |state| state.viewers.is_empty()));
    }

    fn wake(&self) {
        // If the socket is full, the thread will wake anyway.
        let _ = (&self.alarm).write(&[0]);
    }

    fn read_output(&self, mut woken: &UnixStream) -> io::Result<()> {
        let (mut buffer, mut last_bytes) = ([0; CHUNK], 0);
        while last_bytes < MAX_LAST_OUTPUT {
            let (is_finishing, hint_time) = self.change(|state| (state.is_finishing, state.expire_hint()));
            let timeout = if is_finishing { Some(Duration::ZERO) } else { hint_time };
            let mut sources = [PollFd::new(&self.pty.master, PollFlags::IN), PollFd::new(woken, PollFlags::IN)];
            match poll(&mut sources, timeout.and_then(|it| Timespec::try_from(it).ok()).as_ref()) {
                Ok(0) if is_finishing => break,
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            let [has_output, is_woken] = sources.map(|source| !source.revents().is_empty());
            if is_woken {
                woken.read_exact(&mut [0])?;
            }
            if has_output {
                let length = (&self.pty.master).read(&mut buffer)?;
                if length == 0 {
                    break;
                }
                self.pass_on(&buffer[..length]);
                last_bytes += if is_finishing { length } else { 0 };
            }
        }
        Ok(())
    }

    fn pass_on(&self, output: &[u8]) {
        let max_wait = self.lock().viewers.max_wait();
        let mut state = self.wait_until(max_wait, |state| state.viewers.have_room());
        state.viewers.skip_for_the_slow();
        let answers = state.take_output(output);
        drop(state);
        if !answers.is_empty() {
            // A program that leaves so much input unread is not waiting for these.
            let _ = self.input.try_send(answers.into());
        }
    }
}

impl State {
    pub(super) fn set_notice(&mut self, text: Option<&str>) {
        let notice = text.map(printable);
        if notice == self.notice {
            return;
        }
        if let Some(line) = &notice {
            self.viewers.send_to_piped(&ToViewer::Notice(line.clone()));
        }
        self.with_notice_lifted(|state| {
            state.notice = notice;
            if state.notice.is_some() { "\x07" } else { "" }.into()
        });
    }

    /// The text for the clipboard that the screen offers now.
    pub(super) fn take_offer(&mut self) -> Option<String> {
        let offer = self.hint.as_mut()?.offer.take()?;
        self.replace_hint(None);
        Some(offer)
    }

    /// What makes a terminal in its usual state show the program, with the notice.
    pub(super) fn redraw(&self) -> String {
        let cover = self.notice_line().map(|line| self.screen.cover(&line));
        self.screen.redraw(self.filter.modes()) + &cover.unwrap_or_default()
    }

    /// Returns the answers to the queries that no real terminal gets.
    fn take_output(&mut self, output: &[u8]) -> String {
        let mut answers = String::new();
        self.with_notice_lifted(|state| {
            let mut passed = String::new();
            for piece in state.filter.feed(output) {
                match piece {
                    Piece::Draw(text) => {
                        state.screen.draw(&text);
                        passed += &text;
                    }
                    // A real terminal's status is kept for telling when its last reply has come.
                    Piece::Query(query, text) if query != Query::Status && state.viewers.is_watched() => {
                        passed += &text
                    }
                    Piece::Query(query, _) => answers += &state.screen.answer(query, state.filter.modes()),
                    Piece::Copy(text) => state.hint = Some(Hint::offering(text)),
                }
            }
            state.viewers.send_to_piped(&ToViewer::Output(passed.clone().into()));
            passed
        });
        answers
    }

    /// Sends the output of `change` with the notice taken away before it and drawn after it, so that it neither scrolls
    /// nor is overwritten.
    fn with_notice_lifted(&mut self, change: impl FnOnce(&mut Self) -> String) {
        let was_in_frame = self.filter.modes().is_set(SYNCHRONIZED_OUTPUT);
        let uncover = self.notice_line().map(|_| self.screen.uncover());
        let mut output = change(self);
        let cover = self.notice_line().map(|line| self.screen.cover(&line));
        if uncover.is_some() || cover.is_some() {
            // As one frame, so that the notice does not flicker. The program's own frame may go on after it.
            let is_in_frame = self.filter.modes().is_set(SYNCHRONIZED_OUTPUT);
            let start = if was_in_frame { "" } else { FRAME_START };
            let end = if is_in_frame { "" } else { FRAME_END };
            let drawn = output.replace(FRAME_END, "");
            output = [start, &uncover.unwrap_or_default(), &drawn, &cover.unwrap_or_default(), end].concat();
        }
        self.viewers.send_to_shown(&ToViewer::Output(output.into()));
    }

    /// The notice comes first, since the program can cause a hint.
    fn notice_line(&self) -> Option<String> {
        match (&self.notice, &self.hint) {
            (Some(notice), Some(hint)) => Some(format!("{notice} | {}", hint.line)),
            (Some(line), None) | (None, Some(Hint { line, .. })) => Some(line.clone()),
            (None, None) => None,
        }
    }

    fn replace_hint(&mut self, hint: Option<Hint>) {
        self.with_notice_lifted(|state| {
            state.hint = hint;
            String::new()
        });
    }

    /// Returns how long the hint has left.
    fn expire_hint(&mut self) -> Option<Duration> {
        let left = self.hint.as_ref()?.until.checked_duration_since(Instant::now());
        if left.is_none() {
            self.replace_hint(None);
        }
        left
    }

    fn finish(&mut self) {
        self.is_finished = true;
        self.viewers.redraw_hidden();
        self.set_notice(None);
        self.replace_hint(None);
    }
}

impl Hint {
    fn new(line: &str, offer: Option<String>) -> Self {
        Self { line: printable(line), until: Instant::now() + HINT_TIME, offer }
    }

    /// What is in the clipboard may be pasted into a shell, so the program cannot put it there unasked.
    fn offering(text: String) -> Self {
        let line =
            format!("Press Ctrl-\\ to copy {} characters: {}", text.chars().count(), text::prefix(&text, MAX_NOTICE));
        Self::new(&line, Some(text))
    }
}

fn printable(line: &str) -> String {
    text::visible_line(text::prefix(line, MAX_NOTICE)).replace(char::is_control, " ")
}

/// Whoever waits for the last output must hear that it has ended, however that was.
fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}

pub(super) const CHUNK: usize = 16 * 1024;
const FRAME_START: &str = "\x1b[?2026h";
const FRAME_END: &str = "\x1b[?2026l";
const MAX_QUEUED_INPUTS: usize = 64;
/// More than a pty holds. A process that the program has left behind could write for ever.
const MAX_LAST_OUTPUT: usize = 256 * 1024;
/// Bytes.
const MAX_NOTICE: usize = 1000;
const HINT_TIME: Duration = Duration::from_secs(5);
/// How long an attached terminal can hold up the runner's exit.
const FAREWELL_TIME: Duration = Duration::from_secs(1);
