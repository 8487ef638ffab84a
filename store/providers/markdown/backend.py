"""A folder of item files as a backend."""

import errno
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from store.model import times
from store.model.ids import sha256
from store.model.refusals import Refusal, Unavailable
from store.providers.markdown import item_file
from store.providers.markdown.front_matter import Page, Unreadable
from store.providers.standin.items import EDITABLE, Item
from store.providers.standin.repository import Edit, Repository
from store.providers.standin.side import Side
from store.providers.standin.support import Support

SUPPORT = Support("Markdown files", lacks=("cycle",))
SCOPE_FILE = ".muster/side-id"
FILE_BYTES = 8 * 1024 * 1024
SHOWN_WARNINGS = 10
_BUILT_ON = ("description", "labels", "depends_on")
"""Fields whose new value is worked out from the old, which must therefore still stand."""
BOM = "\ufeff"


class Seen(msgspec.Struct, array_like=True):
    """A file as it was last read."""

    signature: str
    key: str = ""
    """In lower case. Empty if the file holds no item."""
    doubts: list[str] = []


class Markdown(Repository):
    support = SUPPORT

    def __init__(self, root: Path, folder: Path, name: str, storage: Path) -> None:
        self.root, self.folder = root, folder
        self._address = self.folder.as_uri()
        with _explaining("read"):
            scope = scope_of(root)
        self.side = Side(storage, f"markdown {scope}", name)

    def catch_up(self, *, thoroughly: bool) -> list[str]:
        with self.side.db.reading():
            files = self._known()
        signatures = self._scan()
        if {name: seen.signature for name, seen in files.items()} != signatures:
            with self.side.db.writing():
                known = self._known()  # Another process may have written since the scan.
                files = self._take_in(known, signatures if known == files else self._scan())
        return _warnings(files)

    def reread(self, keys: Sequence[str]) -> None:
        """Other writers keep the side current, and `update` reads each file again itself."""

    def before_writing(self) -> None:
        mark_scope(self.root)

    def create(self, item: Item) -> Item:
        taken = self.side.keys()
        item.key = next(key for key in iter(_new_key, None) if key.lower() not in taken)
        page = Page("")
        item_file.write(page, item, EDITABLE)
        return self._store({item_file.file_name(item): str(page)})[0]

    def update(self, edits: Sequence[Edit]) -> list[Item]:
        """Each edit goes onto a fresh read, so what someone typed a moment ago stays."""
        holders = _holders(self._known()) if edits else {}
        texts = {}
        for before, after in edits:
            name, fields = holders[before.key.lower()], before.differences(after)
            try:
                text = self._text(name)
                current, _ = self._item(name, text)
            except Unreadable as problem:
                raise Refusal(f"{name} cannot be changed: {problem}") from None
            if set(fields) & set(_BUILT_ON) & set(current.differences(before)):
                raise Refusal(f"{name} was edited just now; read it again", "precondition_failed")
            page = Page(text.removeprefix(BOM))
            item_file.write(page, after, fields)
            texts[name] = BOM * text.startswith(BOM) + str(page)
        return self._store(texts) if texts else []

    def _known(self) -> dict[str, Seen]:
        return self.side.recall("files", dict[str, Seen], {})

    def _scan(self) -> dict[str, str]:
        """A signature of each file, which changes with its content or its folder's place."""
        now, place, found = time.time_ns(), sha256(self._address.encode())[:6], {}
        with _explaining("read"):
            for entry in os.scandir(self.folder) if self.folder.exists() else ():
                if _is_item(entry):
                    try:
                        found[entry.name] = _signature(
                            entry.stat(follow_symlinks=False), place, now
                        )
                    except FileNotFoundError:
                        continue
        return found

    def _take_in(self, known: dict[str, Seen], signatures: dict[str, str]) -> dict[str, Seen]:
        files, items = {}, {}
        for name, signature in signatures.items():
            if name in known and known[name].signature == signature:
                files[name] = known[name]
                continue
            try:
                items[name], doubts = self._item(name, self._text(name))
                files[name] = Seen(signature, items[name].key.lower(), doubts)
            except Unreadable as problem:
                files[name] = Seen(signature, "", [f"left out, because {problem}"])
        if files != known:
            old, new = _holders(known), _holders(files)
            moved = [name for key, name in new.items() if name in items or old.get(key) != name]
            self.side.absorb([items.get(n) or self._item(n, self._text(n))[0] for n in moved])
            self.side.retire(old.keys() - new.keys())
            self.side.remember("files", files)
        return files

    def _text(self, name: str) -> str:
        try:
            # A link could lead out of the repository.
            descriptor = os.open(f"{self.folder}/{name}", os.O_RDONLY | os.O_NOFOLLOW)
            try:
                data = os.read(descriptor, min(os.fstat(descriptor).st_size, FILE_BYTES) + 1)
            finally:
                os.close(descriptor)
        except OSError as error:
            why = (
                "is a link; use a file"
                if error.errno == errno.ELOOP
                else f"cannot be opened ({error.strerror})"
            )
            raise Unreadable(f"it {why}") from None
        if len(data) > FILE_BYTES:
            raise Unreadable(f"it is over {FILE_BYTES >> 20} MiB; shorten it")
        if not data.strip():
            raise Unreadable("it is empty; write the item, or delete the file")
        with suppress(UnicodeDecodeError):
            if b"\0" not in data:
                return data.decode()
        raise Unreadable("it is not UTF-8 text; save it as UTF-8")

    def _item(self, name: str, text: str) -> tuple[Item, list[str]]:
        def modified() -> str:
            return times.now(lambda: (self.folder / name).stat().st_mtime)

        item, doubts = item_file.read(Page(text.removeprefix(BOM)), name[:-3], modified)
        item.url = f"{self._address}/{quote(name)}"
        return item, doubts

    def _store(self, texts: dict[str, str]) -> list[Item]:
        """No file is replaced until all are on the disk, and each is replaced whole."""
        staged = {name: self.folder / f".{os.urandom(8).hex()}.tmp" for name in texts}
        with _explaining("write"):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                for name, temporary in staged.items():
                    _stage(temporary, texts[name], like=self.folder / name)
                for name, temporary in staged.items():
                    temporary.replace(self.folder / name)
            finally:
                for temporary in staged.values():
                    temporary.unlink(missing_ok=True)
            _sync_folder(self.folder)
        items = {name: self._item(name, text)[0] for name, text in texts.items()}
        unsigned = {name: Seen("", item.key.lower()) for name, item in items.items()}
        self.side.remember("files", self._known() | unsigned)
        return list(items.values())


