"""What a cutover would change, and everything that stands in its way. It only reads."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from store.backup.replace import CUTOVERS
from store.db import ledger
from store.db.database import Database
from store.journal.tracker import Tracker
from store.model import times
from store.model.ledger import AuditEntry
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers import conventions, registry
from store.providers.conventions import Convention
from store.providers.linear import cutover_record, drift, jobs, scratch
from store.providers.linear.capture import Capture
from store.providers.linear.client import Linear
from store.providers.linear.cutover_record import Cutover
from store.providers.linear.importing import IMPORT, MIRROR
from store.providers.linear.scratch import Copy
from store.providers.progress import Progress
from store.tools import defaults

BEFORE = "before.zip"

_BORN_WITH = {
    **dict.fromkeys(("issues", "projects", "comments", "labels", "documents"), 0),
    **dict.fromkeys(("milestones", "status_updates", "cycles", "releases", "evidence"), 0),
    "teams": 1,
    "issue_statuses": len(defaults.ISSUE_STATUSES),
}

Obstacle = tuple[str, str]
"""A reason code, and a sentence that names the fix."""


def prepare(
    live: Tracker, folder: Path, project: str, copied: Tracker, name: str, progress: Progress
) -> tuple[Cutover, Json]:
    """The cutover to run, which may be one that was interrupted, and its plan."""
    with copied.db.reading():
        copy, store_id = scratch.require_copy(copied.db, name), ledger.read_head(copied.db).store_id
        foreign = [
            e for e in writes_since(copied.db, 0) if e.tool not in (IMPORT.tool, MIRROR.tool)
        ]
    now = times.now(live.clock)
    with live.db.reading():
        registered, earlier = registry.named(live.db, project), cutover_record.active(live.db)
        rival = registry.bound_to(live.db, copy.project_id)
        mirror = jobs.mirrors(live.db).get(name, jobs.Mirror())
        held, live_id = records_in(live.db), ledger.read_head(live.db).store_id
    cutover = Cutover(
        project=registered.name,
        scratch=name,
        tracker_project_id=copy.project_id,
        store_id=store_id,
        started_at=now,
        folder=str(folder / CUTOVERS / now.replace(":", "")),
        earlier_binding=registered.tracker_project_id,
        conventions={str(root): conventions.read_bytes(root) or b"" for root in registered.roots},
    )
    obstacles: list[Obstacle] = []
    if earlier and _can_resume(earlier, cutover):
        cutover = earlier
    elif earlier:
        advice = f"`{earlier.switch_back_command}` undoes it"
        obstacles.append(("cutover_active", f"{earlier.project} is already cut over; {advice}"))
    elif copy.cut_over:
        obstacles.append(("copy_spent", f"`{name}` was cut over before; import into a new name"))
    obstacles += _convention_obstacles(cutover, copy)
    if rival and rival.name != registered.name:
        obstacles.append(("already_bound", f"{copy.project} is bound to the project {rival.name}"))
    if held and "store" not in cutover.steps:
        obstacles.append(not_empty(held))
    if foreign:
        what = f"{len(foreign)} writes that did not come from Linear, such as {foreign[0].tool}"
        obstacles.append(("foreign_writes", f"the copy holds {what}; import into a new name"))
    again = f"run `muster linear import --project {copy.project_id} --scratch {name}` again"
    if copy.problems:
        what = f"{copy.problems} events failed in the mirror or went unrepaired"
        obstacles.append(("mirror_problems", f"{what}; {again}"))
    comparison = _compare(live, copied, copy, progress)
    if comparison is None:
        what = f"the copy is from {copy.workspace}, and the key is another workspace's"
        obstacles.append(("workspace_mismatch", f"{what}; connect the right one"))
    elif comparison["drifted"]:
        what = f"{comparison['drifted']} differ, such as: {comparison['differences'][0]}"
        if "store" in cutover.steps:
            again = f"run `{cutover.switch_back_command}`, and import into a new name"
        obstacles.append(("copy_drifted", f"the copy is behind Linear ({what}); {again}"))
    return cutover, {
        "project": cutover.project,
        "scratch": name,
        "linearProject": {"id": copy.project_id, "name": copy.project, "team": copy.team},
        **(comparison or {}),
        "mirror": {"from": "enabled" if mirror.enabled else "disabled", "to": "disabled"},
        "store": {
            "file": live.db.name,
            "from": live_id,
            "to": store_id,
            "counts": held,
            "backup": str(Path(cutover.folder) / BEFORE),
        },
        "binding": {"from": cutover.earlier_binding, "to": copy.project_id},
        "conventions": [
            {"file": str(Path(root) / conventions.FILE), "from": backend_in(data), "to": "builtin"}
            for root, data in cutover.conventions.items()
        ],
        "steps": list(cutover.steps),
        "switchBack": cutover.switch_back_command,
        "refusals": [{"reason": reason, "message": text} for reason, text in obstacles],
    }


def records_in(db: Database) -> dict[str, int]:
    """How many records it has beyond a new store's, by table."""
    counts = {t: db.value(f"SELECT count(*) FROM {t}") - born for t, born in _BORN_WITH.items()}
    return {table: count for table, count in counts.items() if count}


