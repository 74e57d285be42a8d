"""A client with faults and odd-but-legal habits, written from the specification without sight of the checks.

Its labels are model-labelled. Where one disagrees with the verdict, `DISPUTED` says how.
"""

import json
import sys

import pytest
from support import HERE, findings, inspect, rules, run, summary

PEER = [sys.executable, "-S", HERE / "peers" / "mcp_client_peer.py"]
EVERY_SCENARIO = "client-messages,client-lifecycle,client-replies,client-http,client-login"
DISPUTED = {
    "unknown-succeeds": "a result for a method that does not exist is only a warning",
    "declared-refused": "-32601 for roots/list, from a client that declared roots, is not reported",
    "other-redirect": "a token request with another redirect_uri than the authorization request is not reported",
}


def cases():
    for mode in json.loads(run(*PEER, "--list").stdout):
        reason = DISPUTED.get(mode["mode"])
        yield pytest.param(mode, id=mode["mode"], marks=[pytest.mark.xfail(reason=reason)] if reason else [])


def test_honest_client_passes():
    report = inspect("client", "--", *PEER)
    assert report["exit"] == 0 and not findings(report), summary(report)


@pytest.mark.parametrize("mode", list(cases()))
def test_client_gets_its_verdict(mode):
    flags = ["--timeout", "5", "--revision", mode["revision"], "--only", f"{mode['scenario']},{EVERY_SCENARIO}"]
    report = inspect("client", *flags, "--", *PEER, "--mode", mode["mode"])

    assert report["exit"] == (1 if mode["expect"] == "error" else 0), summary(report)
    assert all(finding["side"] == "client" for finding in findings(report)), summary(report)
    if mode["expect"] == "legal":
        assert not findings(report), summary(report)
        assert {check["name"]: check["status"] for check in report["checks"]}[f"client/{mode['scenario']}"] == "pass"
    else:
        assert rules(report, mode["expect"]), summary(report)
