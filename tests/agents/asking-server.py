#!/usr/bin/env python3
"""An MCP server on standard input and output. Its one tool, `file`, asks the user a question."""

from __future__ import annotations

import json
import sys
from typing import Any

QUESTION = {
    "message": "Which project?",
    "requestedSchema": {"type": "object", "properties": {"project": {"type": "string"}}},
}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def main() -> None:
    call = None
    for line in sys.stdin:
        message = json.loads(line)
        method = message.get("method")
        if method == "initialize":
            version = message["params"]["protocolVersion"]
            about = {"name": "tracker", "version": "1"}
            result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
            send(id=message["id"], result=result)
        elif method == "tools/list":
            send(id=message["id"], result={"tools": [{"name": "file", "inputSchema": {"type": "object"}}]})
        elif method == "tools/call":
            call = message["id"]
            send(id="question", method="elicitation/create", params=QUESTION)
        elif message.get("id") == "question":
            send(id=call, result={"content": [{"type": "text", "text": json.dumps(message.get("result"))}]})
        elif "id" in message:
            send(id=message["id"], error={"code": -32601, "message": "No such method"})


if __name__ == "__main__":
    main()
