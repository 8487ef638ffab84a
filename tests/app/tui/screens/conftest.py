"""Here the store starts with the demo's story in it, unless a test uses `blank`."""

import shutil

import pytest

from app.demo import seed
from store.home import Home
from tests.support.calling import FakeClock


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    return folder, seed(Home(folder), FakeClock()())


@pytest.fixture
def blank():
    pass


@pytest.fixture
def home(request, tmp_path):
    if "blank" not in request.fixturenames:
        shutil.copytree(request.getfixturevalue("story")[0], tmp_path / "home")
    return Home(tmp_path / "home")


@pytest.fixture
def keys(story):
    return story[1]
