"""The one import path: any source's records, written as a run of commits that land together."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import batched
from typing import Any

from store.journal.commit import Journal, Request
from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.model.refusals import Forbidden
from store.providers.imports import attachments, history, incoming, linking, origin, vocabulary
from store.providers.imports.batch import COMMIT_RECORDS, Batch
from store.providers.imports.incoming import Item, Ref, Source
from store.providers.imports.issues import Issues
from store.providers.imports.references import References
from store.providers.imports.report import Report
from store.providers.imports.writer import Writer
from store.providers.progress import Progress, silent
from store.tools.tool import WRITERS

_WRITER_OF: dict[type[incoming.Incoming], type[Writer[Any, Any]]] = {
    incoming.Team: vocabulary.Teams,
    incoming.Person: vocabulary.People,
    incoming.Status: vocabulary.Statuses,
    incoming.Label: vocabulary.Labels,
    incoming.Project: vocabulary.Projects,
    incoming.Milestone: attachments.Milestones,
    incoming.Cycle: attachments.Cycles,
    incoming.StatusUpdate: attachments.StatusUpdates,
    incoming.Document: attachments.Documents,
    incoming.Comment: attachments.Comments,
}


class _Rehearsed(Exception):
    """Ends a dry run, taking its transaction back."""


def import_records(
    tracker: Tracker,
    caller: Caller,
    source: Source,
    items: Iterable[Item],
    *,
    project: Ref | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Report:
    """Import all of `items` or nothing. They are read to the end before the store is locked.

    Issues that name no project go into `project`, the ref of one among the items.
    """
    with (
        Batch(items) as batch,
        tracker.db.filling() if _is_first_large(tracker, batch) else nullcontext(),
        suppress(_Rehearsed),
        tracker.writing() as journal,
    ):
        write_batch(journal, caller, source, batch, project=project, progress=progress)
        if dry_run:
            raise _Rehearsed
    return batch.report


def _is_first_large(tracker: Tracker, batch: Batch) -> bool:
    if len(batch) <= COMMIT_RECORDS:
        return False
    with tracker.db.reading():
        return not tracker.db.value("SELECT 1 FROM issues LIMIT 1")


def write_batch(
    journal: Journal,
    caller: Caller,
    source: Source,
    batch: Batch,
    *,
    project: Ref | None = None,
    progress: Progress = silent,
) -> Report:
    """As `import_records`, for a caller with more to do in the same transaction."""
    if caller.role not in WRITERS:
        raise Forbidden(f"the role {caller.role} cannot import; ask the owner to")
    source, ids, held = origin.identify(journal.db, batch, source)
    references = References(source, ids, project)
    request = Request(source.tool, mirrors=source.mirrors, quiet_if_idle=True)
    done = 0

    def commit_each[T](
        chunks: Iterable[list[T]], rule: Callable[..., None], weight: int = 1
    ) -> None:
        nonlocal done
        for chunk in chunks:
            journal.apply(caller, request, lambda tx: rule(tx, chunk))  # noqa: B023
            done += weight * len(chunk)
            progress("Writing records", done, len(batch))

    issues = Issues(batch, references, held)
    for kind in incoming.KINDS:
        writer = issues if kind is incoming.Issue else _WRITER_OF[kind](kind, batch, references)
        commit_each(batch.chunks(kind), writer.write)
    links = issues.links
    commit_each(_pieces(links.awaited), linking.welcome, weight=0)
    commit_each(_pieces(links.removed), partial(linking.set_edges, present=False), weight=0)
    commit_each(_pieces(links.added), partial(linking.set_edges, present=True), weight=0)
    write_events = partial(history.write_events, references=references, report=batch.report)
    commit_each(batch.chunks(incoming.Event), write_events)
    return batch.report


def _pieces[T](whole: list[T]) -> Iterator[list[T]]:
    return map(list, batched(whole, COMMIT_RECORDS // 2))
