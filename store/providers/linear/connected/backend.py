"""A call for connected Linear: fetch what it needs, run the built-in rule, send what changed."""

import re
from contextlib import closing
from copy import copy
from typing import Any

from msgspec import UNSET

from store.db import migrations, settings
from store.db.database import Database
from store.db.sqlite import Sqlite
from store.journal.host import Host
from store.model import times
from store.model.actors import Caller
from store.model.records import Comment, Document, Issue, Project, StatusUpdate, Team, User
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers import references
from store.providers.linear.connected import listing, needs, planning, scoping, snapshots, writing
from store.providers.linear.connected.connection import Connection
from store.providers.linear.connected.workspace import Stale, Workspace
from store.providers.routing.places import Place
from store.providers.standin.rules import StandIn, with_addresses
from store.providers.standin.support import ON_LINEAR, Support
from store.tools import comments, labels, lookup
from store.tools.cycles import ListCycles
from store.tools.issue_reads import ListIssues, SearchIssues
from store.tools.releases import GetRelease, ListReleases
from store.tools.saving import Saves
from store.tools.tool import Tool, Write

SUPPORT = Support(
    "Linear",
    ON_LINEAR,
    (
        *("groupType", "includeMembers", "includeCustomerNeeds", "includeSubTeams", "milestoneId"),
        *("save_comment.documentId", "save_document.team", "list_documents.teamId"),
        *("save_project.labels", "save_project.links", "save_project.leadTeam"),
        *("list_projects.label", "list_projects.member", "list_cycles.project", "list_users.team"),
    ),
)
_NOT_READ = ("labels", "members", "cycleDays", "leadTeam", "leadTeamId")
_NOT_LISTED = ("links", "resources", "latestStatusUpdate")
"""Fields of a project that would look empty only because they were not fetched."""


class _AsAccount(StandIn):
    """Linear knows every caller as the connected account."""

    def __init__(self, db: Database, caller: Caller, connection: Connection) -> None:
        super().__init__(db, Caller(caller.actor, caller.role), times.now(connection.clock))
        self._account = connection.account

    def as_user(self) -> User:
        account = self._account
        return User(id=account.user_id, name=account.name, display_name=account.display_name)


def call(host: Host, place: Place, tool: Tool) -> Any:
    SUPPORT.admit(tool)
    if place.convention and place.convention.linear:
        scoping.apply(place.convention.linear, tool)
    with closing(Connection(host)) as connection:
        try:
            return _Call(connection, host.caller, copy(tool), afresh=False).run()
        except Stale:
            return _Call(connection, host.caller, tool, afresh=True).run()


