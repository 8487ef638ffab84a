"""Leaving Linear from the command line, beside a real service."""

import pytest

from store.providers import conventions
from syncclient.connection import Endpoint
from syncclient.replica import Replica
from syncclient.syncing import sync_once
from syncclient.transport import Transport
from tests.support.fake_linear import atlas as sample
from tests.support.fake_linear import hooks
from tests.support.fake_linear.fixtures import linear
from tests.support.fake_linear.leaving import Leaving
from tests.support.serving import eventually, serving

__all__ = ["linear"]


@pytest.fixture
def atlas(linear, monkeypatch):
    monkeypatch.setenv("MUSTER_LINEAR_WEBHOOK_SECRET", hooks.SECRET)
    return sample.atlas(linear)


@pytest.fixture
def repo(tmp_path, monkeypatch, muster):
    (tmp_path / "maps" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "maps")
    return tmp_path / "maps"


@pytest.fixture
def as_owner(muster):
    return lambda *arguments, **options: muster(*arguments, at_terminal=True, **options).out


@pytest.fixture
def copied(as_owner, atlas, repo):
    assert "Connected to Acme as Muster" in as_owner("linear", "connect")
    as_owner("init", "--backend", "linear", "--team", "ENG", "--linear-project", "Atlas")
    as_owner("linear", "wake", "--owner", "Ada@acme.test")
    assert atlas.project["id"] in as_owner("linear", "projects")
    return as_owner("linear", "import", "--project", atlas.project["id"], "--scratch", "atlas")


def test_from_import_to_switch_back(muster, as_owner, copied, linear, atlas, repo, home):
    assert "Copied Atlas into atlas" in copied
    assert muster.keys("--scratch", "atlas", "list") == ["ENG-1", "ENG-2"]
    assert muster.refused("--scratch", "atlas", "new", "No")["reason"] == "mirror_read_only"
    assert "--allow-host hooks.test" in as_owner("linear", "webhook", "https://hooks.test/")
    as_owner("linear", "mirror", "enable")
    as_owner("linear", "follow", "on")
    assert "Atlas  maps" in as_owner("linear", "route", "atlas", "maps")
    convention = conventions.read_bytes(repo)

    with serving(home) as service, service.client() as stranger:
        comment = linear.comment("Ship it", issue=atlas.epic)
        notice = linear.add(
            "IssueNotification", type="issueNewComment", issue=atlas.epic, comment=comment
        )
        hook = linear.hook("create", comment)
        assert hooks.post(stranger, hook, secret="guessed").status_code == 401
        assert hooks.post(stranger, hook).json() == {"ok": True, "duplicate": False}
        assert hooks.post(stranger, hook).json() == {"ok": True, "duplicate": True}
        eventually(lambda: muster.json("linear", "mirror")["applied"])
        assert "Ship it" in muster("--scratch", "atlas", "show", "ENG-1").out

        heard = muster("--as", "lead", "wake", "wait", "--chat", "maps", "--confirm").out
        assert "comment by Ada on ENG-1 Render tiles offline" in heard
        eventually(lambda: "marked read" in as_owner("linear", "deliveries"))
        assert notice["readAt"]

        assert "ready to cut over" in as_owner("cutover", "--dry-run")
        assert "now lives in Muster" in as_owner("cutover")
        assert muster.json("--as", "lark", "new", "Born here")["identifier"] == "LOCAL-ENG-1"
        muster("--as", "lark", "comment", "ENG-2", "On it")
        assert len(service.call("list_comments", issueId="ENG-2")["comments"]) == 1

        back = as_owner("cutover", "--switch-back")
        assert "Linear never saw 2 writes" in back
        assert "LOCAL-ENG-1" in back
    assert conventions.read_bytes(repo) == convention
    assert linear.mutations == ["notificationUpdate"]


def test_a_running_client_rebootstraps_and_its_queued_edits_are_held(copied, home, tmp_path):
    with (
        serving(home) as service,
        Transport(Endpoint(service.url, service.owner_token)) as transport,
        Replica(tmp_path / "client.db") as replica,
    ):
        worker = service.client(service.token("worker"))

        def move(**how):
            route, asked = "/v1/tracker/cutover/linear", {"project": "maps"} | how
            assert worker.post(route, json=asked).status_code == 403
            assert service.http.post(route, json=asked).status_code == 200
            sync_once(replica, transport)
            return [issue["title"] for issue in replica.call("list_issues", {})["issues"]]

        sync_once(replica, transport)
        assert move(scratch="atlas") == ["Render tiles offline", "Cache tiles"]
        replica.edit("save_issue", {"id": "ENG-2", "title": "Edited offline"})
        assert move(switchBack=True) == []
        assert [entry.state for entry in replica.entries()] == ["held"]


def test_an_event_stored_before_a_crash_is_applied_by_the_next_service(
    muster, as_owner, copied, linear, atlas, home
):
    as_owner("linear", "mirror", "enable")
    with home.open_tracker() as tracker:
        Leaving(home, tracker).receive(linear.change(atlas.epic, title="Survived"))
    with serving(home):
        eventually(lambda: "Survived" in muster("--scratch", "atlas", "list").out)


def test_a_refused_cutover_prints_its_plan_and_the_fix(muster, copied, linear, atlas):
    linear.edit(atlas.epic, title="Changed")
    ran = muster("cutover", at_terminal=True, code=1)
    assert "linear → builtin" in ran.out
    assert "ENG-1 is stale" in ran.err
    assert muster.refused("cutover")["reason"] == "forbidden"


def test_mistakes_name_their_fix(muster, linear, atlas, monkeypatch):
    def message(*arguments):
        return muster.refused(*arguments, at_terminal=True)["message"]

    assert "muster linear import" in message("--scratch", "atlas", "list")
    assert "muster linear import" in message("linear", "mirror", "enable")
    assert "muster linear webhook" in message("linear", "follow", "on")
    assert "not an address" in message("linear", "webhook", "hooks.test")
    assert "muster init" in message("cutover")
    monkeypatch.setenv("LINEAR_API_KEY", "lin_api_wrong")
    assert "rejected the key" in message("linear", "connect")
    assert muster.json("--as", "lead", "linear", "wake")["account"] is None


def test_a_project_is_imported_by_its_name_unless_two_share_it(muster, atlas, linear):
    importing = ("linear", "import", "--project", "atlas", "--scratch", "maps")
    assert muster.json(*importing)["project"]["id"] == atlas.project["id"]
    twin = linear.project("Atlas")
    assert twin["id"] in muster.refused(*importing)["message"]


def test_an_import_says_at_once_if_this_home_could_not_cut_over(muster, atlas):
    importing = ("linear", "import", "--project", atlas.project["id"], "--scratch", "maps")
    assert "MUSTER_HOME" not in muster(*importing).err
    muster.new()
    assert "set MUSTER_HOME to a new folder" in muster(*importing).err
