"""Sends Linear what a rule changed, and answers with what Linear made of it."""

from collections.abc import Iterator
from typing import Any

from msgspec import UNSET

from store.db.records import Records
from store.model.records import Authored, Comment, Issue, Label, Project
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers import references
from store.providers.linear.connected import mutations, planning
from store.providers.linear.connected.connection import Connection, texts_in
from store.providers.linear.connected.mutations import Mutation
from store.providers.linear.connected.workspace import Workspace
from store.providers.standin.rules import StandIn, as_it_was
from store.tools import cycle_rules
from store.tools.comments import DeleteComment
from store.tools.issue_writes import SaveIssue
from store.tools.tool import Write

_KEPT = (*references.RELATIONS, "duplicate_of", "links", "outside")
"""What the reply to an issue's own mutation does not state."""


def write(
    connection: Connection, workspace: Workspace, tx: StandIn, tool: Write
) -> Authored | None:
    """Returns the record that was saved."""
    cycle = tool.given().get("cycle", UNSET)
    if isinstance(tool, SaveIssue) and cycle is not UNSET:
        cycle_rules.require_planner(tx)
        tool.cycle = UNSET  # The rule knows only Muster's cycles, which belong to projects.
    saved_id = tx.run(tool)["id"]
    change = next(change for change in tx.changes.values() if change.record.id == saved_id)
    before, after = as_it_was(change), change.record
    if isinstance(tool, DeleteComment):
        planned = [Mutation("Comment", "Delete", saved_id)]
    elif isinstance(tool, SaveIssue):
        planned = mutations.of_issue(workspace, tx, before, after)
        if before is None and not tool.state:
            del planned[0].input["stateId"]  # The team says where its new issues start.
        if cycle is not UNSET:
            planned[0].input["cycleId"] = (
                cycle and planning.cycle(workspace, after.team_id, cycle).id
            )
    else:
        planned = [mutations.of_record(before, after)]
    named = [*_named_in(planned), *_surroundings(tx, before), *_surroundings(tx, after)]
    subjects = [mutation.id for mutation in planned]
    with connection.mutating(named, subjects, renames=isinstance(after, Label | Project)):
        node = _send(connection, planned, after)
    return None if isinstance(tool, DeleteComment) else _as_saved(workspace, after, node)


def _send(connection: Connection, planned: list[Mutation], subject: Any) -> Json:
    """Returns the reply to the first, which is the record's own."""
    node: Json = {}
    sent = 0
    for mutation in planned:
        if mutation.verb == "Update" and not mutation.input:
            continue
        try:
            reply = mutation.send(connection.linear)
        except Refusal as refusal:
            if not sent:
                raise
            key = node.get("identifier") or subject.identifier
            raise Refusal(
                f"{key} was saved, but not all of its relations and links: {refusal}; read it, "
                f"and send the rest as an update of {key}",
                "partly_applied",
                identifier=key,
            ) from None
        node, sent = reply if mutation is planned[0] else node, sent + 1
    return node


def _as_saved(workspace: Workspace, predicted: Authored, node: Json) -> Authored:
    if not node:
        return predicted
    workspace.is_fresh = True  # It is too late to start again.
    saved = workspace.put(type(predicted), [node])[0]
    kept = _KEPT if isinstance(saved, Issue) else ("links",) * isinstance(saved, Project)
    for field in kept:
        setattr(saved, field, getattr(predicted, field))
    Records(workspace.db).put(saved)
    return saved


def _named_in(planned: list[Mutation]) -> Iterator[str]:
    for mutation in planned:
        yield mutation.id
        yield from texts_in([v for name, v in mutation.input.items() if name.endswith("Id")])


def _surroundings(tx: StandIn, record: Authored | None) -> Iterator[str]:
    """A record made in Linear after the cutover is still its project's."""
    issue = tx.get(Issue, record.issue_id) if isinstance(record, Comment) else None
    for each in (record, issue):
        yield from filter(None, (getattr(each, name, None) for name in ("project_id", "issue_id")))
