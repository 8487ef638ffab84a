"""The seven screens. Each is a package here, with a `pane.py` that is imported when first shown."""

from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import islice
from typing import NamedTuple

from store.db.issue_query import IssueQuery
from store.tools.context import Tx
lazy from app.tui import actions
lazy from app.tui.actions import Actions
lazy from app.tui.issues.actions import BOARD, BROWSING, EDITING, FILTERING
lazy from app.tui.pane import Pane
lazy from store.tools import ready
lazy from store.tools.cycle_rules import CURRENT_IDS
lazy from store.tools.drift import ListDrift

MANY = 100
"""Counts that take work stop here."""


def _ready(tx: Tx) -> int:
    return len(list(islice(ready.queue(tx, None, batch=MANY), MANY)))


def _in_current_cycles(tx: Tx) -> int:
    return _count(f"issues WHERE cycle_id IN ({CURRENT_IDS}) AND open + 0 = 1")(tx)


def _drifting(tx: Tx) -> int:
    found = ListDrift().run(tx)
    kinds = ("staleLeases", "activeRunsOnClosedIssues", "idleIssues")
    return sum(len(found[kind]) for kind in kinds)


def _count(rows: str) -> Callable[[Tx], int]:
    return lambda tx: int(tx.db.value(f"SELECT count(*) FROM {rows}"))


class Tab(NamedTuple):
    name: str
    counter: Callable[[Tx], int] | None
    """It runs off the interface's thread. The Outbox's count comes from the sync status."""
    tone: str = "muted"
    """Any other marks a count that needs the owner."""
    capped: bool = False

    def pane_class(self) -> type[Pane]:
        module = import_module(f"app.tui.{self.name}.pane")
        kind: type[Pane] = getattr(module, f"{self.name.title()}Pane")
        return kind

    def worded(self, count: int) -> str:
        if self.capped and count >= MANY:
            return f"{MANY - 1}+"
        return f"{count // 1000}k" if count >= 10_000 else str(count)


TABS = {
    tab.name: tab
    for tab in (
        Tab("issues", lambda tx: IssueQuery(is_open=True).count(tx.db)),
        Tab("mailbox", _count("asks WHERE status = 'pending'"), "warning"),
        Tab("ready", _ready, capped=True),
        Tab("cycles", _in_current_cycles),
        Tab("drift", _drifting, "warning", capped=True),
        Tab("releases", _count("releases")),
        Tab("outbox", None, "warning"),
    )
}


def counts(tx: Tx, *, is_slow: bool) -> dict[str, int]:
    """The capped ones are slow, and are counted apart so that they do not hold up the rest."""
    tabs = (tab for tab in TABS.values() if tab.capped == is_slow)
    return {tab.name: tab.counter(tx) for tab in tabs if tab.counter}


def whole_table() -> Iterator[Actions]:
    """Every part of the table of actions. It imports every screen."""
    yield from (actions.GLOBAL, actions.MOVING, actions.MARKING, actions.READING, actions.DIALOG)
    yield from (EDITING, BROWSING, FILTERING, BOARD)
    for tab in TABS.values():
        yield from tab.pane_class().ACTIONS
