//! Shows a runner's program on this process's terminal, and sends it the keys.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::event::{PollFd, PollFlags};
use rustix::net::SendFlags;
use rustix::process::{Pid, Signal};

use super::frames::{ToRunner, ToViewer};
use super::keys::{Input, KeyScanner};
use super::outer::{self, Outer};
use super::pty::Size;
use super::signals::{Signals, wait};
use super::{BOARD_KEY, DETACH_KEY};

/// Why a terminal no longer shows the program.
#[derive(Debug, PartialEq)]
pub enum Ended {
    /// The program has exited.
    Finished,
    /// The user has left, and the program goes on.
    Detached,
    /// This process was told to end by this signal.
    Signal(i32),
}

pub(super) struct Client {
    /// `None` while the board has the terminal.
    outer: Option<Outer>,
    runner: UnixStream,
    /// Frames that the runner has yet to take. Waiting for it would leave no way out while the program reads no input.
    unsent: Vec<u8>,
    signals: Signals,
    scanner: KeyScanner,
    board: Option<Command>,
    can_detach: bool,
    view: View,
}

#[derive(PartialEq)]
enum View {
    Shown,
    /// Output is dropped until the whole screen comes.
    Awaited,
    Elsewhere,
}

impl Client {
    pub(super) fn new(
        runner: UnixStream,
        signals: Signals,
        board: Option<Command>,
        can_detach: bool,
    ) -> io::Result<Self> {
        let (outer, scanner) = (Some(Outer::take()?), KeyScanner::default());
        Ok(Self { outer, runner, unsent: Vec::new(), signals, scanner, board, can_detach, view: View::Shown })
    }

    /// The cursor's row and column. A terminal that does not tell is taken to be full.
    pub(super) fn find_cursor(&mut self) -> io::Result<(u16, u16)> {
        let (position, typed) = self.outer()?.find_cursor()?;
        self.send(&ToRunner::Resize(Size::here()));
        if !typed.is_empty() {
            self.send(&ToRunner::Keys(typed));
        }
        Ok(position.unwrap_or((Size::here().rows, 1)))
    }

    /// Asks for the program's screen.
    pub(super) fn show(&mut self) -> io::Result<()> {
        self.outer()?.make_raw()?;
        self.view = View::Awaited;
        self.send(&ToRunner::Show(Size::here()));
        Ok(())
    }

    pub(super) fn run(mut self) -> io::Result<Ended> {
        loop {
            let stdin = io::stdin();
            let runner_events = if self.unsent.is_empty() { PollFlags::IN } else { PollFlags::IN | PollFlags::OUT };
            let mut sources = [
                PollFd::new(&self.signals, PollFlags::IN),
                PollFd::new(&stdin, PollFlags::IN),
                PollFd::new(&self.runner, runner_events),
            ];
            wait(&mut sources, None)?;
            let [has_signal, has_keys, has_frame] = sources.map(|it| !(it.revents() - PollFlags::OUT).is_empty());
            self.flush();
            if has_signal && let Some(ended) = self.take_signals()? {
                return Ok(ended);
            }
            if has_keys && let Some(ended) = self.take_keys()? {
                return Ok(ended);
            }
            if has_frame && let Some(ended) = self.take_frame()? {
                return Ok(ended);
            }
        }
    }

    fn take_signals(&mut self) -> io::Result<Option<Ended>> {
        let caught = self.signals.take();
        if caught.is_resized {
            self.send(&ToRunner::Resize(Size::here()));
        }
        // While this process was stopped, a shell had the terminal.
        if caught.is_continued && caught.ending.is_none() {
            self.show()?;
        }
        Ok(caught.ending.map(Ended::Signal))
    }

