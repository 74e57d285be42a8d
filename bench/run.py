"""Times inspect and a reference in turn on the same provider, and prints the table of docs/benchmark.md.

It needs a release build, and what `interop/install` installs.
"""

import argparse
import contextlib
import hashlib
import json
import os
import random
import re
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import chatter
from relay import LOOPBACK, relayed

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = Path(os.environ.get("INTEROP_TOOLS", CACHE / "inspect-interop"))
INSPECT, PROVIDER = ROOT / "target/release/inspect", ROOT / "target/release/example-provider"
DISTANCE = 0.05
STATELESS = "2026-07-28"
HEADINGS = ["Row", "Work", "Reference", "Time", "Reference time", "Ratio", "Memory", "Counted"]

Command = Sequence[str | Path]

EVERYTHING = TOOLS / "npm/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
EVERYTHING_OVER_HTTP: Command = ["node", "-r", ROOT / "interop/apps/on_loopback.cjs", EVERYTHING, "streamableHttp"]
EXAMPLE_OVER_HTTP: Command = ["sh", "-c", f'exec "$0" --http {LOOPBACK}:$PORT', PROVIDER]
TWO_ERAS: Command = [TOOLS / "sdk2/bin/python", ROOT / "interop/sdks/python_high.py"]


def start(command: Command, environment: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=scratch, env=environment)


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


def figures(own: float, its: float, memory: float, counted: str) -> list[str]:
    return [f"{own:.3f} s", f"{its:.3f} s", f"{own / its:.2f}", f"{memory:.0f} MiB", counted]


def compare(ours: Command, other: Command, rounds: int, counted: str = "") -> list[str]:
    turns = [(seconds(ours), seconds(other)) for _ in range(rounds)]
    own, its = (statistics.median(times) for times in zip(*turns, strict=True))
    return figures(own, its, peak_mib(ours), counted)


def answers(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, port)):
        return True
    return False


@contextlib.contextmanager
def listening(command: Command) -> Iterator[int]:
    """A server that takes its loopback port from PORT."""
    # The system hands out no port this low by itself, so nothing takes it before the server does.
    port = next(port for port in random.sample(range(20_000, 30_000), 1000) if not answers(port))
    with start(command, {**os.environ, "PORT": str(port)}) as server:
        try:
            deadline = time.monotonic() + 60
            while not answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command} never listened")
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


def at_a_distance(server: Command, path: str) -> list[str]:
    def run(measure: Callable[[Command], float], *flags: str) -> tuple[float, int]:
        with relayed(port, DISTANCE) as relay:
            return measure([INSPECT, "http", *flags, f"http://{LOOPBACK}:{relay.port}{path}"]), relay.round_trips

    with listening(server) as port:
        # This also warms the server up.
        memory, _ = run(peak_mib)
        (own, trips), (its, trips_alone) = run(seconds), run(seconds, "--in-flight", "1")
    return figures(own, its, memory, f"{trips} round trips, against {trips_alone}")


def starts(prober: Path, provider: Command) -> int:
    log = written("starts", "")
    seconds([prober, "stdio", "--", "sh", "-c", 'echo >>"$0"; exec "$@"', log, *provider])
    return len(log.read_text())


def beside_upstream(provider: Command, rounds: int) -> list[str]:
    # The copy that interop/install builds is not optimised, and would flatter us.
    upstream = TOOLS / "cgp-release/bin/contextgraph-inspect"
    if not upstream.exists():
        install = ["cargo", "install", "--quiet", "contextgraph-conformance@2.0.0", "--root"]
        subprocess.run([*install, str(upstream.parent.parent)], check=True)
    counted = f"{starts(INSPECT, provider)} starts, against {starts(upstream, provider)}"
    return compare([INSPECT, "stdio", "--", *provider], [upstream, "stdio", "--", *provider], rounds, counted)


def beside_official_suite() -> list[str]:
    with listening(EVERYTHING_OVER_HTTP) as port:
        url = f"http://{LOOPBACK}:{port}/mcp"
        return compare([INSPECT, "http", url], [*arguments.official, "server", "--url", url], 11)


def beside_bare_start(server: Command, rounds: int) -> list[str]:
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bare", "version": "1"}}
    written("hello", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}) + "\n")
    bare: Command = ["sh", "-c", 'exec "$@" <hello', "-", *server]
    return compare([INSPECT, "stdio", "--", *server], bare, rounds, f"{starts(INSPECT, server)} starts")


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


def proxied() -> Command:
    return [INSPECT, "proxy", "--record", scratch / "talk.jsonl", "--", *chatter.SERVER]


def proxy_delay() -> list[str]:
    own, its = (chatter.round_trip(command, 20_000) for command in (proxied(), chatter.SERVER))
    added = f"{(own - its) * 1000 / 2:.3f} ms added to a message"
    return [f"{own * 1000:.3f} ms", f"{its * 1000:.3f} ms", f"{own / its:.2f}", "", added]


def proxy_flood() -> list[str]:
    (own, memory), (its, its_memory) = (chatter.flood(proxied(), calls) for calls in (500_000, 50_000))
    return figures(own, its, memory, f"{its_memory:.0f} MiB for 100,000")


def rate(command: Command, pattern: str) -> float:
    output = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, cwd=scratch)
    return float(re.findall(pattern, output)[0])


