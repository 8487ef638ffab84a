import pytest

from store.providers.linear import account
from tests.support.calling import keys, refused


@pytest.fixture
def ops(linear):
    team = linear.add("Team", name="Operations", key="OPS")
    todo = linear.add("WorkflowState", name="Todo", type="unstarted", team=team)
    return {"team": team, "state": todo}


def test_a_write_sends_only_what_changed_and_labels_as_deltas(lark, linear):
    old, new = (linear.add("IssueLabel", name=name) for name in ("old", "new"))
    issue = linear.issue("Crash", labelIds=[old["id"]], description="Kept")

    saved = lark.save_issue(id="ENG-1", title="Crash", priority=1, labels=["new"], assignee="ada")

    assert linear.seen[-1].variables["input"] == {
        "priority": 1,
        "assigneeId": linear.ada["id"],
        "addedLabelIds": [new["id"]],
        "removedLabelIds": [old["id"]],
    }
    assert (saved["url"], saved["updatedAt"]) == (issue["url"], issue["updatedAt"])


def test_each_team_has_its_own_statuses_and_labels(world, lark, linear, ops):
    linear.add("IssueLabel", name="bug", team=linear.team)
    theirs = linear.add("IssueLabel", name="bug", team=ops["team"])
    linear.issue("Ours")

    key = lark.new(team="OPS", state="Todo", labels=["bug"])

    made = linear.get("Issue", key)
    assert (made["stateId"], made["labelIds"]) == (ops["state"]["id"], [theirs["id"]])
    assert keys(lark.list_issues(state="Todo")) == ["ENG-1"]
    assert [status["name"] for status in lark.list_issue_statuses(team="OPS")] == ["Todo"]
    world.switch(backend="linear")
    assert keys(world.at(None).list_issues(state="Todo")) == ["OPS-1", "ENG-1"]
    with refused(match="name a team: ENG, OPS"):
        world.at(None).new()


def test_a_conventions_project_and_label_scope_lists_and_new_issues(world, linear):
    project, label = linear.project("Atlas"), linear.add("IssueLabel", name="web")
    linear.issue("Someone else's")
    lark = world.at(world.repository("web", "linear", linearProject="Atlas", linearLabel="web"))

    made = linear.get("Issue", lark.new())

    assert (made["projectId"], made["labelIds"]) == (project["id"], [label["id"]])
    assert keys(lark.list_issues()) == keys(world.at(None).list_issues(project="web")) == ["ENG-2"]
    assert keys(lark.list_issues(team="ENG")) == ["ENG-2", "ENG-1"]


def test_sub_issues_are_listed_wherever_they_are_by_argument_or_by_filter(world, linear):
    linear.issue(
        "In another project", parent=linear.issue("Parent", project=linear.project("Atlas"))
    )
    lark = world.at(world.repository("web", "linear", linearProject="Atlas"))

    assert keys(lark.list_issues(parentId="ENG-1")) == ["ENG-2"]
    assert keys(lark.list_issues(filter="parent:ENG-1")) == ["ENG-2"]


def test_a_name_that_linear_got_a_moment_ago_is_found(lark, linear):
    key = lark.new()
    linear.add("IssueLabel", name="fresh")
    assert lark.save_issue(id=key, addLabels=["fresh"])["labels"] == ["fresh"]

    linear.edit(linear.get("Issue", key), assignee=linear.user("Newcomer"))
    assert lark.get_issue(id=key)["assignee"] == "Newcomer"
    assert linear.mutations == ["issueCreate", "issueUpdate"]


def test_names_and_relations_past_the_first_page_are_read(lark, linear):
    for number in range(255):
        linear.add("IssueLabel", name=f"label {number}")
    hub = linear.issue("Hub")
    for number in range(7):
        spoke = linear.issue(f"Spoke {number}", parent=hub)
        linear.add("IssueRelation", type="blocks", issue=hub, relatedIssue=spoke)

    saved = lark.save_issue(id="ENG-1", labels=["label 0"])

    assert (len(saved["subIssues"]), len(saved["relations"]["blocks"])) == (7, 7)
    assert saved["labels"] == ["label 0"]


