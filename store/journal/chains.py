"""The hash chains over events, audit entries and commits, and their proof."""

from typing import NamedTuple
lazy import hashlib

import msgspec
from msgspec.structs import astuple

from store.db import ledger
from store.db.database import Database
from store.model.ids import sha256
from store.model.ledger import AuditEntry, Commit, Head
from store.model.refusals import Damaged
from store.model.shape import Shape, canonical
from store.model.workflow import Event

Link = Event | AuditEntry | Commit

_HASH_KEY = b',"hash":"'
_HASH_CHARS = 64


class _EventColumns(Shape):
    """Those that readers find an event by, so they must agree with what was sealed."""

    seq: int
    id: str
    issue_id: str
    type: str
    at: str


class Chain(NamedTuple):
    table: str
    kind: type[Link]
    length: int
    tip: str
    copied: tuple[str, ...]
    """The columns that repeat something of the link, `seq` first."""


def seal(link: Link, previous_hash: str) -> str:
    """Hash the link, without its own hash, as compact key-sorted JSON."""
    link.prev_hash, link.hash = previous_hash, ""
    link.hash = sha256(canonical(link))
    return link.hash


def prove(db: Database) -> dict[str, int]:
    """Recompute every chain, and return their lengths. Call it inside a transaction."""
    chains = _chains(ledger.read_head(db))
    for chain in chains:
        _prove(db, chain)
    return {chain.table: chain.length for chain in chains}


def check_on_open(db: Database) -> None:
    """A proof that costs the same at any size, unless someone has altered the schema.

    Triggers keep the chained tables append-only. Dropping one changes the schema version, which
    forces a full proof here. That leaves rows appended behind Muster's back, seen at the tips.
    """
    with db.reading():
        if db.value("SELECT proven_schema FROM head") == db.schema_version():
            for chain in _chains(ledger.read_head(db)):
                if (db.value(f"SELECT max(seq) FROM {chain.table}") or 0) != chain.length:
                    raise _broken(db, chain, "it does not end where the last commit left it")
            return
    with db.writing():
        prove(db)
        guard(db)


def guard(db: Database) -> None:
    """Make chains that are known to be whole append-only."""
    db.guard_chains()
    db.execute("UPDATE head SET proven_schema = ?", (db.schema_version(),))


def _chains(head: Head) -> list[Chain]:
    return [
        Chain("events", Event, head.event_seq, head.event_hash, _EventColumns.__struct_fields__),
        Chain("audit", AuditEntry, head.sync_id, head.audit_hash, ("seq",)),
        Chain("commits", Commit, head.sync_id, head.sync_hash, ("seq", "hash")),
    ]


def _prove(db: Database, chain: Chain) -> None:
    """A row is its link as it was sealed, plus the hash. So cut that out, and hash the rest."""
    hasher, decode_columns = hashlib.sha256, msgspec.json.Decoder(_EventColumns).decode
    is_event, is_commit = chain.kind is Event, chain.kind is Commit
    columns = ", ".join((*chain.copied, db.bytes_from.format("data")))
    count, tip = 0, b""
    for count, row in enumerate(db.stream(f"SELECT {columns} FROM {chain.table} ORDER BY seq"), 1):
        if row[0] != count:
            raise _broken(db, chain, f"entry {count} is missing")
        data, follows = row[-1], b'"prevHash":"' + tip + b'"'
        try:
            before, _, after = data.rpartition(_HASH_KEY)
            if after.find(follows) < 0:  # With bytes, `in` takes nearly twice as long.
                before, _, after = _sorted(chain, data).rpartition(_HASH_KEY)
                if follows not in after:
                    raise _broken(db, chain, f"entry {count} was edited or moved")
            is_misfiled = is_event and astuple(decode_columns(data)) != row[:-1]
        except ValueError:
            raise _broken(db, chain, f"entry {count} cannot be read") from None
        digest = hasher(before + after[_HASH_CHARS + 1 :]).hexdigest()
        tip = digest.encode()
        if is_misfiled or not after.startswith(tip + b'"') or (is_commit and row[1] != digest):
            raise _broken(db, chain, f"entry {count} was edited or moved")
    if (count, tip.decode()) != (chain.length, chain.tip):
        raise _broken(db, chain, f"it ends at entry {count}, not as the last commit left it")


def _sorted(chain: Chain, data: bytes) -> bytes:
    """A row of format 1 need not have its keys in order."""
    ordered = canonical(msgspec.json.decode(data, type=chain.kind))
    # Decoding skips fields that it does not know, so the length shows whether any were added.
    return ordered if len(ordered) == len(data) else b""


def _broken(db: Database, chain: Chain, how: str) -> Damaged:
    return Damaged(
        f"the {chain.table} chain of {db.name} is broken: {how}; "
        "bring back a backup, or an export with `muster restore FILE`"
    )
