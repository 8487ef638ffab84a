"""Applies stored webhooks to each enabled copy, in order and exactly once.

A copy's cursor moves in the same transaction as its records, and only from where the worker found
it. So a crash repeats nothing, and of two services that prepare one event, one applies it.
"""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from store.evidence.blobs import blobs_of
from store.home import Home
from store.journal.tracker import Tracker
from store.model import times
from store.model.refusals import Refusal, Unavailable
from store.providers.linear import activity, errors, jobs, queries, scratch, uploads, webhooks
from store.providers.linear import mirror_events as events
from store.providers.linear.activity import Rules
from store.providers.linear.capture import Capture
from store.providers.linear.client import Linear
from store.providers.linear.importing import MIRROR, write_mapped
from store.providers.linear.mapping import Mapper
from store.providers.linear.mirror_events import Reference
from store.providers.linear.originals import Originals
from store.providers.linear.scratch import Copy, Report
from store.providers.linear.shapes import Statement
from store.providers.linear.webhooks import Kept

EVENTS_PER_TURN = 100
MAX_ISSUES = 5
MAX_REREADS = 20
"""For one event."""
RETRY_SECONDS = 30

_WITH = {"Issue": (*queries.LINKS, queries.COMMENTS), "Project": (queries.MILESTONES,)}


def work(live: Tracker, folder: Path) -> None:
    with live.db.reading():
        names = jobs.mirrors_behind(live.db, folder, times.now(live.clock))
    for name in names:
        cursor, obstacle = 0, None
        try:
            with ExitStack() as opened:
                cursor = Follower(live, scratch.home_of(folder, name), opened).catch_up()
        except Refusal as refusal:
            obstacle = refusal
        _note_progress(live, name, cursor, obstacle)


def _note_progress(live: Tracker, name: str, cursor: int, obstacle: Refusal | None) -> None:
    soon = times.shifted(times.now(live.clock), seconds=RETRY_SECONDS)
    with live.db.writing():
        mirror = jobs.mirrors(live.db)[name]
        mirror.cursor = max(mirror.cursor, cursor)
        mirror.retry_at = obstacle.extra.get("retryAt", soon) if obstacle else None
        mirror.waiting_for = str(obstacle) if obstacle else None
        jobs.save_mirror(live.db, name, mirror)


