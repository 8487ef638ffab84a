"""Side storage in an export: what Muster keeps beside a GitHub or Markdown project's issues.

Each repository has a database of its own, named by a UUID that its clones share.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from store.db import migrations, settings
from store.db.database import Database
from store.db.sqlite import Sqlite
from store.model.ids import is_uuid

FOLDER = "backends"
"""In the home. Connected Linear's snapshots are under it too."""
WRITTEN = "written"
"""The setting that dates a side's last write. Without one, a side holds only copies."""

Sides = dict[str, Database]
"""By UUID."""

REMEDY = "once that file is moved aside, Muster starts it anew or restores it from an export"


def open_side(home_folder: Path, side_id: str, *, upgrade: bool = True) -> Database:
    """With `upgrade` it is in today's format, unless it has no tables yet. A newer is refused."""
    side = Sqlite(home_folder / FOLDER / f"{side_id}.db", REMEDY)
    migrations.require_supported(side, version := side.format_version(), migrations.FORMAT)
    if upgrade and 0 < version < migrations.FORMAT:
        migrations.migrate(side, scripts=migrations.RECORD_SCRIPTS)
    return side


def holds_work(side: Database) -> bool:
    return bool(side.format_version() and settings.read(side, WRITTEN, str, ""))


def ensure_tables(side: Database) -> bool:
    """Under its write lock. Whether they had to be made."""
    if is_new := not side.format_version():
        migrations.create_record_tables(side)
        side.set_format_version(migrations.FORMAT)
    return is_new


def with_work(home_folder: Path, *, upgrade: bool = True) -> Iterator[tuple[str, Database]]:
    """One at a time, each found sound and inside a transaction."""
    for path in sorted((home_folder / FOLDER).glob("*.db")):
        if is_uuid(path.stem):
            side = open_side(home_folder, path.stem, upgrade=upgrade)
            with closing(side), side.reading():
                if holds_work(side):
                    side.require_sound_pages()
                    yield path.stem, side


@contextmanager
def locked(home_folder: Path, side_ids: Iterable[str]) -> Iterator[Sides]:
    """Take these locks before the store's, as a write to GitHub does."""
    with ExitStack() as held:
        sides = {}
        for side_id in sorted(side_ids):
            side = sides[side_id] = held.enter_context(closing(open_side(home_folder, side_id)))
            held.enter_context(side.writing())
            side.require_sound_pages()
        yield sides
