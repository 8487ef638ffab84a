"""Real processes that are killed, or run out of room."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest

from store.db.records import Records
from store.journal import chains
from store.model.actors import Caller
from store.model.records import Issue
from tests.support.calling import Client, refused
from tests.support.serving import eventually, serving_apart

ROUNDS = 200 if os.environ.get("SOAK") else 3


def proved_titles(home):
    with home.open_tracker() as tracker, tracker.db.reading():
        chains.prove(tracker.db)
        assert tracker.db.value("PRAGMA integrity_check") == "ok"
        return sorted(issue.title for issue in Records(tracker.db).find(Issue))


def pair_of(key):
    """A transaction of two issues, so that half of one would show."""
    operations = [{"name": "save_issue", "arguments": {"title": key}}] * 2
    return {"action": "transaction", "idempotencyKey": key, "operations": operations}


@pytest.mark.soak
def test_a_killed_service_loses_no_acknowledged_write(home):
    rng, serial, acknowledged, in_doubt = random.Random(5), count(), [], []

    def write_until_killed(served):
        while True:
            key = f"write-{next(serial)}"
            try:
                assert served.dispatch(pair_of(key)).status_code == 200
            except httpx.TransportError:
                return key
            acknowledged.append(key)

    for _ in range(ROUNDS):
        with serving_apart(home) as served, ThreadPoolExecutor(4) as threads:
            for key in in_doubt:
                assert served.dispatch(pair_of(key)).status_code == 200
                acknowledged.append(key)
            enough = len(acknowledged) + rng.randint(1, 12)
            writers = [threads.submit(write_until_killed, served) for _ in range(4)]
            eventually(lambda enough=enough: len(acknowledged) >= enough)
            time.sleep(rng.random() / 200)
            os.kill(served.pid, signal.SIGKILL)
            in_doubt = [writer.result() for writer in writers]
        titles = proved_titles(home)
        landed = [key for key in in_doubt if key in titles]
        assert titles == sorted([*acknowledged, *landed] * 2)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_service_that_cannot_grow_its_files_says_so_and_recovers(home):
    large = {"title": "Large", "description": "x" * 900_000, "idempotencyKey": "large"}
    with serving_apart(home) as served:
        served.call("save_issue", title="Before")
        unlimited = resource.prlimit(served.pid, resource.RLIMIT_FSIZE)
        # No byte may be written past this, even in the room that the log has made ahead.
        resource.prlimit(served.pid, resource.RLIMIT_FSIZE, (900_000, unlimited[1]))
        response = served.post("save_issue", large)
        assert response.status_code == 503
        assert "space" in response.json()["message"]
        assert len(served.call("list_issues")["issues"]) == 1
        resource.prlimit(served.pid, resource.RLIMIT_FSIZE, unlimited)
        served.call("save_issue", **large)
    assert proved_titles(home) == ["Before", "Large"]


def test_a_full_database_changes_nothing(home, tracker, lark):
    lark.new("Before")
    tracker.db.execute(f"PRAGMA max_page_count = {tracker.db.value('PRAGMA page_count')}")
    with refused("unavailable", "nothing was changed; free some disk space"):
        lark.new("Large", description="x" * 900_000)
    assert proved_titles(home) == ["Before"]


@pytest.mark.parametrize(
    "command", [["serve", "--port", "0"], ["call", "save_issue", '{"title":"x"}']]
)
def test_a_read_only_folder_is_named_and_left_alone(home, command):
    with home.open_tracker() as tracker:
        Client(tracker, Caller.named("lark")).new("Before")
    without_privilege = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if without_privilege and not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and there is no setpriv to drop that with")
    home.store.chmod(0o400)
    home.folder.chmod(0o500)
    muster = [sys.executable, "-c", "from app.cli.main import main; main()"]
    done = subprocess.run(
        [*without_privilege, *muster, *command], capture_output=True, text=True, timeout=60
    )
    home.folder.chmod(0o700)
    home.store.chmod(0o600)
    assert done.returncode == 3, done.stderr
    assert f"check that {home.folder} and its files are writable" in done.stderr
    assert proved_titles(home) == ["Before"]
