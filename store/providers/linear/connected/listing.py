"""Lists and searches. Linear narrows the scan; the built-in rule then filters, orders and pages."""

import re

from msgspec import UNSET

from store.db.issue_query import IssueQuery
from store.db.issue_search import words_of
from store.model.ids import is_uuid
from store.model.records import CLOSED, PRIORITY_LABELS, Comment, Issue, Milestone, Team, urgency
from store.model.refusals import Refusal
from store.model.shape import Json, canonical
from store.providers.linear import queries
from store.providers.linear.connected import needs
from store.providers.linear.connected.workspace import LINKED, Workspace
from store.tools import filters
from store.tools.context import Tx
from store.tools.issue_reads import ListIssues, SearchIssues

Listing = ListIssues | SearchIssues

MOST_ISSUES = 25_000

_LINK_FIELDS = {
    *("blocks", "blockedBy", "relatedTo", "duplicateOf", "relations", "links", "attachments")
}
_FILTER_OF = {
    "team_id": "team",
    "home": "project",
    "status_id": "state",
    "assignee_id": "assignee",
    "creator_id": "creator",
    "parent_id": "parent",
    "cycle_id": "cycle",
}


def question(tool: Listing) -> str:
    """The same for every page of one listing, and for callers who ask the same."""
    asked = {
        k: v for k, v in tool.given().items() if k not in ("cursor", "limit", "fields", "orderBy")
    }
    return canonical(
        (tool.tool_name(), asked, _needs_links(tool), _needs_milestones(tool))
    ).decode()


def scan(workspace: Workspace, tx: Tx, tool: Listing) -> None:
    parents = [value for field, value in terms_of(tool) if field == "parent"]
    for reference in filter(None, (tool.parent_id or None, *parents)):
        needs.fetch_issue(workspace, tool, reference)
    query = tool.filters(tx)
    tests, keys = _narrowing(query, tool.since(tx)), " ".join(t.key for t in tx.find(Team)).lower()
    if isinstance(tool, SearchIssues):
        query.search += f" {tool.query}"
    elif tool.query and not _could_be_in_a_key(tool.query, keys):
        tests.append({"or": _containing(tool.query)})
    if query.search.strip():
        # Every word must be in the issue or in one comment, so any one of them narrows soundly.
        words = words_of(query.search) or query.search.split()
        word = max(words, key=lambda each: (not _could_be_in_a_key(each, keys), len(each)))
        said = {"body": {"containsIgnoreCase": word}}
        workspace.all(Comment, "comments", said | {"issue": {"and": [{"null": False}, *tests]}})
        if not _could_be_in_a_key(word, keys):
            tests.append({"or": [*_containing(word), {"comments": {"some": said}}]})
    _fetch(workspace, tool, tests)


def terms_of(tool: Listing) -> list[tuple[str | None, str]]:
    every = filters.terms(tool.filter or "")
    return [(term.field, value.lower()) for term in every for value in term.values]


def _fetch(workspace: Workspace, tool: Listing, tests: list[Json]) -> None:
    selection, count = LINKED * _needs_links(tool), 0
    archived = tool.include_archived or ("is", "archived") in terms_of(tool)
    where = {"and": tests} if tests else None
    for page in workspace.pages(Issue, "issues", where, selection, archived):
        workspace.put(Issue, page)
        if selection:
            workspace.bring_neighbours(page)
        if (count := count + len(page)) > MOST_ISSUES:
            raise Refusal(
                f"over {MOST_ISSUES:,} issues in Linear match, and all must be read to put them in "
                "order; narrow the list by `team`, `project` or `state`"
            )
    if _needs_milestones(tool):
        workspace.all(Milestone, "projectMilestones")


def _narrowing(query: IssueQuery, since: dict[str, str]) -> list[Json]:
    """Tests that every match passes. What Linear is not told here, the rule still applies."""
    tests: list[Json] = [{"labels": {"some": {"name": {"eq": name}}}} for name in query.labels]
    tests += queries.dated_since(since)
    if query.is_open is not None:
        tests.append({"state": {"type": {"nin" if query.is_open else "in": sorted(CLOSED)}}})
    for column, values in query.columns.items():
        if column == "urgency":
            priorities = [each for each in range(len(PRIORITY_LABELS)) if urgency(each) in values]
            tests.append({"priority": {"in": priorities}})
        elif column in _FILTER_OF and values == [None]:
            tests.append({_FILTER_OF[column]: {"null": True}})
        elif column in _FILTER_OF and all(value and is_uuid(value) for value in values):
            tests.append({_FILTER_OF[column]: {"id": {"in": values}}})
    return tests


def _containing(text: str) -> list[Json]:
    return [{field: {"containsIgnoreCase": text}} for field in ("title", "description")]


def _could_be_in_a_key(text: str, team_keys: str) -> bool:
    """Linear cannot look for part of a key, so such text is only looked for here."""
    letters = re.fullmatch(r"(\w*?)-?\d*", text.lower())
    return bool(letters and letters[1] in team_keys)


def _needs_links(tool: Listing) -> bool:
    return bool(_LINK_FIELDS & set(tool.fields or ())) or ("is", "blocked") in terms_of(tool)


def _needs_milestones(tool: Listing) -> bool:
    return tool.fields is not UNSET and "projectMilestone" in tool.fields
