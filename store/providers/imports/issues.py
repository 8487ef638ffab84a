"""Stores incoming issues, with their keys, labels and relations."""

from itertools import count

from msgspec import UNSET

from store.db.database import one_of
from store.model.ids import is_uuid
from store.model.records import Authored, Category, Issue, IssueStatus, Label, Milestone
from store.model.shape import Json
from store.providers.imports import incoming, linking, merging, origin
from store.providers.imports.batch import Batch, name_of
from store.providers.imports.history import speaking_as
from store.providers.imports.incoming import Ref
from store.providers.imports.linking import Edge, Links
from store.providers.imports.references import References
from store.providers.imports.writer import Skip, Writer
from store.tools import delivery, issue_views, issue_writes, lookup
from store.tools.context import Tx
from store.tools.relations import INVERSE

PROGRESS = ("status_id", "started_at", "completed_at", "canceled_at")
"""Once an issue has moved here, these are this tracker's to say."""


class Issues(Writer[incoming.Issue, Issue]):
    required = ("title",)

    def __init__(self, batch: Batch, references: References, held: set[str]) -> None:
        super().__init__(incoming.Issue, batch, references)
        self.links = Links()
        ids = references.issue_ids
        live = {ref: ids[ref] for ref, entry in self.entries.items() if entry.is_live}
        self._new = set(live.values()) - held
        self._present = self._new | held
        self._taken: set[str] = set()
        self._outside: dict[str, str] = {}
        """The absent issues that the one in hand has named so far."""
        for ref, issue_id in live.items():
            for relation, other in self.entries[ref].relations:
                other_id = ids.get(other.lower())
                if issue_id in self._new and other_id in self._new and other_id != issue_id:
                    self.links.inbound[other_id][INVERSE[relation], issue_id] = None

    def write(self, tx: Tx, chunk: list[incoming.Issue]) -> None:
        where = one_of("key", [(each.key or each.ref).lower() for each in chunk])
        found = tx.db.execute(f"SELECT key FROM issues WHERE {where.text}", where.params)
        self._taken = {key for (key,) in found}
        self._project_id = self.references.chosen_project(tx)
        self._team_id = lookup.default_team(tx).id
        self._status_id = delivery.status_for(tx, "reported").id
        super().write(tx, chunk)

    def held(self, tx: Tx, ids: list[str]) -> list[Issue]:
        return super().held(tx, [each for each in ids if each not in self._new])

    def stated(self, tx: Tx, each: incoming.Issue) -> Json:
        self._outside = {}
        stated = super().stated(tx, each)
        if self._project_id and not each.project:
            stated["project_id"] = self._project_id
        elif each.project is UNSET and (milestone := tx.get(Milestone, stated.get("milestone_id"))):
            stated["project_id"] = milestone.project_id
        return stated

    def resolve(
        self, tx: Tx, each: incoming.Issue, kind: type[Authored] | None, ref: Ref
    ) -> str | None:
        """An issue that is not here still has an id, which it will keep if it comes."""
        if kind is not None:
            return super().resolve(tx, each, kind, ref)
        if ref.lower() == each.ref.lower():
            self.report.note(name_of(each), "a link to itself was dropped")
            return None
        other_id = self.id_of(tx, ref)
        if other_id not in self._present and not tx.get(Issue, other_id):
            key = self._outside[other_id] = (each.keys or {}).get(ref, ref)
            reason = "links to an issue that was not imported; kept as a reference"
            self.report.note(f"{name_of(each)} → {key}", reason)
        return other_id

    def new(self, tx: Tx, each: incoming.Issue, fields: Json) -> Issue:
        fields.setdefault("team_id", self._team_id)
        category = _category(tx, fields.setdefault("status_id", self._status_id))
        issue = Issue(**fields, identifier=self._free_key(tx, each), status_type=category)
        if not issue.title:
            issue.title = issue.identifier
            self.report.note(issue.identifier, "it has no title, so its key stands in")
        for relation, other_id in self.links.inbound.pop(issue.id, ()):
            getattr(issue, relation).append(other_id)
        self._take_sets(tx, each, issue, fields["source"])
        if self._project_id and not each.project:
            fields["source"]["filed"] = True
        return issue

    def insert(self, tx: Tx, new: list[tuple[incoming.Issue, Issue]]) -> None:
        self.links.note_arrivals(tx, [issue.id for _, issue in new])
        super().insert(tx, new)
        if self.source.narrates == "everything":
            for each, issue in new:
                with speaking_as(tx, self.references, each.creator or each.changed_by):
                    status = issue_views.name_of(tx, IssueStatus, issue.status_id)
                    tx.emit(issue, "created", status=status)

    def revise(self, tx: Tx, each: incoming.Issue, record: Issue, stated: Json) -> list[str]:
        if origin.is_dated(each, record) and not origin.is_same_issue(each, record):
            raise Skip("its key belongs to an issue that was created at another time")
        source = record.source = dict(record.source or {})
        if self._project_id and not each.project:
            source["filed"] = True
        elif each.project:
            source.pop("filed", None)
        elif source.get("filed"):
            stated.pop("project_id", None)  # The importer chose its project, not the source.
        if not stated.get("title"):
            stated.pop("title", None)
        if each.closed_somehow and not record.is_open:
            stated = {field: value for field, value in stated.items() if field not in PROGRESS}
        self._rekey(tx, each, record)
        self._take_sets(tx, each, record, source)
        held = PROGRESS if record.stage else ()
        kept = merging.merge(record, stated, source_wins=self.source.mirrors, held=held)
        record.status_type = _category(tx, record.status_id)
        milestone = tx.get(Milestone, record.milestone_id)
        if milestone and milestone.project_id != record.project_id:
            record.milestone_id = None
        linking.prune_outside(record)
        return [field for field in kept if field not in PROGRESS[1:]]

    def revised(self, tx: Tx, each: incoming.Issue, before: Issue, record: Issue) -> None:
        if self.source.narrates == "nothing":
            return
        with speaking_as(tx, self.references, each.changed_by):
            if before.status_id != record.status_id:
                old, new = (
                    issue_views.name_of(tx, IssueStatus, i.status_id) for i in (before, record)
                )
                tx.emit(record, "state", from_=old, to=new)
            issue_writes.record_edits(tx, before, record)

    def _take_sets(self, tx: Tx, each: incoming.Issue, issue: Issue, source: Json) -> None:
        """Apply what the source has added and removed, so that changes made here stay."""
        had: dict[str, list[Ref]] = dict(source.pop("had", ()))
        if each.labels or (each.labels is not UNSET and "labels" in had):
            had["labels"] = self._take_labels(tx, each, issue, had.get("labels", []))
        for relation in INVERSE:
            refs = getattr(each, relation)
            if refs is UNSET or not (refs or relation in had):
                continue
            added, removed = merging.difference(had.get(relation, ()), refs)
            had[relation] = sorted(set(refs))
            for ref in removed:
                linking.detach(issue, relation, other := self.id_of(tx, ref))
                self.links.removed.append(Edge(issue.id, relation, other))
            for other_id in filter(None, (self.resolve(tx, each, None, ref) for ref in added)):
                linking.attach(issue, relation, other_id)
                if issue.id not in self._new or other_id not in self._new:
                    self.links.added.append(Edge(issue.id, relation, other_id))
        if any(had.values()):
            source["had"] = {name: refs for name, refs in had.items() if refs}
        if self._outside:
            issue.outside = issue.outside | self._outside

    def _take_labels(self, tx: Tx, each: incoming.Issue, issue: Issue, had: list[Ref]) -> list[Ref]:
        """Returns the refs to remember: not those of missing labels, which may come later."""
        names: dict[Ref, str] = {}
        for ref in each.labels or ():
            if label := self.references.find(tx, Label, ref):
                names[ref] = label.name
            else:
                self.note_missing(each, "label", ref)
        added, removed = merging.difference(had, names)
        gone = {label.name for ref in removed if (label := self.references.find(tx, Label, ref))}
        gone.difference_update(names.values())
        kept = [name for name in issue.labels if name not in gone]
        issue.labels = list(dict.fromkeys([*kept, *(names[ref] for ref in added)]))
        return sorted(names)

    def _free_key(self, tx: Tx, each: incoming.Issue) -> str:
        key = wanted = each.key or each.ref
        if self.source.ordinal > 1 and each.spare_key and self._is_free(tx, each.spare_key):
            key = wanted = each.spare_key
        elif wanted.lower() in self._taken:
            tag = self.source.name.upper()
            spares = (
                f"{tag}{n}-{wanted}" if n > 1 else each.spare_key or f"{tag}-{wanted}"
                for n in count(1)
            )
            key = next(spare for spare in spares if self._is_free(tx, spare))
            self.report.note(f"{wanted} → {key}", "another issue has its key, so it has a new one")
        self._taken.add(key.lower())
        return key

    def _is_free(self, tx: Tx, key: str) -> bool:
        return key.lower() not in self._taken and not tx.first(Issue, "key = ?", key.lower())

    def _rekey(self, tx: Tx, each: incoming.Issue, issue: Issue) -> None:
        """An issue that the source knows by UUID may move to another team's numbering."""
        if each.key and is_uuid(each.ref) and self._is_free(tx, each.key):
            issue.identifier = each.key
            self._taken.add(each.key.lower())


def _category(tx: Tx, status_id: str) -> Category:
    status = tx.get(IssueStatus, status_id)
    assert status, "a status is resolved before it is used"
    return status.type
