"""Examines a store without changing it. A check that fails does not stop the others."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from store.backup import sides
from store.backup.contents import Stored, cause_of
from store.backup.word_check import faulty_indexes, open_older_indexes
from store.db.database import Database
from store.db.migrations import FORMAT, WORDS_SINCE
from store.db.records import Records
from store.db.tables import TABLES, Table
from store.home import Home
from store.journal import chains
from store.model import times
from store.model.refusals import Damaged, Unavailable
from store.model.shape import Json, Shape
from store.model.workflow import Evidence

RESTORE = "bring back an export with `muster restore FILE`; it keeps a copy of what is here"
REBUILD = "run `muster export FILE`, then `muster restore FILE`, which rebuilds every index"
CLOCK_SLACK_MINUTES = 10
NAMED = 5
"""How many faulty records a finding names."""

Status = Literal["ok", "warning", "problem"]


class Finding(Shape):
    name: str
    status: Status
    detail: str
    fix: str | None = None
    facts: Json = {}  # noqa: RUF012


def examine(home: Home) -> Iterator[Finding]:
    if not home.database_url and not home.store.exists():
        yield Finding("database", "ok", "none yet; the first write makes it")
        return
    try:
        with closing(home.open_database()) as db:
            with db.reading():
                version = db.format_version()
            yield _format(version, db)
            if is_readable(version):
                yield from _checks(Stored.at(home, db), version)
    except Unavailable as fault:
        yield failure("database", fault)


def is_readable(version: int) -> bool:
    """An older store is examined as it stands, since damage may be what stops its upgrade."""
    return 0 < version <= FORMAT


def _checks(store: Stored, version: int) -> Iterator[Finding]:
    yield _safely("database", _database, store)
    yield _safely("chains", _chains, store)
    yield (records := _safely("records", _records, store))
    if records.status == "ok" and store.db.dialect == "sqlite":
        if version >= WORDS_SINCE:
            yield _safely("search", _search, store, REBUILD)
        else:  # An export is of an upgraded store, so it cannot cure what stops the upgrade.
            yield _safely("search", _older_search, store)
    yield _safely("evidence", _evidence, store)
    if (clock := _safely("clock", _clock, store)).status == "warning":
        yield clock


def examine_sides(home: Home) -> Iterator[Finding]:
    """Side storage is named only when it is at fault."""
    try:
        list(sides.with_work(home.folder, upgrade=False))
    except Damaged as damage:
        yield Finding("backend", "problem", cause_of(damage), sides.REMEDY)
    except Unavailable as fault:
        yield failure("backend", fault)


def failure(name: str, fault: Unavailable, cure: str = RESTORE) -> Finding:
    if isinstance(fault, Damaged):
        return Finding(name, "problem", cause_of(fault), cure)
    return Finding(name, "problem", fault.detail)


def _safely(
    name: str, check: Callable[[Stored], Finding], store: Stored, cure: str = RESTORE
) -> Finding:
    try:
        with store.db.reading():
            return check(store)
    except Unavailable as fault:
        return failure(name, fault, cure)


def too_new(name: str, version: int, latest: int) -> Finding:
    detail = f"format {version}, written by a newer Muster; this one reads up to {latest}"
    return Finding(name, "problem", detail, "upgrade Muster", {"format": version})


def _format(version: int, db: Database) -> Finding:
    facts = {"format": version}
    if version > FORMAT:
        return too_new("format", version, FORMAT)
    if version == 0:
        fix = "the next command starts a new store here; if it held work, " + RESTORE
        return Finding("format", "warning", "the database is empty", fix, facts)
    if version < FORMAT:
        backup = "after a backup" if db.dialect == "sqlite" else "so run `pg_dump` first"
        fix = f"stop every older Muster that uses it; any other command then upgrades it, {backup}"
        return Finding("format", "warning", f"{version}, older than {FORMAT}", fix, facts)
    return Finding("format", "ok", str(version), None, facts)


def _database(store: Stored) -> Finding:
    store.db.require_sound_pages()
    head = store.head
    state = "every page is sound" if store.db.dialect == "sqlite" else "the server answers"
    mirror = ", a read-only mirror" if head.mirror else ""
    facts = {"storeId": head.store_id, "lastSyncId": head.sync_id}
    return Finding("database", "ok", f"{state}; store {head.store_id}{mirror}", None, facts)


def _chains(store: Stored) -> Finding:
    lengths = chains.prove(store.db)
    proved = ", ".join(f"{table} {length:,}" for table, length in lengths.items())
    return Finding("chains", "ok", f"proved: {proved}", None, lengths)


def _clock(store: Stored) -> Finding:
    """Write times never step back, so one made by a fast clock holds the store's time still."""
    last = store.head.at
    if last <= times.shifted(times.now(), minutes=CLOCK_SLACK_MINUTES):
        return Finding("clock", "ok", "it is past the last write")
    detail = f"the last write is dated {last}, and until then no lease runs out"
    fix = "set this machine's clock, or if it is right, free leases with `muster claim --release`"
    return Finding("clock", "warning", detail, fix)


