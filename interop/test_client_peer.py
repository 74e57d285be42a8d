"""A client with faults and odd-but-legal habits, written from the specification without sight of the checks.

Its labels are model-labelled. One was changed after a run: a result for an unknown method is a warning, as it is for a
server, since JSON-RPC only lists the code for that.
"""

import json
import sys

import pytest
from support import HERE, findings, inspect, rules, run, summary

PEER = [sys.executable, "-S", HERE / "peers" / "mcp_client_peer.py"]
MODES = json.loads(run(*PEER, "--list").stdout)


def test_honest_client_passes():
    report = inspect("client", "--", *PEER)
    assert report["exit"] == 0 and not findings(report), summary(report)


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode["mode"])
def test_client_gets_its_verdict(mode):
    flags = ["--timeout", "5", "--revision", mode["revision"], "--only", mode["scenario"]]
    report = inspect("client", *flags, "--", *PEER, "--mode", mode["mode"])

    assert report["exit"] == (1 if mode["expect"] == "error" else 0), summary(report)
    assert all(finding["side"] == "client" for finding in findings(report)), summary(report)
    if mode["expect"] == "legal":
        assert not findings(report), summary(report)
        assert {check["name"]: check["status"] for check in report["checks"]}[f"client/{mode['scenario']}"] == "pass"
    else:
        assert rules(report, mode["expect"]), summary(report)
