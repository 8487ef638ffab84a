"""Projects."""

import re
from typing import Annotated

from msgspec import UNSET, Meta

from store.model import times
from store.model.records import (
    Document,
    Project,
    ProjectStatus,
    StatusUpdate,
    Team,
    User,
    urgency,
)
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.tools import cycle_rules, lookup, views
from store.tools.context import Tx
from store.tools.issue_writes import Links
from store.tools.paging import Dated, is_part_of
from store.tools.patch import Patch, revised
from store.tools.project_notes import milestones_of, status_update_view
from store.tools.saving import Saves, same_names, with_links
from store.tools.tool import (
    Name,
    Opt,
    Priority,
    Query,
    Ref,
    Refs,
    Text,
    Tool,
    assign,
    forbid,
    one_line,
    require,
)

FIELDS = {
    *Project.__struct_encode_fields__,
    *("uuid", "status", "state", "statusType", "teams", "leadTeam", "lead", "url"),
    *("members", "milestones", "resources", "latestStatusUpdate"),
    # Linear's fields for features that Muster lacks. They are null here.
    *("trashed", "startedAt", "completedAt", "canceledAt", "sortOrder", "initiatives"),
    *("startDateResolution", "targetDateResolution"),
}


class GetProject(Tool, kw_only=True):
    """Read one project by name, slug, key or UUID."""

    query: Ref
    include_milestones: bool = False
    include_members: bool = False
    include_resources: bool = False
    include_customer_needs: bool = False
    customer_needs_limit: Opt[Annotated[int, Meta(ge=1, le=50)]] = UNSET
    customer_needs_cursor: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        view = project_view(tx, lookup.project(tx, self.query), members=self.include_members)
        return view | ({"customerNeeds": []} if self.include_customer_needs else {})


class ListProjects(Dated, kw_only=True):
    """List projects, most urgent first."""

    limit: Annotated[int, Meta(ge=1, le=50)] = 50
    query: Opt[Query] = UNSET
    state: Opt[Ref] = UNSET
    team: Opt[Ref] = UNSET
    include_sub_teams: bool = False  # Teams do not nest, so either value gives the same.
    member: Opt[Ref] = UNSET
    label: Opt[Ref] = UNSET
    fields: Opt[Refs] = UNSET
    include_milestones: bool = False
    include_members: bool = False

    def run(self, tx: Tx) -> Json:
        status = lookup.status(tx, ProjectStatus, self.state) if self.state else None
        team = lookup.team(tx, self.team) if self.team else None
        member = lookup.user(tx, self.member) if self.member else None
        found = [
            project
            for project in self.within_dates(tx, tx.find(Project))
            if is_part_of(self.query, project.name, project.summary, project.identifier)
            if not status or project.status_id == status.id
            if not team or team.id in project.team_ids
            if not self.label or self.label in project.labels
            if not member or member.id in _member_ids(tx, project)
        ]

        def view(project: Project) -> Json:
            members = self.include_members or "members" in (self.fields or ())
            shown = project_view(tx, project, members=members)
            return (
                views.only(shown, self.fields, FIELDS, "id", "identifier") if self.fields else shown
            )

        return self.page_of_all(
            "projects", found, lambda each: (str(urgency(each.priority)), *self.newest(each)), view
        )


