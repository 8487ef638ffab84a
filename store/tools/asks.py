"""Asking the owner, and the owner's answers."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta

from store.db.database import Sql
from store.model.actors import OWNER
from store.model.records import Issue
from store.model.refusals import Refusal, unknown
from store.model.shape import Json, as_json
from store.model.workflow import Ask, ChoiceAnswer, Gate, Run, TextAnswer
from store.tools import delivery, lookup, mailbox, views
from store.tools.context import Tx
from store.tools.issue_views import current_bundle
from store.tools.paging import Paged
from store.tools.runs import dead_end, require_runner, run_blocked, run_of
from store.tools.tool import OWNERS, NotYet, Opt, Ref, Wait, Write, filled, forbid, require
from store.tools.transaction import require_store
from store.tools.wakes import chat_for


class PostIssueAsk(Write, kw_only=True):
    """Ask the owner for a decision, or for approval at a gate, which blocks the run until given.

    Then call wait_for_answer with the `requestId`.
    """

    issue_id: Ref
    purpose: Literal["decision", "gate"]
    body: Annotated[str, Meta(min_length=1, max_length=2000)]
    run_id: Opt[Ref] = UNSET
    gate: Opt[Gate] = UNSET

    def run(self, tx: Tx) -> Json:
        if self.purpose == "gate":
            require(self, "a gate", "runId", "gate")
        else:
            forbid(self, "in a decision", "gate")
        issue = lookup.issue(tx, self.issue_id)
        run = run_of(tx, issue, self.run_id) if self.run_id else None
        prompt = filled("body", self.body)
        event = mailbox.raise_ask(tx, issue, self.purpose, prompt, run, self.gate or None)
        if run:
            require_runner(tx, run)
        if run and self.gate:
            if run.status != "active":
                raise Refusal(f"run {run.id} is {run.status}; only an active run has gates")
            if reason := dead_end(tx, run):
                raise run_blocked(reason)
            run.pending_gates.append(event.id)
            tx.put(run)
        if self.purpose == "decision":
            issue.asking = True
            tx.save(issue)
        return as_json(event)


class WaitForAnswer(Wait, kw_only=True):
    """Wait for the owner to settle an ask. If its `status` is still pending, call again."""

    request_id: Ref

    def run(self, tx: Tx) -> Any:
        ask = lookup.by_id(tx, Ask, self.request_id)
        view = ask_view(tx, ask)
        return NotYet(view, self) if ask.status == "pending" else view


class InputList(Paged, kw_only=True):
    """List the owner's mailbox, newest first. By default it shows only what is pending."""

    roles = OWNERS

    status: Literal["pending", "submitted", "cancelled", "all"] = "pending"
    issue_id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        tests = [] if self.status == "all" else [Sql("status = ?", (self.status,))]
        if self.issue_id:
            tests.append(Sql("issue_id = ?", (lookup.issue(tx, self.issue_id).id,)))
        return self.page_newest_first(
            tx, "questions", Ask, tests, "created_at", lambda ask: ask_view(tx, ask)
        )


class InputAnswer(Write, kw_only=True):
    """Answer an ask. Only its first option verifies an issue or clears a gate; text never does."""

    roles = OWNERS
    stands_alone = True

    request_id: Ref
    answer: ChoiceAnswer | TextAnswer
    if_bundle: Opt[Ref | None] = UNSET
    expected_store_id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        require_store(tx, self.expected_store_id)
        ask = lookup.by_id(tx, Ask, self.request_id)
        words = _in_words(ask, self.answer)
        if ask.status != "pending":
            if ask.answer == self.answer:
                return ask_view(tx, ask)
            earlier = f"answered `{_in_words(ask, ask.answer)}`" if ask.answer else "withdrawn"
            raise Refusal(
                f"this ask was already {earlier}" + (f": {ask.reason}" * bool(ask.reason))
            )
        if ask.purpose != "verify":
            forbid(self, f"in the answer to a {ask.purpose}", "ifBundle")
        ask.status, ask.answer = "submitted", self.answer
        _resolve(tx, ask)
        agrees = self.answer == ChoiceAnswer(ask.options[0].option_id)
        issue = lookup.issue(tx, ask.issue_id)
        if ask.purpose == "verify":
            self._give_verdict(tx, issue, agrees, words)
        elif ask.purpose == "gate":
            _settle_gate(tx, issue, ask, agrees, words)
        if ask.purpose != "gate":
            tx.emit(issue, "result", body=words, **_links(ask))
        _stop_asking_if_settled(tx, issue)
        tx.wake(
            issue, {"type": "answer", "purpose": ask.purpose, "requestId": ask.id, "body": words}
        )
        return ask_view(tx, ask)

    def _give_verdict(self, tx: Tx, issue: Issue, works: bool, words: str) -> None:
        if works:
            bundle = current_bundle(tx, issue)
            seen = (bundle.id if bundle else None) if self.if_bundle is UNSET else self.if_bundle
            delivery.move(tx, issue, "owner-verified", seen_bundle=seen)
        else:
            delivery.move(tx, issue, "accepted", body=words, seen_bundle=self.if_bundle)
        tx.save(issue)


