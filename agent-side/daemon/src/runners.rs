//! The runners of the runs that devices start. Each is a process of its own, which outlives the daemon.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use wicket_api::Home;
use wicket_api::start::{Detached, StartFiles, StartOrder};
use wicket_core::{Host, RunnerOrder};

pub(crate) struct Runners {
    home: Home,
    /// Looked up at the start, since after an upgrade the system names a deleted file.
    program: Option<PathBuf>,
}

impl Runners {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), program: std::env::current_exe().ok() }
    }

    pub(crate) fn carry_out(&self, host: &mut Host, order: RunnerOrder) {
        match order {
            RunnerOrder::Spawn(order) => {
                if let Err(reason) = self.start(host, &order) {
                    host.note_runner_exit(order.launch, Some(&reason));
                }
            }
            RunnerOrder::Terminate(process) => process.terminate(),
            RunnerOrder::Kill(process) => process.kill(),
        }
    }

    /// Tells the core of the runners that have exited. After a restart they are not this process's children.
    pub(crate) fn report_exits(&self, host: &mut Host) {
        for (launch, process) in host.runners() {
            if !process.is_alive() {
                host.note_runner_exit(launch, StartFiles::of(&self.home).take_failure(launch).as_deref());
            }
        }
        for launch in host.launches_with_runs() {
            if self.home.has_launch_ended(launch) {
                host.end_runs_of(launch);
            }
        }
    }

    /// Fails with the reason, for the device.
    fn start(&self, host: &mut Host, order: &StartOrder) -> Result<(), String> {
        let failed = |error: io::Error| format!("The computer could not start wicket: {error}. Restart its daemon.");
        let environment = StartFiles::of(&self.home).environment(&order.project).ok_or(NO_ENVIRONMENT)?;
        let json = serde_json::to_vec(order).map_err(io::Error::from).map_err(failed)?;
        let program = self.program.as_deref().ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;

        let mut command = Command::new(program);
        command.args(["run", "--detached", "--home"]).arg(self.home.path());
        command.env_clear().envs(environment).env("TERM", TERMINAL_TYPE).current_dir(Path::new("/"));
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map_err(failed)?;

        let process = Detached::of(child.id());
        let has_exited = process.is_none();
        let may_go_on = process.is_some_and(|process| host.note_spawned(order.launch, process));
        // Without an order the runner exits.
        let input = if may_go_on { json } else { Vec::new() };
        std::thread::Builder::new().spawn(move || feed_and_reap(child, &input)).map_err(failed)?;
        if has_exited { Err(failed(io::Error::other("it exited at once"))) } else { Ok(()) }
    }
}

fn feed_and_reap(mut child: Child, input: &[u8]) {
    if let Some(mut pipe) = child.stdin.take() {
        // If this fails the runner has exited, which is noticed.
        let _ = pipe.write_all(input);
    }
    let _ = child.wait();
}

/// What the runner's own terminal understands.
const TERMINAL_TYPE: &str = "xterm-256color";
const NO_ENVIRONMENT: &str =
    "The computer has lost this project's PATH and keys. Run `wicket project open` in the project again.";
