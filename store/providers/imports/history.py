"""Lines of history that happened elsewhere. They wake nobody and raise no asks."""

from collections.abc import Iterator
from contextlib import contextmanager

from store.model.records import Issue
from store.model.workflow import Event
from store.providers.imports import incoming
from store.providers.imports.references import References
from store.providers.imports.report import Report
from store.tools.context import Tx


@contextmanager
def speaking_as(tx: Tx, references: References, person: incoming.Ref | None) -> Iterator[None]:
    """Events emitted inside carry the person who acted at the source."""
    importer = tx.actor
    tx.actor, tx.via = references.actor(tx, person), references.source.via
    try:
        yield
    finally:
        tx.actor, tx.via = importer, None


def write_events(
    tx: Tx, chunk: list[incoming.Event], references: References, report: Report
) -> None:
    source = references.source
    ids = [source.id_of("event", each.ref) for each in chunk]
    held = {event.id for event in tx.find_many(Event, ids)}
    new = []
    for each, event_id in zip(chunk, ids, strict=True):
        if event_id in held:
            report.count("event", "unchanged")
            continue
        issue = references.find(tx, Issue, each.issue)
        if issue is None:
            report.note(each.ref, "its issue was not imported", "event")
            continue
        actor = references.actor(tx, each.by)
        new.append(
            Event(
                id=event_id,
                seq=0,
                at=each.at,
                issue_id=issue.id,
                identifier=issue.identifier,
                type=each.type,
                actor=actor,
                self_echo=actor.type == "agent-worker",
                prev_hash="",
                body=each.body,
                field=each.field,
                from_=each.from_,
                to=each.to,
                status=each.status,
                comment_id=each.comment and source.id_of("comment", each.comment),
                via=source.via,
            )
        )
        report.count("event", "created")
    tx.append(*new)
