"""A store that holds every kind of record, and every read tool's answers about it."""

from contextlib import suppress
from itertools import count

from store.evidence.shelf import LocalShelf
from store.model.actors import Caller
from store.model.refusals import Refusal
from store.providers.git.shipping import Listed, ReleaseSync, Tagged, sync_releases
from store.service.desk import Desk
from tests.support.calling import Client


class Work:
    """Each step takes an issue's key and some text. A refusal is history too."""

    STEPS = ("file", "edit", "discuss", "run", "gate", "prove", "ship", "answer", "plan", "wait")

    def __init__(self, home, tracker):
        self.tracker, desk = tracker, Desk(home, tracker)
        self.owner, self.lead, self.lark, self.wren = (
            Client(desk, Caller.named(name)) for name in ("owner", "lead", "lark", "wren")
        )
        self._serial = count(1)
        self.lead.save_project(name="Atlas", idempotencyKey="atlas")
        self.lead.create_issue_label(name="bug")
        self.keys = [self.lead.new("Retry on timeout", project="Atlas")]

    def do(self, step, choice, text):
        with suppress(Refusal):
            getattr(self, step)(self.keys[choice % len(self.keys)], text)

    def do_everything(self):
        for step in self.STEPS:
            getattr(self, step)(self.keys[0], f"Señal de {step}")

    def file(self, key, text):
        self.keys.append(self.lark.new(text, description=text, relatedTo=[key], labels=["bug"]))

    def edit(self, key, text):
        self.owner.save_issue(id=key, title=text, priority=len(text) % 5, blocks=self.keys[-1:])

    def discuss(self, key, text):
        first = self.owner.save_comment(issueId=key, body=text)
        self.lark.save_comment(parentId=first["id"], body=text, idempotencyKey=text[:50] or "-")

    def run(self, key, text):
        self.lark.save_lease(issueId=key)
        self.lark.save_run(issueId=key, branch=text[:50])

    def gate(self, key, text):
        run = self.lark.save_run(issueId=key)["id"]
        self.lark.post_issue_ask(issueId=key, purpose="gate", gate="merge", runId=run, body=text)

    def prove(self, key, text):
        reference = self.lark.evidence_push(issueId=key, text=text, fileName="tests.log")
        bundle = self.lark.save_evidence_bundle(issueId=key, references=[reference], gaps=[])
        self.wren.post_bundle_check(bundleId=bundle["id"])
        self.lark.post_issue_event(issueId=key, type="result", stage="landed")

    def ship(self, key, text):
        commit = f"{next(self._serial):040x}"
        version = Tagged(
            tag=f"v1.{int(commit, 16)}.0",
            commit=commit,
            date="2026-03-01",
            date_kind="tag",
            mentions=[key],
            commits=[Listed(commit, text)],
        )
        sync_releases(self.tracker, ReleaseSync(repository="example.org/atlas", versions=[version]))

    def answer(self, key, text):
        for ask in self.owner.input_list()["questions"][-1:]:
            self.owner.input_answer(
                requestId=ask["requestId"], answer={"kind": "text", "text": text}
            )

    def plan(self, key, text):
        self.lead.save_milestone(project="Atlas", name=f"Milestone {next(self._serial)}")
        self.lead.save_document(project="Atlas", title=text, content=text)
        self.lead.save_status_update(type="project", project="Atlas", body=text)
        self.lead.save_issue(id=key, cycle="current")

    def wait(self, key, text):
        self.tracker.clock.advance(days=len(text) % 12, minutes=40)


def questions(ask):
    """A call of each read tool on each record that it can read. `ask` runs one."""
    everything = {"limit": 250}
    issues = [each["identifier"] for each in ask("list_issues", everything)["issues"]]
    yield from (
        (tool, {})
        for tool in (
            *("list_projects", "list_ready_issues", "list_drift", "list_runs", "list_documents"),
            *("list_issue_labels", "list_users", "list_teams", "list_issue_statuses", "input_list"),
            *("list_project_statuses", "list_initiatives", "list_cycles", "list_releases"),
        )
    )
    for tool in ("list_issues", "list_issue_events", "list_audit_events", "evidence_list"):
        yield tool, everything
    yield "list_issues", {"label": "bug", "state": "open"}
    yield "list_changes", {"since": 0, "storeId": ask("list_changes", {})["storeId"]}
    yield "get_write_receipt", {"idempotencyKey": "atlas"}
    yield "get_project", {"query": "Atlas", "includeMilestones": True, "includeResources": True}
    yield "get_status_updates", {"type": "project"}
    yield "get_user", {"query": "me"}
    yield "get_team", {"query": "LOCAL"}
    yield "get_issue_status", {"name": "Todo"}
    yield "list_milestones", {"project": "Atlas"}
    for key in issues:
        yield "get_issue", {"id": key, "includeRelations": True, "includeReleases": True}
        yield "search_issues", {"query": ask("get_issue", {"id": key})["title"][:30]}
        yield "list_audit_events", {"entityId": key}
        yield from ((tool, {"issueId": key}) for tool in ("list_comments", "get_evidence_bundle"))
    for listing, arguments, name, tool, argument, field in (
        ("list_milestones", {"project": "Atlas"}, "milestones", "get_milestone", "id", "id"),
        ("list_documents", {}, "documents", "get_document", "id", "id"),
        ("list_cycles", {}, "cycles", "get_cycle", "id", "id"),
        ("list_releases", {}, "releases", "get_release", "id", "id"),
        ("evidence_list", {}, "records", "evidence_fetch", "sha256", "sha256"),
    ):
        yield from ((tool, {argument: each[field]}) for each in ask(listing, arguments)[name])
    for each in ask("input_list", {})["questions"]:
        yield "wait_for_answer", {"requestId": each["requestId"], "waitMs": 0}


def answers(home, tracker):
    """(tool, arguments, answer), less the store's id, which a restore renews."""
    desk = Desk(home, tracker)

    def ask(tool, arguments):
        who = "lead" if tool == "get_write_receipt" else "owner"
        return desk.call(Caller.named(who), tool, arguments)

    def anonymous(value):
        is_object = isinstance(value, dict)
        return {k: v for k, v in value.items() if k != "storeId"} if is_object else value

    return [(tool, anonymous(each), anonymous(ask(tool, each))) for tool, each in questions(ask)]


def shelf_of(home, tracker, who="lark"):
    return LocalShelf(tracker, Caller.named(who), home.folder)
