"""The export file: a ZIP of JSON lines and evidence bytes, under a manifest of their hashes."""

import hashlib
import io
import re
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Literal, Self, cast

import msgspec

from store.backup.contents import SECTIONS, Section, Stored, batches, sections_of_side
from store.db.database import Database
from store.evidence.blobs import SHA256_PATTERN, verified
from store.files import CHUNK_BYTES, Draft, chunks_of, explaining_faults
from store.model import times
from store.model.ledger import Head
from store.model.refusals import Damaged, Refusal
from store.model.shape import Shape

FORMAT = 1
MANIFEST = "manifest.json"
MANIFEST_BYTES = 16 * 1024 * 1024
LINE_BYTES = 512 * 1024 * 1024
"""A line is one record or one commit, and an import's commit can be large."""

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)

SideId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f-]{36}\Z")]


class Listed(Shape):
    lines: int
    sha256: str


class Versioned(Shape):
    """The part of a manifest that every later format keeps."""

    kind: Literal["muster-export"]
    format: int


class Manifest(Versioned):
    created_at: str
    store_id: str
    head: Head
    sections: dict[str, Listed]
    blobs: int
    blobs_left_out: int
    sides: list[SideId] = msgspec.field(default_factory=list)

    def count(self, section: str) -> int:
        return self.sections[section].lines


def write_export(
    store: Stored, sides: Iterable[tuple[str, Database]], path: Path, *, with_evidence: bool = True
) -> Manifest:
    """Call it inside a transaction. The file appears whole or not at all, and is private."""
    with explaining_faults(f"write {path}"), Draft(path.parent) as draft:
        with zipfile.ZipFile(draft.file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
            sections = {each.name: _write_section(file, store.db, each) for each in SECTIONS}
            side_ids = []
            for side_id, side in sides:
                side_ids.append(side_id)
                for section in sections_of_side(side_id):
                    sections[section.name] = _write_section(file, side, section)
            hashes = store.hashes() if with_evidence else []
            for sha256 in hashes:
                # Most evidence is pictures and video, which do not compress.
                entry = zipfile.ZipInfo(f"evidence/{sha256}", time.localtime()[:6])
                with file.open(entry, "w", force_zip64=True) as member:
                    member.writelines(store.blob(sha256))
            manifest = Manifest(
                kind="muster-export",
                format=FORMAT,
                created_at=times.now(),
                store_id=store.head.store_id,
                head=store.head,
                sections=sections,
                blobs=len(hashes),
                blobs_left_out=len(store.recorded_hashes()) - len(hashes),
                sides=side_ids,
            )
            file.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        draft.publish(path)
    return manifest


def _write_section(file: zipfile.ZipFile, db: Database, section: Section) -> Listed:
    digest, count = hashlib.sha256(), 0
    with file.open(f"{section.name}.ndjson", "w", force_zip64=True) as member:
        for batch in batches(map(str.encode, section.dump(db))):
            data = b"\n".join([*batch, b""])
            member.write(data)
            digest.update(data)
            count += len(batch)
    return Listed(count, digest.hexdigest())


class Export:
    """An export file, open for reading. Nothing in it is trusted, and no name in it is a path."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = zipfile.ZipFile(path)
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise Refusal(f"cannot read {path}: {error.strerror}") from None
        except _ZIP_FAULTS:
            raise self._foreign() from None
        try:
            self.manifest = self._read_manifest()
        except Refusal:
            self._file.close()
            raise
        self.head = self.manifest.head

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def unpacked_size(self) -> int:
        return sum(entry.file_size for entry in self._file.infolist())

    def lines(self, section: Section) -> Iterator[bytes]:
        name, digest, count = f"{section.name}.ndjson", hashlib.sha256(), 0
        with self._member(name) as member:
            while line := member.readline(LINE_BYTES + 1):
                if len(line) > LINE_BYTES:
                    raise self.fault(f"{name} has a line of over {LINE_BYTES >> 20} MiB")
                digest.update(line)
                count += 1
                yield line
        if Listed(count, digest.hexdigest()) != self.manifest.sections[section.name]:
            raise self.fault(f"{name} was changed after the export")

    def hashes(self) -> list[str]:
        names = (name.removeprefix("evidence/") for name in self._file.namelist())
        found = sorted({name for name in names if re.match(SHA256_PATTERN, name)})
        if len(found) != self.manifest.blobs:
            raise self.fault(f"it has {len(found)} of its {self.manifest.blobs} evidence files")
        return found

    def blob(self, sha256: str) -> Iterator[bytes]:
        with self._member(f"evidence/{sha256}") as member:
            try:
                yield from verified(chunks_of(member), sha256)
            except Damaged:
                raise self.fault(f"evidence/{sha256} does not match its hash") from None

    def fault(self, what: str) -> Refusal:
        return Refusal(
            f"{self.path} is damaged: {what}. Nothing was changed; use another export",
            "export_damaged",
        )

    def _foreign(self) -> Refusal:
        return Refusal(
            f"{self.path} is not a whole Muster export; give a file that `muster export` wrote, "
            "or use `muster import` for another tracker's",
            "export_damaged",
        )

    def _read_manifest(self) -> Manifest:
        if MANIFEST not in self._file.namelist():
            raise self._foreign()
        with self._member(MANIFEST) as member:
            data = member.read(min(self._file.getinfo(MANIFEST).file_size, MANIFEST_BYTES))
        try:
            version = msgspec.json.decode(data, type=Versioned).format
        except ValueError, RecursionError:
            raise self._foreign() from None
        if version > FORMAT:
            raise Refusal(
                f"{self.path} is in format {version}, written by a newer Muster; this one reads up "
                f"to format {FORMAT}, so upgrade Muster",
                "format_too_new",
            )
        try:
            manifest = msgspec.json.decode(data, type=Manifest)
        except ValueError as error:
            raise self.fault(f"its manifest cannot be read ({error})") from None
        of_sides = (each for side_id in manifest.sides for each in sections_of_side(side_id))
        if odd := manifest.sections.keys() ^ {each.name for each in (*SECTIONS, *of_sides)}:
            raise self.fault(f"its sections are not those of format {version}: {min(odd)[:80]}")
        return manifest

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        try:
            entry = self._file.getinfo(name)
        except KeyError:
            raise self.fault(f"{name} is missing") from None
        # Python unpacks the other methods without a bound on memory.
        is_plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if entry.flag_bits & 1 or not is_plain:
            raise self.fault(f"{name} is encrypted, or packed by another tool")
        try:
            with self._file.open(entry) as member:
                yield io.BufferedReader(cast(io.RawIOBase, member), CHUNK_BYTES)
        except _ZIP_FAULTS as error:
            raise self.fault(f"{name} cannot be unpacked ({error})") from None
