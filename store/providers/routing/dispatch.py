"""Takes a call to the backend that holds its records. A failure there never tries another."""

from collections.abc import Callable
from functools import partial
from typing import Any

from store.db.database import WouldWait
from store.journal.commit import Outcome
from store.journal.host import Host, HostTool
from store.providers.registry import Registered
from store.providers.routing import router, scope
from store.providers.routing.places import Place, unroutable
from store.tools.tool import Tool
lazy from store.providers.routing import backends

HISTORY_NOTE = (
    "Linear history: this is what Linear holds. A project that was cut over lives in the "
    "built-in tracker, and may have changed there since."
)


def prepare(
    host: Host, tool: Tool, repo: str | None, linear_history: bool
) -> Callable[[], Outcome]:
    """Find the way, inside a transaction. The call that it returns is made outside."""
    if linear_history:
        return partial(_history, host, tool)
    place = router.route(host.tracker.db, host.caller, tool, repo, host.cwd)
    if isinstance(tool, HostTool):
        _require_linear(place, has_project=bool(host.caller.project))
        return lambda: _outcome(host, tool.perform(host))
    if place.backend == "builtin":
        return partial(_here, host, place.project, tool)
    return lambda: _outcome(host, _elsewhere(host, place, tool))


def _here(host: Host, project: Registered | None, tool: Tool) -> Outcome:
    if project is None:
        return host.tracker.attempt(host.caller, tool)
    asks_for_all = scope.lists_it_all(tool.tool_name(), tool.given())
    outcome = host.tracker.attempt(router.scoped(host.caller, tool, project), tool)
    if asks_for_all and not outcome.result["issues"]:
        with host.tracker.db.reading():
            if warnings := scope.beyond(host.tracker.db, project.name):
                outcome.result["warnings"] = warnings
    return outcome


def _history(host: Host, tool: Tool) -> Outcome:
    """A read of Linear itself, whatever has been cut over."""
    result = _elsewhere(host, Place("linear", "`linearHistory` was given"), tool)
    return _outcome(host, as_history(result))


def as_history(result: Any) -> Any:
    return {"linearHistory": HISTORY_NOTE, "result": result}


def _elsewhere(host: Host, place: Place, tool: Tool) -> Any:
    if host.tracker.db.patience is not None:
        raise WouldWait
    return backends.call(host, place, tool)


def _require_linear(place: Place, *, has_project: bool) -> None:
    if place.backend != "linear" and (place.root or has_project):
        raise unroutable(f"graphql reaches Linear directly, and your issues are in {place}")


def _outcome(host: Host, result: Any) -> Outcome:
    return Outcome(result, host.tracker.head().sync_id)
