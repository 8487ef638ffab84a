"""Rows of the journal: the head, commits, audit entries and receipts."""

from collections.abc import Iterator

import msgspec

from store.db.database import Database
from store.model.actors import Actor
from store.model.ledger import AuditEntry, Commit, Head, Receipt
from store.model.refusals import Damaged
from store.model.shape import canonical, encode


def read_head(db: Database) -> Head:
    try:
        return msgspec.json.decode(db.value("SELECT data FROM head") or "", type=Head)
    except msgspec.DecodeError:
        raise Damaged(f"{db.name} has lost its head row; restore it from an export") from None


def write_head(db: Database, head: Head) -> None:
    db.execute("UPDATE head SET data = ?", (encode(head),))


def append_commit(db: Database, commit: Commit) -> None:
    db.execute(
        f"INSERT INTO commits (seq, hash, data) VALUES (?, ?, {db.text_from.format('?')})",
        (commit.sync_id, commit.hash, canonical(commit)),
    )


def commits_after(db: Database, sync_id: int, limit: int) -> Iterator[Commit]:
    query = "SELECT data FROM commits WHERE seq > ? ORDER BY seq LIMIT ?"
    for (data,) in db.stream(query, (sync_id, limit)):
        yield msgspec.json.decode(data, type=Commit)


def commit_hash(db: Database, sync_id: int) -> str:
    return db.value("SELECT hash FROM commits WHERE seq = ?", (sync_id,)) or ""


def append_audit(db: Database, entry: AuditEntry) -> None:
    data = canonical(entry).decode()
    db.execute("INSERT INTO audit (seq, data) VALUES (?, ?)", (entry.seq, data))
    ids = {entity.id for entity in entry.entities} | ({entry.target} if entry.target else set())
    db.execute_many(
        "INSERT INTO audit_entities (id, seq) VALUES (?, ?)", [(each, entry.seq) for each in ids]
    )


def audit_before(db: Database, seq: int, limit: int, entity_id: str | None) -> list[AuditEntry]:
    """Newest first."""
    if entity_id is None:
        query = "SELECT data FROM audit WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        found = db.execute(query, (seq, limit))
    else:
        query = (
            "SELECT data FROM audit_entities AS about JOIN audit ON audit.seq = about.seq "
            "WHERE about.id = ? AND about.seq < ? ORDER BY about.seq DESC LIMIT ?"
        )
        found = db.execute(query, (entity_id, seq, limit))
    return [msgspec.json.decode(data, type=AuditEntry) for (data,) in found]


def read_receipt(db: Database, actor: Actor, key: str) -> tuple[str, Receipt] | None:
    """The fingerprint of the request, and what came of it."""
    query = "SELECT fingerprint, data FROM receipts WHERE actor = ? AND key = ?"
    for fingerprint, data in db.execute(query, (actor.key, key)):
        return fingerprint, msgspec.json.decode(data, type=Receipt)
    return None


def write_receipt(db: Database, actor: Actor, fingerprint: str, receipt: Receipt) -> None:
    db.execute(
        "INSERT INTO receipts (actor, key, fingerprint, data) VALUES (?, ?, ?, ?)",
        (actor.key, receipt.idempotency_key, fingerprint, encode(receipt)),
    )
