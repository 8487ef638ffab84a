"""Reads what `gh issue list --json` prints, with any fields, and pages of GitHub's REST API."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from msgspec import UNSET, Struct

from store.model.actors import Actor
from store.model.records import Category, Link
from store.model.shape import Json
from store.providers.imports.incoming import Comment, Issue, Item, Milestone, Person, Ref
from store.providers.imports.json_records import Located, converted
from store.providers.imports.reading import Reader
from store.tools.tool import Opt

CLOSED_AS: dict[str, tuple[str, Category]] = {
    "not_planned": ("Canceled", "canceled"),
    "duplicate": ("Duplicate", "duplicate"),
}
OUTSIDERS = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR", "MANNEQUIN")

_ADDRESS = re.compile(r"/([^/]++/[^/]++)/(issues|pulls?)/(\d{1,18})/?$")
_COLOR = re.compile("[0-9a-fA-F]{6}")
_PULL_REQUEST_FIELDS = {"pull_request", "isPullRequest", "headRefName", "head", "mergedAt"}
_CLI_NAMES = {
    "user": "author",
    "html_url": "url",
    "created_at": "createdAt",
    "updated_at": "updatedAt",
    "closed_at": "closedAt",
    "state_reason": "stateReason",
    "author_association": "authorAssociation",
    "type": "issueType",
}

Text = str | None


class _Shape(Struct, rename="camel", gc=False):
    pass


class _User(_Shape):
    login: Text = None


class _Label(_Shape):
    name: str
    color: Text = None
    description: Text = None


class _Milestone(Struct, gc=False):
    title: str
    description: Text = None
    due_on: Text = None
    dueOn: Text = None


class _Comment(_Shape):
    author: _User | str | None = None
    author_association: Text = None
    body: Text = None
    created_at: Text = None


class _Other(_Shape):
    number: int
    url: Text = None


class _Others(_Shape):
    nodes: list[_Other]


class _Issue(_Shape):
    number: int
    title: Text = None
    body: Opt[Text] = UNSET
    url: Text = None
    state: Text = None
    state_reason: Text = None
    closed: bool | None = None
    author: Opt[_User | str | None] = UNSET
    author_association: Text = None
    assignees: Opt[list[_User | str] | None] = UNSET
    labels: Opt[list[_Label | str] | None] = UNSET
    issue_type: _Label | str | None = None
    milestone: Opt[_Milestone | str | None] = UNSET
    comments: list[_Comment] | int | None = None
    created_at: Text = None
    updated_at: Text = None
    closed_at: Opt[Text] = UNSET
    parent: Opt[_Other | None] = UNSET
    blocked_by: Opt[_Others | list[_Other] | None] = UNSET
    blocking: Opt[_Others | list[_Other] | None] = UNSET
    repository: Text = None


def looks_like(record: Json) -> bool:
    """Milestones, alerts and Linear's own issues have numbers too."""
    is_other = "identifier" in record or "//github.com/" in str(record.get("html_url"))
    return _address(record) is not None or ("number" in record and not is_other)


def error_in(record: Json) -> str | None:
    """What GitHub sent in place of a page."""
    if "documentation_url" in record and "message" in record:
        return f"an error from GitHub ({str(record['message'])[:200]!r})"
    return None


class AnotherRepository(Exception):
    """The records that were surveyed did not speak for the file. Survey them all."""


