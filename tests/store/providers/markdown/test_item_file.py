import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store.providers.markdown import item_file
from store.providers.markdown.front_matter import Page, Unreadable
from store.providers.standin.items import EDITABLE

MODIFIED = "2026-02-02T00:00:00.000Z"
CLEAN = """\
---
id: W-abc123
title: Retry uploads
status: in_progress
owner: lark
priority: 2
depends_on: W-aaaaaa, W-bbbbbb
created: 2026-03-01T00:00:00.000Z
updated: 2026-03-02T00:00:00.000Z
labels: ["api", "needs design"]
---

It fails behind the proxy.
"""


def read(text, stem="W-abc123-retry"):
    return item_file.read(Page(text), stem, lambda: MODIFIED)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("---\nid", "\n\n---  \nid"),
        ("---\nid", "# Notes\n\n---\nid"),
        ("id: W-abc123\n", "\n# from the file's name\n"),
        ("title: Retry uploads", "Title :  'Retry uploads' "),
        ("title: Retry uploads", "title: >-\n  Retry\n  uploads"),
        ("in_progress", "In Progress"),
        ("in_progress", "WIP  # since Monday"),
        ("priority: 2", 'priority: "2"'),
        ("priority: 2", "PRIORITY: High"),
        ("depends_on: W-aaaaaa, W-bbbbbb", "Depends on: W-aaaaaa; W-bbbbbb"),
        ("depends_on: W-aaaaaa, W-bbbbbb", "dependsOn: [W-aaaaaa, 'W-bbbbbb']"),
        ('["api", "needs design"]', "api, needs design"),
        ('["api", "needs design"]', "\n  - api\n\n  - needs design"),
        ("2026-03-01T00:00:00.000Z", "2026-03-01"),
        ("2026-03-01T00:00:00.000Z", "2026/03/01"),
        ("2026-03-01T00:00:00.000Z", "1 March 2026"),
    ],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(clean, typed):
    assert read(CLEAN.replace(clean, typed)) == (read(CLEAN)[0], [])


def test_a_title_may_hold_what_yaml_would_choke_on():
    assert read("---\ntitle: Fix: issue #12 # now\n---\n")[0].title == "Fix: issue #12 # now"


def test_a_value_that_means_nothing_or_two_things_is_named():
    text = (
        CLEAN.replace("owner: lark", "owner = lark")
        .replace("in_progress", "parked")
        .replace("priority: 2", "priority: 9")
    )
    item, doubts = read(text.replace("2026-03-01T00:00:00.000Z", "01/02/2026"))

    assert (item.status, item.priority, item.created_at) == ("todo", 0, item.updated_at)
    named = [doubt.split("`")[1] for doubt in doubts]
    assert named == ["owner = lark", "status: parked", "priority: 9", "created: 01/02/2026"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nid: a\n\nText", "never ends"),
        ("---\nstatus: todo\nStatus: done\n---\n", "two `status`"),
        ("---\n<<<<<<< HEAD\nowner: a\n=======\n>>>>>>> b\n---\n", "merge conflict"),
    ],
)
def test_an_ambiguous_file_is_not_guessed_at(text, cause):
    with pytest.raises(Unreadable, match=cause):
        read(text)


def test_a_note_without_front_matter_is_an_item_too():
    item, _ = read("# Fix login\n\nAbove\n\n---\n\nBelow\n", stem="login")

    assert (item.key, item.title, item.updated_at) == ("login", "Fix login", MODIFIED)
    assert item.description.endswith("Above\n\n---\n\nBelow")


def test_leading_lines_stand_in_for_missing_front_matter_until_the_field_is_edited():
    page = Page("---\ntitle: A\n---\n**Owner:** wren\n**Depends on:** a, b\n\nText\n")
    item, _ = read(str(page))
    assert (item.owner, item.depends_on) == ("wren", ["a", "b"])

    item.owner = None
    item_file.write(page, item, ["owner"])

    item, _ = read(str(page))
    assert (item.owner, item.description) == (None, "**Depends on:** a, b\n\nText")


@settings(max_examples=60)
@given(
    title=st.text(min_size=1).filter(str.strip)
    | st.sampled_from(["null", "~", "- a", "'a'", "a #"]),
    labels=st.lists(st.text(min_size=1), unique=True, max_size=3),
    description=st.sampled_from(["", "---\nid: x\n---", "  indented", "**Owner:** x\n\nText"]),
)
def test_whatever_is_written_reads_back(title, labels, description):
    item, page = read(CLEAN)[0], Page("")
    item.title, item.owner, item.labels, item.description = title, title, labels, description

    item_file.write(page, item, EDITABLE)

    assert read(str(page)) == (item, [])
