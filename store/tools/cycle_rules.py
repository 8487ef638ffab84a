"""Cycles: a project's numbered time boxes, who fills them, and how they roll over."""

from store.db.database import Database
from store.model import times
from store.model.ids import derived_id, is_uuid
from store.model.records import Issue, Project
from store.model.refusals import Refusal, unknown
from store.model.workflow import Cycle
from store.tools.context import Tx

OFFSETS = {"previous": -1, "current": 0, "next": 1}

CURRENT_IDS = """SELECT id FROM cycles AS this WHERE rolls_at IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM cycles
    WHERE home = this.home AND number = this.number - 1 AND rolls_at IS NOT NULL
)"""
"""Selects the current cycle of every project: the first that has yet to roll over."""


def current(tx: Tx, project: Project) -> Cycle | None:
    return tx.first(Cycle, "home = ? AND rolls_at IS NOT NULL ORDER BY number", project.id)


def find(tx: Tx, reference: str | int, project: Project | None) -> Cycle | None:
    """By id, number, or current, next or previous. One of those last three may not exist yet."""
    wanted = str(reference).strip().lower()
    if is_uuid(wanted):
        found = tx.get(Cycle, wanted)
    elif project is None:
        raise Refusal(f"cycle `{reference}` needs a `project`: each has its own cycles")
    else:
        found = _numbered(tx, project, _number(tx, project, wanted))
    if found is None and wanted not in OFFSETS:
        raise unknown("cycle", str(reference), hint="list_cycles shows them")
    return found


def require_planner(tx: Tx) -> None:
    if not tx.actor.directs_work:
        raise Refusal(
            "only the owner or the lead plans cycles; ask for it with post_issue_ask",
            "cycle_planning_reserved",
        )


def joinable(tx: Tx, reference: str | int, project: Project) -> Cycle:
    """The cycle named, made now if it is the project's first or its next."""
    wanted = str(reference).strip().lower()
    now = current(tx, project) or _start(tx, project, 1, tx.now[:10] + "T00:00:00.000Z")
    if not is_uuid(wanted) and _number(tx, project, wanted) == now.number + 1:
        return _following(tx, project, now)
    cycle = find(tx, wanted, project)
    if cycle is None or cycle.rolled_over:
        raise Refusal("that cycle has ended; use `current` or `next`")
    if cycle.project_id != project.id:
        raise Refusal(f"that cycle is not one of {project.name}'s; use `current` or `next`")
    return cycle


def record_move(tx: Tx, issue: Issue, left: str | None) -> None:
    if issue.cycle_id != left:
        tx.emit(issue, "cycle", from_=left, to=issue.cycle_id)


def reschedule(tx: Tx, project: Project) -> None:
    """A new length applies from the next cycle. The current one keeps its end."""
    now = current(tx, project)
    if now and (upcoming := _numbered(tx, project, now.number + 1)):
        upcoming.ends_at = times.shifted(upcoming.starts_at, days=project.cycle_days)
        tx.save(upcoming)


def rollover_is_due(db: Database, now: str) -> bool:
    return db.value("SELECT 1 FROM cycles WHERE rolls_at <= ? LIMIT 1", (now,)) is not None


def roll_over(tx: Tx) -> None:
    """Close every cycle that has ended, and move what it left unfinished into the current one."""
    tx.via = "rollover"
    while cycle := tx.first(Cycle, "rolls_at <= ? ORDER BY rolls_at", tx.now):
        project = tx.get(Project, cycle.project_id)
        assert project, "a cycle that rolls over has a project"
        unfinished: list[Issue] = []
        while cycle.ends_at <= tx.now:
            unfinished += tx.find(Issue, "cycle_id = ? AND open + 0 = 1 ORDER BY key", cycle.id)
            cycle.rolled_over = True
            tx.save(cycle)
            cycle = _following(tx, project, cycle)
        for issue in unfinished:
            left, issue.cycle_id = issue.cycle_id, cycle.id
            tx.put(issue)  # Not `save`: bookkeeping must not make an idle issue look touched.
            record_move(tx, issue, left)


def _number(tx: Tx, project: Project, wanted: str) -> int:
    if wanted in OFFSETS:
        now = current(tx, project)
        return now.number + OFFSETS[wanted] if now else 0
    digits = wanted.removeprefix("cycle ")
    if digits.isdecimal() and len(digits) < 10:
        return int(digits)
    raise unknown("cycle", wanted, hint="use current, next, previous, a number or a UUID")


def _numbered(tx: Tx, project: Project, number: int) -> Cycle | None:
    return tx.first(Cycle, "home = ? AND number = ?", project.id, number)


def _following(tx: Tx, project: Project, cycle: Cycle) -> Cycle:
    number = cycle.number + 1
    return _numbered(tx, project, number) or _start(tx, project, number, cycle.ends_at)


def _start(tx: Tx, project: Project, number: int, starts_at: str) -> Cycle:
    cycle = Cycle(
        # Derived, so that a pool which plans ahead offline predicts the store's own cycle.
        id=derived_id("cycle", project.id, str(number)),
        number=number,
        name=f"Cycle {number}",
        starts_at=starts_at,
        ends_at=times.shifted(starts_at, days=project.cycle_days),
        project_id=project.id,
    )
    tx.save(cycle)
    return cycle
