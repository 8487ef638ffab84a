"""Whatever anyone calls, in whatever order, the journal is true and the gates hold."""

import json
from collections import Counter
from contextlib import suppress

import msgspec
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from store.db import ledger
from store.db.records import groups
from store.db.sqlite import Sqlite
from store.db.tables import TABLES
from store.journal import chains
from store.journal.tracker import Tracker
from store.model.actors import Caller, device, external, unnamed_worker
from store.model.records import STAGES, Issue
from store.model.refusals import Refusal
from store.model.workflow import Ask, Bundle, Event, Run
from store.tools import ready
from store.tools.issue_views import current_bundle
from tests.support.calling import Client, FakeClock, keys
from tests.support.proving import reference

callers = st.sampled_from(
    [
        *map(Caller.named, ("lark", "owner", "wren", "lead", "lark", "owner")),
        *map(Caller.of, (device("phone"), unnamed_worker(b"/"), external("visitor"))),
    ]
)
issues = st.sampled_from(["LOCAL-1", "LOCAL-2", "LOCAL-3"])
recent = st.integers(0, 2)
STATES = ["Todo", "In Progress", "In Review", "Delivered", "Done", "Shipped", "Canceled"]
edits = st.fixed_dictionaries(
    {},
    optional={
        "title": st.sampled_from(["One", "Two"]),
        "project": st.sampled_from(["Site", "App", None]),
        "labels": st.sampled_from([[], ["bug"]]),
    },
) | st.one_of(
    st.fixed_dictionaries({"cycle": st.sampled_from(["current", "next", None])}),
    st.fixed_dictionaries({"parentId": issues | st.none()}),
    *(st.fixed_dictionaries({name: st.tuples(issues)}) for name in ("blocks", "removeBlocks")),
)


