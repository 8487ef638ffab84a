"""Imports a file, whose format is told from its content."""

import io
import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from store.journal.tracker import Tracker
from store.model import limits
from store.model.actors import Caller
from store.model.records import Project
from store.model.refusals import BadInput, Refusal
from store.model.shape import Json
from store.providers.dates import Order
from store.providers.imports import beads, github, incoming, linear_csv
from store.providers.imports.importer import import_records
from store.providers.imports.incoming import Item, Source
from store.providers.imports.json_records import JsonRecords
from store.providers.imports.sheets import Sheet
from store.providers.progress import Progress, silent
from store.tools import lookup

EXPECTED = (
    "expected Beads' issues.jsonl, Linear's CSV export, or GitHub issues as JSON "
    "(gh issue list --state all --limit 10000 --json number,title,body,state,labels)"
)
RECORDS_TO_TELL_BY = 100
STDIN = Path("-")

_SIGNATURES = {
    b"PK\x03\x04": "it is a spreadsheet or a zip archive; save or unpack it as CSV or JSON. "
    "For a Muster export, use `muster restore`",
    b"\xd0\xcf\x11\xe0": "it is a spreadsheet; save it as CSV UTF-8",
    b"\x1f\x8b": "it is compressed; unpack it with gunzip",
    b"SQLite format": "it is a database; for Beads, run `bd export -o issues.jsonl`",
}


def import_file(
    tracker: Tracker,
    caller: Caller,
    path: Path,
    *,
    project: str | None = None,
    dates: Order | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Json:
    """Issues without a project of their own go into `project`, which is made if need be."""
    home = [] if project is None else [_project(tracker, caller, project)]

    def attempt(source: Source, items: Iterable[Item]) -> Json:
        report = import_records(
            tracker,
            caller,
            source,
            chain(home, items),
            project=home[0].ref if home else None,
            dry_run=dry_run,
            progress=progress,
        )
        return {"format": source.name, "dryRun": dry_run} | report.as_json()

    with _explaining(path), _opened(path) as file:
        try:
            return attempt(*_reader(file, dates, RECORDS_TO_TELL_BY))
        # Nothing is written until all is read, so a reader may start again with what it has learnt.
        except github.AnotherRepository:
            return attempt(*_reader(file, dates, None))
        except linear_csv.TeamsDisagree as disagreement:
            return attempt(linear_csv.SOURCE, disagreement.reader)


def _project(tracker: Tracker, caller: Caller, reference: str) -> incoming.Project:
    name = " ".join(reference.split())
    if not (0 < len(name) <= limits.NAME_CHARS and name.isprintable()):
        raise BadInput(f"a project's name is 1 to {limits.NAME_CHARS} printable characters")
    with tracker.reading(caller) as tx:
        if tx.first(Project, "? IN (id, name, slug, key)", name.lower()):
            name = lookup.project(tx, name).name
    return incoming.Project(ref=name.lower(), name=name)


def _reader(
    file: io.TextIOWrapper, dates: Order | None, survey: int | None
) -> tuple[Source, Iterable[Item]]:
    if sheet := Sheet.find(file, linear_csv.is_header):
        # A spreadsheet that saved in another encoding has changed every accent, not one byte.
        file.seek(0)
        file.reconfigure(errors="strict")
        return linear_csv.SOURCE, linear_csv.LinearCsv(sheet, dates)
    records = JsonRecords(file)
    first = None
    for _, record in islice(records, RECORDS_TO_TELL_BY):
        if record and beads.looks_like(record):
            return Source("beads"), beads.Beads(records)
        if record and github.looks_like(record):
            reader = github.GitHub(records, survey)
            return Source("github", place=reader.repository), reader
        first = first or record
    raise BadInput(_what_is_wrong(file, first))


def _what_is_wrong(file: IO[str], first: Json | None) -> str:
    if first and (error := github.error_in(first)):
        return f"it holds {error}; fetch it again"
    if first and _lacks_only_a_number(first):
        return "its issues have no `number`; add `number` to the fields after --json"
    file.seek(0)
    if not file.read(1000).strip("[] \t\r\n"):
        return f"it holds no issues; {EXPECTED}"
    return f"it is not a kind of file that Muster reads; {EXPECTED}"


def _lacks_only_a_number(record: Json) -> bool:
    """The `id` that `gh` prints is GitHub's own, and says nothing of the issue's number."""
    is_keyless = not record.keys() & {"id", "identifier", "key", "number"}
    is_from_gh = str(record.get("id")).startswith(("I_", "MDU6SXNzdWU"))
    return is_from_gh or (is_keyless and bool(record.keys() & {"title", "body"}))


@contextmanager
def _opened(path: Path) -> Iterator[io.TextIOWrapper]:
    with ExitStack() as files:
        file: IO[bytes] = (
            sys.stdin.buffer if path == STDIN else files.enter_context(path.open("rb"))
        )
        if path == STDIN or not file.seekable():
            pipe, file = file, files.enter_context(TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        start = file.read(16)
        file.seek(0)
        for signature, advice in _SIGNATURES.items():
            if start.startswith(signature):
                raise BadInput(advice)
        # A stray byte is mended and reported, like any other character that cannot be stored.
        text = io.TextIOWrapper(file, json.detect_encoding(start), errors="surrogateescape")
        yield files.enter_context(text)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput as refusal:
        raise BadInput(f"cannot import {path}: {refusal}") from refusal
    except UnicodeError as error:
        raise BadInput(
            f"cannot import {path}: it is not UTF-8 text; in a spreadsheet, save it as CSV UTF-8"
        ) from error
    except IsADirectoryError as error:
        raise BadInput(
            f"cannot import {path}: it is a folder; name a file, such as .beads/issues.jsonl"
        ) from error
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}; check the path") from error
