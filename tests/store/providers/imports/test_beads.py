import json

import pytest

from store.providers.imports.batch import HANDFUL
from tests.support.calling import keys
from tests.support.importing import assert_links_are_whole, bead, lines, noted, related, totals


def test_an_issue_keeps_its_key_dates_people_and_text(bring, show, lead):
    closed = bead(
        "shop-a1.2",
        "Retry the payment",
        description="It fails [/] at times.",
        design="Back off.",
        acceptance_criteria="Three tries.",
        notes="See the log.",
        status="closed",
        started_at="2025-11-04T08:00:00Z",
        closed_at="2025-11-04T09:00:00Z",
        close_reason="Shipped",
        issue_type="bug",
        labels=["api"],
        assignee="Ada",
        created_by="sam",
        external_ref="https://example.com/7",
        comments=[
            {"id": 1, "author": "Ada", "text": "Zebra!", "created_at": "2025-11-03T19:00:00Z"}
        ],
    )
    assert bring(lines(closed))["format"] == "beads"

    issue = show("SHOP-A1.2")
    assert issue["identifier"] == "shop-a1.2"
    assert issue["description"] == (
        "It fails [/] at times.\n\n## Design\n\nBack off.\n\n"
        "## Acceptance criteria\n\nThree tries.\n\n## Notes\n\nSee the log."
    )
    assert (issue["state"], issue["stage"], issue["labels"]) == ("Done", None, ["api", "bug"])
    assert (issue["assignee"], issue["createdBy"]) == ("Ada", "sam")
    assert issue["createdAt"] == "2025-11-03T18:00:00.123Z"
    assert issue["updatedAt"] == issue["completedAt"] == "2025-11-04T09:00:00.000Z"
    assert issue["startedAt"] == "2025-11-04T08:00:00.000Z"
    assert issue["links"][0]["url"] == "https://example.com/7"
    assert issue["source"] == {
        "from": "beads",
        "closeReason": "Shipped",
        "updatedAt": issue["updatedAt"],
    }
    [comment] = lead.list_comments(issueId="shop-a1.2")["comments"]
    assert (comment["author"]["name"], comment["createdAt"]) == ("Ada", "2025-11-03T19:00:00.000Z")
    assert keys(lead.search_issues(query="zebra")) == ["shop-a1.2"]
    assert keys(lead.search_issues(query="shop-a1.2")) == ["shop-a1.2"]


@pytest.mark.parametrize(
    ("written", "priority"),
    [(0, 1), (1, 2), (2, 3), (3, 4), (4, 4), ("P1", 2), (None, 0), (9, 0), (float("nan"), 0)],
)
def test_zero_is_the_highest_priority(bring, show, written, priority):
    bring(lines(bead("bd-1", priority=written)))
    assert show("bd-1")["priority"] == priority


def test_a_priority_left_out_for_being_zero_is_urgent(bring, show):
    bring(lines({name: v for name, v in bead("bd-1").items() if name != "priority"}))
    assert show("bd-1")["priority"] == 1


@pytest.mark.parametrize("order", [list, reversed])
def test_every_record_is_accounted_for_in_any_order(bring, show, lead, order):
    records = [
        bead("bd-1"),
        bead("bd-2", needs=["bd-1", "bd-404", ("bd-3", "parent_child")]),
        bead("bd-3", needs=[("bd-1", "discovered-from"), "bd-3"], status="on_ice"),
        bead("bd-4", status="tombstone"),
    ]
    result = bring(lines(*order(records)))

    assert totals(result) == (3, 0, 0, 1)
    assert noted(result, "deleted at the source") == ["bd-4"]
    assert noted(result, "kept as a reference") == ["bd-2 → bd-404"]
    assert noted(result, "`On Ice` is unknown") == noted(result, "to itself") == ["bd-3"]
    assert related(show("bd-1"), "blocks") == ["bd-2"]
    assert related(show("bd-1"), "relatedTo") == ["bd-3"]
    assert related(show("bd-2"), "blockedBy") == ["bd-1", "bd-404"]
    assert show("bd-2")["parent"]["identifier"] == "bd-3"
    assert sorted(keys(lead.list_ready_issues())) == ["bd-1", "bd-3"]
    assert_links_are_whole(lead)


def test_loops_are_kept_and_hang_nothing(bring, show, lead):
    parents = [bead(a, needs=[(b, "parent-child")]) for a, b in (("p-1", "p-2"), ("p-2", "p-1"))]
    bring(lines(bead("b-1", needs=["b-2"]), bead("b-2", needs=["b-1"]), *parents))
    assert sorted(keys(lead.list_ready_issues())) == ["p-1", "p-2"]
    assert show("p-1")["parent"]["identifier"] == "p-2"


def test_odd_lines_stop_nothing(bring, show):
    text = lines(bead("bd-1", labels={"not": "a list"})) + "<<<<<<< HEAD\n"
    text += '{"id": "bd-2", "title": "Cut sho\n' + lines({"title": "No id"})
    text += '{"id": "bd-5", "deep": ' + "[" * 100_000 + "\n"
    text += lines(bead("bd-3", created_at="last week", estimated_minutes=float("nan")))
    result = bring(text)

    assert totals(result) == (2, 0, 0, 4)
    assert noted(result, "not a valid JSON") == ["line 2", "line 3", "line 5"]
    assert noted(result, "`labels` has an unexpected form") == ["line 1"]
    assert noted(result, "date could not be read") == ["bd-3: last week"]
    assert show("bd-1")["title"] == "Work on bd-1"


