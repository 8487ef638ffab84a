"""A page of each kind of listing, in a small store and a large one."""

import random
from functools import partial

from store.db.sqlite_words import BATCH_ROWS
from store.model.actors import Caller
from tests.bench.generate import VOCABULARY, in_chinese, words
from tests.bench.harness import Row, interleaved, p50
from tests.support.calling import Client

PAGES = (
    ("list_issues", {}, 4),
    ("list_issues", {"state": "open"}, 4),
    ("list_issues", {"state": "started", "orderBy": "createdAt"}, 4),
    ("list_issues", {"project": "Project 3", "state": "open"}, 4),
    ("list_issues", {"label": "api", "assignee": "lark"}, 4),
    ("list_issues", {"state": "Canceled"}, 4),
    ("list_issues", {"query": "timeout"}, 4),
    ("list_issues", {"query": VOCABULARY[500]}, 4),
    ("list_issues", {"query": VOCABULARY[5000][1:]}, 4),
    ("list_issues", {"query": "xylophone"}, 4),
    ("list_ready_issues", {}, 4),
    ("list_ready_issues", {"project": "Project 3"}, 4),
    ("search_issues", {"query": VOCABULARY[5000]}, 15),
    ("search_issues", {"query": VOCABULARY[500]}, 15),
    ("search_issues", {"query": "timeout"}, 15),
    ("search_issues", {"query": "cache timeout"}, 15),
    ("search_issues", {"query": "xylophone"}, 15),
)
PAGES_IN_CHINESE = tuple(
    (tool, {"query": in_chinese(text)}, target)
    for tool, target in (("list_issues", 4), ("search_issues", 15))
    for text in ("timeout", VOCABULARY[500], VOCABULARY[5000], "xylophone")
)


def rows(scale):
    yield from _pages(scale, PAGES)
    yield from _pages(scale, PAGES_IN_CHINESE, script="chinese")


def _pages(scale, pages, **shape):
    lark = Caller.named("lark")
    with (
        scale.home(scale.small, **shape).open_tracker() as small,
        scale.home(scale.large, **shape).open_tracker() as large,
    ):
        for tracker in (small, large):
            _file_half_a_batch(Client(tracker, lark), in_chinese if shape else str)
        for tool, arguments, target in pages:
            calls = (partial(each.call, lark, tool, arguments) for each in (small, large))
            few, many = map(p50, interleaved(*calls, count=30))
            name = " ".join([tool, *(f"{key}={value}" for key, value in arguments.items())])
            yield Row(f"{name}, {scale.large:,}", many, "ms", target)
            yield Row(f"  over {scale.small:,}", many / few, "×", 2)


def _file_half_a_batch(client, written):
    """A store in use has some rows that the word index has yet to take."""
    rng = random.Random(5)
    for _ in range(BATCH_ROWS // 2):
        key = client.new(written(words(rng, 8)), description=written(words(rng, 80)))
        client.save_comment(issueId=key, body=written(words(rng, 40)))
