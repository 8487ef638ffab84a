"""`evidence.json`: a repository commits this list in place of its large files."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated

import msgspec

from store.evidence.blobs import Blob
from store.evidence.records import content_type_of
from store.files import explaining_faults, write_file
from store.model.refusals import Refusal

NAME = "evidence.json"
MOST_BYTES = 64 * 1024 * 1024
LARGE_BYTES = 16 * 1024
"""Smaller files, other than media, are better kept in git."""


class Entry(msgspec.Struct):
    path: str
    size: Annotated[int, msgspec.Meta(ge=0)]
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]{64}\Z")]
    url: str = ""


class _Document(msgspec.Struct):
    version: int
    objects: list[Entry]


def read(folder: Path) -> dict[str, Blob]:
    """The blobs that belong in the folder, by path. Without a manifest there are none."""
    file = folder / NAME
    if not file.exists():
        return {}
    if not file.is_file() or file.stat().st_size > MOST_BYTES:
        raise Refusal(f"{file} is not a file of at most {MOST_BYTES >> 20} MiB")
    with explaining_faults(f"read {file}"):
        data = file.read_bytes()
    try:
        document = msgspec.convert(json.loads(data), _Document, strict=False)
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"{file} is not an evidence manifest ({error}); mend it, or take it from git again"
        ) from None
    if document.version != 1:
        raise Refusal(f"{file} has version {document.version}; this Muster reads version 1")
    blobs: dict[str, Blob] = {}
    for entry in document.objects:
        blob = Blob(entry.sha256.lower(), entry.size)
        if blobs.setdefault(_inside(file, entry.path), blob) != blob:
            raise Refusal(f"{file} lists {entry.path} twice, with other bytes; remove one")
    return blobs


def _inside(file: Path, written: str) -> str:
    """A manifest comes with a clone, from anyone: it names nothing hidden or outside its folder."""
    path = PureWindowsPath(written.strip())  # It takes either separator.
    if path.anchor or not path.parts or not all(map(_is_visible, path.parts)):
        fault = "a path must lie inside its folder, and not be hidden"
    elif not _is_plain(path.as_posix()):
        fault = "a path cannot hold control characters"
    else:
        return path.as_posix()
    raise Refusal(f"{file} lists {written[:200]!r}; {fault}")


def path_of(folder: Path, file: Path) -> str:
    """How the folder's manifest lists a file, such that it is read back the same."""
    path = file.relative_to(folder).as_posix()
    if path != path.strip() or not _is_plain(path) or PureWindowsPath(path).drive:
        raise Refusal(f"{str(file)!r} cannot be listed in {NAME}; give it a plainer name")
    return path


def _is_visible(name: str) -> bool:
    return not name.startswith(".")


def _is_plain(path: str) -> bool:
    return re.search(r"[\\\x00-\x1f\x7f\ud800-\udfff]", path) is None


def write(folder: Path, blobs: dict[str, Blob]) -> None:
    objects = [Entry(path, b.size, b.sha256, b.url) for path, b in sorted(blobs.items())]
    data = msgspec.json.format(msgspec.json.encode(_Document(1, objects))) + b"\n"
    write_file(folder / NAME, [data])


def place_of(folder: Path, path: str) -> Path:
    """Where a listed file goes. A link on the way cannot lead it out of the folder."""
    place = folder / path
    try:
        os.fsencode(place)
    except UnicodeEncodeError:
        raise Refusal("this locale cannot spell its name; set LC_ALL=C.UTF-8") from None
    if Path(os.path.realpath(place)) != Path(os.path.realpath(folder), path):
        raise Refusal(f"{place} is reached through a symbolic link; remove the link to fetch it")
    return place


def folders(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """The root and each folder in it that has its own manifest, with the files that they cover."""
    covered: dict[Path, list[Path]] = {root: []}
    keeper: dict[Path, Path] = {}
    for top, inner, names in os.walk(root):
        here = Path(top)
        inner[:] = sorted(filter(_is_visible, inner))
        keeper[here] = here if NAME in names or here == root else keeper[here.parent]
        files = (here / name for name in sorted(names) if _is_visible(name) and name != NAME)
        covered.setdefault(keeper[here], []).extend(_regular(files))
    return iter(covered.items())


def _regular(files: Iterable[Path]) -> Iterator[Path]:
    return (file for file in files if file.is_file() and not file.is_symlink())


def belongs_in_store(file: Path) -> bool:
    """Media of any size, and other large files except Markdown."""
    if content_type_of(file.name).startswith(("image/", "video/", "audio/")):
        return True
    return file.suffix.lower() not in (".md", ".markdown") and file.stat().st_size >= LARGE_BYTES
