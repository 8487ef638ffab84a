"""One suite for all four backends: what an agent can count on, whatever holds the issues."""

import asyncio

import pytest

from store.model.refusals import Refusal
from tests.support.agents import on_stdio
from tests.support.backends import BACKENDS
from tests.support.calling import keys, refused

ELSEWHERE = pytest.mark.parametrize("root", BACKENDS[1:], indirect=True)


@pytest.fixture(params=BACKENDS)
def root(request, world):
    return world.repository("shop", request.param)


@pytest.fixture
def lark(world, root):
    return world.at(root)


@pytest.fixture
def owner(world, root):
    return world.at(root, "owner")


def test_an_issue_reads_back_as_it_was_saved_and_an_edit_leaves_the_rest(lark):
    lark.create_issue_label(name="bug")
    fields = {"title": 'Fix: "C++" #12 [/]', "description": "One\n\n## Two\n\n- [ ] 三"}
    fields |= {"priority": 2, "labels": ["bug"], "dueDate": "2026-04-01", "estimate": 3}
    links = [{"url": "https://ci.test/1", "title": "Build"}]
    saved = lark.save_issue(**fields, links=links, assignee="me", state="In Progress")

    lark.save_issue(id=saved["identifier"].lower(), priority=1)

    read = lark.get_issue(id=saved["id"])
    assert {name: saved[name] for name in fields} == fields
    assert {name: read[name] for name in fields} == fields | {"priority": 1}
    assert (read["state"], read["statusType"], read["links"]) == ("In Progress", "started", links)
    assert read["assignee"] == lark.get_user(query="me")["name"]
    assert (read["identifier"], read["url"]) == (saved["identifier"], saved["url"])
    assert "source" not in read


def test_lists_go_by_priority_before_they_are_paged(lark):
    made = {priority: lark.new(f"P{priority}", priority=priority) for priority in (0, 4, 3, 2, 1)}

    seen, page = [], {"hasNextPage": True}
    while page["hasNextPage"]:
        page = lark.list_issues(limit=2, **{"cursor": page["cursor"]} if seen else {})
        seen += keys(page)

    assert seen == [made[priority] for priority in (1, 2, 3, 4, 0)]


def test_filters_and_search(lark):
    lark.create_issue_label(name="api")
    mine = lark.new("Retry uploads", assignee="me", labels=["api"], priority=1)
    dropped = lark.new("Retry nothing")
    other = lark.new("Paint it", description="Only behind the proxy")
    lark.save_issue(id=dropped, state="Canceled")
    lark.save_comment(issueId=dropped, body="A zeppelin did it")

    assert keys(lark.list_issues(state="open")) == [mine, other]
    assert keys(lark.list_issues(state="open", assignee=None)) == [other]
    for only_mine in ({"assignee": "me"}, {"label": "api"}, {"priority": 1}, {"query": "y upl"}):
        assert keys(lark.list_issues(**only_mine)) == [mine]
    assert keys(lark.list_issues(filter="is:open -label:api proxy")) == [other]
    assert keys(lark.list_issues(query=other)) == [other]
    (found,) = lark.search_issues(query="zeppelin")["issues"]
    assert (found["identifier"], found["match"]["in"]) == (dropped, "comment")


def test_a_patch_is_all_or_nothing(lark):
    key = lark.new(description="alpha beta")
    swap = {"op": "replace", "old_string": "beta", "new_string": "gamma"}

    with refused():
        lark.save_issue(id=key, title="New", patch=[swap, swap])

    assert lark.get_issue(id=key)["title"] == "An issue"
    assert lark.save_issue(id=key, patch=[swap])["description"] == "alpha gamma"


def test_labels_change_by_delta_and_are_never_made_by_a_typo(lark):
    for name in ("bug", "api"):
        lark.create_issue_label(name=name)
    key = lark.new(labels=["bug"], priority=3)

    assert lark.save_issue(id=key, addLabels=["api"])["labels"] == ["bug", "api"]
    with refused(match="did you mean `bug`"):
        lark.save_issue(id=key, title="New", addLabels=["bgu"])
    lark.save_issue(id=key, removeLabels=["bug"])
    lark.save_issue_label(id="api", name="backend")

    read = lark.get_issue(id=key)
    assert (read["labels"], read["title"], read["priority"]) == (["backend"], "An issue", 3)
    assert {label["name"] for label in lark.list_issue_labels()["labels"]} == {"bug", "backend"}


def test_relations_show_at_both_ends(lark):
    def relations(key):
        read = lark.get_issue(id=key, includeRelations=True)
        ends = read["relations"] | {"parent": read["parent"], "subIssues": read["subIssues"]}
        lists = {name: end if isinstance(end, list) else [end] for name, end in ends.items() if end}
        return {name: [each["identifier"] for each in end] for name, end in lists.items()}

    epic, waiting = lark.new("Epic"), lark.new("Waiting")
    child = lark.new("Child", parentId=epic, blocks=[waiting], relatedTo=[epic])

    assert relations(child) == {"parent": [epic], "blocks": [waiting], "relatedTo": [epic]}
    assert relations(epic) == {"subIssues": [child], "relatedTo": [child]}
    assert relations(waiting) == {"blockedBy": [child]}
    assert keys(lark.list_issues(filter="is:blocked")) == [waiting]
    assert keys(lark.list_issues(parentId=epic)) == [child]
    with refused(match="loop"):
        lark.save_issue(id=child, blockedBy=[waiting])

    lark.save_issue(id=child, parentId=None, removeBlocks=[waiting], removeRelatedTo=[epic])
    lark.save_issue(id=waiting, duplicateOf=epic)
    assert (relations(child), relations(epic)) == ({}, {})
    assert relations(waiting) == {"duplicateOf": [epic]}


