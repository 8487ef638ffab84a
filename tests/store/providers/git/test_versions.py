import random

import pytest

from store.providers.git import versions
from store.providers.git.repository import Repository, name_of_remote
from store.providers.git.versions import read_versions
from tests.support.calling import refused
from tests.support.git import Git


@pytest.fixture
def git(tmp_path):
    return Git.init(tmp_path / "widget")


def read(git):
    return read_versions(Repository(git.folder))


def subjects(found):
    return {each.tag: [commit.subject for commit in each.commits] for each in found.whole}


def test_versions_go_in_semantic_order_and_the_first_takes_all_before_it(git):
    tags = ["v1.9.0", "v1.10.0", "v2.0.0-rc.2", "v2.0.0-rc.10", "v2.0.0"]
    git.load([("root", [], []), *((tag, [n], [tag]) for n, tag in enumerate(tags))])
    git.commit("unreleased")
    found = subjects(read(git))
    assert list(found) == tags
    assert found == {tag: [tag] for tag in tags} | {"v1.9.0": ["v1.9.0", "root"]}


def test_an_annotated_tag_has_its_own_date_and_a_light_one_its_commits(git):
    git.commit("one", "v1.0.0", date="2026-01-05T23:30:00-05:00")
    git.commit("two\n\nCloses ENG-4.")
    git("tag", "-a", "inner", "-m", "ENG-99", date="2026-02-02T00:00:00Z")
    git("tag", "-a", "v1.1.0", "-m", "A tag of a tag", "inner", date="2026-02-03T00:00:00Z")
    light, annotated = read(git).whole
    assert (light.date, light.date_kind) == ("2026-01-06T04:30:00.000Z", "commit")
    assert (annotated.date, annotated.date_kind) == ("2026-02-03T00:00:00.000Z", "tag")
    assert (annotated.commit, annotated.mentions) == (git("rev-parse", "HEAD"), ["ENG-4"])


def test_other_tags_and_moving_major_tags_are_not_versions(git):
    git.load([("one", [], ["v1.0.0", "vendor"]), ("two", [0], ["v1.1.0", "v1", "v1.1", "1.2"])])
    git("tag", "v9.0.0", "HEAD^{tree}")
    assert subjects(read(git)) == {"v1.0.0": ["one"], "v1.1.0": ["two"]}


@pytest.mark.parametrize("seed", range(3))
def test_each_range_is_what_git_says_on_a_tangled_history(git, seed):
    rng = random.Random(seed)
    tags = {number: [f"v1.{minor}.0"] for minor, number in enumerate(rng.sample(range(60), 8))}
    parents = [rng.sample(range(n), min(n, rng.choice((1, 1, 2)))) for n in range(60)]
    git.load((f"c{n}", parents[n], tags.get(n, [])) for n in range(60))
    previous = []
    for each in read(git).whole:
        expected = git("rev-list", each.tag, *previous).split()
        assert sorted(commit.sha for commit in each.commits) == sorted(expected)
        previous = [f"^{each.tag}"]
    assert previous == ["^v1.7.0"]


def test_a_long_list_of_commits_is_cut_but_its_keys_are_not(git):
    total = versions.LISTED_COMMITS + 2
    git.load((f"ENG-{n}", [n - 1][:n], ["v1.0.0"] * (n == total - 1)) for n in range(total))
    [found] = read(git).whole
    assert (len(found.commits), found.commits_left_out) == (versions.LISTED_COMMITS, 2)
    assert len(found.mentions) == total


def test_a_shallow_clone_tells_only_the_versions_that_it_has_whole(git, tmp_path):
    git.load((f"c{n}", [n - 1][:n], [f"v1.{n // 2}.0"] * (n % 2)) for n in range(8))
    for depth in (1, 3):
        git("clone", f"--depth={depth}", git.folder.as_uri(), tmp_path / str(depth))
    found = read(Git(tmp_path / "3"))
    assert (subjects(found), found.incomplete) == ({"v1.3.0": ["c7", "c6"]}, ["v1.2.0"])
    with refused(match="git fetch --unshallow"):
        read(Git(tmp_path / "1"))


def test_the_users_log_settings_and_encodings_change_nothing(git):
    git("config", "i18n.commitEncoding", "latin1")
    git("commit", "--allow-empty", "-F", "-", feed="Señal ENG-1".encode("latin1"))
    git("tag", "v1.0.0")
    for setting in ("log.showSignature true", "format.pretty oneline", "color.ui always"):
        git("config", *setting.split())
    assert subjects(read(git)) == {"v1.0.0": ["Señal ENG-1"]}


def test_an_empty_repository_has_none_and_a_plain_folder_is_refused(git, tmp_path):
    assert read(git) == ([], [])
    with refused(match="not a git repository"):
        read(Git(tmp_path))


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/widget.git",
        "github.com:/acme/widget",
        "https://github.com/Acme/Widget",
        "https://ada:s3c@ret@GitHub.com:443/acme/widget.git/",
        "https://www.github.com/acme/widget.git?token=s3cret",
        "ssh://git@ssh.github.com:443/acme/widget.git",
        "git+ssh://git@github.com/acme/widget.git",
        "git://github.com/acme/widget.git",
    ],
)
def test_every_spelling_of_a_remote_is_one_name(url):
    assert name_of_remote(url) == "github.com/acme/widget"


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        ("git@gitlab.com:acme/maps/widget.git", "gitlab.com/acme/maps/widget"),
        (None, "local/widget"),
    ],
)
def test_worktrees_subfolders_and_local_clones_share_the_name(tmp_path, origin, name):
    git = Git.init(tmp_path / "widget", origin)
    git.commit("one", "v1.0.0")
    git("worktree", "add", tmp_path / "linked")
    git("clone", git.folder, tmp_path / "copy")
    (tmp_path / "linked/src").mkdir()
    for folder in ("widget", "linked/src", "copy"):
        assert Repository(tmp_path / folder).name() == name
        assert read(Git(tmp_path / folder)) == read(git)
