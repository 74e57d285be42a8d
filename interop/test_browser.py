"""The HTML report, in headless Chromium."""

import json
import shutil

import pytest
from support import INSPECT, PROVIDER, inspect, node_app, run

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
HOSTILE = "</title></script>\"'><img src=x onerror=console.log(1)><script>console.log(2)</script>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def read(page, *filters):
    done = run(*node_app("read_page.mjs"), CHROMIUM, page.as_uri(), json.dumps(filters))
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["incidents"] == []
    assert seen["active"] == ["script"]
    return seen


def test_the_filter_narrows_by_text_and_status(page):
    report = inspect("demo", "--misbehave", "bad-score", "--html", page)
    findings = [finding for check in report["checks"] for finding in check["findings"]]
    seen = read(page, ("", ""), ("", "fail"), ("HANDSHAKE", ""), ("score", "fail"), ("no-such-text", ""), ("", ""))
    everything, failures, by_text, by_both, nothing, again = seen["views"]

    assert "not conformant" in seen["text"].lower()
    assert report["declared"][0]["name"] in seen["text"]
    assert findings[0]["reply"]["marked"] in seen["marked"]
    assert len(everything) == len(report["checks"]) + len(findings)
    assert everything[0]["status"] == "fail"
    assert failures == [item for item in everything if item["status"] == "fail"]
    assert by_text and by_text == [item for item in everything if "handshake" in item["text"].lower()]
    assert by_both and by_both == [item for item in failures if "score" in item["text"].lower()]
    assert nothing == []
    assert again == everything


def test_hostile_text_stays_text(page):
    ack = {
        "type": "handshake_ack",
        "protocol_version": "contextgraph/1.0",
        "provider": {"name": HOSTILE, "version": "1", "data_flow": {"reads": True, "writes": False, "egress": False}},
        "capabilities": {"query": {"kinds": ["doc"]}},
    }
    script = 'read -r _; printf "%s\\n" "$1"; while read -r _; do printf "%s\\n" "$2"; done'
    provider = ["sh", "-c", script, "sh", json.dumps(ack), HOSTILE]
    inspect("stdio", "--protocol", "cgp", "--timeout", "0.5", "--html", page, "--", *provider)
    seen = read(page, ("<img src=x", "fail"))

    assert f"{HOSTILE} 1 speaks" in seen["text"]
    assert any(HOSTILE in item["text"] for item in seen["views"][0])


def test_a_timeline_has_each_finding_at_its_message(page):
    hello = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": HOSTILE}})
    run(INSPECT, "proxy", "--html", page, "--", PROVIDER, "--protocol", "mcp", input=hello + "\n")
    (rows,) = read(page, ("initialize, id 0", "fail"))["views"]

    assert len(rows) == 1 and rows[0]["text"].startswith("#1 at ")
    assert "error MC-shape client: clientInfo is missing" in rows[0]["text"] and "<img src=x" in rows[0]["text"]


def test_a_matrix_shows_every_cell(page):
    report = inspect("red", "--protocol", "jsonrpc", "--html", page)
    assert read(page)["cells"] == sum(len(row.get("cells", [])) for row in report["checks"]) > 0
