"""Reporting on an issue, and reading its history."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta

from store.model.records import STAGES, Issue, Stage
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.model.workflow import Event
from store.tools import delivery, issue_views, lookup, proof, views
from store.tools.comments import EXCERPT_CHARS
from store.tools.context import Tx
from store.tools.tool import Limit, Note, Opt, Ref, Tool, Write

FLAGS = {"blocked": "blocked", "ask": "asking", "error": "errored"}
"""The report that raises each flag. Any other report lowers them all."""


class PostIssueEvent(Write, kw_only=True):
    """Report on an issue. `ack` accepts it; `stage: landed` asks the owner to check it."""

    issue_id: Ref
    type: Literal["ack", "plan", "action", "blocked", "ask", "result", "error"]
    body: Opt[Note] = UNSET
    stage: Opt[Stage] = UNSET
    if_bundle: Opt[Ref | None] = UNSET

    def run(self, tx: Tx) -> Json:
        issue = lookup.issue(tx, self.issue_id)
        tx.emit(issue, self.type, body=self.body or None)
        if self.type in FLAGS:
            setattr(issue, FLAGS[self.type], True)
        else:
            issue.blocked = issue.asking = issue.errored = False
        if stage := self._stage_reached(issue):
            delivery.move(tx, issue, stage, body=self.body or None, seen_bundle=self.if_bundle)
        else:
            proof.require_seen(tx, issue, self.if_bundle)
        tx.me()
        tx.save(issue)
        return issue_views.full(tx, issue)

    def _stage_reached(self, issue: Issue) -> Stage | None:
        current = delivery.stage_of(issue)
        if self.stage and issue.status_type in ("canceled", "duplicate"):
            raise Refusal(f"{issue.identifier} is {issue.status_type}; reopen it with save_issue")
        if self.stage:
            return self.stage if self.stage != issue.stage else None
        not_begun = current == "reported" or issue.status_type != "started"
        if self.type == "ack" and issue.is_open and not_begun and current in STAGES[:2]:
            return "accepted"
        return None


class ListIssueEvents(Tool, kw_only=True):
    """Read one issue's history, or everyone's, oldest first. Pass `cursor` as `after` to go on."""

    issue_id: Opt[Ref] = UNSET
    after: Annotated[str, Meta(pattern="^[0-9]{1,15}$")] = "0"
    limit: Limit = 100
    full_text: bool = False

    def run(self, tx: Tx) -> Json:
        where, params = "seq > ? ORDER BY seq LIMIT ?", (int(self.after), self.limit + 1)
        if self.issue_id:
            issue = lookup.issue(tx, self.issue_id)
            found = tx.find(Event, f"issue_id = ? AND {where}", issue.id, *params)
        else:
            found = tx.find(Event, where, *params)
        shown = found[: self.limit]
        return {
            "events": [self._view(event) for event in shown],
            "cursor": str(shown[-1].seq) if shown else self.after,
            "hasNextPage": len(found) > self.limit,
        }

    def _view(self, event: Event) -> Json:
        """An edit holds the whole text that it replaced, which few readers want."""
        view = as_json(event)
        if event.type == "edit" and not self.full_text:
            views.cut(view, "body", "`fullText` gives every character", most=EXCERPT_CHARS)
        return view
