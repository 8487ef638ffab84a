"""Projects to copy: a small one with a record of every kind, and one of any size."""

import random
from types import SimpleNamespace

SHOT = "https://uploads.linear.app/acme/1/shot.png"
PICTURE = b"\x89PNG a screenshot"


def atlas(linear):
    add, states, team = linear.add, linear.states, linear.team
    project = linear.project("Atlas", description="Maps", content="# Atlas", lead=linear.ada)
    other = linear.project("Borealis")
    area = add("IssueLabel", name="Area", isGroup=True)
    tiles = add("IssueLabel", name="tiles", parent=area, team=team)
    beta = add("ProjectMilestone", name="Beta", targetDate="2026-06-01", project=project)
    cycle = add(
        "Cycle", number=4, team=team, startsAt=linear.tick(), endsAt="2026-01-19T00:00:00.000Z"
    )
    linear.files[SHOT] = PICTURE
    epic = linear.issue(
        "Render tiles offline",
        description=f"It flickers:\n\n![shot]({SHOT}?signature=abc)",
        project=project,
        projectMilestone=beta,
        cycle=cycle,
        assignee=linear.grace,
        state=states["In Progress"],
        labelIds=[tiles["id"]],
        priority=2,
        estimate=3,
        dueDate="2026-02-01",
    )
    child = linear.issue("Cache tiles", project=project, parent=epic, state=states["Triage"])
    done = linear.issue(
        "Pick a projection",
        project=project,
        state=states["Done"],
        completedAt=linear.tick(),
        archivedAt=linear.tick(),
    )
    outsider = linear.issue("Buy a server", project=other)
    add("IssueRelation", type="blocks", issue=child, relatedIssue=epic)
    add("IssueRelation", type="blocks", issue=outsider, relatedIssue=child)
    add("Attachment", title="Pull request", url="https://example.test/pull/7", issue=epic)
    for name in ("Backlog", "Todo", "In Progress"):
        add("IssueStateSpan", issue=epic, state=states[name], startedAt=linear.tick())
    moved = {"fromState": states["Todo"], "toState": states["In Progress"]}
    add("IssueHistory", issue=epic, actor=linear.grace, fromPriority=0, toPriority=2, **moved)
    question = linear.comment("Which zoom levels?", issue=epic)
    lark = {"id": linear.viewer["id"], "type": "oauthClient", "userDisplayName": "Lark"}
    linear.comment("All of them.", issue=epic, parent=question, userId=None, botActor=lark)
    linear.comment("Not ours", issue=outsider)
    update = add("ProjectUpdate", body="Slow", health="atRisk", project=project, user=linear.ada)
    linear.comment("Why?", projectUpdate=update, user=linear.grace)
    plan = add("Document", title="Plan", content="1. Tiles", project=project, documentContentId="p")
    linear.comment("Looks right", documentContentId="p", quotedText="Tiles")
    linear.comment("Welcome", project=project)
    add("EntityExternalLink", label="Design", url="https://example.test/design", project=project)
    return SimpleNamespace(**locals())


def busy_project(linear, issues):
    """A fifth of its issues have a long history, and some have many comments and relations."""
    chance, project = random.Random(11), linear.project("Busy")
    states, people = list(linear.states.values()), [linear.ada, linear.grace]
    labels = [linear.add("IssueLabel", name=f"label-{n}")["id"] for n in range(20)]
    made = []
    for n in range(issues):
        issue = linear.issue(
            f"Issue {n}",
            description="Steps to reproduce. " * 30,
            project=project,
            state=chance.choice(states),
            labelIds=chance.sample(labels, 2),
        )
        for _ in range(chance.choice([1, 2, 4, 7, 25])):
            moved = {"fromState": chance.choice(states), "toState": chance.choice(states)}
            linear.add("IssueHistory", issue=issue, actor=chance.choice(people), **moved)
        for _ in range(chance.choice([1, 2, 3, 4, 10])):
            linear.add("IssueStateSpan", issue=issue, state=states[0], startedAt=linear.tick())
        for _ in range(chance.choice([0, 0, 1, 2, 12])):
            linear.comment("A thought. " * 20, issue=issue, user=chance.choice(people))
        for other in chance.sample(made, min(n, chance.choice([0, 0, 0, 1, 5]))):
            linear.add("IssueRelation", type="related", issue=issue, relatedIssue=other)
        made.append(issue)
    return project
