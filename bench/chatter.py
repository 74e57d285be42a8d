"""An MCP client that makes many calls and, when this file is run, a server that answers them at once."""

import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

INFO = {"name": "chatter", "version": "1"}
TOOL = {"name": "echo", "description": "Echoes.", "inputSchema": {"type": "object"}}
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": INFO},
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": "hello"}]},
}
SERVER = [sys.executable, __file__]


def line(**members: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **members}).encode() + b"\n"


def call(number: int) -> bytes:
    return line(id=number, method="tools/call", params={"name": "echo", "arguments": {"text": "hello"}})


def serve() -> None:
    for request in map(json.loads, sys.stdin.buffer):
        if "id" in request:
            sys.stdout.buffer.write(line(id=request["id"], result=RESULTS[request["method"]]))
            sys.stdout.buffer.flush()


def opened(command: Sequence[str | Path]) -> tuple[subprocess.Popen[bytes], IO[bytes], IO[bytes]]:
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert server.stdin and server.stdout
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": INFO}
    ready = line(method="notifications/initialized")
    for lines in (line(id="a", method="initialize", params=hello), ready + line(id="b", method="tools/list")):
        server.stdin.write(lines)
        server.stdin.flush()
        server.stdout.readline()
    return server, server.stdin, server.stdout


def round_trip(command: Sequence[str | Path], calls: int) -> float:
    """The median seconds of one call after another."""
    server, requests, responses = opened(command)
    times = []
    with server:
        for request in map(call, range(calls)):
            began = time.perf_counter()
            requests.write(request)
            requests.flush()
            responses.readline()
            times.append(time.perf_counter() - began)
    return statistics.median(times)


def flood(command: Sequence[str | Path], calls: int) -> tuple[float, float]:
    """Sends without waiting. Returns the seconds until the last response, and the peak MiB until the process ends."""
    server, requests, responses = opened(command)
    began = time.perf_counter()
    writer = threading.Thread(target=lambda: (requests.writelines(map(call, range(calls))), requests.close()))
    writer.start()
    assert sum(1 for _ in responses) == calls
    taken, peak = time.perf_counter() - began, 0
    while server.poll() is None:
        status = Path(f"/proc/{server.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = int(status[0]) if status else peak
        time.sleep(0.001)
    return taken, peak / 1024


if __name__ == "__main__":
    serve()
