import pytest

from tests.support.backends import github, world

__all__ = ["github", "world"]


@pytest.fixture
def root(world):
    return world.repository("shop", "linear")


@pytest.fixture
def lark(world, root):
    return world.at(root)
