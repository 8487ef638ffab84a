import json

import pytest

from store.evidence import manifest
from store.evidence.blobs import Blob
from tests.support.calling import refused

SHA = "ab" * 32


def document(path="run/shot.png", **fields):
    return {"version": 1, "objects": [{"path": path, "size": 7, "sha256": SHA} | fields]}


def read(folder, content):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    (folder / "evidence.json").write_bytes(data)
    return manifest.read(folder)


def test_it_is_written_sorted_and_read_back(tmp_path):
    blobs = {"b.png": Blob(SHA, 1), "a/é.png": Blob("cd" * 32, 2)}
    manifest.write(tmp_path, blobs)
    written = json.loads((tmp_path / "evidence.json").read_text())
    assert [each["path"] for each in written["objects"]] == ["a/é.png", "b.png"]
    assert written["objects"][1] == {
        "path": "b.png",
        "size": 1,
        "sha256": SHA,
        "url": f"muster://evidence/sha256/{SHA}",
    }
    assert manifest.read(tmp_path) == blobs


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(document(), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(document()).encode("utf-16"),
        document("run\\shot.png"),
        document(" ./run//shot.png "),
        document(sha256=SHA.upper(), size="7", note="ours"),
    ],
    ids=["bom", "utf-16", "backslash", "dot", "retyped"],
)
def test_other_spellings_mean_the_same(tmp_path, content):
    assert read(tmp_path, content) == {"run/shot.png": Blob(SHA, 7)}


@pytest.mark.parametrize(
    "path",
    ["../x", "a/../../x", "/etc/x", "C:/x", "..\\x", ".git/hooks/x", "", "a\0", "\ud800"],
    ids=ascii,
)
def test_a_path_stays_inside_its_folder_and_in_sight(tmp_path, path):
    with refused(match="a path (must lie inside|cannot hold)"):
        read(tmp_path, document(path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<<<<<<< HEAD\n{}", "line 1"),
        (b"[" * 100_000, "not an evidence manifest"),
        (document(sha256="abc"), r"objects\[0\].sha256"),
        (document() | {"version": 2}, "version 2"),
        ({"version": 1, "objects": document()["objects"] + document(size=8)["objects"]}, "twice"),
    ],
    ids=["conflict", "deep", "hash", "newer", "twice"],
)
def test_a_faulty_one_is_refused_with_its_cause(tmp_path, content, cause):
    with refused(match=cause):
        read(tmp_path, content)


def test_a_link_cannot_lead_a_file_out(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/run").symlink_to(tmp_path)
    with refused(match="symbolic link"):
        manifest.place_of(tmp_path / "root", "run/shot.png")


@pytest.mark.parametrize(
    "name", ["a\\b.png", "a\nb.png", " a.png", "c:a.png", "\udcff.png"], ids=ascii
)
def test_a_file_whose_name_would_not_read_back_is_not_listed(tmp_path, name):
    with refused(match="plainer name"):
        manifest.path_of(tmp_path, tmp_path / name)
