"""Files as other trackers write them, and short ways to look at what an import made of them."""

import json

from store.model.records import Issue
from store.tools.relations import INVERSE


def bead(key, title=None, needs=(), **fields):
    """`needs` holds the keys that it depends on, or pairs of a key and a type of dependency."""
    pairs = [(each, "blocks") if isinstance(each, str) else each for each in needs]
    return {
        "id": key,
        "title": title or f"Work on {key}",
        "status": "open",
        "priority": 2,
        "issue_type": "task",
        "created_at": "2025-11-03T10:00:00.123456789-08:00",
        "updated_at": "2025-11-04T09:00:00Z",
        "dependencies": [{"issue_id": key, "depends_on_id": k, "type": t} for k, t in pairs],
    } | fields


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def totals(result):
    return tuple(result[fate] for fate in ("created", "updated", "unchanged", "skipped"))


def noted(result, words):
    """The examples of the one note whose reason has these words."""
    [note] = [note for note in result["notes"] if words in note["reason"]]
    return note["examples"]


def related(issue, relation):
    return sorted(each["identifier"] for each in issue["relations"][relation])


def assert_links_are_whole(client):
    with client.tracker.reading(client.caller) as tx:
        issues = {issue.id: issue for issue in tx.find(Issue)}
    for issue in issues.values():
        assert not issue.outside.keys() & issues.keys()
        assert issue.parent_id in (None, *issues, *issue.outside)
        for relation, inverse in INVERSE.items():
            others = getattr(issue, relation)
            assert len(others) == len(set(others))
            for other in others:
                assert other in issue.outside or issue.id in getattr(issues[other], inverse)
