"""An app's server that does what each request says, so that a test can see what its sandbox allows."""

import os
import runpy
import signal
import socket
import sys
import threading
import urllib.request
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from socketserver import UnixStreamServer
from urllib.parse import parse_qsl, urlsplit

HELD: list[bytes] = []


def hold_memory(megabytes: str) -> None:
    HELD.append(b"x" * (int(megabytes) << 20))


def start_threads(count: str) -> None:
    for _ in range(int(count)):
        threading.Thread(target=threading.Event().wait, daemon=True).start()


def append(text: str) -> None:
    with open("appended", "a") as appended:
        print(text, file=appended)


def connect_unix(path: str) -> None:
    socket.socket(socket.AF_UNIX).connect(path)


ACTIONS: dict[str, Callable[..., object]] = {
    "/": lambda: Path("version.txt").read_text(),
    "/read": lambda path: Path(os.path.expandvars(path)).read_text(),
    "/write": lambda path, text: Path(os.path.expandvars(path)).write_text(text),
    "/append": append,
    "/link": lambda path, to: Path(path).symlink_to(to),
    "/env": lambda name: os.environ[name],
    "/print": lambda name: print("the value is", os.environ[name]),
    "/fetch": lambda url: urllib.request.urlopen(url).read().decode(),
    "/unix": connect_unix,
    "/memory": hold_memory,
    "/threads": start_threads,
    "/exit": lambda: os._exit(7),
    "/notify": lambda: "",
    "/login": lambda: "signed in",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        try:
            status, text = 200, str(ACTIONS[url.path](**dict(parse_qsl(url.query))))
        except (OSError, KeyError) as error:
            status, text = 500, repr(error)
        self.send_response(status)
        if url.path == "/notify":
            self.send_header("Wicket-Notify", "Caf%C3%A9 is ready")
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass


def stop(*_: object) -> None:
    print("stopping")
    sys.exit()


signal.signal(signal.SIGTERM, stop)
if Path("first.py").exists():
    runpy.run_path("first.py", globals())
if sys.argv[1:] == ["socket"]:
    UnixStreamServer(os.environ["WICKET_SOCKET"], Handler).serve_forever()
else:
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
