import pytest

from store.evidence.blobs import blobs_of
from store.model.records import IssueStatus, Label
from store.providers.linear import scratch, uploads
from tests.support.calling import refused
from tests.support.fake_linear.atlas import PICTURE, SHOT, busy_project


def dump(leaving):
    with leaving.opened() as copy:
        return copy.tracker.head(), copy.list_issues(includeArchived=True)


def test_an_issue_keeps_its_identity_fields_and_relations(leaving, atlas):
    result = leaving.copy(atlas.project)
    assert (result["created"], result["sample"]) == (3, ["ENG-1", "ENG-2", "ENG-3"])
    with leaving.opened() as copy:
        epic = copy.get_issue(id="ENG-1", includeRelations=True)
        child = copy.get_issue(id="ENG-2", includeRelations=True)
        done = copy.get_issue(id="ENG-3")
    wanted = {"state": "In Progress", "priority": 2, "estimate": 3, "labels": ["tiles"]}
    wanted |= {"assignee": "Grace", "dueDate": "2026-02-01", "project": "Atlas", "stage": None}
    wanted |= {name: atlas.epic[name] for name in ("id", "createdAt", "updatedAt", "cycleId")}
    assert {name: epic[name] for name in wanted} == wanted
    assert epic["projectMilestone"]["name"] == "Beta"
    assert epic["links"] == [{"url": "https://example.test/pull/7", "title": "Pull request"}]
    assert [each["identifier"] for each in epic["relations"]["blockedBy"]] == ["ENG-2"]
    (outside,) = child["relations"]["blockedBy"]
    assert (outside["identifier"], outside["external"]) == ("ENG-4", True)
    assert (child["parentId"], child["state"], child["statusType"]) == (
        epic["id"],
        "Triage",
        "backlog",
    )
    assert (done["statusType"], done["archivedAt"]) == ("completed", atlas.done["archivedAt"])


def test_statuses_and_labels_keep_their_uuids_even_where_names_clash(leaving, atlas, linear):
    old = linear.add("IssueLabel", name="bug", archivedAt=linear.tick())
    bugs = [linear.add("IssueLabel", name="bug", team=team) for team in (None, linear.team)]
    linear.edit(atlas.child, labelIds=[bugs[1]["id"]])
    leaving.copy(atlas.project)
    before = dump(leaving)
    leaving.copy(atlas.project)
    assert dump(leaving) == before
    with leaving.opened() as copy, copy.tracker.reading(copy.caller) as tx:
        statuses = {each.name: each for each in tx.find(IssueStatus)}
        labels = {each.id: each.name for each in tx.find(Label)}
    assert {name: statuses[name].id for name in linear.states} == {
        name: state["id"] for name, state in linear.states.items()
    }
    assert (len(statuses), statuses["In Review"].stage) == (len(linear.states) + 1, "landed")
    assert [labels[each["id"]] for each in (*bugs, old)] == ["bug (2)", "bug", "bug (3)"]
    linear.edit(bugs[1], name="defect")
    leaving.copy(atlas.project)
    with leaving.opened() as copy:
        assert copy.get_issue(id="ENG-2")["labels"] == ["defect"]


def test_an_issue_keeps_its_spans_in_each_state(leaving, atlas, linear):
    spans = linear.all("IssueStateSpan")
    spans[0]["endedAt"] = spans[1]["startedAt"]
    leaving.copy(atlas.project)
    with leaving.opened() as copy:
        kept = copy.get_issue(id="ENG-1")["source"]["stateSpans"]
    names = ("id", "stateId", "startedAt", "endedAt")
    assert kept == [{name: span[name] for name in names if name in span} for span in spans]


def test_the_project_comes_with_all_that_hangs_on_it(leaving, atlas):
    leaving.copy(atlas.project)
    with leaving.opened() as copy:
        project = copy.get_project(query=atlas.project["id"], includeMilestones=True)
        assert (project["summary"], project["description"]) == ("Maps", "# Atlas")
        assert project["links"][0]["title"] == "Design"
        (update,) = copy.get_status_updates(type="project")["statusUpdates"]
        assert update["health"] == "atRisk"
        assert copy.list_comments(statusUpdateId=update["id"])["comments"][0]["body"] == "Why?"
        assert copy.list_comments(projectId="Atlas")["comments"][0]["body"] == "Welcome"
        assert copy.get_document(id=atlas.plan["id"])["comments"][0]["quotedText"] == "Tiles"
        assert copy.get_cycle(id=atlas.cycle["id"])["number"] == 4
        assert not copy.search_issues(query="ours")["issues"]


def test_authors_are_mapped_by_id_and_history_keeps_its_actors(leaving, atlas, linear):
    linear.comment("I am the owner", issue=atlas.epic, user=linear.user("Ada", email="x@y.test"))
    linear.comment("On it", issue=atlas.epic, user=linear.viewer)
    leaving.copy(atlas.project)
    with leaving.opened() as copy:
        comments = copy.list_comments(issueId="ENG-1")["comments"]
        events = copy.list_issue_events(issueId="ENG-1")["events"]
        assert not copy.wait_for_wake(waitMs=0)["wakes"]
    assert {c["body"]: c.get("createdByActor", {}).get("id") for c in comments} == {
        "Which zoom levels?": "owner",
        "All of them.": "lark",
        "On it": "lead",
        "I am the owner": None,
    }
    assert [(e["type"], e.get("to"), e["actor"]["name"]) for e in events] == [
        ("created", None, "Owner"),
        ("state", "Todo", "Linear"),
        ("state", "In Progress", "Grace"),
        ("priority", "2", "Grace"),
    ]
    assert {event["via"] for event in events} == {"linear_import"}


