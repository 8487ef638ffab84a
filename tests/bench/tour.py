"""Every tool and the main commands, about one issue and project."""

import io
import os
import time
from contextlib import redirect_stderr, redirect_stdout
from itertools import count
from typing import NamedTuple
from unittest.mock import patch

from app.cli.main import main
from store.model.actors import Caller
from store.model.shape import encode
from store.service.desk import Desk
from tests.support.sample_calls import TOOLS

ELSEWHERE = {
    *("graphql", "linear_wake", "init_repository", "set_backend", "forget_project", "get_release"),
}
"""Tools that need a repository or another tracker."""

_serial = count()


class Cost(NamedTuple):
    milliseconds: float
    """Of CPU, so that neither the disk nor other work on the machine counts."""
    kilobytes: float
    """Of the answer."""


class Tour:
    def __init__(self, home, tracker):
        self.home, self.desk = home, Desk(home, tracker)
        self.tools, self.commands = {}, {}

    def call(self, who, tool, note="", **arguments):
        started = time.process_time()
        result = self.desk.call(Caller.named(who), tool, arguments)
        _keep_least(self.tools, f"{tool} {note}".strip(), started, lambda: encode(result))
        return result

    def command(self, *words):
        """In this process: the time that Python takes to start is in the `cli` topic."""
        printed, started = io.TextIOWrapper(io.BytesIO()), time.process_time()
        with (
            patch.dict(os.environ, MUSTER_HOME=str(self.home.folder), MUSTER_AS="lead"),
            redirect_stdout(printed),
            redirect_stderr(printed),
        ):
            try:
                main(list(words))
            except SystemExit as done:
                assert done.code == 0, (words, printed.buffer.getvalue())
        _keep_least(self.commands, " ".join(["muster", *words]), started, printed.buffer.getvalue)

    def around(self, key, project, rounds=3):
        for _ in range(rounds):
            for part in (_read, _edit, _work, _plan, _administer, _type):
                part(self, key, project)
        missed = TOOLS.keys() - ELSEWHERE - {name.split()[0] for name in self.tools}
        assert not missed, f"add {missed} to the tour"


def _keep_least(costs, name, started, answer):
    cost = Cost((time.process_time() - started) * 1000, len(answer()) / 1000)
    costs[name] = min(cost, costs.get(name, cost))


def _read(tour, key, project):
    def call(tool, note="", **arguments):
        return tour.call("lead", tool, note, **arguments)

    call("get_issue", id=key, includeRelations=True)
    call("list_comments", issueId=key)
    call("list_comments", "by creation", issueId=key, orderBy="createdAt")
    call("list_issue_events", issueId=key)
    call("list_audit_events", entityId=key)
    call("list_issues")
    call("list_issues", "of a parent", parentId=key)
    call("list_issues", "open in a project", project=project, state="open")
    call("list_issues", "of a team, lately", team="LOCAL", updatedAt="-P1D")
    call("list_issues", "query, no match", query="xylophone")
    for rare in ("stage:accepted is:closed", "created:1d", "l:bug l:api l:ui", '"cache timeout"'):
        call("list_issues", rare, filter=rare)
    call("search_issues", query="timeout")
    call("search_issues", "no match", query="xylophone")
    call("list_ready_issues")
    call("list_ready_issues", "in a project", project=project)
    call("get_project", query=project, includeMembers=True)
    call("list_projects", includeMembers=True)
    call("list_cycles")
    call("get_user", query="lark")
    call("get_team", query="LOCAL")
    call("get_issue_status", name="Todo")
    for tool in (
        *("list_drift", "list_runs", "list_documents", "list_issue_labels", "list_users"),
        *("list_teams", "list_issue_statuses", "list_project_statuses", "list_initiatives"),
        *("list_releases", "evidence_list", "get_backends"),
    ):
        call(tool)
    tour.call("owner", "input_list")


