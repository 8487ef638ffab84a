from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from store.journal.tracker import Tracker
from store.providers.linear import mirroring
from store.providers.linear.originals import Original
from store.providers.linear.shapes import Statement
from tests.support.calling import refused
from tests.support.fake_linear.leaving import Leaving


@pytest.fixture
def copy(leaving, atlas, linear):
    leaving.copy(atlas.project)
    leaving.mirror("enable")
    linear.seen.clear()
    with leaving.opened() as copy:
        yield copy


def bodies(copy, key="ENG-1"):
    return [comment["body"] for comment in copy.list_comments(issueId=key)["comments"]]


def mirrored(copy, key):
    events = copy.list_issue_events(issueId=key)["events"]
    return [(e["type"], e["actor"]["name"]) for e in events if e["via"] == "linear_mirror"]


def test_changes_arrive_under_their_actors_without_a_request(leaving, atlas, linear, copy):
    new = linear.issue("Zoom", project=atlas.project, creator=linear.grace)
    leaving.deliver(
        linear.hook("create", new, by=linear.grace),
        linear.change(new, state=linear.states["Done"], priority=1, parent=atlas.epic),
        linear.hook("create", linear.comment("Shipped", issue=new)),
        linear.hook(
            "create", linear.add("Attachment", issue=new, title="CI", url="https://c.test")
        ),
        linear.change(atlas.tiles, name="map tiles"),
        linear.change(atlas.plan, content="2. Zoom"),
        linear.change(atlas.update, health="onTrack"),
        linear.change(atlas.cycle, name="Sprint"),
    )
    issue = copy.get_issue(id=new["identifier"])
    assert (issue["state"], issue["priority"], issue["stage"]) == ("Done", 1, None)
    assert issue["links"] == [{"url": "https://c.test", "title": "CI"}]
    assert mirrored(copy, new["identifier"]) == [
        ("created", "Grace"),
        *[(kind, "Owner") for kind in ("state", "priority", "edit", "comment")],
    ]
    assert copy.get_issue(id="ENG-1")["labels"] == ["map tiles"]
    assert copy.get_document(id=atlas.plan["id"])["content"] == "2. Zoom"
    assert copy.get_status_updates(type="project", id=atlas.update["id"])["health"] == "onTrack"
    assert copy.get_cycle(id=atlas.cycle["id"])["name"] == "Sprint"
    assert (leaving.mirror()["applied"], linear.seen) == (8, [])


def test_a_later_import_does_not_tell_mirrored_changes_again(leaving, atlas, linear, copy):
    leaving.deliver(linear.change(atlas.child, priority=1))
    linear.add("IssueHistory", issue=atlas.child, actor=linear.ada, fromPriority=0, toPriority=1)
    before = copy.tracker.head()
    leaving.copy(atlas.project)
    assert copy.tracker.head() == before


def test_a_repeat_is_known_after_a_restart(leaving, atlas, linear, copy, home, clock):
    hook = linear.hook("create", linear.comment("Once", issue=atlas.epic))
    leaving.deliver(hook)
    before = copy.tracker.head()
    clock.advance(hours=6)
    with Tracker(home.open_database(), clock) as restarted:
        again = Leaving(home, restarted)
        assert again.receive(hook) is False
        again.work()
    assert copy.tracker.head() == before


@pytest.mark.parametrize("order", [(0, 2, 1), (2, 0, 1), (1, 0, 2), (2, 1, 0)])
def test_a_removal_is_final_in_any_order(leaving, atlas, linear, copy, order):
    comment, issue = linear.comment("Oops", issue=atlas.epic), atlas.child
    of_comment = [linear.hook("create", comment), linear.change(comment, body="Oops!")]
    of_issue = [linear.change(issue, title="One"), linear.change(issue, title="Two")]
    for hooks, record in ((of_comment, comment), (of_issue, issue)):
        hooks.append(linear.hook("remove", record))
        leaving.deliver(*(hooks[n] for n in order))
    assert not any("Oops" in body for body in bodies(copy))
    kept = copy.get_issue(id="ENG-2")
    assert (kept["title"], bool(kept["archivedAt"])) == ("Two", True)
    leaving.deliver(linear.change(issue, trashed=False, archivedAt=None))
    assert not copy.get_issue(id="ENG-2").get("archivedAt")


@pytest.mark.parametrize("said", [("id",), ("id", "issueId"), ("id", "body", "updatedAt")])
def test_a_removal_that_comes_first_need_not_say_whose_comment_it_was(
    leaving, atlas, linear, copy, said
):
    comment = linear.comment("Oops", issue=atlas.epic)
    created, removed = linear.hook("create", comment), linear.hook("remove", comment)
    removed["data"] = {name: comment[name] for name in said}
    leaving.deliver(removed, created)
    assert "Oops" not in bodies(copy)
    assert leaving.mirror()["problems"] == 0


def test_a_cleared_field_may_be_left_out_and_come_late(leaving, atlas, linear, copy):
    hooks = [linear.change(atlas.epic, assigneeId=None), linear.change(atlas.epic, title="New")]
    for hook in hooks:
        del hook["data"]["assigneeId"]
    leaving.deliver(*reversed(hooks))
    issue = copy.get_issue(id="ENG-1")
    assert (issue["title"], issue["assigneeId"]) == ("New", None)


def test_statements_give_one_record_in_every_order():
    said = [{"a": 1, "b": 1, "c": 1}, {"a": 2, "b": None}, {"a": 3}, {"c": 4}]
    for order in permutations(Statement("Issue", s, str(n)) for n, s in enumerate(said)):
        record = Original({})
        for statement in order:
            record = record.after(statement)
        assert record.fields == {"a": 3, "b": None, "c": 4}


