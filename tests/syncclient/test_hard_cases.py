"""Stores that change under a client, and clients that change under an outbox."""

import shutil

import pytest

from store.db import migrations
from store.model.actors import Caller, device
from store.model.refusals import Unauthenticated, Unavailable
from syncclient import pulling, pushing, snapshot
from tests.support.calling import keys
from tests.support.syncing import Direct, backup_of, freshly_bootstrapped, put_back, rows_of


class Meddling(Direct):
    """Runs `between` after the store has answered, and before the client hears."""

    def __init__(self, tracker, between):
        super().__init__(tracker)
        self.between = between

    def carry(self, request):
        reply = request()
        self.between()
        return reply


def cut():
    raise Unavailable("cut")


def comments(client, key="LOCAL-1"):
    return [each["body"] for each in client.list_comments(issueId=key)["comments"]]


def test_a_lost_reply_is_sent_again_with_one_effect(tracker, laptop, lark):
    laptop.save(id="LOCAL-1", patch=[{"op": "append", "text": "!"}])
    for _ in range(2):
        with pytest.raises(Unavailable):
            pushing.push_some(laptop, Meddling(tracker, cut))

    laptop.sync()

    assert lark.get_issue(id="LOCAL-1")["description"].count("!") == 1
    assert laptop.entries() == []


def test_a_rebuild_keeps_every_index_even_if_it_fails(laptop, monkeypatch):
    def indexes():
        return sorted(laptop.db.execute("SELECT name FROM sqlite_master WHERE type = 'index'"))

    before = indexes()
    pulling.rebuild(laptop, laptop.remote)
    assert ("issues_in_order",) in before
    assert indexes() == before

    monkeypatch.setattr(snapshot.Snapshot, "lines", lambda _: cut())
    with pytest.raises(Unavailable):
        pulling.rebuild(laptop, laptop.remote)
    assert (indexes(), laptop.issue("LOCAL-1")["title"]) == (before, "First")


def test_a_rebuilt_pool_settles_what_was_sent_by_its_receipt(tracker, laptop):
    laptop.save(id="LOCAL-1", patch=[{"op": "append", "text": "!"}])
    laptop.save(id="LOCAL-1", priority=1)
    with pytest.raises(Unavailable):
        pushing.push_some(laptop, Meddling(tracker, cut))

    pulling.rebuild(laptop, laptop.remote)

    assert laptop.states() == ["queued"]
    assert laptop.issue("LOCAL-1")["description"].count("!") == 1


def test_a_bootstrap_cut_short_leaves_the_pool_as_it_was(tracker, laptop):
    class Cut(Direct):
        def bootstrap(self, command):
            yield b"".join(super().bootstrap(command)).rsplit(b"\n", 2)[0] + b"\n"

    before = rows_of(laptop)

    with pytest.raises(Unavailable, match="cut off"):
        pulling.rebuild(laptop, Cut(tracker))

    assert rows_of(laptop) == before


@pytest.mark.parametrize(
    ("new_id", "written_since"),
    [(True, 0), (False, 0), (False, 15)],
    ids=["replaced", "cursor ahead", "copied back and written past"],
)
def test_another_history_holds_the_outbox_and_offers_what_it_lost(
    tracker, laptop, lark, new_id, written_since
):
    laptop.edit("save_comment", {"issueId": "LOCAL-1", "body": "Kept"})
    laptop.sync()
    backup = backup_of(tracker)
    laptop.edit("save_comment", {"issueId": "LOCAL-1", "body": "Lost"})
    laptop.sync()
    queued = laptop.edit("save_comment", {"issueId": "LOCAL-1", "body": "Queued"})
    put_back(tracker, backup, new_id=new_id)
    for _ in range(written_since):
        lark.new()

    laptop.sync()

    assert [(e.state, e.reason) for e in laptop.entries()] == [
        ("held", "lost"),
        ("held", "store_replaced"),
    ]
    assert laptop.entries()[1].store_id == queued.store_id
    assert comments(lark) == ["Kept"]
    assert rows_of(laptop) == freshly_bootstrapped(tracker)
    for entry in laptop.entries():
        laptop.retry(entry.seq)
    laptop.sync()
    assert (comments(lark), laptop.entries()) == (["Queued", "Lost", "Kept"], [])


def test_a_store_replaced_after_the_clients_own_check_takes_no_edit(tracker, laptop, lark):
    laptop.save(id="LOCAL-1", title="Mine")
    put_back(tracker, backup_of(tracker), new_id=True)

    pushing.push_some(laptop, laptop.remote)

    assert (laptop.states(), lark.get_issue(id="LOCAL-1")["title"]) == (["held"], "First")


def test_retired_edits_are_forgotten_after_thirty_days(laptop, clock):
    laptop.save(title="Old")
    laptop.sync()
    clock.advance(days=29)
    laptop.sync()
    assert len(laptop.entries(["retired"])) == 1

    clock.advance(days=2)
    laptop.sync()

    assert laptop.entries(["retired"]) == []


