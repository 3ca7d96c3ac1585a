#!/usr/bin/python3
"""Stands in for Claude Code where a test starts many runs. It adds its task to the project's file `started`, reports
the task to wicket's hook, and stays until the project has a file `end`."""

import json
import os
import re
import subprocess
import sys
import time
import tty
import urllib.request
import uuid
from pathlib import Path
from typing import TextIO


def read_task(terminal: TextIO) -> str:
    """Shows an input box that takes pastes and Backspace, until Enter."""
    tty.setraw(terminal)
    print("\x1b[?2004h", end="", flush=True)
    typed = ""
    while (key := terminal.read(1)) != "\r":
        if not key:
            sys.exit("The terminal was closed.")
        typed = typed[:-1] if key == "\x7f" else re.sub(r"\x1b\[20[01]~$", "", typed + key)
        if "\x1b" not in typed:
            print(f"\x1b[H\x1b[2J{typed[-20:]}", end="", flush=True)
    return typed.strip()


with open(0, encoding="utf-8", newline="\n", closefd=False) as terminal:
    task = read_task(terminal)
with open("started", "a") as started:
    print(json.dumps(task), file=started)

if task.startswith("Call the API"):
    request = urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"])
    request.add_header("x-api-key", os.environ["ANTHROPIC_API_KEY"])
    with urllib.request.urlopen(request) as reply:
        Path("seen").write_text(f"{reply.headers}{reply.read()}\n{os.environ}")

settings = json.loads((Path.home() / ".claude/settings.json").read_text())
event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "cwd": os.getcwd(), "prompt": task}
hook = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
subprocess.run(hook, shell=True, input=json.dumps(event), text=True, check=False)

# The project goes when a test ends, even one that has failed.
while Path("started").exists() and not Path("end").exists():
    time.sleep(0.1)
