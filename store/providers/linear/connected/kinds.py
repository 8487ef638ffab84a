"""How each kind of record is named in Linear's API, for reading it and for writing it."""

from typing import Any, NamedTuple, get_args

import msgspec

from store.model.actors import external
from store.model.records import (
    Category,
    Comment,
    Document,
    Issue,
    IssueStatus,
    Label,
    Milestone,
    Project,
    ProjectStatus,
    Record,
    StatusUpdate,
    Team,
    User,
)
from store.model.shape import Json, as_json
from store.model.workflow import Cycle
from store.providers.linear import queries
from store.providers.linear.shapes import category_of
from store.tools.tool import whole

_CATEGORIES = get_args(Category)


class Kind(NamedTuple):
    type: str
    """Linear's name for it. Its query, mutations and inputs are all named after that."""
    more: str = ""
    """What is selected besides the fields that an import reads."""
    renamed: dict[str, str] = {}  # noqa: RUF012
    """A field of the record → Linear's name for it."""
    editable: str = ""
    set_once: str = ""

    @property
    def root(self) -> str:
        return queries.root_of(self.type)

    @property
    def selection(self) -> str:
        return f"{queries.FIELDS.get(self.type, '')} {self.more}"


KINDS: dict[type[Record], Kind] = {
    Team: Kind("Team"),
    User: Kind("User"),
    Cycle: Kind("Cycle"),
    IssueStatus: Kind("WorkflowState"),
    ProjectStatus: Kind("ProjectStatus", "id createdAt updatedAt name type position"),
    Label: Kind(
        "IssueLabel", editable="name description color isGroup parentId", set_once="teamId"
    ),
    Project: Kind(
        "Project",
        "status { id } teams(first: 25) { nodes { id } }",
        {
            "summary": "description",
            "description": "content",
            "slug": "slugId",
            "identifier": "slugId",
        },
        "name summary description statusId priority teamIds leadId startDate targetDate icon color",
    ),
    Milestone: Kind(
        "ProjectMilestone", editable="name description targetDate sortOrder", set_once="projectId"
    ),
    StatusUpdate: Kind(
        "ProjectUpdate", "isDiffHidden", {}, "body health", "projectId isDiffHidden"
    ),
    Document: Kind(
        "Document", "", {"slug": "slugId"}, "title content icon color projectId issueId"
    ),
    Issue: Kind(
        "Issue",
        "state { type }",
        {"statusId": "stateId", "milestoneId": "projectMilestoneId"},
        "title description priority estimate dueDate statusId teamId assigneeId parentId "
        "projectId milestoneId",
    ),
    Comment: Kind(
        "Comment",
        renamed={"statusUpdateId": "projectUpdateId"},
        editable="body",
        set_once="parentId issueId projectId statusUpdateId",
    ),
}


def record_of[R: Record](kind: type[R], node: Json, **known: Any) -> R:
    """`known` holds fields, by their JSON names, that the node does not state."""
    renamed, fields = KINDS[kind].renamed, {}
    for name in kind.__struct_encode_fields__:
        if (value := _stated(node, renamed.get(name, name))) is not None:
            fields[name] = whole(value) if isinstance(value, float) else value
    fields["source"] = {"url": node["url"]} if node.get("url") else None
    if outsider := node.get("externalUserCreator") or node.get("externalUser"):
        fields["createdByActor"] = as_json(external(outsider["name"]))
    if kind is Issue:
        fields["statusType"] = category_of(node["state"]["type"])
    elif kind is IssueStatus:
        # Linear counts positions within a category. Triage counts as a later backlog status.
        rank = _CATEGORIES.index(category_of(node["type"])) + (node["type"] != "backlog") / 2
        fields |= {"type": category_of(node["type"]), "position": rank * 1e6 + node["position"]}
    elif kind is Project:
        fields["teamIds"] = [team["id"] for team in node["teams"]["nodes"]]
    elif kind is Cycle:
        fields.setdefault("name", f"Cycle {fields['number']}")
    return msgspec.convert(fields | known, kind)


def _stated(node: Json, name: str) -> Any:
    """`teamId` may come as `team: {id}`."""
    if name in node or not name.endswith("Id"):
        return node.get(name)
    return (node.get(name.removesuffix("Id")) or {}).get("id")