def test_an_issue_moves_in_and_out_of_the_chosen_projects_with_its_children(
    tracker, laptop, owner, lark
):
    site = [owner.get_project(query="Site")["id"]]
    lark.save_comment(issueId="LOCAL-1", body="Follows")
    lark.save_run(issueId="LOCAL-1")
    laptop.choose_groups(site)
    laptop.sync()
    assert laptop.status().is_partial and keys(laptop.call("list_issues", {})) == []

    for project, held in (("Site", ["LOCAL-1"]), (None, [])):
        owner.save_issue(id="LOCAL-1", project=project)
        laptop.sync()
        assert keys(laptop.call("search_issues", {"query": "follows"})) == held
        assert rows_of(laptop) == freshly_bootstrapped(tracker, site)


def test_a_partial_bootstrap_racing_writes_rolls_nothing_back(tracker, laptop, owner, lark):
    site = owner.get_project(query="Site")["id"]
    laptop.choose_groups([site])
    laptop.sync()
    places = iter([None, "Site"] * 10)
    laptop.remote = Meddling(tracker, lambda: lark.save_issue(id="LOCAL-1", project=next(places)))

    laptop.choose_groups([site, "unprojected"])
    laptop.sync(hydrate=False)
    laptop.remote = Direct(tracker)
    laptop.sync()

    assert rows_of(laptop) == freshly_bootstrapped(tracker, [site, "unprojected"])


def test_more_projects_than_a_subscription_can_name(tracker, laptop, owner):
    for number in range(101):
        owner.save_project(name=f"Project {number}")
    key = owner.new(project="Project 100")

    laptop.sync()

    assert laptop.issue(key)["project"] == "Project 100"


def test_hydration_racing_a_delta_keeps_the_newer_text(tracker, open_laptop, lark):
    comment = lark.save_comment(issueId=lark.new(), body="Old")
    laptop = open_laptop()
    laptop.sync(hydrate=False)
    assert laptop.status().is_hydrating
    edits = [{"id": comment["id"], "body": "New"}]

    pulling.hydrate_some(
        laptop, Meddling(tracker, lambda: edits and lark.save_comment(**edits.pop()))
    )

    assert laptop.call("list_comments", {"issueId": "LOCAL-1"})["comments"][0]["body"] == "New"
    assert not laptop.status().is_hydrating


def test_a_revoked_token_pauses_the_queue_and_another_actor_must_resend_it(tracker, laptop, lark):
    class Revoked(Direct):
        def carry(self, request):
            raise Unauthenticated("revoked")

    entry = laptop.save(id="LOCAL-1", title="Mine")
    with pytest.raises(Unauthenticated):
        pushing.push_some(laptop, Revoked(tracker))
    assert laptop.states() == ["queued"]

    laptop.remote.caller = Caller.of(device("phone"))
    laptop.sync()
    assert laptop.entries()[0].reason == "actor_changed"
    laptop.retry(entry.seq)
    laptop.sync()

    assert lark.get_issue(id="LOCAL-1")["updatedByActor"]["id"] == "device:phone"


def test_two_processes_share_a_pool_and_one_sends_at_a_time(tracker, laptop, open_laptop, lark):
    second, sent_meanwhile = open_laptop(), []
    laptop.edit("save_comment", {"issueId": "LOCAL-1", "body": "From one"})
    second.edit("save_comment", {"issueId": "LOCAL-1", "body": "From two"})

    def meddle():
        sent_meanwhile.append(pushing.push_some(second, second.remote))
        pulling.follow(second, second.remote)

    pushing.push_some(laptop, Meddling(tracker, meddle))
    second.sync()

    assert sent_meanwhile == [False]
    assert comments(lark) == ["From two", "From one"]
    assert rows_of(laptop) == freshly_bootstrapped(tracker)


def test_an_upgrade_keeps_queued_edits_and_the_pool_readable(
    laptop, open_laptop, lark, monkeypatch, tmp_path
):
    laptop.save(id="LOCAL-1", title="Queued before the upgrade")
    laptop.close()
    schema = shutil.copytree(migrations.SCHEMA, tmp_path / "schema")
    newer = schema / f"{migrations.FORMAT + 1:03}"
    newer.mkdir()
    (newer / "10-records.sql").write_text("ALTER TABLE issues ADD COLUMN extra TEXT;\n")
    monkeypatch.setattr(migrations, "SCHEMA", schema)
    monkeypatch.setattr(migrations, "FORMAT", migrations.FORMAT + 1)

    laptop = open_laptop()

    assert laptop.db.value("SELECT count(extra) FROM issues") == 0
    assert laptop.issue("LOCAL-1")["title"] == "Queued before the upgrade"
    laptop.sync()
    assert lark.get_issue(id="LOCAL-1")["title"] == "Queued before the upgrade"
