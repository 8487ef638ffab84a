"""What every create-or-update tool shares: `newId`, `ifUpdatedAt` and `ifUnchanged`."""

from typing import Any, ClassVar

from msgspec import UNSET

from store.model.actors import Actor
from store.model.records import Authored, Link
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.tools.context import Tx
from store.tools.tool import NewId, Opt, Ref, Write, forbid


class Creates(Write, kw_only=True):
    new_id: Opt[NewId] = UNSET


class Saves(Creates, kw_only=True):
    """Creates a record, or with `id` updates the arguments given and leaves the rest."""

    stored_as: ClassVar[dict[str, str]] = {}
    """Each argument that overwrites a value → the stored field that holds it."""

    id: Opt[Ref] = UNSET
    if_updated_at: Opt[Ref] = UNSET
    if_unchanged: Opt[Json] = UNSET

    def existing(self, tx: Tx, reference: str) -> Any:
        raise NotImplementedError

    def create(self, tx: Tx) -> Any:
        """A new record, saved."""
        raise NotImplementedError

    def update(self, tx: Tx, record: Any) -> None:
        """Apply the arguments, and save."""
        raise NotImplementedError

    def view(self, tx: Tx, record: Any) -> Json:
        return as_json(record)

    def setter_of(self, tx: Tx, record: Any, argument: str) -> Actor | None:
        actor: Actor | None = record.updated_by_actor
        return actor

    def run(self, tx: Tx) -> Json:
        if self.id is UNSET:
            forbid(self, "without `id`", "ifUpdatedAt", "ifUnchanged", "patch")
            return self.view(tx, self.create(tx))
        forbid(self, "with `id`", "newId")
        record = self.existing(tx, self.id)
        self._check_version(record)
        conflicts = self._changed_since_seen(tx, record)
        self.update(tx, record)
        self._refuse_overwrites(record, conflicts)
        return self.view(tx, record)

    def _check_version(self, record: Authored) -> None:
        if self.if_updated_at and self.if_updated_at != record.updated_at:
            raise Refusal(
                f"it changed at {record.updated_at}, and `ifUpdatedAt` is {self.if_updated_at}; "
                "read it again and resend under a new key",
                "precondition_failed",
            )

    def _changed_since_seen(self, tx: Tx, record: Authored) -> list[Json]:
        if not self.if_unchanged:
            return []
        if strays := self.if_unchanged.keys() - self.stored_as.keys():
            raise Refusal(
                f"`ifUnchanged` cannot guard {', '.join(sorted(strays))}; "
                f"it takes {', '.join(self.stored_as)}"
            )
        stored = as_json(record)
        return [
            {"field": name, "current": current, "setBy": setter and as_json(setter)}
            for name, seen in self.if_unchanged.items()
            if not _same(current := stored.get(self.stored_as[name]), seen)
            for setter in [self.setter_of(tx, record, name)]
        ]

    def _refuse_overwrites(self, record: Authored, conflicts: list[Json]) -> None:
        """Only after the update is it known whether a changed field already had the new value."""
        if not conflicts:
            return
        stored, written = as_json(record), self.given()
        conflicts = [
            each
            for each in conflicts
            if each["field"] not in written
            or not _same(each["current"], stored.get(self.stored_as[each["field"]]))
        ]
        if conflicts:
            raise Refusal(
                "; ".join(map(_describe, conflicts)) + "; read it again and resend under a new key",
                "precondition_failed",
                conflicts=conflicts,
            )


def same_names(*arguments: str) -> dict[str, str]:
    return {argument: argument for argument in arguments}


def with_links(held: list[Link], added: Opt[list[Link]]) -> list[Link]:
    by_url = {link.url: link for link in held}
    for link in added or ():
        by_url.setdefault(link.url, link)
    return list(by_url.values())


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return sorted(map(str, one)) == sorted(map(str, other))
    return bool(one == other) or (one in (None, "") and other in (None, ""))


def _describe(conflict: Json) -> str:
    value, setter = str(conflict["current"]), conflict["setBy"]
    shown = "empty" if conflict["current"] is None else f"`{value[:200]}{'…' * (len(value) > 200)}`"
    by = f", set by {setter.get('name') or setter['id']}" if setter else ""
    return f"`{conflict['field']}` is now {shown}{by}"
