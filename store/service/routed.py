"""Whether a call needs routing at all. A home that has only the built-in tracker stops here."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from store.db.database import Database
from store.model.refusals import BadInput
from store.model.shape import Json
from store.tools import catalog
from store.tools.tool import Tool, Write
lazy from store.providers import conventions

_CONVENTION = ".muster/tracking.json"
_ANY_CHOICE = (
    "SELECT 1 FROM settings WHERE name = 'registered_projects' AND data != '[]' UNION ALL "
    """SELECT 1 FROM settings WHERE name = 'default_backend' AND data != '"builtin"'"""
)

# The mailbox, the chats and the sync wire are the store's, wherever a caller stands.
_OF_THE_STORE = (
    *("input_list", "input_answer", "input_cancel", "wait_for_answer", "sync_transaction"),
    *("wait_for_wake", "confirm_wake", "save_lead_chat"),
)
_WITH_HISTORY = ("get_issue", "list_issues", "search_issues", "list_comments")


class Directions(NamedTuple):
    """The arguments that say where a call goes. No tool sees them."""

    repo: str | None = None
    linear_history: bool = False


@cache
def is_routed(kind: type[Tool]) -> bool:
    name = kind.tool_name()
    return name == "graphql" or (kind.__module__ in catalog.MODULES and name not in _OF_THE_STORE)


def schema(kind: type[Tool]) -> Json:
    """The directions to tell an agent of. They are few: it reads them for every tool."""
    told: Json = {"repo": {"type": "string"}} if is_routed(kind) else {}
    return told | (
        {"linearHistory": {"type": "boolean"}} if kind.tool_name() in _WITH_HISTORY else {}
    )


def split(kind: type[Tool], arguments: object) -> tuple[Directions, object]:
    if not isinstance(arguments, dict) or not arguments.keys() & {"repo", "linearHistory"}:
        return Directions(), arguments
    rest: dict[str, Any] = dict(arguments)
    repo, history = rest.pop("repo", None), rest.pop("linearHistory", False)
    if repo is not None and not (isinstance(repo, str) and repo.strip() and repo.isprintable()):
        raise BadInput("`repo` is a registered project's name, or a repository's path")
    if not isinstance(history, bool):
        raise BadInput("`linearHistory` is true or false")
    if history and (repo or issubclass(kind, Write) or kind.tool_name() == "graphql"):
        raise BadInput("`linearHistory` is only for reads, without `repo`, and not for graphql")
    return Directions(repo, history), rest


def could_be_elsewhere(db: Database, cwd: Path | None) -> bool:
    """Asked on every call, so that a running server follows a new choice at once."""
    return bool((cwd and _is_under_a_convention(str(cwd))) or db.value(_ANY_CHOICE))


def repo_for_a_service(cwd: Path) -> str | None:
    """A service cannot see where its client stands, and would use the built-in tracker.

    So a repository whose issues are elsewhere is named, by what `muster init` calls it.
    """
    if not _is_under_a_convention(str(cwd)):
        return None
    found = conventions.find(cwd)
    return found.root.name if found and found.convention.backend != "builtin" else None


def _is_under_a_convention(start: str) -> bool:
    folder = start
    # Unlike `os.path.exists`, this raises nothing on the way, which each call would pay for.
    while not os.access(f"{folder}/{_CONVENTION}", os.F_OK, follow_symlinks=False):
        if os.access(git := f"{folder}/.git", os.F_OK):
            return os.path.isfile(git) and _main_checkout_has_one(Path(start))
        if folder == (folder := os.path.dirname(folder)):
            return False
    return True


def _main_checkout_has_one(start: Path) -> bool:
    roots = conventions.places(start.resolve())
    return any(os.path.lexists(root / _CONVENTION) for root in roots)
