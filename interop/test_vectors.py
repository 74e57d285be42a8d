"""The four published vector formats, and the sample suite in three languages."""

import json
import shlex
import shutil
import sys

import pytest
from support import HERE, INSPECT, PROVIDER, TOOLS, announcing, failed, inspect, run, shared, summary

FIXTURES = HERE.parent / "fixtures"
PEER = [TOOLS / "sdk1/bin/python", HERE / "apps/vector_peer.py"]
RUST, PYTHON, JAVASCRIPT = (
    shlex.join(map(str, words))
    for words in (
        [PROVIDER, "--protocol", "vectors"],
        [sys.executable, FIXTURES / "adapters/adapter.py"],
        ["node", FIXTURES / "adapters/adapter.mjs"],
    )
)


def altered(source, folder, name, change):
    shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    value = json.loads((folder / name).read_text())
    change(value)
    (folder / name).write_text(json.dumps(value))
    return folder


def test_three_languages_reach_the_same_hashes():
    flags = [word for command in (RUST, PYTHON, JAVASCRIPT) for word in ("--adapter", command)]
    report = inspect("vectors run", FIXTURES / "sample", *flags)
    assert [check["status"] for check in report["checks"]] == ["pass"] * 3, summary(report)


@pytest.mark.parametrize("other", [PYTHON, JAVASCRIPT], ids=["python", "javascript"])
def test_they_agree_on_10000_seeds(other, tmp_path):
    suite = shutil.copytree(FIXTURES / "sample", tmp_path / "sample")
    report = inspect("vectors diff", suite, "--left", RUST, "--right", other, "--seeds", 10_000)
    assert report["exit"] == 0, summary(report)
    assert report["checks"][0]["evidence"] == "they agree on 10000 inputs"


def test_the_delegus_engine_passes_and_an_altered_expectation_fails(tmp_path):
    suite, case = shared("data/delegus"), "cases/allow-api-call.json"
    assert inspect("vectors verify", suite)["exit"] == 0
    with announcing(TOOLS / "sdk1/bin/python", shared("tools/delegus_http.py"), 0) as port:
        url = ["--url", f"http://127.0.0.1:{port}/"]
        report = inspect("vectors run", suite, *url)
        assert [check["status"] for check in report["checks"]] == ["pass"] * 6, summary(report)
        altered(suite, tmp_path, case, lambda vector: vector["expected"]["trust_checks"].update(T1="skipped"))
        assert failed(inspect("vectors run", tmp_path, *url)) == {"allow-api-call"}
        altered(suite, tmp_path, case, lambda vector: vector["receipt"].update(receipt=vector["receipt"]["receipt"][:-4] + "AAAA"))
        assert failed(inspect("vectors run", tmp_path, *url)) == failed(inspect("vectors verify", tmp_path)) == {"allow-api-call"}


def test_the_economic_pins_digests_verdicts_and_format_errors(tmp_path):
    folder = shared("data/agenttool")
    suite = json.loads((folder / "economic-kernel-v0.2.json").read_text())
    pins = [check["evidence"][7:15] for check in inspect("vectors verify", folder)["checks"][:3]]
    assert pins == ["905479c1", "2c13fd9f", "4ab11681"]
    right = [{"case_id": case["case_id"], "observed": case["expected"]} for case in suite["cases"]]

    def compare(entries):
        trace = {"schema": "agenttool.economic-conformance-trace/1", "suite_id": suite["suite_id"], "suite_revision": "1"}
        (tmp_path / "t").write_text(json.dumps({**trace, "producer_declared_ref": "adapter:test-fixture", "entries": entries}))
        done = run(INSPECT, "vectors", "compare", folder, tmp_path / "t", "--economic-report", tmp_path / "r")
        if done.returncode == 2:
            return done.stderr
        report = json.loads((tmp_path / "r").read_text())
        return done.returncode, report["status"], report["trace_semantic_sha256"][7:]

    assert compare(right) == (0, "PASS", "cc082e6dae150e479afce116c67a22babdc25dfd623d11826ce0809944711a18")
    assert compare([]) == (3, "INCONCLUSIVE", "d431195da9c1edfce829f7850f54201c7ee89db800780178a47309da3e489704")
    assert compare([{**right[0], "observed": {"outcome": "ERROR", "error_code": "NO"}}])[:2] == (1, "FAIL")
    assert "is repeated" in compare(right[:1] * 2)
    assert "is out of order" in compare(right[1::-1])
    assert "is unknown" in compare([{**right[0], "case_id": "case:other"}])
    assert "LIMIT_EXCEEDED" in compare(right + right[:1])
    assert "INVALID_SHAPE" in compare([{**right[0], "observed": {"outcome": "VALUE", "value": 0.5}}])


def test_hydra_verifies_and_runs(tmp_path):
    suite = shared("data/hydra")
    assert inspect("vectors verify", suite)["exit"] == 0
    report = inspect("vectors run", suite, "--", *PEER, "hydra")
    assert [check["status"] for check in report["checks"]] == ["pass"] * 9, summary(report)
    altered(suite, tmp_path, "call-reports.json", lambda file: file["call_reports"][0].update(input={"other": 1}))
    assert len(failed(inspect("vectors verify", tmp_path))) == 1


@pytest.mark.parametrize(
    ("command", "peer", "name"),
    [
        ("vectors run", "dtp", "model/gaps.json"),
        ("vectors run", "dtp", "protocol/kind-10011.json"),
        ("session", "session", "sessions/ops-open.json"),
        ("session", "session", "sessions/walk-budgets.json"),
    ],
)
def test_dtp_files_lint_and_run_against_scripted_peers(command, peer, name):
    file = shared("data/dtp") / name
    assert inspect("vectors verify", file)["exit"] == 0
    right = inspect(command, file, "--", *PEER, peer, file)
    assert right["exit"] == 0, summary(right)
    assert len(failed(inspect(command, file, "--", *PEER, peer, file, "wrong"))) == 1


def test_the_dtp_manifest_names_its_missing_files():
    assert len(failed(inspect("vectors verify", shared("data/dtp")))) == 15
