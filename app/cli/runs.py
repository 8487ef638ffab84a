"""`muster run`."""

import re
from typing import Any, get_args

import click
from msgspec import convert

from app.cli.kinds import given
from app.cli.options import KEY, TEXT, examples, idempotency_key, together, with_session
from app.cli.printing import Cell, Tone, Toned, duration, relative, table, who
from app.cli.session import Session
from app.cli.wording import SHORT_ID, saved
from store.model import limits
from store.model.actors import Actor
from store.model.ids import is_uuid
from store.model.refusals import Refusal, unknown
from store.model.shape import Json
from store.model.workflow import RunStatus

TONES: dict[str, Tone] = {"active": "accent", "succeeded": "good", "failed": "bad"}
CONTROLS = {
    "steer": ("Steered", "Tell a run's worker to change course."),
    "pause": ("Paused", "Hold a run, and the runs under it."),
    "resume": ("Resumed", "Let a paused run go on."),
    "stop": ("Stopped", "Cancel a run. No process is touched."),
}


@click.group(
    epilog=examples(
        "muster run start LOCAL-7 --branch retry", "muster run finish LOCAL-7 --cost 0.42"
    )
)
def run() -> None:
    """Record attempts at an issue, and control them.

    RUN is a run's id, its first eight characters, or the key of an issue that has one active run.
    Of several, the key means your own, except to steer, pause, resume or stop.
    """


@run.command(epilog=examples("muster run start LOCAL-7 --branch retry"))
@click.argument("issue_id", metavar="KEY", type=KEY)
@click.option("--branch")
@click.option("--worktree", metavar="PATH")
@click.option("--parent", metavar="RUN", help="The run that this one is part of.")
@idempotency_key
@with_session
def start(session: Session, parent: str | None, **options: Any) -> None:
    """Start a run."""
    parent_id = run_id_of(session, parent) if parent else None
    _say(session, "Started", session.call("save_run", given(parent_run_id=parent_id, **options)))


progress = together(
    click.argument("reference", metavar="RUN", type=KEY),
    click.option("--tokens", type=int, help="The total so far."),
    click.option("--cost", "cost_usd", type=float, metavar="USD", help="The total so far."),
    click.option("--summary", type=TEXT),
    idempotency_key,
)


@run.command(epilog=examples("muster run update LOCAL-7 --tokens 52000 --cost 0.31"))
@progress
@with_session
def update(session: Session, reference: str, **options: Any) -> None:
    """Report what a run has cost so far."""
    arguments = given(id=run_id_of(session, reference), **options)
    _say(session, "Updated", session.call("save_run", arguments))


@run.command(epilog=examples('muster run finish LOCAL-7 --status failed --summary "Flaky test"'))
@progress
@click.option("--status", type=click.Choice(get_args(RunStatus)[1:]), default="succeeded")
@with_session
def finish(session: Session, reference: str, **options: Any) -> None:
    """End a run."""
    arguments = given(id=run_id_of(session, reference), **options)
    _say(session, "Finished", session.call("save_run", arguments))


@run.command("list", epilog=examples("muster run list --status active"))
@click.argument("issue_id", metavar="[KEY]", type=KEY, required=False)
@click.option("--status", type=click.Choice(get_args(RunStatus)))
@click.option("-n", "--limit", type=click.IntRange(1, 250), metavar="N", help="50 by default.")
@with_session
def list_runs(session: Session, **options: Any) -> None:
    """List runs, newest first."""
    page = session.read("list_runs", given(**options))
    headings = ["Issue", "Run", "Status", "Worker", "Started", "Took", "Cost", "Id", "Under"]
    session.show(page, lambda _: table(headings, map(_row, page["runs"])))
    if not page["runs"]:
        session.note("No runs.")
    elif page["hasNextPage"]:
        session.note(f"Only the newest {len(page['runs'])}; --limit shows more.")


def _add_control(action: str, verb: str, about: str) -> None:
    text = ' "Leave the schema alone"' if action == "steer" else ""

    @run.command(
        action, help=about, epilog=examples(f"muster --as lead run {action} LOCAL-7{text}")
    )
    @click.argument("reference", metavar="RUN", type=KEY)
    @click.argument("text", type=TEXT, required=action == "steer")
    @with_session
    def control(session: Session, reference: str, text: str | None) -> None:
        run_id = run_id_of(session, reference, prefer_own=False)
        arguments = given(run_id=run_id, action=action, body=text)
        _say(session, verb, session.call("post_run_control", arguments))


for _action, (_verb, _about) in CONTROLS.items():
    _add_control(_action, _verb, _about)


def run_id_of(session: Session, reference: str, *, prefer_own: bool = True) -> str:
    if is_uuid(reference):
        return reference
    if re.fullmatch(f"[0-9a-f]{{{SHORT_ID}}}", reference):
        runs = session.read_all("list_runs", {"limit": limits.LIST_ITEMS}, "runs")
        if found := next((each for each in runs if each["id"].startswith(reference)), None):
            return str(found["id"])
        raise unknown("run", reference, hint="`muster run list` shows them")
    active = session.call("list_runs", {"issueId": reference, "status": "active"})["runs"]
    if not active:
        raise Refusal(f"{reference} has no active run; `muster run start {reference}` begins one")
    if len(active) > 1 and prefer_own:
        me = (session.service.whoami() if session.service else session.caller).actor
        active = [run for run in active if convert(run["actor"], Actor).key == me.key] or active
    if len(active) > 1:
        choices = ", ".join(map(_choice, active))
        raise Refusal(f"{reference} has several active runs; name one by its id: {choices}")
    return str(active[0]["id"])


def _choice(run: Json) -> str:
    return f"{run['id'][:SHORT_ID]} ({who(run['actor'])}{', a sub-run' * bool(run['parentRunId'])})"


def _say(session: Session, verb: str, run: Json) -> None:
    what = f"run {run['id'][:SHORT_ID]} of {run['identifier']}, now {_status(run).text}"
    session.show(run, lambda _: saved(verb, what, run))


def _status(run: Json) -> Toned:
    if run["status"] == "active" and run["blocked"]:
        gates = set(run.get("pendingGates", ()))
        waiting = {ask["eventId"] for ask in run["ownerAsks"] if ask["status"] == "pending"}
        if gates - waiting:
            return Toned("not approved", "bad")
        held = "paused" if run.get("paused") else "at a gate" if gates else "held"
        return Toned(held, "warning")
    return Toned(run["status"], TONES.get(run["status"], "muted"))


def _row(run: Json) -> list[Cell]:
    return [
        Toned(run["identifier"], "strong"),
        str(run["number"]),
        _status(run),
        who(run["actor"]),
        relative(run["startedAt"]),
        duration(run["durationMs"]),
        None if run["costUsd"] is None else f"${run['costUsd']:,.2f}",
        Toned(run["id"][:SHORT_ID], "muted"),
        Toned((run["parentRunId"] or "")[:SHORT_ID], "muted"),
    ]
