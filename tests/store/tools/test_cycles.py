import pytest

from tests.support.calling import keys, refused


@pytest.fixture(autouse=True)
def site(owner):
    owner.save_project(name="Site")


def cycle(client, which):
    return client.get_cycle(id=which, project="Site")


def test_the_first_cycle_starts_at_midnight_and_the_next_where_it_ends(lead):
    key = lead.new(project="Site", cycle="next")

    first, second = lead.list_cycles(project="Site")["cycles"]

    assert (first["startsAt"], first["isActive"]) == ("2026-03-02T00:00:00.000Z", True)
    assert first["endsAt"] == second["startsAt"] == "2026-03-09T00:00:00.000Z"
    assert (second["isFuture"], second["issues"]) == (True, [key])
    assert keys(lead.list_issues(project="Site", cycle=2)) == [key]
    assert keys(lead.list_issues(project="Site", cycle="previous")) == []


def test_who_and_what_may_be_planned(owner, lark, clock):
    key = owner.new(project="Site", cycle="current")
    with refused("cycle_planning_reserved"):
        lark.save_issue(id=key, cycle=None)
    with refused(match="belongs to a project"):
        owner.new(cycle="current")
    clock.advance(days=7)
    with refused(match="has ended"):
        owner.new(project="Site", cycle=1)

    assert "cycleId" not in lark.save_issue(id=key, project=None)


def test_a_new_length_applies_from_the_next_cycle(owner):
    owner.new(project="Site", cycle="next")

    owner.save_project(id="Site", cycleDays=14)

    assert cycle(owner, "current")["endsAt"].startswith("2026-03-09")
    assert cycle(owner, "next")["endsAt"].startswith("2026-03-23")


def test_a_read_rolls_over_any_number_of_cycles_in_one_commit(tracker, owner, lark, clock):
    unfinished = owner.new(project="Site", cycle="current")
    planned_ahead = owner.new(project="Site", cycle="next")
    before = tracker.head().sync_id
    clock.advance(weeks=5)

    now = cycle(lark, "current")

    assert (now["number"], now["summary"]["rolledIn"]) == (6, [unfinished, planned_ahead])
    assert tracker.head().sync_id == before + 1
    moved = lark.list_issue_events()["events"][-1]
    assert (moved["via"], moved["actor"]["id"], moved["selfEcho"]) == ("rollover", "lead", True)
    assert cycle(lark, "previous")["number"] == 5


def test_the_summary_tells_seven_fates(owner, clock):
    rolled_in = owner.new(project="Site", cycle="current")
    planned, dropped = (owner.new(project="Site", cycle="next") for _ in range(2))
    clock.advance(days=7)
    added = owner.new(project="Site", cycle="current")
    owner.save_issue(id=dropped, cycle=None)
    owner.save_issue(id=planned, state="Done")
    assert cycle(owner, 2)["summary"]["inFlight"] == [rolled_in, added]

    clock.advance(days=7)

    assert cycle(owner, 2)["summary"] == {
        "planned": [planned, dropped],
        "added": [added],
        "rolledIn": [rolled_in],
        "removed": [dropped],
        "finished": [planned],
        "rolledOver": [rolled_in, added],
        "inFlight": [],
    }
