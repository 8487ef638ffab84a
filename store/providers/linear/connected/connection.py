"""One call's way to Linear: the account, the snapshots, and the guard on cut-over records."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from store.backup import sides
from store.journal.host import Host
from store.model import times
from store.model.refusals import Refusal
from store.providers.linear import account, own_writes, webhooks
from store.providers.linear.client import Linear
from store.providers.linear.connected import workspace
from store.providers.linear.connected.snapshots import Snapshots
from store.providers.linear.connected.workspace import Directory
from store.providers.linear.errors import NotConnected
from store.providers.routing import items


class Connection:
    def __init__(self, host: Host) -> None:
        self.store, self.clock = host.tracker.db, host.tracker.clock
        with self.store.reading():
            connected = account.connected(self.store)
        if not connected:
            raise NotConnected(
                "this call is for Linear, which is not connected; run `muster linear connect`"
            )
        self.linear, self.has_mutated = Linear(self.store), False
        self.account = self.linear.identity()
        if self.account.workspace_id != connected.workspace_id:
            self.close()
            raise NotConnected(
                f"{account.KEY_VARIABLE} is a key to {self.account.workspace}, and the owner "
                f"connected {connected.workspace}; unset it, or run `muster linear connect`"
            )
        mark = f"{self.linear.url} {self.linear.fingerprint}"
        self.snapshots = Snapshots(
            host.folder / sides.FOLDER / "linear", self.store, mark, self.clock
        )

    def close(self) -> None:
        self.linear.close()

    def directory(self, *, afresh: bool = False) -> tuple[Directory, bool]:
        """The workspace's names, and whether they were fetched just now."""
        before = self.linear.requests
        fetch = partial(workspace.fetch_directory, self.linear)
        with self.snapshots.directory(fetch, afresh=afresh) as db:
            return workspace.read_directory(db), self.linear.requests > before

    def cut_over(self, texts: Iterable[str]) -> str | None:
        """Says which of the texts names a record that has left Linear, if one does."""
        with self.store.reading():
            found = items.first_cut_over(self.store, dict.fromkeys(texts))
        return found and f"`{found[0]}` belongs to {found[1].name}, which was cut over from Linear"

    @contextmanager
    def mutating(
        self, references: Iterable[str], subject_ids: Iterable[str], *, renames: bool
    ) -> Iterator[None]:
        """Every mutation goes out inside this. Listings end before it, and again after."""
        if named := self.cut_over(references):
            raise Refusal(
                f"{named}; it lives in the built-in tracker now, so use save_issue, save_comment "
                "and the other tools, with that project as `repo`",
                "cut_over",
            )
        self.has_mutated = True
        with self.store.writing():
            own_writes.note(self.store, subject_ids, times.now(self.clock))
            webhooks.count_change(self.store)
        try:
            yield
        finally:
            with self.store.writing():
                webhooks.count_change(self.store)
            if renames:
                self.snapshots.forget_directory()


def texts_in(value: object) -> Iterator[str]:
    """Every string in a JSON value."""
    pending = [value]
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case dict(fields):
                pending += fields.values()
            case list(entries):
                pending += entries
