"""`.muster/tracking.json`: a repository's own word on where its issues live."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from store.files import write_file
from store.model.refusals import Refusal
from store.model.shape import Json, Shape, always, as_json

FILE = ".muster/tracking.json"
MAX_BYTES = 1024 * 1024

Backend = Literal["default", "markdown", "github", "linear", "builtin"]
BACKENDS: tuple[Backend, ...] = ("default", "markdown", "github", "linear", "builtin")


class GitHubScope(Shape):
    repo: str


class LinearScope(Shape):
    team: str
    project: str | None = None
    label: str | None = None


class ReleaseSource(Shape):
    source: str | None = None
    lane: str | None = None


class Convention(Shape, kw_only=True):
    schema_version: Literal[1] = always(1)
    backend: Backend
    directory: str | None = None
    github: GitHubScope | None = None
    linear: LinearScope | None = None
    releases: ReleaseSource | None = None
    evidence: list[str] | None = None
    """The folders that `muster evidence push` looks through."""
    decisions: str | None = None
    decided_by: Literal["owner", "discovery"] = always("owner")
    decided_at: str | None = None
    note: str | None = None


_PARTS: dict[str, type[Shape]] = {
    "github": GitHubScope,
    "linear": LinearScope,
    "releases": ReleaseSource,
}


class Found(NamedTuple):
    root: Path
    """The folder that holds `.muster`."""
    convention: Convention


def find(start: Path) -> Found | None:
    """The nearest convention at or above a folder, within its repository."""
    return first_in(places(start.resolve()))


def first_in(roots: Iterable[Path]) -> Found | None:
    return next((Found(root, found) for root in roots if (found := read(root))), None)


def places(start: Path) -> tuple[Path, ...]:
    """The folders that may speak for `start`, a real path, nearest first.

    In a linked worktree the main checkout's come first: a branch that still carries an old
    convention must not send writes to a tracker that the project has left.
    """
    folders = _upwards(str(start))
    if (top := _top_of(folders)) is None:
        return folders
    folders = folders[: folders.index(top) + 1]
    if (main := _main_checkout(top)) == top:
        return folders
    return tuple(each for own in folders for each in (main / own.relative_to(top), own))


def repository(start: Path) -> Path:
    """The main checkout of the repository that holds a folder, or else the folder."""
    start = start.resolve()
    top = worktree(start)
    return _main_checkout(top) if top else start


def worktree(start: Path) -> Path | None:
    """The top of the checkout that holds a folder."""
    return _top_of(_upwards(str(start)))


@lru_cache(64)
def _upwards(folder: str) -> tuple[Path, ...]:
    """Every call in a repository asks, and making paths costs more than looking at them."""
    return (Path(folder), *Path(folder).parents)


def _top_of(folders: tuple[Path, ...]) -> Path | None:
    return next((each for each in folders if os.access(f"{each}/.git", os.F_OK)), None)


def read(root: Path) -> Convention | None:
    data = read_bytes(root)
    return None if data is None else parse(data, f"{root}/{FILE}")


def read_bytes(root: Path) -> bytes | None:
    try:
        with open(f"{root}/{FILE}", "rb", buffering=0) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES + 1))
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise _unreadable(root / FILE, str(error.strerror)) from None


def parse(data: bytes, path: Path | str) -> Convention:
    fields = _fields(data, path)
    backend = str(fields.get("backend")).strip().lower()
    if backend not in BACKENDS:
        raise _unreadable(path, f"`backend` must be one of {', '.join(BACKENDS)}")
    try:
        return msgspec.convert({**fields, "backend": backend}, Convention, strict=False)
    except msgspec.ValidationError as error:
        raise _unreadable(path, str(error)) from None


def render(convention: Convention, over: bytes | None = None) -> bytes:
    """The file's bytes. Keys of the earlier file that Muster does not know are kept."""
    earlier = _fields(over, Path(FILE)) if over else {}
    known = Convention.__struct_encode_fields__
    fields = as_json(convention) | {k: value for k, value in earlier.items() if k not in known}
    return msgspec.json.format(msgspec.json.encode(fields), indent=2) + b"\n"


def write(root: Path, convention: Convention) -> None:
    write_bytes(root, render(convention, read_bytes(root)))


def write_bytes(root: Path, data: bytes) -> None:
    if not root.is_dir():
        raise Refusal(f"cannot write {root / FILE}: {root} is gone; check its folder")
    write_file(root / FILE, [data])


@lru_cache(16)
def _fields(data: bytes, path: Path | str) -> Mapping[str, Any]:
    if len(data) > MAX_BYTES:
        raise _unreadable(path, f"it is over {MAX_BYTES >> 20} MiB")
    if not data.strip():
        raise _unreadable(path, "it is empty")
    try:
        fields = msgspec.json.decode(data.decode("utf-8-sig"), type=Json)
    except UnicodeDecodeError:
        raise _unreadable(path, "it is not saved as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        at = re.search(r"\(byte (\d+)\)", str(error))
        line = f" on line {len(data[: int(at[1]) + 1].splitlines())}" if at else ""
        raise _unreadable(path, f"{error}{line}") from None
    fields = _respelled(fields, Convention)
    for name, shape in _PARTS.items():
        if isinstance(fields.get(name), dict):
            fields[name] = _respelled(fields[name], shape)
    return fields


def _respelled(fields: Json, shape: type[Shape]) -> Json:
    """A `Directory` or `Project` that was passed over would send items to another place."""
    spelling = {name.lower(): name for name in shape.__struct_encode_fields__}
    return {spelling.get(key.lower().replace("_", ""), key): value for key, value in fields.items()}


def _unreadable(path: Path | str, why: str) -> Refusal:
    return Refusal(f"cannot read {path}: {why}; correct the file", "convention_unreadable")


def _main_checkout(top: Path) -> Path:
    """Follows the pointers that git leaves in a linked worktree. A submodule has only the first."""
    if os.path.isdir(f"{top}/.git"):
        return top
    try:
        private = top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip()
        common = (private / os.fsdecode((private / "commondir").read_bytes()).strip()).resolve()
    except OSError:
        return top
    return common.parent if common.name == ".git" else top
