"""The top line, with the tabs, and the bottom one, with the keys and the sync status."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.strip import Strip

from app.tui.actions import GLOBAL
from app.tui.keyboard import Offer
from app.tui.tabs import TABS, Tab
from app.tui.text import columns, one_line
from app.tui.widgets.painted import Painted

SHORT_NAME = 8
"""The tabs make room for a store's name that is no longer than this."""


class _Form(NamedTuple):
    gap: str
    padding: str
    key: Callable[[str], str]
    """How a tab's key is written before its name."""


def _raised(key: str) -> str:
    return key.translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")) if key.isdigit() else f"{key} "


_FORMS = (
    # Roomiest first. The counts are never given up.
    _Form(" ", " ", "{} ".format),
    _Form("  ", "", "{} ".format),
    _Form("  ", "", _raised),
    _Form(" ", "", _raised),
    _Form(" ", "", lambda key: ""),
)


class TabBar(Painted):
    def __init__(self, store_name: str) -> None:
        super().__init__()
        self.active = "issues"
        self.counts: dict[str, int] = {}
        self.notice = (
            Text.assemble((f"{one_line(store_name)} ", "review")) if store_name else Text()
        )
        self._ends: dict[str, int] = {}
        """The column at which each tab ends."""

    def show_counts(self, counts: dict[str, int]) -> None:
        if not counts.items() <= self.counts.items():
            self.counts |= counts
            self.refresh()

    def render_line(self, y: int) -> Strip:
        width, named = self.size.width, self.notice.cell_len
        room = width - named - 1 if named <= SHORT_NAME else width
        for form in _FORMS:
            labels = {tab.name: self._label(tab, form) for tab in TABS.values()}
            line = Text(form.gap).join(labels.values())
            if line.cell_len <= room:
                break
        ends = accumulate(label.cell_len + len(form.gap) for label in labels.values())
        self._ends = dict(zip(labels, ends, strict=True))
        fits = line.cell_len + named < width
        return self.paint(columns(width, line, self.notice) if fits else line)

    def _label(self, tab: Tab, form: _Form) -> Text:
        key, count = self.muster.keymap.hint(GLOBAL, tab.name), self.counts.get(tab.name)
        return Text.assemble(
            (form.padding + form.key(key), "tab.key"),
            tab.name.title(),
            *([("·", "faint"), (tab.worded(count), tab.tone)] if count else []),
            form.padding,
            style="tab" if tab.name == self.active else "muted",
        )

    def on_click(self, event: events.Click) -> None:
        if name := next((name for name, end in self._ends.items() if event.x < end), None):
            self.app.call_later(self.muster.show_tab, name)


class StatusBar(Painted):
    def __init__(self) -> None:
        super().__init__()
        self.status = Text()
        self._offers: list[Offer] = []
        self._flash: Text | None = None

    def show_status(self, status: Text) -> None:
        if status != self.status:
            self.status = status
            self.refresh()

    def show_offers(self, offers: list[Offer]) -> None:
        if offers != self._offers:
            self._offers = offers
            self.refresh()

    def flash(self, message: Text | None) -> None:
        """A message in place of the keys, for a moment."""
        if message is self._flash:
            return
        self._flash = message
        self.refresh()
        if message:
            self.set_timer(self.app.NOTIFICATION_TIMEOUT / 2, lambda: self._fade(message))

    def _fade(self, message: Text) -> None:
        if message is self._flash:
            self.flash(None)

    def render_line(self, y: int) -> Strip:
        width = self.size.width - 2
        left = self._flash or self._keys(width - self.status.cell_len - 2)
        return self.paint(Text.assemble(" ", columns(width, left, self.status)))

    def _keys(self, room: int) -> Text:
        """As many as fit, and always the help."""
        keymap = self.muster.keymap
        last = [_hint(keymap.hint(GLOBAL, "help"), "help", -1)]
        hints: dict[str, Text] = {}
        for number, (_, part, action) in enumerate(self._offers):
            for key in keymap.shown(part, action)[:1]:
                hint = _hint(key, action.footer, number)
                if sum(each.cell_len + 2 for each in [*hints.values(), hint, *last]) - 2 <= room:
                    hints.setdefault(key, hint)
        return Text("  ").join([*hints.values(), *last])

    def on_click(self, event: events.Click) -> None:
        number = event.style.meta.get("offer")
        if number == -1:
            self.muster.action_help()
        elif number is not None:
            self.app.call_later(self.muster.perform, self._offers[number])


def _hint(key: str, word: str, number: int) -> Text:
    return Text.assemble((key, "key"), (f" {word}", "muted"), meta={"offer": number})
