"""The top line, with the tabs, and the bottom one, with the keys and the sync status."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip

from app.tui.actions import GLOBAL
from app.tui.keyboard import Offer
from app.tui.tabs import TABS, Tab
from app.tui.text import columns, one_line
from app.tui.widgets.painted import Painted

_TIGHTER = ((" ", " ", True), ("  ", "", True), ("  ", "", False), (" ", "", False))


class TabBar(Painted):
    def __init__(self, store_name: str) -> None:
        super().__init__()
        self.active = "issues"
        self.counts: dict[str, int] = {}
        self.notice = Text.assemble((f"{one_line(store_name)} ", "review"))

    def show_counts(self, counts: dict[str, int]) -> None:
        if not counts.items() <= self.counts.items():
            self.counts |= counts
            self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        # Give up the padding first, then the counts that ask for nothing, then the gaps.
        for gap, padding, every_count in _TIGHTER:
            line = Text(gap).join(self._label(tab, padding, every_count) for tab in TABS.values())
            if line.cell_len <= width:
                break
        fits = line.cell_len + self.notice.cell_len < width
        return self.paint(columns(width, line, self.notice) if fits else line)

    def _label(self, tab: Tab, padding: str, every_count: bool) -> Text:
        label = Text(style="tab" if tab.name == self.active else "muted")
        label.append(f"{padding}{self.muster.keymap.hint(GLOBAL, tab.name)} ", "not bold")
        label.stylize("faint")
        label.append(tab.name.title())
        if (count := self.counts.get(tab.name)) and (every_count or tab.tone != "muted"):
            label.append("·", "faint").append(tab.worded(count), tab.tone)
        label.append(padding).stylize(Style(meta={"tab": tab.name}))
        return label

    def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("tab"):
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
