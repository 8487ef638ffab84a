"""PostgreSQL's word index: a tsvector for each row, of its words as SQLite folds them."""

from collections.abc import Sequence
from typing import Any

from store.db.database import Database, Sql, joined
from store.db.folding import folded_words
from store.db.tables import Table
from store.db.words import Matches, Word, WordIndex

WORD_CHARS = 500
"""A word is indexed by this much of its start: a tsvector takes none over 2 KB."""
VECTOR_BYTES = 1_000_000


class PostgresWords(WordIndex):
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, table: Table[Any], records: Sequence[Any]) -> None:
        self._insert(table.name, [(record.id, table.text(record)) for record in records])

    def replace(self, table: Table[Any], record_id: str, old: str, new: str | None) -> None:
        num = f"SELECT num FROM {table.name} WHERE id = ?"
        self._db.execute(f"DELETE FROM {table.name}_word_index WHERE num = ({num})", (record_id,))
        if new is not None:
            self._insert(table.name, [(record_id, new)])

    def clear(self, table: Table[Any]) -> None:
        self._db.execute(f"DELETE FROM {table.name}_word_index")

    def rebuild(self, table: Table[Any]) -> None:
        beyond_ascii = f"SELECT data FROM {table.name} WHERE octet_length(data) > length(data)"
        for (data,) in self._db.stream(beyond_ascii):
            record = table.decode(data)
            self.replace(table, record.id, "", table.text(record))

    def matches(self, table: Table[Any], words: Sequence[Word]) -> Matches:
        test = _matching(words)
        nums = f"SELECT num FROM {table.name}_word_index WHERE {test.text}"
        # With IN, a set of matches too large to hash would be read again for each row.
        own = f"SELECT {test.text} FROM {table.name}_word_index WHERE num = {table.name}.num"
        return Matches(Sql(nums, test.params), Sql(f"({own}) IS TRUE", test.params))

    def _insert(self, table: str, texts: list[tuple[str, str]]) -> None:
        self._db.execute_many(
            f"INSERT INTO {table}_word_index (num, words, overflow) "
            f"SELECT num, array_to_tsvector(string_to_array(?, ' ')), ? FROM {table} WHERE id = ?",
            [(*_indexed(text), record_id) for record_id, text in texts],
        )


def _matching(words: Sequence[Word]) -> Sql:
    starts = [(part[:WORD_CHARS], word.is_whole) for word in words for part in word.parts]
    query = " & ".join(f"'{start}'" + ("" if is_whole else ":*") for start, is_whole in starts)
    in_vector = Sql("words @@ ?::tsquery", (query,))
    in_overflow = [
        Sql("strpos(overflow || ' ', ?) > 0", (f" {start}" + " " * is_whole,))
        for start, is_whole in starts
    ]
    overflowing = joined("AND", [Sql("overflow IS NOT NULL"), *in_overflow])
    return joined("OR", [in_vector, overflowing] if starts else [])


def _indexed(text: str) -> tuple[str | None, str | None]:
    """The values of `words` and `overflow`."""
    words = " ".join(sorted({word[:WORD_CHARS] for word in folded_words(text)}))
    return (words, None) if len(words.encode()) <= VECTOR_BYTES else (None, f" {words}")
