//! Joins the program to this process's standard input and output, where one of them is no terminal.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::thread;

use rustix::event::{PollFd, PollFlags};

use super::client::Ended;
use super::filter::{Filter, Piece};
use super::frames::{ToRunner, ToViewer};
use super::outer;
use super::signals::{Signals, wait};

pub(super) fn run(mut runner: UnixStream, mut signals: Signals) -> io::Result<Ended> {
    let input = runner.try_clone()?;
    thread::Builder::new().spawn(move || send_input(&input))?;
    let (mut filter, mut text) = (Filter::text_only(), String::new());
    loop {
        let mut sources = [PollFd::new(&signals, PollFlags::IN), PollFd::new(&runner, PollFlags::IN)];
        wait(&mut sources, None)?;
        let has_frame = !sources[1].revents().is_empty();
        if let Some(signal) = signals.take().ending {
            // The thread that reads standard input keeps the socket open, and the runner would wait for room in it.
            runner.shutdown(std::net::Shutdown::Both)?;
            return Ok(Ended::Signal(signal));
        }
        if !has_frame {
            continue;
        }
        let written = match ToViewer::read(&mut runner)? {
            ToViewer::Output(output) => {
                for piece in filter.feed(&output) {
                    if let Piece::Draw(drawn) = piece {
                        text += &drawn;
                    }
                }
                // The pty has put a carriage return before each line feed, which may come with the next output.
                let held = text.split_off(text.strip_suffix('\r').unwrap_or(&text).len());
                outer::write(&std::mem::replace(&mut text, held).replace("\r\n", "\n"))
            }
            ToViewer::Notice(line) => writeln!(io::stderr(), "{line}"),
            ToViewer::Finished => return outer::write(&text).map(|()| Ended::Finished),
            ToViewer::Reset | ToViewer::Hidden | ToViewer::Clipboard(_) => Ok(()),
        };
        written.inspect_err(|_| drop(runner.shutdown(std::net::Shutdown::Both)))?;
    }
}

fn send_input(mut runner: &UnixStream) -> io::Result<()> {
    let mut is_at_line_start = true;
    while let Ok(bytes) = outer::read() {
        is_at_line_start = bytes.ends_with(b"\n");
        runner.write_all(&ToRunner::Keys(bytes).encode())?;
    }
    // Ctrl-D ends the input only at the start of a line. Elsewhere it ends that line.
    runner.write_all(&ToRunner::Keys(vec![0x04; if is_at_line_start { 1 } else { 2 }]).encode())
}
