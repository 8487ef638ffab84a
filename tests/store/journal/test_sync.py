import json

import msgspec
import pytest

from store.db.records import Records
from store.journal import sync
from store.journal.commit import Request
from store.model import wire
from store.model.actors import Caller
from store.model.records import Issue
from store.model.refusals import BadInput
from store.model.shape import encode
from tests.support.calling import refused


@pytest.fixture
def site(owner):
    return owner.save_project(name="Site")["id"]


def bootstrap(client, *arguments, **options):
    chunks = sync.bootstrap(client.tracker, client.caller, wire.Bootstrap(*arguments, **options))
    *lines, metadata = map(json.loads, b"".join(chunks).splitlines())
    assert metadata["modelCount"] == len(lines)
    return lines, metadata


def subscribe(client, groups, since, **options):
    command = wire.Subscribe(groups, client.tracker.head().store_id, since)
    page = sync.subscribe(
        client.tracker, client.caller, msgspec.structs.replace(command, **options)
    )
    return json.loads(msgspec.json.encode(page))


def of(model, lines):
    return [line for line in lines if line["modelName"] == model]


def test_a_bootstrap_holds_its_groups_and_what_is_shared(owner, site):
    owner.new("In", project="Site")
    owner.new("Out")

    everything, metadata = bootstrap(owner, "full", ["*"])
    some, _ = bootstrap(owner, "partial", [site])
    workspace, _ = bootstrap(owner, "partial", ["workspace"])

    assert (metadata["syncGroups"], metadata["lastSyncId"]) == (
        [site, "unprojected", "workspace"],
        3,
    )
    assert len(of("issue", everything)) == 2
    assert [(i["data"]["title"], i["projectIds"]) for i in of("issue", some)] == [("In", [site])]
    assert of("team", some)[0]["projectIds"] == []
    assert (of("project", workspace)[0]["projectIds"], of("issue", workspace)) == (
        [site, "workspace"],
        [],
    )


def test_groups_are_named_by_uuid(owner, site):
    for arguments in (("partial", ["*"]), ("full", ["Site"])):
        with pytest.raises(BadInput, match="no sync group"):
            bootstrap(owner, *arguments)


def test_a_lazy_bootstrap_leaves_out_what_a_batch_brings(owner, site):
    comment = owner.save_comment(issueId=owner.new(project="Site"), body="Text")
    wanted = [wire.ModelKey("comment", comment["id"]), wire.ModelKey("issue", "missing")]

    (lazy,) = of("comment", bootstrap(owner, "full", ["*"])[0])
    (whole,) = of("comment", bootstrap(owner, "full", ["*"], lazy=False)[0])
    (fetched,) = sync.batch(owner.tracker, owner.caller, wire.Batch([site], wanted)).models

    assert "body" not in lazy["data"] and "body" in lazy["data"]["unhydratedFields"]
    assert json.loads(bytes(fetched.data)) == whole["data"] and whole["data"]["body"] == "Text"
    assert sync.batch(owner.tracker, owner.caller, wire.Batch(["unprojected"], wanted)).models == []


def test_every_commit_comes_even_when_it_holds_nothing_for_the_groups(owner, site):
    owner.new("Elsewhere")
    with refused():
        owner.save_issue(id="nothing", idempotencyKey="k")
    owner.save_project(name="New")

    page = subscribe(owner, [site], 1)

    assert [(c["syncId"], len(c["deltas"])) for c in page["commits"]] == [(2, 0), (3, 0), (4, 1)]
    assert (page["commits"][1]["idempotencyKey"], page["commits"][1]["refused"]) == ("k", True)
    assert subscribe(owner, [site], 1, limit=2)["hasMore"]


def test_a_move_carries_the_whole_issue_and_all_that_follows_it(tracker, owner, lark, site):
    key = lark.new()
    lark.save_comment(issueId=key, body="Comes along")
    lark.save_run(issueId=key)
    lark.save_lease(issueId=key)
    lark.save_comment(documentId=lark.save_document(title="Notes", issue=key)["id"], body="Too")
    before = tracker.head().sync_id

    owner.save_issue(id=key, project="Site")

    for group in (site, "unprojected"):
        (commit,) = subscribe(owner, [group], before)["commits"]
        moved = [d for d in commit["deltas"] if d["action"] == "update"]
        assert {d["modelName"] for d in moved} == {
            "issue",
            "comment",
            "run",
            "lease",
            "document",
            "event",
        }
        assert {(d["previousProjectIds"][0], d["projectIds"][0]) for d in moved} == {
            ("unprojected", site)
        }
        assert {d["data"]["body"] for d in of("comment", moved)} == {"Comes along", "Too"}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"store_id": "another"}, "store_changed"),
        ({"last_sync_id": 2}, "cursor_gap"),
        ({"last_hash": "0" * 64}, "history_changed"),
    ],
)
def test_a_cursor_that_is_not_from_this_history_must_bootstrap_again(owner, site, options, reason):
    page = subscribe(owner, [site], 1, **options)

    assert (page["outcome"], page["reason"], page["projects"]) == ("rebootstrap", reason, [site])


def test_a_row_whose_keys_are_in_another_order_is_not_a_change(tracker, lark):
    issue_id = lark.get_issue(id=lark.new())["id"]
    with tracker.db.writing():
        issue = Records(tracker.db).get(Issue, issue_id)
        tracker.db.execute("UPDATE issues SET data = ?", (encode(issue),))
    before = tracker.head().sync_id

    again = Request("import", quiet_if_idle=True)
    tracker.write(Caller.named("lead"), again, lambda tx: tx.put(tx.get(Issue, issue_id)))

    assert tracker.head().sync_id == before
