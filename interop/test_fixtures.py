"""Fixture sets and RFC 8785 pairs that others published."""

import hashlib
import json
import os
from pathlib import Path

from support import INSPECT, inspect, run, shared, summary


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def assert_verifies(folder):
    report = inspect("fixtures verify", folder)
    assert report["exit"] == 0, summary(report)
    assert all(check["status"] == "pass" and not check.get("skips") for check in report["checks"])


def test_the_upstream_draft_set_verifies():
    assert_verifies(shared("data/cgp/contextgraph-1.0-draft"))


def test_the_upstream_released_set_verifies():
    # `interop/install` builds the crate, which leaves its source here.
    sources = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry" / "src"
    folders = list(sources.glob("*/contextgraph-conformance-2.0.0/fixtures/contextgraph-1.0"))
    assert folders, f"contextgraph-conformance 2.0.0 is not under {sources}"
    assert_verifies(folders[0])


def test_the_published_jcs_pairs_verify(tmp_path):
    pairs, vectors = shared("data/jcs"), []
    for source in sorted((pairs / "input").iterdir()):
        output = (pairs / "output" / source.name).read_bytes()
        assert output == bytes.fromhex((pairs / "outhex" / f"{source.stem}.txt").read_text())
        vectors.append(
            {
                "name": source.stem,
                "input_json": source.read_bytes().decode(),
                "expected_normalized": json.loads(output),
                "expected_jcs_utf8": output.decode(),
                "sha256": sha256(output),
            }
        )
    assert run(INSPECT, "fixtures", "generate", tmp_path).returncode == 0
    file, manifest = tmp_path / "normalization-vectors.json", json.loads((tmp_path / "manifest.json").read_text())
    file.write_text(json.dumps({"vectors": vectors}))
    manifest["files"][file.name] = sha256(file.read_bytes())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert_verifies(tmp_path)
