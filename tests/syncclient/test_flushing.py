import pytest

from store.model.refusals import Refusal
from syncclient.replica import Replica

NORMAL, FULL = 1, 2


def test_edits_are_flushed_again_after_a_change_that_was_not(tmp_path):
    with Replica(tmp_path / "pool.db") as replica:
        with pytest.raises(Refusal), replica.unflushed(), replica.changing():
            assert replica.db.value("PRAGMA synchronous") == NORMAL
            raise Refusal("it failed")
        assert replica.db.value("PRAGMA synchronous") == FULL
