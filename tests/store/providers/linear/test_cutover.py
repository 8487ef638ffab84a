import pytest

from store.backup.archive import Export
from store.backup.contents import SECTIONS
from store.db import ledger
from store.providers import conventions, registry
from store.providers.imports import incoming
from store.providers.imports.importer import import_records
from store.providers.linear import cutover, cutover_record
from store.providers.registry import Registered
from tests.support.calling import keys, refused

TYPED = b'\xef\xbb\xbf{ "backend":"linear",\r\n "linear": {"team":"ENG","project":"atlas"}, "x":1}'


class Crash(BaseException):
    pass


def crash_at(count):
    calls = iter(range(99))

    def progress(what, _):
        if not what.startswith("Reading") and next(calls) == count:
            raise Crash

    return progress


class Move:
    def __init__(self, leaving, repo):
        self.live, self.folder, self.repo = leaving.tracker, leaving.home.folder, repo

    def over(self, name="atlas", **options):
        return cutover.cut_over(self.live, self.folder, "maps", name, **options)

    def back(self, **options):
        return cutover.switch_back(self.live, self.folder, "maps", **options)

    def state(self):
        db = self.live.db
        with db.reading():
            contents = [sorted(section.dump(db)) for section in SECTIONS]
            host = registry.every(db), cutover_record.active(db), ledger.read_head(db)
        return contents, host, conventions.read_bytes(self.repo)


@pytest.fixture
def move(leaving, atlas, tracker, tmp_path):
    repo = tmp_path / "maps"
    repo.mkdir()
    conventions.write_bytes(repo, TYPED)
    with tracker.db.writing():
        registry.save(tracker.db, Registered(name="maps", repositories=[str(repo)]))
    leaving.copy(atlas.project)
    leaving.mirror("enable")
    return Move(leaving, repo)


def test_a_dry_run_tells_all_and_changes_nothing(move, leaving, atlas):
    before = move.state()
    plan = move.over(dry_run=True)
    assert plan["counts"]["Issue"] == {"linear": 3, "copy": 3, "missing": 0, "stale": 0, "extra": 0}
    assert plan["binding"] == {"from": None, "to": atlas.project["id"]}
    assert (plan["refusals"], plan["mirror"]["from"]) == ([], "enabled")
    assert plan["switchBack"] == "muster cutover --project maps --switch-back"
    assert (move.state(), leaving.mirror()["enabled"]) == (before, True)


@pytest.mark.both_databases
def test_over_and_back_restores_exactly_and_lists_the_pilots_writes(move, leaving, linear, lark):
    before = move.state()
    assert move.over()["steps"] == ["mirror", "store", "binding", "convention"]
    convention = conventions.read(move.repo)
    assert (convention.backend, convention.linear.team) == ("builtin", "ENG")
    assert not leaving.mirror()["enabled"]
    assert lark.new(project="Atlas") == "LOCAL-ENG-1"
    lark.post_issue_event(issueId="ENG-1", type="result", stage="landed")
    assert len(leaving.call("input_list", "owner")["questions"]) == 1
    assert leaving.call("evidence_list", issueId="ENG-1")["records"]
    assert len(move.back(dry_run=True)["pilotWrites"]) == 2
    plan = move.back()
    assert [(w["actor"], w["tool"]) for w in plan["pilotWrites"]] == [
        ("lark", "save_issue"),
        ("lark", "post_issue_event"),
    ]
    assert move.state() == before
    with Export(move.folder / plan["store"]["keptAs"]) as pilot:
        assert pilot.manifest.count("records/issues") == 4
    assert linear.mutations == []


def test_another_cutover_needs_a_fresh_copy(move, leaving, atlas, clock):
    move.over()
    with refused("cutover_active", "switch-back"):
        move.over()
    with refused(match="has been cut over"):
        leaving.copy(atlas.project)
    move.back()
    with refused("copy_spent"):
        move.over()
    with refused("no_cutover"):
        move.back()
    clock.advance(seconds=1)
    leaving.copy(atlas.project, "again")
    assert len(move.over("again")["steps"]) == 4


def write_to_the_copy(move, leaving, linear, atlas, lead):
    with leaving.opened() as copy:
        stray = [incoming.Issue(ref="x-1", title="Stray")]
        import_records(copy.tracker, lead.caller, incoming.Source("x", mirrors=True), stray)


