//! The confined program's terminal.
//!
//! The program gets a pty of its own, and never the user's. Its output passes an allow-list ([`filter`]), and is then kept
//! as a screen and sent to the one real terminal that shows it, if there is one.

mod client;
mod filter;
mod frames;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod keys;
mod modes;
mod osc;
mod outer;
mod piped;
mod pty;
mod screen;
mod session;
mod signals;
mod task;
mod typing;
mod viewers;

use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use self::client::Client;
pub use self::client::Ended;
use self::pty::Pty;
pub use self::pty::Size;
use self::session::Session;
use self::signals::Signals;
use self::viewers::Kind;

/// The name of the socket for [`attach`] in a launch's folder.
pub const ATTACH_SOCKET: &str = "attach.sock";
/// The key that opens the board, as people are told it.
pub const BOARD_KEY: &str = "Ctrl-]";
/// The key that ends [`attach`].
pub const DETACH_KEY: &str = "Ctrl-Z";

/// A pty whose output is always read, whether or not anyone watches. Clones share it.
#[derive(Clone)]
pub struct Terminal {
    session: Arc<Session>,
}

/// This process's terminal, while it shows the program. Dropping it calls [`Terminal::finish`], waits until the last
/// output is written, and restores the terminal.
#[must_use]
pub struct Attached {
    terminal: Terminal,
    thread: Option<JoinHandle<()>>,
}

impl Terminal {
    /// Returns the pty's slave too, which is to be the program's controlling terminal.
    pub fn open(size: Size) -> io::Result<(Self, OwnedFd)> {
        let (pty, slave) = Pty::open(size)?;
        Ok((Self { session: Session::start(pty, size)? }, slave))
    }

    /// Shows the program on this process's terminal, from the cursor on. Call it before the program starts.
    ///
    /// [`BOARD_KEY`] runs `board` there. If this process is told to end, or loses its terminal, the terminal is restored
    /// and `on_signal` is given the signal's number. It should end the program. A second signal kills this process.
    ///
    /// If standard input or output is no terminal, only text and colours are written, and notices go to standard error.
    pub fn attach_here(
        &self,
        board: Option<Command>,
        on_signal: impl FnOnce(i32) + Send + 'static,
    ) -> io::Result<Attached> {
        let (near, far) = UnixStream::pair()?;
        let signals = Signals::catch()?;
        let run: Box<dyn FnOnce() -> io::Result<Ended> + Send> = if is_interactive() {
            let mut client = Client::new(near, signals, board, false)?;
            let (row, column) = client.find_cursor()?;
            self.session.lock().screen.move_cursor(row, column);
            viewers::serve(&self.session, far, Kind::Own)?;
            Box::new(move || client.run())
        } else {
            self.session.pty.stop_echo()?;
            viewers::serve(&self.session, far, Kind::Piped)?;
            Box::new(move || piped::run(near, signals))
        };
        let thread = thread::Builder::new().spawn(move || match run() {
            Ok(Ended::Finished | Ended::Detached) => {}
            Ok(Ended::Signal(signal)) => on_signal(signal),
            Err(_) => on_signal(signal_hook::consts::SIGHUP),
        })?;
        Ok(Attached { terminal: self.clone(), thread: Some(thread) })
    }

    /// Serves [`attach`] in the background. The sandbox must not reach this socket.
    pub fn serve_attach(&self, listener: UnixListener) {
        let session = self.session.clone();
        accept_all(listener, move |stream| drop(viewers::serve(&session, stream, Kind::Attached)));
    }

    /// Serves the follower inside the sandbox in the background, as [`wicket_api::terminal`] describes.
    pub fn serve_typing(&self, listener: UnixListener) {
        let session = self.session.clone();
        accept_all(listener, move |caller| drop(typing::serve(&session, &caller)));
    }

    /// Types a task into the program in the background, once the program shows an input box.
    pub fn enter_task(&self, pastes: String) -> io::Result<()> {
        let session = self.session.clone();
        thread::Builder::new().spawn(move || task::enter(&session, &pastes)).map(drop)
    }

    /// Rings the bell, and keeps one line of text over the program's screen until [`Self::clear_notice`].
    pub fn show_notice(&self, text: &str) {
        self.session.change(|state| state.set_notice(Some(text)));
    }

    /// Takes the notice away.
    pub fn clear_notice(&self) {
        self.session.change(|state| state.set_notice(None));
    }

    /// What the screen shows, without colours. For a program that nobody watched, it may say why it failed.
    pub fn text(&self) -> String {
        self.session.lock().screen.text()
    }

    /// For when the program has exited. Reads its last output, and gives attached terminals a moment to take that.
    pub fn finish(&self) {
        self.session.finish();
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.terminal.finish();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Whether this process has a terminal that can show a program.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Shows a launch's program on this process's terminal, until it exits or the user presses [`DETACH_KEY`].
pub fn attach(socket: &Path, board: Option<Command>) -> io::Result<Ended> {
    let mut client = Client::new(UnixStream::connect(socket)?, Signals::catch()?, board, true)?;
    client.show()?;
    client.run()
}

fn accept_all(listener: UnixListener, serve: impl Fn(UnixStream) + Send + 'static) {
    thread::spawn(move || {
        for stream in listener.incoming() {
            match stream {
                Ok(stream) => serve(stream),
                Err(_) => thread::sleep(ACCEPT_RETRY_INTERVAL),
            }
        }
    });
}

/// Accepting fails while the process has no descriptor left.
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(200);

#[cfg(test)]
mod tests;
