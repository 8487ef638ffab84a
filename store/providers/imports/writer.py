"""Stores incoming records of one kind. Subclasses add what is particular to theirs."""

from copy import copy
from typing import Any, ClassVar

import msgspec
from msgspec import UNSET

from store.model.records import Authored, User
from store.model.shape import Json
from store.providers.imports import merging
from store.providers.imports.batch import Batch, name_of
from store.providers.imports.incoming import Incoming, Ref
from store.providers.imports.references import FEW, TARGETS, References
from store.tools.context import Tx


class Skip(Exception):
    """The record cannot be imported, for the reason given. Raise it before changing anything."""


class Writer[In: Incoming, A: Authored]:
    required: ClassVar[tuple[str, ...]] = ()
    """The stored fields that a new record must state."""

    def __init__(self, kind: type[In], batch: Batch, references: References) -> None:
        self.kind: type[A] = kind.stored_as  # type: ignore[assignment]
        self.model = self.kind.model
        self.entries = batch.entries.get(kind, {})
        self.report = batch.report
        self.references = references
        self.source = references.source
        fields = kind.__struct_fields__
        self._copied = [n for n in fields if n in merging.FIELDS[self.kind] and n not in TARGETS]
        self._resolved = [(name, *TARGETS[name]) for name in fields if name in TARGETS]
        self._ids: dict[str, dict[Ref | None, str | None]] = {n: {None: None} for n in fields}
        """What each field's refs have stood for so far, where they name one of few."""

    def write(self, tx: Tx, chunk: list[In]) -> None:
        """One commit's worth."""
        ids = [self.id_of(tx, each.ref) for each in chunk]
        held = {record.id: record for record in self.held(tx, ids)}
        new: list[tuple[In, A]] = []
        for each, record_id in zip(chunk, ids, strict=True):
            try:
                if record_id in held:
                    self._update(tx, each, held[record_id])
                elif each.removed_at:
                    raise Skip("deleted at the source")
                elif record := self._create(tx, each, record_id):
                    new.append((each, record))
            except Skip as skip:
                self.report.note(name_of(each), str(skip), self.model)
        self.insert(tx, new)

    def id_of(self, tx: Tx, ref: Ref) -> str:
        return self.references.id_of(tx, self.kind, ref)

    def held(self, tx: Tx, ids: list[str]) -> list[A]:
        return tx.find_many(self.kind, ids)

    def insert(self, tx: Tx, new: list[tuple[In, A]]) -> None:
        tx.add(*(record for _, record in new))

    def stated(self, tx: Tx, each: In) -> Json:
        """The stored fields that the source gives a value. A ref to nothing gives none."""
        stated = {name: v for name in self._copied if (v := getattr(each, name)) is not UNSET}
        for name, field, kind in self._resolved:
            if (ref := getattr(each, name)) is UNSET:
                continue
            if ref in (known := self._ids[name]):
                stated[field] = known[ref]
            elif found := self.resolve(tx, each, kind, ref):
                stated[field] = found
                if kind in FEW:
                    known[ref] = found
        return stated

    def resolve(self, tx: Tx, each: In, kind: type[Authored] | None, ref: Ref) -> str | None:
        if kind is User:
            if person := self.references.person(tx, ref):
                return person[0]
        elif kind is None and (entry := self.entries.get(ref.lower())) and entry.is_live:
            return self.id_of(tx, ref)
        elif found := self.references.find(tx, kind or self.kind, ref):
            return found.id
        self.note_missing(each, (kind or self.kind).model, ref)
        return None

    def note_missing(self, each: In, model: str, ref: Ref) -> None:
        reason = f"the {model.replace('_', ' ')} that it names was not imported"
        self.report.note(f"{name_of(each)} → {ref}", reason)

    def new(self, tx: Tx, each: In, fields: Json) -> A | None:
        """The record to add, or None if one that is here already stands for it."""
        return self.kind(**fields)

    def revise(self, tx: Tx, each: In, record: A, stated: Json) -> list[str]:
        """Change the record in place, and return the fields where an edit here was kept."""
        return merging.merge(record, stated, source_wins=self.source.mirrors)

    def revised(self, tx: Tx, each: In, before: A, record: A) -> None:
        """Called once a change is stored."""

    def _create(self, tx: Tx, each: In, record_id: str) -> A | None:
        fields = self.stated(tx, each)
        for field in self.required:
            if fields.get(field) is None:
                raise Skip(f"it has no {field.removesuffix('_id').replace('_', ' ')}")
        source = self._provenance(each, {"from": self.source.label})
        if "created_at" not in fields:
            fields["created_at"], source["undated"] = each.updated_at or tx.now, True
        fields["updated_at"] = each.updated_at or fields["created_at"]
        fields["id"], fields["source"] = record_id, source
        author = getattr(each, "creator", None) or getattr(each, "author", None)
        if author and (person := self.references.person(tx, author)):
            fields["created_by_actor"] = person[1]
        record = self.new(tx, each, fields)
        if record:
            source["seen"] = merging.checksums(record)
        self.report.count(self.model, "created" if record else "unchanged")
        return record

    def _update(self, tx: Tx, each: In, record: A) -> None:
        if not record.source:
            raise Skip("its id belongs to a record that was made here")
        changed_at = each.removed_at or each.updated_at
        if changed_at and changed_at < record.source.get("updatedAt", ""):
            self.report.note(name_of(each), "older than the version already imported")
            self.report.count(self.model, "unchanged")
            return
        before = copy(record)
        stated = self.stated(tx, each)
        if each.removed_at:
            stated["archived_at"] = record.archived_at or each.removed_at
        for field in self.revise(tx, each, record, stated):
            what = field.removesuffix("_id").replace("_", " ")
            self.report.note(name_of(each), f"changed in both places; kept the {what} set here")
        record.source = self._provenance(each, record.source)
        was_undated = "created_at" in stated and record.source.pop("undated", False)
        if record == before:
            self.report.count(self.model, "unchanged")
            return
        if changed_at and (changed_at > record.updated_at or was_undated or self.source.mirrors):
            record.updated_at = changed_at
        elif msgspec.structs.replace(before, source=record.source) != record:
            record.updated_at = tx.now  # So that `ifUpdatedAt` sees the change.
        if each.changed_by:
            record.updated_by_actor = self.references.actor(tx, each.changed_by)
        tx.put(record)
        self.report.count(self.model, "updated")
        self.revised(tx, each, before, record)

    def _provenance(self, each: In, earlier: Json) -> Json:
        source: dict[str, Any] = earlier | (each.extra or {})
        if changed_at := each.removed_at or each.updated_at:
            source["updatedAt"] = changed_at
        return source
