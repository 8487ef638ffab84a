import base64
import hashlib
import json

import pytest

from store.model.actors import Caller, external
from store.service.desk import Desk
from tests.support.calling import Client, refused
from tests.support.git import Git

PICTURE = bytes(range(256)) * 40


@pytest.fixture
def repository(tmp_path):
    git = Git.init(tmp_path / "widget")
    git.commit("one")
    return git


@pytest.fixture
def local(home, tracker, repository):
    return Client(Desk(home, tracker, repository.folder), Caller.named("lark"))


@pytest.fixture
def remote(home, tracker):
    return Client(Desk(home, tracker), Caller.named("wren"))


def test_a_push_returns_what_a_bundle_takes(remote):
    key = remote.new()
    reference = remote.evidence_push(issueId=key.lower(), text="12 passed", fileName="tests.log")
    sha256 = hashlib.sha256(b"12 passed").hexdigest()
    assert reference == {
        "recordId": reference["recordId"],
        "sha256": sha256,
        "url": f"muster://evidence/sha256/{sha256}",
        "type": "log",
    }
    bundle = remote.save_evidence_bundle(issueId=key, references=[reference], gaps=[])
    assert bundle["references"] == [reference]
    for name in (sha256, sha256[:8].upper(), reference["url"], reference["recordId"]):
        assert remote.evidence_fetch(sha256=name)["text"] == "12 passed"


def test_the_same_push_again_makes_nothing_and_a_key_is_held_to_its_bytes(remote, tracker):
    first, before = remote.evidence_push(text="a"), tracker.head()
    assert (remote.evidence_push(text="a"), tracker.head()) == (first, before)
    assert remote.evidence_push(text="a", caption="Again")["recordId"] != first["recordId"]
    remote.evidence_push(text="b", idempotencyKey="k")
    with refused("idempotency_conflict"):
        remote.evidence_push(text="c", idempotencyKey="k")


def test_a_local_push_knows_its_commit_and_a_fetch_saves_it(local, repository):
    (repository.folder / "shot.png").write_bytes(PICTURE)
    reference = local.evidence_push(path="shot.png", issueId="ENG-4")
    [record] = local.evidence_list(issueId="eng-4")["records"]
    assert reference["type"] == "screenshot"
    assert record["commit"] == repository("rev-parse", "HEAD")
    assert (record["repo"], record["contentType"]) == ("github.com/acme/widget", "image/png")
    local.evidence_fetch(sha256=reference["sha256"], path="out/copy.png")
    assert (repository.folder / "out/copy.png").read_bytes() == PICTURE
    with refused(match="exists"):
        local.evidence_fetch(sha256=reference["sha256"], path="shot.png")


def test_a_remote_caller_never_names_a_path(remote, tmp_path):
    (tmp_path / "here.log").write_text("private")
    with refused("forbidden", "remote caller"):
        remote.evidence_push(path=str(tmp_path / "here.log"))
    with refused("forbidden", "remote caller"):
        remote.evidence_fetch(sha256=remote.evidence_push(text="a")["url"], path="x")


def test_a_local_path_is_not_hidden_nor_musters_own(local, repository, home):
    (repository.folder / ".env").write_text("KEY=1")
    (repository.folder / "plain.log").symlink_to(".env")
    for path in (".env", "plain.log", ".git/config", str(home.store), "/muster-elsewhere/x.log"):
        with refused("forbidden", "must be in the worktree"):
            local.evidence_push(path=path)
    with refused("forbidden"):
        local.evidence_fetch(sha256=local.evidence_push(text="a")["url"], path=".git/hooks/x")


