"""Reads Beads' `issues.jsonl`, and the JSON that `bd list --json` and `bd show --json` print."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import UNSET, Struct

from store.model import limits, times
from store.model.records import Category, Link
from store.model.shape import Json
from store.providers.imports.incoming import Issue, Item, Ref
from store.providers.imports.json_records import Located, converted
from store.providers.imports.reading import Reader, category_named, status_name

PRIORITIES = {"0": 1, "1": 2, "2": 3, "3": 4, "4": 4}
"""Beads counts from 0, critical, to 4, backlog. Muster has no level below low."""

STATUSES: dict[str, tuple[str, Category]] = {
    "open": ("Todo", "unstarted"),
    "in_progress": ("In Progress", "started"),
    "closed": ("Done", "completed"),
}

SECTIONS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}

RELATIONS = {
    "blocks": "blocked_by",
    "blocked-by": "blocked_by",
    "conditional-blocks": "blocked_by",
    "waits-for": "blocked_by",
    "parent-child": "parent",
    "duplicates": "duplicate_of",
    "related": "related_to",
    "relates-to": "related_to",
}
"""By a dependency's type. Any other, such as `discovered-from`, is kept as a plain relation."""

Text = str | None


class _Dependency(Struct, gc=False):
    depends_on_id: Text = None
    type: Text = None
    id: Any = None
    dependency_type: Text = None
    """`bd show` lists the other issue itself, with this added."""


class _Comment(Struct, gc=False):
    author: Text = None
    text: Text = None
    created_at: Text = None


class _Bead(Struct, gc=False):
    id: str | int
    title: Text = None
    description: Text = None
    design: Text = None
    acceptance_criteria: Text = None
    notes: Text = None
    status: Text = None
    priority: Any = UNSET
    issue_type: Text = None
    assignee: Text = None
    owner: Text = None
    created_by: Text = None
    created_at: Text = None
    updated_at: Text = None
    started_at: Text = None
    closed_at: Text = None
    deleted_at: Text = None
    due_at: Text = None
    defer_until: Text = None
    close_reason: Text = None
    external_ref: Text = None
    parent: Text = None
    """`bd list` names it, with or without the dependency that says so."""
    duplicate_of: Text = None
    estimated_minutes: int | None = None
    labels: list[str] | None = None
    dependencies: list[_Dependency] | None = None
    dependency_count: int | None = None
    comments: list[_Comment] | None = None
    comment_count: int | None = None


def looks_like(record: Json) -> bool:
    marks = ("issue_type", "status", "priority", "dependencies")
    # Other trackers' records have an `id` too, but their key is one of these, or within it.
    other_keys = record.keys() & {"number", "identifier", "content"}
    is_keyed = isinstance(record.get("id"), str) and not other_keys
    return is_keyed and "title" in record and any(mark in record for mark in marks)


