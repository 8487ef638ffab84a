"""Drafts and preferences: small values that belong to this client alone."""

from typing import Any

import msgspec

from store.db.database import Database
from store.model.shape import encode


class Notes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str, default: Any = None) -> Any:
        with self._db.reading():
            data = self._db.value("SELECT data FROM notes WHERE name = ?", (name,))
        return default if data is None else msgspec.json.decode(data)

    def put(self, name: str, value: object) -> None:
        with self._db.writing():
            query = "INSERT OR REPLACE INTO notes (name, data) VALUES (?, ?)"
            self._db.execute(query, (name, encode(value)))

    def forget(self, name: str) -> None:
        with self._db.writing():
            self._db.execute("DELETE FROM notes WHERE name = ?", (name,))
