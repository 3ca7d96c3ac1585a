//! Starting a sandbox, and the handle on one that runs.

use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rustix::fs::FileType;
use rustix::process::Signal;

use crate::control::{self, MAX_FILES, Protected, Reply, Request, Start, Started};
use crate::error::Error;
use crate::init::SIGNALLED;
use crate::no_follow::Entry;
use crate::probes::CanarySetup;
use crate::project::{Finding, Sweeper, Swept};
use crate::records::Lease;
use crate::spec::{Spec, Stdio, check_writable, real};
use crate::system;

/// A confined program that has passed the probes. Any thread may use it. Dropping it kills the program.
pub struct Sandbox {
    process: FirstProcess,
    /// Held from a request to its reply.
    turn: Mutex<()>,
    listeners: Mutex<Vec<TcpListener>>,
    callers_ports: Vec<u16>,
    sweeper: Option<Mutex<Sweeper>>,
    lease: Lease,
}

/// The system's sandbox program, ready to start the first process.
pub(crate) struct Launcher {
    pub(crate) command: Command,
    pub(crate) protected: Vec<Protected>,
    pub(crate) has_mounts_left: bool,
}

/// Dropping it ends the sandbox.
struct FirstProcess {
    socket: UnixStream,
    exit: Arc<OnceLock<Exit>>,
}

struct Exit {
    code: i32,
    /// What the system's sandbox program or the first process wrote. The confined program cannot write there.
    said: String,
}

/// Sets the sandbox up, proves it, and starts the program. It blocks for that long.
pub fn launch(mut spec: Spec) -> Result<Sandbox, Error> {
    prepare_folders(&mut spec)?;
    let lease = Lease::take(&mut spec)?;
    let setup = CanarySetup::add_to(&mut spec).map_err(Error::file("write the probes' files in", "/tmp".as_ref()))?;
    spec.environment.insert("HOME".into(), spec.folders.home_inside().into());
    spec.environment.insert("TMPDIR".into(), spec.folders.tmp_inside().into());
    spec.environment.insert("PWD".into(), spec.cwd.clone().into());
    let (process, listeners) = match start(&spec, &setup, true)? {
        Some(running) => running,
        None => start(&spec, &setup, false)?.ok_or_else(|| Error::Setup("its mounts were refused".into()))?,
    };
    Ok(Sandbox {
        process,
        turn: Mutex::default(),
        listeners: Mutex::new(listeners),
        callers_ports: spec.listen,
        sweeper: spec.sweeper.map(Mutex::new),
        lease,
    })
}

/// `None` if mounts were left to the first process, and the system refused them.
fn start(
    spec: &Spec,
    setup: &CanarySetup,
    may_leave_mounts: bool,
) -> Result<Option<(FirstProcess, Vec<TcpListener>)>, Error> {
    let Launcher { mut command, protected, has_mounts_left } =
        system::launcher(spec, setup.folder(), may_leave_mounts)?;
    let program = command.get_program().to_owned();
    let has_terminal = matches!(spec.stdio, Stdio::Terminal(_));
    let streams = streams(&spec.stdio)?;
    // Bubblewrap shows the terminal of its output as /dev/console, where `ttyname` finds it.
    command.stdout(if has_terminal { streams[1].try_clone()?.into() } else { std::process::Stdio::null() });
    let process = FirstProcess::spawn(command)?;
    let start = Start {
        command: spec.command.clone(),
        cwd: spec.cwd.clone().into(),
        environment: spec.environment.clone().into_iter().collect(),
        wicket: real(&spec.wicket).into(),
        has_terminal,
        listen: spec.listen.clone(),
        limits: spec.limits.filter(|_| cfg!(target_os = "linux")),
        canaries: setup.canaries.clone(),
        protected,
        has_mounts_left,
    };
    let sent = control::send(&process.socket, &start, &streams.each_ref().map(AsFd::as_fd));
    match sent.and_then(|()| control::receive(&process.socket)) {
        Ok((Started::Running, listeners)) => Ok(Some((process, listeners.into_iter().map(Into::into).collect()))),
        Ok((Started::CannotMount, _)) => Ok(None),
        Ok((Started::ProbeFailed { name, detail }, _)) => Err(Error::Probe { name, detail }),
        Ok((Started::NoProgram, _)) => {
            Err(Error::NoProgram(spec.command.first().map(|name| name.to_string_lossy().into()).unwrap_or_default()))
        }
        Ok((Started::Failed(reason), _)) => Err(Error::Setup(reason)),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Err(Error::Setup("it did not start in time. A network file system may be hanging.".into()))
        }
        Err(error) => {
            process.stop();
            let said = &process.exit.wait().said;
            Err(if said.is_empty() { error.into() } else { system::explain(program.as_ref(), said) })
        }
    }
}

