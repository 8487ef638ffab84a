"""Edits made offline: shown at once, kept on disk, and applied once."""

import pytest

from store.model.actors import Caller, device
from store.model.refusals import Unavailable
from syncclient import pulling, pushing
from syncclient.merge import merge
from tests.support.calling import keys, refused
from tests.support.proving import bundle, land, only_ask
from tests.support.syncing import freshly_bootstrapped, rows_of

YES = {"kind": "choice", "optionId": "it_works"}


def test_an_edit_shows_at_once_survives_a_restart_and_lands(tracker, laptop, open_laptop, lark):
    laptop.save(title="Made offline", labels=["api"], blockedBy=["LOCAL-1"])
    laptop.edit("save_comment", {"issueId": "NEW-1", "body": "A zebra"})
    laptop.close()
    lark.new("Made meanwhile")

    laptop = open_laptop()
    assert keys(laptop.call("search_issues", {"query": "zebra"})) == ["NEW-1"]
    assert keys(laptop.call("list_ready_issues", {})) == ["LOCAL-1"]
    assert laptop.status().pending == 2
    laptop.sync()

    assert laptop.issue("NEW-1")["identifier"] == "LOCAL-3"
    assert lark.get_issue(id="LOCAL-3")["createdByActor"]["id"] == "owner"
    assert len(lark.list_comments(issueId="LOCAL-3")["comments"]) == 1
    assert laptop.entries() == []
    assert rows_of(laptop) == freshly_bootstrapped(tracker)


def test_an_edit_is_frozen_with_uuids_and_what_it_overwrites(laptop, owner):
    owner.new(project="Site", cycle="current")
    laptop.sync()

    entry = laptop.save(id="local-1", title="New", project="Site", cycle="next", labels=["ui"])

    assert entry.arguments == {
        "id": laptop.issue("LOCAL-1")["id"],
        "title": "New",
        "project": owner.get_project(query="Site")["id"],
        "cycle": 2,
        "addLabels": [owner.list_issue_labels(name="ui")["labels"][0]["id"]],
        "removeLabels": [],
        "ifUnchanged": {"title": "First", "project": None, "cycle": None},
    }


def test_two_clients_labels_all_stay_and_a_title_is_a_conflict(laptop, open_laptop, lark):
    other = open_laptop("other")
    other.sync()
    laptop.save(id="LOCAL-1", labels=["api"])
    other.save(id="LOCAL-1", labels=["ui"])
    other.save(id="LOCAL-1", title="Mine")
    lark.save_issue(id="LOCAL-1", title="Theirs")

    laptop.sync()
    other.sync()

    assert (other.issue("LOCAL-1")["labels"], other.issue("LOCAL-1")["title"]) == (
        ["api", "ui"],
        "Theirs",
    )
    (entry,) = other.entries()
    assert (entry.state, entry.arguments["title"]) == ("refused", "Mine")
    assert (entry.conflicts[0]["current"], entry.conflicts[0]["setBy"]["id"]) == ("Theirs", "lark")


def test_a_conflict_is_settled_either_way(laptop, lark):
    laptop.save(id="LOCAL-1", title="Mine", priority=1)
    lark.save_issue(id="LOCAL-1", title="Theirs")
    laptop.sync()
    first = laptop.entries()[0]

    assert laptop.retry(first.seq).key != first.key
    lark.save_issue(id="LOCAL-1", title="Theirs again")
    laptop.sync()
    assert laptop.states() == ["refused"], "keeping mine overrules only the value that was shown"
    laptop.take_theirs(first.seq)
    laptop.sync()

    issue = lark.get_issue(id="LOCAL-1")
    assert (issue["title"], issue["priority"], laptop.entries()) == ("Theirs again", 1, [])


def test_an_edit_begun_before_a_change_arrived_does_not_overwrite_it(laptop, lark):
    lark.save_issue(id="LOCAL-1", title="Theirs")
    laptop.sync()

    laptop.edit("save_issue", {"id": "LOCAL-1", "title": "Mine"}, seen={"title": "First"})
    laptop.sync()

    assert (laptop.states(), lark.get_issue(id="LOCAL-1")["title"]) == (["refused"], "Theirs")


def test_edits_to_different_lines_merge_and_to_the_same_line_conflict(laptop, lark):
    laptop.save(id="LOCAL-1", description="ONE\ntwo\nthree")
    laptop.save(id="LOCAL-1", description="ONE\nTWO\nthree")
    lark.save_issue(id="LOCAL-1", patch=[{"op": "append", "text": "!\nfour"}])
    laptop.sync()
    assert lark.get_issue(id="LOCAL-1")["description"] == "ONE\nTWO\nthree!\nfour"

    laptop.save(id="LOCAL-1", description="ONE\nTWO\nthree!\nmine")
    lark.save_issue(id="LOCAL-1", patch=[{"op": "append", "text": " theirs"}])
    laptop.sync()

    assert laptop.entries()[0].conflicts[0]["current"].endswith("four theirs")


@pytest.mark.parametrize(
    ("mine", "theirs", "merged"),
    [
        ("a\nc", "a\nb\nc\nd", "a\nc\nd"),
        ("a\nB\nc", "a\nB\nc", "a\nB\nc"),
        ("a\nx\nb\nc", "a\nB\nc", "a\nx\nB\nc"),
        ("a\nb\nc\nx", "a\nb\nc\ny", None),
        ("a\nc", "a\nB\nc", None),
        ("a", "a\nb\nx\nc", None),
    ],
)
def test_merging(mine, theirs, merged):
    assert merge("a\nb\nc", mine, theirs) == merge("a\nb\nc", theirs, mine) == merged


