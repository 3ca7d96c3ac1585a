//! No way round: sockets, the network, processes, the environment and the terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::{self, Command};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};
use wicket_sandbox::{Mount, Stdio, launch};

use super::desk::{Shell, at_a_desk};

fn connect(family: &str, address: &str) -> String {
    format!("python3 -c 'import socket; socket.socket(socket.{family}).connect({address})'")
}

#[test]
fn only_the_socket_that_was_handed_in_can_be_reached() {
    at_a_desk(|desk| {
        desk.write("~/tools/deep/file", "");
        desk.write("//ask/file", "");
        let names = ["~/agent.sock", "editor.sock", "~/tools/deep/daemon.sock", "//ask/ask.sock"];
        let _servers = names.map(|name| UnixListener::bind(desk.path(name)).unwrap());
        let to = |name| connect("AF_UNIX", &format!("{:?}", desk.path(name)));
        let name = desk.home.to_str().unwrap();
        let _nameless = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.local_addr().unwrap().port();
        let others =
            [connect("AF_UNIX", &format!("\"\\0{name}\"")), connect("AF_INET", &format!("(\"127.0.0.1\", {port})"))];
        let forbidden = [&names.map(to)[..3], &others].concat();
        desk.outside(&forbidden.join("\n"));

        let mut spec = desk.spec();
        spec.readable.push(desk.path("~/tools"));
        spec.mounts.push(Mount { source: desk.path("//ask"), at: desk.path("//ask"), writable: false });
        let mut shell = Shell::start(spec);
        shell.refuses(&forbidden.iter().map(String::as_str).collect::<Vec<_>>());
        shell.ok(&to("//ask/ask.sock"));

        let _late = UnixListener::bind(desk.path("late.sock")).unwrap();
        shell.sandbox.sweep();
        shell.refuses(&[&to("late.sock")]);
    });
}

#[test]
fn a_socket_that_is_bound_outside_by_a_relative_path_is_hidden_and_the_programs_own_is_not() {
    at_a_desk(|desk| {
        let serve = |path| {
            format!(
                "import socket, sys; server = socket.socket(socket.AF_UNIX); server.bind(\"{path}\"); server.listen()"
            )
        };
        let mut shell = desk.shell();
        desk.write("tmp/file", "");
        // The server ends when its input closes.
        let script = serve("./tmp/my db.sock") + "; print(flush=True); sys.stdin.read()";
        let mut python = Command::new("/usr/bin/python3");
        python
            .args(["-c", &script])
            .current_dir(&desk.project)
            .stdin(process::Stdio::piped())
            .stdout(process::Stdio::piped());
        let mut server = python.spawn().unwrap();
        server.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        shell.ok(&format!("python3 -c '{}; import signal; signal.pause()' >/dev/null &", serve("own.sock")));
        let (outer, own) = (connect("AF_UNIX", "\"tmp/my db.sock\""), connect("AF_UNIX", "\"own.sock\""));
        shell.ok(&format!("until {own}; do sleep 0.01; done"));

        shell.sandbox.sweep();
        shell.refuses(&[&outer]);
        shell.ok(&own);
        desk.outside(&outer);
        server.wait().unwrap();
    });
}

