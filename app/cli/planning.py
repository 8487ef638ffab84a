"""`muster project` and `cycle`."""

from typing import Any

import click

from app.cli import wording
from app.cli.kinds import given
from app.cli.options import KEY, PRIORITY, TEXT, examples, together, with_session
from app.cli.printing import Cell, Toned, facts, indented, line, paint, relative, sections, table
from app.cli.session import Session
from app.days import due_day
from store.model import limits, times
from store.model.ids import random_id
from store.model.shape import Json
from store.tools.cycle_rules import OFFSETS

FATES = {
    "planned": "Planned",
    "added": "Added",
    "rolledIn": "Rolled in",
    "removed": "Removed",
    "finished": "Finished",
    "rolledOver": "Rolled over",
    "inFlight": "In flight",
}


@click.group(epilog=examples("muster project create Atlas", "muster project show atlas"))
def project() -> None:
    """List, create and change projects."""


@project.command("list", epilog=examples("muster project list"))
@with_session
def list_projects(session: Session) -> None:
    """List projects, most urgent first."""
    found = list(session.read_all("list_projects", {}, "projects"))
    rows = [
        [
            Toned(each["name"], "strong"),
            wording.priority(each),
            wording.state(each),
            each.get("targetDate"),
            each.get("summary"),
        ]
        for each in found
    ]
    listed = table(["Name", "Priority", "State", "Target", "Summary"], rows, "Summary")
    session.show({"projects": found, "hasNextPage": False}, lambda _: listed)
    if not found:
        session.note("No projects yet; `muster project create NAME` makes one.")


@project.command("show", epilog=examples("muster project show atlas"))
@click.argument("name")
@with_session
def show_project(session: Session, name: str) -> None:
    """Show a project, with its milestones and latest status update."""
    session.show(session.read("get_project", {"query": name, "includeMilestones": True}), _project)


def _day(typed: str) -> str:
    return due_day(typed, times.now())


project_fields = together(
    click.option("--summary", help="One line."),
    click.option("-d", "--description", type=TEXT, help="Markdown, or - to read it from stdin."),
    click.option("-p", "--priority", type=PRIORITY),
    click.option("-s", "--state", "--status", metavar="NAME", help="Such as Planned."),
    click.option("--lead", metavar="NAME"),
    click.option("--team", "add_teams", multiple=True, metavar="KEY"),
    click.option("--start", "start_date", type=_day, metavar="DATE"),
    click.option("--target", "target_date", type=_day, metavar="DATE"),
    click.option("--cycle-days", type=int, metavar="N", help="From the next cycle; 7 at first."),
)


@project.command(epilog=examples('muster project create Atlas --summary "The new map service"'))
@click.argument("name")
@project_fields
@with_session
def create(session: Session, **fields: Any) -> None:
    """Create a project."""
    made = session.edit("save_project", given(**fields))
    session.show(made, lambda _: wording.saved("Created", f"project {made['name']}", made))


@project.command(epilog=examples("muster project edit atlas --target 2026-06-30 --cycle-days 14"))
@click.argument("id", metavar="NAME")
@click.option("--name", help="A new name.")
@project_fields
@with_session
def edit(session: Session, **fields: Any) -> None:
    """Change a project."""
    if len(arguments := given(**fields)) == 1:
        raise click.UsageError("name something to change, such as --summary or --state")
    made = session.edit("save_project", arguments)
    session.show(made, lambda _: wording.saved("Updated", f"project {made['name']}", made))


def _project(found: Json) -> str:
    known: list[tuple[str, Cell]] = [
        ("Summary", found.get("summary")),
        ("State", wording.state(found)),
        ("Priority", wording.priority(found)),
        ("Lead", (found.get("lead") or {}).get("name")),
        ("Start", found.get("startDate")),
        ("Target", found.get("targetDate")),
        ("Cycles", f"{found['cycleDays']} days" if found.get("cycleDays") else None),
    ]
    for each in found.get("milestones") or ():
        known.append(("Milestone", f"{each['name']} {each.get('targetDate') or ''}"))
    update = found.get("latestStatusUpdate")
    return sections(
        f"{paint(line(found['name']), 'strong')}\n{facts(known)}",
        indented(found.get("description") or ""),
        update
        and f"{update['health']}, {relative(update['createdAt'])}\n{indented(update['body'])}",
    )


