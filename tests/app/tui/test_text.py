"""Users' text stays text."""

from rich.cells import cell_len

from app.tui.text import one_line
from store.model.actors import Caller, unnamed_worker
from tests.support.calling import Client
from tests.support.terminal import SMALL

MARKUP = [
    "[/]",
    "[/",
    "see [b + c",
    "[red]x",
    "back\\",
    "\x1b[31mred\x1b]0;x\x07",
    ":smile: $accent",
]
THREE_LINES = "one\r\nq two\r\nx three"


def test_markup_and_escape_codes_are_shown_as_text_everywhere(terminal, owner):
    tui = terminal()
    for text in MARKUP:
        shown = one_line(text)
        owner.create_issue_label(name=text)
        owner.save_project(name=text)
        key = owner.new(text, labels=[text], project=text, description=f"`{text}` &#27;[2J")
        tui.settle().press("w").paste(text).press("enter")
        assert f"─ {shown} ─" in tui.text, "the border"
        assert f"{key}   {shown}  {shown}" in tui.text, "the row"
        assert f"Todo · {shown}" in tui.text, "the detail"
        assert "\x1b" not in tui.text
        assert f"[x] {shown}" in tui.press("L").text
        assert f"{key} {shown}" in tui.press("escape", ":", *key).text
        tui.press("escape", "D").paste(text).press("enter")
        assert shown in tui.toasts[-1]
        assert f"/ is:open {shown}" in tui.press("escape", "/").paste(text).text
        tui.press("escape")


def test_a_paste_of_three_lines_loses_nothing_and_fires_nothing(terminal, owner):
    tui = terminal().press("n").paste(THREE_LINES)
    assert owner.list_issues()["issues"] == []
    tui.press("enter", "c").paste(THREE_LINES + "\r\n").type("end").press("ctrl+s")
    assert owner.get_issue(id="LOCAL-1")["title"] == "one q two x three"
    [comment] = owner.list_comments(issueId="LOCAL-1")["comments"]
    assert comment["body"] == "one\nq two\nx three\nend"
    assert "ignored" in tui.paste(THREE_LINES).toasts[0]
    assert tui.app.is_running and not tui.app.screen.is_modal


def test_wide_and_joined_characters_keep_the_columns_in_line(terminal, owner):
    titles = ["日本語のタイトル" * 9, "x日本語" * 20, "👩‍👩‍👧 family", "cafe\u0301 " * 20, "plain"]
    for title in titles:
        owner.new(title, assignee="me")
    rows = [line for line in terminal(SMALL).lines if "LOCAL-" in line]
    assert len(rows) == len(titles)
    assert {(cell_len(row), cell_len(row.partition("Owner")[0])) for row in rows} == {(80, 67)}


def test_unnamed_workers_can_be_told_apart_in_a_narrow_list(terminal, tracker, owner):
    workers = [unnamed_worker(folder) for folder in (b"/one", b"/two")]
    for worker in workers:
        Client(tracker, Caller.of(worker)).save_lease(issueId=owner.new())
    text = terminal(SMALL).text
    assert all(f"▸w{worker.label.removeprefix('worker-')[:5]}" in text for worker in workers)
