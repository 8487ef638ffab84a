"""Versions and their items as rows, and a version as a page."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from app.tui.issues.look import issue_rows
from app.tui.text import ago, columns, counted, dotted, fit, one_line, relative
from app.tui.widgets.document import section
from app.tui.widgets.keyed_rows import drawing, grouped
from app.tui.widgets.rows import Row
from store.model.records import Issue
from store.model.shape import encode
from store.model.workflow import Release
from store.tools.context import Tx
from store.tools.releases import version_order

MOST_COMMITS = 100

_ELSEWHERE = "elsewhere:"
_version_order = lru_cache(maxsize=10_000)(version_order)


class Items(NamedTuple):
    """A version's issues by where they stand, and the keys that this store does not hold."""

    waiting: list[str]
    reopened: list[str]
    closed: list[str]
    elsewhere: list[str]


def release_ids(tx: Tx) -> list[str]:
    """Latest first."""
    dated = tx.db.execute("SELECT date, id FROM releases")
    in_order = sorted((date, _version_order(i.rpartition(":")[2]), i) for date, i in dated)
    return [release_id for _, _, release_id in reversed(in_order)]


def items_of(tx: Tx, release: Release) -> Items:
    standing = """SELECT issues.id, open, stage IN ('landed', 'delivered')
        FROM json_each(?) AS item CROSS JOIN issues ON issues.id = item.value"""
    held = list(tx.db.execute(standing, (encode(list({i.issue_id: 0 for i in release.items})),)))
    ids = {issue_id for issue_id, _, _ in held}
    return Items(
        waiting=[i for i, is_open, has_landed in held if is_open and has_landed],
        reopened=[i for i, is_open, has_landed in held if is_open and not has_landed],
        closed=[i for i, is_open, _ in held if not is_open],
        elsewhere=[item.key for item in release.items if item.issue_id not in ids],
    )


def standings_of(tx: Tx, releases: Iterable[Release]) -> dict[str, Text]:
    return {release.id: _standing(items_of(tx, release)) for release in releases}


def release_rows(standings: dict[str, Text], tx: Tx, ids: list[str]) -> Iterator[Row]:
    """`standings` holds those already worked out, and gains the rest."""
    releases = tx.find_many(Release, ids)
    standings |= standings_of(tx, (each for each in releases if each.id not in standings))
    for release in releases:
        draw = drawing(_draw, release, standings[release.id], ago(release.date, tx.now))
        yield Row(release.id, draw, release)


def _standing(items: Items) -> Text:
    if items.waiting:
        return Text(f"◕ {len(items.waiting):,} to check", "review")
    if items.reopened:
        return Text(f"◐ {len(items.reopened):,} open", "warning")
    return Text("✓ all closed", "success") if items.closed else Text()


def _draw(release: Release, standing: Text, age: str, width: int) -> Text:
    version = one_line(release.version)
    left = Text.assemble((f"{version:12} ", "bright"), _source(release))
    size = counted(len(release.items), "item")
    right = Text.assemble(fit(standing, 14), (f"{size:>9}", "muted"), (f"{age:>5}", "faint"))
    return columns(width, left, right)


def _source(release: Release) -> Text:
    return dotted(release.repository, release.lane if release.lane != "repository" else None)


def item_outline(items: Items) -> list[str | Row]:
    return [
        *grouped("Waiting for your check", items.waiting),
        *grouped("Still open", items.reopened),
        *grouped("Closed", items.closed),
        *grouped("Not held here", [_ELSEWHERE + key for key in items.elsewhere]),
    ]


def item_rows(tx: Tx, keys: list[str]) -> Iterator[Row]:
    """A row's value is its issue, if the pool has it."""
    yield from issue_rows(tx, tx.find_many(Issue, keys))
    for key in keys:
        if key.startswith(_ELSEWHERE):
            yield Row(key, drawing(fit, key.removeprefix(_ELSEWHERE)))


def release_page(tx: Tx, release: Release) -> Iterator[RenderableType]:
    yield Text(one_line(release.version), "title")
    yield dotted(
        _source(release),
        f"{release.date[:10]}, {relative(release.date, tx.now)}",
        f"tag {release.tag}" if release.tag != release.version else None,
        f"commit {release.commit[:8]}",
    )
    commits = [
        Text.assemble((f"{one_line(each['sha'])[:8]} ", "faint"), one_line(each["subject"]))
        for each in release.commits[:MOST_COMMITS]
    ]
    is_cut = len(release.commits) > MOST_COMMITS
    yield from section("Commits", commits, f"the first {MOST_COMMITS}" if is_cut else "")
