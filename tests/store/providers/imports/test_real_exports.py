"""Public exports, where a checkout has them beside it."""

from collections import Counter
from pathlib import Path

import pytest

from store.model.records import Comment, Issue
from tests.support.importing import assert_links_are_whole, totals

FOLDER = Path(__file__).parents[5] / "shared" / "data" / "imports"

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="no public exports beside the checkout")


@pytest.mark.parametrize(
    ("name", "issues", "skipped"),
    [
        ("beads.jsonl", 512, 1),
        ("linear-2023.csv", 10, 0),
        ("linear-2024.csv", 28, 0),
        ("github-rest.json", 29, 1),
        ("github-cli.json", 13, 0),
    ],
)
def test_each_imports_once(bring, lead, name, issues, skipped):
    content = (FOLDER / name).read_bytes()
    assert totals(bring(content)) == (issues, 0, 0, skipped)
    assert totals(bring(content)) == (0, 0, issues, skipped)
    assert_links_are_whole(lead)


def test_the_beads_export_keeps_its_shape(bring, lead):
    bring((FOLDER / "beads.jsonl").read_bytes())
    with lead.tracker.reading(lead.caller) as tx:
        issues, comments = tx.find(Issue), tx.find(Comment)
    assert Counter(i.status_type for i in issues) == {
        "completed": 494,
        "unstarted": 10,
        "started": 8,
    }
    assert len(comments) == 180
    assert sum(len(issue.blocked_by) for issue in issues) == 289
    assert sum(issue.parent_id is not None for issue in issues) == 114 + 19
