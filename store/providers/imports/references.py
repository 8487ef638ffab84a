"""Finds the record here that a source's ref stands for."""

from functools import lru_cache
from typing import Any

import msgspec

from store.db.records import Records
from store.model import records, workflow
from store.model.actors import Actor
from store.model.records import Authored, IssueStatus, Label, Project, Team, User
from store.providers.imports.incoming import Ref, Source
from store.tools.context import user_of

SHARED_BY_NAME = (Team, IssueStatus, Label, Project)
"""An incoming record of these kinds joins one of the same name, which lists it under `also`."""

TARGETS: dict[str, tuple[str, type[Authored] | None]] = {
    "team": ("team_id", Team),
    "status": ("status_id", IssueStatus),
    "project": ("project_id", Project),
    "milestone": ("milestone_id", records.Milestone),
    "cycle": ("cycle_id", workflow.Cycle),
    "assignee": ("assignee_id", User),
    "creator": ("creator_id", User),
    "author": ("user_id", User),
    "lead": ("lead_id", User),
    "issue": ("issue_id", records.Issue),
    "status_update": ("status_update_id", records.StatusUpdate),
    "document": ("document_id", records.Document),
    "parent": ("parent_id", None),
    "duplicate_of": ("duplicate_of", None),
}
"""Incoming field → the stored field, and the kind that it names. None means the record's own."""


FEW = {kind for _, kind in TARGETS.values()} - {None, records.Issue, records.Document} | {Label}
"""The kinds of which there are few enough to remember."""


class References:
    """It remembers the few records that many others name, so make one for each import."""

    def __init__(self, source: Source, issue_ids: dict[Ref, str], project: Ref | None) -> None:
        """`issue_ids` are those of the batch, by ref in lower case."""
        self.source = source
        self.issue_ids = issue_ids
        self._project = project
        # A commit asks for each id several times.
        self._own_id = lru_cache(maxsize=2048)(source.id_of)
        self._known: dict[tuple[type, Ref], Any] = {}
        self._joined: dict[type, dict[str, str]] = {}

    def find[A: Authored](self, held: Records, kind: type[A], ref: Ref) -> A | None:
        """To look at, not to change: it may have been read in an earlier commit."""
        found: A | None = self._known.get((kind, ref))
        if found is None:
            found = held.get(kind, self.id_of(held, kind, ref))
            if found and kind in FEW:
                self._known[kind, ref] = found
        return found

    def id_of(self, held: Records, kind: type[Authored], ref: Ref) -> str:
        if kind is records.Issue and (issue_id := self.issue_ids.get(ref.lower())):
            return issue_id
        own = self._own_id(kind.model, ref)
        if kind not in SHARED_BY_NAME:
            return own
        if kind not in self._joined:
            self._joined[kind] = {
                joined: record.id
                for record in held.find(kind)
                for joined in (record.source or {}).get("also", ())
            }
        return self._joined[kind].get(own, own)

    def chosen_project(self, held: Records) -> str | None:
        """The id of the project that the importer chose for whatever has none."""
        project = self.find(held, Project, self._project) if self._project else None
        return project.id if project else None

    def join(self, kind: type[Authored], own_id: str, twin_id: str) -> None:
        self._joined[kind][own_id] = twin_id

    def forget(self) -> None:
        """Call this after changing records that others name."""
        self._known.clear()
        self._joined.clear()

    def person(self, held: Records, ref: Ref) -> tuple[str, Actor | None] | None:
        """The id of the user, and the actor if the source has said who they are here."""
        if (Actor, ref) not in self._known:
            user = self.find(held, User, ref)
            if user is None:
                return None
            self._known[Actor, ref] = _as_known_here(user)
        known: tuple[str, Actor | None] = self._known[Actor, ref]
        return known

    def actor(self, held: Records, ref: Ref | None) -> Actor:
        """Who a line of history names: never anyone here by the accident of a name."""
        known = self.person(held, ref) if ref else None
        if known and known[1]:
            return known[1]
        user = self.find(held, User, ref) if ref else None
        return stranger(self.source, ref, user.name if user else None)


def stranger(source: Source, ref: Ref | None, name: str | None) -> Actor:
    actor_id = f"{source.name}:{ref or ''}".lower()
    return Actor(type="external", id=actor_id, name=name or source.name.title(), on_behalf_of=[])


def _as_known_here(user: User) -> tuple[str, Actor | None]:
    if not (mapped := (user.source or {}).get("actor")):
        return user.id, None
    actor = msgspec.convert(mapped, Actor)
    return user.id if actor.type == "external" else user_of(actor).id, actor
