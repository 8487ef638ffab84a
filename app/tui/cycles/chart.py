"""The seven-way summaries of three cycles, side by side as bars on one scale."""

from datetime import date
from math import ceil
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip

from app.tui.text import fit
from app.tui.widgets.painted import Painted
from store.model import times
from store.model.records import Project
from store.model.workflow import Cycle
from store.tools import cycle_rules
from store.tools.context import Tx
from store.tools.cycles import cycle_view

WHEN = tuple(cycle_rules.OFFSETS)
LABEL_WIDTH = 16

FATES = (
    # How issues came in, then what became of them.
    ("planned", "in", "planned", "accent"),
    ("added", "", "added late", "agent"),
    ("rolledIn", "", "rolled in", "review"),
    ("finished", "out", "finished", "success"),
    ("inFlight", "", "in flight", "warning"),
    ("rolledOver", "", "rolled over", "danger"),
    ("removed", "", "removed", "faint"),
)

Summary = dict[str, list[str]]


class Column(NamedTuple):
    title: str
    dates: str
    summary: Summary


def columns_of(tx: Tx, project_id: str) -> dict[str, Column]:
    """It reads every issue and move of three cycles, so it runs off the interface's thread."""
    project = tx.get(Project, project_id)
    cycles = {when: cycle_rules.find(tx, when, project) if project else None for when in WHEN}
    return {
        when: Column(
            f"{when.title()} · {cycle.number}",
            _dates(cycle, tx.now),
            cycle_view(tx, cycle)["summary"],
        )
        if cycle
        else Column(when.title(), "none" if when == "previous" else "nothing planned", {})
        for when, cycle in cycles.items()
    }


def _dates(cycle: Cycle, now: str) -> str:
    first = date.fromisoformat(cycle.starts_at[:10])
    last = date.fromisoformat(times.shifted(cycle.ends_at, milliseconds=-1)[:10])
    if cycle.starts_at <= now < cycle.ends_at:
        days = ceil(times.elapsed_ms(now, cycle.ends_at) / 86_400_000)
        return f"to {last.day} {last:%b}, {'last day' if days == 1 else f'{days}d left'}"
    return f"{first.day} {first:%b} – {last.day} {last:%b}"


class Chart(Painted):
    class Clicked(Message):
        def __init__(self, when: str) -> None:
            super().__init__()
            self.when = when

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.styles.height = len(FATES) + 4
        self.columns: dict[str, Column] = {}
        self.chosen = "current"

    def render_line(self, y: int) -> Strip:
        width = min((self.size.width - LABEL_WIDTH) // len(WHEN), 44)
        _, side, label, _ = FATES[y - 2] if 2 <= y < len(FATES) + 2 else ("",) * 4
        line = Text.assemble((f"{side:4}", "faint"), (f"{label:{LABEL_WIDTH - 4}}", "muted"))
        for when, column in self.columns.items():
            cell = Text.assemble(
                " ", fit(self._cell(column, when == self.chosen, y, width - 2), width - 1)
            )
            cell.stylize_before("cursor.idle" if when == self.chosen else "none")
            cell.stylize(Style(meta={"when": when}))
            line.append(cell)
        return self.paint(line)

    def _cell(self, column: Column, is_chosen: bool, y: int, width: int) -> Text:
        if y == 0:
            return Text.assemble(
                (f"▸ {column.title}", "key") if is_chosen else (column.title, "title")
            )
        if y == 1:
            return Text.assemble((column.dates, "muted"))
        if y >= len(FATES) + 2:
            return Text()
        fate, _, _, tone = FATES[y - 2]
        count = len(column.summary.get(fate, ()))
        most = max(len(keys) for c in self.columns.values() for keys in [[], *c.summary.values()])
        if not count:
            return Text.assemble(("·", "rule"))
        bar = "■" * ceil(count / max(most, 8) * (width - len(f" {most:,}")))
        return Text.assemble((bar, tone), (f" {count:,}", "plain" if is_chosen else "muted"))

    def on_click(self, event: events.Click) -> None:
        if when := event.style.meta.get("when"):
            self.post_message(self.Clicked(when))