    fn take_keys(&mut self) -> io::Result<Option<Ended>> {
        for input in self.scanner.scan(&outer::read()?) {
            match input {
                Input::Suspend if self.can_detach => return Ok(Some(Ended::Detached)),
                Input::Board => return self.open_board(),
                _ if self.view == View::Elsewhere => self.show()?,
                Input::Suspend => self.send(&ToRunner::Hint(NO_SUSPENDING.into())),
                Input::Copy => self.send(&ToRunner::Copy),
                Input::Keys(_) if self.unsent.len() >= MAX_UNSENT => {}
                Input::Keys(keys) => self.send(&ToRunner::Keys(keys)),
            }
        }
        Ok(None)
    }

    fn take_frame(&mut self) -> io::Result<Option<Ended>> {
        match ToViewer::read(&mut self.runner)? {
            ToViewer::Reset => {
                self.view = View::Shown;
                self.outer()?.reset()?;
            }
            ToViewer::Output(output) if self.view == View::Shown => self.outer()?.draw(&output)?,
            ToViewer::Clipboard(text) => self.outer()?.copy(&text)?,
            ToViewer::Hidden if self.view == View::Shown => {
                self.view = View::Elsewhere;
                // Replies that are on their way would count as the key that takes the program back.
                self.outer = None;
                self.outer()?;
                let leave = if self.can_detach { format!(", or {DETACH_KEY} to leave") } else { String::new() };
                outer::write(&format!(
                    "\r\nAnother terminal shows this run. Press a key to bring it back{leave}.\r\n"
                ))?;
            }
            ToViewer::Finished => return Ok(Some(Ended::Finished)),
            ToViewer::Output(_) | ToViewer::Hidden | ToViewer::Notice(_) => {}
        }
        Ok(None)
    }

    /// The program goes on meanwhile, as if nobody were attached.
    fn open_board(&mut self) -> io::Result<Option<Ended>> {
        let Some(mut board) = self.board.take() else { return Ok(None) };
        self.send(&ToRunner::Hide);
        self.flush();
        self.outer = None;
        let outcome = self.run_command(&mut board);
        self.board = Some(board);
        let problem = match outcome {
            Ok(Ok(status)) if status.success() => None,
            Ok(Ok(_)) => Some("run `wicket board` in another terminal to see why".into()),
            Ok(Err(signal)) => return Ok(Some(Ended::Signal(signal))),
            Err(error) => Some(error.to_string()),
        };
        self.show()?;
        if let Some(problem) = problem {
            self.send(&ToRunner::Hint(format!("{BOARD_KEY} could not open the board: {problem}.")));
        }
        Ok(None)
    }

    /// Returns how the command exited, or the signal that told this process to end first.
    fn run_command(&mut self, command: &mut Command) -> io::Result<Result<std::process::ExitStatus, i32>> {
        let original = rustix::termios::tcgetattr(io::stdin())?;
        let mut child = command.spawn()?;
        let outcome = loop {
            if let Some(status) = child.try_wait()? {
                break Ok(status);
            }
            wait(&mut [PollFd::new(&self.signals, PollFlags::IN)], None)?;
            if let Some(signal) = self.signals.take().ending {
                rustix::process::kill_process(Pid::from_child(&child), Signal::TERM)?;
                child.wait()?;
                break Err(signal);
            }
        };
        // A command that was killed has left the terminal in raw mode.
        rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Now, &original)?;
        Ok(outcome)
    }

    fn outer(&mut self) -> io::Result<&mut Outer> {
        let outer = self.outer.take().map_or_else(Outer::take, Ok)?;
        Ok(self.outer.insert(outer))
    }

    fn send(&mut self, frame: &ToRunner) {
        self.unsent.extend(frame.encode());
    }

    fn flush(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        match rustix::net::send(&self.runner, &self.unsent, SendFlags::DONTWAIT).map_err(io::Error::from) {
            Ok(length) => drop(self.unsent.drain(..length)),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            // The runner has closed its end. Its last output is still to be read.
            Err(_) => self.unsent.clear(),
        }
    }
}

const NO_SUSPENDING: &str = "A confined program cannot be suspended. Open another terminal for a shell.";
/// Bytes. Further keys are dropped, as a terminal drops them for a program that reads none.
const MAX_UNSENT: usize = 16 * 1024 * 1024;
