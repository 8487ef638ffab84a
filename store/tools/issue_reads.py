"""Reading, listing and searching issues."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import UNSET, Meta

from store.db.database import Sql
from store.db.issue_query import ANY_URGENCY, IssueQuery, Position
from store.db.issue_search import words_of
from store.model.records import CLOSED, Comment, Issue, IssueStatus, urgency
from store.model.shape import Json
from store.tools import cycle_rules, issue_views, lookup, snapshots
from store.tools.context import Tx
from store.tools.paging import Dated
from store.tools.tool import Opt, Priority, Query, Ref, Refs, Tool, filled
lazy from store.tools import filters, ready, releases

EXCERPT_CHARS = 120


class GetIssue(Tool, kw_only=True):
    """Read one issue by key or UUID, with its bundle, its lease and the cost of its runs."""

    id: Ref
    include_relations: bool = False
    include_releases: bool = False
    include_customer_needs: bool = False
    fields: Opt[Refs] = UNSET

    def run(self, tx: Tx) -> Json:
        issue = lookup.issue(tx, self.id)
        issue_views.check_fields(self.fields or ())
        extras = [*(self.fields or ["work"])]
        extras += ["releases"] * self.include_releases
        extras += ["customerNeeds"] * self.include_customer_needs
        view = {} if self.fields else issue_views.full(tx, issue)
        view |= issue_views.partial(tx, issue, extras)
        is_sub_issue = issue.parent_id and issue.is_open and not self.fields
        if is_sub_issue and (reason := ready.inherited_blockage(tx, issue)):
            view["heldUp"] = reason
        return issue_views.add_relations(tx, issue, view) if self.include_relations else view


class _IssueListing(Dated, kw_only=True):
    team: Opt[Ref] = UNSET
    include_sub_teams: bool = False  # Teams do not nest, so either value gives the same.
    state: Opt[Ref] = UNSET
    label: Opt[Ref] = UNSET
    assignee: Opt[Ref | None] = UNSET
    creator: Opt[Ref] = UNSET
    project: Opt[Ref] = UNSET
    priority: Opt[Priority] = UNSET
    parent_id: Opt[Ref] = UNSET
    cycle: Opt[Ref | int] = UNSET
    release: Opt[Ref] = UNSET
    filter: Opt[Query] = UNSET
    fields: Opt[Refs] = UNSET

    def filters(self, tx: Tx) -> IssueQuery:
        issue_views.check_fields(self.fields or ())
        query = IssueQuery(newest_by=self.time, include_archived=self.include_archived)
        query.conditions = [Sql(f"{c} >= ?", (bound,)) for c, bound in self.since(tx).items()]
        if query.conditions:
            query.conditions.append(Sql(ANY_URGENCY))
        query.columns = {column: [value] for column, value in self._equalities(tx)}
        if self.label:
            query.labels = [lookup.label(tx, self.label).name]
        if self.state and self.state.lower() == "open":
            query.is_open = True
        elif self.state:
            query.columns["status_id"] = _statuses_named(tx, self.state)
        if self.release:
            shipped = "id IN (SELECT value FROM release_issues WHERE release_issues.id = ?)"
            query.conditions.append(Sql(shipped, (releases.find(tx, self.release).id,)))
        if self.filter:
            filters.narrow(tx, query, self.filter)
        return query

    def _equalities(self, tx: Tx) -> Iterator[tuple[str, Any]]:
        project = lookup.project(tx, self.project) if self.project else None
        if project:
            yield "home", project.id
        if self.cycle is not UNSET:
            cycle = cycle_rules.find(tx, self.cycle, project)
            yield "cycle_id", cycle.id if cycle else ""
        if self.team:
            yield "team_id", lookup.team(tx, self.team).id
        if self.assignee is not UNSET:
            named = self.assignee if self.assignee != "null" else None
            yield "assignee_id", lookup.user(tx, named).id if named else None
        if self.creator:
            yield "creator_id", lookup.user(tx, self.creator).id
        if self.priority is not UNSET:
            yield "urgency", urgency(self.priority)
        if self.parent_id:
            yield "parent_id", lookup.issue(tx, self.parent_id).id

    def view(self, tx: Tx, issue: Issue) -> Json:
        return issue_views.partial(tx, issue, self.fields or issue_views.COMPACT)

    def listing(self, tx: Tx, query: IssueQuery) -> Json:
        where = query.page(tx.db, self.position(Position), self.limit + 1)
        found = tx.find(Issue, where.text, *where.params)
        return self.page("issues", found, query.position, lambda issue: self.view(tx, issue))


class ListIssues(_IssueListing, kw_only=True):
    """List issues, most urgent first. `state` also takes `open`; `fields` picks what is shown.

    `filter` reads like `is:open p:urgent,high -label:api @me project:atlas timeout`.
    """

    query: Opt[Query] = UNSET
    snapshot: bool = False

    @property
    def needs_lock(self) -> bool:
        return self.snapshot

    def run(self, tx: Tx) -> Json:
        query = self.filters(tx)
        query.substring = self.query or ""
        if not self.snapshot:
            return self.listing(tx, query)
        return snapshots.page(tx, self, lambda: self._everything(tx, query))

    def _everything(self, tx: Tx, query: IssueQuery) -> Iterator[Json]:
        for issue in tx.scan(Issue, query.page(tx.db, None, limit=2**31)):
            yield self.view(tx, issue)


class SearchIssues(_IssueListing, kw_only=True):
    """Search titles, descriptions and comments, closed work included. Shows where each matched."""

    query: Annotated[Query, Meta(min_length=1)]

    def run(self, tx: Tx) -> Json:
        query = self.filters(tx)
        query.search += " " + filled("query", self.query)
        return self.listing(tx, query)

    def view(self, tx: Tx, issue: Issue) -> Json:
        return super().view(tx, issue) | {"match": where_matched(tx, issue, self.query)}


def where_matched(tx: Tx, issue: Issue, search: str) -> Json | None:
    """The first place that holds the search's longest term, with the text around it."""
    term = max(search.lower().split(), key=len)
    for needle in dict.fromkeys([term, *words_of(term)]):
        for place in ("title", "identifier", "description"):
            if excerpt := _excerpt(getattr(issue, place), needle):
                return {"in": place, "excerpt": excerpt}
        in_body = tx.db.containing("data", ["body"], needle)
        if said := tx.first(
            Comment, f"target_id = ? AND {in_body.text}", issue.id, *in_body.params
        ):
            return {"in": "comment", "commentId": said.id, "excerpt": _excerpt(said.body, needle)}
    return None


def _excerpt(text: str, needle: str) -> str | None:
    at = text.lower().find(needle)
    if at < 0:
        return None
    start = max(0, at - EXCERPT_CHARS // 3)
    end = start + EXCERPT_CHARS
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def _statuses_named(tx: Tx, reference: str) -> list[str]:
    """As a filter, a category stands for all its statuses, and `closed` for all that end work."""
    every, wanted = tx.find(IssueStatus), reference.lower()
    if not any(status.name.lower() == wanted for status in every):
        categories = CLOSED if wanted == "closed" else {wanted}
        if ids := [status.id for status in every if status.type in categories]:
            return ids
    # Each of Linear's teams has its own status of a name.
    found = lookup.status(tx, IssueStatus, reference)
    return [status.id for status in every if status.name == found.name]
