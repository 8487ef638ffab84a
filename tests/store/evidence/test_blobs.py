import hashlib
import random
import stat
import tracemalloc

import pytest

from store.evidence.blobs import Blob, blobs_of
from store.evidence.table_blobs import TableBlobs
from store.files import CHUNK_BYTES
from store.model.refusals import BadInput
from tests.support.calling import refused

DATA = random.Random(1).randbytes(2 * CHUNK_BYTES + 17)
SHA = hashlib.sha256(DATA).hexdigest()


@pytest.fixture
def blobs(home, tracker):
    return blobs_of(tracker.db, home.folder)


def spoil(blobs, sha256):
    if isinstance(blobs, TableBlobs):
        with blobs.db.writing():
            blobs.db.execute("UPDATE blob_chunks SET data = ? WHERE place = 2", (b"x" * 17,))
    else:
        (blobs.folder / sha256[:2] / sha256).write_bytes(DATA[:-1] + b"?")


@pytest.mark.both_databases
class TestEitherKind:
    @pytest.mark.parametrize("data", [b"", DATA, DATA[:CHUNK_BYTES]], ids=["none", "odd", "even"])
    def test_bytes_come_back_under_their_hash(self, blobs, data):
        blob = blobs.put([data[:5], data[5:]])
        assert blob == Blob(hashlib.sha256(data).hexdigest(), len(data))
        assert blobs.put([data]) == blob
        assert b"".join(blobs.read(blob.sha256)) == data
        assert list(blobs.every()) == [blob]

    def test_a_range_may_cross_chunks_or_pass_the_end(self, blobs):
        blobs.put([DATA])
        for start, length in ((0, 1), (CHUNK_BYTES - 3, CHUNK_BYTES + 9), (len(DATA) - 2, 50)):
            assert b"".join(blobs.read_range(SHA, start, length)) == DATA[start : start + length]

    def test_other_bytes_than_announced_are_not_kept(self, blobs):
        for expected, reason in (
            (Blob("0" * 64, len(DATA)), "sha256_mismatch"),
            (Blob(SHA, 10), "size_mismatch"),
            (Blob(SHA, len(DATA) + 1), "size_mismatch"),
        ):
            with refused(reason):
                blobs.put([DATA], expected)
        assert list(blobs.every()) == list(blobs.folder.iterdir()) == []

    def test_damage_never_reads_as_whole_and_a_second_push_mends_it(self, blobs):
        blobs.put([DATA])
        spoil(blobs, SHA)
        received = []
        with refused("evidence_damaged", "no longer match"):
            received.extend(blobs.read(SHA))
        assert len(b"".join(received)) < len(DATA)
        blobs.put([DATA])
        assert blobs.holds(SHA)

    def test_a_missing_blob_says_so(self, blobs):
        assert blobs.size(SHA) is None
        with refused("evidence_damaged", "missing"):
            list(blobs.read(SHA))


@pytest.mark.both_databases
def test_only_a_shared_database_holds_the_bytes_itself(blobs, tracker, tmp_path, dialect):
    blobs.put([DATA])
    on_another_machine = blobs_of(tracker.db, tmp_path / "elsewhere")
    assert on_another_machine.holds(SHA) == (dialect == "postgres")


def test_files_are_private(blobs):
    blobs.put([DATA])
    for path in (blobs.folder, *blobs.folder.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_a_source_that_fails_leaves_nothing(blobs):
    def cut_short():
        yield DATA
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        blobs.put(cut_short())
    assert list(blobs.folder.iterdir()) == []


@pytest.mark.parametrize("name", ["../store.db", SHA + "\n", SHA.upper(), ""])
def test_a_name_is_never_a_path(blobs, name):
    with pytest.raises(BadInput):
        blobs.size(name)


def test_memory_does_not_grow_with_the_blob(blobs):
    tracemalloc.start()
    blob = blobs.put(DATA for _ in range(40))
    assert sum(map(len, blobs.read(blob.sha256))) == 40 * len(DATA)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(DATA)
