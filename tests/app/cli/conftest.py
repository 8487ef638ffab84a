from tests.support.commands import muster  # noqa: F401
