//! One launch, from its start to the end of its program.

use std::io::ErrorKind;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::runtime::Handle;
use wicket_api::ask::{RunEvent, Source, Thread};
use wicket_api::policy::offline::call_context;
use wicket_pairing::sandbox::SandboxInfo;
use wicket_sandbox::{Finding, Sandbox, Signal, Stdio};

use crate::crossing::{Crossings, Places};
use crate::gate::{Gate, lock};
use crate::network::Network;
use crate::plan::{Plan, TYPING_SOCKET};
use crate::terminal::{ATTACH_SOCKET, Attached, BOARD_KEY, Size, Terminal};
use crate::{Error, Options, Program, ask_relay, ports};

/// What the threads of a launch share.
struct Launch {
    gate: Arc<Gate>,
    network: Network,
    terminal: Terminal,
    sandbox: Arc<Sandbox>,
    findings: Arc<Mutex<Vec<Finding>>>,
}

enum Event {
    /// This process was told to end, with this signal.
    Signal(i32),
    Exited,
}

/// Runs a program confined until it exits, and returns its exit code. `warn` is given what the user should know, and is
/// only called while the terminal is the user's own.
pub fn run(options: &Options, warn: &dyn Fn(&str)) -> Result<u8, Error> {
    let plan = Plan::new(options)?;
    let (terminal, slave) = Terminal::open(if options.is_detached { Size::DEFAULT } else { Size::here() })?;
    let gate = Arc::new(gate_of(options, &terminal));
    let call_context = call_context(&options.home, &options.cwd, &options.cwd);
    let network = Network::new(&plan.settings, &plan.profile, &plan.seed, gate.clone(), call_context)?;
    let (mut spec, places) = plan.spec(options, &network)?;
    spec.stdio = Stdio::Terminal(slave);

    plan.profile.logins_inside.iter().for_each(|login| warn(login));
    if !options.home.ask_socket().exists() {
        warn(NO_DAEMON);
    }
    ask_relay::serve(listen(&plan.shared.ask_socket())?, gate.clone());
    let crossings = listen(&plan.shared.crossing_socket())?;

    terminal.serve_typing(listen(&plan.shared.path().join(TYPING_SOCKET))?);
    terminal.serve_attach(listen(&plan.launch_folder.path().join(ATTACH_SOCKET))?);
    let runtime = start_runtime()?;
    let (sender, events) = mpsc::sync_channel(MAX_EVENTS);
    let attached = attach(options, &terminal, sender.clone())?;

    let sandbox = Arc::new(wicket_sandbox::launch(spec)?);
    if let Program::Other(command) = &options.program {
        begin_own_run(options, &gate, command);
    }
    if let Some(pastes) = &plan.profile.task_pastes {
        terminal.enter_task(pastes.clone())?;
    }
    let launch = Launch { gate, network, terminal, sandbox, findings: Arc::default() };
    launch.network.serve(&runtime, launch.sandbox.take_listeners());
    launch.serve_crossings(crossings, places);
    launch.serve_ports(&runtime, plan.launch_folder.path())?;
    let was_told_to_end = launch.watch(sender, &events);

    let code = launch.sandbox.wait();
    drop(attached);
    launch.terminal.finish();
    sweep(&Arc::downgrade(&launch.sandbox), &launch.findings);
    launch.report_sandbox(&mut None);
    // An agent's follower reports a crash, which must stay in the inbox.
    let has_crashed = !was_told_to_end && !matches!(code, Ok(0)) && matches!(options.program, Program::Agent { .. });
    if !has_crashed {
        launch.gate.report(RunEvent::RunEnded);
    }
    lock(&launch.findings).iter().for_each(|finding| warn(&finding.to_string()));
    let code = u8::try_from(code?).unwrap_or(1);
    if options.is_detached && has_crashed {
        return Err(Error::Exited { code, screen: last_lines(&launch.terminal.text()) });
    }
    Ok(code)
}

impl Launch {
    fn serve_crossings(&self, listener: UnixListener, places: Places) {
        let (sandbox, findings) = (Arc::downgrade(&self.sandbox), self.findings.clone());
        let before_run = Box::new(move || sweep(&sandbox, &findings));
        Crossings { gate: self.gate.clone(), places, before_run }.serve(listener);
    }

    fn serve_ports(&self, runtime: &Handle, launch_folder: &Path) -> Result<(), Error> {
        let sandbox = Arc::downgrade(&self.sandbox);
        let connect = move |port| sandbox.upgrade().ok_or(ErrorKind::NotConnected)?.connect(port);
        let _entered = runtime.enter();
        runtime.spawn(ports::serve(launch_folder, connect)?);
        Ok(())
    }

