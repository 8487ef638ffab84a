"""The hash chains over events, audit entries and commits, and their proof."""

from typing import NamedTuple

import msgspec

from store.db import ledger
from store.db.database import Database
from store.model.ids import sha256
from store.model.ledger import AuditEntry, Commit, Head
from store.model.refusals import Damaged
from store.model.shape import canonical
from store.model.workflow import Event

Link = Event | AuditEntry | Commit

_HASH_FIELD_BYTES = len(',"hash":""') + 64


class Chain(NamedTuple):
    table: str
    kind: type[Link]
    length: int
    tip: str
    copied: str
    """The columns that repeat part of a link, by which readers find it."""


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
        Chain("events", Event, head.event_seq, head.event_hash, "seq, id, issue_id, type, at"),
        Chain("audit", AuditEntry, head.sync_id, head.audit_hash, "seq"),
        Chain("commits", Commit, head.sync_id, head.sync_hash, "seq, hash"),
    ]


def _prove(db: Database, chain: Chain) -> None:
    decode = msgspec.json.Decoder(chain.kind).decode
    count, tip = 0, ""
    query = f"SELECT seq, data, {chain.copied} FROM {chain.table} ORDER BY seq"
    for seq, data, *copied in db.stream(query):
        count += 1
        if seq != count:
            raise _broken(db, chain, f"entry {count} is missing")
        try:
            link = decode(data)
        except (msgspec.DecodeError, TypeError):
            raise _broken(db, chain, f"entry {seq} cannot be read") from None
        if link.prev_hash != tip or copied != _copied(link) or not _is_sealed(link, data):
            raise _broken(db, chain, f"entry {seq} was edited or moved")
        tip = link.hash
    if (count, tip) != (chain.length, chain.tip):
        raise _broken(db, chain, f"it ends at entry {count}, not as the last commit left it")


def _copied(link: Link) -> list[object]:
    if isinstance(link, Event):
        return [link.seq, link.id, link.issue_id, link.type, link.at]
    return [link.sync_id, link.hash] if isinstance(link, Commit) else [link.seq]


def _is_sealed(link: Link, data: str) -> bool:
    claimed, link.hash = link.hash, ""
    hashed, link.hash = canonical(link), claimed
    # Decoding skips fields that it does not know, so the length shows whether any were added.
    return sha256(hashed) == claimed and len(data.encode()) == len(hashed) + _HASH_FIELD_BYTES


def _broken(db: Database, chain: Chain, how: str) -> Damaged:
    return Damaged(
        f"the {chain.table} chain of {db.name} is broken: {how}; "
        "bring back a backup, or an export with `muster restore FILE`"
    )