def scope_of(root: Path) -> str:
    """What names the repository's side storage. Once it is written down, the folder can move."""
    marker = root / SCOPE_FILE
    return marker.read_bytes().strip().hex() if marker.is_file() else _first_scope(root).hex()


def mark_scope(root: Path) -> None:
    marker = root / SCOPE_FILE
    if os.path.lexists(marker):
        return
    with _explaining("write"):
        marker.parent.mkdir(exist_ok=True)
        temporary = marker.with_name(f".{os.urandom(8).hex()}.tmp")
        _stage(temporary, f"{_first_scope(root).decode()}\n", like=marker)
        temporary.replace(marker)


def _first_scope(root: Path) -> bytes:
    return sha256(os.fsencode(root))[:32].encode()


def _is_item(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    named_so = name.endswith(".md") and name != "readme.md" and name[0] != "."
    return named_so and name.isprintable() and entry.is_file()


def _signature(stat: os.stat_result, place: str, now: int) -> str:
    # A file can change again within one tick of its clock, so a young one never matches.
    tick = 2_000_000_000 if stat.st_mtime_ns % 1_000_000_000 == 0 else 20_000_000
    young = now if abs(now - stat.st_ctime_ns) < tick else ""
    return f"{place} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_size} {young}"


def _holders(files: dict[str, Seen]) -> dict[str, str]:
    """The file of each key. Of several, one named after the key wins, then the shortest name."""
    holders: dict[str, str] = {}
    for name, seen in files.items():
        if rival := holders.get(seen.key):
            name = min(rival, name, key=lambda n: (not n.lower().startswith(seen.key), len(n), n))
        if seen.key:
            holders[seen.key] = name
    return holders


def _warnings(files: dict[str, Seen]) -> list[str]:
    holders = _holders(files)
    found = [f"{name}: {doubt}" for name, seen in files.items() for doubt in seen.doubts]
    found += [
        f"{name}: left out, because {holders[seen.key]} has the same id; give it another"
        for name, seen in files.items()
        if seen.key and holders[seen.key] != name
    ]
    more = len(found) - SHOWN_WARNINGS
    return sorted(found)[:SHOWN_WARNINGS] + [f"and {more} more like these"] * (more > 0)


def _new_key() -> str:
    return "W-" + "".join("abcdefghijklmnopqrstuvwxyz0123456789"[n % 36] for n in os.urandom(6))


def _stage(temporary: Path, text: str, like: Path) -> None:
    with temporary.open("xb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    if like.exists():
        temporary.chmod(like.stat().st_mode)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _explaining(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"cannot {verb} {error.filename or 'the items'}: {error.strerror}; "
            "check the folder, its permissions and the disk's free space"
        ) from error
