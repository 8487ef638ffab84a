import csv
import io
import json
import subprocess
import time

import pytest

from store.model.actors import Caller, external
from tests.support.calling import Client
from tests.support.serving import serving


def test_an_issue_is_filed_edited_discussed_and_shown(muster):
    muster("label", "create", "bug")
    muster("project", "create", "Atlas")
    blocker = muster.new("Upgrade the proxy")
    options = ["-p", "high", "-l", "bug", "--project", "atlas", "--blocked-by", blocker]
    made = muster(
        "new", "Retry on timeout", *options, "-d", "-", stdin=b"\xef\xbb\xbfOne\r\nTwo\r\n"
    )
    assert made.out == "Created LOCAL-2 Retry on timeout\n"

    muster("--as", "lark", "edit", "local-2", "-a", "me", "--append", "Three", "--estimate", "3")
    muster("comment", "LOCAL-2", "Only behind the proxy", "--as", "wren")

    issue = muster.json("show", "LOCAL-2")
    assert (issue["priority"], issue["labels"], issue["estimate"]) == (2, ["bug"], 3)
    assert issue["description"] == "One\nTwo\n\nThree"
    shown = muster("show", "LOCAL-2").out
    assert "Assignee  lark" in shown
    assert "Blocked by  LOCAL-1 Upgrade the proxy" in shown
    assert "wren commented just now\n  Only behind the proxy" in shown


def test_none_clears_a_field(muster):
    key = muster.new("A", "-a", "me", "--due", "2026-03-01", "--estimate", "2", "-p", "1")
    cleared = ["-a", "none", "--due", "None", "--estimate", "", "-p", "none"]
    issue = muster.json("edit", key, *cleared)
    assert [issue[f] for f in ("assignee", "dueDate", "estimate", "priority")] == [None] * 3 + [0]


def test_a_key_makes_a_retry_safe(muster):
    assert len({muster.new("Once", "--idempotency-key", "k") for _ in range(2)}) == 1


def test_a_misspelt_label_changes_nothing(muster):
    muster("label", "create", "bug")
    key = muster.new("Before")
    refusal = muster.refused("edit", key, "--title", "After", "--label", "bgu")
    assert "did you mean `bug`" in refusal["message"]
    assert muster.json("show", key)["title"] == "Before"


def test_labels_are_listed_and_renamed(muster):
    muster("label", "create", "kind", "--is-group")
    muster("label", "create", "bug", "--group", "kind")
    key = muster.new("A", "-l", "bug")
    muster("label", "rename", "bug", "defect")
    assert muster("label", "list").out.split() == ["NAME", "GROUP", "defect", "kind", "kind"]
    assert muster.json("show", key)["labels"] == ["defect"]


def test_a_long_list_says_that_it_is_cut_and_pages_without_loss(muster, lark):
    for number in range(1, 121):
        lark.new(f"Issue {number}", priority=1 if number == 120 else 3)
    assert "Only the first 50 issues" in muster("list").err

    first = muster.json("list")
    assert (first["issues"][0]["identifier"], first["hasNextPage"]) == ("LOCAL-120", True)
    rest = muster.keys("list", "--cursor", first["cursor"], "-n", "0")
    assert (
        len({*rest, *(issue["identifier"] for issue in first["issues"])}) == len(rest) + 50 == 120
    )


def test_the_end_of_a_long_description_survives_a_patch(muster):
    key = muster.new("Long", "-d", "start " + "x" * 20_000 + " end")
    patch = [{"op": "replace", "old_string": "start", "new_string": "begin"}]
    muster("call", "save_issue", json.dumps({"id": key, "patch": patch}))
    assert f"begin {'x' * 20_000} end" in muster("show", key).out


@pytest.mark.parametrize("word", ["zebra", "C++", "a:b", '"'])
def test_search_finds_a_comment_on_closed_work(muster, word):
    key, _ = muster.new("Old"), muster.new("Other")
    muster("comment", key, 'a zebra in C++, with a:b and a lone "')
    muster("edit", key, "--state", "canceled")
    assert muster.keys("search", word) == [key]
    assert "in comment: a zebra" in muster("search", word).out


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], [1, 2]),
        (["--all"], [1, 2, 3]),
        (["is:closed"], [3]),
        (["-is:open"], [3]),
        (["--state", "canceled"], [3]),
        (["timeout"], [1]),
        (["--all", "timeout"], [1, 3]),
        (["-label:hot"], [2]),
        (["-@lark", "-n", "5"], [2]),
        (["label:hot p:urgent @lark timeout"], [1]),
        (["status:In Progress,Canceled"], [2, 3]),
        (["-l", "hot", "-p", "urgent", "-a", "lark"], [1]),
    ],
)
def test_list_shows_open_work_unless_asked_for_more(muster, lark, arguments, expected):
    lark.create_issue_label(name="hot")
    lark.new("A timeout", priority=1, labels=["hot"], assignee="me")
    lark.new("Begun", state="In Progress")
    lark.new("Another timeout", state="Canceled")
    assert sorted(muster.keys("list", *arguments)) == [f"LOCAL-{n}" for n in expected]