def not_empty(held: dict[str, int]) -> Obstacle:
    what = ", ".join(f"{table.replace('_', ' ')}: {count}" for table, count in held.items())
    return (
        "store_not_empty",
        f"the live store holds records ({what}), and a cutover never merges two stores; "
        "cut over in a new MUSTER_HOME",
    )


def writes_since(db: Database, sync_id: int) -> Iterator[AuditEntry]:
    """Those that changed a record."""
    found = db.stream("SELECT data FROM audit WHERE seq > ? ORDER BY seq", (sync_id,))
    entries = (msgspec.json.decode(data, type=AuditEntry) for (data,) in found)
    return (entry for entry in entries if entry.outcome == "applied" and entry.entities)


def backend_in(data: bytes | None) -> str | None:
    try:
        return conventions.parse(data, Path()).backend if data else None
    except Refusal:
        return "unreadable"


def _can_resume(earlier: Cutover, wanted: Cutover) -> bool:
    is_same = (earlier.project, earlier.store_id) == (wanted.project, wanted.store_id)
    return is_same and not (earlier.is_complete or earlier.switching_back)


def _compare(live: Tracker, copied: Tracker, copy: Copy, progress: Progress) -> Json | None:
    """None if the key is another workspace's."""
    with Linear(live.db, background=True, clock=live.clock) as linear:
        if linear.identity().workspace_id != copy.workspace_id:
            return None
        capture = Capture(linear, progress)
        capture.project(copy.project_id)
        capture.contents(copy.project_id, copy.team_id, with_past=False)
    with copied.db.reading():
        return drift.compare(copied.db, copy, capture.statements)


def _convention_obstacles(cutover: Cutover, copy: Copy) -> Iterator[Obstacle]:
    if not cutover.conventions:
        yield "not_on_linear", f"{cutover.project} has no repository; run `muster init` in one"
    for root, data in cutover.conventions.items():
        path = Path(root) / conventions.FILE
        if (backend := backend_in(data)) != "linear":
            state = f"says {backend}" if backend else "is missing"
            yield "not_on_linear", f"{path} {state}; only a project on Linear is cut over"
        elif scoped := _other_scope(conventions.parse(data, path), copy):
            yield (
                "project_mismatch",
                f"{path} names {scoped}, but the copy is of {copy.team}'s {copy.project}; "
                "import that project instead",
            )


def _other_scope(convention: Convention, copy: Copy) -> str | None:
    scope = convention.linear
    if scope and scope.team.lower() not in (
        copy.team.lower(),
        copy.team_id,
        copy.team_name.lower(),
    ):
        return f"the team {scope.team}"
    if scope and scope.project:
        named = scope.project.lower()
        is_slug = named.rpartition("-")[2] == copy.project_slug.lower()
        if not is_slug and named not in (copy.project_id, copy.project.lower()):
            return f"the project {scope.project}"
    return None
