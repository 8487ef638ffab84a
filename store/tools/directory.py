"""Users, teams and statuses: the names that other tools take."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta

from store.model.records import IssueStatus, ProjectStatus, Team, User
from store.model.refusals import Refusal
from store.model.shape import Json
from store.tools import lookup, views
from store.tools.context import Tx
from store.tools.defaults import ISSUE_STATUSES
from store.tools.delivery import CATEGORY_OF
from store.tools.paging import Dated, Ordered, is_part_of
from store.tools.saving import Saves, same_names
from store.tools.tool import Opt, Query, Ref, Refs, Tool, one_line, require


class GetUser(Tool, kw_only=True):
    """Read one user by name or UUID. `me` is the caller."""

    query: Ref

    def run(self, tx: Tx) -> Json | None:
        return views.user(lookup.user(tx, self.query))


class ListUsers(Ordered, kw_only=True):
    """List the owner, the workers that have written, and imported people."""

    query: Opt[Query] = UNSET
    team: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        if self.team:
            lookup.team(tx, self.team)  # Everyone is in every team, but a wrong name is refused.
        found = [
            u for u in tx.find(User) if is_part_of(self.query, u.name, u.display_name, u.email)
        ]
        return self.page_of_all("users", found, self.newest, views.user)


class GetTeam(Tool, kw_only=True):
    """Read one team by key, name or UUID."""

    query: Ref

    def run(self, tx: Tx) -> Json | None:
        return views.team(lookup.team(tx, self.query))


class ListTeams(Dated, kw_only=True):
    """List teams. A new store has one, LOCAL."""

    query: Opt[Query] = UNSET

    def run(self, tx: Tx) -> Json:
        every = self.within_dates(tx, tx.find(Team))
        found = [team for team in every if is_part_of(self.query, team.name, team.key)]
        return self.page_of_all("teams", found, self.newest, views.team)


class ListIssueStatuses(Tool, kw_only=True):
    """List issue statuses, each with its category and the delivery stage bound to it."""

    team: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> list[Json]:
        if self.team:
            lookup.team(tx, self.team)
        return [_view(status) for status in lookup.statuses(tx, IssueStatus)]


class GetIssueStatus(Tool, kw_only=True):
    """Read one issue status by `id` or `name`."""

    id: Opt[Query] = UNSET
    name: Opt[Query] = UNSET
    team: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        if self.team:
            lookup.team(tx, self.team)
        if not (reference := self.id or self.name):
            raise Refusal("give the status's `id` or `name`")
        status = lookup.status(tx, IssueStatus, reference)
        if self.name and lookup.status(tx, IssueStatus, self.name) is not status:
            raise Refusal(f"`id` is {status.name}, not {self.name}; give one of them")
        return _view(status)


class ListProjectStatuses(Tool, kw_only=True):
    """List project statuses."""

    team: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> list[Json]:
        if self.team:
            lookup.team(tx, self.team)
        return [_view(status) for status in lookup.statuses(tx, ProjectStatus)]


class SaveIssueStatus(Saves, kw_only=True):
    """Create or rename an issue status, and bind it to a delivery stage."""

    stored_as = same_names("name", "stage")

    name: Opt[Annotated[str, Meta(min_length=1, max_length=64)]] = UNSET
    type: Opt[Literal["backlog", "unstarted", "started", "completed", "canceled"]] = UNSET
    stage: Opt[Literal["accepted", "landed", "delivered", "owner-verified"]] = UNSET

    def existing(self, tx: Tx, reference: str) -> IssueStatus:
        return lookup.status(tx, IssueStatus, reference)

    def view(self, tx: Tx, record: IssueStatus) -> Json:
        return _view(record)

    def create(self, tx: Tx) -> IssueStatus:
        require(self, "a new status", "name", "type")
        position = lookup.statuses(tx, IssueStatus)[-1].position + 1
        category = self.type or "backlog"
        status = IssueStatus(id=tx.new_id(self.new_id), name="", type=category, position=position)
        self.update(tx, status)
        return status

    def update(self, tx: Tx, record: IssueStatus) -> None:
        others = [each for each in tx.find(IssueStatus) if each is not record]
        if self.type and self.type != record.type:
            # Otherwise one call could complete every issue in a status, past the owner.
            raise Refusal(f"{record.name} stays {record.type}; create a new status instead")
        if self.name:
            name = one_line("name", self.name)
            if name != record.name:
                _require_honest_name(tx, name, record.type)
            record.name = name
            if any(each.name.lower() == record.name.lower() for each in others):
                raise Refusal(f"the status `{record.name}` exists; pick another name")
        if self.stage:
            if CATEGORY_OF[self.stage] != record.type:
                raise Refusal(f"{self.stage} binds to a {CATEGORY_OF[self.stage]} status only")
            for previous in (each for each in others if each.stage == self.stage):
                previous.stage = None
                tx.save(previous)
            record.stage = self.stage
        tx.save(record)


class ListInitiatives(Ordered, kw_only=True):
    """Always empty: Muster has projects, and no initiatives above them."""

    offered_to = frozenset()

    query: Opt[Query] = UNSET
    include_projects: bool = False
    include_archived: bool = False
    fields: Opt[Refs] = UNSET

    def run(self, tx: Tx) -> Json:
        return {"initiatives": [], "hasNextPage": False}


def _require_honest_name(tx: Tx, name: str, category: str) -> None:
    """Otherwise an agent could show its work as Done, or make the owner's Canceled verify it."""
    meanings = {word.lower(): kind for usual, kind, _ in ISSUE_STATUSES for word in (usual, kind)}
    meaning = meanings.get(" ".join(name.lower().replace("_", " ").split()), category)
    if meaning != category and not tx.actor.speaks_for_owner:
        raise Refusal(
            f"`{name}` reads as {meaning}, and this status is {category}; "
            "only the owner may call it that, so pick another name"
        )


def _view(status: IssueStatus | ProjectStatus) -> Json:
    view = {"id": status.id, "name": status.name, "type": status.type}
    stage = status.stage if isinstance(status, IssueStatus) else None
    return view | ({"stage": stage} if stage else {})
