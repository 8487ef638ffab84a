"""Calls that read like a dialogue: `lark.save_issue(title="…")`."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from store.model.refusals import Refusal


class FakeClock:
    def __init__(self, start=datetime(2026, 3, 2, 9, 0, tzinfo=UTC)):
        self.moment = start

    def __call__(self):
        return self.moment.timestamp()

    def advance(self, **by):
        self.moment += timedelta(**by)


class Client:
    """Each tool is a method, and takes its arguments under their JSON names."""

    def __init__(self, tracker, caller):
        self.tracker = tracker
        self.caller = caller

    def __getattr__(self, tool):
        return lambda **arguments: self.tracker.call(self.caller, tool, arguments)

    def new(self, title="An issue", **arguments):
        """Create an issue and return its key."""
        return self.save_issue(title=title, **arguments)["identifier"]


@contextmanager
def refused(reason="invalid_request", match=None):
    with pytest.raises(Refusal, match=match) as caught:
        yield caught
    assert caught.value.reason == reason, str(caught.value)


def keys(page):
    return [issue["identifier"] for issue in page["issues"]]
