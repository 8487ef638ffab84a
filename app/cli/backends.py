"""`muster init` and `muster backend`."""

from typing import Any

import click

from app.cli.kinds import given
from app.cli.options import examples, together, with_session
from app.cli.printing import Toned, echo, facts, has_keyboard, paint, plain, sections, table
from app.cli.session import Session
from store.model.refusals import Refusal
from store.model.shape import Json
lazy from app.cli import binding

BACKEND = click.Choice(["builtin", "markdown", "github", "linear"], case_sensitive=False)


targets = together(
    click.option("--directory", metavar="PATH", help="markdown: the items' folder."),
    click.option("--github", "github_repo", metavar="OWNER/NAME", help="github: if not origin."),
    click.option("--team", "linear_team", metavar="KEY", help="linear: the team."),
    click.option("--linear-project", metavar="NAME", help="linear: one project of it."),
    click.option("--label", "linear_label", metavar="NAME", help="linear: one label."),
)


@click.command(
    epilog=examples(
        "muster init",
        "muster init --backend markdown --directory docs/issues",
        "muster init --backend linear --team ENG",
    )
)
@click.option("--name", help="The project's name. The folder's by default.")
@click.option("--backend", type=BACKEND, help="Where its issues live.")
@targets
@with_session
def init(session: Session, name: str | None, backend: str | None, **options: Any) -> None:
    """Set this repository up as a project.

    It registers the repository and writes .muster/tracking.json. Where that file exists, as in a
    fresh clone, it is followed. On a connected home it only binds the repository to a project.
    """
    if session.connected:
        done = binding.bind(session, name, backend, has_targets=any(options.values()))
    elif session.service:
        raise Refusal(
            "with MUSTER_URL, the token chooses the project: ask the owner for one from `muster "
            "token create NAME --role worker --project PROJECT`, or give each command --project"
        )
    else:
        arguments = given(name=name, backend=backend, **options)
        done = session.call("init_repository", arguments, as_owner=_is_owner(session))
    session.show(done, _set_up)


@click.group(invoke_without_command=True, epilog=examples("muster backend"))
@with_session
def backend(session: Session) -> None:
    """Show or change where issues live."""
    if click.get_current_context().invoked_subcommand is None:
        found = session.call("get_backends", {})
        if session.connected:
            found["here"] = binding.whereabouts(session.connected.replica)
        session.show(found, _overview)


confirming = together(
    click.option("--dry-run", is_flag=True, help="Only show the preview."),
    click.option("--confirm", metavar="TOKEN", help="Apply the preview that gave this."),
)


@backend.command(
    "set", epilog=examples("muster backend set github", "muster backend set builtin --project shop")
)
@click.argument("backend", type=BACKEND)
@click.option("--project", metavar="NAME", help="This repository's by default.")
@targets
@confirming
@with_session
def set_backend(session: Session, project: str | None, dry_run: bool, **options: Any) -> None:
    """Change a project's backend, after a preview. No issue is moved."""
    project = project or (session.call("get_backends", {})["here"] or {}).get("project")
    if not project:
        raise Refusal(
            "this folder is in no registered project; run `muster init`, or give --project"
        )
    _change(session, given(project=project, **options), dry_run)


@backend.command(epilog=examples("muster backend default markdown"))
@click.argument("backend", type=BACKEND)
@confirming
@with_session
def default(session: Session, dry_run: bool, **options: Any) -> None:
    """Choose the backend for new projects, after a preview."""
    _change(session, given(**options), dry_run)


@backend.command(epilog=examples("muster backend forget shop"))
@click.argument("project")
@with_session
def forget(session: Session, project: str) -> None:
    """Take a project off the register. Its issues stay."""
    gone = session.call("forget_project", {"project": project}, as_owner=True)
    session.show(gone, lambda _: plain(f"Forgot {gone['name']}. `muster init` registers it again."))


def _is_owner(session: Session) -> bool:
    try:
        session.owner()
    except Refusal:
        return False
    return True


def _change(session: Session, arguments: Json, dry_run: bool) -> None:
    if dry_run and "confirm" in arguments:
        raise click.UsageError("give --dry-run or --confirm, not both")
    change = session.call("set_backend", arguments, as_owner=True)
    if not (change["applied"] or dry_run or session.as_json) and has_keyboard():
        echo(_preview(change))
        click.confirm("Go ahead?", abort=True)
        change = session.call(
            "set_backend", arguments | {"confirm": change["confirm"]}, as_owner=True
        )
    session.show(change, _outcome)


def _preview(change: Json) -> str:
    subject = [("Project", change.get("project")), ("From", change["from"]), ("To", change["to"])]
    return sections(facts(subject), plain("\n".join(change["effects"])))


def _outcome(change: Json) -> str:
    if change["applied"]:
        subject = f"{change['project']} now uses" if "project" in change else "The default is now"
        return plain(f"{subject} {change['to']}.")
    return sections(
        _preview(change), f"Nothing has changed. To apply it, add --confirm {change['confirm']}"
    )


def _set_up(done: Json) -> str:
    lines = [plain(f"{done['project']} keeps its issues in {done.get('place', 'no tracker yet')}.")]
    if done["isNew"]:
        lines.append(paint("Commit .muster/, so that every clone does the same.", "muted"))
    if done.get("isNewProject"):
        advice = "That project is new. To join another instead, run `muster init --name NAME`."
        lines.append(paint(advice, "muted"))
    if problem := done.get("problem"):
        lines.append(paint(problem, "warning"))
    return "\n".join(lines)


def _overview(found: Json) -> str:
    here = found["here"] or {}
    summary = [
        ("Here", here.get("place")),
        ("Because", here.get("why")),
        ("Problem", Toned(here.get("problem", ""), "warning")),
        ("Default", found["default"]),
    ]
    rows = [
        [Toned(each["project"], "strong"), each["backend"], ", ".join(each.get("repositories", ()))]
        for each in found["projects"]
    ]
    problems = [
        paint(f"{each['project']}: {each['problem']}", "warning")
        for each in found["projects"]
        if each.get("problem") not in (None, here.get("problem"))
    ]
    projects = table(["Project", "Backend", "Repositories"], rows) if rows else None
    return sections(facts(summary), projects, "\n".join(problems))
