from itertools import pairwise

import pytest

from store.db.records import Records
from store.journal.commit import Request
from store.model.records import Issue
from store.tools.releases import Shipped, record_releases, version_order
from tests.support.calling import keys, refused
from tests.support.everything import Work
from tests.support.proving import land

REPOSITORY = "github.com/acme/widget"


@pytest.fixture
def work(home, tracker):
    return Work(home, tracker)


@pytest.fixture
def proven(work):
    def proven():
        work.prove(key := work.lark.new(), "12 passed")
        return key

    return proven


@pytest.fixture
def ship(tracker, lead):
    def ship(versions, lane="repository", date="2026-03-01"):
        shipped = [
            Shipped(version=v, tag=v, commit="a" * 40, date=date, date_kind="tag", keys=keys)
            for v, keys in versions.items()
        ]
        request = Request("sync_releases", quiet_if_idle=True)
        return tracker.write(
            lead.caller, request, lambda tx: record_releases(tx, REPOSITORY, lane, shipped)
        ).result

    return ship


def reasons(result):
    return {each["identifier"]: each["reason"] for each in result["skipped"]}


def test_the_first_release_that_holds_an_item_delivers_it_quietly(ship, proven, owner, lead):
    key = proven()
    result = ship({"v1.0.0": [key, "ENG-4"], "v1.1.0": [key]})
    assert (result["delivered"], result["skipped"]) == (
        [{"identifier": key, "version": "v1.0.0"}],
        [],
    )
    first = {"id": f"{REPOSITORY}:repository:v1.0.0", "version": "v1.0.0", "items": 2, "builtIn": 1}
    assert result["releases"][0] == first
    issue = owner.get_issue(id=key, includeReleases=True)
    assert (issue["stage"], issue["state"]) == ("delivered", "Delivered")
    assert [each["version"] for each in issue["releases"]] == ["v1.0.0", "v1.1.0"]
    move = owner.list_issue_events(issueId=key)["events"][-1]
    assert (move["via"], move["selfEcho"], move["actor"]["id"]) == ("release", True, "lead")
    assert "v1.0.0" in move["body"]
    assert len(owner.input_list()["questions"]) == 1


def test_an_item_that_never_stopped_at_landed_still_asks_for_the_owners_check(ship, work, owner):
    key, lark = work.lark.new(), work.lark
    proof = [lark.evidence_push(text="ok")]
    bundle = lark.save_evidence_bundle(issueId=key, references=proof, gaps=[])
    work.wren.post_bundle_check(bundleId=bundle["id"])
    ship({"v1.0.0": [key]})
    assert [ask["purpose"] for ask in owner.input_list()["questions"]] == ["verify"]


def test_what_cannot_move_is_reported_and_stops_nothing(ship, proven, work, owner, tracker):
    bare, unchecked, canceled, imported = (work.lark.new() for _ in range(4))
    proof = [work.lark.evidence_push(text="ok")]
    work.lark.save_evidence_bundle(issueId=unchecked, references=proof, gaps=[])
    owner.save_issue(id=canceled, state="Canceled")
    with tracker.db.writing():
        issue = (records := Records(tracker.db)).first(Issue, "key = ?", imported.lower())
        issue.stage = None
        records.put(issue)
    good = proven()
    result = ship({"v1.0.0": [bare, unchecked, canceled, imported, good]})
    assert reasons(result) == {
        bare: "evidence_bundle_required",
        unchecked: "bundle_check_required",
        canceled: "canceled",
        imported: "delivery_stage_missing",
    }
    assert [each["identifier"] for each in result["delivered"]] == [good]
    assert owner.get_issue(id=bare)["stage"] == "reported"
    assert len(owner.get_release(id="1.0.0")["items"]) == 5


def test_a_rerun_leaves_no_commit(ship, proven, tracker, clock):
    key = proven()
    ship({"v1.0.0": [key]})
    before = tracker.head()
    clock.advance(hours=1)
    assert reasons(ship({"v1.0.0": [key]})) == {key: "already_delivered"}
    assert tracker.head() == before


def test_a_skipped_item_is_delivered_once_it_has_its_proof(ship, work):
    key = work.lark.new()
    ship({"v1.0.0": [key]})
    work.prove(key, "ok")
    assert ship({"v1.0.0": [key]})["delivered"] == [{"identifier": key, "version": "v1.0.0"}]


def test_work_that_the_owner_sent_back_needs_a_later_release(ship, proven, owner):
    key = proven()
    ship({"v1.0.0": [key]})
    owner.save_issue(id=key, state="In Progress")
    assert reasons(ship({"v1.0.0": [key]})) == {key: "reopened"}
    assert owner.get_issue(id=key)["stage"] == "accepted"
    result = ship({"v1.0.0": [key], "v1.0.1": [key]}, date="2026-03-03")
    assert (result["delivered"], result["skipped"]) == (
        [{"identifier": key, "version": "v1.0.1"}],
        [],
    )


def test_a_tag_from_before_a_send_back_waits_for_the_work_to_land_again(ship, proven, owner, lark):
    key = proven()
    owner.save_issue(id=key, state="Todo")
    assert reasons(ship({"v1.0.0": [key]})) == {key: "reopened"}
    assert key in keys(lark.list_ready_issues())

    land(lark, key)

    assert ship({"v1.0.0": [key]})["delivered"] == [{"identifier": key, "version": "v1.0.0"}]


def test_lists_are_latest_first_and_filter_by_key_version_and_lane(ship, proven, owner):
    key = proven()
    ship({"v1.9.0": [key], "v1.10.0": []})
    ship({"v1.9.0": []}, lane="mobile")

    def versions(**filters):
        return [each["version"] for each in owner.list_releases(**filters)["releases"]]

    assert versions(pipeline="repository") == ["v1.10.0", "v1.9.0"]
    assert versions(query=key.lower()) == ["v1.9.0"]
    assert versions(version="1.9.0") == ["v1.9.0", "v1.9.0"]
    assert versions(stageType="planned") == []
    first = owner.list_releases(limit=2)
    assert first["hasNextPage"] and versions(cursor=first["cursor"]) == ["v1.9.0"]
    with refused(match="mobile:v1.9.0"):
        owner.get_release(id="v1.9.0")
    with refused(match="did you mean"):
        owner.get_release(id="v1.11.0")
    with refused(match="no release notes"):
        owner.get_release(id="v1.10.0", includeReleaseNotes=True)


def test_versions_sort_as_semantic_versioning_says():
    candidates = ["2", "alpha", "alpha.1", "alpha.beta", "beta.2", "beta.11", "rc.1"]
    ordered = ["v0.9", *(f"v1.0.0-{each}" for each in candidates), "v1.0.0", "v1.0.0.1"]
    ordered += ["v1.0.1+build.5", "v1.9.0", "v1.10.0", "v2"]
    assert all(version_order(a) < version_order(b) for a, b in pairwise(ordered))


def test_issues_are_listed_and_searched_by_release(ship, lark):
    first, second = lark.new("Retry"), lark.new("Retry again")
    ship({"v1.0.0": [first], "v1.1.0": [second]})

    assert keys(lark.list_issues(release="v1.0.0", team="LOCAL", includeSubTeams=True)) == [first]
    assert keys(lark.search_issues(query="retry", release="1.1.0")) == [second]
    with refused(match="no release"):
        lark.list_issues(release="v3")
