import pytest

from store.db import issue_query, issue_search
from tests.support.calling import keys, refused


def every_page(call, **arguments):
    page = call(**arguments)
    found = keys(page)
    while page["hasNextPage"]:
        page = call(**arguments, cursor=page["cursor"])
        found += keys(page)
    assert "cursor" not in page
    return found


@pytest.fixture(params=["few matches", "many matches"])
def either_plan(request, monkeypatch):
    if request.param == "many matches":
        monkeypatch.setattr(issue_search, "FEW", 0)
        monkeypatch.setattr(issue_query, "FEW_BY_LABELS", 0)
        monkeypatch.setattr(issue_query, "FEW_BY_CREATION", 0)


def test_the_only_urgent_issue_comes_first_and_paging_gives_each_once(lark):
    made = [lark.new(priority=(0, 2, 3, 4)[n % 4]) for n in range(119)]
    urgent = lark.new(priority=1)

    first = lark.list_issues()

    assert (keys(first)[0], len(first["issues"]), first["hasNextPage"]) == (urgent, 50, True)
    listed = every_page(lark.list_issues)
    assert sorted(listed) == sorted([*made, urgent])
    assert listed[-1] == made[0], "no priority comes last, and the oldest last of all"


def test_a_cursor_belongs_to_its_tool_and_filters(lark):
    for _ in range(2):
        lark.new()
    cursor = lark.list_issues(limit=1)["cursor"]

    for call in (
        lambda: lark.list_issues(cursor=cursor, state="open"),
        lambda: lark.list_ready_issues(cursor=cursor),
        lambda: lark.list_issues(cursor="nonsense é"),
    ):
        with refused(match="start again without a cursor"):
            call()


def test_filters(owner, lark, clock, either_plan):
    owner.save_project(name="Site")
    owner.create_issue_label(name="api")
    plain = owner.new("Plain")
    clock.advance(days=3)
    rich = lark.new(
        "Rich", project="Site", labels=["api"], assignee="me", priority=1, parentId=plain
    )
    lark.save_issue(id=rich, state="In Progress", description="50% of_it, École")
    gone = owner.new("Gone", state="Canceled")

    for arguments, expected in [
        ({"state": "open"}, [rich, plain]),
        ({"state": "started"}, [rich]),
        ({"state": "canceled"}, [gone]),
        ({"project": "site", "label": "api", "assignee": "lark", "creator": "me"}, [rich]),
        ({"assignee": None}, [gone, plain]),
        ({"assignee": "null", "priority": 0, "team": "LOCAL"}, [gone, plain]),
        ({"parentId": plain}, [rich]),
        ({"createdAt": "-P1D"}, [rich, gone]),
        ({"updatedAt": "2026-03-04"}, [rich, gone]),
        ({"query": "LAI"}, [plain]),
        ({"query": "0% of_"}, [rich]),
        ({"query": "éCOLE"}, [rich]),
        ({"query": "title"}, []),
        ({"query": "al-3"}, [gone]),
    ]:
        assert keys(lark.list_issues(**arguments)) == expected, arguments


def test_a_listed_issue_is_compact_unless_fields_says_more(lark):
    lark.new(description="Long")

    assert list(lark.list_issues()["issues"][0]) == [
        *("id", "identifier", "title", "state", "statusType", "priority"),
        *("labels", "assignee", "project", "updatedAt"),
    ]
    assert lark.list_issues(fields=["description"])["issues"][0].keys() == {
        "id",
        "identifier",
        "description",
    }
    with refused(match="did you mean `description`"):
        lark.list_issues(fields=["descripton"])


def test_search_finds_a_word_in_a_comment_on_closed_work_and_shows_the_place(lark, either_plan):
    key, _ = lark.new("Old", state="Canceled"), lark.new("Other")
    comment = lark.save_comment(issueId=key, body="We blamed the Zookeeper quorum")

    (found,) = lark.search_issues(query="zookeep QUORUM")["issues"]

    assert found["identifier"] == key
    assert found["match"] == {
        "in": "comment",
        "commentId": comment["id"],
        "excerpt": comment["body"],
    }
    lark.delete_comment(id=comment["id"])
    assert keys(lark.search_issues(query="zookeeper")) == []


@pytest.mark.parametrize("text", ["C++", "a:b", '"', "foo-bar*", "検索", "NEAR(", "LOCAL-2"])
def test_punctuation_in_a_search_is_text(lark, text, either_plan):
    lark.new("Cats and a bird, near food at the barn")
    wanted = lark.new(f"About 全文{text}機能" if text == "検索" else f"About {text} here")

    assert keys(lark.search_issues(query=text)) == [wanted]


def test_a_common_word_pages_the_same_by_reading_as_by_the_index(lark, monkeypatch):
    for n in range(40):
        key = lark.new(("Café order", "Tea", "decaf", "CAFETERIA")[n % 4], priority=n % 5)
        if n % 7 == 0:
            lark.save_comment(issueId=key, body="More\ncafe")

    by_reading = every_page(lark.search_issues, query="cafe", limit=3)
    monkeypatch.setattr(issue_search, "ONE_IN", 0)

    assert len(by_reading) == 22
    assert every_page(lark.search_issues, query="cafe", limit=3) == by_reading


def test_search_follows_edits(lark):
    key = lark.new("Apples")

    lark.save_issue(id=key, title="Pears")

    assert keys(lark.search_issues(query="apples")) == []
    assert keys(lark.search_issues(query="pears")) == [key]


@pytest.mark.parametrize("tool", ["list_issues", "list_ready_issues"])
def test_a_snapshot_does_not_see_later_writes_and_expires(tracker, lark, clock, tool):
    made = [lark.new() for _ in range(3)]
    listing = getattr(lark, tool)
    first = listing(snapshot=True, limit=1)
    for key in made:
        lark.save_issue(id=key, title="Changed", state="Canceled")

    rest = listing(snapshot=True, cursor=first["cursor"])

    assert sorted(keys(first) + keys(rest)) == made
    assert {each["title"] for each in rest["issues"]} == {"An issue"}
    assert (rest["syncId"], rest["storeId"]) == (3, tracker.head().store_id)
    with refused(match="repeat the same arguments"):
        listing(snapshot=True, cursor=first["cursor"], fields=["url"])
    clock.advance(minutes=6)
    with refused(match="expired"):
        listing(snapshot=True, cursor=first["cursor"])


def test_the_seventeenth_snapshot_evicts_the_first(lark, clock):
    for _ in range(2):
        lark.new()
    cursors = []
    for _ in range(17):
        cursors.append(lark.list_issues(snapshot=True, limit=1)["cursor"])
        clock.advance(seconds=1)

    assert lark.list_issues(snapshot=True, cursor=cursors[1])["issues"]
    with refused(match="expired"):
        lark.list_issues(snapshot=True, cursor=cursors[0])


def test_one_state_in_order_of_creation_pages_through_each_once(lark, either_plan):
    made = [lark.new(state="In Progress" if n % 2 else "Todo") for n in range(10)]
    lark.save_issue(id=made[1], title="Edited last")

    listed = every_page(lark.list_issues, state="started", orderBy="createdAt", limit=2)

    assert listed == made[1::2][::-1]