class SaveProject(Saves, kw_only=True):
    """Create a project, or with `id` change the fields given."""

    stored_as = same_names(
        *("name", "summary", "description", "priority", "labels", "startDate", "targetDate"),
        *("cycleDays", "icon", "color"),
    ) | {"state": "statusId", "lead": "leadId", "leadTeam": "leadTeamId", "setTeams": "teamIds"}

    name: Opt[Name] = UNSET
    summary: Opt[Annotated[str, Meta(max_length=255)]] = UNSET
    description: Opt[Text] = UNSET
    patch: Opt[Patch] = UNSET
    state: Opt[Ref] = UNSET
    priority: Opt[Priority] = UNSET
    add_teams: Opt[Refs] = UNSET
    remove_teams: Opt[Refs] = UNSET
    set_teams: Opt[Refs] = UNSET
    lead_team: Opt[Ref] = UNSET
    labels: Opt[Refs] = UNSET
    lead: Opt[Ref | None] = UNSET
    start_date: Opt[Ref | None] = UNSET
    target_date: Opt[Ref | None] = UNSET
    links: Opt[Links] = UNSET
    cycle_days: Opt[Annotated[int, Meta(ge=1, le=56)]] = UNSET
    icon: Opt[Name] = UNSET
    color: Opt[Name] = UNSET

    def existing(self, tx: Tx, reference: str) -> Project:
        return lookup.project(tx, reference)

    def view(self, tx: Tx, record: Project) -> Json:
        return project_view(tx, record, members=False)

    def create(self, tx: Tx) -> Project:
        require(self, "a new project", "name")
        project = new_project(tx, one_line("name", str(self.name)), tx.new_id(self.new_id))
        if not self.add_teams and not self.set_teams:
            project.team_ids = [lookup.default_team(tx).id]
        self.update(tx, project)
        return project

    def update(self, tx: Tx, record: Project) -> None:
        if self.name:
            record.name = one_line("name", self.name)
        record.description = revised(record.description, self.description, self.patch)
        record.links = with_links(record.links, self.links)
        assign(record, self, "summary", "priority", "cycle_days", "icon", "color")
        if self.state:
            record.status_id = lookup.status(tx, ProjectStatus, self.state).id
        if self.labels is not UNSET:
            record.labels = list(dict.fromkeys(self.labels))
        if self.lead is not UNSET:
            record.lead_id = self.lead and lookup.assignable_user(tx, self.lead).id
        if (start := self.start_date) is not UNSET:
            record.start_date = start and times.calendar_date("startDate", start)
        if (target := self.target_date) is not UNSET:
            record.target_date = target and times.calendar_date("targetDate", target)
        self._set_teams(tx, record)
        tx.save(record)
        if self.cycle_days:
            cycle_rules.reschedule(tx, record)

    def _set_teams(self, tx: Tx, project: Project) -> None:
        if self.set_teams is not UNSET:
            forbid(self, "with `setTeams`", "addTeams", "removeTeams")
            project.team_ids = []
        added = [lookup.team(tx, name).id for name in self.set_teams or self.add_teams or ()]
        if self.lead_team:
            project.lead_team_id = lookup.team(tx, self.lead_team).id
            added.append(project.lead_team_id)
        removed = {lookup.team(tx, name).id for name in self.remove_teams or ()}
        project.team_ids = [i for i in dict.fromkeys(project.team_ids + added) if i not in removed]
        if not project.team_ids:
            raise Refusal("a project needs a team; add another before removing the last")
        if project.lead_team_id not in project.team_ids:
            project.lead_team_id = project.team_ids[0]


def new_project(tx: Tx, name: str, project_id: str) -> Project:
    """Numbered but not saved."""
    identifier = tx.new_identifier("P-LOCAL", Project)
    return Project(
        id=project_id,
        identifier=identifier,
        slug="-".join([*re.findall(r"\w+", name.lower()), identifier.rpartition("-")[2]]),
        name=name,
        status_id=lookup.status(tx, ProjectStatus, "backlog").id,
    )


def project_view(tx: Tx, project: Project, *, members: bool) -> Json:
    """`members` includes every assignee, besides the lead."""
    status = lookup.by_id(tx, ProjectStatus, project.status_id)
    latest = tx.first(StatusUpdate, "home = ? ORDER BY created_at DESC", project.id)
    documents = tx.find(Document, "home = ? AND issue_id IS NULL ORDER BY created_at", project.id)
    people = _member_ids(tx, project) if members else [project.lead_id or ""]
    return as_json(project) | {
        "uuid": project.id,
        "status": status.name,
        "state": status.name,
        "statusType": status.type,
        "teams": [views.team(team) for team in tx.find_many(Team, project.team_ids)],
        "leadTeam": views.team(tx.get(Team, project.lead_team_id)),
        "lead": views.user(tx.get(User, project.lead_id)),
        "members": [views.user(user) for user in tx.find_many(User, people)],
        "milestones": [as_json(milestone) for milestone in milestones_of(tx, project)],
        "resources": {
            "links": [as_json(link) for link in project.links],
            "documents": [{"id": each.id, "title": each.title} for each in documents],
            "attachments": [],
        },
        "latestStatusUpdate": status_update_view(tx, latest) if latest else None,
        "url": views.url(project),
    }


def _member_ids(tx: Tx, project: Project) -> list[str]:
    assigned = """SELECT id FROM users WHERE EXISTS (
        SELECT 1 FROM issues WHERE home || assignee_id = ? || users.id AND assignee_id IS NOT NULL
    )"""
    ids = {user_id for (user_id,) in tx.db.execute(assigned, (project.id,))}
    return sorted(ids | ({project.lead_id} if project.lead_id else set()))
