"""Finding evidence records, and looking into their bytes."""

import codecs
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated, Literal

from msgspec import UNSET, Meta

from store.db.database import Sql, joined
from store.evidence.blobs import Blobs
from store.evidence.records import issue_named
from store.model import times
from store.model.actors import LEAD, Actor, Principal
from store.model.ids import is_uuid
from store.model.records import Issue, Project
from store.model.refusals import Refusal, unknown
from store.model.shape import Json, as_json
from store.model.workflow import EVIDENCE_URL, Evidence
from store.tools import lookup
from store.tools.context import Tx
from store.tools.paging import Paged
from store.tools.tool import Opt, Ref

PREVIEW_BYTES = 64 * 1024
RANGE_BYTES = 256 * 1024

ActorKind = Literal["operator", "worker"]


class EvidenceSearch(Paged, kw_only=True):
    issue_id: Opt[Ref] = UNSET
    commit: Opt[Annotated[str, Meta(pattern="^[0-9a-fA-F]{7,64}$")]] = UNSET
    project: Opt[Ref] = UNSET
    repo: Opt[Ref] = UNSET
    actor_kind: Opt[ActorKind] = UNSET
    actor_name: Opt[Ref] = UNSET
    media_type: Opt[Ref] = UNSET
    since: Opt[Ref] = UNSET
    until: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        where = joined("AND", self._indexed_tests(tx))
        newest_first = Sql(f"{where.text} ORDER BY created_at DESC, id DESC", where.params)
        tests = list(self._other_tests(tx))
        found = (each for each in tx.scan(Evidence, newest_first) if all(t(each) for t in tests))
        shown = list(islice(found, self.limit + 1))
        return self.page("records", shown, lambda each: (each.created_at, each.id), record_view)

    def _indexed_tests(self, tx: Tx) -> Iterator[Sql]:
        if self.issue_id:
            issue = issue_named(tx, self.issue_id)
            yield Sql("issue_key = ?", ((issue.identifier if issue else self.issue_id).lower(),))
        if self.commit:
            yield _starts("commit_id", self.commit.lower())
        if self.since:
            yield Sql("created_at >= ?", (times.lower_bound("since", self.since, tx.now),))
        if self.until:
            yield Sql("created_at <= ?", (_upper_bound(self.until, tx.now),))
        if after := self.position(tuple[str, str]):
            yield Sql("(created_at, id) < (?, ?)", after)

    def _other_tests(self, tx: Tx) -> Iterator[Callable[[Evidence], bool]]:
        if self.project:
            yield _in_project(tx, self.project)
        if repo := self.repo:
            yield lambda record: (record.repo or "").lower() == repo.lower()
        if self.actor_kind:
            yield lambda record: _kind(record.actor) == self.actor_kind
        if name := self.actor_name:
            yield lambda record: name.lower() in (record.actor.id, record.actor.label.lower())
        if self.media_type:
            wanted = self.media_type.lower().removesuffix("*").removesuffix("/")
            yield lambda record: wanted in (media_type(record), media_type(record).split("/")[0])


def _in_project(tx: Tx, reference: str) -> Callable[[Evidence], bool]:
    """By its issue's project, or by the name that it was pushed with."""
    wanted = reference.strip().lower()
    if not tx.first(Project, "? IN (id, name, slug, key)", wanted):
        return lambda record: (record.project or "").lower() == wanted
    project = lookup.project(tx, reference)

    def test(record: Evidence) -> bool:
        if issue := tx.get(Issue, record.issue_id):
            return issue.project_id == project.id
        return (record.project or "").lower() in (project.id, project.name.lower(), wanted)

    return test


def _upper_bound(text: str, now: str) -> str:
    """A bare date means the end of that day."""
    bound = times.lower_bound("until", text, now)
    return f"{bound[:10]}T23:59:59.999Z" if re.fullmatch(r"\d{4}-?\d\d-?\d\d", text) else bound


def _starts(column: str, digits: str) -> Sql:
    return Sql(f"{column} >= ? AND {column} < ?", (digits, digits + "g"))


def record_for(tx: Tx, reference: str) -> Evidence:
    """By its id, or else the latest of a blob: named by link, hash, or the hash's start."""
    wanted = reference.strip().lower().removeprefix(EVIDENCE_URL)
    if is_uuid(wanted):
        return lookup.by_id(tx, Evidence, wanted)
    hint = "give a sha256, its muster:// link or a record's id; evidence_list shows them"
    if not re.fullmatch("[0-9a-f]{8,64}", wanted):
        raise unknown("evidence", reference[:100], hint=hint)
    where = _starts("sha256", wanted)
    latest = tx.first(Evidence, f"{where.text} ORDER BY created_at DESC, id DESC", *where.params)
    if latest is None:
        raise unknown("evidence", wanted, hint=hint)
    if tx.first(Evidence, f"{where.text} AND sha256 <> ?", *where.params, latest.sha256):
        raise Refusal(f"more than one hash starts with {wanted}; give more of it")
    return latest


def record_view(record: Evidence) -> Json:
    principals = [as_json(each) | {"kind": _kind(each)} for each in record.actor.on_behalf_of]
    actor = as_json(record.actor) | {"kind": _kind(record.actor), "onBehalfOf": principals}
    return as_json(record) | {"actor": actor}


def _kind(actor: Actor | Principal) -> ActorKind:
    is_lead = (actor.type, actor.id) == (LEAD.type, LEAD.id)
    return "operator" if is_lead or actor.type in ("human", "app") else "worker"


def media_type(record: Evidence) -> str:
    return record.content_type.partition(";")[0].strip().lower()


def excerpt(blobs: Blobs, record: Evidence, offset: int, length: int) -> Json:
    """Part of the bytes: as `text` if they are text, or else as `base64`."""
    if offset > record.size:
        raise Refusal(
            f"`offset` {offset} is past the end; {record.file_name} has {record.size} bytes"
        )
    is_whole = offset == 0 and length >= record.size
    sha256 = record.sha256
    data = b"".join(blobs.read(sha256) if is_whole else blobs.read_range(sha256, offset, length))
    text = _as_text(data, is_last=offset + len(data) >= record.size)
    end = offset + len(data if text is None else text.encode())
    content = {"base64": b64encode(data).decode()} if text is None else {"text": text}
    more = {"truncated": True, "nextOffset": end} if end < record.size else {"truncated": False}
    named = {"recordId": record.id, "fileName": record.file_name, "url": record.url}
    described = {"sha256": sha256, "size": record.size, "contentType": record.content_type}
    return named | described | content | more


def _as_text(data: bytes, *, is_last: bool) -> str | None:
    """A character cut in two at the end is left for the next excerpt."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(data, final=is_last)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text or (data and not text) else text
