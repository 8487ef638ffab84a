"""`connect`, `sync`, `outbox` and `disconnect`, between a laptop's home and a desk's."""

import stat

import pytest

from store.home import Home
from store.model.refusals import Refusal
from syncclient.replica import Replica
from tests.support.serving import serving


@pytest.fixture
def desk(tmp_path):
    with serving(Home(tmp_path / "desk")) as desk:
        desk.call("save_project", name="Site")
        desk.call("save_issue", title="On the site", project="Site")
        desk.call("save_issue", title="Loose")
        yield desk


@pytest.fixture
def connected(muster, desk):
    muster("connect", desk.url, "--token", desk.token("owner", "laptop"))


def queue(home, **arguments):
    with Replica(home.client) as replica:
        replica.edit("save_issue", arguments)


def test_a_pairing_code_connects_once_and_leaves_private_files(muster, home, desk):
    code = desk.call("create_pairing_code")["code"]

    joined = muster.json("connect", desk.url, "--code", code)

    assert (joined["role"], joined["lastSyncId"], "token" in joined) == ("owner", 3, False)
    assert muster.keys("list") == ["LOCAL-2", "LOCAL-1"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.folder.iterdir()} == {0o600}
    muster.refused("connect", desk.url, "--code", code)


def test_a_wrong_token_connects_nothing(muster, home, desk):
    assert muster.refused("connect", desk.url, "--token", "wrong")["reason"] == "unauthenticated"
    assert not home.connection.exists()


def test_choosing_projects(muster, connected):
    muster("sync", "--project", "site")
    assert muster.json("list")["partial"] and muster.keys("list") == ["LOCAL-1"]
    assert "did you mean `Site`" in muster.refused("sync", "--project", "Sight")["message"]

    muster("sync", "--all-projects")

    assert muster.keys("list") == ["LOCAL-2", "LOCAL-1"]


def test_a_conflict_is_listed_shown_and_retried(muster, home, desk, connected):
    queue(home, id="LOCAL-1", title="Mine \x1b[31m")
    desk.call("save_issue", id="LOCAL-1", title="Theirs")

    synced = muster.json("sync")

    assert [synced[name] for name in ("online", "pending", "refused", "held")] == [True, 0, 1, 0]
    assert "Set title to Mine \ufffd[31m" in muster("outbox").out
    assert "Their title, set by Owner\n\n  Theirs" in muster("outbox", "show", 1).out
    assert muster.json("outbox", "retry", "--all") == {"entries": []}
    assert desk.call("get_issue", id="LOCAL-1")["title"].startswith("Mine")


def test_a_conflict_is_told_with_names_for_numbers_and_uuids(muster, home, desk, connected):
    queue(home, id="LOCAL-2", priority=1, state="In Progress")
    desk.call("save_issue", id="LOCAL-2", priority=3, state="Backlog")
    muster("sync")

    for told in (muster("outbox").out, muster("outbox", "show", 1).out):
        assert "the priority is now Medium, set by Owner" in " ".join(told.split())
        assert "the status is now Backlog" in " ".join(told.split())
    desk.call("save_issue", id="LOCAL-1", priority=4)
    assert "priority is now Low" in muster.refused("edit", "LOCAL-1", "-p", "high")["message"]


def test_a_uuid_in_a_refusal_becomes_its_name(muster, home, desk, connected):
    queue(home, id="LOCAL-2", project="Site")
    with Replica(home.client) as replica:
        [entry] = replica.entries()
        unknown = "00000000-0000-4000-8000-000000000000"
        refusal = Refusal(f"neither {entry.arguments['project']} nor {unknown}")
        with replica.changing():
            replica.outbox.note_refused(entry.key, refusal)

    assert muster.json("outbox")["entries"][0]["why"] == f"neither Site nor {unknown}"


def test_a_revoked_token_keeps_the_queue_until_a_new_one_is_given(muster, home, desk, connected):
    queue(home, title="Waiting")
    desk.call("revoke_token", id="laptop")

    denied = muster.json("sync", code=1)

    assert (denied["online"], denied["pending"], denied["reason"]) == (False, 1, "token_revoked")
    assert muster.json("connect", desk.url, "--token", desk.token("owner"))["pending"] == 0
    assert desk.call("get_issue", id="LOCAL-3")["title"] == "Waiting"


def test_disconnecting_loses_no_edit_unasked(muster, home, connected):
    queue(home, title="Waiting")
    assert "1 edit would be lost" in muster.refused("disconnect")["message"]
    muster("outbox", "discard", 1)

    muster("disconnect")

    assert list(home.folder.iterdir()) == []
    assert muster.keys("list") == []


def test_a_pool_is_rebuilt_on_request_and_keeps_its_outbox(muster, home, desk, connected):
    queue(home, title="Waiting")
    with Replica(home.client) as replica:
        replica.db.execute("DELETE FROM projects")

    muster("sync", "--rebuild")

    assert muster.json("show", "LOCAL-1")["project"] == "Site"
    assert desk.call("get_issue", id="LOCAL-3")["title"] == "Waiting"


def test_on_its_own_store_sync_sends_what_a_killed_screen_left(muster, home):
    muster("sync")
    queue(home, title="Left behind")

    assert muster.json("sync")["pending"] == 0
    assert muster.json("show", "LOCAL-1")["createdByActor"]["id"] == "owner"


def test_a_new_issue_is_listed_under_its_key(muster, home, connected):
    queue(home, title="Written on a train")
    assert "NEW-1  Create issue: Written on a train" in muster("outbox").out
