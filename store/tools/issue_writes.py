"""Creating and editing issues."""

from copy import copy
from typing import Annotated

from msgspec import UNSET, Meta

from store.model import limits, times
from store.model.actors import Actor
from store.model.records import Issue, IssueStatus, Label, Link, Milestone, Project, User
from store.model.refusals import Forbidden, Refusal
from store.model.shape import Json
from store.model.workflow import Event
from store.tools import cycle_rules, delivery, issue_views, lookup, relations, views
from store.tools.context import Tx
from store.tools.defaults import LOCAL_TEAM
from store.tools.issue_views import name_of
from store.tools.patch import Patch, revised
from store.tools.saving import Saves, same_names, with_links
from store.tools.tool import (
    WRITERS,
    Amount,
    Opt,
    Priority,
    Ref,
    Refs,
    Text,
    Title,
    assign,
    forbid,
    one_line,
    require,
    whole,
)

Links = Annotated[list[Link], Meta(max_length=limits.LIST_ITEMS)]

OPEN_TO_OUTSIDERS = {"title", "description", "team", "project", "links", "newId", "idempotencyKey"}


class SaveIssue(Saves, kw_only=True):
    """Create an issue, or with `id` change the fields given. Priority: 1 urgent to 4 low, 0 none.

    `patch` edits part of the description. Only the owner completes an issue or moves it back.
    """

    roles = WRITERS | {"external"}
    stored_as = same_names(
        "title", "description", "priority", "labels", "dueDate", "estimate", "parentId"
    ) | {
        "duplicateOf": "duplicateOf",
        "state": "statusId",
        "team": "teamId",
        "project": "projectId",
        "assignee": "assigneeId",
        "milestone": "milestoneId",
        "cycle": "cycleId",
    }

    title: Opt[Title] = UNSET
    description: Opt[Text] = UNSET
    patch: Opt[Patch] = UNSET
    team: Opt[Ref] = UNSET
    state: Opt[Ref] = UNSET
    priority: Opt[Priority] = UNSET
    project: Opt[Ref | None] = UNSET
    milestone: Opt[Ref | None] = UNSET
    cycle: Opt[Ref | int | None] = UNSET
    assignee: Opt[Ref | None] = UNSET
    parent_id: Opt[Ref | None] = UNSET
    duplicate_of: Opt[Ref | None] = UNSET
    due_date: Opt[Ref | None] = UNSET
    estimate: Opt[Amount | None] = UNSET
    labels: Opt[Refs] = UNSET
    add_labels: Opt[Refs] = UNSET
    remove_labels: Opt[Refs] = UNSET
    blocks: Opt[Refs] = UNSET
    blocked_by: Opt[Refs] = UNSET
    related_to: Opt[Refs] = UNSET
    remove_blocks: Opt[Refs] = UNSET
    remove_blocked_by: Opt[Refs] = UNSET
    remove_related_to: Opt[Refs] = UNSET
    links: Opt[Links] = UNSET
    if_bundle: Opt[Ref | None] = UNSET

    def run(self, tx: Tx) -> Json:
        if tx.caller.role == "external" and (more := self.given().keys() - OPEN_TO_OUTSIDERS):
            beyond = "change one" if self.id else f"set `{min(more)}`"
            raise Forbidden(f"an external caller may file an issue, but not {beyond}")
        if self.labels is not UNSET:
            forbid(self, "with `labels`", "addLabels", "removeLabels")
        return super().run(tx)

    def existing(self, tx: Tx, reference: str) -> Issue:
        return lookup.issue(tx, reference)

    def view(self, tx: Tx, record: Issue) -> Json:
        return issue_views.add_relations(tx, record, issue_views.full(tx, record))

    def create(self, tx: Tx) -> Issue:
        require(self, "a new issue", "title")
        forbid(self, "without `id`", "removeLabels", "ifBundle")
        project = None if self.project is None else lookup.project_or_own(tx, self.project)
        team = lookup.team(tx, self.team) if self.team else lookup.default_team(tx, project)
        status = delivery.opening_status(tx, self.state)
        prefix = LOCAL_TEAM if team.key == LOCAL_TEAM else f"{LOCAL_TEAM}-{team.key}"
        issue = Issue(
            id=tx.new_id(self.new_id),
            identifier=tx.new_identifier(prefix, Issue),
            title="",
            team_id=team.id,
            project_id=project.id if project else None,
            status_id=status.id,
            status_type=status.type,
            stage=status.stage or "reported",
            creator_id=tx.me().id,
        )
        self._apply(tx, issue)
        issue.description = views.marked_if_untrusted(tx, issue.description)
        delivery.note_dates(tx, issue)
        tx.save(issue)
        tx.emit(issue, "created", status=status.name)
        cycle_rules.record_move(tx, issue, left=None)
        delivery.ask_for_check_if_landed(tx, issue)
        return issue

    def update(self, tx: Tx, record: Issue) -> None:
        if self.team:
            forbid(self, "while changing `team`", "addLabels", "removeLabels")
            record.team_id = lookup.team(tx, self.team).id
        before = copy(record)
        self._apply(tx, record)
        if self.state:
            status = lookup.status(tx, IssueStatus, self.state)
            if status.type == "duplicate" and not (before.duplicate_of and record.duplicate_of):
                raise Refusal(f"save `duplicateOf` first, then set the state to {status.name}")
            delivery.set_status(tx, record, status, seen_bundle=self.if_bundle)
        else:
            forbid(self, "without `state`", "ifBundle")
        if record.status_type == "duplicate" and before.duplicate_of and not record.duplicate_of:
            raise Refusal("a duplicate needs its `duplicateOf`; give another `state` in this call")
        tx.save(record)
        record_edits(tx, before, record)
        cycle_rules.record_move(tx, record, left=before.cycle_id)

    def _apply(self, tx: Tx, issue: Issue) -> None:
        if self.title:
            issue.title = one_line("title", self.title)
        issue.description = revised(issue.description, self.description, self.patch)
        issue.links = with_links(issue.links, self.links)
        assign(issue, self, "priority")
        if self.estimate is not UNSET:
            issue.estimate = None if self.estimate is None else whole(self.estimate)
        if self.due_date is not UNSET:
            issue.due_date = self.due_date and times.calendar_date("dueDate", self.due_date)
        if self.assignee is not UNSET:
            named = self.assignee if self.assignee != "null" else None
            issue.assignee_id = lookup.assignable_user(tx, named).id if named else None
        self._place(tx, issue)
        self._label(tx, issue)
        self._relate(tx, issue)

    def _place(self, tx: Tx, issue: Issue) -> None:
        if self.project is not UNSET:
            project_id = lookup.project(tx, self.project).id if self.project else None
            if project_id != issue.project_id:
                issue.project_id, issue.milestone_id, issue.cycle_id = project_id, None, None
        if self.milestone:
            project = _project_for("a milestone", tx, issue)
            issue.milestone_id = lookup.milestone(tx, project, self.milestone).id
        elif self.milestone is None:
            issue.milestone_id = None
        if self.cycle is not UNSET:
            cycle_rules.require_planner(tx)
            issue.cycle_id = None
            if self.cycle is not None:
                project = _project_for("a cycle", tx, issue)
                issue.cycle_id = cycle_rules.joinable(tx, self.cycle, project).id

    def _label(self, tx: Tx, issue: Issue) -> None:
        added = [lookup.label(tx, name) for name in self.labels or self.add_labels or ()]
        if group := next((label for label in added if label.is_group), None):
            raise Refusal(f"`{group.name}` is a group of labels; use one of the labels in it")
        removed = {
            name if name in issue.labels else lookup.label(tx, name).name
            for name in self.remove_labels or ()
        }
        kept = issue.labels if self.labels is UNSET else []
        wanted = dict.fromkeys([*kept, *(label.name for label in added)])
        issue.labels = [name for name in wanted if name not in removed]
        for label in added:
            _refuse_rival_labels(tx, issue, label)

    def _relate(self, tx: Tx, issue: Issue) -> None:
        if self.parent_id is not UNSET:
            relations.set_parent(tx, issue, self.parent_id)
        if self.duplicate_of is not UNSET:
            original = self.duplicate_of and relations.another(tx, issue, self.duplicate_of).id
            issue.duplicate_of = original
        # Removals go first, so that one call can turn a blocker around.
        for relation in relations.INVERSE:
            for reference in getattr(self, f"remove_{relation}") or ():
                relations.remove(tx, issue, relation, reference)
        for relation in relations.INVERSE:
            for reference in getattr(self, relation) or ():
                relations.add(tx, issue, relation, reference)

    def setter_of(self, tx: Tx, record: Issue, argument: str) -> Actor | None:
        history = "issue_id = ? AND type IN ('edit', ?) ORDER BY seq DESC"
        for event in tx.find(Event, history, record.id, argument):
            if argument in (event.type, event.field):
                return event.actor
        return record.updated_by_actor if record.source else record.created_by_actor


