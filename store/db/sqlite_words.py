"""SQLite's word index, which takes in new rows a batch at a time.

FTS5 writes a piece of index for each transaction, and soon has to merge them: a quarter of a small
write's pages. So the newest rows wait, and until their turn a search reads them.
"""

from collections.abc import Sequence
from typing import Any

from store.db.database import Database, Sql
from store.db.folding import spaced
from store.db.sqlite_vocabulary import Vocabulary
from store.db.tables import Table, table_of
from store.db.words import Matches, Wanted, Word, WordIndex
from store.model.records import Issue
from store.model.shape import encode

BATCH_ROWS = 160
LONG_CHARS = 4_000
"""A longer text does not wait, so that a search never has much to read."""
MOST_SPELLED_OUT = 32
BULK_SHARE = 1 / 16
"""Past this share of all the issues, new ones have their words learnt from the whole index."""

_ISSUES = table_of(Issue)
_IS_ASCII = "length(data) = length(CAST(data AS BLOB))"
"""As most rows are. Those need not pass through Python."""
_SPACED = f"iif({_IS_ASCII}, {{text}}, spaced({{text}}))"


class SqliteWords(WordIndex):
    def __init__(self, db: Database) -> None:
        self._db = db
        self._vocabulary = Vocabulary(db)
        self._grown: dict[Table[Any], int] = {}
        """Each table that this transaction added to → how many of its rows make a batch."""

    def add(self, table: Table[Any], records: Sequence[Any]) -> None:
        if len(records) >= BATCH_ROWS or any(len(table.text(r)) > LONG_CHARS for r in records):
            self._grown[table] = 1
        else:
            self._grown.setdefault(table, BATCH_ROWS)

    def before_commit(self) -> None:
        while self._grown:
            self._catch_up(*self._grown.popitem())

    def replace(self, table: Table[Any], record_id: str, old: str, new: str | None) -> None:
        place = f"SELECT num, ({_upto(table)}) FROM {table.name} WHERE id = ?"
        ((num, upto),) = self._db.execute(place, (record_id,))
        if num > upto:
            if len(new or "") > LONG_CHARS:
                self._grown[table] = 1
            return
        index = f"{table.name}_word_index"
        self._db.execute(
            f"INSERT INTO {index} ({index}, rowid, text) VALUES ('delete', ?, ?)",
            (num, spaced(old)),
        )
        if new is not None:
            self._db.execute(f"INSERT INTO {index} (rowid, text) VALUES (?, ?)", (num, spaced(new)))
            if table is _ISSUES:
                self._vocabulary.learn([new], known=old)
        elif num == upto:
            # A number is given again once no higher one is in use.
            below = f"SELECT coalesce(max(num), 0) FROM {table.name} WHERE num < ?"
            self._note(table, self._db.value(below, (num,)))

    def clear(self, table: Table[Any]) -> None:
        index = f"{table.name}_word_index"
        self._db.execute(f"INSERT INTO {index} ({index}) VALUES ('delete-all')")
        self._note(table, 0)
        if table is _ISSUES:
            self._vocabulary.clear()

    def rebuild(self, table: Table[Any]) -> None:
        self.clear(table)
        self._catch_up(table, batch_rows=1)

    def matches(self, table: Table[Any], words: Sequence[Word]) -> Matches:
        query = " AND ".join(self._spelled_out(table, word) for word in words)
        wanted = Wanted(words)
        longest = max((part for word in words for part in word.parts), key=len, default="")
        likely = _waiting(table, only=f"(data LIKE ? OR NOT {_IS_ASCII})")
        found = self._db.execute(likely, (f"%{longest}%",))
        if nums := [num for num, text in found if wanted.are_in(text)]:
            return _matches(table, query, Sql("SELECT value FROM json_each(?)", (encode(nums),)))
        return _matches(table, query)

    def issues_around(self, fragment: str) -> Matches | None:
        if (words := self._vocabulary.around(fragment)) is None:
            return None
        query = " OR ".join(f'"{word}"' for word in words)
        return _matches(
            _ISSUES, query, Sql(f"SELECT num FROM issues WHERE num > ({_upto(_ISSUES)})")
        )

    def _catch_up(self, table: Table[Any], batch_rows: int) -> None:
        state = f"SELECT ({_upto(table)}), coalesce(max(num), 0) FROM {table.name}"
        ((upto, last),) = self._db.execute(state)
        if last - upto < batch_rows:
            return
        self._db.execute(
            f"INSERT INTO {table.name}_word_index (rowid, text) {_waiting(table, _SPACED)}"
        )
        if table is _ISSUES and last - upto > last * BULK_SHARE:
            self._vocabulary.learn_the_index()
        elif table is _ISSUES:
            self._vocabulary.learn(text for _, text in self._db.execute(_waiting(table)))
        self._note(table, last)

    def _note(self, table: Table[Any], upto: int) -> None:
        self._db.execute("UPDATE word_index_reach SET upto = ? WHERE name = ?", (upto, table.name))

    def _spelled_out(self, table: Table[Any], word: Word) -> str:
        """A prefix as the few words that it starts, where they are few.

        FTS5 copies out every match of a prefix before it begins, but skips through a word's.
        """
        if word.is_whole or len(word.parts) != 1:
            return f'"{word.text}"' + "*" * (not word.is_whole)
        [start], terms = word.parts, list[str]()
        following = f"SELECT term FROM {table.name}_terms WHERE term >= ? LIMIT 1"
        while len(terms) <= MOST_SPELLED_OUT:
            term = self._db.value(following, (f"{terms[-1]} " if terms else start,))
            if not (term and term.startswith(start)):
                return "(" + " OR ".join(f'"{each}"' for each in terms or [start]) + ")"
            terms.append(term)
        return f'"{start}"*'


def _matches(table: Table[Any], query: str, waiting: Sql | None = None) -> Matches:
    """The rows that the index finds for an FTS5 query, and those that `waiting` selects."""
    index = f"{table.name}_word_index"
    nums = Sql(f"SELECT rowid AS num FROM {index} WHERE {index} MATCH ?", (query,))
    if waiting:
        nums = Sql(f"{nums.text} UNION ALL {waiting.text}", nums.params + waiting.params)
    return Matches(nums, Sql(f"+{table.name}.num IN ({nums.text})", nums.params))


def _upto(table: Table[Any]) -> str:
    return f"SELECT upto FROM word_index_reach WHERE name = '{table.name}'"


def _waiting(table: Table[Any], form: str = "{text}", only: str = "1") -> str:
    """Selects the `num` and the text of each row that the index lacks, if it can be read."""
    parts = (f"coalesce(json_extract(data, '$.{field}'), '')" for field in table.searched)
    text = form.format(text=" || ' ' || ".join(parts))
    lacked = f"num > ({_upto(table)}) AND {only} AND json_valid(data)"
    return f"SELECT num, {text} FROM {table.name} WHERE {lacked}"
