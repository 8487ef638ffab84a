"""Numbered migrations. Each is a folder of SQL files under `schema/`, run in name order.

A file named `*.sqlite.sql` or `*.postgres.sql` runs on that dialect alone.
"""

from collections.abc import Callable
from pathlib import Path

from store.db.database import Database
from store.db.tables import TABLES
from store.model.refusals import Unavailable

FORMAT = 3
WORDS_SINCE = 3
"""The format since which text has been split into words as it is now."""
SCHEMA = Path(__file__).with_name("schema")
RECORD_SCRIPTS = "*-records*.sql"


def migrate(
    db: Database,
    on_creation: Callable[[], None] = lambda: None,
    *,
    schema: Path = SCHEMA,
    latest: int = FORMAT,
    scripts: str = "*.sql",
) -> None:
    """Bring the database to the latest format: backed up first, and all steps or none."""
    with db.reading():
        if _supported_version(db, latest) == latest:
            return
    with db.writing():
        # Another process may have migrated while this one waited for the lock.
        current = _supported_version(db, latest)
        if 0 < current < latest:
            db.back_up(f"format-{current}")
        for version in range(current + 1, latest + 1):
            _run_scripts(db, schema / f"{version:03}", scripts)
            db.set_format_version(version)
        if schema == SCHEMA:
            _bring_words_along(db, current)
        if current == 0:
            on_creation()


def create_record_tables(db: Database, from_format: int = 0) -> None:
    """Only the records, in today's format: all that a replica needs."""
    for version in range(from_format + 1, FORMAT + 1):
        _run_scripts(db, SCHEMA / f"{version:03}", RECORD_SCRIPTS)
    _bring_words_along(db, from_format)


def _bring_words_along(db: Database, from_format: int) -> None:
    """After every script, since the code that splits text knows only today's tables."""
    if 0 < from_format < WORDS_SINCE:
        for table in (each for each in TABLES if each.searched):
            db.words.rebuild(table)


def _run_scripts(db: Database, folder: Path, pattern: str) -> None:
    for script in sorted(folder.glob(pattern)):
        if script.suffixes[:-1] in ([], [f".{db.dialect}"]):
            db.execute_script(script.read_text(encoding="utf-8"))


def _supported_version(db: Database, latest: int) -> int:
    require_supported(db, version := db.format_version(), latest)
    return version


def require_supported(db: Database, version: int, latest: int) -> None:
    if version > latest:
        raise Unavailable(
            f"{db.name} is in format {version}, written by a newer Muster; this one reads up to "
            f"format {latest}, so upgrade Muster",
            "format_too_new",
        )