class AnySequence(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.clock = FakeClock()
        self.tracker = Tracker(Sqlite(None), self.clock)
        self.owner = Client(self.tracker, Caller.named("owner"))
        self.records, self.cursor = self.stored(), 0
        self.leases = {}
        self.owner.save_issue_status(name="Shipped", type="completed")
        self.owner.create_issue_label(name="bug")
        for name in ("Site", "App"):
            self.owner.save_project(name=name)
        for project in ("Site", "Site", None):
            self.owner.new(project=project)
        self.evidence = reference(self.owner)

    def teardown(self):
        with self.tracker.db.reading():
            chains.prove(self.tracker.db)
        self.tracker.close()

    def call(self, caller, tool, **arguments):
        with suppress(Refusal):
            return self.tracker.call(caller, tool, arguments)

    def latest(self, kind, back):
        with self.tracker.reading(self.owner.caller) as tx:
            found = tx.find(kind, "1 = 1 ORDER BY rowid DESC LIMIT 3")
        return found[back % len(found)] if found else None

    @rule(caller=callers, key=issues, edit=edits)
    def edit(self, caller, key, edit):
        self.call(caller, "save_issue", id=key, **edit)

    @rule(caller=callers, key=issues, state=st.sampled_from(STATES), in_transaction=st.booleans())
    def set_status(self, caller, key, state, in_transaction):
        if in_transaction:
            operations = [
                {"name": "save_comment", "arguments": {"issueId": key, "body": "First"}},
                {"name": "save_issue", "arguments": {"id": key, "state": state}},
            ]
            self.call(
                caller, "sync_transaction", idempotencyKey=str(self.cursor), operations=operations
            )
        else:
            self.call(caller, "save_issue", id=key, state=state)

    @rule(
        caller=callers,
        key=issues,
        type=st.sampled_from(["ack", "blocked", "result"]),
        stage=st.sampled_from([None, *STAGES]),
    )
    def report(self, caller, key, type, stage):
        self.call(
            caller,
            "post_issue_event",
            issueId=key,
            type=type,
            **({"stage": stage} if stage else {}),
        )

    @rule(caller=callers, key=issues, checker=callers | st.none())
    def attach(self, caller, key, checker):
        made = self.call(
            caller, "save_evidence_bundle", issueId=key, references=[self.evidence], gaps=[]
        )
        if made and checker:
            self.call(checker, "post_bundle_check", bundleId=made["id"])

    @rule(caller=callers, back=recent)
    def check(self, caller, back):
        if bundle := self.latest(Bundle, back):
            self.call(caller, "post_bundle_check", bundleId=bundle.id)

    @rule(caller=callers, back=recent, option=st.integers(0, 1))
    def answer(self, caller, back, option):
        if ask := self.latest(Ask, back):
            answer = {"kind": "choice", "optionId": ask.options[option].option_id}
            self.call(caller, "input_answer", requestId=ask.id, answer=answer)

    @rule(caller=callers, key=issues, back=recent, finish=st.booleans())
    def work(self, caller, key, back, finish):
        if finish and (run := self.latest(Run, back)):
            self.call(caller, "save_run", id=run.id, status="succeeded")
        else:
            self.call(caller, "save_run", issueId=key)

    @rule(caller=callers, key=issues, how=st.sampled_from(["lease", "claim", "release"]))
    def hold(self, caller, key, how):
        if how == "claim":
            issue = self.call(caller, "claim_next_issue")
        else:
            issue = self.call(caller, "save_lease", issueId=key, release=how == "release")
        if issue is None:
            return
        earlier = self.leases.pop(issue["id"], None)
        if lease := issue.get("lease"):
            self.leases[issue["id"]] = lease
            if earlier and earlier["expiresAt"] > self.tracker.head().at:
                assert how == "lease" and earlier["holder"] == lease["holder"], "two live leases"

    @rule(caller=callers, key=issues, delete=st.booleans())
    def comment(self, caller, key, delete):
        if (made := self.call(caller, "save_comment", issueId=key, body="Said")) and delete:
            self.call(caller, "delete_comment", id=made["id"])

    @rule(minutes=st.sampled_from([20, 60 * 24 * 8]))
    def wait(self, minutes):
        self.clock.advance(minutes=minutes)

    def stored(self):
        """Every synced record, read the slow way."""
        return {
            (table.kind.model, record_id): (groups(table, home), json.loads(data))
            for table in TABLES
            if table.synced
            for record_id, home, data in self.tracker.db.execute(
                f"SELECT id, home, data FROM {table.name}"
            )
        }

    @invariant()
    def deltas_equal_the_difference(self):
        commits = list(ledger.commits_after(self.tracker.db, self.cursor, 100))
        before, after = self.records, self.stored()
        replayed = dict(before)
        for commit in commits:
            start = dict(replayed)
            deltas = msgspec.json.decode(commit.deltas)
            for delta in deltas:
                replay(replayed, delta)
            assert Counter(map(_canonical, deltas)) == Counter(
                map(_canonical, difference(start, replayed))
            )
        assert replayed == after
        self.records, self.cursor = after, self.cursor + len(commits)

    @invariant()
    def the_gates_hold(self):
        with self.tracker.reading(self.owner.caller) as tx:
            for issue in tx.find(Issue):
                assert (issue.status_type == "completed") <= (issue.stage == "owner-verified")
                if issue.stage in ("delivered", "owner-verified"):
                    bundle = current_bundle(tx, issue)
                    assert bundle.checked.actor.is_human or bundle.checked.actor != bundle.actor
            for event in tx.find(Event, "type IN ('verified', 'reopened')"):
                moved_back = STAGES.index(event.to) < STAGES.index(event.from_)
                assert event.actor.is_human or not (event.type == "verified" or moved_back)

    @invariant()
    def the_queue_agrees_with_its_reasons(self):
        queue = keys(self.owner.list_ready_issues())
        with self.tracker.reading(self.owner.caller) as tx:
            assert set(queue) == {i.identifier for i in tx.find(Issue) if not ready.obstacle(tx, i)}


def replay(records, delta):
    key = delta["modelName"], delta["modelId"]
    _, data = records.pop(key, (None, {}))
    if delta["action"] != "delete":
        kept = {name: value for name, value in data.items() if name not in delta["removedFields"]}
        records[key] = delta["projectIds"], kept | delta["data"]


def difference(before, after):
    for key in before.keys() | after.keys():
        (was_in, old), (is_in, new) = before.get(key, ([], {})), after.get(key, (None, {}))
        if before.get(key) == after.get(key):
            continue
        changed = {
            name: value for name, value in new.items() if name not in old or old[name] != value
        }
        yield {
            "modelName": key[0],
            "modelId": key[1],
            "action": "insert" if not old else "update" if new else "delete",
            "projectIds": is_in if new else was_in,
            "previousProjectIds": was_in,
            "data": changed if is_in == was_in else new,
            "removedFields": sorted(old.keys() - new.keys()) if new else [],
        }


def _canonical(delta):
    return json.dumps(delta, sort_keys=True)


TestAnySequence = AnySequence.TestCase
TestAnySequence.settings = settings(max_examples=40, stateful_step_count=40)
