"""Where one user's Muster keeps its files."""

import os
from pathlib import Path

lazy import platformdirs

from store.db.database import Database
from store.db.sqlite import Sqlite
from store.journal.tracker import Tracker
from store.model.refusals import Unavailable


class Home:
    is_scratch = False
    """Whether it is a copy of a Linear project, inside another home."""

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
    def from_environment(cls) -> Home:
        folder = os.environ.get("MUSTER_HOME") or _usual_folder()
        return cls(Path(folder).expanduser().absolute(), os.environ.get("MUSTER_DATABASE_URL"))

    def open_database(self) -> Database:
        if not self.database_url:
            return Sqlite(self.store)
        try:
            from store.db.postgres import Postgres
        except ImportError:
            raise Unavailable(
                "MUSTER_DATABASE_URL needs PostgreSQL's driver; in a clone of Muster, run "
                "`pipx install --force '.[postgres]'`, or unset it to use SQLite"
            ) from None
        return Postgres(self.database_url)

    def open_tracker(self) -> Tracker:
        return Tracker(self.open_database())


def _usual_folder() -> str:
    return platformdirs.user_data_dir("muster", appauthor=False)
