"""The write-ahead log is folded into the file, whoever else is reading or writing."""

import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from store.db import sqlite, sqlite_log
from store.db.sqlite import Sqlite

LOG_BYTES, ROW_BYTES = 200_000, 20_000


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_log, "FULL_BYTES", LOG_BYTES)
    monkeypatch.setattr(sqlite, "FOLDING_WAIT_SECONDS", 0.01)
    with closing(Sqlite(tmp_path / "a.db")) as db:
        db.execute("CREATE TABLE rows (data BLOB)")
        yield db.path


def write(db, count):
    """The size of the log after each."""
    sizes = []
    for _ in range(count):
        with db.writing():
            db.execute("INSERT INTO rows VALUES (randomblob(?))", (ROW_BYTES,))
        sizes.append(db.path.with_name("a.db-wal").stat().st_size)
    return sizes


def test_it_stays_small_among_busy_writers(path):
    def writer(_):
        with closing(Sqlite(path)) as db:
            return max(write(db, 30))

    with ThreadPoolExecutor(4) as threads:
        assert max(threads.map(writer, range(4))) < 2 * LOG_BYTES


def test_it_is_found_behind_a_link(path):
    (link := path.with_name("link.db")).symlink_to(path)
    with closing(Sqlite(link)) as db:
        assert max(write(db, 30)) < 2 * LOG_BYTES


def test_a_long_read_stops_no_write_and_the_log_shrinks_after_it(path):
    with closing(Sqlite(path)) as reader, closing(Sqlite(path)) as db:
        with reader.reading():
            assert reader.value("SELECT count(*) FROM rows") == 0
            assert write(db, 30)[-1] > 3 * LOG_BYTES
        assert min(write(db, 12)) <= LOG_BYTES
        assert reader.value("SELECT count(*) FROM rows") == 42


def test_it_grows_in_a_few_steps_but_not_for_a_single_write(path, monkeypatch):
    monkeypatch.setattr(sqlite_log, "FULL_BYTES", 200 * ROW_BYTES)
    with closing(Sqlite(path)) as db:
        sizes = write(db, 100)
    assert sizes[0] < 3 * ROW_BYTES
    assert len(set(sizes)) < 10


KILLED_AFTER_WRITING = """
import os, pathlib, sys
from store.db.sqlite import Sqlite
one, other = (Sqlite(pathlib.Path(sys.argv[1])) for _ in range(2))
one.execute("CREATE TABLE rows (n, data)")
for n in range(30):
    with (db := other if n % 3 else one).writing():
        db.execute("INSERT INTO rows VALUES (?, randomblob(20000))", (n,))
os.kill(os.getpid(), 9)
"""


def test_every_commit_is_recovered_from_a_log_that_ends_in_zeros(tmp_path):
    path = tmp_path / "b.db"
    subprocess.run([sys.executable, "-P", "-c", KILLED_AFTER_WRITING, path])
    assert path.with_name("b.db-wal").read_bytes().endswith(bytes(10_000))

    with closing(Sqlite(path)) as db:
        assert [n for (n,) in db.execute("SELECT n FROM rows")] == list(range(30))
        db.require_sound_pages()


def test_a_write_that_fits_needs_no_room_ahead_of_it(tmp_path):
    path = tmp_path / "b.db"
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1_200_000, 1_200_000))
    subprocess.run([sys.executable, "-P", "-c", KILLED_AFTER_WRITING, path], preexec_fn=limit)
    assert path.with_name("b.db-wal").stat().st_size == 1_200_000

    with closing(Sqlite(path)) as db:
        assert db.value("SELECT count(*) FROM rows") == 30


def mode(db):
    return db.value("PRAGMA journal_mode")


def test_filling_does_without_the_log_only_while_nobody_else_needs_it(tmp_path):
    with closing(Sqlite(tmp_path / "b.db")) as db:
        with db.filling(), db.writing():
            db.execute("CREATE TABLE rows (data BLOB)")
            assert mode(db) == "delete"
        assert mode(db) == "wal"
        with closing(Sqlite(db.path)) as other:
            assert other.value("SELECT count(*) FROM rows") == 0
            with db.filling():
                assert mode(db) == "wal"


KILLED_WHILE_FILLING = """
import os, pathlib, sys
from store.db.sqlite import Sqlite
db = Sqlite(pathlib.Path(sys.argv[1]))
db.execute("CREATE TABLE rows AS SELECT 'kept' AS data")
db.execute("PRAGMA cache_size = 10")
with db.filling(), db.writing():
    db.execute("UPDATE rows SET data = 'lost'")
    db.execute_many("INSERT INTO rows VALUES (randomblob(20000))", [()] * 100)
    os.kill(os.getpid(), 9)
"""


def test_a_process_killed_while_filling_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "b.db"
    subprocess.run([sys.executable, "-P", "-c", KILLED_WHILE_FILLING, path])
    assert path.stat().st_size > 1_000_000

    with closing(Sqlite(path)) as db:
        assert (list(db.execute("SELECT data FROM rows")), mode(db)) == ([("kept",)], "wal")
