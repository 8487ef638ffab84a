"""Teams, people, statuses, labels and projects: the records that callers know by name."""

from itertools import count
from typing import ClassVar

from store.model import records
from store.model.ids import is_uuid
from store.model.records import Authored, Issue, IssueStatus, ProjectStatus, User
from store.model.shape import Json, as_json
from store.providers.imports import incoming
from store.providers.imports.references import stranger
from store.providers.imports.writer import Writer
from store.tools import labels, lookup
from store.tools.context import Tx, user_of
from store.tools.projects import new_project

RESERVED_NAMES = ("owner", "lead", "me", "null")


class _Named[In: incoming.Incoming, A: Authored](Writer[In, A]):
    """A record joins the one of its name that is here, so that the name stays unambiguous.

    One that cannot join it has its name qualified, and its `source` keeps the plain one.
    """

    required: ClassVar[tuple[str, ...]] = ("name",)

    def write(self, tx: Tx, chunk: list[In]) -> None:
        # One at a time, groups first: each may be the namesake or the parent of the next.
        for each in sorted(chunk, key=_precedence):
            own_id = self.source.id_of(self.model, each.ref)
            joined = self._joined_by(tx, each.ref, own_id)
            if joined:
                self._follow_name(tx, each, joined, own_id)
            else:
                super().write(tx, [each])
        self.references.forget()

    def namesake(self, tx: Tx, each: In, fields: Json) -> A | None:
        return tx.first(self.kind, "name = ?", fields["name"].lower())

    def fresh(self, tx: Tx, fields: Json) -> A:
        return self.kind(**fields)

    def rename(self, tx: Tx, record: A, name: str) -> None:
        record.name = name  # type: ignore[attr-defined]

    def new(self, tx: Tx, each: In, fields: Json) -> A | None:
        plain, twin = fields["name"], self.namesake(tx, each, fields)
        if twin and not (self.source.mirrors and self.make_way(tx, twin, fields)):
            self._join(tx, twin, fields["id"], fields["name"])
            return None
        if fields["name"] != plain:
            fields["source"]["name"] = plain
        return self.fresh(tx, fields)

    def make_way(self, tx: Tx, twin: A, fields: Json) -> bool:
        """In a mirror every record keeps its id, so it goes beside its namesake, numbered."""
        taken = {getattr(each, "name", "").lower() for each in tx.find(self.kind)}
        numbered = (f"{fields['name']} ({number})" for number in count(2))
        fields["name"] = next(name for name in numbered if name.lower() not in taken)
        return True

    def revise(self, tx: Tx, each: In, record: A, stated: Json) -> list[str]:
        if (record.source or {}).get("name") == stated.get("name"):
            stated.pop("name", None)
        elif "name" in stated:
            record.source = {k: v for k, v in (record.source or {}).items() if k != "name"}
        old_name = record.name  # type: ignore[attr-defined]
        kept = super().revise(tx, each, record, stated)
        new_name, record.name = record.name, old_name  # type: ignore[attr-defined]
        self.rename(tx, record, new_name)
        return kept

    def _joined_by(self, tx: Tx, ref: str, own_id: str) -> A | None:
        record_id = self.id_of(tx, ref)
        return tx.get(self.kind, record_id) if record_id != own_id else None

    def _join(self, tx: Tx, twin: A, own_id: str, name: str) -> None:
        source = twin.source or {}
        twin.source = source | {"also": source.get("also", {}) | {own_id: name}}
        tx.put(twin)
        self.references.join(self.kind, own_id, twin.id)

    def _follow_name(self, tx: Tx, each: In, twin: A, own_id: str) -> None:
        """A shared record takes only one change from the source: a new name."""
        known_as, name = (twin.source or {})["also"][own_id], getattr(each, "name", None)
        if not name or name.lower() == known_as.lower():
            self.report.count(self.model, "unchanged")
            return
        if getattr(twin, "name", "").lower() == known_as.lower():
            self.rename(tx, twin, name)
        self._join(tx, twin, own_id, name)
        self.report.count(self.model, "updated")


def _precedence(each: incoming.Incoming) -> tuple[bool, bool]:
    return not getattr(each, "is_group", False), bool(each.archived_at)


class Teams(_Named[incoming.Team, records.Team]):
    required = ("name", "key")

    def namesake(self, tx: Tx, each: incoming.Team, fields: Json) -> records.Team | None:
        key = fields["key"].lower()
        return next((team for team in tx.find(records.Team) if team.key.lower() == key), None)

    def make_way(self, tx: Tx, twin: records.Team, fields: Json) -> bool:
        return False  # A key cannot be numbered.


