"""Repositories on each backend, and callers who stand in them.

A test module imports the fixtures that it uses: `github`, `linear` and `world`.
"""

import subprocess
from functools import partial

import pytest

from store.model.actors import Caller
from store.providers.linear import account
from store.providers.linear.client import Linear
from store.service.desk import Desk
from tests.support.calling import Client
from tests.support.fake_github import REPO, FakeGitHub
from tests.support.fake_linear import KEY
from tests.support.fake_linear.fixtures import linear

__all__ = ["BACKENDS", "World", "git", "github", "linear", "world"]

BACKENDS = ("builtin", "markdown", "github", "linear")
TARGETS = {"github": {"githubRepo": REPO}, "linear": {"linearTeam": "ENG"}}


class World:
    def __init__(self, home, tracker, folder):
        self.home, self.tracker, self.folder = home, tracker, folder

    def at(self, cwd, who="lark", **grant):
        """A caller who stands in `cwd`. With None, a remote one."""
        named = Caller.named(who)
        return Client(Desk(self.home, self.tracker, cwd), Caller(named.actor, named.role, **grant))

    def repository(self, name, backend, **targets):
        root = self.folder / name
        (root / ".git").mkdir(parents=True, exist_ok=True)
        self.at(root).init_repository(backend=backend, **TARGETS.get(backend, {}) | targets)
        if backend == "linear":
            self.connect_linear()
        return root

    def connect_linear(self):
        with Linear(self.tracker.db) as client:
            account.remember(self.tracker.db, client.identity(), KEY)

    def switch(self, **change):
        set_backend = partial(self.at(None, "owner").set_backend, **change)
        return set_backend(confirm=set_backend()["confirm"])


def git(folder, *arguments):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@acme.test"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def github(isolated_environment, monkeypatch):
    monkeypatch.setattr("store.providers.github.pace.BURST", 1_000)
    with FakeGitHub() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def world(home, tracker, clock, tmp_path, github, linear, monkeypatch):
    """Both fakes are always up, so that no test can reach the real services."""
    monkeypatch.setattr("store.providers.linear.client.RETRY_PAUSES", ())
    return World(home, tracker, tmp_path.resolve())
