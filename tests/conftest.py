"""A real store in a temporary folder, a clock that tests move, and the usual callers."""

import os

import pytest
from hypothesis import HealthCheck, settings

from store.db import sqlite_words
from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import Caller
from tests.support import postgres
from tests.support.calling import Client, FakeClock

ON_BOTH_DATABASES = ("tests/store/tools/", "tests/store/journal/")
"""Elsewhere, the mark `both_databases` runs a test that uses `home` on PostgreSQL too."""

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


@pytest.fixture(autouse=True)
def small_batches_of_words(monkeypatch):
    """So that a search of a few issues meets both those that are indexed and those that wait."""
    monkeypatch.setattr(sqlite_words, "BATCH_ROWS", 2)


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    wanted = test.nodeid.startswith(ON_BOTH_DATABASES) or test.get_closest_marker("both_databases")
    if wanted and "dialect" in metafunc.fixturenames and not test.get_closest_marker("sqlite_only"):
        metafunc.parametrize("dialect", ["sqlite", "postgres"])


@pytest.fixture
def dialect():
    return "sqlite"


@pytest.fixture(scope="session")
def with_postgres():
    if reason := postgres.why_unavailable():
        (pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def cluster(with_postgres):
    with postgres.throwaway_cluster() as cluster:
        yield cluster


@pytest.fixture
def home(dialect, isolated_environment, monkeypatch, request):
    if dialect == "postgres":
        monkeypatch.setenv("MUSTER_DATABASE_URL", request.getfixturevalue("cluster").fresh_store())
    return Home.from_environment()


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def tracker(home, clock):
    with Tracker(home.open_database(), clock) as tracker:
        yield tracker


@pytest.fixture
def served(home, clock):
    from tests.support.serving import serving

    with serving(home, clock=clock) as served:
        yield served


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
