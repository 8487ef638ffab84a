"""What each backend can honour. The rest is refused by name, never dropped."""

from typing import NamedTuple

from store.model.refusals import Refusal
from store.tools.tool import Tool

EVERYWHERE = frozenset(
    (
        *("get_issue", "list_issues", "search_issues", "save_issue"),
        *("list_comments", "save_comment", "create_comment", "delete_comment"),
        *("get_project", "list_projects", "save_project"),
        *("get_status_updates", "save_status_update"),
        *("list_milestones", "get_milestone", "save_milestone"),
        *("list_documents", "get_document", "save_document"),
        *("get_user", "list_users", "get_team", "list_teams"),
        *("list_issue_statuses", "get_issue_status", "list_project_statuses"),
        *("list_issue_labels", "save_issue_label", "create_issue_label"),
    )
)
ON_LINEAR = EVERYWHERE | {"list_cycles", "list_releases", "get_release", "graphql"}

_BUILT_IN_ARGUMENTS = (
    "idempotencyKey",
    "ifUpdatedAt",
    "ifBundle",
    "newId",
    "cycleDays",
    "snapshot",
    "release",
)
_BUILT_IN_FIELDS = ("stateHistory", "releases", "work", "bundle", "ownerAsks", "lease", "stage")


class Support(NamedTuple):
    name: str
    tools: frozenset[str] = EVERYWHERE
    lacks: tuple[str, ...] = ()
    """More arguments that it cannot honour: in any tool, or as `tool.argument` in one."""

    def admit(self, tool: Tool) -> None:
        if tool.tool_name() not in self.tools:
            raise self.refusal(tool.tool_name())
        given = tool.given()
        own = (name.removeprefix(f"{tool.tool_name()}.") for name in self.lacks)
        lacking = (*_BUILT_IN_ARGUMENTS, "includeReleases", *own)
        if names := [f"`{name}`" for name in lacking if given.get(name, False) is not False]:
            raise self.refusal(" and ".join(names), "leave it out")
        if names := [f"`{name}`" for name in given.get("fields", ()) if name in _BUILT_IN_FIELDS]:
            raise self.refusal(f"the field {' and '.join(names)}", "leave it out")

    def refusal(self, what: str, advice: str = "it needs the built-in tracker") -> Refusal:
        return Refusal(
            f"{what} is not available on {self.name}, where these issues live; {advice} "
            "(`muster backend` says why the call went there)",
            "unsupported",
        )
