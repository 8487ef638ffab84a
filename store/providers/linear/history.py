"""An issue's past in Linear, as lines of its history here."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from store.db.database import Sql
from store.db.records import Records
from store.model import times
from store.model.shape import Json
from store.model.workflow import Event
from store.providers.imports import incoming
from store.providers.imports.incoming import Source
from store.providers.linear import shapes
from store.providers.linear.mapping import Mapper

SAME_MOVE_MS = 10 * 60 * 1000
"""Linear folds close edits into one entry, dated by the first."""

_NAMED: dict[str, tuple[str, type[shapes.Node]]] = {
    "AssigneeId": ("assignee", shapes.User),
    "ParentId": ("parentId", shapes.Issue),
    "ProjectId": ("project", shapes.Project),
    "CycleId": ("cycle", shapes.Cycle),
}


class Historian:
    def __init__(self, mapper: Mapper, source: Source, mirror_via: str) -> None:
        self.mapper = mapper
        self.source = source
        self._records = Records(mapper.originals.db)
        # The mirror tells of changes as they come. Linear's own record of them is not told again.
        mirrored = Sql("data LIKE ?", (f'%"via":"{mirror_via}"%',))
        self._told = Counter(
            _gist(each.issue_id, each) for each in self._records.scan(Event, mirrored)
        )

    def add(self, issue_id: str, entries: list[Json]) -> None:
        issue = self.mapper.originals.get(shapes.Issue, issue_id)
        if issue is None or issue.created_at is None:
            return
        spans = issue.state_spans
        created = incoming.Event(
            ref=f"{issue.id}:created",
            issue=issue.id,
            type="created",
            at=issue.created_at,
            by=self.mapper.author(
                issue.creator_id or issue.external_user_creator_id, issue.bot_actor
            ),
            status=self._name(shapes.WorkflowState, spans[0].state_id) if spans else None,
        )
        later = [event for entry in entries for event in self._events(issue.id, entry)]
        later += self._unattributed_moves(issue.id, spans, entries)
        later.sort(key=lambda event: event.at)
        self.mapper.items += [event for event in (created, *later) if self._is_untold(event)]

    def _is_untold(self, event: incoming.Event) -> bool:
        gist = _gist(event.issue, event)
        if not self._told[gist] or self._records.get(Event, self.source.id_of("event", event.ref)):
            return True
        self._told[gist] -= 1
        return False

    def _events(self, issue_id: str, entry: Json) -> Iterator[incoming.Event]:
        bot = msgspec.convert(entry["botActor"], shapes.Bot | None)
        by = self.mapper.author(entry["actorId"], bot)
        for kind, field, before, after in self._changes(entry):
            yield incoming.Event(
                ref=f"{entry['id']}:{field or kind}",
                issue=issue_id,
                type=kind,
                at=entry["createdAt"],
                by=by,
                field=field,
                from_=before,
                to=after,
            )

    def _changes(self, entry: Json) -> Iterator[tuple[str, str | None, str | None, str | None]]:
        """The type, the field, and the values before and after."""

        def names(suffix: str, kind: type[shapes.Node]) -> tuple[str | None, str | None]:
            return self._name(kind, entry[f"from{suffix}"]), self._name(kind, entry[f"to{suffix}"])

        def labels(ids: list[str] | None) -> str | None:
            return ", ".join(self._name(shapes.IssueLabel, i) or i for i in ids or ()) or None

        if entry["toStateId"]:
            yield "state", None, *names("StateId", shapes.WorkflowState)
        if entry["fromPriority"] != entry["toPriority"]:
            before, after = (str(int(entry[end] or 0)) for end in ("fromPriority", "toPriority"))
            yield "priority", None, before, after
        if entry["toTitle"]:
            yield "edit", "title", entry["fromTitle"], entry["toTitle"]
        if entry["updatedDescription"]:
            yield "edit", "description", None, None
        if entry["addedLabelIds"] or entry["removedLabelIds"]:
            yield "edit", "labels", labels(entry["removedLabelIds"]), labels(entry["addedLabelIds"])
        for suffix, (field, kind) in _NAMED.items():
            if entry[f"from{suffix}"] != entry[f"to{suffix}"]:
                yield "edit", field, *names(suffix, kind)
        if related := entry["relationChanges"]:
            yield "edit", "relations", None, ", ".join(each["identifier"] for each in related)

    def _unattributed_moves(
        self, issue_id: str, spans: list[shapes.Span], entries: list[Json]
    ) -> Iterator[incoming.Event]:
        """Moves that only the spans show, such as those of an issue's first minutes."""
        entries = list(entries)
        for left, span in pairwise(spans):
            same = (
                entry
                for entry in entries
                if entry["toStateId"] == span.state_id
                if abs(times.elapsed_ms(entry["createdAt"], span.started_at)) < SAME_MOVE_MS
            )
            if entry := next(same, None):
                entries.remove(entry)
                continue
            yield incoming.Event(
                ref=f"{span.id}:state",
                issue=issue_id,
                type="state",
                at=span.started_at,
                from_=self._name(shapes.WorkflowState, left.state_id),
                to=self._name(shapes.WorkflowState, span.state_id),
            )

    def _name(self, kind: type[shapes.Node], record_id: str | None) -> str | None:
        """What is no longer there, or never was in this project, goes by its id."""
        match self.mapper.originals.get(kind, record_id):
            case None:
                return record_id
            case shapes.Issue(identifier=identifier):
                return identifier
            case shapes.Cycle() as cycle:
                return cycle.label
            case node:
                return getattr(node, "name", record_id)


def _gist(issue_id: str, event: Event | incoming.Event) -> tuple[str | None, ...]:
    """Enough to know one change in two tellings, which word labels and people differently."""
    is_exact = event.type in ("state", "priority") or event.field == "title"
    return issue_id, event.type, event.field, event.to if is_exact else None
