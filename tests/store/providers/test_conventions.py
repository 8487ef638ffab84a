import json
import subprocess

import pytest

from store.providers import conventions, registry
from store.providers.conventions import Convention, LinearScope
from store.providers.registry import Registered
from tests.support.calling import refused

ON_LINEAR = Convention(backend="linear", linear=LinearScope("ENG"))


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repo(tmp_path):
    root = tmp_path / "repo"
    (root / "src" / "deep").mkdir(parents=True)
    git(root, "init")
    conventions.write(root, ON_LINEAR)
    git(root, "add", ".")
    git(root, "commit", "-m", "Start")
    git(root, "worktree", "add", tmp_path / "linked")
    return root


def test_it_is_found_from_a_subfolder_and_the_main_checkout_speaks_for_a_worktree(repo, tmp_path):
    assert conventions.find(repo / "src" / "deep") == (repo, ON_LINEAR)
    conventions.write(repo, Convention(backend="builtin"))
    assert conventions.find(tmp_path / "linked") == (repo, Convention(backend="builtin"))
    assert conventions.repository(tmp_path / "linked") == repo


def test_a_repository_does_not_inherit_from_the_folder_around_it(repo):
    git(repo / "src", "init")
    assert conventions.find(repo / "src" / "deep") is None


def test_a_file_as_people_save_it_is_read_and_its_own_keys_are_kept(repo):
    conventions.write_bytes(repo, b'\xef\xbb\xbf{\r\n"backend": "Markdown", "ours": [1]}\r\n')
    assert conventions.read(repo).backend == "markdown"
    conventions.write(repo, ON_LINEAR)
    assert json.loads(conventions.read_bytes(repo))["ours"] == [1]


@pytest.mark.parametrize(
    "data",
    [b"", b"[]", b"{}", b'{"backend": "jira"}', b'{"backend": "linear", "schemaVersion": 2}'],
)
def test_a_bad_file_is_refused_by_its_path(repo, data):
    conventions.write_bytes(repo, data)
    with refused("convention_unreadable", "tracking.json"):
        conventions.find(repo)


def test_a_registered_project_is_found_by_name_and_from_its_folders(repo, tmp_path, tracker):
    web = Registered(name="Web", repositories=[str(repo)])
    registry.save(tracker.db, web)
    assert registry.named(tracker.db, "web") == web
    assert registry.holding(tracker.db, conventions.places(tmp_path / "linked")) == web
    assert registry.holding(tracker.db, conventions.places(tmp_path)) is None
    with refused(match="did you mean `Web`"):
        registry.named(tracker.db, "webb")
    with refused(match="already belongs"):
        registry.save(tracker.db, Registered(name="Other", repositories=[str(repo)]))


def test_a_binding_names_a_tracker_project_that_no_other_has(tracker, owner):
    project = owner.save_project(name="Web", addTeams=["LOCAL"])["uuid"]
    registry.save(tracker.db, Registered(name="Web", tracker_project_id=project))
    assert registry.bound_to(tracker.db, project).name == "Web"
    with refused(match="already bound to Web"):
        registry.save(tracker.db, Registered(name="Other", tracker_project_id=project))
    with refused(match="no tracker project"):
        registry.save(tracker.db, Registered(name="Other", tracker_project_id="missing"))


def test_keys_inside_a_part_may_be_in_any_case(tmp_path):
    data = b'{"backend": "linear", "Linear": {"team": "ENG", "Project": "Atlas"}}'
    assert conventions.parse(data, tmp_path).linear.project == "Atlas"
