import shutil

import pytest

from app.demo import seed
from app.demo.fleet import Fleet
from app.demo.story import read_story
from store.home import Home
from tests.support.calling import FakeClock


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, seed(Home(folder), FakeClock()())


@pytest.fixture
def home(seeded, tmp_path):
    return Home(shutil.copytree(seeded[0], tmp_path / "demo"))


@pytest.fixture
def keys(seeded):
    return seeded[1]


@pytest.fixture
def play(home, tracker):
    fleet = Fleet(home, tracker, read_story())

    def play(rounds=20):
        for _ in range(rounds * 5):
            fleet.listen()
            fleet.take_turn()

    return play


def answer(owner, key, option):
    (ask,) = owner.input_list(issueId=key)["questions"]
    owner.input_answer(requestId=ask["id"], answer={"kind": "choice", "optionId": option})


def runs(owner, key):
    return owner.list_runs(issueId=key)["runs"]


def test_work_lands_checked_and_the_head_of_the_queue_is_next(play, owner, keys):
    play()
    landed = owner.get_issue(id=keys["refund-queue"])
    assert landed["stage"] == "landed"
    assert landed["bundle"]["checked"]["actor"]["id"] == "kestrel"
    assert runs(owner, keys["apple-pay"])


@pytest.mark.parametrize(
    ("name", "option"), [("card-tokens", "approve"), ("waiting-list", "proceed")]
)
def test_a_worker_waits_for_its_answer(play, owner, keys, name, option):
    play()
    assert owner.get_issue(id=keys[name])["stage"] == "accepted"
    answer(owner, keys[name], option)
    play()
    assert owner.get_issue(id=keys[name])["stage"] == "landed"


def test_a_declined_gate_ends_the_work(play, owner, keys):
    answer(owner, keys["card-tokens"], "decline")
    play()
    assert [run["status"] for run in runs(owner, keys["card-tokens"])] == ["canceled"]


def test_work_sent_back_is_redone_by_its_worker(play, owner, keys):
    answer(owner, keys["gloves"], "send_back")
    play(30)
    done = [(run["actor"]["id"], run["status"]) for run in runs(owner, keys["gloves"])]
    assert done == [("swift", "succeeded")] * 2


def test_run_controls_are_obeyed(play, owner, keys):
    key = keys["battery"]
    (run,) = runs(owner, key)
    owner.post_run_control(runId=run["id"], action="steer", body="Dim the screen too")
    owner.post_run_control(runId=run["id"], action="pause")
    play(6)
    assert "Dim the screen too" in owner.list_comments(issueId=key)["comments"][0]["body"]
    assert runs(owner, key)[0]["tokens"] == run["tokens"]
    owner.post_run_control(runId=run["id"], action="stop")
    play(6)
    assert len(runs(owner, key)) == 1
    assert "lease" not in owner.get_issue(id=key)


def test_an_issue_that_the_owner_files_is_worked_on(play, owner):
    key = owner.new("Paint the slipway", priority=1, project="Gangway", cycle="current")
    play(30)
    assert owner.get_issue(id=key)["stage"] == "landed"