class Statuses(_Named[incoming.Status, IssueStatus]):
    required = ("name", "type")

    def namesake(self, tx: Tx, each: incoming.Status, fields: Json) -> IssueStatus | None:
        every = {status.name.lower(): status for status in tx.find(IssueStatus)}
        twin = every.get(fields["name"].lower())
        if twin and twin.type != fields["type"]:
            fields["name"] += f" ({fields['type']})"
            twin = every.get(fields["name"].lower())
        return twin

    def make_way(self, tx: Tx, twin: IssueStatus, fields: Json) -> bool:
        """A status that the store started with hands over its place and its stage."""
        if twin.source or tx.first(Issue, "status_id = ?", twin.id):
            return super().make_way(tx, twin, fields)
        tx.delete(twin)
        fields |= {"stage": twin.stage, "position": twin.position}
        return True

    def fresh(self, tx: Tx, fields: Json) -> IssueStatus:
        """It goes last in its category, whose first status stays the default."""
        alike = [each.position for each in tx.find(IssueStatus) if each.type == fields["type"]]
        fields.setdefault("position", round(max(alike, default=0) + 0.001, 3))
        return IssueStatus(**fields)

    def revise(self, tx: Tx, each: incoming.Status, record: IssueStatus, stated: Json) -> list[str]:
        stated.pop("type", None)  # Every issue in the status repeats its category.
        return super().revise(tx, each, record, stated)


class Labels(_Named[incoming.Label, records.Label]):
    def namesake(self, tx: Tx, each: incoming.Label, fields: Json) -> records.Label | None:
        twin = super().namesake(tx, each, fields)
        if twin and twin.is_group != bool(each.is_group):
            fields["name"] += " (group)" if each.is_group else " (label)"
            twin = super().namesake(tx, each, fields)
        return twin

    def rename(self, tx: Tx, record: records.Label, name: str) -> None:
        if not tx.first(records.Label, "name = ? AND id <> ?", name.lower(), record.id):
            labels.rename(tx, record, name)


class Projects(_Named[incoming.Project, records.Project]):
    def stated(self, tx: Tx, each: incoming.Project) -> Json:
        stated = super().stated(tx, each)
        stated.pop("creator_id", None)
        if each.teams:
            found = (self.resolve(tx, each, records.Team, ref) for ref in each.teams)
            stated["team_ids"] = list(filter(None, found))
        if each.state:
            every = lookup.statuses(tx, ProjectStatus)
            named = (s for s in every if each.state.lower() in (s.name.lower(), s.type))
            stated["status_id"] = next(named, every[0]).id
        return stated

    def namesake(self, tx: Tx, each: incoming.Project, fields: Json) -> records.Project | None:
        """A project with a UUID keeps it, since settings and links name projects that way."""
        return None if is_uuid(each.ref) else super().namesake(tx, each, fields)

    def fresh(self, tx: Tx, fields: Json) -> records.Project:
        project = new_project(tx, fields["name"], fields["id"])
        project.team_ids = [lookup.default_team(tx).id]
        for name, value in fields.items():
            setattr(project, name, value)
        return project


class People(Writer[incoming.Person, User]):
    required = ("name",)

    def write(self, tx: Tx, chunk: list[incoming.Person]) -> None:
        for person in chunk:
            if person.actor:
                person.extra = (person.extra or {}) | {"actor": as_json(person.actor)}
                self._introduce(tx, person)
        super().write(tx, chunk)
        self.references.forget()

    def stated(self, tx: Tx, each: incoming.Person) -> Json:
        stated = super().stated(tx, each)
        for field in ("name", "display_name"):
            if stated.get(field, "").lower() in RESERVED_NAMES:
                stated[field] += " (imported)"
        return stated

    def new(self, tx: Tx, each: incoming.Person, fields: Json) -> User:
        # As an outsider's, this user gives way to a worker of the same name in every lookup.
        fields["created_by_actor"] = stranger(self.source, each.ref, fields["name"])
        fields.setdefault("display_name", fields["name"])
        return User(**fields)

    def _introduce(self, tx: Tx, person: incoming.Person) -> None:
        """Store the user that a mapped person's work will belong to."""
        if person.actor and person.actor.type != "external":
            user = user_of(person.actor)
            if not tx.get(User, user.id):
                user.created_at = user.updated_at = tx.now
                tx.add(user)
