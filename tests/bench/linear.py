"""Copying a Linear project, against the fake: what it spends of an hour's budget, and its time."""

import os
import time
from unittest.mock import patch

from tests.bench.harness import Row, p95, samples
from tests.support.fake_linear import FakeLinear
from tests.support.fake_linear.atlas import busy_project
from tests.support.fake_linear.leaving import Leaving


def own_seconds(action):
    """CPU time of this thread alone: the fake answers on others."""
    started = time.thread_time()
    result = action()
    return result, time.thread_time() - started


def rows(scale):
    issues, home = scale.small // 2, scale.empty_home()
    with (
        FakeLinear() as linear,
        patch.dict(os.environ, linear.environment),
        home.open_tracker() as tracker,
    ):
        project, leaving = busy_project(linear, issues), Leaving(home, tracker)
        result, seconds = own_seconds(lambda: leaving.copy(project))
        name = f"Linear import of {issues:,} issues"
        yield Row(f"{name}: requests", result["requests"], "", linear.limits["Requests"])
        yield Row(f"{name}: complexity", result["complexity"] / 1000, "k", 3_000)
        yield Row(f"{name}: CPU time", seconds, "s")

        leaving.mirror("enable")
        leaving.wake("set", following=True, ownerEmails=[linear.ada["email"]])
        issue = linear.all("Issue")[0]

        def deliver():
            leaving.deliver(linear.hook("create", linear.comment("Another", issue=issue)))

        yield Row("A webhook stored, judged and mirrored, p95", p95(samples(deliver, 100)), "ms")