class Follower:
    def __init__(self, live: Tracker, home: Home, opened: ExitStack) -> None:
        self.live = live
        self.home = home
        self.tracker = opened.enter_context(Tracker(home.open_database(), live.clock))
        self.db = self.tracker.db
        self._opened = opened

    @cached_property
    def linear(self) -> Linear:
        return self._opened.enter_context(
            Linear(self.live.db, background=True, clock=self.live.clock)
        )

    def catch_up(self) -> int:
        """One turn's events. Returns the cursor. While Linear is out of reach, the rest wait."""
        for _ in range(EVENTS_PER_TURN):
            with self.db.reading():
                copy = scratch.require_copy(self.db, self.home.folder.name)
            with self.live.db.reading():
                enabled = jobs.mirrors(self.live.db)[self.home.folder.name].enabled
                found = webhooks.kept(self.live.db, "seq > ? ORDER BY seq LIMIT 1", copy.cursor)
                rules = activity.saved_rules(self.live.db)
            if not (found and enabled):
                break
            self._follow(found[0], copy, rules)
        return copy.cursor

    def _follow(self, event: Kept, copy: Copy, rules: Rules) -> None:
        report = Report(
            at=times.now(self.live.clock),
            event_id=event.id,
            event=f"{event.hook.type} {event.hook.action}",
            outcome="repaired",
        )
        try:
            with self.db.reading():
                statements = events.statements_of(event.hook, copy, Originals(self.db))
            statements = self._repaired(event, statements, copy, report)
            self._fetch_uploads(statements, report)
            self._commit(event, copy, rules, statements, report)
        except Unavailable:
            raise
        except Refusal as refusal:
            report.outcome, report.detail = "failed", refusal.detail
            self._commit(event, copy, rules, [], report)

    def _repaired(
        self, event: Kept, statements: list[Statement], copy: Copy, report: Report
    ) -> list[Statement]:
        """The statements, with fresh reads of whatever they name and the copy lacks."""
        hook, asked = event.hook, list[Reference]()
        if not statements or statements[-1].fields["removedAt"]:
            return statements
        with self.db.reading():
            # Milestones have no events of their own.
            stale = hook.type == "Project" or events.has_moved_in(hook, Originals(self.db))
        wanted = [(hook.type, statements[-1].id)] if stale else []
        while True:
            with self.db.reading():
                wanted = wanted or events.lacking(statements, Originals(self.db))
            if not wanted:
                return statements
            # An issue first: if it is another project's, nothing else need be read.
            kind, record_id = reference = min(wanted, key=lambda each: each[0] != "Issue")
            asked.append(reference)
            report.references.append(f"{kind} {record_id}")
            try:
                _require_allowed(asked)
                fresh = self._read(kind, record_id, report)
            except errors.LinearError as error:
                is_subject = kind in ("Issue", "ProjectUpdate")
                is_gone = isinstance(error, errors.NotFound) and is_subject
                report.outcome, report.detail = "gone" if is_gone else "unrepaired", error.detail
                return [] if is_subject and kind != hook.type else statements
            if _is_elsewhere(fresh[0], copy):
                report.outcome = "outside"
                return []
            statements, wanted = [*fresh, *statements], []

    def _read(self, kind: str, record_id: str, report: Report) -> list[Statement]:
        capture, before = Capture(self.linear), self.linear.requests
        try:
            capture.one(kind, record_id, *_WITH.get(kind, ()))
        finally:
            report.requests += self.linear.requests - before
        return capture.statements

    def _fetch_uploads(self, statements: list[Statement], report: Report) -> None:
        if urls := uploads.linked_in(statements):
            try:
                uploads.fetch(self.linear, self.db, blobs_of(self.db, self.home.folder), urls)
            except errors.NotConnected as error:
                report.outcome, report.detail = "unrepaired", error.detail

    def _commit(
        self, event: Kept, found: Copy, rules: Rules, statements: list[Statement], report: Report
    ) -> None:
        hook = event.hook
        with self.tracker.writing() as journal:
            copy = scratch.require_copy(self.db, self.home.folder.name)
            if copy.cursor != found.cursor:
                return
            originals = Originals(self.db)
            if statements:
                nodes = originals.take(statements)
                mapper = Mapper(originals, copy, rules, hook.actor.id if hook.actor else None)
                mapper.add(nodes)
                if hook.type == "User":
                    mapper.need(type(nodes[-1]), nodes[-1].id)
                write_mapped(journal, MIRROR, mapper)
            elif report.outcome != "failed" and (
                gone := events.early_removal(hook, copy, originals)
            ):
                originals.bury(gone)
            _note_whereabouts(event, copy, originals, report)
            copy.cursor = event.seq
            copy.applied += bool(statements)
            copy.ignored += not statements and report.outcome != "failed"
            copy.problems += report.outcome in ("failed", "unrepaired")
            if report.detail or (report.references and hook.type != "Project"):
                copy.reports.append(report)
            scratch.save(self.db, copy)


def _require_allowed(asked: list[Reference]) -> None:
    if asked[-1][0] == "Team":
        raise errors.LinearError("the project now has a second team, which a copy cannot hold")
    if len(asked) > MAX_REREADS or sum(kind == "Issue" for kind, _ in asked) > MAX_ISSUES:
        raise errors.LinearError("the event names more unknown records than one repair reads")


def _is_elsewhere(statement: Statement, copy: Copy) -> bool:
    in_a_project = statement.kind in ("Issue", "ProjectUpdate")
    return in_a_project and statement.fields["projectId"] != copy.project_id


def _note_whereabouts(event: Kept, copy: Copy, originals: Originals, report: Report) -> None:
    hook = event.hook
    if hook.type == "Issue" and (issue_id := hook.named("id")):
        originals.note(events.OUTSIDE, issue_id, hook.named("projectId") != copy.project_id)
    elif report.outcome == "outside" and (issue_id := hook.named("issueId")):
        originals.note(events.OUTSIDE, issue_id, True)
