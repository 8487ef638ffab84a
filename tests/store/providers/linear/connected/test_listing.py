import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from store.providers.linear.connected import snapshots
from tests.support.backends import World
from tests.support.calling import keys, refused
from tests.support.fake_linear.leaving import Leaving


@pytest.fixture
def three(linear):
    return [linear.issue(title) for title in "abc"]


def scans(linear):
    return sum(seen.fields == ["issues"] for seen in linear.seen)


def test_priority_comes_before_paging_and_later_pages_cost_nothing(lark, linear):
    linear.issue("The only urgent one, and Linear's last", priority=1)
    for number in range(260):
        linear.issue(f"Issue {number}")

    first = lark.list_issues(limit=250)
    second = lark.list_issues(limit=250, cursor=first["cursor"])

    assert keys(first)[0] == "ENG-1" and len({*keys(first), *keys(second)}) == 261
    assert (scans(linear), first["providerRequests"], second["providerRequests"]) == (2, 3, 0)


def test_linear_is_asked_only_for_what_can_match(lark, linear, monkeypatch):
    monkeypatch.setattr("store.providers.linear.connected.listing.MOST_ISSUES", 2)
    linear.issue("Open")
    for title in "abc":
        linear.issue(title, state=linear.states["Done"])

    assert keys(lark.list_issues(state="open")) == ["ENG-1"]
    with refused(match="narrow the list"):
        lark.list_issues()


def test_callers_with_the_same_question_share_one_scan(world, root, linear, three):
    everyone = threading.Barrier(4)

    def ask(number):
        with world.home.open_tracker() as tracker:
            agent = World(world.home, tracker, world.folder).at(root, f"w{number}")
            everyone.wait(60)
            return keys(agent.list_issues())

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(ask, range(4)))

    assert answers == [["ENG-3", "ENG-2", "ENG-1"]] * 4 and scans(linear) == 1


def expiry(world, lark, linear, clock):
    clock.advance(seconds=snapshots.FRESH_SECONDS)


def a_write(world, lark, linear, clock):
    lark.save_issue(id="ENG-1", title="New")


def an_uncertain_write(world, lark, linear, clock):
    linear.fail(502, on="issueUpdate")
    with refused("linear_uncertain"):
        a_write(world, lark, linear, clock)


def a_webhook(world, lark, linear, clock):
    hook = linear.hook("update", linear.get("Issue", "ENG-1"), by=linear.viewer)
    assert Leaving(world.home, world.tracker).receive(hook)


@pytest.mark.parametrize("cause", [expiry, a_write, an_uncertain_write, a_webhook])
def test_a_cursor_ends_with_its_snapshot(world, lark, linear, clock, three, cause):
    cursor = lark.list_issues(limit=1)["cursor"]

    cause(world, lark, linear, clock)

    with refused("cursor_expired"):
        lark.list_issues(limit=1, cursor=cursor)
    assert lark.list_issues(limit=1)["providerRequests"] > 0
    with refused("cursor_expired"):
        lark.list_issues(limit=1, cursor=cursor)


def test_a_listing_taken_while_a_write_is_in_flight_ends_when_it_settles(world, root, lark, linear):
    linear.issue("Old")

    def list_meanwhile():
        with world.home.open_tracker() as tracker:
            tracker.clock = world.tracker.clock
            World(world.home, tracker, world.folder).at(root).list_issues()

    linear.fail(list_meanwhile, on="issueUpdate")
    lark.save_issue(id="ENG-1", title="New")

    assert lark.list_issues()["issues"][0]["title"] == "New"


def test_another_key_gets_no_snapshot_of_the_first(lark, linear, three, monkeypatch):
    cursor = lark.list_issues(limit=1)["cursor"]

    linear.key = "lin_api_other"
    monkeypatch.setenv("LINEAR_API_KEY", linear.key)

    with refused("cursor_expired"):
        lark.list_issues(limit=1, cursor=cursor)


def test_a_failed_scan_is_not_tried_again_for_thirty_seconds(lark, linear, clock, three):
    linear.fail("partial", on="issues")

    for _ in range(2):
        with refused("linear_error", match="could not be loaded"):
            lark.list_issues()
        clock.advance(seconds=15)
    assert scans(linear) == 1

    assert len(keys(lark.list_issues())) == 3


def test_the_listing_asked_for_longest_ago_makes_room(lark, three, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_LISTINGS", 2)
    old, kept = ({"limit": 1, "state": state} for state in ("open", "Todo"))
    for asked in (old, kept):
        asked["cursor"] = lark.list_issues(**asked)["cursor"]

    lark.list_issues()

    assert keys(lark.list_issues(**kept)) == ["ENG-2"]
    with refused("cursor_expired"):
        lark.list_issues(**old)


def test_a_dead_cursor_evicts_nothing(lark, three, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_LISTINGS", 1)
    cursor = lark.list_issues(limit=1)["cursor"]

    with refused("cursor_expired"):
        lark.list_issues(limit=1, state="open", cursor=cursor)

    assert keys(lark.list_issues(limit=1, cursor=cursor)) == ["ENG-2"]
