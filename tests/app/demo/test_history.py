import threading

import pytest

from app.demo import demo_home, seed
from store.evidence.blobs import FolderBlobs
from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import Caller
from tests.support.calling import Client, FakeClock


@pytest.fixture(scope="module", params=[-9, 14.99], ids=["at midnight", "just before midnight"])
def seeded(request, tmp_path_factory):
    home, clock = Home(tmp_path_factory.mktemp("demo")), FakeClock()
    clock.advance(hours=request.param)
    keys = seed(home, clock())
    with Tracker(home.open_database(), clock) as tracker:
        yield home, Client(tracker, Caller.named("owner")), keys


def test_the_mailbox_holds_every_kind_of_ask(seeded):
    _, owner, _ = seeded
    assert {ask["purpose"] for ask in owner.input_list()["questions"]} == {
        "verify",
        "decision",
        "gate",
    }


def test_there_is_every_kind_of_drift(seeded):
    _, owner, keys = seeded
    drift = owner.list_drift()
    assert [row["identifier"] for row in drift["staleLeases"]] == [keys["pdf-fonts"]]
    assert [r["identifier"] for r in drift["activeRunsOnClosedIssues"]] == [keys["redis-sessions"]]
    assert len(drift["idleIssues"]) == 3


def test_the_cycles_show_all_seven_fates_at_any_hour(seeded):
    _, owner, _ = seeded
    cycles = [owner.get_cycle(id=w, project="Crossings") for w in ("previous", "current", "next")]
    assert [cycle["number"] for cycle in cycles] == [2, 3, 4]
    assert len({fate for c in cycles for fate, keys in c["summary"].items() if keys}) == 7


def test_the_latest_release_waits_for_checks(seeded):
    _, owner, _ = seeded
    stages = [item["stage"] for item in owner.get_release(id="v1.10.0")["items"]]
    assert stages == ["delivered"] * 3 + ["owner-verified"]


def test_evidence_has_its_bytes(seeded):
    home, owner, keys = seeded
    references = owner.get_evidence_bundle(issueId=keys["double-booking"])["references"]
    texts = {r["type"]: b"".join(FolderBlobs(home.evidence).read(r["sha256"])) for r in references}
    assert b"oversold 0" in texts["log"]
    assert texts["diff"].startswith(b"--- a/")


def test_seeding_again_gives_the_same_store(seeded, tmp_path):
    _, owner, _ = seeded
    again = Home(tmp_path / "again")
    seed(again, owner.tracker.clock())
    with again.open_tracker() as tracker:
        assert tracker.head() == owner.tracker.head()


def test_the_demo_touches_nothing_of_the_users_and_leaves_nothing(home, monkeypatch):
    monkeypatch.setenv("MUSTER_DATABASE_URL", "postgresql:///the-users-own")
    threads = set(threading.enumerate())
    with demo_home() as demo:
        assert demo.store.exists()
        assert demo.database_url is None
    assert not demo.folder.exists()
    assert not home.folder.exists()
    assert set(threading.enumerate()) <= threads
