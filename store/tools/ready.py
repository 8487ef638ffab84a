"""The ready queue: what a worker could start now, in the order that it should."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import UNSET

from store.db.database import Sql, joined, one_of
from store.model.records import Issue, IssueStatus, Project, urgency
from store.model.shape import Json
from store.model.workflow import Run
from store.tools import cycle_rules, issue_views, lookup, relations, snapshots
from store.tools.context import Tx
from store.tools.paging import Paged
from store.tools.tool import Opt, Ref, Refs

Position = tuple[bool, int, str, str]

MOST_SKIPPED = 100
"""Once a parent is known to be blocked, the query itself passes over its other sub-issues."""

# What `obstacle` checks on the issue itself, as SQL, so that a long run of them is skipped quickly.
# An OFFSET keeps PostgreSQL from gathering every blocked issue before it looks at the first.
_FREE = """workable = 1
    AND NOT EXISTS (
        SELECT 1 FROM issue_blockers AS link CROSS JOIN issues AS blocker
        WHERE link.id = issues.id AND blocker.id = link.value AND blocker.open + 0 = 1
        LIMIT 1 OFFSET 0
    )
    AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.id = issues.id AND expires_at > ?)
    AND NOT EXISTS (SELECT 1 FROM runs WHERE issue_id = issues.id AND status || '' = 'active')"""

# `inherited_blockage` as SQL, for lists in another order than the queue's. UNION ends a loop.
_UNDER_BLOCKED_PARENT = """EXISTS (
    WITH RECURSIVE above (id) AS (
        SELECT issues.parent_id
        UNION SELECT up.parent_id FROM above CROSS JOIN issues AS up WHERE up.id = above.id
    )
    SELECT 1 FROM above CROSS JOIN issues AS parent
    WHERE parent.id = above.id AND parent.open + 0 = 1 AND (
        parent.workable + 0 = 0 AND parent.data LIKE '%"blocked":true%' OR EXISTS (
            SELECT 1 FROM issue_blockers AS link CROSS JOIN issues AS blocker
            WHERE link.id = parent.id AND blocker.id = link.value AND blocker.open + 0 = 1
            AND NOT EXISTS (
                WITH RECURSIVE line (id) AS (
                    SELECT blocker.parent_id
                    UNION SELECT up.parent_id FROM line CROSS JOIN issues AS up
                    WHERE up.id = line.id
                )
                SELECT 1 FROM line WHERE line.id = parent.id
            )
        )
    )
)"""


class Entry(NamedTuple):
    issue: Issue
    in_current_cycle: bool

    @property
    def position(self) -> Position:
        issue, key = self.issue, self.issue.identifier.lower()
        return self.in_current_cycle, urgency(issue.priority), issue.created_at, key


class ListReadyIssues(Paged, kw_only=True):
    """List issues that nothing blocks and nobody holds: this cycle's, then by priority and age."""

    project: Opt[Ref] = UNSET
    fields: Opt[Refs] = UNSET
    snapshot: bool = False

    @property
    def needs_lock(self) -> bool:
        return self.snapshot

    def run(self, tx: Tx) -> Json:
        project = lookup.project_or_own(tx, self.project)
        issue_views.check_fields(self.fields or ())

        def view(entry: Entry) -> Json:
            shown = issue_views.partial(tx, entry.issue, self.fields or issue_views.COMPACT)
            return shown | {"inCurrentCycle": entry.in_current_cycle}

        if self.snapshot:
            return snapshots.page(tx, self, lambda: map(view, queue(tx, project, batch=1000)))
        entries = queue(tx, project, self.position(Position), batch=self.limit + 1)
        found = list(islice(entries, self.limit + 1))
        return self.page("issues", found, lambda entry: entry.position, view)


def queue(
    tx: Tx, project: Project | None, after: Position | None = None, batch: int = 4
) -> Iterator[Entry]:
    """Read lazily, `batch` rows at first and more each time."""
    blocked_parents: dict[str, bool] = {}
    for in_cycle in (True, False):
        if after and in_cycle and not after[0]:
            continue
        last, size = after if after and after[0] == in_cycle else None, batch
        while True:
            skipped = [each for each, blocked in blocked_parents.items() if blocked][-MOST_SKIPPED:]
            issues = _candidates(tx, project, in_cycle, last, size, skipped)
            found = [Entry(issue, in_cycle) for issue in issues]
            yield from (e for e in found if not _under_blocked_parent(tx, e.issue, blocked_parents))
            if len(found) < size:
                break
            last, size = found[-1].position, min(size * 2, 1000)


