"""Importing again, after changes there, here or in both places."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store.db.sqlite import Sqlite
from store.journal import chains
from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.providers.imports import batch, incoming
from store.providers.imports.importer import import_records
from tests.support.calling import Client, keys
from tests.support.importing import assert_links_are_whole, bead, lines, noted, related, totals

pytestmark = pytest.mark.both_databases

LATER = "2025-12-01T00:00:00Z"
SAID = {"id": 1, "author": "sam", "text": "First", "created_at": "2025-11-03T19:00:00Z"}


def test_a_rerun_writes_nothing(bring, tracker):
    text = lines(bead("bd-1", labels=["ui"], comments=[SAID]), bead("bd-2", needs=["bd-1", "x-9"]))
    bring(text, project="Shop")
    before = tracker.head()
    assert totals(bring(text, project="Shop")) == (0, 0, 2, 0)
    assert tracker.head() == before
    with tracker.db.reading():
        chains.prove(tracker.db)


def test_changes_there_are_taken_and_edits_here_stay(bring, show, owner, lead):
    bring(lines(bead("bd-1", "Theirs", description="Old", labels=["a", "b"])))
    owner.create_issue_label(name="mine")
    owner.save_issue(id="bd-1", title="Mine", addLabels=["mine"], removeLabels=["a"])
    changed = {"description": "New", "labels": ["a", "c"], "status": "closed", "updated_at": LATER}
    result = bring(lines(bead("bd-1", "Theirs again", **changed)))

    issue = show("bd-1")
    assert totals(result) == (0, 1, 0, 0)
    assert (issue["title"], issue["description"], issue["state"]) == ("Mine", "New", "Done")
    assert (issue["labels"], issue["stage"]) == (["mine", "c"], None)
    assert noted(result, "kept the title set here") == ["bd-1"]
    imported = [e for e in lead.list_issue_events(issueId="bd-1")["events"] if e.get("via")]
    assert {e["actor"]["type"] for e in imported} == {"external"}
    assert [e["body"] for e in imported if e.get("field") == "description"] == ["Old"]


def test_an_issue_being_worked_on_here_is_not_closed_from_there(bring, show, lark):
    bring(lines(bead("bd-1", status="in_progress")))
    lark.post_issue_event(issueId="bd-1", type="result", stage="landed")
    bring(lines(bead("bd-1", status="closed", closed_at=LATER, updated_at=LATER)))
    assert show("bd-1")["state"] == "In Review"
    assert "completedAt" not in show("bd-1")


def test_an_older_file_undoes_nothing(bring, show):
    bring(lines(bead("bd-1", "Newer", updated_at=LATER)))
    assert noted(bring(lines(bead("bd-1", "Older"))), "older than") == ["bd-1"]
    assert show("bd-1")["title"] == "Newer"


def test_links_follow_the_source_unless_changed_here(bring, show, lead):
    others = [bead(f"bd-{n}") for n in (2, 3, 4)]
    bring(lines(bead("bd-1", needs=["bd-2", "bd-3"]), *others))
    own = lead.new(blocks=["bd-1"])
    lead.save_issue(id="bd-2", removeBlocks=["bd-1"])
    bring(lines(bead("bd-1", needs=["bd-2", "bd-4"], updated_at=LATER), *others))

    assert related(show("bd-1"), "blockedBy") == [own, "bd-4"]
    assert_links_are_whole(lead)


def test_a_reference_joins_up_when_its_issue_arrives(bring, show, lead):
    bring(lines(bead("bd-1", needs=["bd-2", ("bd-2", "parent-child")])))
    assert show("bd-1")["parent"]["external"]
    bring(lines(bead("bd-2")))

    assert related(show("bd-2"), "blocks") == ["bd-1"]
    assert [child["identifier"] for child in show("bd-2")["subIssues"]] == ["bd-1"]
    assert keys(lead.list_ready_issues()) == ["bd-2"]
    assert_links_are_whole(lead)


def test_comments_are_neither_doubled_nor_revived(bring, owner):
    second = SAID | {"id": 2, "text": "Second"}
    bring(lines(bead("bd-1", comments=[SAID, second])))
    listed = {c["body"]: c["id"] for c in owner.list_comments(issueId="bd-1")["comments"]}
    owner.delete_comment(id=listed["First"])
    bring(lines(bead("bd-1", comments=[SAID | {"id": 71}, second | {"id": 72}])))
    assert [c["body"] for c in owner.list_comments(issueId="bd-1")["comments"]] == ["Second"]


def test_a_later_tombstone_archives_its_issue(bring, show, lead):
    bring(lines(bead("bd-1")))
    bring(lines(bead("bd-1", status="tombstone", deleted_at=LATER)))
    bring(lines(bead("bd-1")))
    assert show("bd-1")["archivedAt"] == "2025-12-01T00:00:00.000Z"
    assert keys(lead.list_ready_issues()) == []


def test_names_changed_here_are_not_brought_back(bring, show, owner):
    owner.create_issue_label(name="UI")
    text = lines(bead("bd-1", labels=["ui", "api"]))
    bring(text, project="Shop")
    owner.save_issue_label(id="UI", name="Screens")
    owner.save_issue_label(id="api", name="Server")
    assert totals(bring(text)) == (0, 0, 1, 0)
    assert (show("bd-1")["labels"], show("bd-1")["project"]) == (["Screens", "Server"], "Shop")
    assert len(owner.list_issue_labels()["labels"]) == 2


def test_another_trackers_keys_overwrite_nothing(bring, show, lead):
    own = lead.new("Made here")
    first = lines(bead("bd-1", "Shop"), bead(own, "From a file"))
    born = {"created_at": "2024-05-05T00:00:00Z"}
    second = lines(bead("bd-1", "Blog", **born), bead("bd-2", needs=["bd-1"], **born))
    bring(first)
    assert noted(bring(second), "has its key") == ["bd-1 → BEADS-bd-1"]

    titles = [show(key)["title"] for key in (own, f"BEADS-{own}", "bd-1", "BEADS-bd-1")]
    assert titles == ["Made here", "From a file", "Shop", "Blog"]
    assert related(show("bd-2"), "blockedBy") == ["BEADS-bd-1"]
    assert totals(bring(first)) == totals(bring(second)) == (0, 0, 2, 0)


def test_an_interruption_leaves_nothing(bring, tracker, lead):
    def interrupt(what, done, total):
        if done > batch.COMMIT_RECORDS:
            raise KeyboardInterrupt

    text = lines(*(bead(f"bd-{n}", labels=["ui"]) for n in range(2 * batch.COMMIT_RECORDS)))
    before = tracker.head()
    with pytest.raises(KeyboardInterrupt):
        bring(text, progress=interrupt)
    assert tracker.head() == before
    assert (keys(lead.list_issues()), lead.list_issue_labels()["labels"]) == ([], [])


def test_a_dry_run_tells_the_truth_and_changes_nothing(bring, tracker):
    text = lines(bead("bd-1", needs=["bd-9"]))
    before = tracker.head()
    rehearsal = bring(text, project="Shop", dry_run=True)
    assert tracker.head() == before
    assert rehearsal == bring(text, project="Shop") | {"dryRun": True}


REFS = st.sampled_from([f"k-{n}" for n in range(6)])
SOME = st.lists(REFS, max_size=3)
ISSUES = st.builds(
    incoming.Issue,
    ref=REFS,
    title=st.just("Same"),
    parent=st.none() | REFS,
    blocks=SOME,
    blocked_by=SOME,
    related_to=SOME,
)


@settings(max_examples=60)
@given(st.lists(st.lists(ISSUES, max_size=5), max_size=4))
def test_links_stay_whole_through_any_imports(batches):
    with Tracker(Sqlite(None)) as tracker, pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "COMMIT_RECORDS", 2)
        lead = Client(tracker, Caller.named("lead"))
        for issues in batches:
            import_records(tracker, lead.caller, incoming.Source("test"), issues)
            assert_links_are_whole(lead)
            before = tracker.head()
            import_records(tracker, lead.caller, incoming.Source("test"), issues)
            assert tracker.head() == before
