"""The fake's data: plain records that name each other by flat ids, such as `stateId`."""

import random
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from store.model import times

STATES = {
    "Triage": "triage",
    "Backlog": "backlog",
    "Todo": "unstarted",
    "In Progress": "started",
    "In Review": "started",
    "Done": "completed",
    "Canceled": "canceled",
    "Duplicate": "duplicate",
}
PROJECT_STATUSES = {"Backlog": "backlog", "Planned": "planned", "In Progress": "started"}
SITE = "https://linear.app/acme"

DEFAULTS = {
    "User": {"app": False, "active": True},
    "WorkflowState": {"color": "#888888", "position": 0},
    "IssueLabel": {"color": "#5e6ad2", "isGroup": False},
    "Project": {"description": "", "priority": 0, "color": "#bec2c8"},
    "ProjectMilestone": {"sortOrder": 0},
    "ProjectUpdate": {"health": "onTrack", "isDiffHidden": False},
    "Document": {"sortOrder": 0},
    "Issue": {"priority": 0, "labelIds": [], "previousIdentifiers": []},
    "Attachment": {"metadata": {}},
}

WEBHOOK_CHILDREN = {
    "issue": ("Issue", "identifier title url"),
    "state": ("WorkflowState", "name type"),
    "status": ("ProjectStatus", "name type"),
    "project": ("Project", "name url"),
    "comment": ("Comment", "body issueId userId"),
    "user": ("User", "name email"),
}


class Workspace:
    """It starts with the team ENG, its states, the app whose key it takes, and two people."""

    def __init__(self):
        self.tables = defaultdict(dict)
        self.moment = datetime(2026, 1, 5, 9, 0, tzinfo=UTC)
        self._random = random.Random(7)
        self._numbers = defaultdict(int)
        self.organization = self.add("Organization", name="Acme", urlKey="acme")
        self.viewer = self.user("Muster", app=True)
        self.ada, self.grace = self.user("Ada"), self.user("Grace")
        self.team = self.add("Team", name="Engineering", key="ENG")
        self.states = {
            name: self.add("WorkflowState", name=name, type=kind, position=n, team=self.team)
            for n, (name, kind) in enumerate(STATES.items())
        }
        self.project_statuses = {
            name: self.add("ProjectStatus", name=name, type=kind, position=n)
            for n, (name, kind) in enumerate(PROJECT_STATUSES.items())
        }

    def new_id(self):
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def tick(self):
        self.moment += timedelta(seconds=1)
        return times.stamp(self.moment)

    def add(self, kind, /, **fields):
        """A record given as a value is stored by id: `team=eng` becomes `teamId`."""
        now, record_id = self.tick(), fields.pop("id", None) or self.new_id()
        record = {"__typename": kind, "id": record_id, "createdAt": now, "updatedAt": now}
        record |= {"slugId": record_id[-12:], "url": f"{SITE}/{kind.lower()}/{record_id}"}
        record |= DEFAULTS.get(kind, {}) | _flat(fields)
        self.tables[_table(kind)][record_id] = record
        return record

    def edit(self, record, /, **fields):
        """Change a record, and return the old values as a webhook's `updatedFrom` has them."""
        fields = _flat(fields) | {"updatedAt": self.tick()}
        before = {name: record.get(name) for name in fields}
        record.update(fields)
        return before

    def remove(self, record):
        del self.tables[_table(record["__typename"])][record["id"]]

    def all(self, kind):
        return list(self.tables[kind].values())

    def get(self, kind, reference):
        """By id, or by the other names that Linear's own lookups take."""
        table = self.tables[kind]
        others = ("identifier", "key", "slugId")
        named = (each for each in table.values() if reference in map(each.get, others))
        return table.get(reference) or (next(named, None) if reference else None)

    def user(self, name, **fields):
        handle = name.lower()
        own = {"displayName": handle, "email": f"{handle}@acme.test"}
        return self.add("User", name=name, url=f"{SITE}/profiles/{handle}", **own | fields)

    def project(self, name, **fields):
        status = self.project_statuses["In Progress"]
        own = {"teamIds": [self.team["id"]], "statusId": status["id"]}
        return self.add("Project", name=name, **own | _flat(fields))

    def issue(self, title, **fields):
        own = _flat({"team": self.team, "state": self.states["Todo"], "creator": self.ada})
        fields = own | _flat(fields)
        key = self.get("Team", fields["teamId"])["key"]
        number = self._numbers[key] = self._numbers[key] + 1
        named = {"identifier": f"{key}-{number}", "url": f"{SITE}/issue/{key}-{number}"}
        return self.add("Issue", title=title, number=number, **named | fields)

    def hook(self, action, record, *, by=None, updated_from=None, **more):
        """The webhook that tells of a record as it is now, less its timestamp."""
        actor = by or self.ada
        data = {name: value for name, value in record.items() if name != "__typename"}
        for name, (kind, fields) in WEBHOOK_CHILDREN.items():
            if child := self.tables[kind].get(data.get(f"{name}Id")):
                data[name] = {field: child.get(field) for field in ("id", *fields.split())}
        return {
            "action": action,
            "type": record["__typename"],
            "actor": {"type": "user"} | {name: actor[name] for name in ("id", "name", "email")},
            "data": data,
            "createdAt": self.tick() if action == "remove" else record["updatedAt"],
            "url": record["url"],
            "organizationId": self.organization["id"],
            "webhookId": "one-subscription",
            **({"updatedFrom": updated_from} if updated_from else {}),
            **more,
        }

    def change(self, record, *, by=None, **fields):
        """Edit a record, and return the webhook for that."""
        return self.hook("update", record, by=by, updated_from=self.edit(record, **fields))

    def comment(self, body, **fields):
        return self.add("Comment", body=body, **{"userId": self.ada["id"]} | _flat(fields))


def _table(kind):
    return "Notification" if kind.endswith("Notification") else kind


def _flat(fields):
    return dict(
        (f"{name}Id", value["id"])
        if isinstance(value, dict) and "__typename" in value
        else (name, value)
        for name, value in fields.items()
    )
