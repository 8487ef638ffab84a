"""Whatever is wrong with a file, a restore names it and changes nothing."""

import hashlib
import json
import random
import zipfile

import pytest

from store.backup import archive
from store.backup.archive import Export
from store.backup.restore import verify
from store.model.refusals import Refusal
from tests.support.calling import refused

ISSUES, EVENTS = "records/issues.ndjson", "records/events.ndjson"


@pytest.fixture
def members(exported):
    with zipfile.ZipFile(exported) as file:
        return {name: file.read(name) for name in file.namelist()}


@pytest.fixture
def check(tmp_path):
    def check(members, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(tmp_path / "x.zip", "w", method) as file:
            for name, data in members.items():
                file.writestr(name, data)
        with Export(tmp_path / "x.zip") as export:
            verify(export, tmp_path / "scratch")

    return check


def with_manifest(members, **fields):
    manifest = json.loads(members["manifest.json"]) | fields
    return members | {"manifest.json": json.dumps(manifest)}


def resealed(members, name, data):
    """A change by someone who mends the manifest too."""
    listed = {"lines": len(data.splitlines()), "sha256": hashlib.sha256(data).hexdigest()}
    sections = json.loads(members["manifest.json"])["sections"]
    sections[name.removesuffix(".ndjson")] = listed
    return with_manifest(members, sections=sections) | {name: data}


def test_names_that_it_does_not_know_are_never_unpacked(members, check, tmp_path):
    check(members | {"../escaped": b"x", "evidence/../../escaped": b"x"})
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["scratch", "x.zip"]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (ISSUES, lambda data: data * 2, "UNIQUE"),
        (ISSUES, lambda data: data.replace(b'"title"', b'"name"'), "missing required field"),
        (ISSUES, lambda data: data + b"\xff\n", "a line cannot be read"),
        (ISSUES, lambda data: b'{"home":"","data":' + b"[" * 100_000, "a line cannot be read"),
        (EVENTS, lambda data: data.replace(b'"created"', b'"verified"', 1), "edited or moved"),
        (EVENTS, lambda data: data.partition(b"\n")[2], "entry 1 is missing"),
        ("journal/audit.ndjson", lambda data: b"", "audit chain"),
        ("journal/commits.ndjson", lambda data: data.replace(b"Retry", b"Other"), "commits chain"),
        ("journal/receipts.ndjson", lambda data: data.replace(b"applied", b"maybe"), "maybe"),
        ("journal/counters.ndjson", lambda data: b'{"name":"LOCAL","value":-4}', "out of range"),
        ("journal/counters.ndjson", lambda data: b'{"name":"x","value":%d}' % 2**70, "cannot be"),
        ("records/teams.ndjson", lambda data: b"", "no teams"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_forged_section(members, check, name, change, cause):
    with refused("export_damaged", cause):
        check(resealed(members, name, change(members[name])))


def test_an_edited_or_missing_part(members, check):
    blob = next(name for name in members if name.startswith("evidence/"))
    head = json.loads(members["manifest.json"])["head"]
    for changed, cause in (
        (members | {ISSUES: members[ISSUES].replace(b"Todo", b"Done") + b" "}, "damaged"),
        (members | {ISSUES: members[ISSUES].replace(b"LOCAL", b"OTHER")}, "changed after"),
        (members | {blob: b"other"}, "does not match its hash"),
        ({k: v for k, v in members.items() if k != blob}, "0 of its 1 evidence"),
        ({k: v for k, v in members.items() if k != EVENTS}, "events.ndjson is missing"),
        (with_manifest(members, sections={}), "not those of format"),
        (with_manifest(members, head=head | {"at": "soon"}), "soon"),
        (with_manifest(members, kind="other"), "not a whole Muster export"),
        ({"notes.txt": b"hello"}, "not a whole Muster export"),
    ):
        with refused("export_damaged", cause):
            check(changed)


def test_a_newer_format_asks_for_an_upgrade(members, check):
    with refused("format_too_new", "upgrade Muster"):
        check({"manifest.json": json.dumps({"kind": "muster-export", "format": 99})})


def test_what_would_unpack_without_bound_is_refused(members, check, monkeypatch):
    with refused("export_damaged", "packed by another tool"):
        check(members, zipfile.ZIP_BZIP2)
    monkeypatch.setattr(archive, "LINE_BYTES", 2**20)
    with refused("export_damaged", "line of over 1 MiB"):
        check(resealed(members, ISSUES, b" " * 2**21))


def test_a_file_cut_anywhere_is_refused(exported, tmp_path):
    whole = exported.read_bytes()
    for length in (*range(0, len(whole), 997), len(whole) - 1):
        (tmp_path / "x.zip").write_bytes(whole[:length])
        with refused("export_damaged"):
            Export(tmp_path / "x.zip")


def test_a_flipped_bit_is_refused_or_changes_nothing_that_is_read(exported, tmp_path):
    def contents_of(path):
        with Export(path) as export:
            lines = [list(export.lines(section)) for section in archive.SECTIONS]
            return export.head, lines, [b"".join(export.blob(each)) for each in export.hashes()]

    rng, expected, refusals = random.Random(1), contents_of(exported), 0
    for _ in range(300):
        data = bytearray(exported.read_bytes())
        # Half of them fall in the directory at the end, where each field is read differently.
        data[-rng.randint(1, rng.choice((len(data), 2500)))] ^= 1 << rng.randrange(8)
        (tmp_path / "x.zip").write_bytes(data)
        try:
            assert contents_of(tmp_path / "x.zip") == expected
        except Refusal:
            refusals += 1
    assert refusals > 150
