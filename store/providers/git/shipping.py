"""What a clone tells the store of its versions, and the one commit that records them."""

from typing import Annotated, Literal

from msgspec import Meta

from store.evidence.records import CommitId, IssueKey, Mention
from store.journal.commit import Request
from store.journal.tracker import Tracker
from store.model import times
from store.model.actors import LEAD, Caller
from store.model.shape import Json, Shape, as_json
from store.tools.context import Tx
from store.tools.mentions import Keys
from store.tools.releases import Shipped, record_releases, version_order
from store.tools.tool import Count

DEFAULT_LANE = "repository"
SYNC_ROUTE = "/v1/tracker/releases/sync"
SYNC_BYTES = 64 * 1024 * 1024

Name = Annotated[str, Meta(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f]+\Z")]


class Listed(Shape, forbid_unknown_fields=True):
    sha: CommitId
    subject: Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00]*$")]


class Tagged(Shape, kw_only=True, forbid_unknown_fields=True):
    tag: Annotated[str, Meta(max_length=256, pattern=r"^[^\x00-\x20:]+\Z")]
    commit: CommitId
    date: Name
    date_kind: Literal["tag", "commit", "published"]
    mentions: list[Mention]
    """The words of its commit messages that may hold keys. Only the store knows which do."""
    commits: list[Listed]
    commits_left_out: Count = 0


class ReleaseSync(Shape, kw_only=True, forbid_unknown_fields=True):
    repository: Name
    lane: Name = DEFAULT_LANE
    team: IssueKey | None = None
    versions: list[Tagged]


def sync_releases(tracker: Tracker, sync: ReleaseSync) -> Json:
    """Written as the lead, whoever started it. A rerun that finds nothing new leaves no commit."""

    def rule(tx: Tx) -> Json:
        keys = Keys(tx.db, (word for each in sync.versions for word in each.mentions), sync.team)
        ordered = sorted(sync.versions, key=lambda each: version_order(each.tag))
        shipped = (_shipped(each, keys, tx.now) for each in ordered)
        return record_releases(tx, sync.repository, sync.lane, shipped)

    named = {"repository": sync.repository, "lane": sync.lane}
    request = Request("sync_releases", named, quiet_if_idle=True)
    result: Json = tracker.write(Caller.of(LEAD), request, rule).result
    return result


def _shipped(tagged: Tagged, keys: Keys, now: str) -> Shipped:
    return Shipped(
        version=tagged.tag,
        tag=tagged.tag,
        commit=tagged.commit,
        date=times.lower_bound("date", tagged.date, now),
        date_kind=tagged.date_kind,
        keys=keys.among(tagged.mentions),
        commits=[as_json(each) for each in tagged.commits],
        commits_left_out=tagged.commits_left_out,
    )