def _edit(tour, key, project):
    def call(tool, note="", **arguments):
        return tour.call("lark", tool, note, **arguments)

    n, before = next(_serial), call("list_changes", waitMs=0)
    call("save_issue", "new", title="Retry on timeout", project=project, parentId=key)
    call("save_issue", "priority", id=key, priority=n % 4 + 1, idempotencyKey=f"edit-{n}")
    call("save_issue", "patch", id=key, patch=[{"op": "append", "text": f" More {n}."}])
    call("get_write_receipt", idempotencyKey=f"edit-{n}")
    said = call("save_comment", issueId=key, body="Looking into it.")
    call("create_comment", parentId=said["id"], body="Found it.")
    call("delete_comment", id=said["id"])
    comment = {"name": "save_comment", "arguments": {"issueId": key, "body": "Fixed."}}
    call("sync_transaction", operations=[comment], idempotencyKey=f"all-{n}")
    call("list_changes", "since", since=before["syncId"], storeId=before["storeId"])


def _work(tour, key, project):
    def call(tool, note="", **arguments):
        return tour.call("lark", tool, note, **arguments)

    on = {"issueId": key}
    call("save_lease", issueId=call("claim_next_issue")["id"], release=True)
    call("save_lease", **on)
    run = call("save_run", **on)
    call("post_issue_event", **on, type="action", body="Ran the tests.")
    tour.call("lead", "post_run_control", runId=run["id"], action="steer", body="Go on.")
    kept, dropped = (call("post_issue_ask", **on, purpose="decision", body="Which?") for _ in "ab")
    answer = {"kind": "text", "text": "The first."}
    tour.call("owner", "input_answer", requestId=kept["requestId"], answer=answer)
    tour.call("owner", "input_cancel", requestId=dropped["requestId"])
    call("wait_for_answer", requestId=kept["requestId"])
    wake = tour.call("lead", "wait_for_wake", waitMs=0)["wakes"][0]
    tour.call("lead", "wait_for_wake", "on a quiet chat", chat="quiet", waitMs=0)
    tour.call("lead", "confirm_wake", wakeId=wake["id"])
    pushed = call("evidence_push", **on, text=f"{next(_serial)} passed", fileName="tests.log")
    call("evidence_fetch", sha256=pushed["sha256"])
    bundle = call("save_evidence_bundle", **on, references=[pushed], gaps=[])
    call("get_evidence_bundle", **on)
    tour.call("lead", "post_bundle_check", bundleId=bundle["id"])
    call("save_run", "end", id=run["id"], status="succeeded")
    call("save_lease", **on, release=True)


def _plan(tour, key, project):
    def call(tool, note="", **arguments):
        return tour.call("lead", tool, note, **arguments)

    name, within = f"Name {next(_serial)}", {"project": project}
    call("save_project", id=project, summary=name)
    call("save_issue", "cycle", id=key, cycle="current", **within)
    call("get_cycle", id="current", **within)
    call("save_status_update", type="project", body=name, health="onTrack", **within)
    call("get_status_updates", type="project", **within)
    call("get_milestone", id=call("save_milestone", name=name, **within)["id"])
    call("list_milestones", **within)
    call("get_document", id=call("save_document", title=name, content=name, **within)["id"])
    call("save_issue_label", id=call("create_issue_label", name=name)["id"], color="#336699")
    call("save_lead_chat", chat=None, **within)


def _administer(tour, key, project):
    def call(tool, **arguments):
        return tour.call("owner", tool, **arguments)

    name = f"name-{next(_serial)}"
    call("save_issue_status", name=name, type="started")
    call("revoke_token", id=call("create_token", name=name, role="viewer")["id"])
    call("create_pairing_code")
    call("list_tokens")
    call("set_worker_access", admitted=True)


def _type(tour, key, project):
    tour.command("new", "Retry")
    tour.command("edit", key, "-p", "low")
    tour.command("comment", key, "Seen.")
    tour.command("show", key)
    tour.command("log", key)
    tour.command("search", "timeout")
    for words in ("list", "ready", "drift", "project list", "cycle list"):
        tour.command(*words.split())
