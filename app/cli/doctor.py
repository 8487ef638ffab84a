"""`muster doctor`."""

import os
import shlex
import textwrap
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import click
from click import format_filename as shown

from app.cli.options import examples, with_session
from app.cli.printing import Tone, line, paint, relative, size, terminal_width
from app.cli.session import Session, named_url
from store.backup import checkup, sides
from store.backup.checkup import Finding, bytes_under
from store.backup.contents import cause_of
from store.backup.restore import BACKUPS
from store.db.database import Database
from store.db.sqlite import Sqlite
from store.home import Home
from store.journal.tracker import Tracker
from store.model.refusals import Damaged, Refusal, Unavailable
from store.model.shape import as_json
from store.providers import whereabouts
from syncclient import replica
from syncclient.entry import PENDING
from syncclient.outbox import Outbox
from syncclient.pool import read_state

MARKS: dict[str, tuple[str, Tone]] = {
    "ok": ("✓", "good"),
    "warning": ("!", "warning"),
    "problem": ("✗", "bad"),
}
NAME_COLUMNS = 10
STALE_SECONDS = 24 * 3600
BEFORE_UPGRADES = "*.format-*.db"


@click.command(epilog=examples("muster doctor", "muster doctor --json"))
@with_session
def doctor(session: Session) -> None:
    """Say which store is in use and why, and prove that it is whole.

    It checks the database, the hash chains, the search index, the evidence and the outbox, and
    names the fix for each problem. It exits 3 if there is one.
    """
    findings = list(_findings(session))
    problems = [each for each in findings if each.status == "problem"]
    report = {"ok": not problems, "checks": [as_json(each) for each in findings]}
    if problems:
        message = "; ".join(f"{each.name}: {each.detail}" for each in problems)
        report |= Damaged(message, "unhealthy").as_json()
    session.show(report, lambda _: "\n".join(map(_worded, findings)))
    if problems:
        raise click.exceptions.Exit(Damaged.exit_code)


def _findings(session: Session) -> Iterator[Finding]:
    home = session.home
    yield _home(home)
    if named_url() or home.connection.exists():
        yield _service(session)
    else:
        yield _store(home)
        yield from _backend(home)
        yield from checkup.examine_sides(home)
        yield from checkup.examine(home)
    yield _outbox(session.pool)
    yield _sizes(home)


def _home(home: Home) -> Finding:
    why = "MUSTER_HOME names it" if os.environ.get("MUSTER_HOME") else "MUSTER_HOME is not set"
    why = "--scratch names it" if home.is_scratch else why
    detail, facts = (
        f"{shown(home.folder)}, because {why}",
        {"path": shown(home.folder)},
    )
    if home.folder.exists() and not home.folder.is_dir():
        return Finding("home", "problem", f"{detail}; it is a file", "name a folder", facts)
    private = [home.store, home.client, home.connection, home.evidence, home.folder / BACKUPS]
    is_enterable = os.access(home.folder, os.X_OK) and home.folder.stat().st_mode & 0o011
    if is_enterable and (open_ := [p for p in private if p.exists() and p.stat().st_mode & 0o066]):
        detail += f"; other accounts can open {open_[0].name}"
        return Finding(
            "home",
            "warning",
            detail,
            shlex.join(["chmod", "700", shown(home.folder)]),
            facts,
        )
    return Finding("home", "ok", detail, None, facts)


def _store(home: Home) -> Finding:
    if home.database_url:
        name = "PostgreSQL"
        with suppress(Refusal), closing(home.open_database()) as db:
            name = db.name
        detail = f"{name}, because MUSTER_DATABASE_URL is set"
        return Finding("store", "ok", detail, None, {"kind": "postgres"})
    why = "MUSTER_URL and MUSTER_DATABASE_URL are not set, and this home is not connected"
    facts = {"kind": "sqlite", "path": shown(home.store)}
    return Finding("store", "ok", f"{shown(home.store)} (SQLite), because {why}", None, facts)


def _service(session: Session) -> Finding:
    is_named = named_url()
    why = "MUSTER_URL names it" if is_named else "`muster connect` was run in this home"
    try:
        assert session.service, "the environment or the home names one"
        url, identity = session.service.endpoint.url, session.service.whoami()
    except Refusal as fault:
        fix = "start the service, or correct its address and token"
        fix += "" if is_named else " with `muster connect`; edits queue here meanwhile"
        return Finding("store", "problem", f"a service, because {why}; {fault}", fix)
    detail = (
        f"the service at {url}, because {why}; you are {identity.actor.label} ({identity.role}). "
        "Run `muster doctor` on its machine to prove its store"
    )
    facts = {"kind": "service", "url": url, "storeId": identity.store_id}
    return Finding("store", "ok", detail, None, facts)


