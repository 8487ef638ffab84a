"""Compares SQLite's word indexes with the records' text.

They hold no text of their own, so SQLite's integrity check cannot tell if they are wrong.
"""

from collections.abc import Iterator
from typing import Any

from store.db.database import Database
from store.db.folding import folded_words
from store.db.sqlite_vocabulary import WHOLE_CHARS, Vocabulary
from store.db.tables import TABLES, Table


def faulty_indexes(db: Database) -> Iterator[str]:
    """The name of each table whose words a search could miss, or find where they are not."""
    for table in TABLES:
        if table.searched and not _is_sound(db, table):
            yield table.name


def open_older_indexes(db: Database) -> None:
    """An upgrade builds them anew whatever they hold, but one that will not open stops it."""
    suffix = "words" if db.format_version() == 1 else "word_index"
    for table in TABLES:
        if table.searched:
            index = f"{table.name}_{suffix}"
            db.value(f"SELECT 1 FROM {index} WHERE {index} MATCH ?", ('""',))  # It reads no word.


def _is_sound(db: Database, table: Table[Any]) -> bool:
    last = db.value(f"SELECT coalesce(max(num), 0) FROM {table.name}")
    upto = db.value("SELECT upto FROM word_index_reach WHERE name = ?", (table.name,))
    if upto is None or upto > last or (table.name == "issues" and Vocabulary(db).lacks_a_word()):
        return False
    return _mark_of_index(db, table) == _mark_of_rows(db, table, upto)


def _mark_of_index(db: Database, table: Table[Any]) -> int:
    """A sum over each word of each row, so that the two sides compare in constant memory."""
    words = f"SELECT term, sum(doc) FROM {table.name}_terms WHERE length(term) <= ? GROUP BY term"
    return sum(hash(word) * nums for word, nums in db.execute(words, (WHOLE_CHARS,)))


def _mark_of_rows(db: Database, table: Table[Any], upto: int) -> int:
    mark = 0
    for num, data in db.execute(f"SELECT num, data FROM {table.name} WHERE num <= ?", (upto,)):
        words = folded_words(table.text(table.decode(data)))
        mark += num * sum(hash(word) for word in words if len(word) <= WHOLE_CHARS)
    return mark
