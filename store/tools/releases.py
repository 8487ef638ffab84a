"""Releases. Their items come from commit messages, and shipping delivers them."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import Literal

from msgspec import UNSET, structs

from store.model.records import Issue
from store.model.refusals import Refusal, unknown
from store.model.shape import Json, Shape, as_json
from store.model.workflow import Event, Release, ReleaseItem
from store.tools import delivery, views
from store.tools.context import Tx
from store.tools.paging import Dated, is_part_of
from store.tools.tool import Opt, Query, Ref, Tool


class ListReleases(Dated, kw_only=True):
    """List shipped versions, latest first. `query` also matches an issue's key."""

    query: Opt[Query] = UNSET
    pipeline: Opt[Ref] = UNSET
    stage: Opt[Ref] = UNSET
    stage_type: Opt[Literal["planned", "started", "completed", "canceled"]] = UNSET
    version: Opt[Ref] = UNSET
    has_release_notes: Opt[bool] = UNSET
    include_release_notes: bool = False

    def run(self, tx: Tx) -> Json:
        _refuse_notes(self.include_release_notes)
        since = self.since(tx)
        all_shipped = (
            str(self.stage or "shipped").lower() == "shipped"
            and (self.stage_type or "completed") == "completed"
            and not self.has_release_notes
        )
        after = self.position(tuple[str, ...])
        # A release is large with its commits, so only those that the page reaches are loaded.
        query = "SELECT date, id FROM releases WHERE date >= ?"
        dated = tx.db.execute(query, (since.get("created_at", ""),))
        places = sorted((_place(*row) for row in dated if all_shipped), reverse=True)
        rest = (tx.get(Release, place[-1]) for place in places if after is None or place < after)
        found = (
            release
            for release in rest
            if release and self._matches(release)
            if release.synced_at >= since.get("updated_at", "")
        )
        shown = list(islice(found, self.limit + 1))
        return self.page("releases", shown, shipping_order, release_view)

    def _matches(self, release: Release) -> bool:
        pipelines = (release.lane, release.repository, f"{release.repository}:{release.lane}")
        has_item = any(item.key.lower() == str(self.query).lower() for item in release.items)
        return (
            (has_item or is_part_of(self.query, release.id))
            and (not self.version or _is_version(release.id, self.version))
            and (not self.pipeline or self.pipeline in pipelines)
        )


class GetRelease(Tool, kw_only=True):
    """Read one release by id or version, with its commits and the stage of each item."""

    id: Ref
    include_release_notes: bool = False

    def run(self, tx: Tx) -> Json:
        _refuse_notes(self.include_release_notes)
        release = find(tx, self.id)
        items = [as_json(item) | _progress(tx.get(Issue, item.issue_id)) for item in release.items]
        return release_view(release) | {"items": items, "commits": release.commits}


def find(tx: Tx, reference: str) -> Release:
    """By id, or by a version that only one release has."""
    ids = [release_id for (release_id,) in tx.db.execute("SELECT id FROM releases")]
    found = tx.find_many(Release, [i for i in ids if i == reference or _is_version(i, reference)])
    if not found:
        versions = map(_version_in, ids)
        raise unknown("release", reference, versions, "`muster releases sync` records them")
    if len(found) > 1:
        raise Refusal(f"use one of these ids: {', '.join(each.id for each in found)}")
    return found[0]


class Shipped(Shape, kw_only=True, forbid_unknown_fields=True):
    """One version, as a repository tells it."""

    version: str
    tag: str
    commit: str
    date: str
    date_kind: Literal["tag", "commit", "published"]
    keys: list[str]
    """The issue keys that its commit messages name."""
    commits: list[Json] = []
    """Newest first, each with its `sha` and `subject`."""
    commits_left_out: int = 0


