"""Subscribers in a process of their own, so that they take no time from the one being measured."""

import asyncio
import json
import multiprocessing
import time
from contextlib import AsyncExitStack, contextmanager

import msgspec
from websockets.asyncio.client import connect

from tests.support.serving import bearer


class _Cursor(msgspec.Struct, rename="camel"):
    last_sync_id: int


class _Message(msgspec.Struct):
    result: _Cursor


@contextmanager
def listening(services, count):
    """Gives a function that, told when each commit was made, gives every delay in ms."""
    first = services[0]
    command = first.subscribe(first.call("list_changes")["syncId"])
    command["projects"] += [each["id"] for each in first.call("list_projects")["projects"]]
    places = [(each.socket_url, each.owner_token) for each in services]
    ours, theirs = multiprocessing.Pipe()
    arguments = theirs, [places[n % len(places)] for n in range(count)], command
    process = multiprocessing.get_context("spawn").Process(target=_listen, args=arguments)
    process.start()
    theirs.close()

    def delays(made):
        ours.send(max(made))
        return [(heard[n] - at) * 1000 for heard in ours.recv() for n, at in made.items()]

    try:
        ours.recv()
        yield delays
    finally:
        process.kill()
        process.join()


def _listen(pipe, places, command):
    async def follow(socket, heard):
        cursor = command["lastSyncId"]
        async for message in socket:
            reached = msgspec.json.decode(message, type=_Message).result.last_sync_id
            heard.update(dict.fromkeys(range(cursor + 1, reached + 1), time.monotonic()))
            cursor = reached

    async def main():
        async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
            every = [{} for _ in places]
            for (url, token), heard in zip(places, every, strict=True):
                opening = connect(url, additional_headers=bearer(token), proxy=None, max_size=None)
                socket = await stack.enter_async_context(opening)
                await socket.send(json.dumps(command))
                await socket.recv()
                tasks.create_task(follow(socket, heard))
            pipe.send("ready")
            last = await asyncio.to_thread(pipe.recv)
            while not all(last in heard for heard in every):
                await asyncio.sleep(0.01)
            pipe.send(every)

    asyncio.run(main())
