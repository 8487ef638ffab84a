"""A folder of item files as a backend."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from store.files import explaining_faults, write_file
from store.model.ids import sha256
from store.model.refusals import Refusal
from store.providers.markdown import item_file
from store.providers.markdown.folder import Folder
from store.providers.markdown.front_matter import Page, Unreadable
from store.providers.standin.items import EDITABLE, Item
from store.providers.standin.repository import Edit, Repository
from store.providers.standin.side import Side
from store.providers.standin.support import Support

SUPPORT = Support("Markdown files", lacks=("cycle",))
SCOPE_FILE = ".muster/side-id"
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

    def __init__(self, root: Path, folder: Path, name: str, home_folder: Path) -> None:
        self.root, self.folder = root, Folder(folder)
        with explaining_faults(f"read {root / SCOPE_FILE}"):
            scope = scope_of(root)
        self.side = Side(home_folder, f"markdown {scope}", name)

    def catch_up(self, *, thoroughly: bool) -> list[str]:
        with self.side.db.reading():
            files = self._known()
        signatures = self.folder.scan()
        if {name: seen.signature for name, seen in files.items()} != signatures:
            with self.side.db.writing():
                known = self._known()  # Another process may have written since the scan.
                files = self._take_in(known, signatures if known == files else self.folder.scan())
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
                text = self.folder.read(name)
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

    def _take_in(self, known: dict[str, Seen], signatures: dict[str, str]) -> dict[str, Seen]:
        files, items = {}, {}
        for name, signature in signatures.items():
            if name in known and known[name].signature == signature:
                files[name] = known[name]
                continue
            try:
                items[name], doubts = self._item(name, self.folder.read(name))
                files[name] = Seen(signature, items[name].key.lower(), doubts)
            except Unreadable as problem:
                files[name] = Seen(signature, "", [f"left out, because {problem}"])
        if files != known:
            old, new = _holders(known), _holders(files)
            moved = [name for key, name in new.items() if name in items or old.get(key) != name]
            self.side.absorb([items.get(n) or self._item(n, self.folder.read(n))[0] for n in moved])
            self.side.retire(old.keys() - new.keys())
            self.side.remember("files", files)
        return files

    def _item(self, name: str, text: str) -> tuple[Item, list[str]]:
        page = Page(text.removeprefix(BOM))
        item, doubts = item_file.read(page, name[:-3], lambda: self.folder.modified_at(name))
        item.url = self.folder.address_of(name)
        return item, doubts

    def _store(self, texts: dict[str, str]) -> list[Item]:
        self.folder.write(texts)
        items = {name: self._item(name, text)[0] for name, text in texts.items()}
        unsigned = {name: Seen("", item.key.lower()) for name, item in items.items()}
        self.side.remember("files", self._known() | unsigned)
        return list(items.values())


def scope_of(root: Path) -> str:
    """What names the repository's side storage. Once it is written down, the folder can move."""
    marker = root / SCOPE_FILE
    return marker.read_bytes().strip().hex() if marker.is_file() else _first_scope(root).hex()


def mark_scope(root: Path) -> None:
    if not os.path.lexists(root / SCOPE_FILE):
        write_file(root / SCOPE_FILE, [_first_scope(root), b"\n"])


def _first_scope(root: Path) -> bytes:
    return sha256(os.fsencode(root))[:32].encode()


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
