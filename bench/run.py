"""Times inspect and its peers in turn on the same providers, and prints a Markdown table.

It needs what `interop/install` installs. The argument is the command of the official MCP suite.
"""

import contextlib
import hashlib
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = Path(os.environ.get("INTEROP_TOOLS", CACHE / "inspect-interop"))
INSPECT, PROVIDER = ROOT / "target/release/inspect", ROOT / "target/release/example-provider"
# The copy that interop/install builds is not optimised, and would flatter us.
UPSTREAM = TOOLS / "cgp-release/bin/contextgraph-inspect"
EVERYTHING = TOOLS / "npm/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
ROUNDS = 11

Command = Sequence[str | Path]


def start(command: Command) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=scratch)


def seconds(command: Command) -> float:
    began = time.perf_counter()
    if start(command).wait() not in (0, 1):
        sys.exit(f"no verdict from {command}")
    return time.perf_counter() - began


def peak_mib(command: Command) -> float:
    """Of the process itself, without the provider that it starts. Polling takes time, so this is a run of its own."""
    process, peak = start(command), 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.001)
    return peak / 1024


def compare(work: str, ours: Command, other: Command, rounds: int = ROUNDS) -> None:
    turns = [(seconds(ours), seconds(other)) for _ in range(rounds)]
    own, its = (statistics.median(times) for times in zip(*turns, strict=True))
    memory = f"{peak_mib(ours):.0f} MiB | {peak_mib(other):.0f} MiB"
    print(f"| {work} | {own:.3f} s | {its:.3f} s | {own / its:.2f} | {memory} |", flush=True)


@contextlib.contextmanager
def everything_over_http() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command: Command = ["node", "-r", ROOT / "interop/apps/on_loopback.cjs", EVERYTHING, "streamableHttp"]
    with subprocess.Popen(
        command, env={**os.environ, "PORT": str(port)}, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as server:
        assert server.stderr and server.stderr.readline()
        try:
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def written(name: str, text: str) -> Path:
    path = scratch / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def frames(count: int) -> Command:
    for file in range(count // 100):
        written(f"frames{count}/{file}.md", "".join(f"# Note {file}.{number}\ntext\n" for number in range(100)))
    return [INSPECT, "stdio", "--", PROVIDER, "--root", f"frames{count}", "--variant", "root-only"]


def tools(count: int) -> Command:
    return [INSPECT, "stdio", "--", sys.executable, ROOT / "bench/many_tools.py", str(count)]


def cases(count: int) -> Command:
    lists = ({"items": [number]} for number in range(count))
    each = [{"id": str(one), "operation": "distinct", "input": one, "expect": {"value": one}} for one in lists]
    text = json.dumps({"cases": each})
    written(f"suite{count}/cases.json", text)
    pins = {"cases.json": f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"}
    suite = written(f"suite{count}/suite.json", json.dumps({"inspect_suite": 1, "id": "many", "files": pins}))
    return [INSPECT, "vectors", "run", suite, "--", PROVIDER, "--protocol", "vectors"]


def fleet(count: int) -> Command:
    servers = {str(number): {"command": str(PROVIDER)} for number in range(count)}
    return [INSPECT, "fleet", written(f"fleet{count}.json", json.dumps({"mcpServers": servers}))]


install: Command = ["cargo", "install", "--quiet", "contextgraph-conformance@2.0.0", "--root", UPSTREAM.parent.parent]
subprocess.run(install, check=True)
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    print("| Work | Time | Reference | Ratio | Memory | Reference |\n|---|---|---|---|---|---|")
    slow: Command = ["stdio", "--", "sh", "-c", f"sleep 0.4; exec {PROVIDER}"]
    compare("CGP, 0.4 s to start", [INSPECT, *slow], [UPSTREAM, *slow])
    compare("CGP, example provider", [INSPECT, "stdio", "--", PROVIDER], [UPSTREAM, "stdio", "--", PROVIDER])
    with everything_over_http() as url:
        compare("MCP over HTTP", [INSPECT, "http", url], [*sys.argv[1:], "server", "--url", url])
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bare", "version": "1"}}
    written("hello", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}) + "\n")
    compare("MCP over stdio", [INSPECT, "stdio", "--", "node", EVERYTHING], ["sh", "-c", f"node {EVERYTHING} <hello"])
    compare("10,000 tools, against 1,000", tools(10_000), tools(1_000))
    compare("10,000 frames, against 1,000", frames(10_000), frames(1_000), rounds=1)
    compare("100,000 vector cases, against 10,000", cases(100_000), cases(10_000), rounds=1)
    compare("A fleet of 200, against 20", fleet(200), fleet(20), rounds=1)
