import hashlib
import json

import pytest

from store.model.refusals import BadInput
from tests.support.calling import refused


def operation(name, **arguments):
    return {"name": name, "arguments": arguments}


def test_a_keyed_write_happens_once_for_each_actor(tracker, lark, wren):
    first = lark.save_issue(title="Once", idempotencyKey="k")
    lark.save_issue(id="LOCAL-1", title="Edited since")

    assert lark.save_issue(idempotencyKey="k", title="Once") == first
    assert tracker.head().sync_id == 2
    assert wren.get_write_receipt(idempotencyKey="k") == {"idempotencyKey": "k", "state": "unknown"}
    assert wren.save_issue(title="Once", idempotencyKey="k")["identifier"] == "LOCAL-2"
    receipt = lark.get_write_receipt(idempotencyKey="k")
    assert (receipt["state"], receipt["result"], receipt["syncId"]) == ("applied", first, 1)


def test_a_key_used_for_another_request_is_refused_without_a_trace(tracker, lark):
    lark.save_issue(title="One", idempotencyKey="k")

    with refused("idempotency_conflict", r"^Write refused \(idempotency_conflict\): "):
        lark.save_issue(title="Another", idempotencyKey="k")

    assert tracker.head().sync_id == 1


def test_a_refusal_is_kept_under_its_key_even_once_the_cause_is_gone(lark):
    with refused(match="no issue"):
        lark.save_comment(issueId="LOCAL-1", body="Early", idempotencyKey="k")
    lark.new()

    with refused(match="no issue"):
        lark.save_comment(issueId="LOCAL-1", body="Early", idempotencyKey="k")
    assert lark.get_write_receipt(idempotencyKey="k")["state"] == "refused"


def test_a_refused_create_uses_up_no_number(lark):
    with refused():
        lark.new(labels=["missing"])

    assert lark.new() == "LOCAL-1"


def test_write_times_increase_though_the_clock_steps_back(lark, clock):
    first = lark.save_issue(title="x")["updatedAt"]
    clock.advance(days=-1)

    assert lark.save_issue(id="LOCAL-1", title="y")["updatedAt"] > first


def test_the_audit_log_has_names_and_no_values(lark):
    issue = lark.save_issue(title="A secret", idempotencyKey="k")
    lark.new()
    with refused("owner_verification_required"):
        lark.save_issue(id="LOCAL-1", state="Done")

    denied, made = lark.list_audit_events(entityId=issue["id"])["events"]

    assert (denied["outcome"], denied["reason"]) == ("refused", "owner_verification_required")
    assert (made["fields"], made["idempotencyKey"], made["actor"]["id"]) == (["title"], "k", "lark")
    assert made["entities"] == [{"type": "issue", "id": issue["id"], "identifier": "LOCAL-1"}]
    assert "secret" not in json.dumps(made)
    page = lark.list_audit_events(limit=2)
    assert [each["seq"] for each in lark.list_audit_events(cursor=page["cursor"])["events"]] == [1]


def test_anyone_can_recompute_the_chains_from_what_the_tools_return(lark):
    lark.save_comment(issueId=lark.new("Ünïcode ✓"), body='Quotes " and\nlines')

    for chain in (lark.list_issue_events()["events"], lark.list_audit_events()["events"][::-1]):
        previous = ""
        for link in chain:
            claimed = link.pop("hash")
            text = json.dumps(link, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
            assert (link["prevHash"], hashlib.sha256(text.encode()).hexdigest()) == (
                previous,
                claimed,
            )
            previous = claimed


def test_a_transaction_is_one_commit_whose_operations_see_each_other(tracker, lark):
    operations = [
        operation("save_issue", title="First"),
        operation("save_issue", id="LOCAL-1", priority=1),
    ]

    made, edited = lark.sync_transaction(idempotencyKey="k", operations=operations)["results"]

    assert lark.list_audit_events()["events"][0]["fields"] == ["id", "priority", "title"]
    assert made["updatedAt"] < edited["updatedAt"] == tracker.head().at
    assert tracker.head().sync_id == 1


def test_one_refusal_undoes_a_transaction(tracker, lark):
    operations = [
        operation("save_issue", title="First"),
        operation("save_issue", id="LOCAL-1", state="Done"),
    ]

    with refused("owner_verification_required"):
        lark.sync_transaction(idempotencyKey="k", operations=operations)

    assert lark.list_issues()["issues"] == lark.list_issue_events()["events"] == []
    assert (tracker.head().sync_id, tracker.head().event_seq) == (1, 0)


def test_a_transaction_for_another_store_is_refused_and_recorded(lark):
    with refused("store_replaced"):
        lark.sync_transaction(
            idempotencyKey="k",
            expectedStoreId="old",
            operations=[operation("save_issue", title="x")],
        )

    assert lark.get_write_receipt(idempotencyKey="k")["reason"] == "store_replaced"


@pytest.mark.parametrize(
    "bad",
    [
        operation("list_issues"),
        operation("save_issue", title="x", idempotencyKey="inner"),
        operation("save_issue", title=7),
        operation("no_such_tool"),
    ],
)
def test_a_malformed_transaction_leaves_no_trace(tracker, lark, bad):
    with pytest.raises(BadInput):
        lark.sync_transaction(
            idempotencyKey="k", operations=[operation("save_issue", title="x"), bad]
        )

    assert tracker.head().sync_id == 0
