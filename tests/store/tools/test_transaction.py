import pytest

from tests.support.calling import keys, refused


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("evidence_push", "'evidence_push' cannot be part of a transaction; send .* on its own"),
        ("save_isue", "did you mean `save_issue`"),
        ("list_issues", "is a read"),
    ],
)
def test_what_a_transaction_cannot_hold_is_named_and_nothing_lands(lark, name, message):
    good = {"name": "save_issue", "arguments": {"title": "First"}}

    with refused(match=message):
        lark.sync_transaction(
            idempotencyKey="k", operations=[good, {"name": name, "arguments": {}}]
        )

    assert keys(lark.list_issues()) == []
