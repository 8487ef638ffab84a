from tests.support.backends import github, linear, world

__all__ = ["github", "linear", "world"]