    /// Returns when the program has exited, with whether this process was told to end it.
    fn watch(&self, sender: SyncSender<Event>, events: &Receiver<Event>) -> bool {
        let (mut reported, mut kill_at, mut sweep_at) = (None, None, Instant::now() + SWEEP_INTERVAL);
        thread::scope(|scope| {
            scope.spawn(move || {
                let _ = self.sandbox.wait();
                sender.send(Event::Exited)
            });
            loop {
                match events.recv_timeout(TICK) {
                    Ok(Event::Exited) | Err(RecvTimeoutError::Disconnected) => return kill_at.is_some(),
                    Ok(Event::Signal(signal)) => {
                        let _ = self.sandbox.signal(Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
                        kill_at.get_or_insert(Instant::now() + TIME_TO_END);
                    }
                    Err(RecvTimeoutError::Timeout) => self.report_sandbox(&mut reported),
                }
                let now = Instant::now();
                if kill_at.is_some_and(|at| now >= at) {
                    self.sandbox.kill();
                } else if now >= sweep_at {
                    sweep(&Arc::downgrade(&self.sandbox), &self.findings);
                    sweep_at = Instant::now() + SWEEP_INTERVAL.max(now.elapsed() * SWEEP_REST);
                }
            }
        })
    }

    /// Tells the daemon of the hosts, the ports and the findings, unless it has been told the same of the same run.
    fn report_sandbox(&self, reported: &mut Option<(Option<Thread>, SandboxInfo)>) {
        let mut ports =
            if self.sandbox.has_ended() { Vec::new() } else { self.sandbox.listening_ports().unwrap_or_default() };
        // Agents run servers for their own use there.
        ports.retain(|port| *port < FIRST_EPHEMERAL_PORT);
        let warnings = lock(&self.findings).iter().map(Finding::to_string).collect();
        let now = (self.gate.source().thread, SandboxInfo { hosts: self.network.hosts(), ports, warnings }.bounded());
        if reported.as_ref() != Some(&now) && self.gate.report(RunEvent::Sandbox(now.1.clone())) {
            *reported = Some(now);
        }
    }
}

fn gate_of(options: &Options, terminal: &Terminal) -> Gate {
    let agent = match &options.program {
        Program::Agent { adapter, .. } => adapter.traits().name.into(),
        Program::Other(command) => {
            let name = command.first().and_then(|program| Path::new(program).file_name()).unwrap_or_default();
            name.to_string_lossy()
        }
    };
    let terminal = terminal.clone();
    let on_waiting = move |waiting: &[String]| match waiting {
        [] => terminal.clear_notice(),
        [first, ..] => terminal.show_notice(&format!("Answer on your phone, or press {BOARD_KEY}: {first}")),
    };
    Gate::new(options.home.clone(), options.launch, &agent, &options.cwd, Box::new(on_waiting))
}

/// A program without hooks is listed as a run all the same, so that its hosts and ports show, and it can be stopped.
fn begin_own_run(options: &Options, gate: &Gate, command: &[std::ffi::OsString]) {
    let thread = Some(Thread { run: options.launch.to_string(), subagent: None });
    gate.speak_for(&Source { thread, is_scripted: true, ..gate.source() });
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    gate.report(RunEvent::TurnBegan(words.join(" ")));
}

/// Shows the program at the desk, unless the launch is detached. Either way, a signal to end becomes an event.
fn attach(options: &Options, terminal: &Terminal, events: SyncSender<Event>) -> Result<Option<Attached>, Error> {
    let on_signal = move |signal| drop(events.try_send(Event::Signal(signal)));
    if options.is_detached {
        let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP])?;
        thread::Builder::new().spawn(move || signals.forever().for_each(on_signal))?;
        return Ok(None);
    }
    let mut board = Command::new(std::env::current_exe()?);
    board.arg("--home").arg(options.home.path()).arg("board");
    Ok(Some(terminal.attach_here(Some(board), on_signal)?))
}

/// The runtime lasts as long as the process.
fn start_runtime() -> Result<Handle, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}

/// The sandbox is held weakly, since dropping it takes its placeholders out of the project.
fn sweep(sandbox: &Weak<Sandbox>, findings: &Mutex<Vec<Finding>>) {
    let found = sandbox.upgrade().map(|sandbox| sandbox.sweep()).unwrap_or_default();
    let mut findings = lock(findings);
    findings.extend(found);
    findings.truncate(MAX_FINDINGS);
}

fn listen(path: &Path) -> Result<UnixListener, Error> {
    UnixListener::bind(path).map_err(Error::at(path))
}

fn last_lines(screen: &str) -> String {
    let lines: Vec<_> = screen.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(MAX_LAST_LINES)..].join("\n")
}

/// A signal beyond these is dropped, since the first one already ends the program.
const MAX_EVENTS: usize = 8;
const TICK: Duration = Duration::from_millis(500);
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);
/// A sweep is followed by this many times its own length of rest, so that it never slows a build by much.
const SWEEP_REST: u32 = 40;
/// An agent needs a moment to write its transcript and run its last hook.
const TIME_TO_END: Duration = Duration::from_secs(3);
/// From here on, Linux hands out ports to servers that ask for any.
const FIRST_EPHEMERAL_PORT: u16 = 32_768;
const MAX_FINDINGS: usize = 100;
const MAX_LAST_LINES: usize = 6;
const NO_DAEMON: &str = "The daemon is not running, so no phone can be asked, and new hosts and `git push` are refused. \
                         Start it with `wicket up`, or see `wicket setup`.";