def test_drift_is_repaired_by_reading_only_what_is_lacking(leaving, atlas, linear, copy):
    state = linear.add("WorkflowState", name="QA", type="started", team=linear.team)
    label = linear.add("IssueLabel", name="urgent-fix")
    milestone = linear.add("ProjectMilestone", name="GA", project=atlas.project)
    leaving.deliver(
        linear.change(atlas.child, state=state, labelIds=[label["id"]], projectMilestone=milestone)
    )
    issue = copy.get_issue(id="ENG-2")
    assert (issue["state"], issue["labels"]) == ("QA", ["urgent-fix"])
    assert issue["projectMilestone"]["name"] == "GA"
    (report,) = leaving.mirror()["reports"]
    assert (report["outcome"], report["requests"], len(report["references"])) == ("repaired", 3, 3)


def test_a_comment_brings_in_an_issue_whose_events_were_missed(leaving, atlas, linear, copy):
    missed = linear.issue("Missed", project=atlas.project)
    linear.comment("First", issue=missed)
    leaving.deliver(linear.hook("create", linear.comment("Second", issue=missed)))
    assert bodies(copy, missed["identifier"]) == ["Second", "First"]


def test_another_projects_issue_is_read_once_and_never_copied(leaving, atlas, linear, copy):
    before = copy.tracker.head()
    for text in ("One", "Two"):
        leaving.deliver(linear.hook("create", linear.comment(text, issue=atlas.outsider)))
    leaving.deliver(linear.change(atlas.outsider, title="Rent a server"))
    leaving.deliver(linear.change(atlas.epic, title="Forged") | {"organizationId": "another"})
    assert (copy.tracker.head(), len(linear.seen)) == (before, 1)
    assert (leaving.mirror()["ignored"], leaving.mirror()["problems"]) == (4, 0)


def test_issues_move_in_with_their_comments_and_out_to_the_archive(leaving, atlas, linear, copy):
    leaving.deliver(
        linear.change(atlas.outsider, project=atlas.project),
        linear.change(atlas.child, project=atlas.other),
    )
    assert bodies(copy, "ENG-4") == ["Not ours"]
    assert copy.get_issue(id="ENG-2")["archivedAt"]


def test_a_project_event_refreshes_its_milestones(leaving, atlas, linear, copy):
    linear.edit(atlas.beta, name="Public beta")
    leaving.deliver(linear.change(atlas.project, name="Atlas 2"))
    assert copy.list_milestones(project="Atlas 2")["milestones"][0]["name"] == "Public beta"


def test_events_wait_in_order_while_linear_is_limited(leaving, atlas, linear, copy, clock):
    label = linear.add("IssueLabel", name="later")
    linear.fail(429)
    leaving.deliver(
        linear.change(atlas.child, labelIds=[label["id"]]), linear.change(atlas.epic, title="Next")
    )
    status = leaving.mirror()
    assert (status["behind"], "rate limit" in status["waitingFor"]) == (2, True)
    clock.advance(minutes=2)
    leaving.work()
    assert copy.get_issue(id="ENG-2")["labels"] == ["later"]
    assert (leaving.mirror()["behind"], leaving.mirror()["waitingFor"]) == (0, None)


def test_a_bad_event_is_reported_and_holds_up_nothing(leaving, atlas, linear, copy):
    bad = linear.change(atlas.child, title="Unreadable")
    bad["data"]["priority"] = "high"
    many = [linear.add("IssueLabel", name=f"l{n}")["id"] for n in range(mirroring.MAX_REREADS + 1)]
    leaving.deliver(bad, linear.change(atlas.epic, title="Next", labelIds=many))
    status = leaving.mirror()
    assert [each["outcome"] for each in status["reports"]] == ["failed", "unrepaired"]
    assert (status["problems"], len(linear.seen)) == (2, mirroring.MAX_REREADS)
    assert copy.get_issue(id="ENG-1")["title"] == "Next"
    leaving.copy(atlas.project)
    assert leaving.mirror()["problems"] == 0
    assert copy.get_issue(id="ENG-2")["title"] == "Unreadable"


def test_a_disabled_mirror_waits_and_then_catches_up(leaving, atlas, linear, copy):
    leaving.mirror("disable")
    leaving.deliver(linear.change(atlas.epic, title="Meanwhile"))
    assert copy.get_issue(id="ENG-1")["title"] != "Meanwhile"
    leaving.mirror("enable")
    leaving.work()
    assert copy.get_issue(id="ENG-1")["title"] == "Meanwhile"


@pytest.mark.both_databases
def test_several_services_handle_each_event_once(leaving, atlas, linear, copy, home, clock):
    leaving.wake("set", following=True)
    hooks = [linear.hook("create", linear.comment(str(n), issue=atlas.child)) for n in range(12)]

    def serve(_):
        with Tracker(home.open_database(), clock) as tracker:
            Leaving(home, tracker).deliver(*hooks)

    with ThreadPoolExecutor(4) as services:
        list(services.map(serve, range(4)))
    assert mirrored(copy, "ENG-2") == [("comment", "Owner")] * 12
    assert leaving.mirror()["applied"] == 12
    clock.advance(seconds=2)
    (wake,) = leaving.call("wait_for_wake", waitMs=0)["wakes"]
    assert sorted(int(news["body"]) for news in wake["events"]) == list(range(12))


@pytest.mark.parametrize(
    ("spoiled", "reason"),
    [({"secret": "guessed"}, "bad_signature"), ({"at": 1_700_000_000}, "stale_webhook")],
)
def test_a_forged_or_stale_webhook_changes_nothing(leaving, atlas, linear, copy, spoiled, reason):
    with refused(reason):
        leaving.receive(linear.change(atlas.epic, title="Forged"), **spoiled)
    assert leaving.wake("deliveries")["deliveries"] == []
