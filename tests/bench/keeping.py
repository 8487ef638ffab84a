"""Evidence, release syncs, export, restore and doctor."""

import hashlib
import os
import random
import shutil

from store.backup.archive import Export
from store.backup.checkup import examine
from store.backup.restore import export_store, restore_store, verify
from store.evidence.records import About
from store.evidence.shelf import LocalShelf
from store.model.actors import Caller
from store.providers.git.shipping import sync_releases
from store.providers.git.workplace import Workplace
from tests.bench import generate
from tests.bench.harness import Row, p50, samples, timed
from tests.support.calling import Client
from tests.support.git import Git

VIDEO_BYTES = 256 * 1024 * 1024
TAGS, COMMITS = 500, 20_000


def rows(scale):
    yield from evidence(scale)
    yield from releases(scale)
    yield from backups(scale)


def evidence(scale):
    home = scale.empty_home()
    with home.open_tracker() as tracker:
        video = home.folder / "video.mp4"
        with video.open("wb") as file:
            file.writelines([os.urandom(2**20)] * (VIDEO_BYTES >> 20))
        shelf = LocalShelf(tracker, Caller.named("lark"), home.folder)
        bare = timed(lambda: hash_and_copy(video))
        pushing = timed(lambda: shelf.push(video, About(file_name=video.name)))
    shutil.rmtree(home.folder)
    yield Row(f"Pushing {VIDEO_BYTES >> 20} MiB of evidence", pushing, "ms")
    yield Row("The same, over a bare hash and durable copy", pushing / bare, "×")


def hash_and_copy(path):
    with path.open("rb") as source, path.with_suffix(".copy").open("wb") as copy:
        hashlib.file_digest(source, "sha256")
        source.seek(0)
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())


def releases(scale):
    rng, git = random.Random(4), Git.init(scale.empty_home().folder)
    git.load(
        (
            f"{generate.words(rng, 7)}\n\nFollow-up to LOCAL-{n * scale.small // COMMITS + 1}.",
            [n - 1][:n],
            [f"v1.{n}.0"] * ((n + 1) % (COMMITS // TAGS) == 0),
        )
        for n in range(COMMITS)
    )
    with scale.home(scale.small).open_tracker() as tracker:

        def sync():
            sync_releases(tracker, Workplace(git.folder).release_sync()[0])

        yield Row(f"Syncing {TAGS} tags over {COMMITS:,} commits", timed(sync), "ms")
        yield Row("The same again, with nothing new", timed(sync), "ms")
        lead = Client(tracker, Caller.named("lead"))
        yield Row(f"A page of {TAGS} releases", p50(samples(lead.list_releases, 20)), "ms")


def backups(scale):
    home, other = scale.home(scale.small), scale.empty_home()
    file, of = home.folder / "export.zip", f"{scale.small:,} issues"
    with home.open_tracker() as tracker:
        yield Row(f"Exporting {of}", timed(lambda: export_store(home, tracker, file)), "ms")
    with Export(file) as export:
        yield Row(f"Verifying {of}", timed(lambda: verify(export, other.folder)), "ms")
        yield Row(f"Restoring {of}", timed(lambda: restore_store(other, export)), "ms")
    yield Row(f"Examining {of}", timed(lambda: list(examine(home))), "ms")
