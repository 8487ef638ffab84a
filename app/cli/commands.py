"""Which module defines each command, so that one is found without importing the others."""

from importlib import import_module
from typing import Any

COMMANDS = {
    "Everyday": {
        "editing": ("new", "edit", "comment"),
        "showing": ("show",),
        "listing": ("list", "search", "ready"),
        "labels": ("label",),
        "terminal": ("demo",),
    },
    "The fleet's work": {
        "reporting": ("claim", "report", "ask"),
        "runs": ("run",),
        "bundles": ("bundle",),
        "mailbox": ("mailbox", "answer", "wake"),
        "history": ("log", "drift"),
        "planning": ("project", "cycle"),
        "releases": ("releases",),
        "evidence": ("evidence",),
    },
    "Agents and scripts": {
        "agents": ("mcp", "setup", "prime"),
        "call": ("call",),
        "completion": ("completion",),
    },
    "Other machines": {
        "serving": ("serve", "token", "pair"),
        "remote": ("connect", "disconnect", "sync"),
        "outbox": ("outbox",),
    },
    "Data in and out": {
        "importing": ("import",),
        "backup": ("export", "restore"),
        "doctor": ("doctor",),
        "linear": ("linear",),
        "cutover": ("cutover",),
        "backends": ("init", "backend"),
    },
}
"""Heading in the help → module in this package → the commands that it defines."""

MODULE_OF = {
    name: module
    for modules in COMMANDS.values()
    for module, names in modules.items()
    for name in names
}


def find(name: str, kinds: type[Any] | tuple[type[Any], ...]) -> Any:
    """The command of that name, if it is declared as one of `kinds`."""
    defined = vars(import_module(f"app.cli.{MODULE_OF[name]}")).values()
    return next((each for each in defined if isinstance(each, kinds) and each.name == name), None)
