"""What a new store starts with."""

from store.db.records import Records
from store.model.actors import OWNER
from store.model.ids import derived_id
from store.model.records import Authored, Category, IssueStatus, ProjectStatus, Stage, Team
from store.tools.context import user_of

LOCAL_TEAM = "LOCAL"

ISSUE_STATUSES: tuple[tuple[str, Category, Stage | None], ...] = (
    ("Backlog", "backlog", None),
    ("Todo", "unstarted", None),
    ("In Progress", "started", "accepted"),
    ("In Review", "started", "landed"),
    ("Delivered", "started", "delivered"),
    ("Done", "completed", "owner-verified"),
    ("Canceled", "canceled", None),
    ("Duplicate", "duplicate", None),
)

PROJECT_STATUSES = (
    ("Backlog", "backlog"),
    ("Planned", "planned"),
    ("In Progress", "started"),
    ("Completed", "completed"),
    ("Canceled", "canceled"),
)


def install(records: Records, team_id: str, now: str) -> None:
    defaults: list[Authored] = [Team(id=team_id, name="Local", key=LOCAL_TEAM), user_of(OWNER)]
    defaults += [
        IssueStatus(id=derived_id("status", name), name=name, type=type, stage=stage, position=n)
        for n, (name, type, stage) in enumerate(ISSUE_STATUSES)
    ]
    defaults += [
        ProjectStatus(id=derived_id("project status", name), name=name, type=type, position=n)
        for n, (name, type) in enumerate(PROJECT_STATUSES)
    ]
    for record in defaults:
        record.created_at = record.updated_at = now
    records.add(*defaults)
