"""Takes what changed at the source, and leaves what was edited here.

A record's `source` remembers the last import: when the source had changed it (`updatedAt`), a
checksum of each field (`seen`), and the members of each set, such as its labels (`had`).
"""

import struct
from binascii import a2b_base64, b2a_base64
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import Any
from zlib import crc32

import msgspec

from store.model import records, workflow
from store.model.records import Authored
from store.model.shape import Json

_OWN_FIELDS: dict[type[Authored], str] = {
    records.Team: "name key",
    records.User: "name display_name email",
    records.IssueStatus: "name type",
    records.Label: "name description color team_id is_group parent_id",
    records.Project: "name slug summary description status_id priority team_ids lead_id "
    "start_date target_date links icon color",
    records.Milestone: "project_id name description target_date sort_order",
    workflow.Cycle: "team_id number name starts_at ends_at",
    records.StatusUpdate: "project_id body health user_id",
    records.Issue: "title description team_id status_id priority estimate due_date project_id "
    "milestone_id cycle_id assignee_id creator_id started_at completed_at canceled_at links "
    "parent_id duplicate_of",
    records.Document: "title content slug project_id issue_id team_id creator_id sort_order "
    "icon color",
    records.Comment: "body parent_id user_id quoted_text",
}
FIELDS = {kind: ("created_at", "archived_at", *own.split()) for kind, own in _OWN_FIELDS.items()}
"""`seen` holds their checksums by position, so a new field goes at the end of its list."""

_VALUES = {kind: attrgetter(*fields) for kind, fields in FIELDS.items()}
_encode = msgspec.json.Encoder().encode
_OF_NULL = crc32(_encode(None))


def checksums(record: Authored) -> str:
    values = _VALUES[type(record)](record)
    return _packed([_OF_NULL if value is None else crc32(_encode(value)) for value in values])


def was_imported_as(record: Authored, field: str, value: Any) -> bool:
    return _seen(record).get(field) == crc32(_encode(value))


def merge(
    record: Authored, stated: Json, *, source_wins: bool, held: Collection[str] = ()
) -> list[str]:
    """Change the record in place, and return the fields where an edit here beat a change there.

    Fields in `held` count as edited here, whatever their value.
    """
    assert record.source is not None
    seen, kept = _seen(record), []
    for field in FIELDS[type(record)]:
        if field not in stated:
            continue
        theirs, ours = crc32(_encode(stated[field])), crc32(_encode(getattr(record, field)))
        base = seen.setdefault(field, ours)
        if source_wins or theirs == ours or (ours == base and field not in held):
            setattr(record, field, stated[field])
            seen[field] = theirs
        elif theirs != base:
            kept.append(field)
    record.source = record.source | {"seen": _packed(list(seen.values()))}
    return kept


def difference(had: Iterable[str], has: Iterable[str]) -> tuple[list[str], list[str]]:
    """The members that the source has added, and those that it has removed."""
    before, after = dict.fromkeys(had), dict.fromkeys(has)
    return [ref for ref in after if ref not in before], [ref for ref in before if ref not in after]


def _seen(record: Authored) -> dict[str, int]:
    packed = a2b_base64((record.source or {}).get("seen", ""))
    sums = struct.unpack(f">{len(packed) // 4}I", packed)
    return dict(zip(FIELDS[type(record)], sums, strict=False))


def _packed(sums: list[int]) -> str:
    return b2a_base64(struct.pack(f">{len(sums)}I", *sums), newline=False).decode()
