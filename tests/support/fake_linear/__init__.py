"""A Linear on loopback that executes queries, and enforces paging, complexity and rate limits."""

from tests.support.fake_linear.server import KEY, FakeLinear

__all__ = ["KEY", "FakeLinear"]
