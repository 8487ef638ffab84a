import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.model.records import Issue
from store.tools import filters
from tests.support.calling import keys, refused


@pytest.fixture
def stocked(lead, lark, clock):
    lead.save_project(name="Atlas One")
    for name in ("api", "app", "needs review"):
        lead.create_issue_label(name=name)
    lead.new("Timeout in the parser", priority=1, labels=["api"], project="Atlas One")
    clock.advance(days=10)
    lark.new(
        "Connection reset by peer", priority=2, labels=["app"], assignee="me", parentId="LOCAL-1"
    )
    lead.new("Reset the connection", labels=["api", "needs review"], blockedBy=["LOCAL-1"])
    lead.new("Port to C++ std::vector", state="In Progress", project="Atlas One", cycle="current")
    lead.save_issue(id=lead.new("Old error:timeout"), state="Canceled")
    lark.save_lease(issueId="LOCAL-2")


def numbers(page):
    return sorted(int(key.removeprefix("LOCAL-")) for key in keys(page))


def leniently(client, text):
    with client.tracker.reading(client.caller) as tx:
        page = filters.query_for(tx, text, lenient=True).page(tx.db, None, 50)
        return sorted(int(i.identifier[6:]) for i in tx.find(Issue, page.text, *page.params))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("is:open", [1, 2, 3, 4]),
        ("-is:open", [5]),
        ("is:open is:closed", []),
        ("is:blocked,leased", [2, 3]),
        ("is:ready", [1, 4]),
        ("is:ready,leased p:high", [2]),
        ("is:open p:urgent label:api timeout", [1]),
        ("P:Urgent,2", [1, 2]),
        ("p:urgent,high p:high,none", [2]),
        ("label:api,app", [1, 2, 3]),
        ('label:api label:"needs review"', [3]),
        ("label:none", [4, 5]),
        ("!label:api", [2, 4, 5]),
        ("@lark", [2]),
        ("@me", [2]),
        ("-@lark", [1, 3, 4, 5]),
        ("@none creator:lead is:open", [1, 3, 4]),
        ("status:in-progress", [4]),
        ("status:“In Progress”,canceled", [4, 5]),
        ("project:atlas-one", [1, 4]),
        ("project:none", [2, 3, 5]),
        ("cycle:current", [4]),
        ("cycle:1", [4]),
        ("cycle:next", []),
        ("-cycle:next", [1, 2, 3, 4, 5]),
        ("parent:local-1", [2]),
        ("stage:landed,verified", []),
        ("stage:accepted", [4]),
        ("created:>7d", [1]),
        ("created:7d", [2, 3, 4, 5]),
        ("created:2026-03-02", [1]),
        ("connection reset", [2, 3]),
        ('"connection reset"', [2]),
        ("connection -peer", [3]),
        ("C++ std::vector", [4]),
        ("error:timeout", [5]),
        ('"is:open"', []),
    ],
)
def test_a_filter_finds(stocked, lark, text, expected):
    assert numbers(lark.list_issues(filter=text)) == leniently(lark, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("is:open label:apj", "no label `apj` in `label:apj`; did you mean"),
        ("lable:api", "no filter `lable` in `lable:api`; did you mean `label`"),
        ("p:", "`p:` needs a value"),
        ("p:9", "use one of none, urgent, high"),
        ("@nobody", "no user `nobody` in `@nobody`"),
        ("updated:soon", "use 12h, 7d"),
        ("a " * 101, "at most 100"),
    ],
)
def test_a_bad_term_is_named(stocked, lark, text, message):
    with refused(match=message):
        lark.list_issues(filter=text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("label:", [1, 2, 3, 4, 5]),
        ("label:ap", [1, 2, 3]),
        ('label:"needs r', [3]),
        ("p:u -", [1]),
        ("@la", [2]),
        ("label:zzz", []),
    ],
)
def test_half_typed_text_is_read_leniently(stocked, lark, text, expected):
    assert leniently(lark, text) == expected


def test_the_last_term_is_completed(stocked, lark):
    with lark.tracker.reading(lark.caller) as tx:
        assert filters.completions(tx, "is:open -la") == ["is:open -label:"]
        assert filters.completions(tx, "label:api,ne") == ['label:api,"needs review"']
        assert filters.completions(tx, "@la") == ["@lark"]
        assert filters.completions(tx, "is:open ") == []


PIECES = [*filters.FIELDS, *' :,"-!@%_\\*(', "open", "none", "api", "1", "7d", "日本"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_lenient_reading_never_refuses(stocked, lark, text):
    assert set(leniently(lark, text)) <= {1, 2, 3, 4, 5}
