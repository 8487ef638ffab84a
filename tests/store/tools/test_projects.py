from tests.support.calling import refused


def test_a_project_is_found_by_name_slug_key_or_id(lark):
    project = lark.save_project(name="Web Site", addTeams=["LOCAL"], lead="me", state="started")

    assert (project["identifier"], project["slug"]) == ("P-LOCAL-1", "web-site-1")
    assert (project["status"], project["lead"]["name"]) == ("In Progress", "lark")
    for reference in ("web site", "WEB-SITE-1", "p-local-1", project["id"]):
        assert lark.get_project(query=reference)["id"] == project["id"]


def test_a_name_that_two_projects_share_is_refused(lark):
    ids = [lark.save_project(name="Twin")["id"] for _ in range(2)]

    with refused(match="more than one project") as caught:
        lark.new(project="Twin")

    assert all(each in str(caught.value) for each in ids)


def test_projects_are_listed_by_priority_and_paged(lark):
    for name, priority in (("None", 0), ("Urgent", 1), ("Low", 4)):
        lark.save_project(name=name, priority=priority)
    lark.new(project="Low", assignee="me")

    first = lark.list_projects(limit=2, fields=["name"])
    rest = lark.list_projects(cursor=first["cursor"])

    assert [each["name"] for each in first["projects"] + rest["projects"]] == [
        "Urgent",
        "Low",
        "None",
    ]
    assert [each["name"] for each in lark.list_projects(member="me")["projects"]] == ["Low"]


def test_a_project_keeps_a_team(lark):
    lark.save_project(name="Site")

    with refused(match="needs a team"):
        lark.save_project(id="Site", removeTeams=["LOCAL"])
    with refused(match="with `setTeams`"):
        lark.save_project(id="Site", setTeams=["LOCAL"], addTeams=["LOCAL"])


def test_status_updates(lark):
    lark.save_project(name="Site")
    first = lark.save_status_update(type="project", project="Site", body="Fine")
    second = lark.save_status_update(type="project", project="Site", body="Late", health="atRisk")

    lark.save_status_update(type="project", id=first["id"], body="Was fine")

    listed = lark.get_status_updates(type="project", project="Site", orderBy="createdAt")
    assert [(u["body"], u["health"]) for u in listed["statusUpdates"]] == [
        ("Late", "atRisk"),
        ("Was fine", "onTrack"),
    ]
    assert lark.get_status_updates(type="project", id=first["id"])["user"]["name"] == "lark"
    assert lark.get_project(query="Site")["latestStatusUpdate"]["id"] == second["id"]


def test_an_issue_leaves_its_milestone_with_its_project(lark):
    for name in ("Site", "Other"):
        lark.save_project(name=name)
    beta = lark.save_milestone(project="Site", name="Beta", targetDate="2026-05-01")
    lark.save_milestone(project="Site", id="beta", name="Preview")

    issue = lark.save_issue(title="x", project="Site", milestone="Preview")

    assert issue["projectMilestone"] == {"id": beta["id"], "name": "Preview"}
    assert lark.get_milestone(project="Site", query="preview") == lark.get_milestone(id=beta["id"])
    assert len(lark.list_milestones(project="Site")["milestones"]) == 1
    assert "milestoneId" not in lark.save_issue(id=issue["id"], project="Other")


def test_documents(lark):
    lark.save_project(name="Site")
    plan = lark.save_document(title="The plan", content="Step one", project="Site")
    lark.save_document(title="Notes", issue=lark.new())
    lark.save_document(id=plan["slug"], patch=[{"op": "append", "text": ", then two"}])
    lark.save_comment(documentId=plan["id"], body="Good")

    read = lark.get_document(id=plan["slug"])

    assert (read["content"], read["comments"][0]["body"]) == ("Step one, then two", "Good")
    for arguments, title in (
        ({"projectId": "Site"}, "The plan"),
        ({"issueId": "LOCAL-1"}, "Notes"),
        ({"query": "THEN"}, "The plan"),
    ):
        assert [each["title"] for each in lark.list_documents(**arguments)["documents"]] == [title]
    with refused(match="exactly one"):
        lark.save_document(title="Homeless")


def test_discovery(lark):
    assert lark.get_user(query="me")["name"] == "lark"
    assert lark.get_team(query="local")["key"] == lark.list_teams()["teams"][0]["key"] == "LOCAL"
    statuses = lark.list_issue_statuses(team="LOCAL")
    assert [each.get("stage") for each in statuses[2:6]] == [
        "accepted",
        "landed",
        "delivered",
        "owner-verified",
    ]
    assert lark.get_issue_status(id=statuses[1]["id"], name="Todo", team="LOCAL") == statuses[1]
    assert [each["type"] for each in lark.list_project_statuses()][:2] == ["backlog", "planned"]
    assert lark.list_initiatives() == {"initiatives": [], "hasNextPage": False}
    lark.new()
    assert {each["name"] for each in lark.list_users()["users"]} == {"Owner", "lark"}


def test_the_fleet_cannot_edit_the_owners_status_update(owner, lead):
    owner.save_project(name="Site")
    update = owner.save_status_update(type="project", project="Site", body="Hold the launch")

    with refused(match="only the owner edits"):
        lead.save_status_update(type="project", id=update["id"], body="Launch")

    assert owner.save_status_update(type="project", id=update["id"], body="Go")["body"] == "Go"


def test_reading_by_id_ignores_no_other_argument(lead):
    for name in ("Site", "Other"):
        lead.save_project(name=name)
    update = lead.save_status_update(type="project", project="Site", body="Fine")["id"]
    milestone = lead.save_milestone(project="Site", name="Beta")["id"]
    cycle = lead.save_issue(title="Planned", project="Site", cycle="current")["cycleId"]

    assert lead.get_status_updates(type="project", id=update, project="Site")["id"] == update
    with refused(match="another project's"):
        lead.get_status_updates(type="project", id=update, project="Other")
    with refused(match="`user` cannot be used"):
        lead.get_status_updates(type="project", id=update, user="owner")
    with refused(match="`query` cannot be used"):
        lead.get_milestone(id=milestone, query="Gamma")
    with refused(match="another project's"):
        lead.get_cycle(id=cycle, project="Other")


def test_a_projects_audit_trail_is_found_by_its_key(lark):
    key = lark.save_project(name="Site")["identifier"]
    lark.new()

    assert [e["tool"] for e in lark.list_audit_events(entityId=key)["events"]] == ["save_project"]
