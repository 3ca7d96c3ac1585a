//! The sandbox's first process. It runs the probes, starts the program, and serves the launcher until the program ends.

use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Pid, Signal, WaitOptions};

use crate::control::{self, Reply, Request, Start, Started};
use crate::programs::{is_executable, search_path};
use crate::system::Confinement;

/// The first argument with which the launcher starts the wicket binary. It must then call [`init`].
pub const INIT_COMMAND: &str = "sandbox-init";

/// Runs as the sandbox's first process, with the launcher's socket as its standard input. Call it before any file is
/// opened or any thread is started.
pub fn init() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(2).collect();
    let result = match arguments.split_first() {
        None => supervise(),
        Some((session, command)) => Err(execute(session == WITH_TERMINAL, command)),
    };
    result.map(ExitCode::from).unwrap_or_else(|error| {
        eprintln!("wicket: {error}");
        ExitCode::from(CANNOT_EXECUTE)
    })
}

fn supervise() -> io::Result<u8> {
    close_inherited_files()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (start, streams) = control::receive::<Start>(&socket)?;
    let wicket = PathBuf::from(&start.wicket);
    let (confinement, program, listeners) = match start_program(start, streams) {
        Ok(running) => running,
        Err(refusal) => return control::send(&socket, &refusal, &[]).map(|()| CANNOT_EXECUTE),
    };
    control::send(&socket, &Started::Running, &listeners.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
    drop(listeners);
    std::thread::Builder::new().spawn(move || {
        while serve(&socket, &confinement, program).is_ok() {}
        // The launcher has gone, or wants the end. On Linux, the exit kills all that the program has started too.
        let _ = signal(program, Signal::KILL);
        std::process::exit(SIGNALLED + Signal::KILL.as_raw());
    })?;
    let code = reap_until_exit(program);
    let _ = rustix::process::kill_process_group(program, Signal::KILL);
    wait_for_followers(&wicket);
    code
}

/// An agent's follower reads the end of the transcript only once the agent has exited, and this process's own exit would
/// kill it. macOS has no `/proc`, and kills nothing then.
fn wait_for_followers(wicket: &Path) {
    let is_other =
        |entry: &DirEntry| entry.file_name().to_str().is_some_and(|it| it.parse().is_ok_and(|pid: u32| pid > 1));
    let runs_wicket = |entry: DirEntry| entry.path().join("exe").read_link().is_ok_and(|program| program == wicket);
    let is_any_left = || std::fs::read_dir("/proc").into_iter().flatten().flatten().filter(is_other).any(runs_wicket);
    let until = Instant::now() + MAX_FOLLOWER_WAIT;
    while is_any_left() && Instant::now() < until {
        std::thread::sleep(FOLLOWER_POLL);
    }
}

/// Whoever started wicket may have left a file or a socket open, and that would be a way out.
fn close_inherited_files() -> io::Result<()> {
    let names = std::fs::read_dir("/dev/fd")?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    for file in names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok()).filter(|file| *file > 2) {
        // One of them was the listing's own, and is closed already.
        let _ = nix::unistd::close(file);
    }
    Ok(())
}