@pytest.mark.parametrize("padding", [0, 15])
def test_a_refusal_holds_only_what_builds_on_it(laptop, lark, padding):
    laptop.save(id="LOCAL-1", priority=2)
    refused_one = laptop.save(title="Child", parentId="LOCAL-2")
    for _ in range(padding):
        laptop.save(title="Padding")
    laptop.edit("save_comment", {"issueId": refused_one.record_id, "body": "On the child"})
    laptop.save(id="LOCAL-1", title="Goes through")

    laptop.sync()

    assert laptop.states() == ["refused", "held"]
    assert "no issue `LOCAL-2`" in laptop.entries()[0].message
    assert lark.get_issue(id="LOCAL-1")["title"] == "Goes through"
    lark.new("The parent, or else padding is")
    laptop.retry(refused_one.seq)
    laptop.sync()
    assert laptop.entries() == []
    assert len(lark.list_comments(issueId=refused_one.record_id)["comments"]) == 1


def test_what_the_pool_can_judge_is_refused_at_once_and_what_it_lacks_is_not(laptop, lark):
    with refused("evidence_bundle_required"):
        laptop.edit_all(
            [
                ("save_issue", {"title": "Fine"}),
                ("save_issue", {"id": "LOCAL-1", "state": "Delivered"}),
            ]
        )
    assert (laptop.entries(), keys(laptop.call("list_issues", {}))) == ([], ["LOCAL-1"])
    with pytest.raises(Unavailable, match="needs the store"):
        laptop.edit("claim_next_issue", {})
    unseen = lark.new()

    laptop.save(id=unseen, priority=1)
    laptop.sync()

    assert lark.get_issue(id=unseen)["priority"] == 1


def test_a_queued_edit_is_held_to_the_same_rules_as_its_writer(laptop):
    laptop.remote.caller = Caller.named("lark")
    laptop.sync()

    with refused("owner_verification_required"):
        laptop.save(id="LOCAL-1", state="Done")


def test_two_clients_each_create_a_parent_and_a_child(laptop, open_laptop, lark):
    other = open_laptop("other")
    other.sync()
    for client in (laptop, other):
        client.save(title="Parent")
        client.save(title="Child", parentId="NEW-1")

    laptop.sync()
    other.sync()

    for child, parent in (("LOCAL-3", "LOCAL-2"), ("LOCAL-5", "LOCAL-4")):
        assert lark.get_issue(id=child, includeRelations=True)["parent"]["identifier"] == parent


def test_a_project_made_offline_takes_issues_and_cycles(tracker, laptop, lark):
    laptop.edit("save_project", {"name": "Offline"})
    laptop.save(id="LOCAL-1", project="Offline", cycle="next")

    laptop.sync()

    assert lark.get_cycle(id="next", project="Offline")["issues"] == ["LOCAL-1"]
    assert rows_of(laptop) == freshly_bootstrapped(tracker)


def test_undo_is_a_new_edit_for_a_bulk_one_too(laptop, lark):
    second = lark.new(labels=["ui"])
    laptop.sync()
    changes = {"state": "Done", "labels": ["api"], "priority": 1}
    entries = laptop.edit_all(("save_issue", {"id": key, **changes}) for key in ("LOCAL-1", second))
    laptop.sync()

    laptop.undo(entries)
    laptop.sync()

    issues = [lark.get_issue(id=key) for key in ("LOCAL-1", second)]
    assert [(i["state"], i["labels"], i["priority"]) for i in issues] == [
        ("Todo", [], 0),
        ("Todo", ["ui"], 0),
    ]


def test_an_answer_can_be_taken_back_until_it_is_due(laptop, owner, lark, clock):
    land(lark, "LOCAL-1")
    laptop.remote.caller = Caller.of(device("phone"))
    laptop.sync()
    answer = {"requestId": only_ask(owner)["requestId"], "answer": YES}
    entry = laptop.edit("input_answer", answer, delay=5)
    laptop.sync()
    assert laptop.issue("LOCAL-1")["state"] == "Done"

    laptop.discard(entry.seq)

    assert laptop.issue("LOCAL-1")["state"] == "In Review"
    laptop.edit("input_answer", answer, delay=5)
    clock.advance(seconds=6)
    laptop.sync()
    assert lark.get_issue(id="LOCAL-1")["state"] == "Done"


def test_a_verdict_on_a_bundle_that_has_since_changed_is_refused_even_if_retried(
    laptop, owner, lark
):
    bundle(lark, "LOCAL-1")
    land(lark, "LOCAL-1")
    laptop.sync()
    entry = laptop.edit("input_answer", {"requestId": only_ask(owner)["requestId"], "answer": YES})
    bundle(lark, "LOCAL-1")

    laptop.sync()
    laptop.retry(entry.seq)
    laptop.sync()

    assert laptop.entries()[0].reason == "bundle_superseded"
    assert laptop.issue("LOCAL-1")["state"] == "In Review"


def test_the_old_title_never_shows_between_the_reply_and_the_commit(laptop, lark):
    laptop.save(id="LOCAL-1", title="Renamed")
    lark.save_issue(id="LOCAL-1", priority=1)
    pushing.push_some(laptop, laptop.remote)

    pulling.follow(laptop, laptop.remote, until=laptop.status().last_sync_id + 1)

    assert (laptop.states(), laptop.issue("LOCAL-1")["title"]) == (["applied"], "Renamed")
    with refused(match="has been sent"):
        laptop.discard(laptop.entries()[0].seq)
    pulling.follow(laptop, laptop.remote)
    assert (laptop.states(), laptop.issue("LOCAL-1")["title"]) == ([], "Renamed")
