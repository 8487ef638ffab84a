"""Evidence records: what a blob is, who brought it, and which work it proves."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Annotated, Literal
lazy import mimetypes

import msgspec
from msgspec import Meta

from store.evidence.blobs import Blob, Blobs
from store.journal.commit import Request
from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.model.ids import is_uuid
from store.model.records import Issue
from store.model.shape import Shape, as_json
from store.model.workflow import Evidence, EvidenceType, Reference
from store.tools.context import Tx
from store.tools.mentions import MENTION_CHARS, Keys

PUSH = "evidence_push"
"""What the journal calls every write of evidence."""
MOST_MENTIONS = 250

FileName = Annotated[str, Meta(min_length=1, max_length=1024)]
_TOKEN = "[A-Za-z0-9_.+-]+"
ContentType = Annotated[str, Meta(max_length=127, pattern=f"^{_TOKEN}/{_TOKEN}(;[ -~]*)?$")]
IssueKey = Annotated[str, Meta(min_length=1, max_length=64)]
CommitId = Annotated[str, Meta(pattern="^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$")]
Caption = Annotated[str, Meta(max_length=4000)]
Label = Annotated[str, Meta(min_length=1, max_length=512)]
Mention = Annotated[str, Meta(max_length=MENTION_CHARS)]
Verdict = Literal["passed", "failed", "partial"]

# What agents bring most, and Python's own table lacks on some systems.
_CONTENT_TYPES = {
    ".diff": "text/x-diff",
    ".patch": "text/x-diff",
    ".jsonl": "application/x-ndjson",
    ".ndjson": "application/x-ndjson",
    ".log": "text/plain",
    ".out": "text/plain",
    ".md": "text/markdown",
    ".mkv": "video/x-matroska",
    ".webp": "image/webp",
}


class About(Shape, kw_only=True, forbid_unknown_fields=True):
    """What whoever brings a blob says of it."""

    file_name: FileName
    content_type: ContentType | None = None
    """By default, what the file name suggests."""
    issue_key: IssueKey | None = None
    commit: CommitId | None = None
    caption: Caption | None = None
    project: Label | None = None
    repo: Label | None = None
    model: Label | None = None
    outcome: Verdict | None = None
    mentions: Annotated[list[Mention], Meta(max_length=MOST_MENTIONS)] = []  # noqa: RUF012
    """Without `issue_key`, the first of these words that holds a key gives it."""
    team: IssueKey | None = None
    """The connected tracker's team, whose keys count though this store lacks them."""


def store_evidence(
    tracker: Tracker,
    caller: Caller,
    blobs: Blobs,
    chunks: Iterable[bytes],
    about: About,
    key: str | None = None,
) -> Evidence:
    """Store the bytes, then commit their record: no record ever lacks its blob."""
    return commit_record(tracker, caller, blobs.put(chunks), about, key)


def commit_record(
    tracker: Tracker, caller: Caller, blob: Blob, about: About, key: str | None = None
) -> Evidence:
    """One commit, for a blob that is already stored."""
    request = Request(PUSH, as_json(about) | blob._asdict(), key, quiet_if_idle=key is None)
    outcome = tracker.write(caller, request, lambda tx: as_json(add_record(tx, blob, about)))
    return msgspec.convert(outcome.result, Evidence)


def add_record(tx: Tx, blob: Blob, about: About) -> Evidence:
    """The rule. An actor who says the same of the same bytes again gets the first record."""
    inferred = Keys(tx.db, about.mentions, about.team).among(about.mentions)
    named = about.issue_key or next(iter(inferred), None)
    issue = issue_named(tx, named) if named else None
    record = Evidence(
        id=tx.new_id(),
        sha256=blob.sha256,
        size=blob.size,
        content_type=(about.content_type or content_type_of(about.file_name)).strip(),
        file_name=about.file_name,
        url=blob.url,
        created_at=tx.now,
        actor=tx.actor,
        issue_id=issue.id if issue else None,
        # A key that this store lacks may be another tracker's, so it is taken as written.
        issue_key=issue.identifier if issue else named,
        commit=about.commit and about.commit.strip().lower(),
        caption=about.caption,
        project=about.project,
        repo=about.repo,
        model_name=about.model or tx.actor.model,
        outcome=about.outcome,
    )
    alike = "sha256 = ? AND coalesce(issue_key, '') = ?"
    for earlier in tx.find(Evidence, alike, blob.sha256, (record.issue_key or "").lower()):
        if msgspec.structs.replace(earlier, id=record.id, created_at=tx.now) == record:
            return earlier
    tx.add(record)
    return record


def issue_named(tx: Tx, reference: str) -> Issue | None:
    wanted = reference.strip().lower()
    return tx.get(Issue, wanted) if is_uuid(wanted) else tx.first(Issue, "key = ?", wanted)


def reference_to(record: Evidence, kind: EvidenceType | None = None) -> Reference:
    """What save_evidence_bundle takes."""
    return Reference(record.id, record.sha256, record.url, kind or _kind_of(record.content_type))


def _kind_of(content_type: str) -> EvidenceType:
    by_prefix: dict[str, EvidenceType] = {
        "image/": "screenshot",
        "video/": "video",
        "text/x-diff": "diff",
        "text/x-patch": "diff",
        "text/": "log",
    }
    matches = (kind for start, kind in by_prefix.items() if content_type.lower().startswith(start))
    return next(matches, "other")


def content_type_of(file_name: str) -> str:
    suffix = PurePosixPath(file_name).suffix.lower()
    guess = _CONTENT_TYPES.get(suffix) or mimetypes.guess_type(f"file{suffix}")[0]
    return guess or "application/octet-stream"
