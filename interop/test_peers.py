"""Broken and odd-but-legal peers, written from the specifications without sight of the checks.

Their labels are model-labelled. Where one disagrees with a rule's level, `RELABELLED` says why.
"""

import json
import sys

import pytest
from support import HERE, announcing, findings, inspect, rules, run, summary

FLAGS = {"cgp": [], "mcp": [], "jsonrpc": ["--protocol", "jsonrpc"]}
RELABELLED = {
    # The published check fails a provider that scores a vector of another length.
    "long-vector-accepted": "error",
    "empty-vector-accepted": "error",
    # The fixed probes send no deeply nested input.
    "dies-on-deep-nesting": "legal",
    # A list may change over time, and one connection cannot show that the read was the cause.
    "list-grows-after-read": "warning",
}


def program(protocol):
    return [sys.executable, HERE / "peers" / f"{protocol}_peer.py"]


def cases():
    for protocol in FLAGS:
        honest = {"mode": None, "expect": "legal", "transports": ["stdio", "http"]}
        for mode in [honest, *json.loads(run(*program(protocol), "--list").stdout)]:
            for transport in mode["transports"]:
                yield pytest.param(protocol, mode, transport, id=f"{protocol}-{mode['mode']}-{transport}")


@pytest.mark.parametrize(("protocol", "mode", "transport"), list(cases()))
def test_peer_gets_its_verdict(protocol, mode, transport):
    command = program(protocol) + ([mode["mode"]] if mode["mode"] else [])
    flags = ["--timeout", "3", *FLAGS[protocol], *mode.get("args", [])]
    if transport == "stdio":
        report = inspect("stdio", *flags, "--", *command)
    else:
        with announcing(*command, "--http") as url:
            report = inspect("http", *flags, url)

    expected = RELABELLED.get(mode["mode"], mode["expect"])
    assert report["exit"] == (1 if expected == "error" else 0), summary(report)
    assert not any("inherited_from" in finding for finding in findings(report)), summary(report)
    if expected == "warning":
        assert rules(report, "warning"), summary(report)
    if expected != "legal" and mode.get("checks"):
        assert {check["name"] for check in report["checks"] if check["findings"]} & set(mode["checks"]), summary(report)