def test_comments_thread_and_can_be_edited_and_deleted(lark):
    key = lark.new()
    first = lark.create_comment(issueId=key, body="First")
    reply = lark.save_comment(parentId=first["id"], body="Reply")
    lark.save_comment(id=first["id"], body="First, edited")
    lark.delete_comment(id=lark.save_comment(issueId=key, body="Oops")["id"])

    said = {
        c["id"]: (c["body"], c["parentId"]) for c in lark.list_comments(issueId=key)["comments"]
    }
    assert said == {first["id"]: ("First, edited", None), reply["id"]: ("Reply", first["id"])}


def test_projects_hold_issues_updates_milestones_and_documents(world, root):
    lead = world.at(root, "lead")
    lead.save_project(name="Checkout", summary="Pay faster", description="Step one")
    lead.save_project(id="Checkout", patch=[{"op": "append", "text": ", two"}], state="Planned")
    lead.save_milestone(project="Checkout", name="Beta")
    update = lead.save_status_update(type="project", project="Checkout", body="Hm", health="atRisk")
    document = lead.save_document(title="Plan", content="Draft", project="Checkout")
    key = lead.new(project="Checkout", milestone="Beta")
    lead.new("Not in it")

    project = lead.get_project(query="checkout")
    assert (project["description"], project["state"]) == ("Step one, two", "Planned")
    assert project["latestStatusUpdate"]["id"] == update["id"]
    assert "Checkout" in [each["name"] for each in lead.list_projects()["projects"]]
    assert keys(lead.list_issues(project="Checkout")) == [key]
    assert lead.get_issue(id=key)["projectMilestone"]["name"] == "Beta"
    (posted,) = lead.get_status_updates(type="project", project="Checkout")["statusUpdates"]
    assert posted["health"] == "atRisk"
    assert lead.get_document(id=document["id"])["content"] == "Draft"
    assert [each["title"] for each in lead.list_documents(project="Checkout")["documents"]] == [
        "Plan"
    ]


def test_only_the_owner_completes_or_reopens(lark, owner):
    key = lark.new()
    lark.save_issue(id=key, state="In Review")
    with refused("owner_verification_required"):
        lark.save_issue(id=key, state="Done")
    with refused("evidence_bundle_required"):
        lark.new(state="Done")

    assert owner.save_issue(id=key, state="Done")["statusType"] == "completed"
    with refused("owner_verification_required"):
        lark.save_issue(id=key, state="Todo")
    assert keys(lark.list_issues(state="completed")) == [key]
    assert owner.save_issue(id=key, state="In Progress")["state"] == "In Progress"


def test_a_missing_issue_and_a_misspelt_argument_are_named(lark):
    with refused(match="no issue `NOPE-9`"):
        lark.get_issue(id="NOPE-9")
    with refused(match="did you mean `title`"):
        lark.save_issue(titel="x")


@ELSEWHERE
def test_what_only_the_built_in_tracker_has_is_refused_by_name(world, lark):
    key = lark.new()
    for tool, arguments, named in (
        ("save_issue", {"title": "x", "idempotencyKey": "k"}, "`idempotencyKey`"),
        ("save_issue", {"id": key, "title": "x", "ifUpdatedAt": "then"}, "`ifUpdatedAt`"),
        ("save_project", {"name": "x", "cycleDays": 7}, "`cycleDays`"),
        ("list_issues", {"snapshot": True}, "`snapshot`"),
        ("get_issue", {"id": key, "fields": ["stateHistory"]}, "`stateHistory`"),
        ("save_lease", {"issueId": key}, "save_lease"),
        ("list_ready_issues", {}, "list_ready_issues"),
        ("list_audit_events", {}, "list_audit_events"),
    ):
        with pytest.raises(Refusal, match=named) as caught:
            getattr(lark, tool)(**arguments)
        assert caught.value.reason == "unsupported"

    assert [issue["title"] for issue in lark.list_issues()["issues"]] == ["An issue"]
    assert world.tracker.head().sync_id == 0


def test_one_agent_script_runs_over_mcp(root):
    async def script():
        async with on_stdio("--as", "lark", cwd=root) as agent:
            await agent.create_issue_label(name="bug")
            low = await agent.save_issue(title="Tidy", priority=4)
            await agent.save_issue(title="Crash", priority=1, labels=["bug"], description="Steps")
            first = (await agent.list_issues(state="open"))["issues"][0]["identifier"]
            await agent.save_issue(id=first, state="In Progress", assignee="me")
            await agent.save_issue(id=low["identifier"], blockedBy=[first])
            await agent.save_issue(id=first, patch=[{"op": "append", "text": ": none"}])
            await agent.save_comment(issueId=first, body="Fixed; run the suite")
            await agent.save_issue(id=first, state="In Review")
            refusal = await agent.refused("save_issue", id=first, state="Done")
            issue = await agent.get_issue(id=first, includeRelations=True)
            comments = (await agent.list_comments(issueId=first))["comments"]
            return [
                *(issue[name] for name in ("title", "description", "state", "labels")),
                [each["title"] for each in issue["relations"]["blocks"]],
                [each["body"] for each in comments],
                refusal["reason"],
            ]

    assert asyncio.run(script()) == [
        *("Crash", "Steps: none", "In Review", ["bug"]),
        *(["Tidy"], ["Fixed; run the suite"], "owner_verification_required"),
    ]
