"""Logs and diffs on the page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.filesize import decimal
from rich.text import Text

from app.tui.mailbox.previews import Exhibit
from app.tui.text import counted, dotted, one_line, plain
from app.tui.widgets.document import Inset
from store.model.refusals import Refusal

SHOWN_LINES = {"log": 20, "diff": 60}
OTHER_SHOWN_LINES = 12
LONGEST_LINE = 2_000

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")
_DIFF_TONES = (
    (("+++ ", "--- ", "diff "), "title"),
    (("@@",), "accent"),
    (("+",), "success"),
    (("-",), "danger"),
)
_GOOD = r"\b(PASS(ED)?|[1-9]\d* passed|ok)\b"
_BAD = r"\b(FAIL(ED)?|ERROR|Traceback|[1-9]\d* (failed|errors?))\b"


@dataclass(frozen=True)
class Listing:
    """Lines are styled only as they scroll into view."""

    lines: tuple[str, ...]
    is_diff: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for raw in self.lines:
            # A progress bar rewrites its line. Only the last writing stayed on the screen.
            last = raw.rstrip("\r") if self.is_diff else raw.rstrip("\r").rpartition("\r")[2]
            line = plain(_COLOUR_CODE.sub("", last)).expandtabs(4)
            line = line[:LONGEST_LINE] + "…" * (len(line) > LONGEST_LINE)
            yield _diff_line(line) if self.is_diff else _log_line(line)


def _diff_line(line: str) -> Text:
    return Text(line, next((tone for s, tone in _DIFF_TONES if line.startswith(s)), "muted"))


def _log_line(line: str) -> Text:
    text = Text(line, "plain" if line.startswith("$ ") else "muted")
    text.highlight_regex(_GOOD, "success")
    text.highlight_regex(_BAD, "danger")
    return text


def listing(exhibit: Exhibit, text: str) -> Listing:
    lines = text.rstrip("\n").split("\n")
    starts_mid_line = exhibit.offset > 0 and len(lines) > 1
    return Listing(tuple(lines[starts_mid_line:]), exhibit.kind == "diff")


def excerpt(exhibit: Exhibit, text: str | Refusal | None, key: str) -> Iterator[RenderableType]:
    """Its name, and as much of it as suits the page. `key` shows the rest."""
    record = exhibit.record
    tone = "muted" if record.outcome == "passed" else "danger"
    yield dotted(
        Text(one_line(record.file_name), "title"),
        exhibit.kind,
        decimal(record.size),
        Text(record.outcome or "", tone),
        record.caption,
    )
    if isinstance(text, str):
        yield from (Inset(block, "│ ") for block in _shortened(exhibit, text, key))
    elif isinstance(text, Refusal):
        yield Inset(Text(f"No preview: {one_line(text.detail)}", "warning"), "│ ")
    elif exhibit.is_text:
        yield Inset(Text("Fetching…", "faint"), "│ ")
    else:
        yield Inset(Text.assemble((key, "key"), (" opens it", "muted")), "│ ")


def _shortened(exhibit: Exhibit, text: str, key: str) -> list[RenderableType]:
    whole, most = listing(exhibit, text), SHOWN_LINES.get(exhibit.kind, OTHER_SHOWN_LINES)
    hidden = len(whole.lines) - most
    if exhibit.is_whole and hidden <= 1:
        return [whole]
    amount = counted(hidden, "more line") if exhibit.is_whole else "more"
    rest = Text.assemble((f"⋯ {amount} · ", "faint"), (key, "key"), (" shows it all", "faint"))
    if exhibit.kind == "log":
        return [rest, Listing(whole.lines[-most:], whole.is_diff)]
    return [Listing(whole.lines[:most], whole.is_diff), rest]