def test_a_rerun_writes_and_downloads_only_what_changed(leaving, atlas, linear):
    leaving.copy(atlas.project)
    before = dump(leaving)
    assert leaving.copy(atlas.project)["unchanged"] == 3
    assert dump(leaving) == before
    linear.edit(atlas.child, title="Cache every tile")
    linear.remove(atlas.done)
    result = leaving.copy(atlas.project)
    assert (result["updated"], result["unchanged"]) == (1, 1)
    assert len(dump(leaving)[1]["issues"]) == 3
    assert linear.downloads == [SHOT]
    assert linear.mutations == []


def test_the_copy_refuses_writes_and_the_live_store_is_untouched(leaving, atlas, lead):
    leaving.copy(atlas.project)
    with leaving.opened() as copy, refused("mirror_read_only"):
        copy.save_issue(id="ENG-1", title="Mine now")
    assert not lead.list_issues()["issues"]


def test_uploads_become_evidence(leaving, atlas, home):
    leaving.copy(atlas.project)
    with leaving.opened() as copy:
        issue = copy.get_issue(id="ENG-1")
        digest = copy.tracker.db.value("SELECT sha256 FROM evidence WHERE issue_key = 'eng-1'")
        blobs = blobs_of(copy.tracker.db, scratch.existing(home.folder, "atlas").folder)
    assert issue["description"].endswith(f"![shot](muster://evidence/sha256/{digest})")
    assert list(issue["source"]["uploads"]) == [SHOT]
    assert b"".join(blobs.read(digest)) == PICTURE


def test_files_that_cannot_be_copied_stay_links(leaving, atlas, linear, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BYTES", 100)
    moved, large, lost = (f"https://uploads.linear.app/{name}" for name in ("a", "b", "c"))
    own = linear.url.replace("graphql", "elsewhere")
    linear.files |= {moved: (302, {"Location": own}, b""), large: b"x" * 101}
    text = f"{moved} {large}, {lost}. {own}"
    linear.edit(atlas.child, description=text)
    result = leaving.copy(atlas.project)
    assert result["uploads"] == {"copied": 1, "skipped": 3}
    assert sorted(linear.downloads) == sorted([SHOT, moved, large, lost])
    reasons = " ".join(note["reason"] for note in result["notes"])
    assert all(word in reasons for word in ("redirect", "over", "404"))
    with leaving.opened() as copy:
        assert copy.get_issue(id="ENG-2")["description"] == text


@pytest.mark.parametrize(
    "text",
    [
        "http://uploads.linear.app/a",
        "https://uploads.linear.app.example.test/a",
        "https://uploads.linear.app@example.test/a",
        "https://uploads.linear.app:8/a",
    ],
)
def test_only_linears_own_hosts_count_as_uploads(text):
    assert not uploads.LINK.search(text)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda linear: setattr(linear, "key", "another"), "linear_key_rejected"),
        (lambda linear: linear.fail("partial", on="issues"), "linear_error"),
        (lambda linear: linear.fail(503, on="users", times=3), "linear_unreachable"),
        (lambda linear: linear.fail(429, on="issueLabels"), "linear_rate_limited"),
        (lambda linear: linear.spent.update(Requests=2_400), "linear_rate_limited"),
        (lambda linear: linear.files.update({SHOT + "2": (429, {}, b"")}), "linear_rate_limited"),
    ],
)
def test_a_failure_leaves_the_earlier_copy_whole(leaving, atlas, linear, spoil, reason):
    leaving.copy(atlas.project)
    before = dump(leaving)
    linear.edit(atlas.epic, title="Changed", description=SHOT + "2")
    spoil(linear)
    with refused(reason):
        leaving.copy(atlas.project)
    assert dump(leaving) == before


def test_what_cannot_be_copied_is_refused_and_leaves_no_store(leaving, atlas, linear, home):
    with refused("linear_not_found", "muster linear projects"):
        leaving.copy({"id": linear.new_id()})
    ops = linear.add("Team", name="Operations", key="OPS")
    with refused("linear_several_teams", "ENG, OPS"):
        leaving.copy(linear.project("Both", teamIds=[linear.team["id"], ops["id"]]))
    with refused(match="cannot name a scratch store"):
        leaving.copy(atlas.project, "../up")
    assert scratch.names(home.folder) == []
    leaving.copy(atlas.project)
    with refused(match="is a copy of Atlas"):
        leaving.copy(atlas.other)


def test_every_nested_page_is_read_at_a_cost_that_fits_five_thousand_issues(leaving, linear):
    project = busy_project(linear, 80)
    result = leaving.copy(project)
    assert result["records"]["comment"]["created"] == len(linear.all("Comment"))
    spans_without_entries = len(linear.all("IssueStateSpan")) - 80
    events = result["records"]["event"]["created"] - 80 - len(linear.all("IssueHistory"))
    assert 0 <= events <= spans_without_entries
    with leaving.opened() as copy:
        issues = copy.list_issues(limit=250, fields=["relatedTo"])["issues"]
    assert sum(len(each["relatedTo"]) for each in issues) == 2 * len(linear.all("IssueRelation"))
    # A small project pays for part-filled pages, so these bounds are the cautious ones.
    assert result["requests"] * 5000 / 80 < 2_500
    assert result["complexity"] * 5000 / 80 < 3_000_000
    assert max(each.cost for each in linear.seen) <= 10_000
