"""A terminal on the test's store, and pictures of it."""

from contextlib import ExitStack, closing

import pytest
from pytest_textual_snapshot import SVGImageExtension

from tests.support.serving import serving
from tests.support.terminal import LARGE, SMALL, Terminal


@pytest.fixture
def terminal(home, tracker, clock, monkeypatch):
    """Call it to open the app, as often as the test restarts it."""
    monkeypatch.delenv("NO_COLOR", raising=False)
    with serving(home, clock=clock) as served, ExitStack() as opened:
        yield lambda size=LARGE, **options: opened.enter_context(
            closing(Terminal(home, served, tracker, clock, size, **options))
        )


@pytest.fixture(params=[SMALL, LARGE], ids=["80x24", "160x45"])
def size(request):
    return request.param


@pytest.fixture
def picture(snapshot):
    """`assert tui.svg() == picture`, or `picture(name="…")` for several in one test."""
    return snapshot.use_extension(SVGImageExtension)
