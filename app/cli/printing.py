"""Text for people at a terminal: harmless, aligned, and coloured only where colour is wanted."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

lazy from rich.cells import cell_len, set_cell_size

from store.model import times

Tone = Literal["strong", "muted", "accent", "good", "warning", "bad"]

_ANSI: dict[Tone, int] = {
    "strong": 1,
    "muted": 2,
    "accent": 36,
    "good": 32,
    "warning": 33,
    "bad": 31,
}
_UNITS = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60))
_GAP = "  "
_NARROWEST = 16


class Toned(NamedTuple):
    """A table cell with a colour."""

    text: str
    tone: Tone | None


Cell = str | Toned | None


def plain(text: str) -> str:
    """Users' text without the codes that a terminal would obey, or that reorder a line."""
    text = text.replace("\r\n", "\n")
    if text.replace("\n", "").isprintable():
        return text
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text)


def line(text: str) -> str:
    """As `plain`, on one line."""
    return " ".join(plain(text).split())


def echo(text: str, *, err: bool = False) -> None:
    """Print a line, with `?` for what the terminal's encoding lacks."""
    if stream := sys.stderr if err else sys.stdout:
        encoding = stream.encoding or "utf-8"
        print(text.encode(encoding, errors="replace").decode(encoding), file=stream, flush=True)


def write(data: bytes) -> None:
    """Print bytes for a program to read, whatever the terminal's encoding."""
    if sys.stdout:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def at_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


def has_keyboard() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def uses_colour() -> bool:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return wanted and at_terminal()


def paint(text: str, tone: Tone | None) -> str:
    """The text made harmless, and coloured at a terminal."""
    text = plain(text)
    return f"\x1b[{_ANSI[tone]}m{text}\x1b[0m" if text and tone and uses_colour() else text


def terminal_width() -> int | None:
    """None when the output is piped: nothing is then cut short."""
    if not at_terminal():
        return None
    return os.get_terminal_size(sys.stdout.fileno()).columns or None


def width(text: str) -> int:
    """How many terminal cells the text takes."""
    if text.isascii() or max(text) < "\u0300":
        return len(text)
    return cell_len(text)


def shortened(text: str, room: int) -> str:
    if width(text) <= room:
        return text
    if text.isascii():
        return text[: room - 1] + "…"
    return set_cell_size(text, room - 1).rstrip() + "…"


def clipped(text: str) -> str:
    """One line, cut to the terminal."""
    return shortened(plain(text), room) if (room := terminal_width()) else plain(text)


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]], flexible: str = "") -> str:
    """Aligned columns, less the empty ones. The `flexible` one is cut to fit a terminal."""
    body = [[_toned(cell) for cell in row] for row in rows]
    shown = [i for i in range(len(headings)) if any(row[i].text for row in body)]
    lines = [[Toned(heading.upper(), "muted") for heading in headings], *body]
    widths = {i: max(width(cells[i].text) for cells in lines) for i in shown}
    if room := terminal_width():
        _fit(widths, room, headings.index(flexible) if flexible else None)
    return "\n".join(
        _GAP.join(_padded(cells[i], widths[i]) for i in widths).rstrip() for cells in lines
    )


def facts(pairs: Iterable[tuple[str, Cell]]) -> str:
    """Names beside their values, one a line, less those with no value."""
    known = [(name, toned) for name, value in pairs if (toned := _toned(value)).text]
    widest = max((width(name) for name, _ in known), default=0)
    return "\n".join(
        _padded(Toned(name, "muted"), widest) + _GAP + paint(*value) for name, value in known
    )


def indented(text: str, by: int = 2) -> str:
    """A block of users' text, set in so that it cannot pass for Muster's own lines."""
    return "\n".join((" " * by + each).rstrip() for each in plain(text).strip("\n").split("\n"))


def relative(at: str, now: str | None = None) -> str:
    """`3h ago`, `in 25m` or `just now`."""
    seconds = times.elapsed_ms(at, now or times.now()) / 1000
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{int(seconds // size)}{unit} ago"
        # A promise is rounded, and only to a unit that stays near the truth: 90m is not 2h.
        ahead = -seconds / size
        if unit == "m" and ahead >= 100:
            return f"in {duration(-seconds * 1000)}"
        if round(ahead) > 0 and (unit == "m" or abs(ahead - round(ahead)) < ahead / 8):
            return f"in {round(ahead)}{unit}"
    return "just now" if seconds > -2 else f"in {int(-seconds)}s"


def duration(milliseconds: float) -> str:
    minutes, seconds = divmod(int(milliseconds // 1000), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m" if minutes else f"{seconds}s"


def who(actor: dict[str, Any]) -> str:
    name: str = actor.get("name") or actor["id"]
    return f"{name} (untrusted)" if actor.get("type") == "external" else name


def sections(*blocks: str | None) -> str:
    return "\n\n".join(block for block in blocks if block)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(count: float) -> str:
    """Of bytes: `812 B`, `3.4 MB`."""
    units = ["B", "kB", "MB", "GB", "TB"]
    while count >= 999.95 and len(units) > 1:
        count, units = count / 1000, units[1:]
    return f"{count:.0f} B" if units[0] == "B" else f"{count:.1f} {units[0]}"


def _toned(cell: Cell) -> Toned:
    text, tone = cell if isinstance(cell, Toned) else (cell or "", None)
    return Toned(line(text), tone)


def _padded(cell: Toned, room: int) -> str:
    text = shortened(cell.text, room)
    return paint(text, cell.tone) + " " * (room - width(text))


def _fit(widths: dict[int, int], room: int, flexible: int | None) -> None:
    """Cut the flexible column to half the room, then drop the columns after it, last first."""
    if flexible not in widths:
        return

    def spare() -> int:
        return room - sum(size + len(_GAP) for i, size in widths.items() if i != flexible)

    while spare() < min(widths[flexible], room // 2) and max(widths) > flexible:
        del widths[max(widths)]
    widths[flexible] = min(widths[flexible], max(spare(), _NARROWEST))
