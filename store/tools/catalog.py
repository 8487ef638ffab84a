"""Finds tools by name and checks calls against them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import msgspec

from store.model import limits
from store.model.actors import Caller, Role
from store.model.refusals import BadInput, Forbidden, suggestion
from store.model.shape import encode_arguments
from store.tools.tool import Tool

ALIAS_PREFIX = "linear_"

# Modules are imported in this order until one has the tool, so everyday commands come first.
SUBJECTS = (
    "issue_reads",
    "issue_writes",
    "comments",
    "ready",
    "leases",
    "events",
    "transaction",
    "runs",
    "bundles",
    "asks",
    "projects",
    "project_notes",
    "documents",
    "labels",
    "directory",
    "cycles",
    "releases",
    "drift",
    "history",
    "wakes",
)
MODULES = tuple(f"store.tools.{subject}" for subject in SUBJECTS)
_DIRECT = {"save_issue": "store.tools.issue_writes", "list_comments": "store.tools.comments"}
"""What `new`, `edit` and `show` call, found without loading the modules that come before."""

_ONLY_IN_LINEAR = {
    "Muster has no delegates; set an `assignee`": ("delegate",),
    "Muster has no saved views; use the other filters": ("customView",),
    "Muster has no templates": ("template",),
    "Muster has no triage queue": ("triagedAt",),
    "Muster has no SLAs; set a `dueDate`": ("slaBreachesAt", "slaType"),
    "Muster's teams do not nest": ("parentTeam", "ancestorTeam"),
    "Muster's dates are whole days": ("startDateResolution", "targetDateResolution"),
    "a release's issues come from its commit messages, by `muster releases sync`": (
        *("setReleases", "addReleases", "removeReleases"),
    ),
    "Muster has no initiatives": (
        *("initiative", "initiativeId", "setInitiatives", "addInitiatives", "removeInitiatives"),
    ),
}
"""Why Linear's arguments are missing here. A guess at their spelling would mislead."""


@cache
def tools_in(module_name: str) -> dict[str, type[Tool]]:
    """Every public tool class that the module defines, by name."""
    module = import_module(module_name)
    return {
        kind.tool_name(): kind
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, Tool) and not name.startswith("_")
        if kind.__module__ == module.__name__
    }


def every_tool(modules: Sequence[str] = MODULES) -> Iterator[type[Tool]]:
    for module in modules:
        yield from tools_in(module).values()


def offered_to(role: Role, modules: Sequence[str] = MODULES) -> list[type[Tool]]:
    def audience(kind: type[Tool]) -> frozenset[Role]:
        return kind.roles if kind.offered_to is None else kind.offered_to

    return [kind for kind in every_tool(modules) if role in audience(kind)]


def find(name: str, modules: Sequence[str] = MODULES) -> type[Tool]:
    for module in [_DIRECT[name]] if name in _DIRECT else modules:
        tools = tools_in(module)
        if kind := tools.get(name) or tools.get(name.removeprefix(ALIAS_PREFIX)):
            return kind
    advice = suggestion(name, (kind.tool_name() for kind in every_tool(modules)))
    raise BadInput(f"no tool {name[:100]!r}; {advice or '`muster call --list` names them all'}")


def parse(name: str, arguments: object, modules: Sequence[str] = MODULES) -> Tool:
    """The call as a tool, or `BadInput` that names the argument at fault."""
    kind = find(name, modules)
    try:
        return _decoder(kind).decode(_as_storable_json(arguments))
    except msgspec.ValidationError as error:
        raise BadInput(f"{kind.tool_name()}: {_explain(kind, str(error))}") from None


def admit(caller: Caller, tool: Tool) -> None:
    if caller.role not in tool.roles:
        *others, last = sorted(tool.roles)
        allowed = f"{', '.join(others)} or {last}" if others else last
        raise Forbidden(f"{tool.tool_name()} is for the role {allowed}, not {caller.role}")


def holds_nul(json: bytes) -> bool:
    return b"\\u0000" in json and b"\\u0000" in json.replace(b"\\\\", b"")


@cache
def _decoder(kind: type[Tool]) -> msgspec.json.Decoder[Tool]:
    return msgspec.json.Decoder(kind)


def too_deep() -> BadInput:
    return BadInput(f"the JSON is nested too deeply; the limit is {limits.NESTING} levels")


def _check_nesting(value: object) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        holders = [each for each in level if isinstance(each, (dict, list))]
        if not holders:
            return
        level = [item for h in holders for item in (h.values() if isinstance(h, dict) else h)]
    raise too_deep()


def _as_storable_json(arguments: object) -> bytes:
    _check_nesting(arguments)
    if isinstance(arguments, dict):
        # JSON has one kind of number, and some clients write 2 as 2.0.
        arguments = {name: _whole(value) for name, value in arguments.items()}
    data = encode_arguments(arguments)
    if len(data) > limits.REQUEST_BYTES:
        raise BadInput(
            f"the arguments are over {limits.REQUEST_BYTES >> 20} MiB; send less at once"
        )
    if holds_nul(data):
        raise BadInput("the arguments hold a NUL character; remove it")
    return data


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _explain(kind: type[Tool], error: str) -> str:
    problem, _, place = error.partition(" - at `$")
    if not place and (unknown := re.match("Object contains unknown field `(.*)`", problem, re.S)):
        known = kind.__struct_encode_fields__
        lacked = next((why for why, names in _ONLY_IN_LINEAR.items() if unknown[1] in names), None)
        advice = lacked or suggestion(unknown[1], known) or f"it takes {', '.join(known)}"
        return f"no argument `{unknown[1][:100]}`; {advice}"
    if not place and (missing := re.match("Object missing required field (.*)", problem)):
        return f"{missing[1]} is required"
    argument = place.strip(".`")
    if problem.startswith("Invalid enum value") and (choices := _choices(kind, argument)):
        problem += f"; use one of {', '.join(choices)}"
    problem = problem[0].lower() + problem[1:300]
    return f"`{argument}`: {problem}" if argument else f"the arguments: {problem}"


def _choices(kind: type[Tool], argument: str) -> list[str]:
    schema = msgspec.json.schema(kind)["$defs"][kind.__name__]["properties"].get(argument, {})
    return [str(choice) for choice in schema.get("enum", ())]
