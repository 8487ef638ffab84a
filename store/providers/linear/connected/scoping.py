"""A convention's team, project and label stand in for those that a call leaves out."""

from msgspec import UNSET

from store.providers.conventions import LinearScope
from store.providers.linear.connected import listing
from store.providers.references import fill_in
from store.tools.cycles import ListCycles
from store.tools.issue_reads import ListIssues, SearchIssues
from store.tools.issue_writes import SaveIssue
from store.tools.projects import SaveProject
from store.tools.tool import Tool


def apply(scope: LinearScope, tool: Tool) -> None:
    given = tool.given().keys()
    match tool:
        case ListIssues() | SearchIssues():
            chosen = given | {field for field, _ in listing.terms_of(tool)}
            if not chosen & {"team", "project", "parentId", "parent"}:
                fill_in(tool, team=scope.team, project=scope.project, label=scope.label)
        case SaveIssue() if "id" not in given and not given >= {"team", "project"}:
            fill_in(tool, team=scope.team, project=scope.project)
            if scope.label:
                labels = [*(tool.labels or tool.add_labels or ()), scope.label]
                tool.labels, tool.add_labels = list(dict.fromkeys(labels)), UNSET
        case SaveProject() if not given & {"id", "setTeams", "addTeams"}:
            fill_in(tool, add_teams=scope.team and [scope.team])
        case ListCycles():
            fill_in(tool, team_id=scope.team)
        case _ if tool.tool_name() in ("list_issue_statuses", "get_issue_status"):
            fill_in(tool, team=scope.team)