def _project_for(purpose: str, tx: Tx, issue: Issue) -> Project:
    if project := tx.get(Project, issue.project_id):
        return project
    raise Refusal(f"{purpose} belongs to a project; give the issue a `project` too")


def _refuse_rival_labels(tx: Tx, issue: Issue, label: Label) -> None:
    group = tx.get(Label, label.parent_id)
    if not group or group.multi_select or label.name not in issue.labels:
        return
    for name in issue.labels:
        if name != label.name and lookup.label(tx, name).parent_id == group.id:
            raise Refusal(f"an issue takes one `{group.name}` label; remove `{name}` in this call")


def record_edits(tx: Tx, before: Issue, after: Issue) -> None:
    """An event for each value replaced, so that nothing anyone wrote is ever out of reach."""
    if before.priority != after.priority:
        tx.emit(after, "priority", from_=str(before.priority), to=str(after.priority))
    if before.description != after.description:
        tx.emit(after, "edit", field="description", body=before.description)
    for argument, field in _EDITED_FIELDS.items():
        old, new = getattr(before, field), getattr(after, field)
        if old != new:
            shown = {"from_": _in_words(tx, field, old), "to": _in_words(tx, field, new)}
            tx.emit(after, "edit", field=argument, **shown)


_EDITED_FIELDS = {
    "title": "title",
    "labels": "labels",
    "assignee": "assignee_id",
    "project": "project_id",
    "milestone": "milestone_id",
    "parentId": "parent_id",
    "duplicateOf": "duplicate_of",
    "dueDate": "due_date",
    "estimate": "estimate",
}
_NAMED_KINDS = {"assignee_id": User, "project_id": Project, "milestone_id": Milestone}


def _in_words(tx: Tx, field: str, value: object) -> str | None:
    if isinstance(value, list):
        return ", ".join(value) or None
    if isinstance(value, str) and field in _NAMED_KINDS:
        return name_of(tx, _NAMED_KINDS[field], value)
    if isinstance(value, str) and field in ("parent_id", "duplicate_of"):
        other = tx.get(Issue, value)
        return other.identifier if other else value
    return None if value is None else str(value)
