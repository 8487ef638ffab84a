from tests.support.fake_linear.fixtures import linear

__all__ = ["linear"]
