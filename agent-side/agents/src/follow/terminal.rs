//! The terminal in which an agent runs, where wicket can read it and type into it.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use wicket_api::Error;
use wicket_api::socket::Call;
use wicket_api::terminal::{Snapshot, TERMINAL_VARIABLE, TerminalRequest};
use wicket_platform::process::Process;

use super::screen::Screen;
use super::tmux::Pane;

pub(crate) enum Terminal {
    Runner(RunnerTerminal),
    Tmux(Pane),
}

/// The terminal that `wicket run` has given the agent.
pub(crate) struct RunnerTerminal {
    socket: PathBuf,
    agent: Process,
    /// As of the last look.
    keystrokes: Cell<u64>,
}

impl Terminal {
    pub(crate) fn of(agent: &Process) -> Option<Self> {
        RunnerTerminal::of(agent).map(Self::Runner).or_else(|| Pane::of(agent).map(Self::Tmux))
    }

    /// `None` while what is written would not reach the agent alone.
    pub(crate) fn screen(&self) -> Option<Screen> {
        match self {
            Self::Runner(terminal) => terminal.screen(),
            Self::Tmux(pane) => pane.screen(),
        }
    }

    /// Writes all of this to the agent's input, or none of it. Returns which, if that is known.
    pub(crate) fn write(&self, keys: &str) -> Option<bool> {
        match self {
            Self::Runner(terminal) => terminal.write(keys),
            Self::Tmux(pane) => pane.write(keys.as_bytes()),
        }
    }
}

impl RunnerTerminal {
    /// The terminal that the environment names, unless the agent only inherited that from another one that started it.
    ///
    /// The two are matched by device, since process ids and terminals' names differ inside the sandbox.
    pub(crate) fn of(agent: &Process) -> Option<Self> {
        let socket = std::env::var_os(TERMINAL_VARIABLE)?.into();
        let terminal = Self { socket, agent: agent.clone(), keystrokes: Cell::new(0) };
        (terminal.look()?.device == agent.input_device()?).then_some(terminal)
    }

    pub(crate) fn screen(&self) -> Option<Screen> {
        let snapshot = self.look().filter(|snapshot| snapshot.takes_pastes && self.has_keyboard())?;
        Some(Screen::parse(&snapshot.rows, snapshot.cursor))
    }

    /// A count that goes up whenever a person types or clicks, as of the last screen.
    pub(crate) fn keystrokes(&self) -> u64 {
        self.keystrokes.get()
    }

    /// Writes nothing if a person has typed since the last screen.
    pub(crate) fn write(&self, keys: &str) -> Option<bool> {
        if !self.has_keyboard() {
            return Some(false);
        }
        self.call(&TerminalRequest::Type { keys: keys.into(), keystrokes: self.keystrokes() }).ok()
    }

    fn look(&self) -> Option<Snapshot> {
        let snapshot: Snapshot = self.call(&TerminalRequest::Look).ok()?;
        self.keystrokes.set(snapshot.keystrokes);
        Some(snapshot)
    }

    fn has_keyboard(&self) -> bool {
        self.agent.info().is_some_and(|agent| agent.has_keyboard)
    }

    fn call<T: DeserializeOwned>(&self, request: &TerminalRequest) -> Result<T, Error> {
        Call::start(&self.socket, request, TIMEOUT)?.reply()
    }
}

const TIMEOUT: Duration = Duration::from_secs(5);