@click.group(
    epilog=examples("muster --as lead cycle add LOCAL-7 LOCAL-9", "muster cycle show atlas")
)
def cycle() -> None:
    """Read and plan a project's cycles.

    CYCLE is current, next, previous or a number. Only the owner and the lead plan.
    """


@cycle.command("list", epilog=examples("muster cycle list atlas"))
@click.argument("project", required=False)
@with_session
def list_cycles(session: Session, project: str | None) -> None:
    """List cycles, oldest first."""
    page = session.read("list_cycles", given(project=project))
    headings = ["Project", "Cycle", "Days", "Issues", "Finished", "Rolled over"]
    session.show(page, lambda _: table(headings, map(_cycle_row, page["cycles"])))
    if not page["cycles"]:
        session.note("No cycles yet; `muster cycle add KEY` starts a project's first.")
    elif page.get("truncated"):
        session.note(f"Only the latest {len(page['cycles'])}; `muster cycle show` reads any.")


@cycle.command("show", epilog=examples("muster cycle show", "muster cycle show atlas previous"))
@click.argument("project", required=False)
@click.argument("which", metavar="[CYCLE]", required=False)
@with_session
def show_cycle(session: Session, project: str | None, which: str | None) -> None:
    """Show what was planned into a cycle, and what came of it.

    By default it is the current cycle, of this repository's project.
    """
    if project and not which and _is_a_cycle(session, project):
        project, which = None, project
    arguments = given(id=which or "current", project=project)
    found = session.read("get_cycle", arguments | {"allIssues": True})
    heading = paint(line(f"{found['project']}, {_name(found)}: {_days(found)}"), "strong")
    fates = [(FATES[fate], ", ".join(keys)) for fate, keys in found["summary"].items()]
    session.show(found, lambda _: f"{heading}\n{facts(fates) or 'It has held no issue.'}")


@cycle.command(epilog=examples("muster --as lead cycle add LOCAL-7 LOCAL-9 --to next"))
@click.argument("keys", metavar="KEY...", type=KEY, nargs=-1, required=True)
@click.option("--to", "which", metavar="CYCLE", default="current", show_default=True)
@with_session
def add(session: Session, keys: tuple[str, ...], which: str) -> None:
    """Plan issues into a cycle of their project."""
    _plan(session, keys, which, "Planned")


@cycle.command(epilog=examples("muster --as lead cycle remove LOCAL-9"))
@click.argument("keys", metavar="KEY...", type=KEY, nargs=-1, required=True)
@with_session
def remove(session: Session, keys: tuple[str, ...]) -> None:
    """Take issues out of their cycle."""
    _plan(session, keys, None, "Removed")


def _is_a_cycle(session: Session, word: str) -> bool:
    """A project may be called Next or 2027, and then the word means that."""
    if not (word.isdecimal() or word.lower() in OFFSETS):
        return False
    projects = session.read_all("list_projects", {}, "projects")
    return all(each["name"].lower() != word.lower() for each in projects)


def _plan(session: Session, keys: tuple[str, ...], which: str | None, verb: str) -> None:
    """As one transaction, so that a mistyped key moves none of them."""
    if len(keys) > limits.TRANSACTION_OPERATIONS:
        raise click.UsageError(f"name at most {limits.TRANSACTION_OPERATIONS} issues at once")
    moves = [{"name": "save_issue", "arguments": {"id": key, "cycle": which}} for key in keys]
    done = session.call("sync_transaction", {"idempotencyKey": random_id(), "operations": moves})
    lines = (wording.saved(verb, wording.headline(issue), issue) for issue in done["results"])
    session.show({"issues": done["results"]}, lambda _: "\n".join(lines))


def _name(cycle: Json) -> str:
    return f"{cycle['name']}{' (current)' * cycle['isActive']}"


def _days(cycle: Json) -> str:
    return f"{cycle['startsAt'][:10]} to {times.shifted(cycle['endsAt'], seconds=-1)[:10]}"


def _cycle_row(cycle: Json) -> list[Cell]:
    counts = [str(cycle["counts"][each]) for each in ("issues", "finished", "rolledOver")]
    name = Toned(_name(cycle), "accent" if cycle["isActive"] else None)
    return [cycle["project"], name, _days(cycle), *counts]
