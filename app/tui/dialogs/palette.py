"""One box for every command that applies just now, and for any issue by its key or title."""

from collections.abc import Iterable
from functools import partial

from app.tui.dialogs.picker import Choice, Picker, matching
from app.tui.issues.choices import issues_like
from app.tui.keyboard import Offer


class Palette(Picker):
    def __init__(self, offers: Iterable[Offer]) -> None:
        super().__init__(
            "Go",
            self._search,
            lambda act: self.app.call_next(act),
            placeholder="A command, an issue's key or words of its title",
        )
        app = self.muster
        self.commands = [
            Choice(
                offer.action.title,
                partial(app.perform, offer),
                "".join(app.keymap.shown(offer.part, offer.action)[:1]),
            )
            for offer in offers
            if offer.part.in_palette and offer.action.name != "palette"
        ]

    def _search(self, typed: str) -> list[Choice]:
        commands = matching(self.commands, typed)
        if not typed.strip():
            return commands
        with self.muster.workspace.reading() as tx:
            issues = issues_like(tx, typed)
        jumps = [
            each._replace(value=partial(self.muster.open_issue, each.value)) for each in issues
        ]
        return jumps + commands if typed.strip()[-1].isdigit() else commands + jumps
