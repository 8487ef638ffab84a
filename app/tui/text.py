"""Words and lines for the screen. Users' text passes through `plain` or `one_line` first."""

from rich.cells import cell_len
from rich.text import Text

from app.cli.printing import counted, duration, plain, relative
from app.cli.printing import line as one_line
from store.model.actors import Actor

__all__ = [
    "ago",
    "columns",
    "counted",
    "dotted",
    "duration",
    "fit",
    "gist",
    "one_line",
    "plain",
    "relative",
    "since",
    "who",
]


def fit(text: str | Text, width: int, style: str = "") -> Text:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    fitted = Text(one_line(text), style) if isinstance(text, str) else text.copy()
    if width <= 0:
        return Text()
    fitted.truncate(width, overflow="ellipsis", pad=True)
    return fitted


def columns(width: int, left: Text, right: Text) -> Text:
    """One line with `right` at its end. `left` gives way."""
    room = width - cell_len(right.plain) - bool(right)
    return Text.assemble(fit(left, room), " " * bool(right), right)


def dotted(*parts: str | Text | None) -> Text:
    """The parts that are there, as one muted line."""
    shown = [Text(one_line(part), "muted") if isinstance(part, str) else part for part in parts]
    return Text.assemble((" · ", "faint")).join(part for part in shown if part)


def gist(text: str, most: int) -> str:
    """Its first paragraph, on one line of at most so many characters."""
    first = one_line(text.strip().partition("\n\n")[0])
    return first if len(first) <= most else f"{first[: most - 1]}…"


def since(at: str, now: str) -> str:
    """`5m ago`, for what has happened, even by a clock that runs ahead of this one."""
    return relative(min(at, now), now)


def ago(at: str, now: str) -> str:
    """`now`, `5m`, `3h`, `2d`, `4mo` or `1y`, for a column."""
    return since(at, now).removesuffix(" ago").removeprefix("just ")


def who(actor: Actor | None) -> Text:
    if actor is None:
        return Text("someone", "muted")
    if actor.type == "external":
        return Text(f"{one_line(actor.label)} (external)", "warning")
    return Text(one_line(actor.label), "accent" if actor.speaks_for_owner else "agent")
