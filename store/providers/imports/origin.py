"""Tells apart two trackers that use the same keys, such as two repositories' `bd-1`.

Files do not say which tracker they came from. An issue is taken for one that was imported before
by when it was created or, failing that, by its title; the batch goes with most of its issues.
"""

from itertools import chain, islice

from store.db.database import Database, one_of
from store.db.records import Records
from store.model import times
from store.model.ids import is_uuid
from store.model.records import Issue
from store.providers.imports import incoming, merging
from store.providers.imports.batch import Batch
from store.providers.imports.incoming import Source

WITNESSES = 200
DAY_MS = 86_400_000


def identify(db: Database, batch: Batch, source: Source) -> tuple[Source, dict[str, str], set[str]]:
    """The source with its ordinal, the id of each issue by ref, and those ids that are here."""
    refs = batch.entries.get(incoming.Issue, {})
    counter = f"import:{source.name}"
    known = db.value("SELECT value FROM counters WHERE name = ?", (counter,)) or 0
    untouched = None
    for ordinal in range(1, known + 2):
        candidate = source._replace(ordinal=ordinal)
        ids = {ref: candidate.id_of("issue", ref) for ref in refs}
        held = _held(db, list(ids.values()))
        if not held:
            untouched = untouched or (candidate, ids, held)
        elif _is_same_tracker(db, batch, ids, held):
            return candidate, ids, held
    if untouched:
        return untouched
    candidate = source._replace(ordinal=Records(db).next_number(counter) + 1)
    return candidate, {ref: candidate.id_of("issue", ref) for ref in refs}, set()


def is_same_issue(each: incoming.Issue, issue: Issue) -> bool:
    if is_uuid(each.ref):
        return True
    same_title = not each.title or merging.was_imported_as(issue, "title", each.title)
    if not is_dated(each, issue):
        return same_title
    # A spreadsheet that saved the file may have dropped the seconds, or the time zone.
    apart = abs(times.elapsed_ms(issue.created_at, str(each.created_at)))
    return apart < (DAY_MS if same_title else 1000)


def is_dated(each: incoming.Issue, issue: Issue) -> bool:
    return bool(each.created_at) and "undated" not in (issue.source or {})


def _held(db: Database, ids: list[str]) -> set[str]:
    wheres = (one_of("id", ids[start : start + 500]) for start in range(0, len(ids), 500))
    found = (db.execute(f"SELECT id FROM issues WHERE {sql}", params) for sql, params in wheres)
    return {issue_id for (issue_id,) in chain.from_iterable(found)}


def _is_same_tracker(db: Database, batch: Batch, ids: dict[str, str], held: set[str]) -> bool:
    stored = Records(db)
    votes = (
        is_same_issue(each, issue)
        for each in chain.from_iterable(batch.chunks(incoming.Issue))
        if ids[each.ref.lower()] in held and (issue := stored.get(Issue, ids[each.ref.lower()]))
    )
    return sum(1 if same else -1 for same in islice(votes, WITNESSES)) >= 0
