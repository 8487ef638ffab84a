"""Tells apart two trackers that use the same keys, such as two repositories' `bd-1`.

Most files do not say which tracker they came from. An issue is known again by when it was created
or, failing that, by its title, and the batch goes with the majority of its issues.
"""

from itertools import chain, islice
from typing import NamedTuple

from store.db.database import Database, some_of
from store.db.records import Records
from store.model import times
from store.model.ids import is_uuid
from store.model.records import Issue
from store.providers.imports import incoming, merging
from store.providers.imports.batch import Batch
from store.providers.imports.incoming import Source

WITNESSES = 200
DAY_MS = 86_400_000


class Origin(NamedTuple):
    source: Source
    """With its ordinal."""
    ids: dict[str, str]
    """Of the batch's issues, by ref."""
    held: set[str]
    """Those ids that are here already."""


def identify(db: Database, batch: Batch, source: Source) -> Origin:
    """Ordinals are kept as counters: the highest in use, and that of each known place."""
    highest, place = f"import:{source.name}", f"import:{source.name}:{source.place}"
    query = "SELECT name, value FROM counters WHERE name LIKE ?"
    places = {row[0]: row[1] for row in db.execute(query, (f"{highest}%",))}
    last = places.pop(highest, 1)
    if source.place and place in places:
        return _origin(db, batch, source._replace(ordinal=places[place]))
    untouched = None
    for ordinal in range(1, last + 1):
        origin = _origin(db, batch, source._replace(ordinal=ordinal))
        if origin.held and _is_same_tracker(db, batch, origin):
            break
        if not origin.held and not (source.place and ordinal in places.values()):
            untouched = untouched or origin
    else:
        origin = untouched or _origin(db, batch, source._replace(ordinal=last + 1))
    if origin.source.ordinal > last:
        _remember(db, highest, origin.source.ordinal)
    if source.place:
        _remember(db, place, origin.source.ordinal)
    return origin


def is_same_issue(each: incoming.Issue, issue: Issue) -> bool:
    if is_uuid(each.ref):
        return True
    # An issue that came without a title has its key as one.
    titles = (each.title, issue.identifier)
    same_title = not each.title or any(merging.was_imported_as(issue, "title", t) for t in titles)
    if not is_dated(each, issue):
        return same_title
    # A spreadsheet that saved the file may have dropped the seconds, or the time zone.
    both = (issue.created_at, str(each.created_at))
    precision_ms = 60_000 if any(at.endswith(":00.000Z") for at in both) else 1000
    return abs(times.elapsed_ms(*both)) < (DAY_MS if same_title else precision_ms)


def is_dated(each: incoming.Issue, issue: Issue) -> bool:
    return bool(each.created_at) and "undated" not in (issue.source or {})


def _origin(db: Database, batch: Batch, source: Source) -> Origin:
    ids = {ref: source.id_of("issue", ref) for ref in batch.entries.get(incoming.Issue, ())}
    held = set[str]()
    for where in some_of("id", ids.values()):
        found = db.execute(f"SELECT id FROM issues WHERE {where.text}", where.params)
        held.update(issue_id for (issue_id,) in found)
    return Origin(source, ids, held)


def _is_same_tracker(db: Database, batch: Batch, origin: Origin) -> bool:
    stored = Records(db)
    votes = (
        is_same_issue(each, issue)
        for each in chain.from_iterable(batch.chunks(incoming.Issue))
        if (issue_id := origin.ids[each.ref.lower()]) in origin.held
        if (issue := stored.get(Issue, issue_id))
    )
    return sum(1 if same else -1 for same in islice(votes, WITNESSES)) >= 0


def _remember(db: Database, name: str, ordinal: int) -> None:
    db.execute(
        "INSERT INTO counters (name, value) VALUES (?, ?) "
        "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        (name, ordinal),
    )
