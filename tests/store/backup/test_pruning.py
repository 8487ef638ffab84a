import os
import time

import pytest

from store.backup.archive import Export
from store.backup.contents import Stored
from store.backup.pruning import prune_evidence
from store.backup.replace import CUTOVERS, replace_store
from store.backup.restore import BACKUPS, export_store, restore_store
from store.db import ledger
from store.evidence.blobs import GRACE_SECONDS, blobs_of
from store.evidence.records import About, commit_record, store_evidence
from store.evidence.table_blobs import TableBlobs
from store.files import CHUNK_BYTES
from store.model.actors import Caller
from store.model.refusals import Unavailable
from tests.support.calling import refused

pytestmark = pytest.mark.both_databases

LARK, ABOUT = Caller.named("lark"), About(file_name="tests.log")


@pytest.fixture
def blobs(home, tracker):
    return blobs_of(tracker.db, home.folder)


@pytest.fixture
def prune_later(home, tracker, blobs):
    """Prunes as if all the bytes had come more than a day ago."""

    def prune_later(**how):
        age(blobs, tracker)
        return prune_evidence(home, tracker.db, **how)

    return prune_later


def age(blobs, tracker):
    then = time.time() - GRACE_SECONDS - 1
    for path in blobs.folder.glob("??/*"):
        os.utime(path, (then, then))
    with tracker.db.writing():
        tracker.db.execute("UPDATE uploads SET expires_at = '2000'")


def test_only_bytes_without_a_record_go(tracker, blobs, prune_later):
    assert prune_later() == []
    record = store_evidence(tracker, LARK, blobs, [b"proof"], ABOUT)
    spare = sorted([blobs.put([b"refused"]), blobs.put([])])

    assert prune_later(dry_run=True) == spare
    assert all(blobs.holds(blob.sha256) for blob in spare)
    assert prune_later() == spare
    assert [blob.sha256 for blob in blobs.every()] == [record.sha256]
    assert blobs.holds(record.sha256)


def test_bytes_that_await_their_record_stay_even_if_they_were_here_before(home, tracker, blobs):
    blobs.put([b"again"])
    age(blobs, tracker)
    arriving = [blobs.put([b"again"]), blobs.put([b"new"])]

    assert prune_evidence(home, tracker.db) == []
    assert all(blobs.holds(commit_record(tracker, LARK, b, ABOUT).sha256) for b in arriving)


def test_an_upload_into_tables_is_safe_between_its_commits_and_goes_once_abandoned(
    home, tracker, monkeypatch
):
    blobs = TableBlobs(home.evidence, tracker.db)
    wanted, spare = blobs.put([b"proof"]), blobs.put([b"refused"])

    def sweep(dry_run=False):
        with tracker.db.writing():
            return {blob.size for blob in blobs.sweep({wanted.sha256}, dry_run=dry_run)}

    def cut_short(file):
        yield file.read(CHUNK_BYTES)
        assert sweep() == set()
        raise KeyboardInterrupt

    monkeypatch.setattr(TableBlobs, "CHUNKS_PER_COMMIT", 1)
    monkeypatch.setattr("store.evidence.table_blobs.chunks_of", cut_short)
    with pytest.raises(KeyboardInterrupt):
        blobs.put([bytes(2 * CHUNK_BYTES)])
    age(blobs, tracker)

    assert sweep(dry_run=True) == sweep() == {spare.size, CHUNK_BYTES}
    assert (sweep(), list(blobs.every())) == (set(), [wanted])
    assert blobs.holds(wanted.sha256)


def test_what_a_backup_names_stays_for_as_long_as_the_backup(
    home, tracker, blobs, prune_later, tmp_path
):
    export_store(home, tracker, empty := tmp_path / "empty.zip")
    record = store_evidence(tracker, LARK, blobs, [b"proof"], ABOUT)
    with Export(empty) as export:
        backup = restore_store(home, export).backup
    assert prune_later() == []

    (pilot := home.folder / CUTOVERS / "once" / "pilot.zip").parent.mkdir(parents=True)
    backup.rename(pilot)
    assert prune_later() == []

    pilot.unlink()
    assert [blob.sha256 for blob in prune_later()] == [record.sha256]


@pytest.mark.parametrize("name", ["before-1.zip", "damaged-1.db"])
def test_a_backup_that_cannot_be_read_stops_it(home, blobs, prune_later, name):
    blob = blobs.put([b"perhaps wanted"])
    (home.folder / BACKUPS).mkdir()
    (home.folder / BACKUPS / name).write_bytes(b"broken")

    with refused(match=name):
        prune_later()
    assert blobs.holds(blob.sha256)


def test_a_copy_of_linear_is_left_alone(tracker, prune_later):
    with tracker.db.writing():
        head = ledger.read_head(tracker.db)
        head.mirror = True
        ledger.write_head(tracker.db, head)

    with refused("mirror_read_only"):
        prune_later()


def test_a_restore_never_rests_on_bytes_that_were_pruned_under_it(
    home, tracker, blobs, prune_later, exported
):
    class Overtaken(Export):
        def hashes(self):
            return Hashes(super().hashes())

    class Hashes(list):
        def __iter__(self):
            yield from super().__iter__()
            if not tracker.db.in_transaction:
                assert prune_later()

    with Overtaken(exported) as export, refused(Unavailable.default_reason, "pruned just now"):
        replace_store(Stored.at(home, tracker.db), export, keep_id=False)
    assert tracker.head().sync_id == 0