class Beads(Reader):
    def __init__(self, records: Iterable[Located]) -> None:
        super().__init__()
        self._records = records

    def records(self) -> Iterator[Item]:
        for where, bead in converted(self._issues(), _Bead, self.note):
            key = str(bead.id).strip()
            if not (0 < len(key) <= limits.NAME_CHARS and key.isprintable()):
                self.note(where, "it has no usable `id`", "issue")
            elif (bead.status or "").strip().lower() == "tombstone":
                deleted_at = self.time(key, bead.deleted_at or bead.updated_at)
                created_at = self.time(key, bead.created_at) or UNSET
                yield Issue(ref=key, created_at=created_at, removed_at=deleted_at or times.now())
            else:
                yield self._issue(key, bead)
                said = ((c.created_at, self.person(c.author), c.text) for c in bead.comments or ())
                yield from self.comments(key, said)
                if bead.comment_count and not bead.comments:
                    self.note(key, "the file counts its comments, but does not hold them")

    def _issues(self) -> Iterator[Located]:
        for where, record in self._records:
            if record and record.get("_type") == "memory":
                self.note(where, "a memory of `bd remember` is not an issue, and was left out")
            else:
                yield where, record

    def _issue(self, key: str, bead: _Bead) -> Issue:
        status, category = self._status_of(key, bead)
        closed_at = self.time(key, bead.closed_at)
        reference = bead.external_ref or ""
        is_link = reference.startswith(("https://", "http://"))
        extra = {
            "owner": bead.owner,
            "closeReason": bead.close_reason,
            "estimatedMinutes": bead.estimated_minutes,
            "externalRef": not is_link and reference,
            "deferUntil": bead.defer_until,
        }
        issue = Issue(
            ref=key,
            title=bead.title or "",
            description=_description(bead),
            status=self.status(status, category),
            priority=self._priority(key, bead),
            labels=self._labels(bead),
            assignee=self.person(bead.assignee),
            creator=self.person(bead.created_by),
            created_at=self.time(key, bead.created_at) or UNSET,
            updated_at=self.time(key, bead.updated_at) or None,
            completed_at=closed_at if category == "completed" else None,
            canceled_at=closed_at if category in ("canceled", "duplicate") else None,
            archived_at=None,
            due_date=self.day(key, bead.due_at),
            links=[Link(reference, reference)] if is_link else [],
            extra={name: value for name, value in extra.items() if value},
        )
        if bead.started_at:
            issue.started_at = self.time(key, bead.started_at)
        self._relate(issue, bead)
        return issue

    def _status_of(self, key: str, bead: _Bead) -> tuple[str, Category]:
        written = status_name(bead.status or "") or ("closed" if bead.closed_at else "open")
        if known := STATUSES.get(written.lower().replace("-", "_").replace(" ", "_")):
            return known
        name, category = written.replace("_", " ").title(), category_named(written)
        if category is None:
            category = "completed" if bead.closed_at else "backlog"
            self.note(key, f"the status `{name[:40]}` is unknown; filed under {category}")
        return name, category

    def _priority(self, key: str, bead: _Bead) -> int:
        # Some versions leave out every field that is zero, and zero is the highest priority.
        written = "0" if bead.priority is UNSET and bead.issue_type else str(bead.priority)
        priority = PRIORITIES.get(written.strip().lstrip("pP").removesuffix(".0"))
        if priority is None and bead.priority not in (None, UNSET):
            self.note(f"{key}: {written[:20]}", "a priority is not 0 to 4, and was left out")
        return priority or 0

    def _labels(self, bead: _Bead) -> list[Ref]:
        """The type is a label too, unless it is the one that every issue starts with."""
        names = [*(bead.labels or ()), "" if bead.issue_type == "task" else bead.issue_type or ""]
        return [self.label(name) for name in map(str.strip, names) if name]

    def _relate(self, issue: Issue, bead: _Bead) -> None:
        if bead.dependency_count and not bead.dependencies:
            self.note(issue.ref, "the file counts its links, but does not hold them; use bd export")
            issue.parent = bead.parent or UNSET
            return
        found: defaultdict[str, list[Ref]] = defaultdict(list)
        for link in bead.dependencies or ():
            other = str(link.depends_on_id or link.id or "").strip()
            kind = (link.type or link.dependency_type or "blocks").lower().replace("_", "-")
            if not other:
                self.note(issue.ref, "a dependency names no issue, and was left out")
                continue
            relation = RELATIONS.get(kind)
            if relation in ("parent", "duplicate_of") and found[relation] not in ([], [other]):
                relation = None
            if relation is None:
                self.note(f"{issue.ref} → {other}", f"a `{kind[:40]}` link was kept as related")
            found[relation or "related_to"].append(other)
        issue.blocked_by, issue.related_to = found["blocked_by"], found["related_to"]
        issue.parent = next(iter(found["parent"]), bead.parent or None)
        issue.duplicate_of = next(iter(found["duplicate_of"]), bead.duplicate_of or None)


def _description(bead: _Bead) -> str:
    if not (bead.design or bead.acceptance_criteria or bead.notes):
        return bead.description or ""
    parts = [(bead.description or "").rstrip()]
    parts += [
        f"## {heading}\n\n{text.rstrip()}"
        for field, heading in SECTIONS.items()
        if (text := getattr(bead, field)) and text.strip()
    ]
    return "\n\n".join(filter(None, parts))
