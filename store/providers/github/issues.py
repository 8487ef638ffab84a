"""A GitHub issue as an item, and an item's edits as GitHub takes them."""

import re
from datetime import datetime

import msgspec

from store.model import times
from store.model.records import PRIORITY_LABELS
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers.standin.items import DEPENDS_ON, OWNER, Body, Item, Status, listed

TITLE_CHARS = 256
BODY_CHARS = 65_536

STATUS_LABELS: dict[Status, str] = {
    "in_progress": "status: in progress",
    "in_review": "status: in review",
}
PRIORITY_LABEL = {n: f"priority: {PRIORITY_LABELS[n].lower()}" for n in (1, 2, 3, 4)}

_STATUS_OF = {label: status for status, label in STATUS_LABELS.items()}
_PRIORITY_OF = {label: priority for priority, label in PRIORITY_LABEL.items()}
_UNDER_WAY = re.compile(r"(status: )?(doing|wip|in progress)")
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Account(msgspec.Struct):
    login: str


class RemoteLabel(msgspec.Struct):
    name: str
    id: int = 0
    color: str | None = None
    description: str | None = None


class RemoteIssue(msgspec.Struct):
    id: int
    number: int
    title: str
    state: str
    html_url: str
    repository_url: str
    created_at: datetime
    updated_at: datetime
    labels: list[RemoteLabel | str]
    body: str | None = None
    state_reason: str | None = None
    user: Account | None = None
    assignees: list[Account] | None = None
    author_association: str = "MEMBER"
    parent_issue_url: str | None = None
    pull_request: Json | None = None

    @property
    def key(self) -> str:
        return f"#{self.number}"

    @property
    def label_names(self) -> list[str]:
        return [label if isinstance(label, str) else label.name for label in self.labels]


def is_reserved(label: str) -> bool:
    return _plain(label) in _STATUS_OF or _plain(label) in _PRIORITY_OF


def item_of(issue: RemoteIssue) -> Item:
    body, names = Body.parse(issue.body or ""), [_plain(name) for name in issue.label_names]
    assigned = issue.assignees[0].login if issue.assignees else None
    return Item(
        key=issue.key,
        title=issue.title,
        description=body.description,
        status=_status(issue, names),
        priority=min((_PRIORITY_OF[name] for name in names if name in _PRIORITY_OF), default=0),
        labels=[name for name in issue.label_names if not is_reserved(name)],
        owner=body.leading.get(OWNER) or assigned,
        depends_on=[
            f"#{key}" if key.isdecimal() else key
            for key in listed(re.sub(r"(?<=\d)\s+(?=#)", ",", body.leading.get(DEPENDS_ON, "")))
        ],
        parent=_parent(issue),
        created_at=times.stamp(issue.created_at),
        updated_at=times.stamp(issue.updated_at),
        url=issue.html_url,
        author=issue.user.login if issue.user else None,
        by_outsider=issue.author_association not in _INSIDERS,
    )


def request_for(item: Item, fields: list[str], held: RemoteIssue | None) -> Json:
    """What to send so that these fields of the issue become the item's."""
    request: Json = {"title": item.title} if "title" in fields else {}
    if {"description", "owner", "depends_on"} & set(fields):
        request["body"] = _body(item, fields, held)
    if "owner" in fields and not item.owner and held and held.assignees:
        request["assignees"] = []
    had = held.label_names if held else []
    if (labels := _labels(item, fields, had)) != had:
        request["labels"] = labels
    if "status" in fields and held:
        request |= _state(item.status, held)
    for name, most in (("title", TITLE_CHARS), ("body", BODY_CHARS)):
        if len(request.get(name, "")) > most:
            argument = "description" if name == "body" else name
            raise Refusal(f"GitHub holds at most {most:,} characters of `{argument}`; shorten it")
    return request


def as_it_was(held: RemoteIssue, request: Json) -> Json:
    """The request that takes `request` back."""
    return {name: value for name, value in _fields(held).items() if name in request}


def not_taken(request: Json, issue: RemoteIssue) -> list[str]:
    """The fields of the request that the issue does not show."""

    def plain(value: object) -> object:
        if isinstance(value, list):
            return {name.lower() for name in value}
        return str(value or "").replace("\r\n", "\n").strip()

    shown = _fields(issue)
    return [name for name, value in request.items() if plain(value) != plain(shown[name])]


def _fields(issue: RemoteIssue) -> Json:
    return {
        "title": issue.title,
        "body": issue.body,
        "labels": issue.label_names,
        "assignees": [account.login for account in issue.assignees or ()],
        "state": issue.state,
        "state_reason": issue.state_reason,
    }


def _plain(label: str) -> str:
    return re.sub(r"\s*:\s*", ": ", label.strip().lower().replace("-", " ").replace("_", " "))


def _says_status(label: str) -> bool:
    return _plain(label) in _STATUS_OF or bool(_UNDER_WAY.fullmatch(_plain(label)))


def _status(issue: RemoteIssue, labels: list[str]) -> Status:
    if issue.state == "closed":
        return "canceled" if issue.state_reason in ("not_planned", "duplicate") else "done"
    if STATUS_LABELS["in_review"] in labels:
        return "in_review"
    return "in_progress" if any(_UNDER_WAY.fullmatch(label) for label in labels) else "todo"


def _parent(issue: RemoteIssue) -> str | None:
    if not issue.parent_issue_url:
        return None
    repository, _, number = issue.parent_issue_url.rpartition("/issues/")
    elsewhere = "" if repository == issue.repository_url else repository.partition("/repos/")[2]
    return f"{elsewhere}#{number}"


def _body(item: Item, fields: list[str], held: RemoteIssue | None) -> str:
    body = Body.parse(held.body or "" if held else "")
    if "description" in fields:
        body.description = item.description
    if "owner" in fields:
        body.leading[OWNER] = item.owner or ""
    if "depends_on" in fields:
        body.leading[DEPENDS_ON] = ", ".join(item.depends_on)
    return str(body)


def _labels(item: Item, fields: list[str], had: list[str]) -> list[str]:
    """The reserved ones stay when the others are replaced."""
    labels = had
    if "labels" in fields:
        labels = [name for name in had if is_reserved(name)] + item.labels
    if "status" in fields:
        labels = [name for name in labels if not _says_status(name)]
        labels += [STATUS_LABELS[item.status]] if item.status in STATUS_LABELS else []
    if "priority" in fields:
        labels = [name for name in labels if _plain(name) not in _PRIORITY_OF]
        labels += [PRIORITY_LABEL[item.priority]] if item.priority else []
    return labels


def _state(status: Status, held: RemoteIssue) -> Json:
    if status in ("done", "canceled"):
        return {
            "state": "closed",
            "state_reason": "completed" if status == "done" else "not_planned",
        }
    return {"state": "open"} if held.state == "closed" else {}
