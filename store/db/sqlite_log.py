"""The size of SQLite's write-ahead log: when to give it room, and when to fold it into the file."""

import os
from contextlib import suppress
from pathlib import Path

FULL_BYTES = 16_000_000
"""The log is folded as it passes each multiple of this: one write in some 170."""
GROWTH = 8


class Log:
    """A flush takes twice as long if the file has grown, since its length must be saved too.

    So a connection that writes again first lengthens the log with zeros, which SQLite reads as its
    end. SQLite locks the database and the log's index but never the log, so this may open it.
    """

    def __init__(self, database: Path | None) -> None:
        self._path = f"{os.path.realpath(database)}-wal" if database else ""
        self._bytes = self._wanted = 0

    def make_room(self) -> None:
        """Call it with the write lock, before anything is written. The commit flushes the zeros."""
        self._bytes = self._measure()
        if 0 < self._bytes < self._wanted:
            with suppress(OSError), open(self._path, "ab") as log:
                log.write(bytes(self._wanted - self._bytes))
            self._bytes = self._measure()

    def note_commit(self) -> bool:
        """Whether that commit filled the log."""
        if (now := self._measure()) > self._bytes:
            self._wanted = min(now * GROWTH, FULL_BYTES - 1)
        return now // FULL_BYTES > self._bytes // FULL_BYTES

    def _measure(self) -> int:
        try:
            return os.stat(self._path).st_size
        except OSError:
            return 0
