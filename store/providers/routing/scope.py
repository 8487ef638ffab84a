"""What a list in a bound repository covers, on the store's machine and a paired one alike."""

from store.db.database import Database
from store.model.ledger import UNPROJECTED
from store.model.shape import Json


def names_a_project(arguments: Json) -> bool:
    return "project" in arguments or "project:" in str(arguments.get("filter")).lower()


def lists_it_all(tool_name: str, arguments: Json) -> bool:
    """Whether an empty answer would pass for an empty store."""
    is_narrowed = arguments.keys() & {"project", "filter", "cursor"}
    return tool_name in ("list_issues", "list_ready_issues") and not is_narrowed


def beyond(db: Database, project_name: str) -> list[str]:
    """For a list that came back empty, though the store has open work in no project."""
    count = db.value("SELECT count(*) FROM issues WHERE home = ? AND open = 1", (UNPROJECTED,))
    told = f"Only {project_name} is listed. Open issues in no project: {count:,}"
    return [f"{told}; the filter `project:none` shows them."] if count else []
