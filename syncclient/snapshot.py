"""A bootstrap, received whole before the pool is touched."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import msgspec

from store.model import wire
from store.model.ledger import ModelLine
from store.model.refusals import Unavailable
from syncclient.remote import Remote

IN_MEMORY_BYTES = 16 * 1024 * 1024


class Snapshot(NamedTuple):
    metadata: wire.Metadata
    spool: IO[bytes]

    def lines(self) -> Iterator[ModelLine]:
        decode = msgspec.json.Decoder(ModelLine).decode
        self.spool.seek(0)
        for _ in range(self.metadata.model_count):
            yield decode(self.spool.readline())


@contextmanager
def fetch(remote: Remote, command: wire.Bootstrap) -> Iterator[Snapshot]:
    """It is spooled, so that a slow network never holds the pool's lock."""
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as spool:
        lines, size, last_line_at, next_line_at = 0, 0, 0, 0
        for chunk in remote.bootstrap(command):
            spool.write(chunk)
            if (end := chunk.rfind(b"\n")) >= 0:
                previous = chunk.rfind(b"\n", 0, end)
                last_line_at = size + previous + 1 if previous >= 0 else next_line_at
                next_line_at = size + end + 1
            lines, size = lines + chunk.count(b"\n"), size + len(chunk)
        spool.seek(last_line_at)
        try:
            metadata = msgspec.json.decode(spool.read(), type=wire.Metadata)
        except msgspec.DecodeError:
            metadata = None
        if metadata is None or metadata.model_count != lines - 1:
            raise Unavailable("the store's records were cut off on the way", "unreachable")
        yield Snapshot(metadata, spool)
