"""An issue as a repository's backend holds it, be that a Markdown file or a GitHub issue."""

import re
from typing import Literal

import msgspec

from store.model.records import Category

Status = Literal["todo", "in_progress", "in_review", "done", "canceled"]

STATUSES: dict[Status, tuple[str, Category]] = {
    "todo": ("Todo", "unstarted"),
    "in_progress": ("In Progress", "started"),
    "in_review": ("In Review", "started"),
    "done": ("Done", "completed"),
    "canceled": ("Canceled", "canceled"),
}

EDITABLE = ("title", "description", "status", "priority", "labels", "owner", "depends_on", "parent")

OWNER, DEPENDS_ON = "Owner", "Depends on"
_LEADING_LINE = re.compile(r"\*\*(owner|depends on)(?::\*\*|\*\*:)(.*)\n*", re.IGNORECASE)


class Item(msgspec.Struct, kw_only=True):
    key: str
    title: str
    description: str = ""
    status: Status = "todo"
    priority: int = 0
    labels: list[str] = []
    owner: str | None = None
    depends_on: list[str] = []
    parent: str | None = None
    created_at: str
    updated_at: str
    url: str = ""
    author: str | None = None
    by_outsider: bool = False

    def differences(self, other: Item) -> list[str]:
        return [name for name in EDITABLE if getattr(self, name) != getattr(other, name)]


class Body(msgspec.Struct):
    """An item's text: lines such as `**Owner:** lark`, and then the description."""

    leading: dict[str, str]
    description: str

    @classmethod
    def parse(cls, text: str) -> Body:
        text, at, leading = text.replace("\r\n", "\n").lstrip("\n"), 0, {}
        while line := _LEADING_LINE.match(text, at):
            leading[line[1].capitalize()], at = line[2].strip(), line.end()
        return cls(leading, text[at:].rstrip())

    def __str__(self) -> str:
        lines = [f"**{name}:** {value}" for name, value in self.leading.items() if value]
        return "\n\n".join(part for part in (*lines, self.description) if part)


def listed(text: str) -> list[str]:
    """The entries of `a, b` or `a; b`."""
    return [entry for part in re.split("[,;]", text) if (entry := part.strip())] if text else []
