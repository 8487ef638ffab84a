"""One member of the cast, and the tool calls behind each thing that they do."""

import re
from typing import Any

from app.demo.story import Script, Story, evidence_of
from store.evidence.blobs import blobs_of
from store.evidence.records import About, reference_to, store_evidence
from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import Caller, worker
from store.model.shape import Json, as_json

LEASE_MINUTES = 180
DOLLARS_PER_TOKEN = 9e-6


class Player:
    def __init__(self, name: str, home: Home, tracker: Tracker, story: Story) -> None:
        model = story.cast.models.get(name)
        self.name = name
        self.caller = Caller.of(worker(name, model)) if model else Caller.named(name)
        self._blobs = blobs_of(tracker.db, home.folder)
        self._tracker = tracker
        self._story = story

    def call(self, tool: str, **arguments: object) -> Any:
        return self._tracker.call(self.caller, tool, arguments)

    def script(self, key: str) -> Script:
        return self._story.script_for(self.call("get_issue", id=key)["title"])

    def own_run(self, key: str) -> Json:
        runs = self.call("list_runs", issueId=key)["runs"]
        run: Json = next(run for run in runs if run["actor"]["id"] == self.name)
        return run

    def steps_left(self, key: str) -> tuple[str, ...]:
        began = self.own_run(key)["startedAt"]
        events = self.call("list_issue_events", issueId=key, limit=250)["events"]
        taken = sum(event["type"] == "action" and event["at"] > began for event in events)
        return self.script(key).steps[taken:]

    def claim(self, key: str) -> None:
        self.call("save_lease", issueId=key, ttlMinutes=LEASE_MINUTES)

    def release(self, key: str) -> None:
        self.call("save_lease", issueId=key, release=True)

    def comment(self, key: str, words: str) -> None:
        self.call("save_comment", issueId=key, body=words)

    def start(self, key: str) -> None:
        self.claim(key)
        title = self.call("save_issue", id=key, assignee="me")["title"]
        branch = "-".join([key, *re.findall(r"\w{4,}", title)[:3]]).lower()
        self.call("post_issue_event", issueId=key, type="ack", body=self.script(key).plan)
        self.call("save_run", issueId=key, branch=branch, worktree=f"~/fleet/{self.name}")

    def spend(self, key: str, tokens: int) -> None:
        run = self.own_run(key)
        tokens += run["tokens"] or 0
        cost = round(tokens * DOLLARS_PER_TOKEN, 2)
        self.call("save_run", id=run["id"], tokens=tokens, costUsd=cost)

    def report(self, key: str) -> None:
        step = self.steps_left(key)[0]
        self.spend(key, len(step) * 917)
        self.call("post_issue_event", issueId=key, type="action", body=step)

    def land(self, key: str) -> None:
        script = self.script(key)
        references = [self._push(key, *file) for file in evidence_of(script).items()]
        self.call("save_evidence_bundle", issueId=key, references=references, gaps=script.gaps)
        self.call(
            "post_issue_event", issueId=key, type="result", stage="landed", body=script.report
        )
        self.end_run(key, "succeeded")

    def end_run(self, key: str, status: str, summary: str = "") -> None:
        said = {"summary": summary} if summary else {}
        self.call("save_run", id=self.own_run(key)["id"], status=status, **said)
        self.release(key)

    def check(self, key: str, words: str = "") -> None:
        bundle = self.call("get_evidence_bundle", issueId=key)
        words = words or "Read the change and reran its tests."
        self.call("post_bundle_check", bundleId=bundle["id"], body=words)

    def ask(self, key: str, words: str, **kind: str) -> None:
        run_id = self.own_run(key)["id"]
        self.call("post_issue_ask", issueId=key, runId=run_id, body=words.strip(), **kind)

    def answer(self, key: str, words: str) -> None:
        """`words` are an option's id, or else an answer in text."""
        (ask,) = self.call("input_list", issueId=key)["questions"]
        is_option = any(option["optionId"] == words for option in ask["options"])
        given = (
            {"kind": "choice", "optionId": words} if is_option else {"kind": "text", "text": words}
        )
        self.call("input_answer", requestId=ask["requestId"], answer=given)

    def _push(self, key: str, name: str, content: bytes) -> Json:
        about = About(file_name=name, issue_key=key, outcome="passed")
        record = store_evidence(self._tracker, self.caller, self._blobs, [content], about)
        return as_json(reference_to(record))