def _backend(home: Home) -> Iterator[Finding]:
    """A store that cannot be read has its own finding."""
    has_store = home.database_url or home.store.exists()
    with suppress(Unavailable), closing(home.open_database() if has_store else _blank()) as db:
        with db.reading():
            if not checkup.is_readable(db.format_version()):
                return
        here = whereabouts.of_folder(db, Path.cwd())
        others = [each for each in whereabouts.of_projects(db) if each.project != here.project]
        for told in (here, *others):
            subject = "" if told is here else f"for {told.project}: "
            known = f"{told.place}, because {told.why}" if told.place else "it cannot be told"
            # Another project's trouble does not stop the work in this folder.
            trouble: checkup.Status = "problem" if told is here else "warning"
            status = trouble if told.problem else "ok"
            yield Finding("backend", status, subject + known, told.problem, as_json(told))


def _blank() -> Database:
    """What a new store would be, without making one."""
    return Tracker(Sqlite(None)).db


def _outbox(pool: Path) -> Finding:
    """Read as it stands: opening it as a `Replica` would upgrade it."""
    if not pool.exists():
        return _queued()
    try:
        with closing(Sqlite(pool)) as db, db.reading():
            if (version := db.format_version()) > replica.FORMAT:
                return checkup.too_new("outbox", version, replica.FORMAT)
            if not version:
                return _queued()
            db.require_sound_pages()
            pending, refused, held = map(Outbox(db).count, (PENDING, ("refused",), ("held",)))
            return _queued(pending, refused, held, read_state(db).synced_at)
    except Damaged as damage:
        fix = (
            f"close Muster and move {shown(pool)} aside: the copy of the store is fetched "
            "again, but edits and drafts that were never sent stay in that file"
        )
        return Finding("outbox", "problem", cause_of(damage), fix)
    except Unavailable as fault:
        return checkup.failure("outbox", fault)


def _queued(
    pending: int = 0, refused: int = 0, held: int = 0, synced_at: str | None = None
) -> Finding:
    counts = {"pending": pending, "refused": refused, "held": held}
    detail = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "empty"
    detail += f"; last synced {relative(synced_at)}" if synced_at else ""
    if refused or held:
        return Finding("outbox", "warning", detail, "settle them with `muster outbox`", counts)
    if pending:
        return Finding("outbox", "warning", detail, "send them with `muster sync`", counts)
    return Finding("outbox", "ok", detail, None, counts)


def _sizes(home: Home) -> Finding:
    places = {"store": home.store, "evidence": home.evidence, "pool": home.client}
    places["backends"] = home.folder / sides.FOLDER
    sizes = {name: bytes_under(path) for name, path in places.items()}
    sizes["backups"] = bytes_under(home.folder / BACKUPS)
    sizes["backups"] += sum(map(bytes_under, home.folder.glob(BEFORE_UPGRADES)))
    of_sides = sum(map(bytes_under, places["backends"].glob(BEFORE_UPGRADES)))
    sizes["backups"] += of_sides
    sizes["backends"] -= of_sides
    detail = ", ".join(f"{name} {size(count)}" for name, count in sizes.items() if count)
    unfinished = [*home.evidence.glob(".muster-*.part"), *home.folder.glob(".verifying-*")]
    if stale := [each for each in unfinished if each.stat().st_mtime < time.time() - STALE_SECONDS]:
        detail += f"; commands that were killed left {size(sum(map(bytes_under, stale)))}"
        return Finding(
            "sizes",
            "warning",
            detail,
            shlex.join(["rm", "-r", *map(shown, stale)]),
            sizes,
        )
    return Finding("sizes", "ok", detail or "nothing is kept in this home", None, sizes)


def _worded(finding: Finding) -> str:
    margin = " " * (NAME_COLUMNS + 2)
    room = max((terminal_width() or 10_000) - len(margin), 30)
    texts = [finding.detail, *([f"Fix: {finding.fix}"] if finding.fix else [])]
    lines = [
        each
        for text in texts
        for each in textwrap.wrap(line(text), room, break_long_words=False, break_on_hyphens=False)
    ]
    name = paint(finding.name.capitalize().ljust(NAME_COLUMNS), "strong")
    return f"{paint(*MARKS[finding.status])} {name}" + f"\n{margin}".join(lines)
