"""A project's status updates and milestones."""

from typing import Literal

from msgspec import UNSET

from store.db.database import Sql
from store.model import times
from store.model.records import Health, Milestone, Project, StatusUpdate, User
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.tools import lookup, views
from store.tools.context import OWNER_USER_ID, Tx
from store.tools.issue_views import name_of
from store.tools.paging import Dated, Ordered
from store.tools.saving import Saves, same_names
from store.tools.tool import Name, Opt, Ref, Text, Tool, assign, filled, forbid, one_line, require


class GetStatusUpdates(Dated, kw_only=True):
    """List projects' status updates, newest first, or read one by `id`."""

    type: Literal["project"]
    id: Opt[Ref] = UNSET
    project: Opt[Ref] = UNSET
    user: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        if self.id:
            forbid(self, "with `id`", "user", "cursor", "createdAt", "updatedAt")
            update = lookup.by_id(tx, StatusUpdate, self.id)
            if self.project and lookup.project(tx, self.project).id != update.project_id:
                raise Refusal("that status update is another project's; leave `project` out")
            return status_update_view(tx, update)
        tests = self.date_tests(tx)
        if self.project:
            tests.append(Sql("home = ?", (lookup.project(tx, self.project).id,)))
        if self.user:
            tests.append(Sql("user_id = ?", (lookup.user(tx, self.user).id,)))
        return self.page_newest_first(
            tx, "statusUpdates", StatusUpdate, tests, self.time, lambda u: status_update_view(tx, u)
        )


class SaveStatusUpdate(Saves, kw_only=True):
    """Post an update on a project's health, or with `id` edit one."""

    stored_as = same_names("body", "health")

    type: Literal["project"]
    project: Opt[Ref] = UNSET
    body: Opt[Text] = UNSET
    health: Opt[Health] = UNSET
    is_diff_hidden: Opt[bool] = UNSET

    def existing(self, tx: Tx, reference: str) -> StatusUpdate:
        update = lookup.by_id(tx, StatusUpdate, reference)
        if update.user_id == OWNER_USER_ID and not tx.actor.speaks_for_owner:
            # It would still read as the owner's.
            raise Refusal("only the owner edits the owner's status update; post a new one instead")
        return update

    def view(self, tx: Tx, record: StatusUpdate) -> Json:
        return status_update_view(tx, record)

    def create(self, tx: Tx) -> StatusUpdate:
        require(self, "a new status update", "project", "body")
        project_id = lookup.project(tx, str(self.project)).id
        update = StatusUpdate(
            id=tx.new_id(self.new_id), project_id=project_id, body="", user_id=tx.me().id
        )
        self.update(tx, update)
        return update

    def update(self, tx: Tx, record: StatusUpdate) -> None:
        if self.project and lookup.project(tx, self.project).id != record.project_id:
            raise Refusal("a status update stays with its project; post a new one there")
        assign(record, self, "body", "health", "is_diff_hidden")
        filled("body", record.body)
        tx.save(record)


class ListMilestones(Ordered, kw_only=True):
    """List a project's milestones."""

    project: Ref

    def run(self, tx: Tx) -> Json:
        every = milestones_of(tx, lookup.project(tx, self.project))
        return self.page_of_all("milestones", every, self.newest, as_json)


class GetMilestone(Tool, kw_only=True):
    """Read one milestone: by `project` and a name or UUID in `query`, or by `id` alone."""

    project: Opt[Ref] = UNSET
    query: Opt[Ref] = UNSET
    id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        if self.id:
            forbid(self, "with `id`", "query")
        if self.id and not self.project:
            return as_json(lookup.by_id(tx, Milestone, self.id))
        require(self, "a milestone", "project", "id" if self.id else "query")
        project = lookup.project(tx, str(self.project))
        return as_json(lookup.milestone(tx, project, str(self.id or self.query)))


class SaveMilestone(Saves, kw_only=True):
    """Add a milestone to a project, or with `id` (its name or UUID) change one."""

    stored_as = same_names("name", "description", "targetDate")

    project: Ref
    name: Opt[Name] = UNSET
    description: Opt[Text] = UNSET
    target_date: Opt[Ref | None] = UNSET

    def existing(self, tx: Tx, reference: str) -> Milestone:
        return lookup.milestone(tx, lookup.project(tx, self.project), reference)

    def create(self, tx: Tx) -> Milestone:
        require(self, "a new milestone", "name")
        project = lookup.project(tx, self.project)
        last = max((each.sort_order for each in milestones_of(tx, project)), default=0)
        milestone = Milestone(
            id=tx.new_id(self.new_id), project_id=project.id, name="", sort_order=last + 1
        )
        self.update(tx, milestone)
        return milestone

    def update(self, tx: Tx, record: Milestone) -> None:
        if self.name:
            record.name = one_line("name", self.name)
        assign(record, self, "description")
        if (target := self.target_date) is not UNSET:
            record.target_date = target and times.calendar_date("targetDate", target)
        tx.save(record)


def milestones_of(tx: Tx, project: Project) -> list[Milestone]:
    every = tx.find(Milestone, "home = ?", project.id)
    return sorted(every, key=lambda each: (each.sort_order, each.id))


def status_update_view(tx: Tx, update: StatusUpdate) -> Json:
    return as_json(update) | {
        "user": views.user(tx.get(User, update.user_id)),
        "project": {"id": update.project_id, "name": name_of(tx, Project, update.project_id)},
        "url": views.url(update),
    }
