"""The host's choices, each a small JSON value under a name."""

from typing import TypeForm

import msgspec

from store.db.database import Database
from store.model.shape import encode


def read[T](db: Database, name: str, kind: TypeForm[T], default: T) -> T:
    data = db.value("SELECT data FROM settings WHERE name = ?", (name,))
    return default if data is None else msgspec.json.decode(data, type=kind)


def write(db: Database, name: str, value: object) -> None:
    db.execute(
        "INSERT INTO settings (name, data) VALUES (?, ?) "
        "ON CONFLICT (name) DO UPDATE SET data = excluded.data",
        (name, encode(value)),
    )
