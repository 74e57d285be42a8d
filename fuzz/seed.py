"""Fills corpus/ with short inputs, and writes words.dict. Usage: python3 fuzz/seed.py PATH_TO_INSPECT"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
INSPECT = sys.argv[1]


def seed(target: str, *lines: object) -> None:
    data = b"\n".join(line if isinstance(line, bytes) else spelt(line).encode() for line in lines)
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


def spelt(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def short(value: Any, key: str = "") -> Any:
    """Cuts each list of frames to two, and long text too."""
    if key == "body" and isinstance(value, str):
        try:
            return spelt(short(json.loads(value)))
        except (ValueError, RecursionError):
            return value[:200]
    if isinstance(value, dict):
        return {name: short(member, name) for name, member in value.items()}
    if isinstance(value, list):
        return [short(item) for item in (value[:2] if "frame" in key or "attest" in key else value)]
    return value[:200] if isinstance(value, str) else value


def recorded(*arguments: str) -> tuple[object, list[list[Any]]]:
    """The header of a recording, and its entries. An exchange has several lines."""
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([INSPECT, *arguments, "--record", file.name], stdout=subprocess.DEVNULL, check=False)
        return entries_of(Path(file.name))


def entries_of(recording: Path) -> tuple[object, list[list[Any]]]:
    header, *lines, _ = [short(json.loads(line)) for line in recording.read_bytes().splitlines()]
    entries: list[list[Any]] = []
    for line in lines:
        if {"sent", "received", "ending"} & set(line):
            entries[-1].append(line)
        elif "as_judged" not in line:
            entries.append([line])
    return header, entries


def excerpts(header: object, entries: list[list[Any]]) -> None:
    """The first and last probe of each kind, each after the opening of its run and the probe before it."""
    first: dict[tuple[int, str, str], list[int]] = {}
    last = first.copy()
    for index, (line, *_) in enumerate(entries):
        if "begin" in line or index == 0:
            opening = [at for at in range(index, index + 3) if at < len(entries)]
        elif "probe" in line:
            kind = (opening[0], line["probe"]["check"], spelt(line["probe"]["intent"]))
            lists = [at for at in range(opening[0], index) if '"tools/list, page' in spelt(entries[at])][:2]
            last[kind] = sorted({*opening, *(lists if "call" in kind[1] else []), index - 1, index})
            first.setdefault(kind, last[kind])
    for chosen in [*first.values(), *last.values()]:
        lines = [line for index in chosen for line in entries[index]]
        seed("replay", header, *lines, {"end": len(lines)})


def shortened(report: dict[str, Any]) -> dict[str, Any]:
    checks = sorted(report["checks"], key=lambda check: not check.get("findings"))
    return {**report, "checks": checks[:2] + checks[-1:]}


for protocol in ["cgp", "jsonrpc", "mcp"]:
    flags = ["--protocol", protocol] + (["--call-read-only"] if protocol == "mcp" else [])
    excerpts(*recorded("demo", *flags))
    command = [INSPECT, "example-provider", "--protocol", protocol, "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        excerpts(*recorded("http", server.stdout.readline().strip(), *flags))
        server.terminate()

released = HERE.parent / "inspect/tests/released"
for path in released.glob("second/*.recording"):
    excerpts(*entries_of(path))
for path in released.rglob("*.report.json"):
    seed("reports", shortened(json.loads(path.read_bytes())))
for path in released.rglob("*.contract.json"):
    seed("contracts", *[json.loads(path.read_bytes())] * 2)
load = [INSPECT, "load", "--duration", "1", "--json", "--", INSPECT, "example-provider", "--protocol", "mcp"]
seed("reports", *[shortened(json.loads(subprocess.check_output(load)))] * 2)

seed("project", (released / "second/inspect.toml").read_bytes())
for page in (HERE.parent / "docs").glob("*.md"):
    for block in re.findall(rb"```toml.*?\n(.*?)```", page.read_bytes(), re.DOTALL):
        seed("project", block)
for text in [
    b"postgres://ann:p%40ss@db.test/a?api_key=a1B2c3D4e5F6g7H8&sig=x#token=y",
    b"curl\n-H\nAuthorization: Bearer a1B2c3D4e5F6g7H8\n-u\nann:pass\n--token=abc\n-e\nAPI_KEY='a b'",
    b"sh\n-c\nPGPASSWORD=\"a\\\"b\" mysql -pabc ann:pass@tcp(db) Server=a;Pwd={b;c}; ${KEY:-a1B2c3D4e5F6g7H8}",
    b'add={"password":"a\\nb","token":["eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"],"text":"{\\"secret\\":\\"a\\"}"}',
    b'{"params":{"arguments":{"key":"-----BEGIN PRIVATE KEY-----\\nAAAA\\n-----END PRIVATE KEY-----"}}}',
]:
    seed("secrets", text)

sample = HERE.parent / "fixtures/sample"
manifest, cases, script = (json.loads((sample / f"{name}.json").read_bytes()) for name in ["suite", "cases", "script"])
for case in cases["cases"]:
    name = case["id"] + "".join(f"[{mode}]" for mode in list(case.get("modes", []))[:1])
    entries = [{"case_id": name, "observed": {"outcome": "VALUE", "value": case["input"]}}]
    seed("suites", manifest, {"cases": [case]}, {"inspect_trace": 1, "suite_id": manifest["id"], "entries": entries})
    seed("json", case)
seed("suites", script)

rules = {"partial": True, "matchers": True, "drop": ["d"], "sort": {"s": ["-a"]}, "unordered": ["u"], "tolerance": 0.5}
value = {"s": [{"a": 1}, {"a": "@x"}], "u": [1, 2.5], "m": ["a", 1]}
seed("values", rules, value, value)
seed("values", rules, {**value, "m": {"$unordered": [{"$prefix": "a"}, {"$type": "number"}]}}, value)
members = {
    "a": {"type": "array", "minItems": 2, "maxItems": 900, "items": {"$ref": "#"}, "prefixItems": [{"const": "c"}]},
    "n": {"type": ["number", "integer"], "minimum": 1, "exclusiveMaximum": 9},
    "s": {"anyOf": [{"type": "string", "format": "date", "minLength": 3}], "allOf": [{"enum": [1], "default": 1}]},
}
seed("values", {}, {"properties": members, "required": list(members), "additionalProperties": {}})

seed("streams", b"\3\100Content-Length: 2\r\nA: b\r\n\r\n{}content-length:0\r\n\r\n")
seed("streams", b"\3\100\xef\xbb\xbfevent: e\r\nid: 1\rretry: 5\ndata: a\ndata\n: c\n\n")
seed("scalars", b"2016-12-31T23:59:60.50Z secret a1b2\x1b")
seed("scalars", b"L2-3 p\xc3\xa4\"/ss 1\n2\r\n3")
seed("scalars", b"\x45\0\0\0\0\0\0\0\x40\x11\0\0" + b"\x7f\0\0\1" * 2 + b"\0\x35" * 10 + b"\1a\4test\0")
stdio = {"command": "${workspaceFolder}${/}a", "args": [1], "env": {"A": "${env:B:-c}"}, "envFile": "config"}
seed("configs", {"mcpServers": {"a": stdio, "b": {"disabled": True}}}, b"// A=b")
seed("configs", {"mcp": {"servers": {"a": {"url": "${input:a}", "headers": {"a": None}}}}})
seed("configs", b"inspect-baseline 1", b"'budget-honesty' B3 x # a")
seed("configs", b"  --misbehave <M> {a,b}", "   - a: (trips `handshake` §H1) [needs stdio]".encode(), b"Modes:", b" b  c")

# The member names and the words that the code looks for.
source = "".join(path.read_text(encoding="utf-8") for path in HERE.parent.glob("*/src/**/*.rs"))
(HERE / "words.dict").write_text("\n".join(sorted(set(re.findall(r'"[A-Za-z_$/.-]{2,40}"', source)))) + "\n")
