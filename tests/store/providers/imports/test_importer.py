"""The path itself, as a source with UUIDs, history and partial updates uses it."""

import pytest

from store.db import ledger
from store.model.actors import LEAD, OWNER, Caller
from store.model.ids import derived_id
from store.model.workflow import Ask, Wake
from store.providers.imports import batch
from store.providers.imports import incoming as their
from store.providers.imports.importer import import_records
from tests.support.calling import keys, refused
from tests.support.importing import noted

pytestmark = pytest.mark.both_databases

ISSUE, PROJECT, COMMENT, REPLY, FAR = (derived_id("test", str(n)) for n in range(5))
MAY, JUNE, JULY = (f"2025-{month:02}-01T00:00:00.000Z" for month in (5, 6, 7))
COPY = their.Source("linear", via="linear_import", narrates="nothing")
MIRROR = their.Source("linear", via="linear_mirror", mirrors=True, narrates="everything")


def workspace():
    """Whatever is named comes after what names it."""
    return [
        their.Event(ref="e", issue=ISSUE, type="state", at=MAY, by="ada", from_="Todo", to="QA"),
        their.Comment(ref=REPLY, issue=ISSUE, parent=COMMENT, body="Agreed", author="bob"),
        their.Comment(ref=COMMENT, issue=ISSUE, body="Look", author="ada", updated_at=MAY),
        their.Document(ref="doc", title="Plan", content="Steps", project=PROJECT, creator="bob"),
        their.StatusUpdate(ref="news", project=PROJECT, body="Late", health="atRisk", author="bob"),
        their.Issue(
            ref=ISSUE,
            key="ENG-1",
            title="Ship",
            team="eng",
            status="qa",
            project=PROJECT,
            milestone="beta",
            cycle="c7",
            labels=["ios"],
            creator="ada",
            assignee="bob",
            blocked_by=[FAR],
            keys={FAR: "OPS-9"},
            created_at=MAY,
            updated_at=MAY,
        ),
        their.Cycle(ref="c7", team="eng", number=7, starts_at=MAY, ends_at=JUNE),
        their.Milestone(ref="beta", project=PROJECT, name="Beta"),
        their.Project(ref=PROJECT, name="App", state="started", teams=["eng"], lead="ada"),
        their.Label(ref="ios", name="iOS", parent="platform"),
        their.Label(ref="platform", name="Platform", is_group=True),
        their.Status(ref="qa", name="QA", type="started"),
        their.Status(ref="done", name="done", type="completed"),
        their.Person(ref="ada", name="Ada", actor=OWNER),
        their.Person(ref="bob", name="Bob", email="bob@example.com"),
        their.Team(ref="eng", name="Engineering", key="ENG"),
    ]


@pytest.fixture
def send(owner):
    def send(*items, source=MIRROR):
        return import_records(owner.tracker, owner.caller, source, items)

    send(*workspace(), source=COPY)
    return send


def history(client):
    events = client.list_issue_events(issueId=ISSUE)["events"]
    return [(event["type"], event["actor"]["name"], event["via"]) for event in events]


def test_every_kind_of_record_arrives_and_stays_put(send, show, lead, tracker):
    issue = show("ENG-1")
    assert (issue["id"], issue["projectId"], issue["team"]) == (ISSUE, PROJECT, "Engineering")
    assert (issue["state"], issue["statusType"], issue["labels"]) == ("QA", "started", ["iOS"])
    assert (issue["createdBy"], issue["assignee"]) == ("Owner", "Bob")
    assert issue["projectMilestone"]["name"] == "Beta"
    assert issue["cycleId"] == COPY.id_of("cycle", "c7")
    assert issue["relations"]["blockedBy"][0]["identifier"] == "OPS-9"
    parents = {c["id"]: c["parentId"] for c in lead.list_comments(issueId=ISSUE)["comments"]}
    assert parents == {COMMENT: None, REPLY: COMMENT}
    assert [each["title"] for each in lead.list_documents()["documents"]] == ["Plan"]
    assert history(lead) == [("state", "Owner", "linear_import")]

    before = tracker.head()
    send(*workspace(), source=COPY)
    assert tracker.head() == before


def test_a_partial_record_changes_only_what_it_states(send, show, lead, tracker):
    send(their.Issue(ref=ISSUE, status="done", assignee=None, updated_at=JUNE, changed_by="ada"))

    issue = show("ENG-1")
    assert (issue["state"], issue["assignee"], issue["labels"]) == ("Done", None, ["iOS"])
    assert (issue["updatedAt"], issue["stage"]) == (JUNE, None)
    assert history(lead)[1:] == [(kind, "Owner", "linear_mirror") for kind in ("state", "edit")]
    with tracker.reading(lead.caller) as tx:
        assert tx.find(Wake) == tx.find(Ask) == []


def test_a_late_update_revives_nothing(send, show, lead):
    send(their.Comment(ref=COMMENT, removed_at=JULY), their.Issue(ref=ISSUE, removed_at=JULY))
    send(
        their.Comment(ref=COMMENT, issue=ISSUE, body="Edited", updated_at=JUNE),
        their.Issue(ref=ISSUE, archived_at=None, updated_at=JUNE),
    )
    [reply] = lead.list_comments(issueId=ISSUE)["comments"]
    assert (reply["id"], reply["parentId"]) == (REPLY, None)
    assert show("ENG-1")["archivedAt"] == JULY


def test_what_is_missing_is_named_and_can_follow(send, show):
    update = their.Issue(ref=ISSUE, status="new", labels=["ios", "web"], updated_at=JUNE)
    report = send(update, their.Comment(ref="c", issue=FAR, body="Where?"))
    missing = {"issue status": f"{ISSUE} → new", "label": f"{ISSUE} → web", "issue": f"c → {FAR}"}
    for kind, example in missing.items():
        assert noted(report.as_json(), f"the {kind} that it names") == [example]
    assert noted(report.as_json(), "what it comments on") == ["c"]
    assert show("ENG-1")["state"] == "QA"

    status = their.Status(ref="new", name="New", type="backlog")
    send(update, status, their.Label(ref="web", name="Web"))
    assert (show("ENG-1")["state"], show("ENG-1")["labels"]) == ("New", ["iOS", "Web"])


def test_new_names_reach_the_issues(send, show):
    send(their.Label(ref="ios", name="iPhone"), their.Issue(ref=ISSUE, key="WEB-4", status="done"))
    send(their.Status(ref="done", name="Shipped"))
    assert (show("WEB-4")["labels"], show("WEB-4")["state"]) == (["iPhone"], "Shipped")


def test_an_imported_team_forces_no_choice(send, lead):
    assert lead.new() == "LOCAL-1"
    assert lead.new(project="App") == "LOCAL-ENG-1"
    lead.save_project(name="Next")
    assert lead.get_issue(id=lead.new(project="Next"))["state"] == "Todo"


def test_commits_stay_small(lead, tracker):
    issues = [their.Issue(ref=f"k-{n}", title="Big", description="x" * 90_000) for n in range(40)]
    import_records(tracker, lead.caller, COPY, issues)
    with tracker.db.reading():
        sizes = [len(commit.deltas) for commit in ledger.commits_after(tracker.db, 0, 100)]
    assert max(sizes) < 1.2 * batch.COMMIT_BYTES
    assert len(keys(lead.list_issues())) == 40


def test_a_viewer_cannot_import(tracker):
    with refused("forbidden"):
        import_records(tracker, Caller(LEAD, "viewer"), COPY, workspace())
