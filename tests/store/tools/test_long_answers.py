"""However much a record gathers, an answer stays short, says so, and the rest is in reach."""

import pytest

from store.tools import history, views


@pytest.fixture(autouse=True)
def three_at_most(monkeypatch):
    monkeypatch.setattr(views, "MOST_LISTED", 3)


def test_sub_issues_are_cut_only_past_the_limit(lead):
    epic = lead.new()
    children = [lead.new(parentId=epic) for _ in range(3)]
    assert "truncated" not in lead.get_issue(id=epic, includeRelations=True)
    lead.new(parentId=epic)
    saved = lead.save_issue(id=epic, priority=1)
    assert [child["identifier"] for child in saved["subIssues"]] == children
    assert saved["truncated"]["subIssues"].startswith("3 of 4; list_issues")


def test_relations_are_cut_and_fields_give_all(lead):
    blocker = lead.new()
    saved = lead.save_issue(id=blocker, blocks=[lead.new() for _ in range(5)])
    for view in (saved, saved["relations"]):
        assert (len(view["blocks"]), view["truncated"]["blocks"][:6]) == (3, "3 of 5")
    whole = lead.get_issue(id=blocker, fields=["blocks", "relations"])
    assert len(whole["blocks"]) == len(whole["relations"]["blocks"]) == 5


def test_an_issue_shows_its_latest_asks(lark):
    key = lark.new()
    asks = [lark.post_issue_ask(issueId=key, purpose="decision", body="Which?") for _ in range(4)]
    issue = lark.get_issue(id=key)
    assert [a["requestId"] for a in issue["ownerAsks"]] == [a["requestId"] for a in asks[1:]]
    assert issue["truncated"]["ownerAsks"].startswith("3 of 4")
    assert len(lark.get_issue(id=key, fields=["ownerAsks"])["ownerAsks"]) == 4


def test_a_document_shows_its_first_comments(lark):
    document = lark.save_document(title="Plan", issue=lark.new())["id"]
    for body in "abcd":
        assert "truncated" not in lark.get_document(id=document)
        lark.save_comment(documentId=document, body=body)
    shown = lark.get_document(id=document)
    assert [comment["body"] for comment in shown["comments"]] == [*"abc"]
    assert shown["truncated"]["comments"].startswith("3 of 4; list_comments")
    assert len(lark.list_comments(documentId=document)["comments"]) == 4


def test_replaced_text_comes_whole_on_request(lead):
    key = lead.new(description="x" * 9000)
    lead.save_issue(id=key, description="Short")
    edit = lead.list_issue_events(issueId=key)["events"][-1]
    assert (edit["body"], edit["truncated"]["body"][:12]) == ("x" * 500, "500 of 9,000")
    assert lead.list_issue_events(issueId=key, fullText=True)["events"][-1]["body"] == "x" * 9000


def test_a_cycle_counts_what_it_does_not_list(lead):
    lead.save_project(name="Site")
    planned = [lead.new(project="Site", cycle="current") for _ in range(4)]
    (cycle,) = lead.list_cycles()["cycles"]
    assert cycle["issues"] == cycle["summary"]["added"] == planned[:3]
    assert (cycle["counts"]["issues"], cycle["counts"]["added"]) == (4, 4)
    assert set(cycle["truncated"]) == {"issues", "added", "inFlight"}
    assert lead.get_cycle(id=cycle["id"], allIssues=True)["summary"]["added"] == planned


def test_only_the_latest_cycles_are_listed(lead, clock):
    lead.save_project(name="Site")
    lead.new(project="Site", cycle="current")
    clock.advance(days=29)
    page = lead.list_cycles()
    assert [cycle["number"] for cycle in page["cycles"]] == [3, 4, 5]
    assert page["truncated"]["cycles"].startswith("3 of 5")


def test_a_large_commit_is_cut_in_the_audit_log_and_in_changes(lead, monkeypatch):
    monkeypatch.setattr(history, "MOST_ENTITIES", 2)
    monkeypatch.setattr(history, "MOST_CHANGES", 2)
    before = lead.list_changes()
    create = {"name": "save_issue", "arguments": {"title": "One of several"}}
    lead.sync_transaction(operations=[create] * 3, idempotencyKey="several")
    entry = lead.list_audit_events()["events"][0]
    assert (len(entry["entities"]), entry["truncated"]["entities"][:6]) == (2, "2 of 3")
    (commit,) = lead.list_changes(since=before["syncId"], storeId=before["storeId"])["changes"]
    assert (len(commit["changes"]), list(commit["truncated"])) == (2, ["changes"])
