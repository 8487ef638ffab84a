"""Copies one Linear project into a scratch store: all of it is read, then all of it is written."""

from pathlib import Path

from store.db import ledger
from store.db.database import Database
from store.evidence.blobs import blobs_of
from store.evidence.records import About, add_record
from store.journal.commit import Journal, Request
from store.journal.tracker import Tracker
from store.model import times
from store.model.actors import LEAD, Caller
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers.imports.batch import Batch
from store.providers.imports.importer import write_batch
from store.providers.imports.incoming import Source
from store.providers.imports.report import Report
from store.providers.linear import activity, scratch, shapes, uploads, webhooks
from store.providers.linear.activity import Rules
from store.providers.linear.capture import Capture
from store.providers.linear.client import Linear
from store.providers.linear.history import Historian
from store.providers.linear.mapping import Mapper
from store.providers.linear.originals import Originals
from store.providers.linear.scratch import Copy
from store.providers.progress import Progress, silent
from store.tools.context import Tx

IMPORT = Source("linear", "import_linear", "linear_import", mirrors=True, narrates="nothing")
MIRROR = Source("linear", "mirror_linear", "linear_mirror", mirrors=True, narrates="everything")
COPIER = Caller.of(LEAD)
SAMPLE = 5


def import_project(
    live: Tracker, folder: Path, project_id: str, name: str, progress: Progress = silent
) -> Json:
    """`live` lends its key, its budget and its settings. None of its records is touched."""
    home = scratch.home_of(folder, name)
    with live.db.reading():
        rules = activity.saved_rules(live.db)
        cursor = webhooks.last_seq(live.db)
    with Linear(live.db, background=True, clock=live.clock) as linear:
        capture = Capture(linear, progress)
        copy = _describe(linear, *capture.project(project_id), cursor, times.now(live.clock))
        if home.store.exists():
            with home.open_tracker() as tracker, tracker.db.reading():
                _continuing(tracker.db, copy, name)
        capture.contents(copy.project_id, copy.team_id)
        with Tracker(home.open_database(), live.clock) as tracker:
            _make_read_only(tracker.db)
            blobs, urls = blobs_of(tracker.db, home.folder), uploads.linked_in(capture.statements)
            skipped = uploads.fetch(linear, tracker.db, blobs, urls, progress)
            report = _write(tracker, capture, copy, rules, name, progress)
    for url, reason in skipped.items():
        report.note(url, f"a file was not copied: {reason}")
    elsewhere = (each for each in capture.statements if each.kind == "Attachment")
    for url in (each.fields["url"] for each in elsewhere):
        if not uploads.LINK.match(url):
            report.note(url, "an attachment outside Linear was kept as a link")
    keys = [each.fields["identifier"] for each in capture.statements if each.kind == "Issue"]
    return report.as_json() | {
        "scratch": home.folder.name,
        "project": {"id": copy.project_id, "name": copy.project, "team": copy.team},
        "uploads": {"copied": len(urls) - len(skipped), "skipped": len(skipped)},
        "requests": linear.requests,
        "complexity": linear.points,
        "sample": keys[-SAMPLE:],
        "ownerNamed": bool(rules.owner_ids or rules.owner_emails),
    }


def write_mapped(
    journal: Journal, source: Source, mapper: Mapper, progress: Progress = silent
) -> Report:
    def add_evidence(tx: Tx) -> None:
        for (_, issue_id), upload in mapper.evidence.items():
            issue = mapper.originals.get(shapes.Issue, issue_id)
            about = About(
                file_name=upload.name,
                content_type=upload.content_type,
                issue_key=issue.identifier if issue else None,
            )
            add_record(tx, upload.blob, about)

    with Batch(mapper.items) as batch:
        write_batch(journal, COPIER, source, batch, progress=progress)
    journal.apply(COPIER, Request(source.tool, mirrors=True, quiet_if_idle=True), add_evidence)
    return batch.report


def _write(
    tracker: Tracker,
    capture: Capture,
    copy: Copy,
    rules: Rules,
    name: str,
    progress: Progress,
) -> Report:
    with tracker.writing() as journal:
        scratch.save(tracker.db, _continuing(tracker.db, copy, name))
        originals = Originals(tracker.db)
        mapper = Mapper(originals, copy, rules)
        mapper.add(originals.take(capture.statements))
        historian = Historian(mapper, IMPORT, MIRROR.via)
        for issue_id, entries in capture.histories.items():
            historian.add(issue_id, entries)
        return write_mapped(journal, IMPORT, mapper, progress)


def _describe(linear: Linear, project: Json, team: Json, cursor: int, now: str) -> Copy:
    me = linear.identity()
    return Copy(
        project_id=project["id"],
        project=project["name"],
        project_slug=project["slugId"],
        team_id=team["id"],
        team=team["key"],
        team_name=team["name"],
        workspace_id=me.workspace_id,
        workspace=me.workspace,
        app_id=me.user_id if me.is_app else None,
        app_name=me.name if me.is_app else None,
        imported_at=now,
        cursor=cursor,
    )


def _continuing(db: Database, copy: Copy, name: str) -> Copy:
    """The copy, with what the mirror has counted so far, if this store may take it."""
    earlier = scratch.copy_in(db)
    if earlier is None:
        if ledger.read_head(db).sync_id:
            raise Refusal(f"`{name}` holds records that are not from Linear; use another name")
        return copy
    scratch.require_unspent(earlier, name)
    if (earlier.project_id, earlier.workspace_id) != (copy.project_id, copy.workspace_id):
        raise Refusal(f"`{name}` is a copy of {earlier.project}; use another scratch name")
    # The cursor stays: only events tell of removals. Problems from before this read are mended.
    copy.cursor, copy.applied, copy.ignored = earlier.cursor, earlier.applied, earlier.ignored
    copy.reports = earlier.reports
    copy.problems = sum(
        each.outcome in ("failed", "unrepaired") and each.at > copy.imported_at
        for each in earlier.reports
    )
    return copy


def _make_read_only(db: Database) -> None:
    with db.writing():
        head = ledger.read_head(db)
        if not head.mirror:
            head.mirror = True
            ledger.write_head(db, head)
