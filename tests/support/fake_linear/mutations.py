"""The mutations of `mutations.graphql`, with the checks that Linear makes on their input."""

import uuid
from functools import partial

from tests.support.fake_linear import engine

EDITABLE = (
    "Issue",
    "Comment",
    "IssueLabel",
    "Project",
    "ProjectUpdate",
    "ProjectMilestone",
    "Document",
)
KIND_OF = {
    "teamId": "Team",
    "stateId": "WorkflowState",
    "statusId": "ProjectStatus",
    "assigneeId": "User",
    "leadId": "User",
    "issueId": "Issue",
    "relatedIssueId": "Issue",
    "projectId": "Project",
    "projectUpdateId": "ProjectUpdate",
    "projectMilestoneId": "ProjectMilestone",
    "cycleId": "Cycle",
}


def create(kind, workspace, _, input):
    if "id" in input and uuid.UUID(input["id"]).version != 4:
        raise engine.problem("Argument Validation Error: id must be a UUID v4")
    if workspace.get(kind, input.get("id")):
        raise engine.problem(f"conflict on insert of {kind}")
    fields = checked(workspace, kind, input, {})
    fields |= dict.fromkeys(("creatorId", "userId"), workspace.viewer["id"])
    add = workspace.issue if kind == "Issue" else partial(workspace.add, kind)
    return payload(kind, add(**fields))


def update(kind, workspace, _, id, input):
    record = engine.require(workspace, kind, id)
    workspace.edit(record, **checked(workspace, kind, input, record))
    return payload(kind, record)


def delete(kind, workspace, _, id):
    workspace.remove(engine.require(workspace, kind, id))
    return {"success": True}


def checked(workspace, kind, input, record):
    fields = dict(input)
    for name, named in (KIND_OF | {"parentId": kind}).items():
        if fields.get(name):
            fields[name] = engine.require(workspace, named, fields[name])["id"]
    added, removed = fields.pop("addedLabelIds", []), fields.pop("removedLabelIds", [])
    if added or removed:
        fields["labelIds"] = [each for each in record["labelIds"] + added if each not in removed]
    team = (record | fields).get("teamId")
    owned = [("IssueLabel", each) for each in fields.get("labelIds", ())]
    for named, each in owned + [("WorkflowState", fields.get("stateId"))] * ("stateId" in fields):
        if engine.require(workspace, named, each).get("teamId") not in (None, team):
            raise engine.problem(f"That {named} belongs to another team")
    return fields


def payload(kind, record):
    return {"success": True, root(kind): record}


def root(kind):
    return kind[0].lower() + kind[1:]


for verb, resolver, kinds in (
    ("Create", create, (*EDITABLE, "IssueRelation", "Attachment")),
    ("Update", update, EDITABLE),
    ("Delete", delete, ("Issue", "Comment", "IssueRelation")),
):
    for kind in kinds:
        engine.resolves(f"Mutation.{root(kind)}{verb}")(partial(resolver, kind))