class GitHub(Reader):
    """Keys are `GH-7`, or `repository-7` in a file that holds several repositories' issues."""

    def __init__(self, records: Iterable[Located], survey: int | None) -> None:
        """It learns of repositories from the first `survey` records, or with None from all."""
        super().__init__()
        self._records = records
        surveyed = (record for _, record in islice(records, survey) if record)
        self._repositories = {_repository(r, _address(r)).lower() for r in surveyed} - {""}

    @property
    def repository(self) -> str | None:
        """The one that the whole file is from, if it says."""
        return min(self._repositories) if len(self._repositories) == 1 else None

    def records(self) -> Iterator[Item]:
        for _, each in converted(self._issues(), _Issue, self.note):
            issue = self._issue(each)
            yield issue
            if isinstance(each.comments, list):
                yield from self._comments(issue, each.comments)
            elif each.comments:
                self.note(str(issue.key), "the file counts its comments, but does not hold them")

    def _issues(self) -> Iterator[Located]:
        for where, record in self._records:
            if record is None:
                yield where, None
                continue
            address = _address(record)
            repository = _repository(record, address)
            is_unknown = repository and repository.lower() not in self._repositories
            if is_unknown and len(self._repositories) < 2:
                raise AnotherRepository
            if (address and address[2] != "issues") or _is_marked_as_a_pull_request(record):
                self.note(f"#{record.get('number', '?')}", "a pull request", "issue")
            elif not address and (error := error_in(record)):
                self.note(where, f"{error} is in place of some issues; fetch the file again")
            else:
                yield where, _as_the_cli_names_it(record, repository)

    def _issue(self, each: _Issue) -> Issue:
        ref, key = self._names(each.repository, each.number)
        issue = Issue(ref=ref, key=key, updated_at=self.time(key, each.updated_at) or None)
        issue.created_at = self.time(key, each.created_at) or UNSET
        if each.repository:
            issue.spare_key = f"{each.repository.partition('/')[2]}-{each.number}"
        issue.title = each.title or ""
        if each.body is not UNSET:
            issue.description = _text(each.body)
        if each.url:
            issue.links = [Link(each.url, f"{each.repository or ''}#{each.number}")]
        if each.author is not UNSET:
            issue.creator = self._user(each.author, each.author_association)
        if each.assignees is not UNSET:
            self._assign(issue, list(filter(None, map(_login, each.assignees or ()))))
        if each.labels is not UNSET:
            labels = filter(None, [*(each.labels or ()), each.issue_type])
            issue.labels = list(filter(None, map(self._label_of, labels)))
        if each.milestone is not UNSET:
            issue.milestone = self._milestone(key, each)
        self._set_status(issue, each)
        if (each.parent, each.blocked_by, each.blocking) != (UNSET, UNSET, UNSET):
            self._relate(issue, each)
        return issue

    def _names(self, repository: str | None, number: int) -> tuple[Ref, str]:
        """The ref and the key."""
        if not repository or self._repositories <= {repository.lower()}:
            return f"GH-{number}", f"GH-{number}"
        return f"{repository}#{number}", f"{repository.partition('/')[2]}-{number}"

    def _set_status(self, issue: Issue, each: _Issue) -> None:
        state, reason = (each.state or "").strip().lower(), (each.state_reason or "").lower()
        if not state and each.closed is None and each.closed_at is UNSET:
            if reason not in ("completed", "reopened", *CLOSED_AS):
                self.note(str(issue.key), "the file has no `state`, so a new issue counts as open")
                return
            state = "open" if reason == "reopened" else "closed"
        closed_at = self.time(str(issue.key), each.closed_at or None)
        is_closed = state != "open" and bool(state == "closed" or each.closed or closed_at)
        name, category = CLOSED_AS.get(reason, ("Done", "completed"))
        if not is_closed:
            name, category = "Todo", "unstarted"
        issue.status = self.status(name, category)
        issue.closed_somehow = is_closed and not reason
        if each.closed_at is not UNSET or not is_closed:
            issue.completed_at = closed_at if category == "completed" else None
            issue.canceled_at = closed_at if category in ("canceled", "duplicate") else None

    def _assign(self, issue: Issue, logins: list[str]) -> None:
        issue.assignee = self.person(logins[0]) if logins else None
        if len(logins) > 1:
            issue.extra = {"assignees": logins}
            self.note(str(issue.key), "several assignees; the first has the issue")

    def _user(self, user: _User | str | None, association: str | None) -> Ref | None:
        """What the public wrote is marked as untrusted, as it is when they write here."""
        login = _login(user)
        ref = self.person(login)
        if ref and association in OUTSIDERS:
            outsider = Actor(type="external", id=f"github:{ref}", name=login, on_behalf_of=[])
            self.described(Person, ref).actor = outsider
        return ref

    def _label_of(self, label: _Label | str) -> Ref | None:
        label = _Label(label) if isinstance(label, str) else label
        if not (name := label.name.strip()):
            return None
        color = f"#{label.color}".lower() if _COLOR.fullmatch(label.color or "") else UNSET
        return self.label(name, color=color, description=label.description or UNSET)

    def _milestone(self, key: str, each: _Issue) -> Ref | None:
        found = _Milestone(each.milestone) if isinstance(each.milestone, str) else each.milestone
        if not found or not found.title.strip():
            return None
        within = each.repository if len(self._repositories) > 1 else ""
        return self.named(
            Milestone,
            f"{within}/{found.title}",
            name=found.title,
            description=_text(found.description),
            target_date=self.day(key, found.due_on or found.dueOn),
            spare_project=(each.repository or "/GitHub").partition("/")[2],
        )

    def _relate(self, issue: Issue, each: _Issue) -> None:
        keys = issue.keys = {}

        def ref_of(other: _Other) -> Ref:
            address = _address({"url": other.url}) if each.repository else None
            ref, keys[ref] = self._names(address[1] if address else each.repository, other.number)
            return ref

        if each.parent is not UNSET:
            issue.parent = ref_of(each.parent) if each.parent else None
        for relation, others in (("blocked_by", each.blocked_by), ("blocks", each.blocking)):
            if others is not UNSET:
                listed = others.nodes if isinstance(others, _Others) else others or ()
                setattr(issue, relation, [ref_of(other) for other in listed])

    def _comments(self, issue: Issue, comments: list[_Comment]) -> Iterator[Comment]:
        said = (
            (c.created_at, self._user(c.author, c.author_association), _text(c.body))
            for c in comments
        )
        return self.comments(issue.ref, said)


def _as_the_cli_names_it(record: Json, repository: str) -> Json:
    record["repository"] = repository or None
    if "number" not in record and (address := _address(record)):
        record["number"] = address[3]
    for rest in record.keys() & _CLI_NAMES.keys():
        record[_CLI_NAMES[rest]] = record[rest]
    if "assignee" in record and not record.get("assignees"):
        record["assignees"] = [record["assignee"]] if record["assignee"] else []
    if "parent_issue_url" in record:
        parent = _address({"url": record["parent_issue_url"]})
        record["parent"] = parent and {"number": parent[3], "url": parent.string}
    return record


def _address(record: Json) -> re.Match[str] | None:
    url = record.get("html_url") or record.get("url")
    return _ADDRESS.search(url, len(url) - 400) if isinstance(url, str) else None


def _repository(record: Json, address: re.Match[str] | None) -> str:
    if address:
        return address[1]
    named: Any = record.get("repository")
    name = isinstance(named, dict) and (named.get("nameWithOwner") or named.get("full_name"))
    return name if isinstance(name, str) else ""


def _is_marked_as_a_pull_request(record: Json) -> bool:
    if not (fields := record.keys() & _PULL_REQUEST_FIELDS):
        return False
    # Early versions of the API gave every issue a `pull_request` full of nulls.
    marks = map(record.get, fields)
    return any(any(mark.values()) or not mark if isinstance(mark, dict) else mark for mark in marks)


def _login(user: _User | str | None) -> str | None:
    return user.login if isinstance(user, _User) else user


def _text(body: str | None) -> str:
    return (body or "").replace("\r\n", "\n")
