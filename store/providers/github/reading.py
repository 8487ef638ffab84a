"""Keeps the side's copy of a repository's issues current, at the least cost in requests.

One conditional request for the issues changed last tells whether anything is new. A deletion or a
transfer changes no issue, so now and then every page is asked for too, each with its own ETag.
"""

import re
from collections.abc import Iterator, Sequence

import msgspec

from store.db.records import Records
from store.model import times
from store.model.ids import derived_id
from store.model.records import Issue, Label
from store.model.refusals import Refusal
from store.providers.github import issues
from store.providers.github.client import Client, Missing, Reply
from store.providers.github.issues import RemoteIssue, RemoteLabel
from store.providers.standin.side import Side

PAGE = 100
MOST_PAGES = 500
SWEEP_SECONDS = 600

LATEST = f"/issues?state=all&sort=updated&direction=desc&per_page={PAGE}"
# In this order neither an edit nor a new issue moves a row to a page already read.
EVERY = f"/issues?state=all&sort=created&direction=asc&per_page={PAGE}"


class Progress(msgspec.Struct):
    etag: str = ""
    newest: str = ""
    """Every change before this time has been taken in."""
    swept_at: float = 0
    labels_etag: str = ""


class KnownPage(msgspec.Struct):
    etag: str = ""
    next_page: str | None = None
    keys: list[str] = []


class Reader:
    def __init__(self, client: Client, side: Side, clock: times.Clock) -> None:
        self.client, self.side, self.clock = client, side, clock

    def catch_up(self, *, thoroughly: bool) -> None:
        with self.side.db.reading():
            before = self.side.recall("progress", Progress, Progress())
        progress = msgspec.structs.replace(before)
        relabelled = self._read_labels(progress)
        self._read_latest(progress)
        is_due = thoroughly and not 0 <= self.clock() - progress.swept_at < SWEEP_SECONDS
        if is_due or relabelled or not progress.swept_at:
            self._sweep()
            progress.swept_at = self.clock()
        if progress != before:
            with self.side.db.writing():
                self.side.remember("progress", progress)

    def fetch(self, key: str) -> RemoteIssue | None:
        """One issue as it is now. None for a pull request, and for an issue that has gone."""
        if not re.fullmatch(r"#[0-9]{1,12}", key):
            return None
        try:
            issue = self.client.get(f"/issues/{key[1:]}").read(RemoteIssue)
        except Missing:
            return None
        return None if issue.pull_request is not None else issue

    def take_in(self, found: Sequence[RemoteIssue]) -> None:
        """Under the side's lock. A listing that lags never undoes what a write just read back."""
        items = [issues.item_of(issue) for issue in found if issue.pull_request is None]
        held = Records(self.side.db).find_many(Issue, [self.side.id_of(i.key) for i in items])
        versions = {each.identifier: each.source["updatedAt"] for each in held if each.source}
        self.side.absorb([i for i in items if i.updated_at >= versions.get(i.key, "")])

    def _read_latest(self, progress: Progress) -> None:
        known = progress.newest
        for number, reply in enumerate(self._pages(LATEST, progress.etag)):
            if reply.content is None:
                return
            found = reply.read(list[RemoteIssue])
            stamps = [times.stamp(issue.updated_at) for issue in found]
            with self.side.db.writing():
                self.take_in([i for i, at in zip(found, stamps, strict=True) if at >= known])
            if number == 0:
                progress.etag, progress.newest = reply.etag, max(stamps, default=known)
            if not progress.swept_at or min(stamps, default="") < known:
                return

    def _sweep(self) -> None:
        """Each page is saved as it comes, so a sweep that a rate limit cuts short is not wasted."""
        with self.side.db.reading():
            unseen = self.side.keys()
        place: str | None = EVERY
        for _ in range(MOST_PAGES):
            if place is None:
                break
            page = self._sweep_page(place)
            unseen.difference_update(page.keys)
            place = page.next_page
        if place:
            raise self._too_many()
        # A deletion during the sweep moves rows between pages, so absence alone proves nothing.
        gone = [key for key in unseen if not self.fetch(key)]
        with self.side.db.writing():
            self.side.retire(gone)

    def _sweep_page(self, place: str) -> KnownPage:
        with self.side.db.reading():
            page = self.side.recall(f"page {place}", KnownPage, KnownPage())
        # A full last page looks the same when another has come after it.
        may_have_grown = len(page.keys) == PAGE and not page.next_page
        reply = self.client.get(place, "" if may_have_grown else page.etag)
        if reply.content is not None:
            found = reply.read(list[RemoteIssue])
            page = KnownPage(reply.etag, reply.next_page, [issue.key for issue in found])
            with self.side.db.writing():
                self.take_in(found)
                self.side.remember(f"page {place}", page)
        return page

    def _read_labels(self, progress: Progress) -> bool:
        """Whether a label lost its name: that changes issues without dating them."""
        replies = list(self._pages(f"/labels?per_page={PAGE}", progress.labels_etag))
        if replies[0].content is None:
            return False
        found = [label for reply in replies for label in reply.read(list[RemoteLabel])]
        # One page's ETag says nothing of the pages after it.
        progress.labels_etag = replies[0].etag if len(found) < PAGE else ""
        with self.side.db.writing():
            return self._keep_labels([each for each in found if not issues.is_reserved(each.name)])

    def _keep_labels(self, found: list[RemoteLabel]) -> bool:
        records, now = Records(self.side.db), times.now(self.clock)
        held = {label.name: label for label in records.find(Label)}
        for remote in found:
            new_id = derived_id(self.side.team_id, "label", str(remote.id), remote.name)
            label = held.pop(remote.name, None) or Label(
                id=new_id, name=remote.name, created_at=now, updated_at=now
            )
            label.color, label.description = f"#{remote.color or '808080'}", remote.description
            records.put(label)
        for label in held.values():
            records.delete(label)
        return bool(held)

    def _pages(self, first: str, etag: str) -> Iterator[Reply]:
        reply = self.client.get(first, etag)
        for _ in range(MOST_PAGES):
            yield reply
            if reply.content is None or not reply.next_page:
                return
            reply = self.client.get(reply.next_page)
        raise self._too_many()

    def _too_many(self) -> Refusal:
        return Refusal(
            f"{self.client.repo} has over {MOST_PAGES * PAGE:,} issues and pull requests, which is "
            "more than Muster reads from GitHub; import them into the built-in tracker"
        )
