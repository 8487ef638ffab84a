"""A real store in a temporary folder, a clock that tests move, and the usual callers."""

import os

import pytest
from hypothesis import HealthCheck, settings

from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import Caller
from tests.support.calling import Client, FakeClock

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("MUSTER_") or name in ("CLAUDECODE", "LINEAR_API_KEY", "GITHUB_TOKEN"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path / "home"))


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def tracker(home, clock):
    with Tracker(home.open_database(), clock) as tracker:
        yield tracker


@pytest.fixture
def owner(tracker):
    return Client(tracker, Caller.named("owner"))


@pytest.fixture
def lead(tracker):
    return Client(tracker, Caller.named("lead"))


@pytest.fixture
def lark(tracker):
    return Client(tracker, Caller.named("lark"))


@pytest.fixture
def wren(tracker):
    return Client(tracker, Caller.named("wren"))
