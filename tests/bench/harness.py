"""What every benchmark shares. Each module beside this one defines `rows(scale)`."""

import os
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from store.home import Home
from tests.bench import generate


class Row(NamedTuple):
    name: str
    figure: float
    unit: str
    target: float | None = None
    at_least: bool = False
    """Whether the target is a floor, not a ceiling."""

    @property
    def ratio(self):
        """Figure over target, turned so that more than 1 is a miss."""
        if self.target is None:
            return None
        return self.target / self.figure if self.at_least else self.figure / self.target


class Scale(NamedTuple):
    folder: Path
    """Scratch space. Generated stores are kept here between benchmarks."""
    small: int = 10_000
    large: int = 100_000
    days: int = 180
    """Of fleet volume."""
    huge: int = 1_000_000
    """For PostgreSQL."""

    def empty_home(self):
        return Home(self.folder / "scratch" / str(time.monotonic_ns()))

    def home(self, issues, **shape):
        """A home of one's own, holding a copy of the generated store of that size."""
        name = "-".join(map(str, ["issues", issues, *shape.values()]))
        return self.copy_of(name, lambda home: generate.fill(home, issues, **shape))

    def fleet_home(self, days):
        return self.copy_of(f"days-{days}", lambda home: generate.work_for(home, days))

    def copy_of(self, name, make):
        original, done = Home(self.folder / name), self.folder / f"{name}.done"
        if not done.exists():
            shutil.rmtree(original.folder, ignore_errors=True)
            make(original)
            done.touch()
        home = self.empty_home()
        shutil.copytree(original.folder, home.folder)
        os.sync()  # Or the first commits to be timed would wait for the copy to reach the disk.
        return home


def timed(action):
    """Milliseconds."""
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def samples(action, count=200, warm_up=3):
    for _ in range(warm_up):
        action()
    return [timed(action) for _ in range(count)]


def interleaved(*actions, count=200, warm_up=3):
    """Samples of each action, taken in turn, so that noise falls on all alike."""
    rounds = [[timed(action) for action in actions] for _ in range(warm_up + count)]
    return [list(column) for column in zip(*rounds[warm_up:], strict=True)]


def medians(*measures, count=3):
    """Of figures that are slow to take, taken in turn."""
    rounds = [[measure() for measure in measures] for _ in range(count)]
    return [p50(column) for column in zip(*rounds, strict=True)]


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def p50(values):
    return percentile(values, 0.5)


def p95(values):
    return percentile(values, 0.95)
