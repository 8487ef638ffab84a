"""Draws every screen from the demo's store: `python -m screenshots.generate`."""

import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from app.demo import seed
from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import Caller
from tests.support.calling import Client, FakeClock
from tests.support.serving import serving
from tests.support.terminal import Terminal
from tests.support.triage import fill_outbox

FOLDER = Path(__file__).parent
SIZE = (160, 42)

SHOTS = {
    # Each picture's name, and the keys that lead to it from the one before. T switches the theme.
    "issues": "1 j",
    "board-light": "T B",
    "mailbox": "B T 2 j j j",
    "ready": "3 f j j",
    "cycles-light": "T 4",
    "drift-light": "5",
    "releases": "T 6 l",
    "outbox": "7",
}


def portable(svg):
    """For renderers that drop leading spaces, or do not squeeze text to fit its 12.2 px cells."""
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return svg.replace("font-size: 20px;", "font-size: 19.825px; font-variant-ligatures: none;", 1)


def main():
    os.environ.pop("NO_COLOR", None)
    with TemporaryDirectory() as folder:
        home, clock = Home(Path(folder)), FakeClock()
        keys = seed(home, clock())
        with (
            Tracker(home.open_database(), clock) as tracker,
            serving(home, clock=clock) as served,
            closing(Terminal(home, served, tracker, clock, SIZE)) as tui,
        ):
            for name, presses in SHOTS.items():
                if name == "outbox":
                    fill_outbox(tui, Client(tracker, Caller.named("lark")), keys)
                tui.press(*presses.split())
                (FOLDER / f"{name}.svg").write_text(portable(tui.svg()), "utf-8")
                print(f"screenshots/{name}.svg")


if __name__ == "__main__":
    main()
