"""Where one user's Muster keeps its files."""

import os
from pathlib import Path

from store.db.database import Database
from store.db.sqlite import Sqlite
from store.journal.tracker import Tracker


class Home:
    def __init__(self, folder: Path, database_url: str | None = None) -> None:
        self.folder = folder
        self.database_url = database_url
        self.store = folder / "store.db"
        self.connection = folder / "connection.json"
        """Present when this home is a client of a service elsewhere."""
        self.evidence = folder / "evidence"

    @property
    def client(self) -> Path:
        """The pool, the outbox and drafts. Edits for one store never sit beside another's."""
        return self.folder / ("remote.db" if self.connection.exists() else "client.db")

    @classmethod
    def from_environment(cls) -> "Home":
        folder = os.environ.get("MUSTER_HOME")
        if not folder:
            import platformdirs

            folder = platformdirs.user_data_dir("muster", appauthor=False)
        return cls(Path(folder).expanduser().absolute(), os.environ.get("MUSTER_DATABASE_URL"))

    def open_database(self) -> Database:
        return Sqlite(self.store)

    def open_tracker(self) -> Tracker:
        return Tracker(self.open_database())
