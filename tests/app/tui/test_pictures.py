"""The Issues screen and each dialog, as pictures at two sizes."""

import pytest

from tests.support.proving import bundle, land

DESCRIPTION = """Two buyers got the **last** space on the 07:15.

- Hold the space in `reserve()`
- Tell the second buyer

```python
assert deck.free >= 0
```
"""


@pytest.fixture
def story(owner, lark, wren, clock):
    owner.save_project(name="Ferries")
    for name in ("api", "bug"):
        owner.create_issue_label(name=name)
    place = {"project": "Ferries"}
    epic = owner.new("Bookings for the summer", priority=3, state="Backlog", **place)
    clock.advance(days=2)
    key = owner.new("The deck oversells", priority=1, labels=["bug"], parentId=epic, **place)
    owner.new("Refund the second buyer", priority=2, blockedBy=[key], labels=["api"], **place)
    wren.post_issue_event(issueId=owner.new("Write the crew's guide", assignee="me"), type="ack")
    owner.save_issue(id=key, description="It oversells.")
    clock.advance(hours=3)
    lark.save_issue(id=key, description=DESCRIPTION)
    lark.save_lease(issueId=key)
    run = lark.save_run(issueId=key, branch="hold-the-space")
    clock.advance(minutes=12)
    lark.save_run(id=run["id"], status="succeeded", tokens=48_200, costUsd=0.61)
    bundle(lark, key)
    land(lark, key)
    clock.advance(minutes=5)
    wren.save_comment(issueId=key, body="Does it hold on the replica too?")
    clock.advance(minutes=2)


def test_the_screen(terminal, story, size, picture):
    tui = terminal(size)
    for name, keys, words in [
        ("list", [], "Refund the second buyer"),
        ("detail", ["enter"], "lark holds it"),
        ("timeline", ["G"], "Does it hold on the replica too?"),
        ("grouped", ["escape", *"zstatus", "enter", "space", "space"], "2 marked"),
        ("offline", [*"Op4", "enter"], "○ offline · 2 pending"),
        ("board", ["escape", *"BT"], "Backlog 1"),
        ("no-match", [*"B/label:bgu"], "did you mean `bug`?"),
    ]:
        assert words in tui.press(*keys).text
        assert tui.svg() == picture(name=name)


def test_the_dialogs(terminal, story, size, picture):
    tui = terminal(size)
    for name, keys, words in [
        ("picker", "s", "Status of LOCAL-2"),
        ("checklist", "L", "[x] bug"),
        ("composer", "e", "Two buyers"),
        ("confirm", "x", "not checked yet"),
        ("prompt", "D", "Due date of LOCAL-2"),
        ("history", "H\n", "An earlier description"),
        ("palette", ":re", "Refund the second buyer"),
        ("help", "?", "Save this view"),
        ("linear", ":linear\n", "Follow Linear"),
    ]:
        assert words in tui.type(keys).text
        assert tui.svg() == picture(name=name)
        tui.press("escape")


def test_an_empty_store(terminal, size, picture):
    tui = terminal(size)
    assert "No issues yet" in tui.text
    assert tui.svg() == picture
