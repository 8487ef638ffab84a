"""What an item's file says, and how an edit goes into it."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime

from store.model import times
from store.model.records import PRIORITY_LABELS
from store.model.shape import encode
from store.providers.dates import Dates
from store.providers.markdown.front_matter import Page, written
from store.providers.standin.items import DEPENDS_ON, OWNER, STATUSES, Body, Item, Status, listed

KEY = re.compile(r"W-[a-z0-9]{6}(?![a-z0-9])", re.IGNORECASE)
SLUG_CHARS = 60

_SEPARATORS = re.compile(r"[\s_'-]")
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_LINES = {"owner": OWNER, "depends_on": DEPENDS_ON}
_SPELLINGS: dict[Status, tuple[str, ...]] = {
    "todo": ("", "todo", "open", "new", "backlog", "unstarted"),
    "in_progress": ("inprogress", "doing", "wip", "started"),
    "in_review": ("inreview", "review"),
    "done": ("done", "closed", "complete", "completed"),
    "canceled": ("canceled", "cancelled", "wontdo", "wontfix"),
}
_STATUS_OF = {spelling: status for status, each in _SPELLINGS.items() for spelling in each}
_PRIORITY_OF = {
    spelling: number
    for number, label in enumerate(PRIORITY_LABELS)
    for spelling in (str(number), f"{number}.0", label.lower())
} | {"": 0, "p1": 1, "p2": 2, "p3": 3, "p4": 4}


def read(page: Page, stem: str, modified: Callable[[], str]) -> tuple[Item, list[str]]:
    """The item, and a sentence on each value that had to be passed over."""
    doubts = [f"`{line[:60]}` is passed over; write `name: value`" for line in page.strays[:3]]

    def doubt(field: str, reads_as: str, fix: str) -> None:
        doubts.append(f"`{field}: {page.text(field)[:60]}` reads as {reads_as}; use {fix}")

    def moment(field: str) -> str | None:
        typed = page.text(field)
        found = _moment(typed) if typed else None
        if typed and not found:
            doubt(field, "no date", "one like 2026-03-01")
        return found

    status = _STATUS_OF.get(_SEPARATORS.sub("", page.text("status").lower()))
    if status is None:
        doubt("status", "todo", f"one of {', '.join(STATUSES)}")
    priority = _PRIORITY_OF.get(page.text("priority").lower())
    if priority is None:
        doubt("priority", "0 (none)", "1 (urgent) to 4 (low)")
    leading = Body.parse(page.body).leading if "**" in page.body else {}
    updated = moment("updated") or modified()
    depends_on = page.entries("depends_on") or listed(leading.get(DEPENDS_ON, ""))
    item = Item(
        key=page.text("id") or (named[0] if (named := KEY.match(stem)) else stem),
        title=page.text("title") or _heading(page) or stem,
        description=page.body.lstrip("\n").rstrip(),
        status=status or "todo",
        priority=priority or 0,
        labels=list(dict.fromkeys(page.entries("labels"))),
        owner=page.text("owner") or leading.get(OWNER) or None,
        depends_on=list({key.lower(): key for key in depends_on}.values()),
        parent=page.text("parent") or None,
        created_at=moment("created") or updated,
        updated_at=updated,
    )
    return item, doubts


def write(page: Page, item: Item, fields: Iterable[str]) -> None:
    """Put these fields of the item into the page, and touch nothing else but its id and dates."""
    values = {
        "title": written(item.title),
        "status": item.status,
        "owner": written(item.owner or ""),
        "priority": str(item.priority),
        "depends_on": _comma_list(item.depends_on),
        "parent": written(item.parent or ""),
        "labels": encode(item.labels) if item.labels else "",
    }
    for field in fields:
        if field in values:
            page.set(field, values[field])
        elif text := item.description.replace("\r\n", "\n").lstrip("\n").rstrip():
            page.body = f"{text}\n"
        else:
            page.body = ""
        if field in _LINES and not values[field]:
            # Left in the text, a line such as `**Owner:** wren` would take the field's place.
            body = Body.parse(page.body)
            page.body = f"{body}\n" if body.leading.pop(_LINES[field], None) else page.body
    for field, value in (("id", written(item.key)), ("created", item.created_at)):
        if not page.text(field):
            page.set(field, value)
    if not page.text("title"):
        page.set("title", values["title"])
    page.set("updated", item.updated_at)


def file_name(item: Item) -> str:
    slug = "-".join(re.findall("[a-z0-9]+", item.title.lower()))[:SLUG_CHARS].rstrip("-")
    return f"{item.key}-{slug or 'item'}.md"


def _comma_list(keys: list[str]) -> str:
    return encode(keys) if re.search("[,;]", "".join(keys)) else written(", ".join(keys))


def _heading(page: Page) -> str | None:
    found = re.match(r"\s*# +(\S.*)", page.opening) or re.match(r"\s*# +(\S.*)", page.body)
    return found[1].strip() if found else None


def _moment(text: str) -> str | None:
    """None where the text is no date, or could be either of two."""
    try:
        if _STAMP.fullmatch(text) and datetime.fromisoformat(text):
            return text
        readings = {times.stamp(Dates(order).parse(text)) for order in ("dmy", "mdy")}
    except ValueError, OverflowError:
        return None
    return readings.pop() if len(readings) == 1 else None
