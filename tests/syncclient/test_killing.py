"""A real client process, killed at a random moment, again and again."""

import os
import random
import subprocess
import sys
import time

import pytest

from store.journal import chains
from syncclient.connection import Endpoint
from syncclient.replica import Replica
from syncclient.syncing import sync_once
from syncclient.transport import Transport
from tests.support.syncing import freshly_bootstrapped, rows_of

ROUNDS = 200 if os.environ.get("SOAK") else 4

CLIENT = """
import itertools, sys, time
from store.home import Home
from syncclient.connection import from_environment
from syncclient.link import Link
from syncclient.replica import Replica

path = Home.from_environment().client
with Replica(path) as replica, Link(path, from_environment) as link:
    while link.state != "live":
        time.sleep(0.005)
    for n in itertools.count():
        word = f"{sys.argv[1]}-{n}"
        patch = [{"op": "append", "text": f" {word}"}]
        replica.edit("save_issue", {"id": "LOCAL-1", "patch": patch})
        print(word, flush=True)
        link.nudge()
        time.sleep(0.01)
"""


@pytest.mark.soak
def test_each_acknowledged_edit_lands_exactly_once(home, tracker, served, lark):
    lark.new()
    environment = os.environ | {"MUSTER_URL": served.url, "MUSTER_TOKEN": served.owner_token}
    rng, acknowledged = random.Random(1), []
    for round in range(ROUNDS):
        command = [sys.executable, "-c", CLIENT, str(round)]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True
        ) as client:
            acknowledged.append(client.stdout.readline().strip())
            time.sleep(rng.uniform(0, 0.1))
            client.kill()
            acknowledged += client.stdout.read().split("\n")[:-1]

    with Replica(home.client) as replica, Transport(Endpoint(served.url, served.owner_token)) as to:
        sync_once(replica, to)
        assert replica.entries() == []
        assert rows_of(replica) == freshly_bootstrapped(tracker)

    stored = lark.get_issue(id="LOCAL-1")["description"].split()
    assert len(stored) == len(set(stored))
    assert [word for word in stored if word in acknowledged] == acknowledged
    with tracker.db.reading():
        chains.prove(tracker.db)