class _Call:
    def __init__(self, connection: Connection, caller: Caller, tool: Tool, *, afresh: bool) -> None:
        self.connection, self.caller, self.tool, self.afresh = connection, caller, tool, afresh
        self.is_fresh = True

    def run(self) -> Any:
        try:
            if isinstance(self.tool, ListIssues | SearchIssues):
                return self._list(self.tool)
            with closing(Sqlite(None)) as db, db.writing():
                migrations.create_record_tables(db)
                return self._answer(self._workspace(db))
        except Refusal as refusal:
            # The name may be one that Linear got in the last minute.
            is_a_name = re.match("no (?!issue)", refusal.detail)
            if is_a_name and not self.is_fresh and not self.connection.has_mutated:
                raise Stale from None
            raise

    def _workspace(self, db: Database) -> Workspace:
        directory, self.is_fresh = self.connection.directory(afresh=self.afresh)
        workspace = Workspace(self.connection.linear, directory, db, is_fresh=self.is_fresh)
        workspace.furnish()
        return workspace

    def _tx(self, db: Database) -> StandIn:
        return _AsAccount(db, self.caller, self.connection)

    def _list(self, tool: listing.Listing) -> Json:
        if unfit := [f for f, _ in listing.terms_of(tool) if f in ("cycle", "stage")]:
            raise SUPPORT.refusal(f"the filter `{unfit[0]}:`", "use `cycle` or `state`")
        if "documents" in (tool.fields or ()):
            raise SUPPORT.refusal("the field `documents` of a list", "use list_documents")

        def fill(db: Database) -> None:
            workspace, asked = self._workspace(db), copy(tool)
            if tool.cycle is not UNSET:
                team_id = lookup.team(self._tx(db), tool.team).id if tool.team else None
                asked.cycle = planning.cycle(workspace, team_id, tool.cycle).id
            listing.scan(workspace, self._tx(db), asked)
            settings.write(
                db, "resolved", {"cycle": asked.cycle or "", "parent_id": asked.parent_id or ""}
            )

        resuming, _, position = (tool.cursor or "").partition(".")
        if resuming and not position:
            raise snapshots.expired()
        shared = self.connection.snapshots.listing(listing.question(tool), fill, resuming or None)
        with shared as (db, snapshot_id):
            asked = copy(tool)
            asked.cursor = position or UNSET
            for field, resolved in settings.read(db, "resolved", dict[str, str], {}).items():
                setattr(asked, field, resolved or UNSET)
            tx = self._tx(db)
            page: Json = self._presented(tx, tx.run(asked))
        if "cursor" in page:
            page["cursor"] = f"{snapshot_id}.{page['cursor']}"
        return page | {"providerRequests": self.connection.linear.requests}

    def _answer(self, workspace: Workspace) -> Any:
        tool, db = self.tool, workspace.db
        match tool:
            case ListCycles():
                return planning.list_cycles(workspace, self._tx(db), tool)
            case ListReleases():
                return planning.list_releases(workspace, self._tx(db), tool)
            case GetRelease():
                return planning.get_release(workspace, tool)
        issue = needs.fetch(workspace, self._tx(db), tool)
        self._narrow_names(workspace, issue)
        if not isinstance(tool, Write):
            tx = self._tx(db)
            return self._presented(tx, tx.run(tool))
        saved = writing.write(self.connection, workspace, self._tx(db), tool)
        if saved is None:
            return {"id": tool.given()["id"], "success": True}
        tx = self._tx(db)
        return self._presented(tx, _viewer(tool).view(tx, saved))

    def _narrow_names(self, workspace: Workspace, issue: Issue | None) -> None:
        tool, tx = self.tool, self._tx(workspace.db)
        name, given = tool.tool_name(), tool.given()
        is_new = name in ("save_issue", "save_project") and "id" not in given
        teams = [team for team in tx.find(Team) if not team.archived_at]
        if is_new and not given.keys() & {"team", "addTeams", "setTeams"}:
            if len(teams) != 1:
                raise Refusal(f"name a team: {', '.join(sorted(team.key for team in teams))}")
            named = {"team": teams[0].id} if name == "save_issue" else {"add_teams": [teams[0].id]}
            references.fill_in(tool, **named)
        team = tool.given().get("team", issue and issue.team_id)
        if team and (name == "save_issue" or "issue_status" in name):
            workspace.keep_to_team(lookup.team(tx, team).id)
        workspace.drop_archived_statuses()

    def _presented(self, tx: StandIn, result: Any) -> Any:
        def address(record_id: str) -> str | None:
            found = (
                tx.get(k, record_id) for k in (Issue, Comment, Project, StatusUpdate, Document)
            )
            return next((each.source["url"] for each in found if each and each.source), None)

        name = self.tool.tool_name()
        if name in ("get_project", "save_project"):
            _drop(result, _NOT_READ)
        for project in result["projects"] if name == "list_projects" else ():
            _drop(project, _NOT_READ + _NOT_LISTED)
            if not self.tool.given()["includeMilestones"] and "fields" not in self.tool.given():
                _drop(project, ("milestones",))
        return with_addresses(result, address)


def _viewer(tool: Write) -> Saves:
    if isinstance(tool, Saves):
        return tool
    return (
        comments.SaveComment(body="") if "comment" in tool.tool_name() else labels.SaveIssueLabel()
    )


def _drop(view: Json, fields: tuple[str, ...]) -> None:
    for field in fields:
        view.pop(field, None)
