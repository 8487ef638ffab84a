import pytest

from tests.support.fake_linear import atlas as sample
from tests.support.fake_linear.fixtures import linear
from tests.support.fake_linear.leaving import Leaving

__all__ = ["linear"]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("store.providers.linear.client.RETRY_PAUSES", (0, 0))


@pytest.fixture
def atlas(linear):
    return sample.atlas(linear)


@pytest.fixture
def leaving(linear, home, tracker):
    leaving = Leaving(home, tracker)
    leaving.wake("set", ownerEmails=[linear.ada["email"]])
    return leaving