impl Sandbox {
    /// The listeners for [`Spec::listen`], in its order. Only the first call gets them.
    pub fn take_listeners(&self) -> Vec<TcpListener> {
        std::mem::take(&mut lock(&self.listeners))
    }

    /// Connects to a server on the sandbox's own loopback, over IPv4 or else IPv6.
    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        if !cfg!(target_os = "linux") {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "a sandbox on macOS has no loopback of its own"));
        }
        if self.callers_ports.contains(&port) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "that port is wicket's own"));
        }
        let connect = |address: IpAddr| {
            let socket = self.request(&Request::Socket { is_v6: address.is_ipv6() })?.1.pop();
            let stream = TcpStream::from(socket.ok_or(io::ErrorKind::InvalidData)?);
            // On Linux this bounds `connect` too.
            stream.set_write_timeout(Some(CONNECT_TIMEOUT))?;
            rustix::net::connect(&stream, &SocketAddr::new(address, port))?;
            stream.set_write_timeout(None)?;
            Ok::<_, io::Error>(stream)
        };
        connect(Ipv4Addr::LOCALHOST.into()).or_else(|error| connect(Ipv6Addr::LOCALHOST.into()).map_err(|_| error))
    }

    /// The TCP ports on which the program listens, in ascending order. On macOS there are none.
    pub fn listening_ports(&self) -> io::Result<Vec<u16>> {
        let mut ports = self.request(&Request::ListeningPorts)?.0;
        ports.retain(|port| !self.callers_ports.contains(port));
        Ok(ports)
    }

    /// Sends a signal to the program's process group.
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        match self.request(&Request::Signal(signal.as_raw())) {
            // If the signal ends the program, the first process may exit before it has replied.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            sent => sent.map(drop),
        }
    }

    /// Ends the program and all that it has started. [`Self::wait`] says when that is done.
    pub fn kill(&self) {
        self.process.stop();
    }

    /// Waits until the program has ended, and with it all that it started. Returns its exit code, or 128 plus the
    /// signal that ended it.
    pub fn wait(&self) -> Result<i32, Error> {
        let exit = self.process.exit.wait();
        if exit.said.is_empty() { Ok(exit.code) } else { Err(Error::Stopped(exit.said.clone())) }
    }

    /// Whether [`Self::wait`] would return at once.
    pub fn has_ended(&self) -> bool {
        self.process.exit.get().is_some()
    }

    /// Looks through the project for protected files that have appeared where no mount could stop them, and renames
    /// them aside. Call it every few seconds, before anything runs outside in the project, and after the end.
    pub fn sweep(&self) -> Vec<Finding> {
        let Some(sweeper) = &self.sweeper else { return Vec::new() };
        let mut sweeper = lock(sweeper);
        let has_ended = self.has_ended();
        let Swept { findings, mut hidden, sockets } = sweeper.sweep();
        if has_ended {
            self.lease.note_final_sweep();
        } else {
            hidden.extend(system::sockets_outside(sockets).into_iter().filter(|socket| sweeper.covers(socket)));
            let hidden = hidden.into_iter().map(Into::into).collect();
            if self.request(&Request::Protect { hidden }).is_err() {
                self.kill();
            }
        }
        findings
    }

    fn request(&self, request: &Request) -> io::Result<(Vec<u16>, Vec<OwnedFd>)> {
        let _turn = lock(&self.turn);
        let socket = &self.process.socket;
        let exchange = control::send(socket, request, &[]).and_then(|()| control::receive::<Reply>(socket));
        // A late reply would be taken for the next request's.
        let (reply, files) = exchange.inspect_err(|_| self.kill())?;
        Ok((reply.map_err(io::Error::other)?, files))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
        self.process.exit.wait();
        if !self.lease.has_final_sweep() {
            self.sweep();
        }
    }
}

