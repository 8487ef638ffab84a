"""Reading cycles. A summary is worked out from events, never stored."""

from typing import Literal

from msgspec import UNSET

from store.db.database import Sql
from store.model.ledger import WORKSPACE
from store.model.records import Issue, Project
from store.model.refusals import Refusal, unknown
from store.model.shape import Json, as_json
from store.model.workflow import Cycle, Event
from store.tools import cycle_rules, lookup, views
from store.tools.context import Tx
from store.tools.issue_views import name_of
from store.tools.tool import Opt, Ref, Tool

FATES = ("planned", "added", "rolledIn", "removed", "finished", "rolledOver", "inFlight")


class ListCycles(Tool, kw_only=True):
    """List cycles with their issues and summaries, for one project or all."""

    team_id: Opt[Ref] = UNSET
    type: Opt[Literal["current", "previous", "next"]] = UNSET
    project: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        projects = [lookup.project(tx, self.project)] if self.project else tx.find(Project)
        team = lookup.team(tx, self.team_id) if self.team_id else None
        projects = [each for each in projects if not team or team.id in each.team_ids]
        if self.type:
            cycles = [c for each in projects if (c := cycle_rules.find(tx, self.type, each))]
        else:
            cycles = [c for each in projects for c in tx.find(Cycle, "home = ?", each.id)]
        if not self.project and not self.type:
            imported = tx.find(Cycle, "home = ?", WORKSPACE)
            cycles += [each for each in imported if not team or each.team_id == team.id]
        cycles.sort(key=lambda cycle: (cycle.starts_at, cycle.id))
        latest = [_shortened(cycle_view(tx, cycle)) for cycle in cycles[-views.MOST_LISTED :]]
        page = {"cycles": latest, "hasNextPage": False}
        views.cut(page, "cycles", "these are the latest, and get_cycle reads any", len(cycles))
        return page


class GetCycle(Tool, kw_only=True):
    """Read one cycle: by UUID, or with `project` by number, `current`, `next` or `previous`."""

    id: Ref | int
    project: Opt[Ref] = UNSET
    all_issues: bool = False

    def run(self, tx: Tx) -> Json:
        cycle = cycle_rules.find(tx, self.id, lookup.project_or_own(tx, self.project))
        if cycle is None:
            raise unknown("cycle", str(self.id), hint="one starts when an issue is planned into it")
        if self.project and cycle.project_id not in (None, lookup.project(tx, self.project).id):
            raise Refusal("that cycle is another project's; leave `project` out")
        view = cycle_view(tx, cycle)
        return view if self.all_issues else _shortened(view)


def _shortened(view: Json) -> Json:
    advice = "get_cycle with `allIssues` gives all"
    views.cut(view, "issues", advice)
    for fate in FATES:
        views.cut(view["summary"], fate, advice)
    # Beside the summary and not in it, so that all of its values are lists of keys.
    if notes := view["summary"].pop("truncated", None):
        view.setdefault("truncated", {}).update(notes)
    return view


def cycle_view(tx: Tx, cycle: Cycle) -> Json:
    in_order = Sql("cycle_id = ? ORDER BY urgency DESC, created_at, key", (cycle.id,))
    members = list(tx.scan(Issue, in_order))
    is_active = cycle.starts_at <= tx.now < cycle.ends_at
    summary = _summary(tx, cycle, members, is_active)
    return as_json(cycle) | {
        "project": name_of(tx, Project, cycle.project_id),
        "isActive": is_active,
        "isPast": cycle.ends_at <= tx.now,
        "isFuture": tx.now < cycle.starts_at,
        "issues": [issue.identifier for issue in members],
        "summary": summary,
        "counts": {"issues": len(members)} | {fate: len(keys) for fate, keys in summary.items()},
    }


def _summary(tx: Tx, cycle: Cycle, members: list[Issue], is_active: bool) -> dict[str, list[str]]:
    arrived: dict[str, str] = {}
    left: dict[str, str] = {}
    moves = Sql("from_cycle = ? OR to_cycle = ? ORDER BY seq", (cycle.id, cycle.id))
    for move in tx.scan(Event, moves):
        rolled = move.via == "rollover"
        if move.to == cycle.id:
            timing = "planned" if move.at < cycle.starts_at else "added"
            arrived.setdefault(move.identifier, "rolledIn" if rolled else timing)
            left.pop(move.identifier, None)
        else:
            left[move.identifier] = "rolledOver" if rolled else "removed"
    fates = [*arrived.items(), *left.items()]
    fates += [(i.identifier, "finished") for i in members if i.status_type == "completed"]
    fates += [(i.identifier, "inFlight") for i in members if i.is_open and is_active]
    return {kind: [key for key, fate in fates if fate == kind] for kind in FATES}
