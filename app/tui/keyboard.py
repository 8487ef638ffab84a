"""Turns keys into actions, strictly in the order typed.

Textual lets a key overtake the one before it, so that text typed just after the key that opens a
dialog would run as shortcuts. Here each key has had its whole effect before the next is looked at.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from inspect import isawaitable
from typing import NamedTuple

from textual.events import Key
from textual.widget import Widget

from app.tui.actions import Action, Actions
from app.tui.keymap import Keymap


class Offer(NamedTuple):
    """An action that applies just now, and what would carry it out."""

    owner: object
    part: Actions
    action: Action

    async def run(self) -> None:
        result = getattr(self.owner, f"action_{self.action.name}")()
        if isawaitable(result):
            await result


def offers(
    owners: Iterable[object], is_wanted: Callable[[Actions, Action], bool] = lambda *_: True
) -> Iterator[Offer]:
    """Those of the innermost owner come first, and win a shared key."""
    for owner in owners:
        can = getattr(owner, "can", lambda name: True)
        for part in getattr(owner, "ACTIONS", ()):
            for action in part.rows:
                name = action.name
                if is_wanted(part, action) and hasattr(owner, f"action_{name}") and can(name):
                    yield Offer(owner, part, action)


def offer_for(event: Key, keymap: Keymap, owners: Iterable[object]) -> Offer | None:
    """A key that the user chose comes before one that an action has by default."""
    typed = {event.key, event.character} if event.is_printable else {event.key}
    matching = list(offers(owners, lambda *action: not typed.isdisjoint(keymap.keys(*action))))
    chosen = [each for each in matching if keymap.is_chosen(each.part, each.action)]
    return next(iter(chosen or matching), None)


def takes_text(widget: Widget | None) -> bool:
    return widget is not None and widget.check_consume_key("a", "a")


async def caught_up(widget: Widget) -> None:
    """Wait until the widget has handled all that was sent to it."""
    done = asyncio.Event()
    if widget.call_later(done.set):
        await done.wait()