def test_misuse_is_named(remote, home, tracker):
    for arguments, cause in (
        ({}, "exactly one"),
        ({"text": "a", "base64": "YQ=="}, "exactly one"),
        ({"base64": "YQ=="}, "fileName"),
        ({"base64": "not base64!", "fileName": "a"}, "standard base64"),
        ({"text": "a", "contentType": "text/html\r\nX: y"}, "contentType"),
    ):
        with refused(match=cause):
            remote.evidence_push(**arguments)
    with refused(match="evidence_list shows"):
        remote.evidence_fetch(sha256="0" * 64)
    with refused("forbidden"):
        Desk(home, tracker).call(Caller.of(external("Sam")), "evidence_push", {"text": "a"})


def test_long_text_is_read_in_parts_that_split_no_character(remote):
    text = "añ日🙂" * 300
    name, read, offset = remote.evidence_push(text=text)["sha256"], "", 0
    while offset is not None:
        part = remote.evidence_fetch(sha256=name, offset=offset, length=997)
        read, offset = read + part["text"], part.get("nextOffset")
        assert part["truncated"] == (offset is not None)
    assert read == text


def test_much_binary_comes_only_when_asked_for(remote):
    name = remote.evidence_push(base64=base64.encodebytes(PICTURE).decode(), fileName="a.png")[
        "url"
    ]
    assert "`length`" in remote.evidence_fetch(sha256=name)["note"]
    assert base64.b64decode(remote.evidence_fetch(sha256=name, length=20_000)["base64"]) == PICTURE


@pytest.mark.both_databases
def test_a_list_filters_and_pages(remote, home, tracker, clock):
    lead = Client(Desk(home, tracker), Caller.named("lead"))
    lead.save_project(name="Atlas")
    key = lead.new(project="Atlas")
    remote.evidence_push(text="1", fileName="a.log", issueId=key, commit="AB" * 20)
    clock.advance(days=2)
    lead.evidence_push(text="2", fileName="b.png", project="atlas", repo="acme/widget")
    remote.evidence_push(text="3", fileName="c.log")

    def names(**filters):
        return "".join(each["fileName"][0] for each in lead.evidence_list(**filters)["records"])

    assert names() == "cba"
    assert names(issueId=key) == names(commit="abababa") == names(until="2026-03-02") == "a"
    assert names(project="Atlas") == "ba"
    assert names(mediaType="image") == names(actorKind="operator") == "b"
    assert names(repo="Acme/Widget") == "b"
    assert names(actorName="Wren") == names(mediaType="text/plain") == "ca"
    assert names(since="-P1D") == "cb"
    first = lead.evidence_list(actorName="wren", limit=1)
    assert names(actorName="wren", cursor=first["cursor"]) == "a"


@pytest.mark.parametrize(
    ("path", "readme", "key"),
    [
        ("docs/testing/eng-12-retry/a.log", "# ENG-5", "ENG-12"),
        ("docs/testing/run/LOCAL-ENG-3.log", "", "LOCAL-ENG-3"),
        ("docs/testing/run/deep/a.log", "Like ENG-1.\n\n**Tracks:** ENG-2", "ENG-2"),
        ("docs/testing/run/a.log", "Like ENG-1.\n## SHA-256 for LOCAL-7", "LOCAL-7"),
        ("docs/testing/run/a.log", "ENG-1\nhttps://linear.app/acme/issue/ENG-9/a-b", "ENG-9"),
        ("docs/testing/run/a.log", "UTF-8, then ENG-1", "ENG-1"),
        ("docs/testing/run/a.log", "# GPT-6 and OPS-4", None),
        ("docs/testing/other/a.log", "# ENG-5", None),
    ],
)
def test_a_key_is_inferred_from_the_path_or_the_readme(local, repository, path, readme, key):
    files = {
        path: "proof",
        "docs/testing/run/README.md": readme,
        "docs/testing/README.md": "# ENG-77 and all the rest",
        ".muster/tracking.json": json.dumps({"backend": "default", "linear": {"team": "ENG"}}),
    }
    for name, text in files.items():
        (repository.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (repository.folder / name).write_text(text)
    local.evidence_push(path=path)
    assert local.evidence_list()["records"][0].get("issueKey") == key
