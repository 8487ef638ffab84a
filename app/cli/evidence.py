"""`muster evidence`."""

import sys
from codecs import iterdecode
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args
lazy import tempfile

import click

from app.cli import evidence_folders
from app.cli.kinds import given
from app.cli.options import KEY, examples, idempotency_key, with_session
from app.cli.printing import Toned, counted, line, plain, relative, size, table
from app.cli.session import Session
from store.evidence.records import Verdict, reference_to
from store.evidence.shelf import LocalShelf, Shelf
from store.files import chunks_of, write_file
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.model.workflow import Evidence, EvidenceType
from store.providers.git.workplace import Workplace
from store.tools.tool import READERS, WRITERS
lazy from store.backup.pruning import prune_evidence
lazy from syncclient.evidence import RemoteShelf


@click.group(
    epilog=examples(
        "muster evidence push tests.log --issue LOCAL-7", "muster evidence list LOCAL-7"
    )
)
def evidence() -> None:
    """Store logs, screenshots and videos as proof, and get them back."""


@evidence.command(
    epilog=examples(
        "muster evidence push tests.log --issue LOCAL-7 --outcome passed",
        "pytest | muster evidence push - --name tests.log --issue LOCAL-7",
        "muster evidence push",
    )
)
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, path_type=Path))
@click.option("--issue", "issue_key", type=KEY, help="By default, from the path or its README.")
@click.option("--caption", help="What it shows.")
@click.option("--outcome", type=click.Choice(get_args(Verdict)))
@click.option("--type", "kind", type=click.Choice(get_args(EvidenceType)), help="In a bundle.")
@click.option("--name", "file_name", help="Instead of the file's own name.")
@click.option("--content-type", metavar="TYPE", help="Instead of what the name suggests.")
@click.option("--project", metavar="NAME", help="For evidence that has no issue.")
@idempotency_key
@with_session
def push(
    session: Session,
    paths: tuple[Path, ...],
    kind: EvidenceType | None,
    idempotency_key: str | None,
    **said: Any,
) -> None:
    """Store files, or what is large in folders.

    A folder's media, and its other files of 16 KiB or more except Markdown, are stored and listed
    in its evidence.json. With no path, it takes the evidence roots (docs/testing).
    """
    is_one_file = len(paths) == 1 and not paths[0].is_dir()
    if not is_one_file and (idempotency_key or said["file_name"]):
        raise click.UsageError("--name and --idempotency-key go with a single file")
    if missing := [path for path in paths if not (path.exists() or str(path) == "-")]:
        raise Refusal(f"there is no file {missing[0]}")
    shelf, place, described = _shelf(session, writing=True), Workplace(Path.cwd()), given(**said)
    pushed: list[Evidence] = []
    for path in paths or _roots(place):
        if path.is_dir():
            pushed += evidence_folders.push(shelf, place, path.resolve(), described)
        else:
            pushed.append(_push_file(shelf, place, path, described, idempotency_key))
    references = [as_json(reference_to(record, kind)) for record in pushed]
    session.show(
        references[0] if is_one_file else {"references": references},
        lambda _: "\n".join(map(_stored, pushed)) or "Nothing new to push.",
    )
    for key in sorted({r.issue_key for r in pushed if r.issue_key and not r.issue_id}):
        session.note(f"This store has no issue {key}; the key was kept as written.")


def _push_file(shelf: Shelf, place: Workplace, path: Path, said: Json, key: str | None) -> Evidence:
    if str(path) != "-" and path.is_file():
        file = path.parent.resolve() / path.name
        return shelf.push(file, place.about(file, said), key)
    # A pipe can be read once, and a service wants the hash before the bytes.
    about = place.about(None, {"fileName": "output.log"} | said)
    with tempfile.NamedTemporaryFile() as copy, click.open_file(path, "rb") as source:
        copy.writelines(chunks_of(source))
        copy.flush()
        return shelf.push(Path(copy.name), about, key)


def _stored(record: Evidence) -> str:
    purpose = f"for {record.issue_key}" if record.issue_key else "with no issue"
    return line(f"Stored {record.file_name} ({size(record.size)}) {purpose}: {record.sha256[:12]}")


@evidence.command(
    epilog=examples(
        "muster evidence fetch 3fa9c2d1",
        "muster evidence fetch 3fa9c2d1 -o - | less",
        "muster evidence fetch",
    )
)
@click.argument("name", required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="A file, or - for stdout.")
@click.option("--force", is_flag=True, help="Replace files that hold other bytes.")
@with_session
def fetch(session: Session, name: str | None, output: Path | None, force: bool) -> None:
    """Get one piece of evidence, or what a folder's evidence.json lists.

    NAME is a hash or its start, a muster:// link, a record's id, or a folder. With none, it takes
    the evidence roots.
    """
    shelf = _shelf(session, writing=False)
    if name and not Path(name).is_dir():
        _fetch_one(session, shelf, shelf.find(name), output, force)
        return
    if output:
        raise click.UsageError("--output goes with a single piece of evidence")
    folders = [Path(name).resolve()] if name else _roots(Workplace(Path.cwd()))
    result = evidence_folders.fetch(shelf, folders, force=force)
    summary = (
        f"Fetched {counted(len(result['fetched']), 'file')}; {result['present']:,} already here."
    )
    if skipped := result["skipped"]:
        reasons = "".join(f"\n  {line(each['path'])}: {line(each['detail'])}" for each in skipped)
        raise Refusal(f"{summary} Not fetched:{reasons}", "evidence_incomplete", **result)
    session.show(result, lambda _: summary)


