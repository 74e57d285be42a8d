"""Hosts. Nothing here may be skipped: the TLS checks run in a network namespace that `inspect host` makes."""

import sys

from support import HERE, INSPECT, TOOLS, inspect, summary


def passed(report):
    return {check["name"] for check in report["checks"] if check["status"] == "pass" and not check["findings"]}


def test_our_host_passes_every_check():
    report = inspect("host")
    assert len(passed(report)) == len(report["checks"]) == 16, summary(report)


def test_the_upstream_host_passes_every_check():
    report = inspect("host", "--", TOOLS / "rust/bin/real-host-adapter")
    assert len(passed(report)) == len(report["checks"]) == 16, summary(report)


def test_inspect_http_keeps_the_transport_rules():
    checks = {"host-tls", "host-credential-secrecy"}
    adapter = [sys.executable, HERE / "apps/inspect_http_adapter.py", INSPECT]
    report = inspect("host", "--only", ",".join(checks), "--", *adapter)
    assert passed(report) == checks, summary(report)
