"""An issue as callers see it: its stored fields, with the names that its references stand for."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from store.model import times
from store.model.records import (
    PRIORITY_LABELS,
    Document,
    Issue,
    IssueStatus,
    Milestone,
    Project,
    Team,
    User,
)
from store.model.refusals import unknown
from store.model.shape import Json, as_json
from store.model.workflow import Ask, Bundle, Event, Lease, Run
from store.tools import views
from store.tools.context import Tx

COMPACT = ("title", "state", "statusType", "priority", "labels", "assignee", "project", "updatedAt")
_RELATIONS = {"blocks": "blocks", "blockedBy": "blocked_by", "relatedTo": "related_to"}


def name_of(tx: Tx, kind: type[Any], record_id: str | None) -> str | None:
    record = tx.get(kind, record_id)
    return record.name if record else None


def current_bundle(tx: Tx, subject: Issue | Run) -> Bundle | None:
    return tx.first(Bundle, "subject_id = ? ORDER BY at DESC", subject.id)


def bundle_view(tx: Tx, subject: Issue | Run) -> Json | None:
    bundle = current_bundle(tx, subject)
    return as_json(bundle) if bundle else None


def live_lease(tx: Tx, issue: Issue) -> Lease | None:
    lease = tx.get(Lease, issue.id)
    return lease if lease and lease.is_live(tx.now) else None


def owner_asks(tx: Tx, issue_id: str, since: str = "", most: int = 2**31) -> list[Json]:
    """The latest, oldest first."""
    latest = "issue_id = ? AND created_at >= ? ORDER BY created_at DESC, id DESC LIMIT ?"
    return [
        {"eventId": ask.event_id, "issueId": issue_id, "requestId": ask.id, "status": ask.status}
        | ({"runId": ask.origin_run_id} if ask.origin_run_id else {})
        for ask in reversed(tx.find(Ask, latest, issue_id, since, most))
    ]


def duration_ms(tx: Tx, run: Run) -> int:
    return max(0, times.elapsed_ms(run.started_at, run.ended_at or tx.now))


def work(tx: Tx, issue: Issue) -> Json:
    runs = tx.find(Run, "issue_id = ?", issue.id)
    tokens = [run.tokens for run in runs if run.tokens is not None]
    costs = [run.cost_usd for run in runs if run.cost_usd is not None]
    return {
        "runs": len(runs),
        "activeRuns": sum(run.status == "active" for run in runs),
        "durationMs": sum(duration_ms(tx, run) for run in runs),
        "tokens": sum(tokens) if tokens else None,
        "costUsd": round(sum(costs), 6) if costs else None,
        "leased": live_lease(tx, issue) is not None,
    }


def add_relations(tx: Tx, issue: Issue, view: Json) -> Json:
    most = views.MOST_LISTED
    children = tx.find(Issue, "parent_id = ? ORDER BY created_at, key LIMIT ?", issue.id, most)
    view["parent"] = _one_entry(tx, issue, issue.parent_id)
    view["subIssues"] = [_entry(child) for child in children]
    view["relations"] = _relations(tx, issue, most)
    if len(children) == most:
        total = tx.db.value("SELECT count(*) FROM issues WHERE parent_id = ?", (issue.id,))
        views.cut(view, "subIssues", "list_issues with `parentId` pages through all", total)
    for name, field in _RELATIONS.items():
        views.cut(view["relations"], name, _ask_for("relations"), len(getattr(issue, field)))
    return view


def _relations(tx: Tx, issue: Issue, most: int | None = None) -> Json:
    lists = {n: _entries(tx, issue, getattr(issue, f)[:most]) for n, f in _RELATIONS.items()}
    return lists | {"duplicateOf": _one_entry(tx, issue, issue.duplicate_of)}


def _entries(tx: Tx, issue: Issue, ids: Sequence[str]) -> list[Json]:
    held = {each.id: each for each in tx.find_many(Issue, ids)}
    return [_entry(held[i]) if i in held else _outside_entry(issue, i) for i in ids]


def _one_entry(tx: Tx, issue: Issue, other_id: str | None) -> Json | None:
    return _entries(tx, issue, [other_id])[0] if other_id else None


def _ask_for(field: str) -> str:
    return f'get_issue with `fields: ["{field}"]` gives all'


def _entry(issue: Issue) -> Json:
    about = {"statusType": issue.status_type, "url": views.url(issue)}
    return {"id": issue.id} | views.named(issue) | about


def _outside_entry(issue: Issue, other_id: str) -> Json:
    key = issue.outside.get(other_id, other_id)
    return {"id": other_id, "identifier": key, "title": key, "external": True}


def _milestone(tx: Tx, issue: Issue) -> Json | None:
    milestone = tx.get(Milestone, issue.milestone_id)
    return {"id": milestone.id, "name": milestone.name} if milestone else None


def _lease(tx: Tx, issue: Issue) -> Json | None:
    lease = tx.get(Lease, issue.id)
    return {name: v for name, v in as_json(lease).items() if name != "id"} if lease else None


def _branch_name(tx: Tx, issue: Issue) -> str:
    return "-".join(re.findall("[a-z0-9]+", f"{issue.identifier} {issue.title}".lower()))[:60]


def _state_history(tx: Tx, issue: Issue) -> list[Json]:
    changes = tx.find(Event, "issue_id = ? AND type = 'state' ORDER BY seq", issue.id)
    return [{"at": change.at, "from": change.from_, "to": change.to} for change in changes]


def _documents(tx: Tx, issue: Issue) -> list[Json]:
    held = tx.find(Document, "issue_id = ? ORDER BY created_at, id", issue.id)
    return [{"id": document.id, "title": document.title} for document in held]


Derive = Callable[[Tx, Issue], Any]

_ALWAYS: dict[str, Derive] = {
    "uuid": lambda tx, issue: issue.id,
    "state": lambda tx, issue: name_of(tx, IssueStatus, issue.status_id),
    "status": lambda tx, issue: name_of(tx, IssueStatus, issue.status_id),
    "priorityLabel": lambda tx, issue: PRIORITY_LABELS[issue.priority],
    "team": lambda tx, issue: name_of(tx, Team, issue.team_id),
    "project": lambda tx, issue: name_of(tx, Project, issue.project_id),
    "assignee": lambda tx, issue: name_of(tx, User, issue.assignee_id),
    "createdBy": lambda tx, issue: name_of(tx, User, issue.creator_id),
    "createdById": lambda tx, issue: issue.creator_id,
    "url": lambda tx, issue: views.url(issue),
    "bundle": bundle_view,
}
_IF_SET: dict[str, Derive] = {"projectMilestone": _milestone, "lease": _lease}
_ON_REQUEST: dict[str, Derive] = {
    "gitBranchName": _branch_name,
    "stateHistory": _state_history,
    "documents": _documents,
    "attachments": lambda tx, issue: [as_json(link) for link in issue.links],
    "relations": _relations,
    "ownerAsks": lambda tx, issue: owner_asks(tx, issue.id),
    "releases": lambda tx, issue: [
        {"id": each.id, "version": each.version, "lane": each.lane, "date": each.date}
        for each in tx.releases_of(issue)
    ],
    "work": work,
    "customerNeeds": lambda tx, issue: [],
}
_DERIVED = _ALWAYS | _IF_SET | _ON_REQUEST
_STORED = dict(zip(Issue.__struct_encode_fields__, Issue.__struct_fields__, strict=True))

# Linear's fields for features that Muster lacks. They are null here, as they are there when unused.
_NEVER_SET = (
    *("startedTriageAt", "triagedAt", "triageIntel", "delegate", "delegateId", "slaType"),
    *("slaStartedAt", "slaMediumRiskAt", "slaHighRiskAt", "slaBreachesAt"),
)


def full(tx: Tx, issue: Issue) -> Json:
    view = views.base(issue) | {name: derive(tx, issue) for name, derive in _ALWAYS.items()}
    view |= {name: value for name, derive in _IF_SET.items() if (value := derive(tx, issue))}
    view["ownerAsks"] = owner_asks(tx, issue.id, most=views.MOST_LISTED)
    if len(view["ownerAsks"]) == views.MOST_LISTED:
        total = tx.db.value("SELECT count(*) FROM asks WHERE issue_id = ?", (issue.id,))
        views.cut(view, "ownerAsks", f"these are the latest, and {_ask_for('ownerAsks')}", total)
    for name in _RELATIONS:
        views.cut(view, name, _ask_for(name))
    return view


def check_fields(fields: Sequence[str]) -> None:
    for field in fields:
        if field not in _STORED and field not in _DERIVED and field not in _NEVER_SET:
            known = [*_STORED, *_DERIVED]
            raise unknown("field", field, known, f"use any of {', '.join(known)}")


def partial(tx: Tx, issue: Issue, fields: Sequence[str] = COMPACT) -> Json:
    """Only `fields`, so that a list pays for nothing else."""
    view: Json = {"id": issue.id, "identifier": issue.identifier}
    for field in fields:
        if derive := _DERIVED.get(field):
            view[field] = derive(tx, issue)
        elif field in ("links", "createdByActor", "updatedByActor"):
            view[field] = as_json(issue).get(field)
        else:
            view[field] = getattr(issue, _STORED[field]) if field in _STORED else None
    if issue.is_untrusted:
        view["untrusted"] = True
    return view
