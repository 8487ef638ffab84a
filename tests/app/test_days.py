"""Due dates as people type them."""

import time

import pytest

from app.days import due_day
from store.model.refusals import Refusal

MONDAY_IN_UTC = "2026-03-02T03:00:00.000Z"


@pytest.fixture(autouse=True)
def in_denver():
    """It is still Sunday, 1 March, there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/Denver")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "day"),
    [
        ("today", "2026-03-01"),
        (" Tomorrow", "2026-03-02"),
        ("fri", "2026-03-06"),
        ("Sunday", "2026-03-08"),
        ("3d", "2026-03-04"),
        ("+2w", "2026-03-15"),
        ("2026-04-01", "2026-04-01"),
    ],
)
def test_a_day_counts_from_the_typists_own(typed, day):
    assert due_day(typed, MONDAY_IN_UTC) == day


@pytest.mark.parametrize("typed", ["t", "01/02/2026", "next fri", "2026-02-30", "99999999d"])
def test_an_unclear_day_is_refused(typed):
    with pytest.raises(Refusal, match="is not a day"):
        due_day(typed, MONDAY_IN_UTC)
