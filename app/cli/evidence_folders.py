"""Folders whose large files live in the evidence store, and whose manifest lives in git."""

from pathlib import Path

import click

from store.evidence import manifest
from store.evidence.blobs import Blob, measure
from store.evidence.shelf import Shelf
from store.files import read_file, write_file
from store.model.refusals import Refusal, Unauthenticated, Unavailable
from store.model.shape import Json
from store.model.workflow import Evidence
from store.providers.git.workplace import Workplace


def push(shelf: Shelf, place: Workplace, root: Path, said: Json) -> list[Evidence]:
    """Store what is new or changed. A listed file that is not here stays listed."""
    folders = [(each, files, manifest.read(each)) for each, files in manifest.folders(root)]
    pushed = []
    for folder, files, before in folders:
        listed = dict(before)
        try:
            for file in files:
                is_listed = file.relative_to(folder).as_posix() in listed
                if not (is_listed or manifest.belongs_in_store(file)):
                    continue
                path = manifest.path_of(folder, file)
                if not said and is_listed and _is_stored(shelf, file, listed[path]):
                    continue
                pushed.append(record := shelf.push(file, place.about(file, said, root)))
                listed[path] = Blob(record.sha256, record.size)
        finally:
            if listed != before:
                manifest.write(folder, listed)
    return pushed


def _is_stored(shelf: Shelf, file: Path, blob: Blob) -> bool:
    if measure(read_file(file)) != blob:
        return False
    try:
        shelf.find(blob.sha256)
    except Unavailable, Unauthenticated:
        raise
    except Refusal:
        return False
    return True


def fetch(shelf: Shelf, roots: list[Path], *, force: bool) -> Json:
    """Bring back each listed file that is not here. One that cannot come does not stop the rest."""
    folders = [folder for root in roots for folder, _ in manifest.folders(root)]
    listed = [(folder, *entry) for folder in folders for entry in manifest.read(folder).items()]
    fetched, skipped, present = [], [], 0
    for folder, path, blob in listed:
        shown = click.format_filename(folder / path)
        try:
            if is_wanted(file := manifest.place_of(folder, path), blob.sha256, force=force):
                write_file(file, shelf.read(shelf.find(blob.sha256).sha256))
                fetched.append(shown)
            else:
                present += 1
        except Refusal as refusal:
            if isinstance(refusal, Unauthenticated) or refusal.reason == "unreachable":
                raise
            skipped.append({"path": shown, "detail": refusal.detail})
    return {"fetched": fetched, "present": present, "skipped": skipped}


def is_wanted(file: Path, sha256: str, *, force: bool) -> bool:
    """False if the file already holds these bytes. Other bytes are replaced only by force."""
    if not (file.exists() or file.is_symlink()):
        return True
    if not file.is_file():
        raise Refusal(f"{file} exists and is not a plain file")
    if measure(read_file(file)).sha256 == sha256:
        return False
    if not force:
        raise Refusal(f"{file} exists with other bytes; --force replaces it")
    return True