def _fetch_one(
    session: Session, shelf: Shelf, record: Evidence, output: Path | None, force: bool
) -> None:
    if str(output) == "-":
        if session.as_json:
            raise click.UsageError("--json and `--output -` both want stdout; choose one")
        _print(shelf.read(record.sha256))
        return
    # Whoever pushed it chose the name, so it never makes a path or a hidden file.
    name = line(record.file_name).replace("\\", "/").rpartition("/")[2].lstrip(".-") or "evidence"
    file = (output / name if output.is_dir() else output) if output else Path(name)
    if evidence_folders.is_wanted(file, record.sha256, force=force):
        write_file(file, shelf.read(record.sha256))
    shown = click.format_filename(file)
    saved = line(f"Saved {shown} ({size(record.size)}).")
    session.show(as_json(record) | {"path": shown}, lambda _: saved)


def _print(chunks: Iterator[bytes]) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    for text in iterdecode(chunks, "utf-8", "replace"):
        click.echo(plain(text), nl=False)


@evidence.command("list", epilog=examples("muster evidence list LOCAL-7"))
@click.argument("key", type=KEY, required=False)
@click.option("--issue", type=KEY, hidden=True)
@click.option("--commit", metavar="SHA")
@click.option("--project", metavar="NAME")
@click.option("--by", "actor_name", metavar="NAME", help="Who pushed it.")
@click.option("--media", "media_type", metavar="TYPE", help="Such as image, or text/plain.")
@click.option("--since", metavar="WHEN", help="A date, or a duration such as -P1D.")
@click.option("-n", "--limit", type=click.IntRange(1, 250), default=40, show_default=True)
@click.option("--cursor", help="From the page before, in its JSON.")
@with_session
def list_evidence(session: Session, key: str | None, issue: str | None, **filters: Any) -> None:
    """List evidence, newest first: an issue's, or all."""
    page = session.call("evidence_list", given(issue_id=key or issue, **filters))
    session.show(page, _listed)
    if page["hasNextPage"]:
        session.note("There is more; raise --limit, or narrow the list.")
    elif not page["records"]:
        session.note("No evidence found; `muster evidence push FILE --issue KEY` stores some.")


@evidence.command(epilog=examples("muster evidence prune --dry-run"))
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@with_session
def prune(session: Session, dry_run: bool) -> None:
    """Delete bytes over a day old that no record or backup names."""
    session.require_local("evidence prune")
    session.owner()
    blobs = prune_evidence(session.home, session.tracker.db, dry_run=dry_run)
    total = sum(blob.size for blob in blobs)
    said = (
        f"{'Would delete' if dry_run else 'Deleted'} {counted(len(blobs), 'file')} ({size(total)})."
    )
    result = {"files": len(blobs), "bytes": total, "dryRun": dry_run}
    session.show(result, lambda _: said if blobs else "Nothing to delete.")


def _listed(page: Json) -> str:
    rows = [
        [
            Toned(each["sha256"][:12], "muted"),
            Toned(each.get("issueKey", ""), "accent"),
            each["fileName"] + (f" · {each['caption']}" if each.get("caption") else ""),
            Toned(each.get("outcome", ""), "good" if each.get("outcome") == "passed" else "bad"),
            size(each["size"]),
            each["actor"].get("name") or each["actor"]["id"],
            Toned(relative(each["createdAt"]), "muted"),
        ]
        for each in page["records"]
    ]
    headings = ["Hash", "Issue", "File", "Outcome", "Size", "By", "When"]
    return table(headings, rows, "File") if rows else ""


def _roots(place: Workplace) -> list[Path]:
    if found := [root for root in place.evidence_roots if root.is_dir()]:
        return found
    raise Refusal(f"there is no folder {place.evidence_roots[0]}; name a file or a folder")


def _shelf(session: Session, *, writing: bool) -> Shelf:
    if session.connected:
        session.connected.admit("evidence_push" if writing else "evidence_fetch", as_owner=False)
    if session.service:
        return RemoteShelf(session.service)
    doing, roles = ("store evidence", WRITERS) if writing else ("read evidence", READERS)
    caller = session.local_caller(doing, roles)
    return LocalShelf(session.tracker, caller, session.home.folder)