class InputCancel(Write, kw_only=True):
    """Dismiss an ask without answering. The issue stays where it is, and a gate stays shut."""

    roles = OWNERS
    stands_alone = True

    request_id: Ref
    expected_store_id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        require_store(tx, self.expected_store_id)
        ask = lookup.by_id(tx, Ask, self.request_id)
        if ask.status == "submitted":
            raise Refusal("this ask has been answered, so it cannot be cancelled")
        if ask.status == "pending":
            ask.status, ask.reason = "cancelled", "dismissed by the owner"
            _resolve(tx, ask)
            issue = lookup.issue(tx, ask.issue_id)
            if ask.purpose == "gate":
                _settle_gate(tx, issue, ask, False, ask.reason)
            elif ask.purpose == "decision":
                _stop_asking_if_settled(tx, issue)
        return ask_view(tx, ask)


def ask_view(tx: Tx, ask: Ask) -> Json:
    issue = tx.get(Issue, ask.issue_id)
    view = as_json(ask) | {"requestId": ask.id, "kind": "choice", "allowFreeform": True}
    view["conversationId"] = chat_for(tx, issue.project_id if issue else None)
    if issue:
        view["issue"] = {"tracker": "muster", **views.named(issue, "key"), "url": views.url(issue)}
    return view


def _resolve(tx: Tx, ask: Ask) -> None:
    """From here on the commit speaks as the owner, whichever of their devices sent it."""
    kind = "device" if tx.actor.type == "app" else "operator"
    ask.resolved_at, ask.resolved_by = tx.now, {"kind": kind, "id": tx.actor.id}
    tx.put(ask)
    tx.actor, tx.via = OWNER, "owner_ask"


def _stop_asking_if_settled(tx: Tx, issue: Issue) -> None:
    if issue.asking and all(ask.purpose != "decision" for ask in mailbox.pending(tx, issue.id)):
        issue.asking = False
        tx.save(issue)


def _settle_gate(tx: Tx, issue: Issue, ask: Ask, approved: bool, words: str) -> None:
    run = tx.get(Run, ask.origin_run_id)
    if approved and run and ask.event_id in run.pending_gates:
        run.pending_gates.remove(ask.event_id)
        tx.put(run)
    outcome = "approved" if approved else "refused"
    tx.emit(issue, "gate", from_="pending", to=outcome, body=words, gate=ask.gate, **_links(ask))


def _links(ask: Ask) -> Json:
    return {"request_id": ask.id, "run_id": ask.origin_run_id, "purpose": ask.purpose}


def _in_words(ask: Ask, answer: ChoiceAnswer | TextAnswer) -> str:
    if isinstance(answer, TextAnswer):
        if len(answer.text) > 4000:
            raise Refusal("an answer holds at most 4,000 characters; put the rest in a comment")
        return filled("answer", answer.text)
    labels = {option.option_id: option.label for option in ask.options}
    if answer.option_id not in labels:
        raise unknown("option", answer.option_id, hint=f"use {' or '.join(labels)}")
    return labels[answer.option_id]