#[test]
fn the_program_has_no_secret_no_privilege_and_no_hold_on_other_processes() {
    at_a_desk(|desk| {
        for name in ["GH_TOKEN", "SSH_AUTH_SOCK", "TMUX", "DBUS_SESSION_BUS_ADDRESS"] {
            desk.environment.insert(name.into(), "secret".into());
        }
        desk.write("~/left-open", "secret");
        let left_open = File::open(desk.path("~/left-open")).unwrap();
        fcntl_setfd(&left_open, FdFlags::empty()).unwrap();
        let mut shell = desk.shell();
        assert!(!shell.ok("env; cat /proc/*/environ /proc/*/cmdline || true").contains("secret"));
        shell.refuses(&[
            &format!("cat /proc/self/fd/{}", left_open.as_raw_fd()),
            &format!("ls /proc/{}", std::process::id()),
        ]);
        shell.refuses(&[
            "readlink /proc/1/fd/0",
            "head -c0 /proc/1/mem",
            "head -c0 /proc/1/task/2/mem",
            "unshare --user true",
        ]);
        assert_eq!(shell.ok("grep ^Cap /proc/self/status | cut -f2 | sort -u"), "0000000000000000");
        shell.ok("kill -STOP 1; kill -KILL 1");
        assert_eq!(shell.sandbox.listening_ports().unwrap(), [0; 0]);

        // Without the filter, each of these succeeds or fails in another way. None has a target.
        let calls = "ptrace(PTRACE_TRACEME, 0, 0, 0); syscall(SYS_keyctl, -1); syscall(SYS_io_uring_setup, 0, 0); \
                     socket(AF_VSOCK, -1 & 0xf, 0); syscall(SYS_ioctl, -1, TIOCSTI | 1L << 32, 0); ioctl(-1, TIOCLINUX, 0);";
        let headers = "errno.h stdio.h unistd.h sys/ioctl.h sys/ptrace.h sys/socket.h sys/syscall.h";
        let headers: String = headers.split(' ').map(|header| format!("#include <{header}>\n")).collect();
        desk.write(
            "calls.c",
            &format!("{headers}int main() {{ {} }}", calls.replace(';', r#"; printf("%d", errno); errno = 0;"#)),
        );
        assert_eq!(shell.ok("cc calls.c && ./a.out"), "111111");
    });
}

#[test]
fn ports_lead_in_and_out_only_through_the_launcher() {
    at_a_desk(|desk| {
        let mut spec = desk.spec();
        spec.listen = vec![3128];
        let mut shell = Shell::start(spec);
        let listener = shell.sandbox.take_listeners().remove(0);
        shell.ok("bash -c 'echo out > /dev/tcp/127.0.0.1/3128'");
        assert_eq!(std::io::read_to_string(listener.accept().unwrap().0).unwrap(), "out\n");

        let has_v6 = TcpListener::bind("[::1]:0").is_ok();
        let second = if has_v6 { r#"("::1", 5174), family=AF_INET6"# } else { r#"("127.0.0.1", 5174)"# };
        let serve = "os.fork() or [server.accept()[0].send(b\"in\") for server in servers]";
        shell.ok(&format!(
            "python3 -c 'import os; from socket import *; servers = [create_server((\"127.0.0.1\", 5173)), create_server({second})]; {serve}'"
        ));
        assert_eq!(shell.sandbox.listening_ports().unwrap(), [5173, 5174]);
        for port in [5173, 5174] {
            assert_eq!(std::io::read_to_string(shell.sandbox.connect(port).unwrap()).unwrap(), "in");
        }
        let outside = TcpListener::bind("127.0.0.1:0").unwrap();
        assert!(shell.sandbox.connect(outside.local_addr().unwrap().port()).is_err());
        assert!(shell.sandbox.connect(3128).is_err());
    });
}

#[test]
fn a_pty_is_the_programs_terminal_and_cannot_be_typed_into() {
    at_a_desk(|desk| {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let mut master = File::from(pty::openpt(flags).unwrap());
        pty::unlockpt(&master).unwrap();
        let script = "python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")' 2>&1 | tail -1
                      tty; echo ready > /dev/tty; exec cat";
        let mut spec = desk.spec_in(&desk.project, &["sh", "-c", script]).unwrap();
        spec.stdio = Stdio::Terminal(pty::ioctl_tiocgptpeer(&master, flags).unwrap());
        let sandbox = launch(spec).unwrap();
        let mut screen = String::new();
        while !screen.contains("ready") {
            let mut byte = [0];
            master.read_exact(&mut byte).unwrap();
            screen.push(byte[0].into());
        }
        assert!(screen.contains("Operation not permitted") && screen.contains("/dev/console"), "{screen}");
        master.write_all(b"\x03").unwrap();
        assert_eq!(sandbox.wait().unwrap(), 130);
    });
}