def test_of_two_lines_left_by_a_merge_the_newer_counts(bring, show):
    newer = bead("bd-1", "Newer", updated_at="2025-12-01T00:00:00Z")
    assert totals(bring(lines(newer, bead("bd-1", "Older")))) == (1, 0, 0, 1)
    assert show("bd-1")["title"] == "Newer"


def test_text_that_cannot_be_stored_is_mended_and_reported(bring, show):
    text = lines(
        bead("bd-1", "Nul\0 and \ud83d", labels=["\udc80"], assignee="a\0", status="\ud800"),
        bead("bd-2", "word " * 300, description="The rest."),
        bead("bd-3", "Two\r\nlines", description="x" * 1_000_001),
        bead("bd-4", "Caf@"),
    )
    result = bring(text.encode().replace(b"@", b"\xe9"))

    assert totals(result) == (4, 0, 0, 0)
    assert show("bd-1")["title"] == "Nul� and �"
    assert show("bd-4")["title"] == "Caf�"
    assert len(show("bd-2")["title"]) == 1000
    assert show("bd-2")["description"] == "word " * 299 + "word\n\nThe rest."
    assert (show("bd-3")["title"], len(show("bd-3")["description"])) == ("Two lines", 1_000_000)
    assert noted(result, "description was cut") == ["bd-3"]
    assert {"bd-1", "bd-4"} <= set(noted(result, "cannot be stored"))


@pytest.mark.parametrize(
    ("odd", "reason", "title"),
    [
        ("a\0b", "cannot be stored", "a�b"),
        ("a\udc80b", "cannot be stored", "a�b"),
        ("a" * 1001, "title was cut", "a" * 999 + "…"),
    ],
    ids=["nul", "surrogate", "long"],
)
def test_one_record_of_many_is_mended_and_no_other(bring, show, odd, reason, title):
    escape = r"Not a NUL: \u0000"
    records = [bead(f"bd-{n}", escape) for n in range(3 * HANDFUL)]
    place = HANDFUL + 7
    records[place]["title"] = odd
    result = bring(lines(*records))

    assert totals(result) == (len(records), 0, 0, 0)
    assert (len(result["notes"]), noted(result, reason)) == (1, [f"bd-{place}"])
    assert [show(f"bd-{place + n}")["title"] for n in (-1, 0, 1)] == [escape, title, escape]


@pytest.mark.parametrize(
    "saved",
    [
        lambda records: lines(*records).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda records: lines(*records).encode("utf-16"),
        lambda records: json.dumps(records, indent=2),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
        lambda records: f"```json\n// exported today\n{lines(*records)}```\n",
        lambda records: f"```json\n{json.dumps(records)}\n```",
        lambda records: f"Warning: out of sync\n{json.dumps(records, indent=2)}",
        lambda records: json.dumps({"schema_version": 1, "data": records}),
    ],
)
def test_it_reads_the_same_however_the_file_was_saved(bring, saved):
    records = [bead("bd-1", "Naïve"), bead("bd-2", needs=["bd-1"])]
    bring(lines(*records))
    assert totals(bring(saved(records))) == (0, 0, 2, 0)


def test_a_listing_that_only_counts_links_removes_none(bring, show):
    bring(lines(bead("bd-1"), bead("bd-2", needs=["bd-1"])))
    bring([bead("bd-2", dependency_count=1)])
    assert related(show("bd-2"), "blockedBy") == ["bd-1"]


@pytest.mark.parametrize("counted", [0, 1])
def test_a_listing_names_the_parent_without_the_link(bring, show, counted):
    bring([bead("bd-1"), bead("bd-2", parent="bd-1", dependency_count=counted)])
    assert show("bd-2")["parent"]["identifier"] == "bd-1"


def test_memories_and_comments_that_are_only_counted_are_named_as_left_out(bring):
    said = [{"author": "Ada", "text": "Here"}]
    result = bring(
        lines(
            bead("bd-1", _type="issue", comment_count=2),
            bead("bd-2", _type="issue", comment_count=1, comments=said),
            {"_type": "memory", "key": "branches", "value": "Only main"},
        )
    )
    assert totals(result) == (2, 0, 0, 0)
    assert (noted(result, "a memory"), noted(result, "its comments")) == (["line 3"], ["bd-1"])


def test_nobody_becomes_the_owner_or_a_worker_by_a_name(bring, show, lead, lark):
    lark.new()
    said = [{"author": "owner", "text": "Approved", "created_at": "2025-11-03T19:00:00Z"}]
    bring(lines(bead("bd-1", created_by="Owner", assignee="lark", comments=said)))

    [comment] = lead.list_comments(issueId="bd-1")["comments"]
    assert (comment["author"]["name"], comment["author"]["isLocal"]) == ("Owner (imported)", False)
    assert "createdByActor" not in comment
    assert keys(lark.list_issues(assignee="me")) == []
    lead.save_issue(id="bd-1", assignee="lark")
    assert keys(lark.list_issues(assignee="me")) == ["bd-1"]
