"""Everyday commands on a connected home: read the pool, queue edits, and try one quick sync."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from app.cli import binding
from app.cli.printing import counted, relative
from app.cli.session import agent_variable
from store.home import Home
from store.model.records import Comment, Issue, Label, Project
from store.model.refusals import Forbidden, Refusal, Unauthenticated, Unavailable
from store.model.shape import Json, as_json
from store.model.workflow import Ask
from store.service import mcp_schema
from store.service.desk import MODULES
from store.tools import asks, catalog, comments, issue_views, projects, views
from store.tools.context import Tx
from store.tools.tool import OWNERS
from syncclient import connection
from syncclient.entry import Entry
from syncclient.replica import Replica
from syncclient.syncing import sync_once
from syncclient.transport import Transport
lazy from app import outbox_words

QUICK_SECONDS = 2.0

OWN_TOKEN = "give it MUSTER_URL and a MUSTER_TOKEN of its own, from `muster token create`"


class Connected:
    def __init__(self, home: Home, named: str | None, note: Callable[[str], None]) -> None:
        endpoint = connection.load(home)
        assert endpoint, "the session has seen the file"
        if named and named.lower() != "owner":
            raise Forbidden(
                f"this home is connected to {endpoint.url}, and {named} cannot borrow its token; "
                + OWN_TOKEN
            )
        self.transport = Transport(endpoint)
        self.replica = Replica(home.client)
        self._note = note

    def close(self) -> None:
        self.transport.close()
        self.replica.close()

    def admit(self, tool: str, *, as_owner: bool) -> None:
        """An agent in the owner's shell may look, but what it wrote would pass for the owner's."""
        identity = self.replica.state().identity
        if not (variable := agent_variable()) or (identity and identity.role not in OWNERS):
            return
        if as_owner or not mcp_schema.is_read_only(catalog.find(tool, MODULES)):
            raise Forbidden(
                f"this home's token speaks for the owner, and {variable} marks a coding agent's "
                f"shell; {OWN_TOKEN}"
            )

    def scoped(self, tool: str, arguments: Any) -> Any:
        return binding.scoped(self.replica, tool, arguments)

    def read(self, tool: str, arguments: Json) -> Any:
        caveats = self._caveats
        result = self.replica.call(tool, self.scoped(tool, arguments))
        if not isinstance(result, dict):
            return result
        return result | caveats | binding.warnings(self.replica, tool, arguments, result)

    def edit(self, tool: str, arguments: Json) -> Json:
        if not self.replica.status().is_loaded and (fault := self._sync()):
            raise fault
        entry = self.replica.edit(tool, self.scoped(tool, arguments))
        fault = self._sync()
        entry = self.replica.entry(entry.seq)
        if entry.state in ("refused", "held"):
            raise self._refusal(entry)
        if fault:
            self._note(f"Not synced: {fault}")
        with self.replica.reading() as tx:
            result = _result(tx, entry)
        return result | ({"queued": True} if entry.state in ("queued", "sent") else {})

    @cached_property
    def _caveats(self) -> Json:
        """Catch up once a command, and say what the pool may be missing."""
        fault, status = self._sync(), self.replica.status()
        if fault and not status.is_loaded:
            raise fault
        caveats: Json = {}
        if fault:
            caveats |= {"offline": True, "syncedAt": status.synced_at}
            age = f"as of {relative(status.synced_at)}" if status.synced_at else "this home's copy"
            queued = counted(status.pending, "edit")
            self._note(f"Not synced: {fault}\nThis is {age}, with {queued} queued.")
        if status.is_partial:
            caveats["partial"] = True
            self._note("This home holds only some projects.")
        return caveats

    def _sync(self) -> Refusal | None:
        patience, self.transport.timeout = self.transport.timeout, QUICK_SECONDS
        try:
            sync_once(self.replica, self.transport)
        except (Unavailable, Unauthenticated, Forbidden) as fault:
            return fault
        finally:
            self.transport.timeout = patience
        return None

    def _refusal(self, entry: Entry) -> Refusal:
        """A slip that was refused on the spot is dropped. A conflict waits for a decision."""
        with self.replica.reading() as tx:
            detail = outbox_words.why(tx, entry)
        extra = {"conflicts": entry.conflicts} if entry.conflicts else {}
        if entry.state == "refused" and not entry.conflicts:
            self.replica.discard(entry.seq)
        else:
            detail += f" (it is kept as edit {entry.seq}; see `muster outbox`)"
        refusal = Refusal(detail, entry.reason, **extra)
        refusal.of_write = True
        return refusal


def _result(tx: Tx, entry: Entry) -> Json:
    """What the store would have answered, from the record as the pool now shows it."""
    if issue := tx.get(Issue, entry.record_id):
        return issue_views.add_relations(tx, issue, issue_views.full(tx, issue))
    if comment := tx.get(Comment, entry.record_id):
        about = tx.get(Issue, comment.issue_id)
        return comments.comment_view(tx, comment) | ({"issue": views.named(about)} if about else {})
    if project := tx.get(Project, entry.record_id):
        return projects.project_view(tx, project, members=False)
    if ask := tx.get(Ask, entry.record_id):
        return asks.ask_view(tx, ask)
    if label := tx.get(Label, entry.record_id):
        return as_json(label)
    # It names something that the pool lacks, so all that is known of it is what was asked.
    named = entry.arguments.get("id", "NEW")
    return {"name": named} | entry.arguments | {"id": entry.record_id, "identifier": named}
