"""Import `linear` into a conftest to point Muster at a fake Linear, with its key."""

import pytest

from tests.support.fake_linear import FakeLinear


@pytest.fixture
def linear(isolated_environment, monkeypatch):
    with FakeLinear() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake
