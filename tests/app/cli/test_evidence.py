import json
import os

import pytest

from tests.support.git import Git
from tests.support.serving import serving

LARGE = b"x" * 16 * 1024


@pytest.fixture(params=["local", "remote"])
def anywhere(request, home, monkeypatch):
    if request.param == "local":
        yield
        return
    with serving(home) as served:
        monkeypatch.setenv("MUSTER_URL", served.url)
        monkeypatch.setenv("MUSTER_TOKEN", served.token("worker", "lark"))
        monkeypatch.setenv("MUSTER_HOME", str(home.folder.with_name("elsewhere")))
        yield


@pytest.fixture
def folder(muster, tmp_path, monkeypatch):
    Git.init(tmp_path / "widget").commit("one")
    monkeypatch.chdir(tmp_path / "widget")
    return tmp_path / "widget"


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def listed(folder):
    return [each["path"] for each in json.loads((folder / "evidence.json").read_text())["objects"]]


def test_push_list_and_fetch_one_file(muster, folder, anywhere):
    key = muster.new()
    write(folder, {"out/tests.log": b"12 passed\n"})
    push = ("evidence", "push", "out/tests.log", "--issue", key, "--outcome", "passed")
    reference = muster.json(*push, "--type", "eval", "--idempotency-key", "k")
    assert sorted(reference) == ["recordId", "sha256", "type", "url"]
    assert muster.json(*push, "--type", "eval", "--idempotency-key", "k") == reference
    bundle = {"issueId": key, "references": [reference], "gaps": []}
    muster("call", "save_evidence_bundle", json.dumps(bundle))
    [row] = muster("evidence", "list", key).out.splitlines()[1:]
    assert row.split()[:4] == [reference["sha256"][:12], key, "out/tests.log", "passed"]
    muster("evidence", "fetch", row.split()[0])
    assert (folder / "tests.log").read_bytes() == b"12 passed\n"


def test_the_roots_are_pushed_once_and_come_back_in_a_fresh_clone(muster, folder, anywhere):
    key, root = muster.new(), folder / "docs/testing"
    stored = {"run/shot.png": b"tiny", "run/big.log": LARGE, "own/clip.mp4": b"film"}
    left = {"run/small.log": LARGE[1:], "run/notes.md": LARGE, "run/.env": LARGE}
    own = {"own/evidence.json": b'{"version": 1, "objects": []}'}
    write(root, stored | left | own | {"run/README.md": f"Tracks: {key}".encode()})
    (root / "run/link.png").symlink_to(root / "run/.env")
    assert len(muster.json("evidence", "push")["references"]) == 3
    assert (listed(root), listed(root / "own")) == (["run/big.log", "run/shot.png"], ["clip.mp4"])
    assert len(muster.json("evidence", "list", key)["records"]) == 2
    Git(folder).commit("two")
    assert muster.json("evidence", "push") == {"references": []}

    for name in stored:
        (root / name).unlink()
    write(root, {"run/later.png": b"more"})
    muster("evidence", "push")
    assert listed(root) == ["run/big.log", "run/later.png", "run/shot.png"]
    assert "Fetched 3 files; 1 already here" in muster("evidence", "fetch").out
    assert {name: (root / name).read_bytes() for name in stored} == stored


def test_a_fetch_replaces_nothing_unasked_and_reports_what_it_could_not_bring(muster, folder):
    write(folder, {"shots/a.png": b"a", "shots/b.png": b"b"})
    muster("evidence", "push", "shots")
    manifest = json.loads((folder / "shots/evidence.json").read_text())
    manifest["objects"].insert(0, {"path": "gone.png", "size": 1, "sha256": "0" * 64})
    write(folder, {"shots/a.png": b"mine", "shots/evidence.json": json.dumps(manifest).encode()})
    (folder / "shots/b.png").unlink()
    result = muster.refused("evidence", "fetch", "shots")
    assert (len(result["skipped"]), len(result["fetched"])) == (2, 1)
    assert (folder / "shots/a.png").read_bytes() == b"mine"
    muster.refused("evidence", "fetch", "shots", "--force")
    assert (folder / "shots/a.png").read_bytes() == b"a"


def test_a_pushers_file_name_makes_no_path_and_no_escape_code(muster, folder):
    name = "../../.bashrc\x1b[2J"
    reference = muster.json("evidence", "push", "-", "--name", name, stdin=b"x")
    assert "\x1b" not in muster("evidence", "list").out
    assert muster.json("evidence", "fetch", reference["url"])["path"] == "bashrc\ufffd[2J"


def test_the_convention_chooses_the_roots_but_only_inside_the_repository(muster, folder):
    def choose(*roots):
        convention = json.dumps({"backend": "default", "evidence": roots})
        write(folder, {".muster/tracking.json": convention.encode()})

    assert "no folder" in muster.refused("evidence", "push")["message"]
    write(folder, {"proof/a.png": b"a"})
    choose("proof")
    assert "proof/a.png" in muster("evidence", "push").out
    choose("..")
    assert "outside the repository" in muster.refused("evidence", "push")["message"]


def test_slips_are_named(muster, folder):
    write(folder, {"a.log": b"a"})
    assert "no file b.log" in muster.refused("evidence", "push", "a.log", "b.log")["message"]
    assert muster.json("evidence", "list")["records"] == []
    assert "no issue LOCAL-9" in muster("evidence", "push", "a.log", "--issue", "LOCAL-9").err
    assert "contentType" in muster("evidence", "push", "a.log", "--content-type", "x", code=1).err


def test_the_owner_prunes_old_bytes_that_no_record_names(muster, folder, home):
    write(folder, {"run.log": b"passed"})
    kept = muster.json("evidence", "push", "run.log", "--issue", muster.new())["sha256"]
    stray = home.evidence / "ab" / ("ab" * 32)
    write(stray.parent, {stray.name: b"stray"})
    for path in home.evidence.glob("*/*"):
        os.utime(path, (0, 0))

    assert "only the owner" in muster.refused("evidence", "prune")["message"]
    assert muster("evidence", "prune", "--dry-run", at_terminal=True).out == (
        "Would delete 1 file (5 B).\n"
    )
    assert stray.exists()
    assert muster.json("evidence", "prune", at_terminal=True)["files"] == 1
    assert [path.name for path in home.evidence.glob("*/*")] == [kept]
