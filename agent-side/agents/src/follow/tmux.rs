//! The tmux pane in which an agent runs: what it shows, and writing to it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wicket_platform::hang_up::{Waited, wait_readable};
use wicket_platform::process::{self, Process};

use super::screen::Screen;

/// A pane whose terminal is the agent's own.
pub(crate) struct Pane {
    socket: String,
    id: String,
    agent: Process,
}

impl Pane {
    /// The pane that the environment names, unless the agent only inherited that, as it does in an editor's terminal.
    pub(crate) fn of(agent: &Process) -> Option<Self> {
        let socket = std::env::var("TMUX").ok()?.rsplitn(3, ',').last()?.to_owned();
        let id = std::env::var("TMUX_PANE").ok()?;
        id.strip_prefix('%')?.parse::<u32>().ok().filter(|_| !id.contains('+'))?;
        let pane = Self { socket, id, agent: agent.clone() };
        let described = pane.run(&format!("display-message -p -t {} '#{{pane_pid}} #{{pane_tty}}'", pane.id))?;
        let (first_process, terminal) = described.trim_end().split_once(' ')?;
        let first_process: u32 = first_process.parse().ok()?;
        // In a container, another terminal can have the same name.
        let ancestors = std::iter::successors(Some(agent.pid()), |pid| Some(process::info(*pid)?.parent));
        let is_below = ancestors.take(MAX_ANCESTORS).any(|pid| pid == first_process);
        (is_below && agent.terminal()?.as_os_str() == terminal).then_some(pane)
    }

    /// `None` while what is written would not reach the agent, or would reach another pane too.
    pub(crate) fn screen(&self) -> Option<Screen> {
        let id = &self.id;
        let shown = self.when_free(&format!(
            "display-message -p -t {id} \"#{{cursor_x}} #{{cursor_y}}\" ; capture-pane -p -e -t {id}"
        ))?;
        let (cursor, rows) = shown.split_once('\n')?;
        let (column, row) = cursor.split_once(' ')?;
        Some(Screen::parse(rows, (column.parse().ok()?, row.parse().ok()?)))
    }

    /// Writes all of this to the agent's input, or none of it. Returns which, if tmux has said so.
    pub(crate) fn write(&self, bytes: &[u8]) -> Option<bool> {
        if !self.has_keyboard() {
            return Some(false);
        }
        let mut commands = String::new();
        for part in bytes.chunks(MAX_ARGUMENTS) {
            // In hexadecimal, no text can be read as a command or as the name of a key.
            let keys: Vec<_> = part.iter().map(|byte| format!("{byte:02x}")).collect();
            commands += &format!("send-keys -t {} -H {} ; ", self.id, keys.join(" "));
        }
        let script = format!(
            "if-shell -F -t {} '{IS_TAKEN}' 'display-message -p taken' '{commands}display-message -p written'",
            self.id
        );
        match self.run(&script)?.trim_end() {
            "written" => Some(true),
            "taken" => Some(false),
            _ => None,
        }
    }

    fn when_free(&self, commands: &str) -> Option<String> {
        let script = format!("if-shell -F -t {} '{IS_TAKEN}' 'display-message -p taken' '{commands}'", self.id);
        self.has_keyboard().then(|| self.run(&script))?
    }

    fn has_keyboard(&self) -> bool {
        self.agent.info().is_some_and(|agent| agent.has_keyboard)
    }

    /// The script goes by standard input, since other users can read a command line.
    fn run(&self, script: &str) -> Option<String> {
        let mut command = Command::new("tmux");
        command.args(["-u", "-S", &self.socket, "source-file", "-"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let printed = child.stdin.take().zip(child.stdout.take()).and_then(|(mut input, output)| {
            writeln!(input, "{script}").ok()?;
            drop(input);
            let (mut output, mut printed, until) = (BufReader::new(output), Vec::new(), Instant::now() + TIMEOUT);
            while printed.len() < MAX_SCREEN && matches!(wait_readable(&output, Some(until), None), Ok(Waited::Ready)) {
                let more = output.fill_buf().ok()?;
                if more.is_empty() {
                    return Some(String::from_utf8_lossy(&printed).into_owned());
                }
                printed.extend_from_slice(more);
                output.consume(output.buffer().len());
            }
            None
        });
        let _ = child.kill();
        let _ = child.wait();
        printed
    }
}

/// Whether keys would go to copy mode, to other panes or nowhere. tmux checks it in the same step as it sends them.
const IS_TAKEN: &str = "#{||:#{||:#{pane_in_mode},#{pane_synchronized}},#{||:#{pane_dead},#{pane_input_off}}}";
/// tmux cannot parse a command with some thousands.
const MAX_ARGUMENTS: usize = 256;
const MAX_ANCESTORS: usize = 64;
/// Bytes. A large screen with a colour for each character fits.
const MAX_SCREEN: usize = 2 * 1024 * 1024;
const TIMEOUT: Duration = Duration::from_secs(5);
