"""`muster bundle`."""

from typing import Any

import click
import msgspec

from app.cli import wording
from app.cli.kinds import given
from app.cli.options import KEY, TEXT, examples, idempotency_key, with_session
from app.cli.runs import run_id_of
from app.cli.session import Session
from store.model.ids import is_uuid
from store.model.refusals import Refusal, unknown
from store.model.shape import Json, as_json
from store.model.workflow import Evidence
lazy from store.evidence.records import reference_to

run_option = click.option("--run", metavar="ID", help="That run's, not the issue's.")


@click.group(
    epilog=examples(
        'muster --as lark bundle set LOCAL-7 --gap "Not tried on Windows"',
        "muster --as wren bundle check LOCAL-7",
    )
)
def bundle() -> None:
    """Attach proof to an issue, read it, and check it."""


@bundle.command(
    "set", epilog=examples('muster bundle set LOCAL-7 tests.log --gap "Not tried on Windows"')
)
@click.argument("key", type=KEY)
@click.argument("names", metavar="[EVIDENCE]...", nargs=-1)
@click.option("--gap", "gaps", multiple=True, help="Something that the evidence does not show.")
@run_option
@idempotency_key
@with_session
def set_bundle(
    session: Session, key: str, names: tuple[str, ...], run: str | None, **options: Any
) -> None:
    """Make a bundle of what `muster evidence push` stored for an issue.

    EVIDENCE is a file's name, a record's id or a SHA-256. With none, the bundle holds the latest
    of each file. It replaces the bundle before it.
    """
    references = [as_json(reference_to(record)) for record in _chosen(session, key, names)]
    arguments: Json = (
        {"gaps": []} | _subject(session, key, run) | given(references=references, **options)
    )
    session.show(session.call("save_evidence_bundle", arguments), wording.bundle_in_full)


@bundle.command("show", epilog=examples("muster bundle show LOCAL-7"))
@click.argument("key", type=KEY)
@run_option
@with_session
def show_bundle(session: Session, key: str, run: str | None) -> None:
    """Show an issue's current bundle."""
    found = session.read("get_evidence_bundle", _subject(session, key, run))
    session.show(found, lambda _: wording.bundle_in_full(found) if found else "No bundle yet.")


@bundle.command(epilog=examples('muster --as wren bundle check LOCAL-7 "Reran the tests"'))
@click.argument("reference", metavar="BUNDLE", type=KEY)
@click.argument("text", type=TEXT, required=False)
@run_option
@with_session
def check(session: Session, reference: str, text: str | None, run: str | None) -> None:
    """Attest that you examined a bundle and that it holds.

    BUNDLE is the id of the one that you examined, or an issue's key for whichever is current.
    You cannot check your own work.
    """
    if not is_uuid(reference):
        found = session.call("get_evidence_bundle", _subject(session, reference, run))
        if not found:
            raise Refusal(
                f"{reference} has no bundle to check; `muster bundle set {reference}` makes one",
                "evidence_bundle_required",
            )
        reference = found["id"]
    checked = session.call("post_bundle_check", given(bundle_id=reference, body=text))
    session.show(checked, wording.bundle_in_full)


def _subject(session: Session, key: str, run: str | None) -> Json:
    return given(issue_id=key, run_id=run and run_id_of(session, run))


def _chosen(session: Session, key: str, names: tuple[str, ...]) -> list[Evidence]:
    newest_first = session.read_all("evidence_list", {"issueId": key}, "records")
    by_name: dict[str, Evidence] = {}
    latest: list[Evidence] = []
    for record in map(_record, newest_first):
        if record.file_name not in by_name:
            latest.append(record)
        short_name = record.file_name.rpartition("/")[2]
        for name in (record.file_name, short_name, record.id, record.sha256):
            by_name.setdefault(name, record)
    hint = f"`muster evidence push FILE --issue {key}` stores one"
    if not latest:
        raise Refusal(f"no evidence has been pushed for {key}; {hint}")
    if missing := [name for name in names if name not in by_name]:
        raise unknown(f"evidence for {key} called", missing[0], hint=hint)
    return [by_name[name] for name in names] or latest


def _record(view: Json) -> Evidence:
    return msgspec.convert(view, Evidence)
