"""The issues of one cycle, by what became of them, and those that could join it."""

from app.tui.cycles.chart import Summary
from app.tui.widgets.keyed_rows import grouped
from app.tui.widgets.rows import Row
from store.model.records import IssueStatus, Project
from store.model.shape import encode
from store.tools import cycle_rules
from store.tools.context import Tx

MOST_UNPLANNED = 100


def outline(tx: Tx, project: Project, when: str, summary: Summary) -> list[str | Row]:
    """Who is in the cycle is read now. Who left it comes from its summary, which may be older."""
    cycle = cycle_rules.find(tx, when, project)
    finished = {status.id for status in tx.find(IssueStatus) if status.type == "completed"}
    ordered = """SELECT id, open, status_id FROM issues
        WHERE cycle_id = ? ORDER BY urgency DESC, created_at, key"""
    members = list(tx.db.execute(ordered, (cycle.id,))) if cycle else []
    groups = {
        "Planned" if when == "next" else "In flight": [i for i, is_open, _ in members if is_open],
        "Finished": [i for i, _, status in members if status in finished],
        "Canceled": [i for i, is_open, status in members if not is_open and status not in finished],
        "Rolled over": _ids_of(tx, summary.get("rolledOver", [])),
        "Removed": _ids_of(tx, summary.get("removed", [])),
    }
    rows: list[str | Row] = []
    listed: set[str] = set()
    for title, ids in groups.items():
        rows += grouped(title, [each for each in ids if each not in listed])
        listed.update(ids)
    if when != "previous":
        free = unplanned(tx, project.id)
        note = f"the {MOST_UNPLANNED} most urgent" if len(free) == MOST_UNPLANNED else ""
        rows += grouped("In no cycle", [each for each in free if each not in listed], note)
    return rows


def _ids_of(tx: Tx, keys: list[str]) -> list[str]:
    by_key = """SELECT issues.id FROM json_each(?) AS named
        CROSS JOIN issues ON issues.key = lower(named.value)"""
    return [issue_id for (issue_id,) in tx.db.execute(by_key, (encode(keys),))]


def unplanned(tx: Tx, project_id: str | None) -> list[str]:
    most_urgent = f"""SELECT id FROM issues
        WHERE home = ? AND open = 1 AND archived = 0 AND {tx.db.unindexed("cycle_id")} IS NULL
        ORDER BY urgency DESC, updated_at DESC, key DESC LIMIT {MOST_UNPLANNED}"""
    return [issue_id for (issue_id,) in tx.db.execute(most_urgent, (project_id,))]
