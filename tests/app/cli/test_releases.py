import json

import pytest

from tests.support import proving
from tests.support.git import Git
from tests.support.serving import serving


@pytest.fixture
def git(muster, tmp_path, monkeypatch, lark, wren):
    """Two versions. The first names a proven issue, the second one without proof."""
    proven, bare = lark.new("Retry on timeout"), lark.new("Slow start")
    wren.post_bundle_check(bundleId=proving.bundle(lark, proven)["id"])
    git = Git.init(tmp_path / "widget", "https://ada:s3cret@github.com/acme/widget.git")
    git.commit(f"Retry, in UTF-8\n\nFixes {proven} and ENG-12.", "v1.9.0")
    git.commit(f"Merge branch 'lark/{bare.lower()}-start'\x1b[2J", "v1.10.0")
    monkeypatch.chdir(git.folder)
    return git


def test_a_sync_delivers_reports_and_then_changes_nothing(muster, git, tracker):
    result = muster.json("--as", "lark", "releases", "sync")
    assert (result["repository"], result["lane"]) == ("github.com/acme/widget", "repository")
    assert result["delivered"] == [{"identifier": "LOCAL-1", "version": "v1.9.0"}]
    assert [each["reason"] for each in result["skipped"]] == ["evidence_bundle_required"]
    assert muster.json("show", "LOCAL-1")["updatedByActor"]["id"] == "lead"
    before = tracker.head()
    again = muster("releases", "sync").out
    assert "LOCAL-2 in v1.10.0: it has no evidence" in again and "1 already delivered" in again
    assert tracker.head() == before


def test_list_and_show(muster, git):
    assert "muster releases sync" in muster("releases", "list").err
    muster("releases", "sync")
    rows = [row.split() for row in muster("releases", "list").out.splitlines()[1:]]
    assert [(row[0], row[-1]) for row in rows] == [("v1.10.0", "LOCAL-2"), ("v1.9.0", "LOCAL-1")]
    assert "--all" in muster("releases", "list", "-n", "1").err
    assert len(muster.json("releases", "list", "--all")["releases"]) == 2
    shown = muster("releases", "show", "1.10.0").out
    assert "Slow start" in shown and "Merge branch" in shown and "\x1b" not in shown


def test_the_convention_gives_the_lane_and_the_team(muster, git):
    (git.folder / ".muster").mkdir()
    convention = {"backend": "linear", "linear": {"team": "ENG"}, "releases": {"lane": "web"}}
    (git.folder / ".muster/tracking.json").write_text(json.dumps(convention))
    muster("releases", "sync")
    release = muster.json("releases", "show", "github.com/acme/widget:web:v1.9.0")
    assert [item["key"] for item in release["items"]] == ["LOCAL-1", "ENG-12"]
    assert release["items"][1] == {"key": "ENG-12"}


def test_a_source_other_than_tags_is_refused_by_name(muster, git, lead):
    (file := git.folder / ".muster/tracking.json").parent.mkdir()
    file.write_text(json.dumps({"backend": "markdown", "releases": {"source": "github"}}))
    assert "`releases.source`" in muster.refused("releases", "sync")["message"]
    assert lead.list_releases()["releases"] == []
    file.write_text(json.dumps({"backend": "markdown", "releases": {"source": "Tags"}}))
    assert len(muster.json("releases", "sync")["releases"]) == 2


def test_against_a_service_it_takes_the_leads_token(muster, git, home, lead, monkeypatch):
    with serving(home) as served:
        monkeypatch.setenv("MUSTER_URL", served.url)
        monkeypatch.setenv("MUSTER_TOKEN", served.token("worker", "lark"))
        assert muster.refused("releases", "sync")["reason"] == "forbidden"
        assert lead.list_releases()["releases"] == []
        monkeypatch.setenv("MUSTER_TOKEN", served.token("lead", "lead"))
        assert len(muster.json("releases", "sync")["delivered"]) == 1
        assert muster.json("releases", "sync")["delivered"] == []


def test_a_shallow_clone_takes_nothing_from_a_recorded_release(muster, git, tmp_path, monkeypatch):
    git.commit("Tidy", "v1.11.0")
    muster("releases", "sync")
    before = muster.json("releases", "list")
    git("clone", "--depth=2", git.folder.as_uri(), tmp_path / "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    assert muster.json("releases", "sync")["incomplete"] == ["v1.10.0"]
    assert muster.json("releases", "list") == before


def test_without_tags_or_a_repository_it_says_so(muster, tmp_path):
    assert "not a git repository" in muster.refused("releases", "sync")["message"]
    Git.init(tmp_path)
    assert "no version tags" in muster("releases", "sync").out