def rate_of_wrk(url: str) -> float:
    prefix, client = "io.modelcontextprotocol/", {"name": "inspect", "version": "0.1.0"}
    meta = {f"{prefix}protocolVersion": STATELESS, f"{prefix}clientInfo": client, f"{prefix}clientCapabilities": {}}
    params = {"name": "add", "arguments": {"a": 1, "b": 1}, "_meta": meta}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, separators=(",", ":"))
    script = written("call.lua", f'wrk.method = "POST"\nwrk.body = [[{body}]]\n')
    headers = ["content-type: application/json", "accept: application/json, text/event-stream"]
    headers += [f"mcp-protocol-version: {STATELESS}", "mcp-method: tools/call", "mcp-name: add"]
    wrk: Command = ["wrk", "-t1", "-c32", "-d3", "-s", script, *(f"-H{header}" for header in headers), url]
    return rate(wrk, r"Requests/sec: *([\d.]+)")


def rate_of_inspector(url: str) -> float:
    call = "--protocol-era modern --method tools/call --tool-name add --tool-arg a=1 b=1"
    flags = f"--cli {url} {call} --load --load-concurrency 32 --load-duration 3 --format json"
    return rate([*arguments.inspector, *flags.split()], r'"throughput":([\d.]+)')


def load_beside(rate_of_other: Callable[[str], float]) -> list[str]:
    """The time is that of 10,000 requests."""
    with listening(["sh", "-c", f'exec "$0" --protocol mcp --http {LOOPBACK}:$PORT', PROVIDER]) as port:
        url = f"http://{LOOPBACK}:{port}/mcp"
        flags = f"load --json --clients 32 --duration 3 --call add --revision {STATELESS} {url}"
        ours: Command = [INSPECT, *flags.split()]
        turns = [(rate(ours, r'"per_second": ([\d.]+)'), rate_of_other(url)) for _ in range(3)]
        own, its = (statistics.median(rates) for rates in zip(*turns, strict=True))
        counted = f"{own:,.0f} a second, {own / its:.2f} times {its:,.0f}"
        return figures(10_000 / own, 10_000 / its, peak_mib(ours), counted)


ALONE, UPSTREAM, BARE = "`--in-flight 1`", "`contextgraph-inspect` 2.0.0", "one bare start"
SLOW: Command = ["sh", "-c", 'sleep 0.4; exec "$0"', PROVIDER]
ROWS: dict[str, tuple[str, str, Callable[[], list[str]]]] = {
    "cgp-far": ("CGP over HTTP, 50 ms away", ALONE, lambda: at_a_distance(EXAMPLE_OVER_HTTP, "/")),
    "mcp-far": ("MCP over HTTP, 50 ms away", ALONE, lambda: at_a_distance(EVERYTHING_OVER_HTTP, "/mcp")),
    "cgp": ("CGP over stdio", UPSTREAM, lambda: beside_upstream([PROVIDER], 31)),
    "cgp-slow": ("CGP over stdio, 0.4 s to start", UPSTREAM, lambda: beside_upstream(SLOW, 3)),
    "mcp-http": ("MCP over HTTP", "the official suite 0.1.16", beside_official_suite),
    "mcp-stdio": ("MCP over stdio", BARE, lambda: beside_bare_start(["node", EVERYTHING], 5)),
    "mcp-eras": ("MCP over stdio, a Python server of two eras", BARE, lambda: beside_bare_start(TWO_ERAS, 3)),
    "load": ("10,000 requests of `inspect load`, 32 clients", "`wrk`", lambda: load_beside(rate_of_wrk)),
    "load-inspector": ("The same", "the Inspector 2.12.0", lambda: load_beside(rate_of_inspector)),
    "tools": ("10,000 tools", "1,000", lambda: compare(tools(10_000), tools(1_000), 3)),
    "frames": ("10,000 frames", "1,000", lambda: compare(frames(10_000), frames(1_000), 1)),
    "cases": ("100,000 vector cases", "10,000", lambda: compare(cases(100_000), cases(10_000), 3)),
    "proxy": ("A call through `inspect proxy --record`", "no proxy", proxy_delay),
    "proxy-flood": ("1,000,000 messages through it", "100,000", proxy_flood),
    "fleet": ("A fleet of 200 providers", "20", lambda: compare(fleet(200), fleet(20), 1)),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", metavar="ROW", help=f"only these, of: {', '.join(ROWS)}")
parser.add_argument("--official", type=shlex.split, metavar="COMMAND", help="starts the official MCP suite")
parser.add_argument("--inspector", type=shlex.split, metavar="COMMAND", help="starts the official Inspector")
arguments = parser.parse_args()
chosen = arguments.rows or list(ROWS)
if unknown := [name for name in chosen if name not in ROWS]:
    parser.error(f"no row is named {unknown[0]}")
if "mcp-http" in chosen and not arguments.official:
    parser.error("the row mcp-http needs --official")
if "load-inspector" in chosen and not arguments.inspector:
    parser.error("the row load-inspector needs --inspector")
print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    for name in chosen:
        work, reference, measure = ROWS[name]
        print("|", " | ".join([f"`{name}`", work, reference, *measure()]), "|", flush=True)
