"""What happens when someone changes the store's file behind Muster's back."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import msgspec
import pytest

from store.db.sqlite import CHAINED_TABLES
from store.model.actors import Caller
from store.model.ledger import AuditEntry, Commit
from store.model.refusals import Damaged
from store.model.shape import encode
from store.model.workflow import Event
from tests.support.calling import Client


@pytest.fixture
def raw(home):
    with home.open_tracker() as tracker:
        for title in ("one", "two", "three"):
            Client(tracker, Caller.named("lark")).new(title)
    with closing(sqlite3.connect(home.store, isolation_level=None)) as connection:
        yield connection


CHANGES = {
    "edit": "UPDATE {0} SET data = replace(data, 'lark', 'wren') WHERE seq = 2",
    "remove": "DELETE FROM {0} WHERE seq = 2",
    "cut": "DELETE FROM {0} WHERE seq = 3",
    "reorder": "UPDATE {0} SET seq = 0 WHERE seq = 2; UPDATE {0} SET seq = 2 WHERE seq = 1;"
    "UPDATE {0} SET seq = 1 WHERE seq = 0",
    "replace": "CREATE TEMP TABLE t AS SELECT * FROM {0} WHERE seq = 2;"
    "UPDATE t SET data = replace(data, 'lark', 'wren'); REPLACE INTO {0} SELECT * FROM t",
    "add a field": """UPDATE {0} SET data = '{{"note":1,' || substr(data, 2) WHERE seq = 2""",
}


@pytest.mark.parametrize("table", CHAINED_TABLES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_history_is_stopped_or_else_refuses_the_next_open(home, raw, table, change):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        raw.executescript(CHANGES[change].format(table))
    home.open_tracker().close()

    triggers = raw.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    raw.executescript(
        "DROP TABLE IF EXISTS t;" + "".join(f"DROP TRIGGER {n};" for n, _ in triggers)
    )
    raw.executescript(CHANGES[change].format(table))
    raw.executescript(";".join(sql for _, sql in triggers))

    for _ in range(2):
        with pytest.raises(Damaged, match=f"the {table} chain"):
            home.open_tracker()


@pytest.mark.parametrize("table", CHAINED_TABLES)
@pytest.mark.parametrize("change", ["edit", "add a field"])
def test_rows_with_their_keys_in_the_first_formats_order_are_held_to_their_hashes(
    home, raw, table, change
):
    kind = {"events": Event, "audit": AuditEntry, "commits": Commit}[table]
    raw.create_function("unsorted", 1, lambda data: encode(msgspec.json.decode(data, type=kind)))
    unguard = f"DROP TRIGGER {table}_update;"
    raw.executescript(f"{unguard} UPDATE {table} SET data = unsorted(data)")
    home.open_tracker().close()

    raw.executescript(unguard + CHANGES[change].format(table))
    with pytest.raises(Damaged, match=f"the {table} chain.*entry 2"):
        home.open_tracker()


def test_a_commit_cannot_pass_under_another_hash(home, raw):
    raw.executescript("DROP TRIGGER commits_update; UPDATE commits SET hash = 'x' WHERE seq = 2")

    with pytest.raises(Damaged, match="entry 2"):
        home.open_tracker()


def test_an_event_cannot_be_hidden_through_its_index_columns(home, raw):
    raw.executescript("DROP TRIGGER events_update; UPDATE events SET issue_id = 'x' WHERE seq = 2")

    with pytest.raises(Damaged, match="entry 2"):
        home.open_tracker()


def test_a_row_appended_from_outside_refuses_the_next_open(home, raw):
    raw.execute("INSERT INTO audit SELECT 4, data FROM audit WHERE seq = 3")

    with pytest.raises(Damaged, match="does not end"):
        home.open_tracker()


def test_a_harmless_change_of_schema_is_proved_and_guarded_again(home, raw):
    raw.executescript("DROP TRIGGER audit_delete; VACUUM")

    home.open_tracker().close()

    with pytest.raises(sqlite3.IntegrityError):
        raw.execute("DELETE FROM audit")


def test_a_file_that_is_no_store_is_named_and_left_alone(home):
    home.folder.mkdir()
    home.store.write_bytes(b"not a database" * 100)

    with pytest.raises(Damaged, match=r"store\.db is damaged"):
        home.open_tracker()

    assert home.store.read_bytes() == b"not a database" * 100


WRITER = """
from store.home import Home
from store.model.actors import Caller
with Home.from_environment().open_tracker() as tracker:
    for n in range(25):
        tracker.call(Caller.named("lark"), "save_issue", {"title": "x"})
"""


def test_processes_that_create_and_write_one_store_at_once_lose_nothing(home):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER]) for _ in range(4)]

    assert [each.wait() for each in writers] == [0] * 4
    with home.open_tracker() as tracker:
        listed = Client(tracker, Caller.named("lark")).list_issues(limit=250)["issues"]
    assert {each["identifier"] for each in listed} == {f"LOCAL-{n}" for n in range(1, 101)}
