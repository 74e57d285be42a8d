"""The upstream CGP provider, SDK and inspector."""

from support import HERE, PROVIDER, TOOLS, announcing, failed, inspect, rules, run, summary

UPSTREAM = TOOLS / "rust/bin/contextgraph-example-docs"
UPSTREAM_INSPECTOR = TOOLS / "rust/bin/contextgraph-inspect"


def test_the_upstream_provider_fails_two_checks():
    report = inspect("stdio", "--", UPSTREAM)
    assert failed(report) == {"budget-honesty", "malformed-input-tolerance"}, summary(report)
    assert rules(report, "warning") >= {"D4", "H4-verify", "H4-unparsed"}


def test_all_26_upstream_modes_are_caught():
    report = inspect("red", "--timeout", "10", "--", UPSTREAM)
    assert report["exit"] == 0, failed(report)
    assert sum(check["evidence"].startswith("caught by") for check in report["checks"]) == 26


def test_the_python_sdk_dies_on_malformed_input():
    report = inspect("stdio", "--", TOOLS / "sdk1/bin/python", HERE / "apps/cgp_sdk_provider.py")
    assert failed(report) == {"malformed-input-tolerance"}, summary(report)
    assert "no answer after an array" in summary(report)


def test_the_upstream_inspector_accepts_our_provider():
    assert run(UPSTREAM_INSPECTOR, "stdio", "--", PROVIDER).returncode == 0
    with announcing(PROVIDER, "--http", "127.0.0.1:0") as url:
        done = run(UPSTREAM_INSPECTOR, "http", url)
    assert done.returncode == 0, done.stdout
