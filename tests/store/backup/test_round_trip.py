import tempfile
import threading
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from store.backup import contents
from store.backup.archive import Export
from store.backup.checkup import examine
from store.backup.contents import Stored
from store.backup.replace import replace_store
from store.backup.restore import export_store, restore_store, verify
from store.db import settings as host_settings
from store.db.tables import TABLES
from store.home import Home
from store.journal import sync
from store.journal.tracker import Tracker
from store.model import wire
from store.model.actors import Caller
from store.model.refusals import Refusal
from store.service import tokens
from store.service.desk import Desk
from store.tools import catalog
from store.tools.tool import Write
from tests.support.calling import Client, FakeClock, keys, refused
from tests.support.everything import Work, answers

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=40)
STEPS = st.lists(st.tuples(st.sampled_from(Work.STEPS), st.integers(0, 9), TEXT), max_size=25)
EVERY_STEP = [(step, 0, 'a "b"\\\r\n\u2028日') for step in Work.STEPS]


def restore(home, path):
    with Export(path) as export:
        verify(export, home.folder)
        return restore_store(home, export)


@settings(max_examples=8)
@example(EVERY_STEP)
@given(STEPS)
def test_every_read_answers_the_same_after_an_export_and_a_restore(steps):
    clock = FakeClock()
    with tempfile.TemporaryDirectory() as folder:
        first, second, file = Home(Path(folder, "1")), Home(Path(folder, "2")), Path(folder, "x")
        with Tracker(first.open_database(), clock) as tracker:
            work = Work(first, tracker)
            for step in steps:
                work.do(*step)
            expected = answers(first, tracker)
            export_store(first, tracker, file)
            next_key = work.lark.new()
        restore(second, file)
        with Tracker(second.open_database(), clock) as tracker:
            assert answers(second, tracker) == expected
            assert Client(tracker, Caller.named("lark")).new() == next_key


def test_that_property_reaches_every_read_tool_and_every_kind_of_record(home, tracker, exported):
    restore(home, exported)
    asked = {tool for tool, *_ in answers(home, tracker)}
    of_records = catalog.every_tool([*catalog.MODULES, "store.service.evidence_tools"])
    reads = {kind.tool_name() for kind in of_records if not issubclass(kind, Write)}
    # The first writes, and the second takes a wake out of its chat.
    assert reads - asked == {"evidence_push", "wait_for_wake"}
    with Export(exported) as export:
        assert all(each.lines for each in export.manifest.sections.values())


def test_each_table_is_carried_rebuilt_or_known_to_be_the_hosts(tracker):
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%word%'"
    tables = {name for (name,) in tracker.db.execute(query)}
    tables -= {name for table in TABLES for name in (table.name, *table.lists)}
    tables -= {*contents.JOURNAL_TABLES, *contents.PASSING_TABLES, *contents.HOST_TABLES}
    tables -= {"issues_terms", "comments_terms"}  # Views of the word indexes, with no rows.
    assert {name for name in tables if not name.startswith("linear_")} == {
        "head",
        "blobs",
        "blob_chunks",
    }


@pytest.mark.both_databases
def test_an_export_moves_between_databases_unchanged(home, tracker, clock, exported, tmp_path):
    restore(home, exported)
    export_store(home, tracker, tmp_path / "again.zip")
    restore(back := Home(tmp_path / "back"), tmp_path / "again.zip")
    source = Home(exported.parent)
    with Tracker(source.open_database(), clock) as a, Tracker(back.open_database(), clock) as b:
        assert answers(source, a) == answers(home, tracker) == answers(back, b)
    assert {finding.status for finding in examine(home)} == {"ok"}


@pytest.mark.both_databases
def test_a_store_that_is_open_sees_the_restore_and_clients_start_over(
    home, tracker, owner, exported
):
    owner.new("Before the restore")
    before = tracker.head()
    restored = restore(home, exported)
    with Export(exported) as export:
        assert restored.store_id not in (before.store_id, export.head.store_id)
    assert keys(owner.search_issues(query="Before")) == []
    assert owner.new("After it") == "LOCAL-3"
    asked = wire.Subscribe(projects=["workspace"], store_id=before.store_id, last_sync_id=1)
    assert sync.subscribe(tracker, owner.caller, asked).reason == "store_changed"
    restore(home, restored.backup)
    assert [each["title"] for each in owner.list_issues()["issues"]] == ["Before the restore"]


@pytest.mark.both_databases
def test_secrets_stay_out_of_an_export_and_outlive_a_restore(home, tracker, exported, tmp_path):
    call = {"name": "ci-robot", "role": "worker"}
    secret = Desk(home, tracker).call(Caller.named("owner"), "create_token", call)["token"]
    with tracker.db.writing():
        host_settings.write(tracker.db, "webhook", "a-signing-secret")
    export_store(home, tracker, tmp_path / "x.zip")
    with zipfile.ZipFile(tmp_path / "x.zip") as file:
        everything = b"".join(map(file.read, file.namelist())).decode()
    assert not any(each in everything for each in (secret, tokens.digest(secret), "signing-secret"))
    assert (tmp_path / "x.zip").stat().st_mode & 0o077 == 0
    restore(home, exported)
    with tracker.db.reading():
        assert tokens.authenticate(tracker.db, secret).actor.id == "ci-robot"
        assert host_settings.read(tracker.db, "webhook", str, "") == "a-signing-secret"


def test_a_retried_write_still_finds_its_receipt(home, lead, exported):
    restore(home, exported)
    lead.save_project(name="Atlas", idempotencyKey="atlas")
    assert len(lead.list_projects()["projects"]) == 1


def test_while_an_agent_writes_each_export_is_whole_and_no_write_is_lost(home, tracker, tmp_path):
    written, has_begun, stop = [], threading.Event(), threading.Event()

    def write():
        with home.open_tracker() as mine:
            while not stop.wait(0.002):
                Client(mine, Caller.named("lark")).new(title := f"Note {len(written)}")
                written.append(title)
                has_begun.set()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert has_begun.wait(60)
        export_store(home, tracker, tmp_path / "x.zip")
        backup = restore(home, tmp_path / "x.zip").backup
    finally:
        stop.set()
        writer.join()
    restore(other := Home(tmp_path / "other"), backup)
    titles = set()
    for each in (home, other):
        with each.open_tracker() as opened:
            titles |= {t for (t,) in opened.db.execute("SELECT data ->> 'title' FROM issues")}
    assert titles == set(written)


def test_one_store_may_take_anothers_contents_and_id_unless_a_check_refuses(
    home, tracker, lark, exported
):
    lark.new("Mine")
    source = Home(exported.parent)

    def refuse(head):
        raise Refusal("not after all")

    with Tracker(source.open_database(), tracker.clock) as theirs:
        stores = Stored.at(home, tracker.db), Stored.at(source, theirs.db)
        with refused(match="not after all"):
            replace_store(*stores, keep_id=True, after=refuse)
        assert lark.get_issue(id="LOCAL-1")["title"] == "Mine"
        replace_store(*stores, keep_id=True)
        assert tracker.head() == theirs.head()
        assert answers(home, tracker) == answers(source, theirs)


def test_memory_does_not_grow_with_the_store(home, tracker, lark, tmp_path):
    for _ in range(60):
        lark.new(description="x" * 200_000)
    tracemalloc.start()
    export_store(home, tracker, tmp_path / "x.zip")
    restore(Home(tmp_path / "other"), tmp_path / "x.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * contents.BATCH_BYTES < 60 * 200_000
