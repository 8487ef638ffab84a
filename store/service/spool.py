"""Carries a long reply from a thread to a socket, by way of a temporary file.

The thread never waits for the reader. If it did, a stalled reader would keep a read transaction
open, and the database could not recycle its log.
"""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import closing
from tempfile import SpooledTemporaryFile

from store.model.refusals import Unavailable
from store.service.desk import Desk
from store.service.workers import Workers

CHUNK_BYTES = 256 * 1024
MEMORY_BYTES = 1024 * 1024

Producer = Callable[[Desk], Generator[bytes]]


async def spooled(workers: Workers, produce: Producer) -> AsyncGenerator[bytes]:
    loop, lock, progress = asyncio.get_running_loop(), threading.Lock(), asyncio.Event()
    file = SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115

    def fill(desk: Desk) -> None:
        with closing(produce(desk)) as chunks:
            for chunk in chunks:
                with lock:
                    if file.closed:
                        return
                    _append(file, chunk)
                loop.call_soon_threadsafe(progress.set)

    filling = workers.run(fill)
    filling.add_done_callback(lambda _: progress.set())
    sent = 0
    try:
        while True:
            progress.clear()
            is_whole = filling.done()
            if is_whole:
                filling.result()
            with lock:
                file.seek(sent)
                chunk = file.read(CHUNK_BYTES)
            if chunk:
                sent += len(chunk)
                yield chunk
            elif is_whole:
                return
            else:
                await progress.wait()
    finally:
        filling.cancel()
        with lock:
            file.close()


def _append(file: SpooledTemporaryFile[bytes], chunk: bytes) -> None:
    try:
        file.seek(0, os.SEEK_END)
        file.write(chunk)
    except OSError as error:
        raise Unavailable(
            f"the service cannot write a temporary file ({error.strerror}); "
            "free some space in its temporary folder, or set TMPDIR"
        ) from error
