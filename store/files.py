"""Files that appear whole or not at all, and stay after a power cut."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Self

from store.model.refusals import Refusal, Unavailable

CHUNK_BYTES = 256 * 1024


class Draft:
    """A file being written under a hidden name. Unless it is published, closing removes it."""

    def __init__(self, folder: Path, mode: int = 0o600) -> None:
        self.path = folder / f".muster-{os.urandom(8).hex()}.part"
        self.file = os.fdopen(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode), "w+b")

    def seal(self) -> None:
        """Put its bytes on the disk, and let go of its descriptor."""
        if not self.file.closed:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.file.close()

    def publish(self, path: Path) -> None:
        self.seal()
        os.replace(self.path, path)
        sync_folder(path.parent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.path.unlink(missing_ok=True)
        self.file.close()


def write_file(file: Path, chunks: Iterable[bytes], mode: int = 0o666) -> None:
    """It appears only once every chunk has come."""
    with explaining_faults(f"write {file}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        with Draft(file.parent, mode) as draft:
            draft.file.writelines(chunks)
            draft.publish(file)


def read_file(file: Path) -> Iterator[bytes]:
    try:
        with file.open("rb") as opened:
            yield from chunks_of(opened)
    except OSError as error:
        raise Refusal(f"cannot read {file}: {error.strerror}") from None


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK_BYTES), b"")


@contextmanager
def explaining_faults(doing: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Unavailable(
            f"cannot {doing}: {error.strerror or error}; "
            "check the path, its permissions and the disk's free space"
        ) from error
