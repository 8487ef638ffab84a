"""Evidence as tools. A caller on this machine may name a path; any other sends bytes."""

import binascii
import os
from base64 import b64decode
from pathlib import Path
from typing import Annotated
lazy import tempfile

from msgspec import UNSET, Meta

from store.evidence import reading, records
from store.evidence.records import About, commit_record, reference_to
from store.evidence.shelf import LocalShelf
from store.files import write_file
from store.journal.host import Host, HostTool
from store.model.refusals import BadInput, Forbidden, Refusal
from store.model.shape import Json, as_json
from store.model.workflow import EvidenceType
from store.tools.tool import WRITERS, Count, Key, Opt, Ref, require
lazy from store.providers.git.workplace import Workplace, checked_about

FilePath = Annotated[str, Meta(min_length=1, max_length=4096)]

TEXT_BYTES = 32 * 1024
UNASKED_BINARY_BYTES = 4 * 1024

_DESCRIBING = ("fileName", "contentType", "commit", "caption", "outcome", "project", "repo")


class EvidencePush(HostTool, kw_only=True):
    """Store proof: a local `path`, or `text` or `base64` with a `fileName`. It returns a reference
    for save_evidence_bundle."""

    roles = WRITERS

    issue_id: Opt[records.IssueKey] = UNSET
    path: Opt[FilePath] = UNSET
    text: Opt[str] = UNSET
    base64: Opt[str] = UNSET
    file_name: Opt[records.FileName] = UNSET
    content_type: Opt[records.ContentType] = UNSET
    type: Opt[EvidenceType] = UNSET
    caption: Opt[records.Caption] = UNSET
    outcome: Opt[records.Verdict] = UNSET
    commit: Opt[records.CommitId] = UNSET
    project: Opt[records.Label] = UNSET
    repo: Opt[records.Label] = UNSET
    idempotency_key: Opt[Key] = UNSET

    @property
    def needs_lock(self) -> bool:
        return True

    def perform(self, host: Host) -> Json:
        if len(self.given().keys() & {"path", "text", "base64"}) != 1:
            raise BadInput("evidence_push takes exactly one of `path`, `text` and `base64`")
        shelf, key = LocalShelf(host.tracker, host.caller, host.folder), self.idempotency_key
        if self.path:
            file = _local_path(host, self.path, "send its bytes as `text` or `base64`")
            if not file.is_file():
                raise Refusal(f"{file} is not a file")
            record = shelf.push(file, self._about(host, file), key or None)
        else:
            about, blob = self._about(host, None), shelf.blobs.put([self._bytes()])
            record = commit_record(host.tracker, host.caller, blob, about, key or None)
        return as_json(reference_to(record, self.type or None))

    def _about(self, host: Host, file: Path | None) -> About:
        said = {name: value for name, value in self.given().items() if name in _DESCRIBING}
        said |= {"issueKey": self.issue_id} if self.issue_id else {}
        if self.text is not UNSET:
            said.setdefault("fileName", "output.txt")
        elif file is None:
            require(self, "`base64`", "fileName")
        if host.cwd is None:
            return checked_about(said)
        return Workplace(host.cwd).about(file, said)

    def _bytes(self) -> bytes:
        if self.text is not UNSET:
            return self.text.encode()
        try:
            return b64decode("".join(str(self.base64).split()), validate=True)
        except (binascii.Error, ValueError) as error:
            raise BadInput(f"`base64` is not standard base64: {error}") from None


class EvidenceFetch(HostTool, kw_only=True):
    """Read evidence by hash, link or record id: a part as text or base64, or all of it saved to a
    new local `path`."""

    sha256: Ref
    path: Opt[FilePath] = UNSET
    offset: Opt[Count] = UNSET
    length: Opt[Annotated[int, Meta(ge=1, le=reading.RANGE_BYTES)]] = UNSET

    def perform(self, host: Host) -> Json:
        shelf = LocalShelf(host.tracker, host.caller, host.folder)
        if self.path:
            return self._save(shelf, _local_path(host, self.path, "read it by `offset`, `length`"))
        found = shelf.preview(self.sha256, self.offset or 0, self.length or TEXT_BYTES)
        # Pages of base64 that nobody asked for would only fill an agent's context.
        if "base64" in found and found["size"] > UNASKED_BINARY_BYTES and not self.length:
            del found["base64"]
            ways = "`path` to save it, or " if host.cwd else ""
            note = f"it is not text; give {ways}`length` to read it as base64"
            found |= {"truncated": True, "nextOffset": self.offset or 0, "note": note}
        return found

    def _save(self, shelf: LocalShelf, file: Path) -> Json:
        if self.given().keys() & {"offset", "length"}:
            raise BadInput("`path` saves all of it, so leave out `offset` and `length`")
        if file.exists():
            raise Refusal(f"{file} exists; name a new file")
        record = shelf.find(self.sha256)
        write_file(file, shelf.read(record.sha256))
        return reading.record_view(record) | {"path": str(file)}


class EvidenceList(reading.EvidenceSearch, kw_only=True):
    """List stored evidence, newest first. `mediaType` may be a family, such as `image`."""


def _local_path(host: Host, written: str, instead: str) -> Path:
    """The server may see more of the disk than the agent that it serves, and must not lend that."""
    if host.cwd is None:
        raise Forbidden(f"a remote caller cannot name a path on this machine; {instead}")
    path = Path(os.path.realpath(host.cwd / os.path.expanduser(written)))
    places = (
        Workplace(host.cwd).top,
        Path(tempfile.gettempdir()).resolve(),
        Path("/tmp").resolve(),
    )
    within = next((path.relative_to(each) for each in places if path.is_relative_to(each)), None)
    is_secret = within is None or any(part.startswith(".") for part in within.parts)
    if is_secret or path.is_relative_to(host.folder.resolve()):
        raise Forbidden(
            f"`path` must be in the worktree or the temporary folder, and not hidden; "
            f"for {path}, use the command `muster evidence`"
        )
    return path