def test_a_lost_reply_is_settled_by_reading_and_never_resent(lark, linear):
    other = linear.issue("Other")["identifier"]
    sent = ["issueCreate", "issueRelationCreate", "commentCreate", "issueUpdate"]
    sent += ["issueRelationDelete"]
    for mutation in sent:
        linear.fail("drop", on=mutation)

    key = lark.new("Once", blocks=[other])
    lark.save_comment(issueId=key, body="Once")
    saved = lark.save_issue(id=key, title="Still once", removeBlocks=[other])

    assert (saved["title"], saved["blocks"], linear.mutations) == ("Still once", [], sent)
    assert [len(linear.all(kind)) for kind in ("Issue", "Comment", "IssueRelation")] == [2, 1, 0]


def test_a_write_that_does_not_show_is_uncertain_and_lands_nowhere_else(world, lark, linear):
    linear.fail(502, on="issueCreate")

    with refused("linear_uncertain", match="^Linear's reply was lost"):
        lark.new()

    assert (linear.mutations, world.tracker.head().sync_id) == (["issueCreate"], 0)


def test_a_failed_relation_names_the_issue_that_was_made(lark, linear):
    linear.issue("Other")
    linear.fail(400, on="issueRelationCreate")

    with refused("partly_applied", match="ENG-2 was saved"):
        lark.new(blocks=["ENG-1"])


def test_without_the_owners_connection_a_key_alone_does_nothing(world, lark, linear):
    account.forget(world.tracker.db)
    linear.seen.clear()

    with refused("linear_not_connected"):
        lark.new()
    assert world.at(None).new() == "LOCAL-1"
    assert linear.seen == []


def test_what_linear_cannot_take_is_refused_by_name(lark, linear):
    linear.project("Atlas")
    with refused("unsupported", match="`labels`"):
        lark.save_project(id="Atlas", labels=["x"])
    with refused(match="whole number as `estimate`"):
        lark.new(estimate=1.5)
    assert linear.mutations == []


def test_cycles_are_the_teams_own(world, root, lark, linear):
    when = dict.fromkeys(("isActive", "isNext", "isPrevious", "isPast", "isFuture"), False)
    when |= {"team": linear.team, "startsAt": "2026-03-01T00:00:00.000Z", "endsAt": "2026-03-08"}
    linear.add("Cycle", number=6, **when | {"isPrevious": True})
    current = linear.add("Cycle", number=7, **when | {"isActive": True})
    planned, _ = linear.issue("Planned"), linear.issue("Not")

    with refused("cycle_planning_reserved"):
        lark.save_issue(id="ENG-1", cycle="current")
    world.at(root, "lead").save_issue(id="ENG-1", cycle="current")

    assert planned["cycleId"] == current["id"]
    assert keys(lark.list_issues(cycle=7)) == ["ENG-1"]
    assert [cycle["number"] for cycle in lark.list_cycles(type="previous")["cycles"]] == [6]


def test_a_move_to_a_cycle_is_settled_like_any_other_write(world, root, linear):
    when = dict.fromkeys(("isNext", "isPrevious", "isPast", "isFuture"), False)
    when |= {"team": linear.team, "startsAt": "2026-03-01T00:00:00.000Z", "endsAt": "2026-03-08"}
    current, lead = linear.add("Cycle", number=7, isActive=True, **when), world.at(root, "lead")
    linear.issue("Planned")

    linear.fail(502, on="issueUpdate")
    with refused("linear_uncertain"):
        lead.save_issue(id="ENG-1", cycle="current")
    linear.fail("drop", on="issueUpdate")
    assert lead.save_issue(id="ENG-1", cycle="current")["cycleId"] == current["id"]


def test_releases_are_linears_own(lark, linear):
    shipped = linear.add("ReleaseStage", name="Shipped", type="completed")
    same = {"pipeline": linear.add("ReleasePipeline", name="Web"), "stage": shipped}
    for version in ("1.0", "1.1"):
        linear.add("Release", name=f"Web {version}", version=version, releaseNotes=[], **same)

    first = lark.list_releases(pipeline="web", stageType="completed", limit=1)
    rest = lark.list_releases(pipeline="web", stageType="completed", cursor=first["cursor"])

    assert [each["version"] for each in first["releases"] + rest["releases"]] == ["1.1", "1.0"]
    assert lark.get_release(id="1.0", includeReleaseNotes=True)["releaseNotes"] == []
