"""The folder of item files: which there are, their text, and replacing them whole."""

import errno
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote
lazy import shutil

from store.files import Draft, explaining_faults
from store.model import times
from store.model.ids import sha256
from store.providers.markdown.front_matter import Unreadable

FILE_BYTES = 8 * 1024 * 1024


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._address = f"file://{quote(bytes(path))}"  # `as_uri` loads all of urllib, and TLS.

    def address_of(self, name: str) -> str:
        return f"{self._address}/{quote(name)}"

    def modified_at(self, name: str) -> str:
        return times.now(lambda: (self.path / name).stat().st_mtime)

    def scan(self) -> dict[str, str]:
        """A signature of each file, which changes with its content or its folder's place."""
        now, place, found = time.time_ns(), sha256(self._address.encode())[:6], {}
        with explaining_faults(f"read {self.path}"):
            for entry in filter(_is_item, os.scandir(self.path) if self.path.exists() else ()):
                try:
                    found[entry.name] = _signature(entry.stat(follow_symlinks=False), place, now)
                except FileNotFoundError:
                    continue
        return found

    def read(self, name: str) -> str:
        try:
            # A link could lead out of the repository.
            descriptor = os.open(f"{self.path}/{name}", os.O_RDONLY | os.O_NOFOLLOW)
            try:
                data = os.read(descriptor, min(os.fstat(descriptor).st_size, FILE_BYTES) + 1)
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise Unreadable("it is a link; use a file") from None
            raise Unreadable(f"it cannot be opened ({error.strerror})") from None
        if len(data) > FILE_BYTES:
            raise Unreadable(f"it is over {FILE_BYTES >> 20} MiB; shorten it")
        if not data.strip():
            raise Unreadable("it is empty; write the item, or delete the file")
        with suppress(UnicodeDecodeError):
            if b"\0" not in data:
                return data.decode()
        raise Unreadable("it is not UTF-8 text; save it as UTF-8")

    def write(self, texts: dict[str, str]) -> None:
        """No file is replaced until all are on the disk."""
        with explaining_faults(f"write in {self.path}"), ExitStack() as opened:
            self.path.mkdir(parents=True, exist_ok=True)
            drafts = {}
            for name, text in texts.items():
                draft = drafts[name] = opened.enter_context(Draft(self.path, 0o666))
                draft.file.write(text.encode())
                draft.seal()
                with suppress(FileNotFoundError):
                    shutil.copymode(self.path / name, draft.path)
            for name, draft in drafts.items():
                draft.publish(self.path / name)


def _is_item(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    named_so = name.endswith(".md") and name != "readme.md" and name[0] != "."
    return named_so and name.isprintable() and entry.is_file()


def _signature(stat: os.stat_result, place: str, now: int) -> str:
    # A file can change again within one tick of its clock, so a young one never matches.
    tick = 2_000_000_000 if stat.st_mtime_ns % 1_000_000_000 == 0 else 20_000_000
    young = now if abs(now - stat.st_ctime_ns) < tick else ""
    return f"{place} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size} {young}"
