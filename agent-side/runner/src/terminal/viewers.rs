//! The runner's end of the terminals that are attached. One of them shows the program, and gives it its size and its keys.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::frames::{ToRunner, ToViewer};
use super::keys;
use super::session::{Session, State};

#[derive(Default)]
pub(super) struct Viewers {
    all: BTreeMap<u64, Viewer>,
    shown: Option<u64>,
    next_id: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// The runner's own terminal, which shows the program from its start.
    Own,
    /// The runner's standard output, where that is no terminal. It gets all output, whichever terminal is shown.
    Piped,
    /// `wicket attach`.
    Attached,
}

struct Viewer {
    kind: Kind,
    /// Frames that wait to be sent.
    queue: Vec<u8>,
    /// It has missed output, and gets the whole screen as soon as it reads again.
    needs_redraw: bool,
}

/// Serves one viewer in the background.
pub(super) fn serve(session: &Arc<Session>, stream: UnixStream, kind: Kind) -> io::Result<()> {
    let incoming = stream.try_clone()?;
    let id = session.lock().viewers.add(kind).ok_or_else(|| io::Error::other("too many terminals are attached"))?;
    let (sender, receiver) = (session.clone(), session.clone());
    thread::spawn(move || {
        let _ = send_all(&sender, id, &stream);
        let _ = stream.shutdown(Shutdown::Both);
        sender.change(|state| state.viewers.remove(id));
    });
    thread::spawn(move || {
        let mut incoming = BufReader::new(incoming);
        while let Ok(frame) = ToRunner::read(&mut incoming) {
            receive(&receiver, id, kind, frame);
        }
        let _ = incoming.get_ref().shutdown(Shutdown::Both);
        receiver.change(|state| state.viewers.remove(id));
    });
    Ok(())
}

impl Viewers {
    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether a real terminal gets the output as it comes, and so answers its queries.
    pub(super) fn is_watched(&self) -> bool {
        self.shown.and_then(|id| self.all.get(&id)).is_some_and(|viewer| !viewer.needs_redraw)
    }

    pub(super) fn send_to_shown(&mut self, frame: &ToViewer) {
        if let Some(viewer) = self.shown.and_then(|id| self.all.get_mut(&id)).filter(|viewer| !viewer.needs_redraw) {
            viewer.queue.extend(frame.encode());
        }
    }

    pub(super) fn send_to_piped(&mut self, frame: &ToViewer) {
        for viewer in self.all.values_mut().filter(|viewer| viewer.kind == Kind::Piped) {
            viewer.queue.extend(frame.encode());
        }
    }

    pub(super) fn have_room(&self) -> bool {
        !self.all.values().any(Viewer::is_full)
    }

    /// How long output may wait for room. A pipe must lose nothing, and the runner's own terminal should keep its scrollback.
    pub(super) fn max_wait(&self) -> Duration {
        let waits = self.all.values().filter(|viewer| viewer.is_full()).map(|viewer| match viewer.kind {
            Kind::Piped => Duration::MAX,
            Kind::Own => MAX_STALL,
            Kind::Attached => Duration::ZERO,
        });
        waits.max().unwrap_or_default()
    }

    pub(super) fn skip_for_the_slow(&mut self) {
        for viewer in self.all.values_mut().filter(|viewer| viewer.is_full() && viewer.kind != Kind::Piped) {
            viewer.start_over();
        }
    }

    /// So that each terminal ends with the program's last words.
    pub(super) fn redraw_hidden(&mut self) {
        for (id, viewer) in &mut self.all {
            if viewer.kind != Kind::Piped && self.shown != Some(*id) {
                viewer.start_over();
            }
        }
    }

    fn add(&mut self, kind: Kind) -> Option<u64> {
        if self.all.len() >= MAX_VIEWERS {
            return None;
        }
        self.next_id += 1;
        self.all.insert(self.next_id, Viewer { kind, queue: Vec::new(), needs_redraw: false });
        if kind == Kind::Own {
            self.shown = Some(self.next_id);
        }
        Some(self.next_id)
    }

    fn remove(&mut self, id: u64) {
        self.hide(id);
        self.all.remove(&id);
    }

    fn show(&mut self, id: u64) {
        let displaced = self.shown.replace(id).filter(|earlier| *earlier != id);
        if let Some(viewer) = displaced.and_then(|earlier| self.all.get_mut(&earlier)) {
            (viewer.queue, viewer.needs_redraw) = (ToViewer::Hidden.encode(), false);
        }
        if let Some(viewer) = self.all.get_mut(&id) {
            viewer.start_over();
        }
    }

    fn hide(&mut self, id: u64) {
        self.shown = self.shown.filter(|shown| *shown != id);
    }
}

impl Viewer {
    fn is_full(&self) -> bool {
        self.queue.len() >= MAX_QUEUE
    }

    fn start_over(&mut self) {
        (self.queue, self.needs_redraw) = (Vec::new(), true);
    }
}

fn send_all(session: &Session, id: u64, mut stream: &UnixStream) -> io::Result<()> {
    let has_news = |state: &State| {
        let has_output = |viewer: &Viewer| viewer.needs_redraw || !viewer.queue.is_empty();
        state.is_finished || state.viewers.all.get(&id).is_none_or(has_output)
    };
    loop {
        drop(session.wait_until(Duration::MAX, has_news));
        let Some((frames, is_last)) = session.change(|state| Some((take_frames(state, id)?, state.is_finished))) else {
            return Ok(());
        };
        stream.write_all(&frames)?;
        if is_last {
            return stream.write_all(&ToViewer::Finished.encode());
        }
    }
}

fn take_frames(state: &mut State, id: u64) -> Option<Vec<u8>> {
    let viewer = state.viewers.all.get_mut(&id)?;
    if !std::mem::take(&mut viewer.needs_redraw) {
        return Some(std::mem::take(&mut viewer.queue));
    }
    Some([ToViewer::Reset.encode(), ToViewer::Output(state.redraw().into()).encode()].concat())
}

fn receive(session: &Session, id: u64, kind: Kind, frame: ToRunner) {
    let has_keyboard = kind == Kind::Piped || session.lock().viewers.shown == Some(id);
    match frame {
        ToRunner::Show(size) => session.change(|state| {
            state.viewers.show(id);
            session.resize(state, size);
        }),
        _ if !has_keyboard => {}
        ToRunner::Hide => session.change(|state| state.viewers.hide(id)),
        ToRunner::Resize(size) => session.change(|state| session.resize(state, size)),
        ToRunner::Hint(line) => session.hint(&line),
        ToRunner::Copy => match session.change(State::take_offer) {
            Some(text) => session.change(|state| state.viewers.send_to_shown(&ToViewer::Clipboard(text))),
            None => type_keys(session, vec![COPY_KEY]),
        },
        ToRunner::Keys(keys) => type_keys(session, keys),
    }
}

fn type_keys(session: &Session, keys: Vec<u8>) {
    if !keys::are_only_reports(&keys) {
        session.lock().keystrokes += 1;
        session.pty.resume();
    }
    // It fails only once the program is gone.
    let _ = session.input.send(keys);
}

/// Ctrl-\, which is the program's while nothing is offered.
const COPY_KEY: u8 = 0x1c;
const MAX_VIEWERS: usize = 16;
/// Bytes. A terminal that is further behind skips to the present screen.
const MAX_QUEUE: usize = 256 * 1024;
/// A terminal that takes nothing for this long has hung, as over a broken SSH connection. The program goes on without it.
const MAX_STALL: Duration = Duration::from_secs(5);
