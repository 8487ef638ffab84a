import gzip

import pytest

from tests.support.importing import bead, lines, totals


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "issues.jsonl"
    path.write_text(lines(bead("bd-1", needs=["\x1b[2J"]), bead("bd-2", status="tombstone")))
    return path


def test_it_ends_with_counts_and_reasons(muster, export):
    out = muster("import", export, "--project", "Shop").out
    assert out.startswith("Imported 1 issue from Beads.")
    assert ["issues", "1", "0", "0", "1"] in [line.split() for line in out.splitlines()]
    assert "1  deleted at the source\n     bd-2" in out
    assert "\x1b" not in out
    assert muster.json("edit", "BD-1", "--title", "Mine")["project"] == "Shop"
    assert muster("import", export).out.startswith("Nothing new from Beads.")
    assert muster.json("show", "bd-1")["title"] == "Mine"


def test_a_dry_run_does_not_even_make_a_store(muster, export, home):
    assert "Would import 1 issue" in muster("import", export, "--dry-run").out
    assert not home.folder.exists()


def test_it_reads_standard_input(muster):
    result = muster.json("import", "-", stdin=b"ID,Title,Team\nENG-1,Piped,Engineering\n")
    assert totals(result) == (1, 0, 0, 0)
    assert muster.new("Still no team to choose") == "LOCAL-1"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no issues"),
        (b"[]\n", "holds no issues"),
        (b"[project]\nname = 'x'\n", "expected Beads' issues.jsonl"),
        (b'{"name": "left-pad"}', "expected Beads' issues.jsonl"),
        (bytes(range(256)), "expected Beads' issues.jsonl"),
        (b"Summary,Issue key\nA,J-1\n", "Linear's CSV export"),
        (b"id,title\n1,Dune\n", "(line 2: it has no ID like ENG-12)"),
        (b'ID,Title\nENG-1,"Open\nENG-2,Next\n', "(line 2: its quotes do not pair up"),
        (b'[{"number": 1, "html_url": "https://github.com/a/b/milestone/1"}]', "expected Beads'"),
        (b'[{"id": "PVTI_1", "title": "Card", "status": "Todo", "content": {}}]', "expected"),
        (b'[{"id": "a", "identifier": "ENG-1", "title": "T", "priority": 1}]', "Linear's CSV"),
        (b'[{"id": "a", "identifier": "ENG-1", "title": "T", "number": 1}]', "Linear's CSV"),
        (b"Team,Title,Status,Priority,Labels,Created\n", "no `ID` column"),
        (b'[{"title": "No number"}]', "add `number`"),
        (b'[{"id": "I_kwDOAbc", "title": "No number", "state": "OPEN"}]', "add `number`"),
        (b'{"message": "Bad credentials", "documentation_url": ""}', "Bad credentials"),
        (b"PK\x03\x04 a workbook", "spreadsheet"),
        (gzip.compress(b"{}", mtime=0), "gunzip"),
    ],
)
def test_a_wrong_kind_of_file_is_refused_with_what_was_expected(muster, export, content, message):
    export.write_bytes(content)
    assert message in muster.refused("import", export, "--project", "Shop")["message"]
    assert muster.json("call", "list_projects")["projects"] == []


def test_a_path_that_is_no_file_is_refused(muster, tmp_path):
    assert "No such file" in muster.refused("import", "absent.csv")["message"]
    assert "is a folder" in muster.refused("import", tmp_path)["message"]


def test_a_client_of_a_service_is_sent_to_the_service(muster, export, served, monkeypatch):
    monkeypatch.setenv("MUSTER_URL", served.url)
    monkeypatch.setenv("MUSTER_TOKEN", "unused")
    assert "service's machine" in muster.refused("import", export)["message"]


def test_it_says_when_this_folder_will_not_list_what_it_brought(muster, export):
    muster("init", "--backend", "markdown")
    assert "this folder uses Markdown files" in muster("import", export).err
