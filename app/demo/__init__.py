"""A throwaway store with two lifelike projects, and simulated agents at work in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from app.demo.fleet import Fleet, at_work
from app.demo.history import History
from app.demo.story import read_story
from store.home import Home
from store.journal.tracker import Tracker
from store.model import times
from store.model.ids import derived_id

__all__ = ["demo_home", "seed"]


@contextmanager
def demo_home() -> Iterator[Home]:
    """The agents stop and the folder goes when the block ends."""
    with TemporaryDirectory(prefix="muster-demo-") as folder:
        home = Home(Path(folder))
        seed(home, times.system_clock())
        with home.open_tracker() as tracker, at_work(Fleet(home, tracker, read_story())):
            yield home


def seed(home: Home, now: float) -> dict[str, str]:
    """Fill an empty home with the story up to `now`, the same every time, ids included.

    Returns each issue's key, by its name in the story.
    """
    history, numbers = History(read_story(), now), count()
    db = home.open_database()
    db.execute("PRAGMA synchronous = OFF")  # A power cut may have it.
    with Tracker(db, history.clock, lambda: derived_id("demo", str(next(numbers)))) as tracker:
        return history.play(home, tracker)