def _candidates(
    tx: Tx,
    project: Project | None,
    in_cycle: bool,
    after: Position | None,
    limit: int,
    skipped_parents: list[str],
) -> list[Issue]:
    membership = "cycle_id IN" if in_cycle else "coalesce(cycle_id, '') NOT IN"
    tests = [_free(tx), Sql(f"{membership} ({cycle_rules.CURRENT_IDS})")]
    if skipped_parents:
        under = one_of("coalesce(parent_id, '')", skipped_parents)
        tests.insert(0, Sql(f"NOT {under.text}", under.params))
    if project:
        tests.append(Sql(f"{tx.db.unindexed('home')} = ?", (project.id,)))
    if after:
        beyond = "urgency <= ? AND (urgency < ? OR (created_at, key) > (?, ?))"
        tests.append(Sql(beyond, (after[1], *after[1:])))
    where = joined("AND", tests)
    order = "ORDER BY urgency DESC, created_at, key"
    chosen = f"SELECT num FROM issues WHERE {where.text} {order} LIMIT ?"
    return tx.find(Issue, f"num IN ({chosen}) {order}", *where.params, limit)


def is_ready(tx: Tx) -> Sql:
    """A test on `issues` for being anywhere in the queue."""
    unhindered = Sql(f"(parent_id IS NULL OR NOT {_UNDER_BLOCKED_PARENT})")
    return joined("AND", [Sql("open = 1"), _free(tx), unhindered])


def _free(tx: Tx) -> Sql:
    in_review = one_of("status_id", _statuses_past_work(tx))
    text = f"{_FREE} AND (stage IS NOT NULL OR NOT {in_review.text})"
    return Sql(text, (tx.now, *in_review.params))


def _statuses_past_work(tx: Tx) -> list[str]:
    """An imported issue has no stage, but one that is in review needs no worker."""
    return [each.id for each in tx.find(IssueStatus) if each.stage in ("landed", "delivered")]


def _under_blocked_parent(tx: Tx, issue: Issue, known: dict[str, bool]) -> bool:
    if issue.parent_id is None:
        return False
    if issue.parent_id not in known:
        known[issue.parent_id] = inherited_blockage(tx, issue) is not None
    return known[issue.parent_id]


def obstacle(tx: Tx, issue: Issue) -> str | None:
    """Why the issue is not in the queue, in words."""
    if not issue.is_open or issue.archived_at:
        return f"it is {'archived' if issue.is_open else issue.status_type}"
    if issue.stage in ("landed", "delivered"):
        return f"it is {issue.stage}"
    if issue.stage is None and issue.status_id in _statuses_past_work(tx):
        return f"it was imported as {issue_views.name_of(tx, IssueStatus, issue.status_id)}"
    if blockage := _blockage(issue, relations.open_blockers(tx, issue)):
        return f"it is {blockage}"
    if blockage := inherited_blockage(tx, issue):
        return blockage
    if lease := issue_views.live_lease(tx, issue):
        return f"{lease.actor.label} holds it"
    run = active_run(tx, issue)
    return f"{run.actor.label} is running it" if run else None


def active_run(tx: Tx, issue: Issue) -> Run | None:
    runs = tx.find(Run, "issue_id = ?", issue.id)
    return next((run for run in runs if run.status == "active"), None)


def inherited_blockage(tx: Tx, issue: Issue) -> str | None:
    """A parent that waits only for its own sub-issues must not hold them up."""
    for parent in (each for each in relations.ancestors(tx, issue) if each.is_open):
        blockers = relations.open_blockers(tx, parent)
        outside = [each for each in blockers if parent not in relations.ancestors(tx, each)]
        if blockage := _blockage(parent, outside):
            return f"its parent {parent.identifier} is {blockage}"
    return None


def _blockage(issue: Issue, blockers: list[Issue]) -> str | None:
    if blockers:
        return f"blocked by {', '.join(blocker.identifier for blocker in blockers)}"
    return "flagged as blocked" if issue.blocked else None
