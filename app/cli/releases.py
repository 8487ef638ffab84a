"""`muster releases`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from app.cli.kinds import given
from app.cli.options import examples, with_session
from app.cli.printing import Toned, counted, facts, line, paint, sections, table
from app.cli.session import Session
from app.cli.wording import title, with_commands
from store.model.shape import Json
from store.providers.git.shipping import SYNC_ROUTE, ReleaseSync, sync_releases
from store.providers.git.workplace import Workplace
from store.tools.tool import READERS, WRITERS

SYNC_WAIT_MS = 120_000
SHOWN = 20
SETTLED = {
    "already_delivered": "already delivered",
    "delivery_stage_missing": "imported",
    "canceled": "canceled",
    "duplicate": "closed as a duplicate",
    "reopened": "sent back since it shipped",
}
"""Reasons for a skip that ask nothing of anyone."""


@click.group(epilog=examples("muster releases sync", "muster releases show v1.4.0"))
def releases() -> None:
    """Record what each git tag shipped, and read it back."""


@releases.command(epilog=examples("git tag v1.4.0 && muster releases sync"))
@click.option("--lane", metavar="NAME", help="Instead of the lane in .muster/tracking.json.")
@with_session
def sync(session: Session, lane: str | None) -> None:
    """Record this repository's v* tags, and deliver the issues that they ship.

    A release holds the issues that its commit messages name. Running it again changes nothing.
    """
    found, incomplete = Workplace(Path.cwd()).release_sync(lane)
    result = _record(session, found) | ({"incomplete": incomplete} if incomplete else {})
    session.show(result, _synced)
    if incomplete:
        session.note(
            f"Left out {', '.join(incomplete)}: this shallow clone lacks some of the commits. "
            "Run `git fetch --unshallow --tags`, then sync again."
        )


def _record(session: Session, sync: ReleaseSync) -> Json:
    if session.connected:
        session.connected.admit("save_issue", as_owner=False)
    if session.service:
        return session.service.request("POST", SYNC_ROUTE, sync, Json, SYNC_WAIT_MS)
    session.local_caller("sync releases", WRITERS)
    return sync_releases(session.tracker, sync)


def _synced(result: Json) -> str:
    if not result["releases"]:
        return f"{line(result['repository'])} has no version tags; `git tag v1.0.0` makes one."
    latest = result["releases"][-1]["version"]
    count = counted(len(result["releases"]), "release")
    stuck = [each for each in result["skipped"] if each["reason"] not in SETTLED]
    settled = Counter(SETTLED[e["reason"]] for e in result["skipped"] if e["reason"] in SETTLED)
    lines = [line(f"{result['repository']}: {count}, up to {latest}.")]
    lines += [
        f"{paint('Delivered', 'good')} {line(each['identifier'])} in {line(each['version'])}"
        for each in result["delivered"]
    ]
    lines += [
        f"{paint('Skipped', 'warning')}   {line(each['identifier'])} in {line(each['version'])}: "
        + line(with_commands(each["detail"].partition("; ")[2] or each["detail"]))
        for each in stuck
    ]
    if settled:
        why = ", ".join(f"{number:,} {reason}" for reason, number in settled.items())
        lines.append(paint(f"Left as they were: {why}.", "muted"))
    return "\n".join(lines)


@releases.command("list", epilog=examples("muster releases list", "muster releases list LOCAL-7"))
@click.argument("query", required=False)
@click.option("-n", "--limit", type=click.IntRange(1, 250), default=SHOWN, show_default=True)
@click.option("--all", "every", is_flag=True, help="With no limit.")
@with_session
def list_releases(session: Session, query: str | None, limit: int, every: bool) -> None:
    """List releases, latest first. QUERY is an issue's key, or part of a name."""
    asked = given(query=query, limit=250 if every else limit)
    page = _read(session, "list_releases", asked)
    while every and page["hasNextPage"]:
        more = _read(session, "list_releases", asked | {"cursor": page["cursor"]})
        page = more | {"releases": page["releases"] + more["releases"]}
    session.show(page, _listed)
    if page["hasNextPage"]:
        session.note("There are more; add --all.")
    elif not page["releases"]:
        session.note("No releases found; `muster releases sync` records a repository's tags.")


def _listed(page: Json) -> str:
    rows = [
        [
            Toned(each.get("version") or each["name"], "strong"),
            each.get("date", "")[:10],
            Toned(_pipeline(each), "muted"),
            ", ".join(item["key"] for item in each.get("items", ())),
        ]
        for each in page["releases"]
    ]
    return table(["Version", "Date", "Repository", "Issues"], rows, "Issues") if rows else ""


@releases.command("show", epilog=examples("muster releases show v1.4.0"))
@click.argument("version")
@with_session
def show_release(session: Session, version: str) -> None:
    """Show a release, with its issues and commits."""
    session.show(_read(session, "get_release", {"id": version}), _in_full)


def _in_full(release: Json) -> str:
    items = [
        [Toned(item["key"], "accent"), item.get("stage"), title(item)]
        for item in release.get("items", ())
    ]
    listed = release.get("commits", [])
    commits = [[Toned(each["sha"][:8], "muted"), each["subject"]] for each in listed[:SHOWN]]
    more = len(listed) - len(commits) + release.get("commitsLeftOut", 0)
    about = [
        ("Repository", _pipeline(release)),
        ("Date", release.get("date", "")[:10]),
        ("Commit", release.get("commit")),
    ]
    return sections(
        paint(line(release.get("version") or release["name"]), "strong") + "\n" + facts(about),
        table(["Issue", "Stage", "Title"], items, "Title") if items else "It names no issue.",
        table(["Commit", "Subject"], commits, "Subject") if commits else None,
        paint(f"… and {counted(more, 'older commit')}", "muted") if more else None,
    )


def _read(session: Session, tool: str, arguments: Json) -> Any:
    """What `sync` recorded is in the store, whichever backend holds this repository's issues."""
    if session.service:
        return session.read(tool, arguments)
    return session.tracker.call(session.local_caller("read releases", READERS), tool, arguments)


def _pipeline(release: Json) -> str:
    """A connected tracker's releases have neither a repository nor a lane."""
    lane = release.get("lane", "repository")
    return str(release.get("repository", "")) + ("" if lane == "repository" else f" ({lane})")