def _records(store: Stored) -> Finding:
    counts, unreadable, misfiled = {}, list[str](), list[str]()
    for table in TABLES:
        counts[table.name] = _read_table(store.db, table, unreadable, misfiled)
    if unreadable:
        return Finding("records", "problem", f"cannot read {_some(unreadable)}", RESTORE, counts)
    if misfiled:
        detail = f"the indexes disagree with {_some(misfiled)}"
        return Finding("records", "problem", detail, REBUILD, counts)
    lost = "SELECT key FROM issues WHERE status_id NOT IN (SELECT id FROM issue_statuses)"
    if keys := [key.upper() for (key,) in store.db.execute(lost)]:
        return Finding(
            "records", "problem", f"the status of {_some(keys)} is gone", RESTORE, counts
        )
    shown = ", ".join(f"{name} {counts[name]:,}" for name in ("issues", "comments", "projects"))
    return Finding("records", "ok", f"{sum(counts.values()):,} read: {shown}", None, counts)


def _read_table(db: Database, table: Table[Any], unreadable: list[str], misfiled: list[str]) -> int:
    """Decode every row, and compare it with what was copied out of it."""
    first = next(iter(db.execute(f"SELECT data FROM {table.name} LIMIT 1")), None)
    listed, count = dict.fromkeys(table.lists, 0), 0
    try:
        names = ["id", *table.columns(table.decode(first[0]))] if first else ["id"]
    except Damaged:
        names = ["id"]
    for data, *copied in db.stream(f"SELECT data, {', '.join(names)} FROM {table.name}"):
        count += 1
        try:
            record = table.decode(data)
        except Damaged:
            unreadable.append(f"{table.kind.model} {copied[0]}")
            continue
        if copied != [record.id, *table.columns(record).values()]:
            misfiled.append(f"{table.kind.model} {getattr(record, 'identifier', record.id)}")
        for name, values in table.lists.items():
            listed[name] ^= _mark((record.id, value) for value in set(values(record)))
    for name, mark in listed.items():
        if mark != _mark(db.stream(f"SELECT id, value FROM {name}")):
            misfiled.append(f"the table {name}")
    return count


def _mark(pairs: Iterator[tuple[Any, ...]]) -> int:
    """The same for the same pairs in any order, so that two sets compare in constant memory."""
    mark = 0
    for pair in pairs:
        mark ^= hash(pair)
    return mark


def _older_search(store: Stored) -> Finding:
    open_older_indexes(store.db)
    return Finding("search", "ok", "the word index opens, and the upgrade builds it anew")


def _search(store: Stored) -> Finding:
    if faulty := list(faulty_indexes(store.db)):
        detail = f"the word index disagrees with the {' and '.join(faulty)}"
        return Finding("search", "problem", detail, REBUILD)
    return Finding("search", "ok", "the word index agrees with every issue and comment")


def _evidence(store: Stored) -> Finding:
    recorded = store.recorded_hashes()
    sizes = dict(store.blobs.every())
    spare = sizes.keys() - set(recorded)
    facts = {"blobs": len(sizes), "bytes": sum(sizes.values()), "withoutRecord": len(spare)}
    if lost := [sha256 for sha256 in recorded if not store.blobs.holds(sha256)]:
        names = [_name_of(store.db, sha256) for sha256 in lost[:NAMED]] + lost[NAMED:]
        detail = f"the bytes of {_some(names)} are missing or changed"
        fix = "push the same file again with `muster evidence push FILE`, or " + RESTORE
        return Finding("evidence", "problem", detail, fix, facts | {"lost": lost})
    extra = f"; {len(spare):,} more belong to no record (`muster evidence prune`)" if spare else ""
    return Finding("evidence", "ok", f"hashes checked: {len(recorded):,}{extra}", None, facts)


def _name_of(db: Database, sha256: str) -> str:
    record = Records(db).find(Evidence, "sha256 = ? LIMIT 1", sha256)[0]
    return f"{record.file_name} ({record.issue_key or sha256[:12]})"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more


def bytes_under(path: Path) -> int:
    """Of a folder's files, or of a database file with its log."""
    files = path.rglob("*") if path.is_dir() else (path, Path(f"{path}-wal"))
    return sum(file.stat().st_size for file in files if file.is_file())
