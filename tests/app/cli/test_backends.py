import json

import pytest

from tests.support.backends import git, github, linear, world
from tests.support.calling import refused
from tests.support.git import Git
from tests.support.serving import serving

__all__ = ["github", "linear", "world"]


@pytest.fixture
def shop(world, muster, monkeypatch):
    root = world.folder / "shop"
    (root / "src").mkdir(parents=True)
    git(root, "init")
    monkeypatch.chdir(root / "src")
    return root


def convention(root):
    return json.loads((root / ".muster/tracking.json").read_text())


def change(muster, *arguments):
    token = muster.json("backend", *arguments, at_terminal=True)["confirm"]
    return muster("backend", *arguments, "--confirm", token, at_terminal=True).out


def test_init_sets_a_repository_up_in_one_step_and_may_be_run_again(muster, shop):
    assert "shop keeps its issues in the built-in tracker" in muster("init").out
    saved = convention(shop)

    assert not muster.json("init")["isNew"] and convention(shop) == saved
    assert (saved["backend"], saved["decidedBy"]) == ("builtin", "discovery")
    assert muster.json("new", "First")["project"] == "shop"
    assert "muster backend set" in muster.refused("init", "--backend", "markdown")["message"]


def test_work_from_before_init_is_pointed_to(muster, shop):
    earlier = muster.new()
    muster("init")

    assert "project:none" in muster("list").err
    assert "project:none" in muster("ready").err
    assert muster.keys("list", "project:none") == [earlier]


def test_an_import_joins_the_repositorys_project(muster, shop):
    muster("init")
    (shop / "issues.jsonl").write_text('{"id": "bd-1", "title": "Old", "status": "open"}\n')

    muster("import", shop / "issues.jsonl")

    assert muster.keys("list") == ["bd-1"]


def test_init_takes_the_github_repository_from_origin(muster, shop, github):
    assert "--github" in muster.refused("init", "--backend", "github")["message"]
    assert muster.json("backend")["projects"] == [] and not (shop / ".muster").exists()
    git(shop, "remote", "add", "origin", "git@github.com:acme/shop.git")

    muster("init", "--backend", "github", at_terminal=True)

    assert (convention(shop)["github"], convention(shop)["decidedBy"]) == (
        {"repo": "acme/shop"},
        "owner",
    )
    assert muster.new("Crash") == "#1" and "Crash" in muster("show", "1").out


def test_a_second_repository_joins_a_project_only_by_name(world, muster, shop, monkeypatch):
    muster("init")
    key = muster.new()
    other = world.folder / "elsewhere" / "shop"
    other.mkdir(parents=True)
    monkeypatch.chdir(other)

    assert "already registered" in muster.refused("init")["message"]
    muster("init", "--name", "shop")

    assert muster.keys("list") == [key]


def test_a_switch_moves_nothing_and_switching_back_shows_the_issues_again(muster, shop):
    muster("init")
    local = muster.new()

    preview = muster("backend", "set", "markdown", "--dry-run", at_terminal=True).out
    assert "stay there" in preview and convention(shop)["backend"] == "builtin"
    assert "now uses Markdown" in change(muster, "set", "markdown", "--directory", "docs/issues")
    item = muster.new()
    assert muster.keys("list") == [item] and len(list(shop.glob("docs/issues/*.md"))) == 1
    assert muster.json("show", local)["identifier"] == local

    change(muster, "set", "builtin")
    assert muster.keys("list") == [local]
    change(muster, "set", "markdown")
    assert muster.keys("list") == [item]


def test_a_confirmation_is_bound_to_its_preview(world, muster, shop):
    muster("init")
    owner = world.at(None, "owner")
    token = owner.set_backend(project="shop", backend="markdown")["confirm"]

    with refused("precondition_failed"):
        owner.set_backend(project="shop", backend="markdown", directory="other", confirm=token)
    (shop / ".muster/tracking.json").write_text(json.dumps(convention(shop) | {"note": "Mine"}))
    with refused("precondition_failed"):
        owner.set_backend(project="shop", backend="markdown", confirm=token)

    assert convention(shop)["backend"] == "builtin"


def test_only_the_owner_chooses_and_linear_must_be_connected(world, muster, shop):
    muster("init")

    assert muster.refused("backend", "set", "markdown")["reason"] == "forbidden"
    with refused("forbidden"):
        world.at(None, "lead").set_backend(backend="markdown")
    refusal = muster.refused("backend", "default", "linear", at_terminal=True)
    assert refusal["reason"] == "linear_not_connected"


def test_the_default_is_for_new_projects_only(world, muster, shop):
    blog = world.repository("blog", "builtin")

    change(muster, "default", "markdown")
    muster("init")

    assert (convention(shop)["backend"], convention(blog)["backend"]) == ("markdown", "builtin")
    shown = muster("backend").out
    assert "Markdown files in" in shown and "tracking.json says so" in shown
    assert muster.json("new", "A post", "--repo", "blog")["project"] == "blog"


def test_a_project_whose_repository_is_gone_is_explained_and_can_be_forgotten(world, muster):
    (world.repository("blog", "markdown") / ".muster/tracking.json").unlink()

    assert "muster backend forget blog" in muster("backend").out
    muster("backend", "forget", "blog", at_terminal=True)

    assert muster.json("backend")["projects"] == []


def test_a_list_says_which_files_it_left_out(muster, shop):
    muster("init", "--backend", "markdown", "--directory", "src")
    (shop / "src/open.md").write_text("---\ntitle: Never closed\n")

    assert "open.md: left out" in muster("list").err


def test_a_services_client_does_not_write_past_its_repository(muster, shop, home, monkeypatch):
    muster("init", "--backend", "markdown")

    with serving(home) as service:
        monkeypatch.setenv("MUSTER_URL", service.url)
        monkeypatch.setenv("MUSTER_TOKEN", service.token("worker"))

        assert muster.new().startswith("W-")


@pytest.mark.parametrize("origin", [None, "git@example.com:acme/shop.git"])
def test_a_second_clone_shares_the_first_ones_issues(muster, shop, monkeypatch, origin):
    muster("init")
    key = muster.new()
    first = Git(shop)
    first("add", ".muster")
    first.commit("Track issues")
    for name in ("again", "apart"):
        first("clone", ".", f"../{name}")
    if origin:
        first("remote", "add", "origin", origin)
        Git(shop.with_name("again"))("remote", "set-url", "origin", "https://example.com/acme/shop")

    monkeypatch.chdir(shop.with_name("again"))
    assert (muster.json("init")["project"], muster.keys("list")) == ("shop", [key])
    monkeypatch.chdir(shop.with_name("apart"))
    assert (muster.json("init", "--name", "Fork")["project"], muster.keys("list")) == ("Fork", [])