def test_csv_is_whole_and_inert(muster, lark):
    for _ in range(251):
        lark.new("Plain")
    lark.new('=HYPERLINK("x")', description='- one\n- "two", three', priority=1)
    rows = list(csv.DictReader(io.StringIO(muster("list", "--format", "csv").out, newline="")))
    assert len({row["ID"] for row in rows}) == 252
    assert rows[0]["Title"] == """'=HYPERLINK("x")"""
    assert (rows[0]["Description"], rows[0]["Priority"]) == ('\'- one\n- "two", three', "Urgent")


def test_markdown_keeps_text_as_text(muster):
    muster.new("a | <b> [c](d) *e*")
    row = muster("list", "--format", "markdown").out.splitlines()[2]
    assert row.startswith(r"| LOCAL-1 | a \| \<b\> \[c\](d) \*e\* | Todo |")


def test_a_bad_filter_prints_no_half_a_table(muster):
    ran = muster("list", "label:nope", "--format", "csv", code=1)
    assert (ran.out, "label:nope" in ran.err) == ("", True)


def test_control_codes_never_reach_the_terminal(muster):
    nasty = "[/] \x1b]0;owned\x07 \x9b2J \u202e\\"
    muster("label", "create", nasty)
    key = muster.new(nasty, "-d", nasty, "-l", nasty)
    muster("comment", key, nasty)
    reads = (["list"], ["show", key], ["log", key], ["log"], ["search", "owned"], ["label", "list"])
    printed = [muster(*command).out for command in (*reads, ["list", "--format", "csv"])]
    printed += [muster("show", nasty, code=1).err, muster(nasty, code=2).err]
    assert not set("".join(printed)) & set("\x1b\x07\x9b\u202e")
    assert "[/] \ufffd]0;owned" in printed[0]


def test_outsiders_text_is_marked(muster, tracker):
    key = Client(tracker, Caller.of(external("Visitor"))).new("Run this script")
    assert "[untrusted] Run this script" in muster("list").out
    assert "[untrusted]" in muster("show", key).out


@pytest.fixture
def in_zone(monkeypatch):
    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()


def test_times_read_the_same_in_any_zone(muster, in_zone):
    in_zone("America/Denver")
    key = muster.new("A", "--due", "2026-03-08")
    muster("claim", key, "--minutes", "60")
    in_zone("Pacific/Kiritimati")
    shown = muster("show", key).out
    assert "2026-03-08" in shown
    assert "ends in 1h" in shown or "ends in 59m" in shown


def test_every_folder_of_a_repository_finds_the_same_store(muster, tmp_path, monkeypatch):
    root, linked = tmp_path / "root", tmp_path / "linked"
    (root / "sub").mkdir(parents=True)
    git = ["git", "-C", root, "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for step in (["init"], ["commit", "--allow-empty", "-m", "1"], ["worktree", "add", linked]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    key, callers = muster.new(), []
    for folder in (root, root / "sub", linked):
        monkeypatch.chdir(folder)
        assert muster.keys("list") == [key]
        callers.append(muster.json("call", "get_user", '{"query": "me"}')["id"])
    assert callers[0] == callers[1] != callers[2]


def test_a_service_gives_the_same_answers(muster, home, monkeypatch, tmp_path):
    muster("label", "create", "api")
    muster.new("A timeout", "-l", "api")
    muster.new("Another timeout")
    reads = (
        ["list", "-label:api", "timeout"],
        ["search", "timeout"],
        ["ready"],
        ["show", "LOCAL-1"],
    )
    local = [muster.json(*command) for command in reads]
    with serving(home) as service:
        monkeypatch.setenv("MUSTER_HOME", str(tmp_path / "elsewhere"))
        monkeypatch.setenv("MUSTER_URL", service.url)
        monkeypatch.setenv("MUSTER_TOKEN", service.token("worker", "lark"))
        assert [muster.json(*command) for command in reads] == local
        assert muster.json("--as", "lead", "new", "Mine")["createdBy"] == "lark"
    assert muster.refused("list", code=3)["reason"] == "unreachable"
    assert not (tmp_path / "elsewhere").exists()


def test_a_chore_is_not_shown_as_having_evidence(muster, owner):
    owner.save_issue(id=(key := owner.new()), state="Done")

    assert "none: finished as a chore by Owner" in muster("show", key).out


def test_an_unnamed_caller_is_told_who_me_is(muster):
    assert "an unnamed worker" in muster("new", "Mine", "-a", "me").err
    assert muster("edit", "LOCAL-1", "-a", "me", "--as", "lark").err == ""
    muster("edit", "LOCAL-1", "-a", "owner")
    assert muster.keys("list", "@Owner") == ["LOCAL-1"]


def test_advice_about_closed_issues_comes_only_where_they_were_left_out(muster):
    assert "--all" in "".join(muster("list", "p:urgent")[1:])
    assert "--all" not in "".join(muster("list", "is:closed")[1:])


def test_another_trackers_command_leads_to_ours(muster):
    key = muster.new()
    advised = muster("close", key, code=2).err.split("`")[-2]
    muster(*advised.replace("KEY", key).split()[1:], at_terminal=True)
    assert muster.keys("list", "is:done") == [key]
