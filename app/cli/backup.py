"""`muster export` and `restore`."""

import os
from contextlib import closing
from pathlib import Path

import click

from app.cli.options import examples, with_session
from app.cli.printing import counted, has_keyboard, line, size
from app.cli.session import Session
from store.backup.archive import Export, Manifest
from store.backup.contents import SECTIONS
from store.backup.restore import export_store, is_empty, restore_store, verify
from store.model.refusals import Damaged, Forbidden, Refusal
from store.model.shape import Json
from store.service import tokens
from store.tools.tool import READERS


@click.command(epilog=examples("muster export backup.zip"))
@click.argument("file", type=click.Path(path_type=Path))
@with_session
def export(session: Session, file: Path) -> None:
    """Write the whole store to one file, history and evidence too.

    It holds no token or setting, and agents may go on writing meanwhile.
    """
    session.require_local("export")
    session.local_caller("read this store", READERS)
    if str(file) == "-":
        raise click.UsageError("an export is a ZIP file, so give it a name")
    path = Path(os.path.realpath(file))
    manifest = export_store(session.home, session.tracker, path)
    written = path.stat().st_size
    session.show(
        _summary(manifest, path) | {"bytes": written},
        lambda _: f"Exported {_contents(manifest)} to {line(str(file))} ({size(written)}).",
    )
    if manifest.blobs_left_out:
        session.note(
            f"Left out {counted(manifest.blobs_left_out, 'evidence file')} whose bytes are missing "
            "or changed; `muster doctor` names them."
        )


@click.command(epilog=examples("muster restore backup.zip --dry-run", "muster restore backup.zip"))
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Only verify the file.")
@click.option("-y", "--yes", is_flag=True, help="Replace a store that holds work without asking.")
@with_session
def restore(session: Session, file: Path, dry_run: bool, yes: bool) -> None:
    """Replace the store with an export.

    The file is verified first, and what it replaces is kept. Tokens and settings stay. The store
    gets a new id, so every client fetches it anew.
    """
    session.require_local("restore")
    home = session.home
    replaces_work = not dry_run and not is_empty(home)
    if replaces_work or (session.named and not dry_run):
        _require_owner(session)
    with Export(file) as source:
        verify(source, home.folder)
        manifest, summary = source.manifest, _summary(source.manifest, file)
        made = f"{_contents(manifest)}, exported {manifest.created_at[:16].replace('T', ' ')} UTC"
        if dry_run:
            session.show(summary | {"dryRun": True}, lambda _: line(f"{file} is whole: {made}."))
            return
        if replaces_work and not yes:
            _confirm(line(f"Replace everything in this store with {made}?"))
        restored = restore_store(home, source, only_if_empty=not replaces_work)
    backup = restored.backup and click.format_filename(restored.backup)
    kept = f"\nWhat it replaced is in {line(backup)}" if backup else ""
    session.show(
        summary | {"storeId": restored.store_id, "backup": backup},
        lambda _: line(f"Restored {made}.") + kept,
    )
    if manifest.blobs_left_out:
        session.note(
            f"The export lacks the bytes of {counted(manifest.blobs_left_out, 'evidence file')}; "
            "`muster doctor` says whether this home has them."
        )


def _require_owner(session: Session) -> None:
    try:
        session.owner()
    except Damaged:
        # Only a token needs the store, which a broken chain keeps shut. Its tokens may be sound.
        try:
            with closing(session.home.open_database()) as db, db.reading():
                role = tokens.authenticate(db, os.environ["MUSTER_TOKEN"].strip()).role
        except Damaged:
            raise Forbidden(
                "this store is too damaged to check a token; "
                "unset MUSTER_TOKEN and run the restore in a terminal"
            ) from None
        if role != "owner":
            raise Forbidden(f"only the owner does this, and MUSTER_TOKEN is a {role}'s") from None


def _confirm(question: str) -> None:
    if not has_keyboard():
        raise Refusal("this store holds work; add --yes to replace it (a backup is kept)")
    if not click.confirm(question, err=True):
        raise Refusal("nothing was changed", "declined")


def _summary(manifest: Manifest, path: Path) -> Json:
    return {
        "file": click.format_filename(path),
        "format": manifest.format,
        "createdAt": manifest.created_at,
        "sourceStoreId": manifest.store_id,
        "lastSyncId": manifest.head.sync_id,
        "counts": {each.name.split("/")[1]: manifest.count(each.name) for each in SECTIONS},
        "sideStores": len(manifest.sides),
        "evidenceFiles": manifest.blobs,
        "evidenceFilesLeftOut": manifest.blobs_left_out,
    }


def _contents(manifest: Manifest) -> str:
    issues = counted(manifest.count("records/issues"), "issue")
    comments = counted(manifest.count("records/comments"), "comment")
    contents = f"{issues}, {comments} and {counted(manifest.blobs, 'evidence file')}"
    if manifest.sides:
        contents += f" (and the side storage of {counted(len(manifest.sides), 'project')})"
    return contents
