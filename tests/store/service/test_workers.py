"""Where a service does its writes, and that none of them ever holds up a read."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from store.service.desk import Desk
from store.service.workers import Workers
from tests.support.serving import PATIENCE


def with_workers(home, scenario):
    workers = Workers(lambda: Desk(home, home.open_tracker()))
    try:
        return asyncio.run(asyncio.wait_for(scenario(workers), PATIENCE))
    finally:
        workers.close()


def write(desk):
    with desk.tracker.writing():
        return threading.current_thread()


def test_a_write_with_no_rival_is_done_in_place(home):
    assert with_workers(home, lambda workers: workers.try_writing(write)) is threading.main_thread()


def test_writes_that_arrive_together_go_to_threads(home):
    async def scenario(workers):
        return await asyncio.gather(*(workers.try_writing(write) for _ in range(3)))

    assert threading.main_thread() not in with_workers(home, scenario)


@pytest.mark.parametrize(("patience", "is_in_place"), [(PATIENCE, True), (0.01, False)])
def test_a_write_waits_in_place_for_another_process_only_so_long(home, patience, is_in_place):
    async def scenario(workers):
        with closing(sqlite3.connect(home.store, check_same_thread=False)) as other:
            other.execute("BEGIN IMMEDIATE")
            (freeing := threading.Timer(0.2, other.rollback)).start()
            thread = await workers.try_in_place(write, patience)
            freeing.join()
        return thread

    assert (with_workers(home, scenario) is threading.main_thread()) == is_in_place


def test_a_write_that_must_wait_for_the_lock_holds_up_no_read(home):
    async def scenario(workers):
        holding, done = threading.Event(), threading.Event()

        def hold(desk):
            with desk.tracker.writing():
                holding.set()
                done.wait(PATIENCE)

        holder = workers.run(hold)
        await asyncio.to_thread(holding.wait)
        waiting = asyncio.create_task(workers.try_writing(write))
        for _ in range(5):
            await workers.try_reading(lambda desk: desk.tracker.head())
        assert not waiting.done()
        done.set()
        await holder
        return await waiting

    assert with_workers(home, scenario) is not threading.main_thread()