fn start_program(start: Start, streams: Vec<OwnedFd>) -> Result<(Confinement, Pid, Vec<TcpListener>), Started> {
    let failed = |what: &str, error: io::Error| Started::Failed(format!("cannot {what}: {error}"));
    let confinement = Confinement::complete(&start).map_err(|error| failed("restrict the first process", error))?;
    let confinement = confinement.ok_or(Started::CannotMount)?;
    let probed = start.canaries.probe().and_then(|()| confinement.probe(&start));
    probed.map_err(|failure| Started::ProbeFailed { name: failure.name.into(), detail: failure.detail })?;

    let listen = |port: &u16| {
        TcpListener::bind((Ipv4Addr::LOCALHOST, *port))
            .map_err(|error| failed(&format!("listen on port {port}"), error))
    };
    let listeners = start.listen.iter().map(listen).collect::<Result<_, _>>()?;
    let cwd = Path::new(&start.cwd);
    std::env::set_current_dir(cwd).map_err(|error| failed(&format!("enter {}", cwd.display()), error))?;
    let environment = start.environment.into_iter().collect();
    let name = start.command.first().ok_or(Started::NoProgram)?;
    let folders = if name.as_encoded_bytes().contains(&b'/') { vec![cwd.into()] } else { search_path(&environment) };
    if !folders.iter().any(|folder| is_executable(&folder.join(name))) {
        return Err(Started::NoProgram);
    }

    if let Some(limits) = start.limits {
        let watch = move || {
            eprintln!("wicket: {}", limits.watch());
            std::process::exit(SIGNALLED + Signal::KILL.as_raw());
        };
        let limited = std::thread::Builder::new().spawn(watch).and_then(|_| limits.set_backstops());
        limited.map_err(|error| failed("limit the program", error))?;
    }
    let [input, output, errors] = streams.try_into().map_err(|_| Started::Failed("a stream is missing".into()))?;
    let mut command = Command::new(&start.wicket);
    command
        .args([INIT_COMMAND, if start.has_terminal { WITH_TERMINAL } else { WITHOUT_TERMINAL }])
        .args(&start.command);
    command.env_clear().envs(environment).stdin(input).stdout(output).stderr(errors);
    let program = command.spawn().map_err(|error| failed("start the program", error))?;
    Ok((confinement, Pid::from_child(&program), listeners))
}

/// Becomes the program, in a session of its own. Between fork and exec only unsafe code could do that, so it takes a
/// second start of wicket.
fn execute(has_terminal: bool, command: &[OsString]) -> io::Error {
    let Some((program, arguments)) = command.split_first() else { return io::ErrorKind::InvalidInput.into() };
    let session = rustix::process::setsid();
    let session =
        session.and_then(|_| if has_terminal { rustix::process::ioctl_tiocsctty(io::stdin()) } else { Ok(()) });
    let error = session.map_or_else(io::Error::from, |()| Command::new(program).args(arguments).exec());
    io::Error::other(format!("Cannot start {}: {error}", program.display()))
}

/// Orphans become the children of a namespace's first process, so it waits for any child.
fn reap_until_exit(program: Pid) -> io::Result<u8> {
    loop {
        let ended = retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))?;
        if let Some((_, status)) = ended.filter(|(pid, _)| *pid == program) {
            let code = status.exit_status().or(status.terminating_signal().map(|signal| SIGNALLED + signal));
            return Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX));
        }
    }
}

fn serve(socket: &UnixStream, confinement: &Confinement, program: Pid) -> io::Result<()> {
    let mut file = None;
    let result = match control::receive(socket)?.0 {
        Request::Signal(number) => {
            let sent = Signal::from_named_raw(number).ok_or(Errno::INVAL).and_then(|it| signal(program, it));
            sent.map(|()| Vec::new()).map_err(io::Error::from)
        }
        Request::Socket { is_v6 } => {
            let family = if is_v6 { AddressFamily::INET6 } else { AddressFamily::INET };
            let made = rustix::net::socket(family, SocketType::STREAM, None);
            made.map(|made| file = Some(made)).map(|()| Vec::new()).map_err(io::Error::from)
        }
        Request::ListeningPorts => confinement.listening_ports(),
        Request::Protect { hidden } => confinement.protect(hidden).map(|()| Vec::new()),
    };
    let reply: Reply = result.map_err(|error| error.to_string());
    control::send(socket, &reply, file.as_ref().map(AsFd::as_fd).as_slice())
}

/// For its first moment the program has no process group of its own.
fn signal(program: Pid, signal: Signal) -> Result<(), Errno> {
    rustix::process::kill_process_group(program, signal).or_else(|_| rustix::process::kill_process(program, signal))
}

const MAX_FOLLOWER_WAIT: Duration = Duration::from_secs(3);
const FOLLOWER_POLL: Duration = Duration::from_millis(20);
const WITH_TERMINAL: &str = "terminal";
const WITHOUT_TERMINAL: &str = "streams";
/// As shells report these two.
const CANNOT_EXECUTE: u8 = 126;
pub(crate) const SIGNALLED: i32 = 128;
