"""`muster init` on a home that is a client of a service elsewhere."""

import json
import shutil
from contextlib import ExitStack

import pytest

from store.home import Home
from store.model.actors import Caller
from store.service.desk import Desk
from tests.support.serving import serving


@pytest.fixture
def running():
    with ExitStack() as running:
        yield running


@pytest.fixture
def desk(muster, tmp_path, running):
    desk = running.enter_context(serving(Home(tmp_path / "desk")))
    desk.call("save_project", name="Site")
    desk.call("save_issue", title="Loose", priority=1)
    desk.call("save_issue", title="On the site", project="Site")
    muster("connect", desk.url, "--token", desk.token("owner"))
    return desk


@pytest.fixture
def site(tmp_path, monkeypatch, muster):
    for folder in (".git", "src"):
        (tmp_path / "site" / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "site/src")
    return tmp_path / "site"


def test_commands_in_the_repository_take_its_project(muster, desk, site, running, monkeypatch):
    assert "(project Site)" in muster("init").out
    assert not (site / ".muster").exists()
    assert "(project Site)" in muster("backend").out

    assert muster.keys("list") == muster.keys("ready") == ["LOCAL-2"]
    assert (muster.keys("search", "loose"), muster.keys("list", "project:none")) == (
        [],
        ["LOCAL-1"],
    )
    assert muster.json("claim")["identifier"] == "LOCAL-2"
    assert not muster.json("edit", "LOCAL-1", "-p", "low").get("project")
    assert not muster.json("new", "Apart", "--project", "none").get("project")
    running.close()
    offline = muster.json("new", "On the train")
    assert (offline["project"], offline["queued"]) == ("Site", True)
    monkeypatch.chdir(site.parent)
    assert not muster.json("new", "Outside").get("project")


def test_an_empty_list_tells_of_the_issues_in_no_project(muster, desk, site):
    muster("init", "--name", "Shop")

    for command in ("list", "ready"):
        assert "in no project: 1; the filter `project:none`" in muster(command).err
    assert "warnings" not in muster.json("list", "label:none")
    muster.new()
    assert "warnings" not in muster.json("list")


def test_a_cycle_is_the_repositorys_unless_it_is_named(muster, desk, site):
    desk.call("save_project", name="Next")
    desk.call("save_issue", title="Elsewhere", project="Next")
    muster("init")
    muster("cycle", "add", "LOCAL-2", "LOCAL-3")

    for words in ((), ("current",), ("1",), ("site", "1")):
        assert muster.json("cycle", "show", *words)["issues"] == ["LOCAL-2"]
    other = muster.json("cycle", "show", "next")
    assert other["issues"] == ["LOCAL-3"]
    assert muster.json("call", "get_cycle", json.dumps({"id": other["id"]}))["project"] == "Next"


def test_a_project_is_made_once_and_another_may_be_chosen(muster, desk, site):
    assert "That project is new" in muster("init", "--name", "Shop").out
    assert not muster.json("init")["isNewProject"]
    assert muster.json("new", "First")["project"] == "Shop"

    muster("init", "--name", "site")

    assert muster.json("new", "Second")["project"] == "Site"
    assert len(desk.call("list_projects")["projects"]) == 2


def test_another_backend_is_set_up_on_the_stores_machine(muster, desk, site, tmp_path):
    advice = muster.refused("init", "--backend", "markdown")["message"]
    assert f"a folder called site on the machine that serves {desk.url}" in advice

    home, clone = Home(tmp_path / "desk"), tmp_path / "there/site"
    (clone / ".git").mkdir(parents=True)
    with home.open_tracker() as tracker:
        there = Desk(home, tracker, clone)
        there.call(Caller.named("lead"), "init_repository", {"backend": "markdown"})
    assert "pull it here" in muster.refused("init")["message"]
    shutil.copytree(clone / ".muster", site / ".muster")

    assert "Markdown files" in muster("init").out
    assert muster.new().startswith("W-")


def test_a_binding_does_not_outlast_its_store_unnoticed(muster, desk, site, tmp_path):
    muster("init")
    with serving(Home(tmp_path / "other")) as other:
        muster("connect", other.url, "--token", other.token("owner"))
        assert "run `muster init` again" in muster.refused("new", "Lost")["message"]
        muster("init")
        assert muster.json("new", "Found")["project"] == "site"


def test_an_agent_binds_nothing_and_is_told_how_it_gets_a_project(muster, desk, site, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert muster.refused("init")["reason"] == "forbidden"
    monkeypatch.setenv("MUSTER_URL", desk.url)
    monkeypatch.setenv("MUSTER_TOKEN", desk.token("worker", "lark"))
    assert "--role worker --project PROJECT" in muster.refused("init")["message"]