impl FirstProcess {
    fn spawn(mut command: Command) -> Result<Self, Error> {
        let (socket, inner) = UnixStream::pair()?;
        socket.set_read_timeout(Some(REPLY_TIMEOUT))?;
        socket.set_write_timeout(Some(REPLY_TIMEOUT))?;
        // In a group of its own, it is spared the signals that the caller's terminal sends.
        command.env_clear().current_dir("/").process_group(0);
        command.stdin(OwnedFd::from(inner)).stderr(std::process::Stdio::piped());
        let exit = Arc::new(OnceLock::new());
        let ended = Arc::clone(&exit);
        // Linux kills the sandbox when the thread that started it ends, so that thread does nothing else.
        std::thread::Builder::new().name("sandbox".into()).spawn(move || {
            let exit = run_to_end(command).unwrap_or_else(|error| Exit { code: 1, said: error.to_string() });
            ended.get_or_init(|| exit);
        })?;
        Ok(Self { socket, exit })
    }

    /// The first process exits when its socket closes, and nothing inside can stop or trace it.
    fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl Drop for FirstProcess {
    fn drop(&mut self) {
        self.stop();
    }
}

fn run_to_end(mut command: Command) -> io::Result<Exit> {
    let mut child = command.spawn()?;
    // It holds the other end of the socket, and the terminal.
    drop(command);
    let mut said = Vec::new();
    let read = child.stderr.take().map(|errors| errors.take(MAX_SAID).read_to_end(&mut said));
    let status = child.wait()?;
    read.transpose()?;
    let code = status.code().or(status.signal().map(|signal| SIGNALLED + signal)).unwrap_or(1);
    Ok(Exit { code, said: String::from_utf8_lossy(&said).trim().trim_start_matches("wicket: ").to_owned() })
}

fn prepare_folders(spec: &mut Spec) -> Result<(), Error> {
    if spec.listen.len() > MAX_FILES {
        return Err(Error::Setup(format!("at most {MAX_FILES} ports can lead out of it")));
    }
    for path in &mut spec.writable {
        *path = path.canonicalize().map_err(Error::file("find the writable folder", path))?;
        check_writable(path, &spec.folders.user_home, &spec.folders.wicket_home)?;
    }
    spec.cwd = real(&spec.cwd);
    spec.hidden.push(real(&spec.folders.wicket_home));
    let home = real(&spec.folders.private_home());
    DirBuilder::new().recursive(true).mode(0o700).create(&home).map_err(Error::file("create", &home))?;
    for (name, bytes) in &spec.home_files {
        let path = home.join(name);
        let write = |entry: Entry| entry.make(FileType::RegularFile).and_then(|()| entry.write(bytes));
        Entry::make_way(&home, &path).and_then(write).map_err(Error::file("write", &path))?;
    }
    Ok(())
}

fn streams(stdio: &Stdio) -> Result<[OwnedFd; 3], Error> {
    let null;
    let [input, output, errors] = match stdio {
        Stdio::Null => {
            null = OwnedFd::from(File::options().read(true).write(true).open("/dev/null")?);
            [&null; 3]
        }
        Stdio::Terminal(terminal) => [terminal; 3],
        Stdio::Streams(streams) => streams.each_ref(),
    };
    // From an open folder, `..` leads to every file outside.
    let is_folder = |stream| rustix::fs::fstat(stream).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_dir());
    if [input, output, errors].into_iter().any(is_folder) {
        return Err(Error::Setup("a folder cannot be the program's input or output".into()));
    }
    Ok([input.try_clone()?, output.try_clone()?, errors.try_clone()?])
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A start takes milliseconds, unless the computer is overloaded.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
/// On loopback, only a server whose queue is full takes any time.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Bytes.
const MAX_SAID: u64 = 16 * 1024;
