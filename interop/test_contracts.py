"""Contracts of real servers."""

import pytest
from support import PROVIDER, TOOLS, announcing, findings, inspect, node_app, shared, summary

QUICK = ["--only", "mcp-contract,mcp-messages"]


def test_two_releases_of_server_filesystem(tmp_path):
    (tmp_path / "empty").mkdir()
    for year in ("2025", "2026"):
        server = TOOLS / f"files-{year}/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
        inspect("stdio", *QUICK, "--write-contract", tmp_path / year, "--", "node", server, tmp_path / "empty")
    report = inspect("diff", tmp_path / "2025", tmp_path / "2026")
    told = [(f["level"], f["message"], f["actual"]) for f in findings(report)]
    narrowed = ("error", "in `read_multiple_files`, argument `paths` now has `minItems` 1", '{"paths":[]}')
    assert (report["exit"], told) == (1, [narrowed]), summary(report)

    def noted(words):
        return [note.get("subject") for note in report["notes"] if words in note["message"]]

    assert noted("its `description` was") == ["tool read_media_file", "tool search_files"]
    assert noted("`excludePatterns` is new") == ["tool directory_tree"]
    assert len(noted("now has an output schema")) == len(noted("its `title` is new")) == 14
    assert noted("the revision 2025-11-25 is new") == noted("`tools.listChanged` is new") == [None]


@pytest.mark.parametrize(
    ("bug", "expected"),
    [
        ("none", []),
        ("rename", ["in `search_issues`, argument `query` was renamed to `q`"]),
        ("removed", ["`create_issue` was removed"]),
    ],
)
def test_an_ordinary_server_is_held_to_its_contract(bug, expected, tmp_path):
    server = ["--", *node_app("tracker.mjs", shared("cases"))]
    inspect("stdio", *QUICK, "--write-contract", tmp_path / "contract", *server)
    report = inspect("stdio", "--allow-inherited", "--env", f"BUG={bug}", "--contract", tmp_path / "contract", *server)
    errors = [f["message"] for f in findings(report) if f["level"] == "error" and not f.get("allowed")]
    assert (report["exit"], errors) == (len(expected), expected), summary(report)


def test_both_transports_give_the_same_file(tmp_path):
    provider = [PROVIDER, "--protocol", "mcp"]
    inspect("stdio", *QUICK, "--write-contract", tmp_path / "stdio", "--", *provider)
    with announcing(*provider, "--http", "127.0.0.1:0") as url:
        inspect("http", *QUICK, "--write-contract", tmp_path / "http", url)
    assert (tmp_path / "stdio").read_bytes() == (tmp_path / "http").read_bytes()
