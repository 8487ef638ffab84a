"""A repository's side storage: a copy of its items, and all that its backend cannot hold."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from store.backup import sides
from store.db import settings
from store.db.records import Records
from store.model import times
from store.model.actors import Actor, external
from store.model.ids import derived_id
from store.model.records import Issue, IssueStatus, Label, Project, Team, User
from store.providers.standin.items import STATUSES, Item, Status
from store.tools import defaults

_STATUS_IDS = {status: derived_id("status", name) for status, (name, _) in STATUSES.items()}
_STATUS_OF: dict[str, Status] = {status_id: status for status, status_id in _STATUS_IDS.items()}


class Side:
    """Methods that change anything expect the caller to hold `db.writing()`."""

    def __init__(self, home_folder: Path, scope: str, name: str) -> None:
        self.team_id = derived_id("side storage", scope)
        self.project_id = derived_id(self.team_id, "own project")
        """The project that stands for the repository, and that its items start in."""
        self.db = sides.open_side(home_folder, self.team_id)
        self.db.execute("PRAGMA synchronous = NORMAL")  # A copy can be made again.
        if not self.db.format_version():
            with self.db.writing():
                self._create(name)

    def _create(self, name: str) -> None:
        if not sides.ensure_tables(self.db):
            return  # Another process came first.
        records, now = Records(self.db), times.now()
        defaults.install(records, self.team_id, now)
        for team in records.find(Team):
            team.name = name
            records.put(team)
        for status in records.find(IssueStatus):
            status.stage = None
            (records.put if status.id in _STATUS_OF else records.delete)(status)
        project = Project(
            id=self.project_id,
            identifier="P-LOCAL-1",
            slug=name,
            name=name,
            status_id=derived_id("project status", "In Progress"),
            team_ids=[self.team_id],
            lead_team_id=self.team_id,
            created_at=now,
            updated_at=now,
        )
        records.add(project)

    def writing_durably(self) -> AbstractContextManager[None]:
        """For what the backend does not hold."""
        self.db.execute("PRAGMA synchronous = FULL")
        return self.db.writing()

    def recall[T](self, name: str, kind: type[T], default: T) -> T:
        return settings.read(self.db, name, kind, default)

    def remember(self, name: str, value: object) -> None:
        settings.write(self.db, name, value)

    def id_of(self, key: str) -> str:
        return derived_id(self.team_id, key.lower())

    def keys(self) -> set[str]:
        return {key for (key,) in self.db.execute("SELECT key FROM issues")}

    def absorb(self, items: Sequence[Item]) -> None:
        """Take in what the backend holds, around the fields that only this side holds."""
        records, ids = Records(self.db), [self.id_of(item.key) for item in items]
        held = {issue.id: issue for issue in records.find_many(Issue, ids)}
        away = self.recall("away", dict[str, Issue], {})
        users = {
            name: user_named(records, name).id
            for name in {name for item in items for name in (item.owner, item.author) if name}
        }
        self._know_labels(records, {label for item in items for label in item.labels})
        arrivals, relinked = [], set()
        for issue_id, item in zip(ids, items, strict=True):
            issue = held.get(issue_id) or away.get(issue_id) or self._blank(issue_id)
            relinked.update(issue.blocked_by)
            self._fill(issue, item, users)
            relinked.update(issue.blocked_by)
            if issue_id in held:
                records.put(issue)
            else:
                arrivals.append(issue)
        if arrivals:
            self._add(records, arrivals)
        if returned := away.keys() & ids:
            self.remember("away", {i: issue for i, issue in away.items() if i not in returned})
        if relinked:
            self._mirror_blockers(records, relinked)

    def retire(self, keys: Iterable[str]) -> None:
        """An item that is gone may come back, as on a change of branch, so its extras are kept."""
        records = Records(self.db)
        if gone := records.find_many(Issue, [self.id_of(key) for key in keys]):
            away = self.recall("away", dict[str, Issue], {})
            for issue in gone:
                records.delete(issue)
                issue.description = ""
            # One that no tool ever saved has none.
            self.remember("away", away | {each.id: each for each in gone if each.updated_by_actor})
            self._mirror_blockers(records, {i for issue in gone for i in issue.blocked_by})

    def _add(self, records: Records, arrivals: list[Issue]) -> None:
        """With what they block worked out first, so that none is written twice."""
        blocks = self._blocks()
        for issue in arrivals:
            for blocker in issue.blocked_by:
                blocks.setdefault(blocker, []).append(issue.id)
        for issue in arrivals:
            issue.blocks = sorted(blocks.get(issue.id, ()))
        records.add(*arrivals)

    def _blank(self, issue_id: str) -> Issue:
        return Issue(
            id=issue_id,
            identifier="",
            title="",
            team_id=self.team_id,
            project_id=self.project_id,
            status_id="",
            status_type="unstarted",
        )

    def _fill(self, issue: Issue, item: Item, users: dict[str, str]) -> None:
        issue.identifier, issue.title, issue.description = item.key, item.title, item.description
        issue.priority, issue.labels, issue.stage = item.priority, item.labels, None
        issue.status_id, issue.status_type = _STATUS_IDS[item.status], STATUSES[item.status][1]
        issue.assignee_id = users.get(item.owner or "")
        issue.creator_id = issue.creator_id or users.get(item.author or "")
        issue.created_at = item.created_at
        issue.updated_at = max(issue.updated_at, item.updated_at)
        issue.completed_at = (
            (issue.completed_at or item.updated_at) if item.status == "done" else None
        )
        issue.canceled_at = (
            (issue.canceled_at or item.updated_at) if item.status == "canceled" else None
        )
        blockers = {self.id_of(key): key for key in item.depends_on}
        issue.blocked_by, issue.outside = list(blockers), blockers
        issue.parent_id = self.id_of(item.parent) if item.parent else None
        if issue.parent_id and item.parent:
            issue.outside[issue.parent_id] = item.parent
        if item.by_outsider and item.author:
            issue.created_by_actor = issue.created_by_actor or external(item.author)
        issue.source = {"url": item.url, "updatedAt": item.updated_at}

    def _know_labels(self, records: Records, names: set[str]) -> None:
        now = times.now()
        for name in names - {label.name for label in records.find(Label)} if names else ():
            label_id = derived_id(self.team_id, "label", name, now)
            records.add(Label(id=label_id, name=name, created_at=now, updated_at=now))

    def _blocks(self) -> dict[str, list[str]]:
        """A backend holds only what an item depends on. What it blocks follows from that."""
        blocks: dict[str, list[str]] = {}
        for blocked, blocker in self.db.execute("SELECT id, value FROM issue_blockers"):
            blocks.setdefault(blocker, []).append(blocked)
        return blocks

    def _mirror_blockers(self, records: Records, issue_ids: set[str]) -> None:
        blocks = self._blocks()
        for issue in records.find_many(Issue, list(issue_ids)):
            if set(issue.blocks) != set(blocks.get(issue.id, ())):
                issue.blocks = blocks.get(issue.id, [])
                records.put(issue)


def item_of(records: Records, issue: Issue) -> Item:
    def key(other_id: str) -> str:
        """As it was typed, if the item had it already."""
        return issue.outside.get(other_id) or records.find_many(Issue, [other_id])[0].identifier

    owner = records.get(User, issue.assignee_id)
    return Item(
        key=issue.identifier,
        title=issue.title,
        description=issue.description,
        status=_STATUS_OF[issue.status_id],
        priority=issue.priority,
        labels=issue.labels,
        owner=owner.name if owner else None,
        depends_on=[key(blocker) for blocker in issue.blocked_by],
        parent=key(issue.parent_id) if issue.parent_id else None,
        created_at=issue.created_at,
        updated_at=issue.updated_at,
    )


def user_named(records: Records, name: str) -> User:
    """A backend knows people by name alone."""
    if user := records.first(User, "name = ?", name.lower()):
        return user
    now = times.now()
    user = User(id=user_id(name), name=name, display_name=name, created_at=now, updated_at=now)
    records.add(user)
    return user


def user_id(name: str) -> str:
    return derived_id("user", Actor(type="agent-worker", id=name.lower(), on_behalf_of=[]).key)
