import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from store.providers.markdown.backend import Markdown
from tests.support.backends import World
from tests.support.calling import keys, refused

TYPED = (
    "\ufeff---\r\n# Ask Ada first\r\nID: W-abc123\r\nTitle: Fix: it\r\nsprint: 4\r\n"
    "Priority: 3  # for now\r\ncreated: 2026-01-01\r\n---\r\n"
    "Text  \r\n\r\n## Acceptance Criteria\r\n- [x] Done\r\n\r\n\r\n"
)


@pytest.fixture
def root(world):
    return world.repository("shop", "markdown")


@pytest.fixture
def items(root):
    (root / ".muster/items").mkdir()
    return root / ".muster/items"


@pytest.fixture
def lark(world, root):
    return world.at(root)


def test_a_new_item_is_one_file_in_the_documented_form(lark, items):
    lark.create_issue_label(name="api")
    epic = lark.new()
    fields = {"assignee": "Ada", "priority": 2, "labels": ["api"], "description": "Why"}
    issue = lark.save_issue(title="Retry uploads!", blockedBy=[epic], parentId=epic, **fields)

    key, at = issue["identifier"], issue["createdAt"]
    file = items / f"{key}-retry-uploads.md"
    assert re.fullmatch("W-[a-z0-9]{6}", key) and issue["url"] == file.as_uri()
    assert file.read_text() == (
        f"---\nid: {key}\ntitle: Retry uploads!\nstatus: todo\nowner: Ada\npriority: 2\n"
        f'depends_on: {epic}\ncreated: {at}\nupdated: {at}\nparent: {epic}\nlabels: ["api"]\n'
        "---\n\nWhy\n"
    )
    assert len(os.listdir(items)) == 2


def test_an_edit_keeps_every_other_byte_and_the_mode(lark, items):
    file = items / "mine.md"
    file.write_bytes(TYPED.encode())
    file.chmod(0o640)

    at = lark.save_issue(id="W-abc123", priority=1)["updatedAt"]

    expected = TYPED.replace("3  #", "1  #").replace("01-01\r\n", f"01-01\r\nupdated: {at}\r\n")
    assert file.read_bytes() == expected.encode()
    assert file.stat().st_mode & 0o777 == 0o640


def test_edits_by_hand_show_at_once_even_at_the_same_size_and_time(lark, items):
    file = items / "a.md"
    file.write_text("---\ntitle: One\n---\n")
    assert lark.get_issue(id="a")["title"] == "One"
    stamp = file.stat().st_mtime_ns

    file.write_text("---\ntitle: Two\n---\n")
    os.utime(file, ns=(stamp, stamp))

    assert lark.get_issue(id="a")["title"] == "Two"


@pytest.fixture
def typing_meanwhile(monkeypatch, items):
    """Someone saves the file after the rule has read it."""
    file, update = items / "a.md", Markdown.update
    file.write_text("---\ntitle: One\n---\nOld\n")

    def late(self, edits):
        file.write_text("---\ntitle: One\nowner: Ada\n---\nTyped\n")
        return update(self, edits)

    monkeypatch.setattr(Markdown, "update", late)
    return file


def test_a_write_is_merged_onto_a_fresh_read(lark, typing_meanwhile):
    issue = lark.save_issue(id="a", priority=1)

    assert (issue["priority"], issue["assignee"], issue["description"]) == (1, "Ada", "Typed")


def test_a_patch_never_overwrites_text_typed_meanwhile(lark, typing_meanwhile):
    with refused("precondition_failed"):
        lark.save_issue(id="a", patch=[{"op": "append", "text": "er"}], estimate=3)

    assert typing_meanwhile.read_text().endswith("Typed\n")
    assert lark.get_issue(id="a")["estimate"] is None


def test_dependencies_typed_loosely_can_still_be_edited(lark, items):
    for name, text in (("a", "depends_on: B, gone, GONE"), ("b", ""), ("c", "")):
        (items / f"{name}.md").write_text(f"---\n{text}\n---\n")

    lark.save_issue(id="a", blockedBy=["c"], removeBlockedBy=["gone"])

    assert "depends_on: B, c\n" in (items / "a.md").read_text()


def test_side_storage_outlives_a_change_of_branch_and_a_move(world, lark, root, items):
    key = lark.new(dueDate="2026-04-01")
    lark.save_comment(issueId=key, body="Kept")
    (file,) = items.iterdir()
    text = file.read_text()
    assert "2026-04-01" not in text and "Kept" not in text

    file.unlink()
    assert keys(lark.list_issues()) == []
    file.write_text(text)
    lark = world.at(root.rename(root.with_name("moved")))

    issue = lark.get_issue(id=key)
    assert issue["dueDate"] == "2026-04-01" and "/moved/" in issue["url"]
    assert [each["body"] for each in lark.list_comments(issueId=key)["comments"]] == ["Kept"]


def test_side_storage_is_one_repositorys(world, lark):
    lark.save_project(name="Checkout")

    other = world.at(world.repository("blog", "markdown"))

    assert [project["name"] for project in other.list_projects()["projects"]] == ["blog"]


def test_files_that_cannot_be_read_are_named_and_the_rest_listed(lark, items, tmp_path):
    (items / "W-abc123-real.md").write_text("---\nid: W-abc123\ntitle: Real\ndepends_on: x\n---\n")
    (items / "copy.md").write_text("---\nid: W-abc123\ntitle: Copy\n---\n")
    (items / "wide.md").write_text("---\ntitle: Wide\n---\n", encoding="utf-16")
    (items / "empty.md").touch()
    (items / "README.md").write_text("# About")
    (tmp_path / "private.md").write_text("# Private")
    (items / "link.md").symlink_to(tmp_path / "private.md")

    page = lark.list_issues(fields=["title", "relations"])

    (issue,) = page["issues"]
    assert (issue["title"], issue["relations"]["blockedBy"][0]["external"]) == ("Real", True)
    named = [each.split(":")[0] for each in page["warnings"]]
    assert named == ["copy.md", "empty.md", "link.md", "wide.md"]
    with refused(match="wide.md: left out, because it is not UTF-8"):
        lark.get_issue(id="wide")
    (items / "W-abc123-real.md").unlink()
    assert lark.get_issue(id="W-abc123")["title"] == "Copy"


def test_a_convention_is_read_as_people_type_it(lark, root):
    file = root / ".muster/tracking.json"
    file.write_text('{"schema_version": "1", "Backend": "Markdown", "Directory": "docs/todo/"}')
    lark.new()
    assert len(os.listdir(root / "docs/todo")) == 1

    file.write_text('{\n"backend": "markdown",\n// a comment\n}')
    with refused("convention_unreadable", match="on line 3"):
        lark.new()


def test_a_convention_cannot_reach_outside_its_repository(lark, root):
    convention = {"backend": "markdown", "directory": "../outside"}
    (root / ".muster/tracking.json").write_text(json.dumps(convention))

    with refused("unroutable", match="outside"):
        lark.new()
    assert not (root.parent / "outside").exists()


def test_a_folder_that_cannot_be_written_changes_nothing(lark, root):
    (root / ".muster/items").write_text("a file where the folder should be")

    with refused("unavailable", match="cannot read .*items: .* check the path"):
        lark.new()


def test_writers_at_once_lose_no_edit(world, lark, root):
    key = lark.new()

    def append(number):
        with world.home.open_tracker() as tracker:
            agent = World(world.home, tracker, world.folder).at(root, f"w{number}")
            agent.save_issue(id=key, patch=[{"op": "append", "text": str(number)}])

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(append, range(6)))

    assert sorted(lark.get_issue(id=key)["description"]) == list("012345")
