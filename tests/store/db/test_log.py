"""The write-ahead log is folded into the file, whoever else is reading or writing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from store.db import sqlite
from store.db.sqlite import Sqlite

LOG_BYTES, ROW_BYTES = 200_000, 20_000


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "LOG_BYTES", LOG_BYTES)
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


def test_a_long_read_stops_no_write_and_the_log_shrinks_after_it(path):
    with closing(Sqlite(path)) as reader, closing(Sqlite(path)) as db:
        with reader.reading():
            assert reader.value("SELECT count(*) FROM rows") == 0
            assert write(db, 30)[-1] > 3 * LOG_BYTES
        assert min(write(db, 12)) <= LOG_BYTES
        assert reader.value("SELECT count(*) FROM rows") == 42
