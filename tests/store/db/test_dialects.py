"""The same calls give the same answers, to the byte, on SQLite and on PostgreSQL."""

import random
from itertools import count

import pytest

from store.db.folding import folded_words
from store.home import Home
from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.model.ids import derived_id
from store.model.refusals import Refusal
from store.tools import catalog
from store.tools.tool import Write
from tests.support.calling import FakeClock, keys
from tests.support.sample_calls import least_arguments

WORDS = (
    *("apple", "Apple", "APPLY", "_apple", "a-b", "a.b@c.de", "C++", "100%", "v1.10.0", "the"),
    *("café", "CAFÉ", "cafe\u0301", "Straße", "ǅ", "İstanbul", "Привет", "привет", "λόγος"),
    *(
        "ΛΌΓΟΣ",
        "漢字かな",
        "修复login问题",
        "แก้ไขข้อผิดพลาด",
        "हिन्दी",
        "🙂",
        "it's",
        'say "hi"',
        "back\\slash",
        "what?",
        "\u212aelvin",
    ),
)
NAMES = ("zeta", "Alpha", "_beta", "Éclair", "a b", "ab", "Z-9", "Z-10")


class Both:
    """Makes each call on both stores, and insists that they agree."""

    def __init__(self, homes):
        self.clock = FakeClock()
        self.trackers = [Tracker(home.open_database(), self.clock, self._ids()) for home in homes]

    @staticmethod
    def _ids():
        serial = count()
        return lambda: derived_id(str(next(serial)))

    def __call__(self, tool, who="owner", /, **arguments):
        def answer(tracker):
            try:
                return tracker.call(Caller.named(who), tool, arguments)
            except Refusal as refusal:
                return refusal.as_json()

        ours, theirs = map(answer, self.trackers)
        assert ours == theirs, (tool, arguments)
        return ours


@pytest.fixture
def both(tmp_path, cluster):
    both = Both([Home(tmp_path), Home(tmp_path, cluster.new_store())])
    yield both
    for tracker in both.trackers:
        tracker.close()


def work(both, rng):
    def text(words=4):
        return " ".join(rng.choices(WORDS, k=words))

    for name in NAMES:
        both("create_issue_label", name=name)
        both("save_project", name=name, priority=rng.randrange(3))
        both("save_issue_status", name=name, type=rng.choice(("started", "backlog")))
    for n in range(1, 61):
        issue, other = f"LOCAL-{rng.randint(1, n)}", f"LOCAL-{rng.randint(1, n)}"
        who, project = rng.choice(("owner", "lead", "lark", "Wren")), rng.choice(NAMES[:3])
        fields = {"priority": rng.randrange(5), "labels": rng.sample(NAMES, 2), "project": project}
        both("save_issue", who, title=text(), description=text(), **fields)
        calls = (
            ("save_issue", {"id": issue, "title": text(), "assignee": "me", "cycle": "current"}),
            ("save_issue", {"id": issue, "blockedBy": [other], "state": rng.choice(NAMES)}),
            ("save_issue", {"id": issue, "parentId": other, "project": project}),
            ("save_issue", {"id": issue, "state": "Done"}),
            ("save_comment", {"issueId": issue, "body": text()}),
            ("save_project", {"id": project, "summary": text(1)}),
            ("save_issue_label", {"id": project, "description": text(1)}),
            ("save_issue_status", {"id": project, "name": project}),
            ("save_milestone", {"project": NAMES[0], "name": rng.choice(NAMES)}),
            ("save_document", {"project": project, "title": text(1), "content": text()}),
            ("save_status_update", {"type": "project", "project": project, "body": text()}),
            ("save_run", {"issueId": issue}),
            ("claim_next_issue", {}),
            ("post_issue_ask", {"issueId": issue, "purpose": "decision", "body": text()}),
        )
        for tool, arguments in rng.sample(calls, 4):
            both(tool, who, **arguments)
        both.clock.advance(hours=rng.choice((0, 0, 20)))


def test_the_same_work_leaves_the_same_store(both):
    work(both, random.Random(9))
    ours, theirs = (tracker.head() for tracker in both.trackers)
    assert ours == theirs
    for kind in (kind for kind in catalog.every_tool() if not issubclass(kind, Write)):
        both(kind.tool_name(), **least_arguments(kind))
    for n in range(1, 61):
        both("get_issue", id=f"LOCAL-{n}", includeRelations=True)
    for name in NAMES[:3]:
        both("get_project", query=name, includeMilestones=True, includeMembers=True)
        both("list_cycles", project=name)
    for term in ("is:blocked", "is:running", "label:none", "-label:ab", "cycle:current", "@me"):
        assert "issues" in both("list_issues", filter=term)
    for tool, options in (("list_issues", {"snapshot": True}), ("list_ready_issues", {})):
        page = both(tool, limit=7, **options)
        while page["hasNextPage"]:
            page = both(tool, limit=7, cursor=page["cursor"], **options)
    for word in WORDS:
        assert keys(both("search_issues", query=word)), word
        for query in (word.upper(), word.lower()[:3], word[1:] or word, f"{word} appl"):
            both("search_issues", query=query)
            both("list_issues", query=query)
            both("list_documents", query=query)


def test_a_text_of_more_words_than_a_tsvector_holds_is_found(both):
    endless = "x" * 3000
    many = " ".join(f"яз{n}ык" for n in range(90_000))
    both("save_issue", title="Vast", description=f"{many} needle")
    both("save_issue", title="Long", description=f"{endless} haystack")
    assert keys(both("search_issues", query="яз0 need яз89999")) == ["LOCAL-1"]
    assert keys(both("search_issues", query="needle haystack")) == []
    assert keys(both("search_issues", query=endless[:1000])) == ["LOCAL-2"]


def test_words_are_folded_as_sqlite_folds_them():
    assert folded_words("Café CAFE\u0301, x_y Straße ПРИВЕТ") == {
        "cafe",
        "x",
        "y",
        "straße",
        "привет",
    }
