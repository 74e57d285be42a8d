"""`--watch-egress` for real: nothing here skips. Each address is dialled only inside the run's own namespace."""

import os
import socket
import sys

import pytest
from support import HERE, PROVIDER, inspect, rules, summary

DIALLER = [sys.executable, HERE / "apps" / "dialling_provider.py", os.readlink("/proc/self/ns/net")]


def watch(kind, host, port, *flags, provider=(PROVIDER,)):
    return inspect("stdio", "--watch-egress", *flags, "--", *DIALLER, kind, host, port, *provider)


def consent(report):
    return next(check for check in report["checks"] if check["name"] == "consent-scope")


@pytest.mark.parametrize(
    ("kind", "host", "port", "words"),
    [
        ("tcp", "192.0.2.7", 443, "192.0.2.7:443 over TCP"),
        ("udp", "192.0.2.7", 8125, "192.0.2.7:8125 over UDP"),
        ("tcp", "2001:db8::7", 443, "[2001:db8::7]:443 over TCP"),
        ("udp", "2001:db8::7", 8125, "[2001:db8::7]:8125 over UDP"),
        ("dns", "192.0.2.53", 53, "192.0.2.53:53 over UDP, to look up tracker.test"),
    ],
)
def test_an_attempt_to_leave_is_named_live_and_in_a_replay(kind, host, port, words, tmp_path):
    report = watch(kind, host, port, "--record", tmp_path / "run")
    assert (report["exit"], rules(report, "error")) == (1, {"C3"}), summary(report)
    [finding] = consent(report)["findings"]
    assert finding["message"].endswith(words)
    assert inspect("replay", tmp_path / "run")["checks"] == report["checks"]


@pytest.mark.parametrize(("kind", "host"), [("tcp", "::1"), ("udp", "::1"), ("udp", "127.0.0.1"), ("dns", "127.0.0.1")])
def test_loopback_is_no_egress(kind, host):
    report = watch(kind, host, 53)
    assert report["exit"] == 0 and "C3" in consent(report)["evidence"], summary(report)
    assert ("tracker.test" in str(consent(report))) == (kind == "dns")


def test_a_listener_outside_the_namespace_is_not_reached():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        report = watch("tcp", *listener.getsockname())
        assert report["exit"] == 0, summary(report)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_declared_egress_is_not_held_against_the_provider():
    declaring = ("sh", "-c", """ "$0" | sed -u 's/"egress":false/"egress":true/' """, PROVIDER)
    report = watch("tcp", "192.0.2.7", 443, "--only", "consent-scope", provider=declaring)
    assert report["exit"] == 0, summary(report)
    assert consent(report)["skips"] == [{"rule": "C3", "kind": "nothing-to-judge", "reason": "it declares `egress: true`"}]
