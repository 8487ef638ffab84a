"""Linear's CSV gives no status's category, so the status's name and its issues' dates must."""

from collections import Counter

from store.model.records import CLOSED, Category
from store.providers.imports.reading import category_named

DEFAULTS = ("backlog", "todo", "in progress", "in review", "done", "canceled", "duplicate")

Signs = Counter[Category]
"""What the dates of a status's issues suggest."""


def sign_of(cells: dict[str, str]) -> Category:
    if cells.get("canceled") or cells.get("cancelled"):
        return "canceled"
    if cells.get("completed"):
        return "completed"
    return "started" if cells.get("started") else "unstarted"


def closes_as(status: str, signs: Signs) -> Category | None:
    """The category that the dates prove, which they do only of a custom status that closes."""
    [(commonest, _)] = signs.most_common(1)
    return commonest if commonest in CLOSED and status not in DEFAULTS else None


def category_of(status: str, signs: Signs, *, has_completed_column: bool) -> Category | None:
    """None if nothing shows it. The name is in lower case."""
    usual = category_named(status)
    if status in DEFAULTS:
        return usual
    if closed := closes_as(status, signs):
        return "duplicate" if usual == "duplicate" else closed
    if usual and not (usual in CLOSED and has_completed_column):
        return usual
    return "started" if signs.most_common(1)[0][0] == "started" else usual
