"""The hash chains over events, audit entries and commits, and their proof."""

from operator import attrgetter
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

_HASH_BYTES = len(',"hash":""') + 64
_EVENT_COLUMNS = ("seq", "id", "issue_id", "type", "at")


class Chain(NamedTuple):
    table: str
    kind: type[Link]
    length: int
    tip: str
    copied: dict[str, str]
    """Each column that readers find a link by, `seq` first → the field that it repeats."""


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
        Chain(
            "events",
            Event,
            head.event_seq,
            head.event_hash,
            {name: name for name in _EVENT_COLUMNS},
        ),
        Chain("audit", AuditEntry, head.sync_id, head.audit_hash, {"seq": "seq"}),
        Chain("commits", Commit, head.sync_id, head.sync_hash, {"seq": "sync_id", "hash": "hash"}),
    ]


def _prove(db: Database, chain: Chain) -> None:
    decode = msgspec.json.Decoder(chain.kind).decode
    place = attrgetter(*chain.copied.values(), "prev_hash")
    count, tip = 0, ""
    query = f"SELECT data, {', '.join(chain.copied)} FROM {chain.table} ORDER BY seq"
    for count, row in enumerate(db.stream(query), start=1):
        if row[1] != count:
            raise _broken(db, chain, f"entry {count} is missing")
        try:
            link = decode(data := row[0].encode())
        except (msgspec.DecodeError, AttributeError):
            raise _broken(db, chain, f"entry {count} cannot be read") from None
        is_in_place = place(link) == (*row[1:], tip)
        tip, link.hash = link.hash, ""
        hashed = canonical(link)
        # Decoding skips fields that it does not know, so the length shows whether any were added.
        if not (is_in_place and sha256(hashed) == tip and len(data) == len(hashed) + _HASH_BYTES):
            raise _broken(db, chain, f"entry {count} was edited or moved")
    if (count, tip) != (chain.length, chain.tip):
        raise _broken(db, chain, f"it ends at entry {count}, not as the last commit left it")


def _broken(db: Database, chain: Chain, how: str) -> Damaged:
    return Damaged(
        f"the {chain.table} chain of {db.name} is broken: {how}; "
        "bring back a backup, or an export with `muster restore FILE`"
    )
