"""`muster import`: another tracker's file, brought into this store."""

import gc
from contextlib import nullcontext
from pathlib import Path

import click

from app.cli import printing
from app.cli.options import examples, with_session
from app.cli.progress import showing_progress
from app.cli.session import Session
from store.db.sqlite import Sqlite
from store.journal.tracker import Tracker
from store.model.refusals import Refusal
from store.model.shape import Json
lazy from store.providers import whereabouts
lazy from store.providers.dates import Order
lazy from store.providers.imports.files import import_file

FORMATS = {"beads": "Beads", "linear": "Linear", "github": "GitHub"}
FATES = ("created", "updated", "unchanged", "skipped")
PLURALS = {"user": "people", "issue_status": "statuses"}
EXAMPLES_SHOWN = 3
NOTES_SHOWN = 20


@click.command(
    "import",
    epilog=examples(
        "muster import .beads/issues.jsonl --dry-run",
        "muster import linear-export.csv",
        "gh issue list --state all --limit 10000 --json number,title,body,state | muster import -",
    ),
)
@click.argument("file", type=click.Path(readable=False, allow_dash=True, path_type=Path))
@click.option("--project", metavar="NAME", help="Put issues that have no project in this one.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option(
    "--dates",
    type=click.Choice(["dmy", "mdy"]),
    help="The order in dates like 01/02/2025, if the file does not show it.",
)
@with_session
def import_(
    session: Session, file: Path, project: str | None, dry_run: bool, dates: Order | None
) -> None:
    """Bring in issues from a Beads, Linear or GitHub file.

    The format is told from the content. Run it again to take what has changed there: nothing
    is doubled, and what you have edited here stays.
    """
    if session.service:
        raise Refusal(
            "an import writes to the store itself, and this is a client of a service; copy the "
            "file to the service's machine and run `muster import` there, without MUSTER_URL"
        )
    gc.set_threshold(500_000)  # Or it walks every key of a large file many times over.
    session.if_interrupted = "all of it was imported or none; it is safe to run again"
    has_store = session.home.database_url or session.home.store.exists()
    store = nullcontext(session.tracker) if has_store or not dry_run else Tracker(Sqlite(None))
    with store as tracker, showing_progress(session) as progress:
        # A built-in repository lists only its own project, so that is where its imports go.
        here = whereabouts.of_folder(tracker.db, Path.cwd())
        project = project or (here.tracker_project_id if here.backend == "builtin" else None)
        result = import_file(
            tracker,
            session.caller,
            file,
            project=project,
            dates=dates,
            dry_run=dry_run,
            progress=progress,
        )
    session.show(result, _outcome)
    if here.backend not in ("builtin", None):
        session.note(
            f"An import goes to the built-in tracker, but this folder uses {here.place}. "
            "List the issues from another folder, or run `muster backend set builtin`."
        )


def summary(result: Json) -> str:
    """The counts for each kind of record, and what could not be kept."""
    kinds = sorted(result["records"].items(), key=lambda pair: pair[0] not in ("issue", "comment"))
    rows = [
        [PLURALS.get(model, model.replace("_", " ") + "s"), *(f"{counts[f]:,}" for f in FATES)]
        for model, counts in kinds
    ]
    notes = result["notes"]
    return printing.sections(
        printing.table(["", *FATES], rows) if rows else None,
        _notes("Skipped", [note for note in notes if "skipped" in note]),
        _notes("Notes", [note for note in notes if "skipped" not in note]),
    )


def _outcome(result: Json) -> str:
    source = FORMATS[result["format"]]
    issues = printing.counted(result["created"] + result["updated"], "issue")
    if result["dryRun"]:
        headline = f"Would import {issues} from {source}. Nothing was changed."
    elif any(each["created"] or each["updated"] for each in result["records"].values()):
        headline = f"Imported {issues} from {source}."
    else:
        headline = f"Nothing new from {source}."
    return printing.sections(printing.paint(headline, "strong"), summary(result))


def _notes(heading: str, notes: list[Json]) -> str | None:
    if not notes:
        return None
    notes = sorted(notes, key=lambda note: -note["count"])
    room = len(f"{notes[0]['count']:,}")
    lines = [printing.paint(heading, "strong")]
    for note in notes[:NOTES_SHOWN]:
        shown = note["examples"][:EXAMPLES_SHOWN] + ["…"] * (note["count"] > EXAMPLES_SHOWN)
        lines.append(f"  {note['count']:>{room},}  {printing.line(note['reason'])}")
        where = printing.clipped(" " * (room + 4) + printing.line(", ".join(shown)))
        lines.append(printing.paint(where, "muted"))
    if len(notes) > NOTES_SHOWN:
        lines.append(f"  and {len(notes) - NOTES_SHOWN:,} other reasons, which --json lists")
    return "\n".join(lines)
