"""`muster outbox`: edits that have not reached the store, and what to do about them."""

from contextlib import suppress

import click

from app import outbox_words
from app.cli.options import examples, with_session
from app.cli.printing import Tone, Toned, facts, indented, paint, relative, sections, table
from app.cli.remote import keep_agents_out, reaching_the_store
from app.cli.session import Session
from store.model.records import Issue
from store.model.refusals import Forbidden, Unauthenticated, Unavailable
from store.model.shape import Json, as_json
from store.tools.context import Tx
from syncclient import connection
from syncclient.entry import Entry
from syncclient.replica import Replica
from syncclient.syncing import sync_once

_TONES: dict[str, Tone] = {"refused": "bad", "held": "warning"}
_NUMBER = click.IntRange(1, 2**53)


@click.group(
    invoke_without_command=True,
    epilog=examples("muster outbox", "muster outbox show 4", "muster outbox retry 4"),
)
@with_session
def outbox(session: Session) -> None:
    """List, retry and discard edits that have not reached the store."""
    if click.get_current_context().invoked_subcommand is None:
        _list(session)


@outbox.command("list", epilog=examples("muster outbox list"))
@with_session
def list_entries(session: Session) -> None:
    """List queued, held and refused edits, oldest first."""
    _list(session)


@outbox.command(epilog=examples("muster outbox show 4"))
@click.argument("number", type=_NUMBER)
@with_session
def show(session: Session, number: int) -> None:
    """Show one edit in full, with both sides of a conflict."""
    with Replica(session.pool) as replica:
        entry = replica.entry(number)
        with replica.reading() as tx:
            session.show(_view(tx, entry), lambda _: _in_full(tx, entry))


@outbox.command(epilog=examples("muster outbox retry 4"))
@click.argument("numbers", nargs=-1, type=_NUMBER)
@click.option("--all", "every", is_flag=True, help="Every refused and held edit.")
@click.option("--theirs", is_flag=True, help="Leave the fields in conflict, and send the rest.")
@with_session
def retry(session: Session, numbers: tuple[int, ...], every: bool, theirs: bool) -> None:
    """Send refused or held edits again. In a conflict, yours replaces theirs."""
    if bool(numbers) == every:
        raise click.UsageError("give the edits' numbers, or --all")
    _admit(session)
    with Replica(session.pool) as replica:
        stuck = {entry.seq for entry in replica.entries(["refused", "held"])}
        for number in sorted(numbers or stuck):
            # Retrying one edit frees those that it held.
            if number not in stuck or replica.entry(number).state in ("refused", "held"):
                (replica.take_theirs if theirs else replica.retry)(number)
        with (
            suppress(Unavailable, Unauthenticated, Forbidden),
            reaching_the_store(session) as transport,
        ):
            sync_once(replica, transport)
    _list(session)


@outbox.command(epilog=examples("muster outbox discard 4"))
@click.argument("numbers", nargs=-1, required=True, type=_NUMBER)
@with_session
def discard(session: Session, numbers: tuple[int, ...]) -> None:
    """Give up edits that the store has not taken."""
    _admit(session)
    with Replica(session.pool) as replica:
        replica.discard(*numbers)
    _list(session)


def _admit(session: Session) -> None:
    """The edits here are the owner's, or those of whoever connected this home."""
    if connection.from_environment():
        keep_agents_out(session)
    elif session.connected:
        session.connected.admit("save_issue", as_owner=False)
    else:
        session.owner()


def _list(session: Session) -> None:
    with Replica(session.pool) as replica:
        entries = replica.entries()
        with replica.reading() as tx:
            session.show({"entries": [_view(tx, entry) for entry in entries]}, _listed)


def _view(tx: Tx, entry: Entry) -> Json:
    shown = {name: value for name, value in as_json(entry).items() if name != "inverse"}
    issue = tx.get(Issue, entry.issue_id)
    words = {"summary": outbox_words.summary(tx, entry), "why": outbox_words.why(tx, entry) or None}
    return shown | {"issue": issue and issue.identifier} | words


def _listed(found: Json) -> str:
    if not found["entries"]:
        return "No edit waits in the outbox."
    rows = [
        (
            str(each["seq"]),
            Toned(each["state"], _TONES.get(each["state"])),
            Toned(relative(each["at"]), "muted"),
            each["issue"] or each.get("subject", "")[:24],
            each["summary"][:200],
        )
        for each in found["entries"]
    ]
    reasons = [f"{e['seq']}: {e['why']}" for e in found["entries"] if e["why"]]
    advice = "See one with `muster outbox show N`, then `retry N` or `discard N`."
    return sections(
        table(("n", "state", "made", "on", "edit"), rows, flexible="edit"),
        indented("\n".join(reasons), 0),
        paint(advice, "muted") if reasons else None,
    )


def _in_full(tx: Tx, entry: Entry) -> str:
    about = [
        ("Edit", str(entry.seq)),
        ("On", entry.subject),
        ("Made", relative(entry.at)),
        ("State", entry.state),
        ("Why", outbox_words.why(tx, entry)),
    ]
    blocks = [facts(about), indented(outbox_words.summary(tx, entry))]
    conflicts = {conflict["field"]: conflict for conflict in entry.conflicts}
    for name, mine in entry.arguments.items():
        field = outbox_words.field_name(name)
        if name in conflicts or name in ("description", "patch"):
            blocks += [
                paint(f"Your {field}", "strong"),
                indented(outbox_words.value(tx, name, mine)),
            ]
        if conflict := conflicts.get(name):
            by = outbox_words.set_by(conflict, ", set by ")
            theirs = outbox_words.value(tx, name, conflict["current"])
            blocks += [paint(f"Their {field}{by}", "strong"), indented(theirs)]
    return sections(*blocks)