def bind_elsewhere(move, leaving, linear, atlas, lead):
    registry.save(move.live.db, Registered(name="rival"))
    registry.rebind(move.live.db, "rival", atlas.project["id"])


def change_workspace(move, leaving, linear, atlas, lead):
    linear.organization["id"] = linear.new_id()
    move.live.db.execute("DELETE FROM settings WHERE name = 'linear_identified'")


def relate(move, leaving, linear, atlas, lead):
    linear.add("IssueRelation", type="related", issue=atlas.epic, relatedIssue=atlas.done)


def fail_an_event(move, leaving, linear, atlas, lead):
    leaving.deliver(linear.hook("update", atlas.epic | {"title": 7}))


def convention(data):
    return lambda move, *_: conventions.write_bytes(move.repo, data)


@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("copy_drifted", lambda m, _, linear, atlas, lead: linear.edit(atlas.epic, title="New")),
        ("copy_drifted", lambda m, _, linear, atlas, lead: linear.comment("Hi", issue=atlas.epic)),
        ("copy_drifted", relate),
        ("mirror_problems", fail_an_event),
        ("foreign_writes", write_to_the_copy),
        ("workspace_mismatch", change_workspace),
        ("project_mismatch", convention(TYPED.replace(b"atlas", b"Borealis"))),
        ("project_mismatch", convention(TYPED.replace(b"ENG", b"OPS"))),
        ("not_on_linear", convention(b'{"backend": "markdown"}')),
        ("already_bound", bind_elsewhere),
        ("store_not_empty", lambda *parts: parts[-1].new()),
    ],
)
def test_a_refusal_carries_the_plan_and_changes_nothing(
    move, leaving, linear, atlas, lead, reason, spoil
):
    spoil(move, leaving, linear, atlas, lead)
    before = move.state()
    with refused(reason) as caught:
        move.over()
    assert [each["reason"] for each in caught.value.extra["plan"]["refusals"]] == [reason]
    assert (move.state(), leaving.mirror()["enabled"]) == (before, True)


def test_what_linear_removed_is_extra_and_a_rerun_mends_drift(move, leaving, linear, atlas):
    linear.remove(atlas.done)
    linear.edit(atlas.epic, title="New")
    leaving.copy(atlas.project)
    assert move.over()["counts"]["Issue"]["extra"] == 1


@pytest.mark.parametrize("steps", range(4))
@pytest.mark.parametrize("then", ["go on", "go back"])
def test_a_crash_after_any_step_is_finished_or_undone(move, lead, steps, then):
    before = move.state()
    with pytest.raises(Crash):
        move.over(progress=crash_at(steps))
    assert len(cutover_record.active(move.live.db).steps) == steps
    if then == "go on":
        assert len(move.over()["steps"]) == 4
        assert keys(lead.list_issues()) == ["ENG-1", "ENG-2"]
    move.back()
    assert move.state() == before


@pytest.mark.parametrize("steps", range(4))
def test_a_crash_in_a_switch_back_is_finished(move, lark, steps):
    before = move.state()
    move.over()
    lark.new()
    with pytest.raises(Crash):
        move.back(progress=crash_at(steps))
    with refused("cutover_active"):
        move.over()
    assert [each["tool"] for each in move.back()["pilotWrites"]] == ["save_issue"]
    assert move.state() == before


def test_a_write_that_slips_in_before_the_store_step_is_kept(move, lead):
    with refused("store_not_empty"):
        move.over(progress=lambda what, _: "mirror" in what and lead.new("Just in time"))
    move.back()
    assert keys(lead.list_issues()) == ["LOCAL-1"]


def test_a_switch_back_refuses_another_store(move, tracker):
    move.over()
    head = tracker.head()
    head.store_id = "restored"
    ledger.write_head(tracker.db, head)
    with refused("store_replaced"):
        move.back()
    assert conventions.read(move.repo).backend == "builtin"


def test_linears_wakes_are_heard_once_across_both_moves(move, leaving, linear, atlas, clock):
    leaving.wake("set", following=True)
    leaving.deliver(linear.hook("create", linear.comment("Hello", issue=atlas.outsider)))
    move.over()
    clock.advance(seconds=2)
    (wake,) = leaving.call("wait_for_wake", waitMs=0)["wakes"]
    leaving.wake("received", wakeId=wake["wakeId"])
    assert move.back()["pilotWrites"] == []
    clock.advance(hours=1)
    assert leaving.call("wait_for_wake", waitMs=0)["wakes"] == []
