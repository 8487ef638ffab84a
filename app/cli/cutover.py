"""`muster cutover`: move a project from Linear to the built-in tracker, or back."""

from pathlib import Path

import click

from app.cli.linear import live_store, only_scratch
from app.cli.options import examples, with_session
from app.cli.printing import (
    Cell,
    Toned,
    counted,
    echo,
    facts,
    line,
    paint,
    relative,
    sections,
    table,
)
from app.cli.progress import showing_progress
from app.cli.session import Session
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers import conventions, registry
from store.tools.tool import DIRECTORS
lazy from store.providers.linear import cutover as moving

COLUMNS = ("linear", "copy", "missing", "stale", "extra")
KINDS = {
    "WorkflowState": "statuses",
    "IssueLabel": "labels",
    "ProjectMilestone": "milestones",
    "ProjectUpdate": "status updates",
}


@click.command(
    epilog=examples(
        "muster cutover --scratch atlas --dry-run",
        "muster cutover --scratch atlas",
        "muster cutover --switch-back",
    )
)
@click.option("--project", metavar="NAME", help="A registered project. This folder's by default.")
@click.option("--scratch", "name", metavar="NAME", help="The copy. Needed if there are several.")
@click.option("--switch-back", is_flag=True, help="Undo a cutover.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@with_session
def cutover(
    session: Session, project: str | None, name: str | None, switch_back: bool, dry_run: bool
) -> None:
    """Move a project from Linear to the built-in tracker, or back.

    Linear is only read. If it is interrupted, run the same command again.
    """
    if switch_back and name:
        raise click.UsageError("--switch-back takes no --scratch")
    live, folder = live_store(session), session.home.folder
    if dry_run and session.named:
        session.local_caller("plan a cutover", DIRECTORS)
    else:
        session.owner()
    project = project or _project_here(session)
    if switch_back:
        session.show(moving.switch_back(live, folder, project, dry_run=dry_run), _way_back)
        return
    name = name or only_scratch(session)
    try:
        with showing_progress(session) as progress:
            plan = moving.cut_over(live, folder, project, name, dry_run=dry_run, progress=progress)
    except Refusal as refusal:
        if "plan" in refusal.extra and not session.as_json:
            plan = refusal.extra["plan"]
            echo(sections(_changes(plan), _refusals(plan["refusals"][1:])) + "\n")
        raise
    session.show(plan, _way_over)


def _project_here(session: Session) -> str:
    with session.tracker.db.reading():
        found = registry.holding(session.tracker.db, conventions.places(Path.cwd()))
    if found is None:
        raise Refusal(
            "this folder is in no registered project; give --project, or run "
            "`muster init --backend linear --team KEY` in the project's repository"
        )
    return found.name


def _way_over(plan: Json) -> str:
    if not plan["dryRun"]:
        verdict = f"{plan['project']} now lives in Muster. Commit its .muster/tracking.json."
    elif plan["refusals"]:
        verdict = f"{plan['project']} cannot be cut over yet."
    else:
        verdict = f"{plan['project']} is ready to cut over. Nothing was changed."
    return sections(_changes(plan), _refusals(plan["refusals"]), paint(line(verdict), "strong"))


def _changes(plan: Json) -> str:
    store, left = plan["store"], plan.get("uploadsNotCopied")
    rows = [
        [KINDS.get(kind, f"{kind.lower()}s"), *(f"{counts[each]:,}" for each in COLUMNS)]
        for kind, counts in plan.get("counts", {}).items()
    ]
    details: list[tuple[str, Cell]] = [
        ("Copy", f"{plan['scratch']}, of {plan['linearProject']['name']}"),
        ("Files", Toned(f"{counted(left, 'file')} only in Linear" if left else "", "warning")),
        ("Mirror", _arrow(plan["mirror"])),
        ("Store", store["file"]),
        ("Store id", f"{store['from'][:8]} → {store['to'][:8]}"),
        ("Backup", store["backup"]),
        *_settings(plan),
        ("Applied", ", ".join(plan["steps"])),
        ("To go back", plan["switchBack"]),
    ]
    return sections(table(["", *COLUMNS], rows) if rows else None, facts(details))


def _way_back(plan: Json) -> str:
    store, writes = plan["store"] or {}, plan["pilotWrites"]
    details = [
        *_settings(plan),
        ("Store from", store.get("restoredFrom")),
        ("Pilot kept as", store.get("keptAs")),
    ]
    rows = [
        [relative(each["at"]), each["actor"], each["tool"], _names(each["records"])]
        for each in writes
    ]
    unseen = f"Linear never saw {counted(len(writes), 'write')}. Carry over by hand what matters:"
    verdict = (
        "would go back to Linear. Nothing was changed" if plan["dryRun"] else "is on Linear again"
    )
    return sections(
        facts(details),
        paint(unseen, "warning") if rows else None,
        table(["When", "Actor", "Tool", "Records"], rows, "Records") if rows else None,
        paint(line(f"{plan['project']} {verdict}."), "strong"),
    )


def _settings(plan: Json) -> list[tuple[str, str]]:
    files = [("Convention", f"{each['file']}: {_arrow(each)}") for each in plan["conventions"]]
    return [("Binding", _arrow(plan["binding"])), *files]


def _names(records: list[Json]) -> str:
    return ", ".join(dict.fromkeys(each.get("identifier") or each["type"] for each in records))


def _arrow(change: Json) -> str:
    return f"{change['from'] or 'none'} → {change['to'] or 'none'}"


def _refusals(refusals: list[Json]) -> str:
    return "\n".join(paint(f"✗ {line(each['message'])}", "bad") for each in refusals)
