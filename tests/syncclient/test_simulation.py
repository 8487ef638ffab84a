import os

import pytest

from store.db.sqlite import Sqlite
from store.journal.tracker import Tracker
from tests.support.calling import FakeClock
from tests.syncclient.simulation import World

SEEDS = 5_000 if os.environ.get("SOAK") else 40
SEEDS_A_TEST = 10


@pytest.mark.soak
@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_A_TEST))
def test_clients_converge_and_no_edit_is_lost_doubled_or_flashed_back(first):
    for seed in range(first, first + SEEDS_A_TEST):
        print(f"seed {seed}")
        with Tracker(Sqlite(None), FakeClock()) as tracker:
            World(tracker, seed).run()


@pytest.mark.parametrize("seed", [761, 1076, 1328, 3121])
def test_seeds_that_once_found_a_fault(seed):
    with Tracker(Sqlite(None), FakeClock()) as tracker:
        World(tracker, seed).run()


@pytest.mark.both_databases
@pytest.mark.parametrize("seed", range(-4, 0))
def test_the_same_on_each_database(tracker, seed):
    World(tracker, seed).run()
