"""What must be fetched from Linear before a tool can run on it."""

from store.db.records import Records
from store.model.ids import is_uuid
from store.model.records import Comment, Document, Issue, Link, Milestone, Project, StatusUpdate
from store.model.shape import Json
from store.providers import references
from store.providers.linear.connected.workspace import Workspace
from store.tools import lookup
from store.tools.context import Tx
from store.tools.tool import Tool

_OWN_KIND: dict[str, type[Comment | Document | Milestone | StatusUpdate]] = {
    "comment": Comment,
    "document": Document,
    "milestone": Milestone,
    "status_update": StatusUpdate,
}


def fetch(workspace: Workspace, tx: Tx, tool: Tool) -> Issue | None:
    """`tx` only looks names up. Returns the issue that the call is about, if it names one."""
    name, given = tool.tool_name(), tool.given()
    is_comment = "comment" in name
    for reference in dict.fromkeys(references.to_issues(tool)):
        if not (is_comment and reference == given.get("parentId")):
            fetch_issue(workspace, tool, reference)
    named = [(kind, given.get("id")) for word, kind in _OWN_KIND.items() if word in name]
    named += [(Comment, given.get("parentId"))] * is_comment
    named += [(StatusUpdate, given.get("statusUpdateId")), (Document, given.get("documentId"))]
    for kind, record_id in named:
        if record_id and (kind is Document or is_uuid(record_id)):
            workspace.one(kind, record_id)

    about = tool.given().get("id" if name in ("get_issue", "save_issue") else "issueId")
    issue = lookup.issue(tx, about) if about else None
    project = next((lookup.project(tx, each) for each in references.to_projects(tool)), None)
    _fetch_under(workspace, tx, name, given, issue or project)
    if given.get("milestone") or "milestone" in name:
        if owner := project or (issue and tx.get(Project, issue.project_id)):
            workspace.under(owner, "projectMilestones", Milestone)
    elif issue and issue.milestone_id and "issue" in name:
        workspace.one(Milestone, issue.milestone_id)
    return issue


def fetch_issue(workspace: Workspace, tool: Tool, reference: str) -> None:
    issue = workspace.one(Issue, reference.lower() if is_uuid(reference) else reference.upper())
    if issue and reference.lower() not in (issue.id, issue.identifier.lower()):
        # Linear still knows an issue by the key that it had in another team.
        references.respell_issues(tool, lambda each: issue.id if each == reference else each)


def _fetch_under(
    workspace: Workspace, tx: Tx, name: str, given: Json, owner: Issue | Project | None
) -> None:
    match name:
        case "get_project" | "save_project" if isinstance(owner, Project):
            _whole_project(workspace, owner)
        case "list_projects":
            workspace.all(Project, "projects")
            if given["includeMilestones"] or "milestones" in given.get("fields", ()):
                workspace.all(Milestone, "projectMilestones")
        case "get_status_updates" if "id" not in given:
            _under_or_all(workspace, owner, "projectUpdates", StatusUpdate)
        case "list_documents":
            _under_or_all(workspace, owner, "documents", Document)
        case "get_issue" if "documents" in given.get("fields", ()):
            _under_or_all(workspace, owner, "documents", Document)
        case "get_document" | "list_comments":
            for document in tx.find(Document):
                workspace.under(document, "comments", Comment, documentId=document.id)
            for target in filter(None, (owner, *tx.find(StatusUpdate))):
                workspace.under(target, "comments", Comment)
        case "save_comment" | "create_comment":
            for update in tx.find(StatusUpdate):  # It has one thread, which a new comment joins.
                workspace.under(update, "comments", Comment)


def _under_or_all(
    workspace: Workspace,
    owner: Issue | Project | None,
    root: str,
    kind: type[Document | StatusUpdate],
) -> None:
    if owner:
        workspace.under(owner, root, kind)
    else:
        workspace.all(kind, root)


def _whole_project(workspace: Workspace, project: Project) -> None:
    links = workspace.nodes_under(project, "externalLinks", "url label")
    if fresh := workspace.one(Project, project.id):
        fresh.links = [Link(each["url"], each["label"]) for each in links]
        Records(workspace.db).put(fresh)
    workspace.under(project, "projectMilestones", Milestone)
    workspace.under(project, "documents", Document)
    workspace.under(project, "projectUpdates", StatusUpdate)