def record_releases(tx: Tx, repository: str, lane: str, versions: Iterable[Shipped]) -> Json:
    """Upsert the versions, oldest first, and deliver each item with the first that holds it."""
    tx.via = "release"
    releases = []
    delivered: dict[str, Json] = {}
    skipped: dict[str, Json] = {}
    settled: set[str] = set()
    for shipped in versions:
        issues = {key: tx.first(Issue, "key = ?", key.lower()) for key in shipped.keys}
        release = _upsert(tx, repository, lane, shipped, issues)
        held = [issue for issue in issues.values() if issue]
        counts = {"items": len(release.items), "builtIn": len(held)}
        releases.append({"id": release.id, "version": release.version, **counts})
        for issue in (each for each in held if each.id not in settled):
            entry = {"identifier": issue.identifier, "version": release.version}
            try:
                _deliver(tx, issue, release)
            except Refusal as refusal:
                skipped[issue.id] = entry | {"reason": refusal.reason, "detail": refusal.detail}
                if refusal.reason == "reopened":
                    continue  # A later version may hold the second attempt.
            else:
                delivered[issue.id] = entry
                skipped.pop(issue.id, None)
            settled.add(issue.id)
    moves = {"delivered": list(delivered.values()), "skipped": list(skipped.values())}
    return {"repository": repository, "lane": lane, "releases": releases, **moves}


def _upsert(
    tx: Tx, repository: str, lane: str, shipped: Shipped, issues: dict[str, Issue | None]
) -> Release:
    release_id = f"{repository}:{lane}:{shipped.version}"
    known = tx.get(Release, release_id)
    release = Release(
        id=release_id,
        repository=repository,
        lane=lane,
        version=shipped.version,
        tag=shipped.tag,
        commit=shipped.commit,
        date=shipped.date,
        date_kind=shipped.date_kind,
        first_synced_at=known.first_synced_at if known else tx.now,
        synced_at=known.synced_at if known else tx.now,
        items=[
            ReleaseItem(issue.identifier, issue.id) if issue else ReleaseItem(key)
            for key, issue in issues.items()
        ],
        commits=shipped.commits,
        commits_left_out=shipped.commits_left_out,
    )
    if release != known:
        release.synced_at = tx.now
        tx.put(release)
    return release


def _deliver(tx: Tx, issue: Issue, release: Release) -> None:
    """`delivery.move` checks before it changes anything, so a refusal here leaves no trace."""
    key = issue.identifier
    if issue.status_type in ("canceled", "duplicate"):
        raise Refusal(f"{key} is {issue.status_type}", issue.status_type)
    if issue.stage is None:
        raise Refusal(f"{key} was imported, and has no stage here", "delivery_stage_missing")
    if delivery.is_past_landed(issue.stage):
        raise Refusal(f"{key} is already {issue.stage}", "already_delivered")
    # A tag may first be synced long after it was made. Work that has landed again may be in it.
    shipped = release.first_synced_at
    if issue.stage != "landed":
        shipped = min(shipped, release.date)
    if tx.first(Event, "issue_id = ? AND type = 'reopened' AND at > ?", issue.id, shipped):
        raise Refusal(
            f"{key} was sent back after this shipped; a later version that names it delivers it",
            "reopened",
        )
    delivery.move(tx, issue, "delivered", body=f"Shipped in {release.version}")
    tx.save(issue)


@lru_cache(4096)
def version_order(version: str) -> str:
    """Sorts as text in semantic order: v1.9.0, v1.10.0, v2.0.0-rc.1, v2.0.0."""
    core, _, prerelease = version.lstrip("vV").partition("+")[0].partition("-")

    def parts(dotted: str) -> str:
        return " ".join(f"0{p:0>20}" if p.isdecimal() else f"1{p}" for p in dotted.split("."))

    padded = core + ".0" * max(0, 2 - core.count("."))
    return f"{parts(padded)}\x01{parts(prerelease) if prerelease else '2'}"


def shipping_order(release: Release) -> tuple[str, ...]:
    return _place(release.date, release.id)


def _place(date: str, release_id: str) -> tuple[str, ...]:
    return date, version_order(_version_in(release_id)), release_id


def _version_in(release_id: str) -> str:
    """No git tag holds a colon."""
    return release_id.rpartition(":")[2]


def release_view(release: Release) -> Json:
    return as_json(structs.replace(release, commits=[])) | {
        "slugId": release.version,
        "name": release.version,
        "pipeline": {"name": release.repository, "lane": release.lane},
        "stage": {"name": "Shipped", "type": "completed"},
    }


def _progress(issue: Issue | None) -> Json:
    if issue is None:
        return {}
    return views.named(issue) | {"stage": issue.stage, "url": views.url(issue)}


def _is_version(release_id: str, version: str) -> bool:
    return _version_in(release_id).lower().removeprefix("v") == version.lower().removeprefix("v")


def _refuse_notes(wanted: bool) -> None:
    if wanted:
        raise Refusal("Muster keeps no release notes; leave `includeReleaseNotes` out")
