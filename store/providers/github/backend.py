"""Writes to GitHub: each is sent once, checked in the reply, and settled by reading if lost."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from store.db.database import Database
from store.model import times
from store.model.records import Label
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers.github import issues
from store.providers.github.client import Client, GitHubError, Uncertain
from store.providers.github.issues import RemoteIssue, RemoteLabel
from store.providers.github.reading import Reader
from store.providers.standin.items import EDITABLE, Item
from store.providers.standin.repository import Edit, Repository, partly_created
from store.providers.standin.side import Side
from store.providers.standin.support import Support

SUPPORT = Support("GitHub", lacks=("cycle", "isGroup", "parent", "groupType"))
LABEL_CHARS = {"name": 50, "description": 100}
NEWEST = "/issues?state=all&sort=created&direction=desc&per_page=30"


class GitHub(Repository):
    support = SUPPORT

    def __init__(
        self, repo: str, name: str, home_folder: Path, db: Database, clock: times.Clock
    ) -> None:
        self.client = Client(repo, db, clock)
        self.side = Side(home_folder, f"github {repo.lower()}", name)
        self.reader = Reader(self.client, self.side, clock)
        self._fresh: dict[str, RemoteIssue] = {}

    def key_for(self, reference: str) -> str:
        repo = re.escape(self.client.repo)
        spelling = rf"(?:(?:{repo})?#|https?://[^/]+/{repo}/issues/)?([0-9]{{1,12}})"
        found = re.fullmatch(spelling, reference.strip(), re.IGNORECASE)
        return f"#{int(found[1])}" if found else reference

    def catch_up(self, *, thoroughly: bool) -> list[str]:
        self.reader.catch_up(thoroughly=thoroughly)
        return []

    def reread(self, keys: Sequence[str]) -> None:
        self._fresh = {key: issue for key in keys if (issue := self.reader.fetch(key))}
        self.side.absorb([issues.item_of(issue) for issue in self._fresh.values()])
        self.side.retire(key for key in keys if key not in self._fresh)

    def create(self, item: Item) -> Item:
        request = issues.request_for(item, list(EDITABLE), None)
        created = self._post(request)
        self._fresh[created.key], item.key = created, created.key
        if "labels" in issues.not_taken(request, created):
            raise partly_created(
                created.key, f"without its labels, status and priority: {_DROPPED}"
            )
        # Only an existing issue can be closed or given a parent.
        rest = issues.item_of(created)
        later = [name for name in rest.differences(item) if name in ("status", "parent")]
        try:
            return self._update(item, later) if later else rest
        except Refusal as refusal:
            raise partly_created(created.key, f"without its {later[-1]}: {refusal}") from None

    def update(self, edits: Sequence[Edit]) -> list[Item]:
        for before, after in edits:  # A request over a limit must stop them all.
            issues.request_for(after, before.differences(after), self._fresh[after.key])
        done: list[Item] = []
        for before, after in edits:
            try:
                done.append(self._update(after, before.differences(after)))
            except Refusal as refusal:
                if not done:
                    raise
                raise _partly(f"{done[-1].key} was changed, but not {after.key}", refusal) from None
        return done

    def save_label(self, before: Label | None, after: Label, carriers: list[Edit]) -> list[Item]:
        """GitHub itself carries a new name to the issues."""
        request = _label_request(after)
        try:
            if before:
                path = f"/labels/{quote(before.name, safe='')}"
                self.client.send("PATCH", path, request | {"new_name": after.name})
            else:
                self.client.send("POST", "/labels", request | {"name": after.name})
        except Uncertain as lost:
            try:
                shown = self.client.get(f"/labels/{quote(after.name, safe='')}").read(RemoteLabel)
            except Refusal:
                raise lost from None
            if (shown.color, shown.description or "") != (request["color"], request["description"]):
                raise
        return []

    def _post(self, request: Json) -> RemoteIssue:
        try:
            return self.client.send("POST", "/issues", request).read(RemoteIssue)
        except Uncertain as lost:
            known, text = self.side.keys(), {name: request[name] for name in ("title", "body")}
            try:
                newest = self.client.get(NEWEST).read(list[RemoteIssue])
            except Refusal:
                raise lost from None
            for issue in newest:
                is_new = issue.key not in known and issue.pull_request is None
                if is_new and not issues.not_taken(text, issue):
                    return issue
            raise

    def _update(self, item: Item, fields: list[str]) -> Item:
        held = self._fresh[item.key]
        request = issues.request_for(item, fields, held)
        current = self._edit(held, request) if request else held
        if "parent" in fields:
            try:
                current = self._reparent(current, item.parent)
            except Refusal as refusal:
                if not request:
                    raise
                raise _partly(f"{item.key} was changed, but not its parent", refusal) from None
        return issues.item_of(current)

    def _edit(self, held: RemoteIssue, request: Json) -> RemoteIssue:
        if held.state == request.get("state") == "closed":
            self._patch(held, {"state": "open"})  # The reason is ignored unless the state changes.
        current = self._patch(held, request)
        if dropped := [
            n for n in issues.not_taken(request, current) if n in ("labels", "assignees")
        ]:
            if taken := {name: value for name, value in request.items() if name not in dropped}:
                self._patch(held, issues.as_it_was(held, taken))
            raise GitHubError(f"{held.key} is unchanged: {_DROPPED}", "github_dropped_labels")
        return current

    def _patch(self, held: RemoteIssue, request: Json) -> RemoteIssue:
        try:
            return self.client.send("PATCH", f"/issues/{held.number}", request).read(RemoteIssue)
        except Uncertain as lost:
            current = self._look(held, lost)
            if issues.not_taken(request, current):
                raise
            return current

    def _reparent(self, issue: RemoteIssue, parent: str | None) -> RemoteIssue:
        """These requests take an issue's id, not its number."""
        lost = Uncertain(f"GitHub does not show the new parent of {issue.key}; read it again")
        old = issues.item_of(issue).parent or ""
        if not parent and not old.startswith("#"):
            raise Refusal(f"its parent {old} is in another repository; remove it on GitHub")
        try:
            if parent:
                link = {"sub_issue_id": issue.id, "replace_parent": True}
                self.client.send("POST", f"/issues/{parent[1:]}/sub_issues", link)
            else:
                self.client.send(
                    "DELETE", f"/issues/{old[1:]}/sub_issue", {"sub_issue_id": issue.id}
                )
        except Uncertain as error:
            lost = error
        current = self._look(issue, lost)
        if issues.item_of(current).parent != parent:
            raise lost
        return current

    def _look(self, issue: RemoteIssue, otherwise: Uncertain) -> RemoteIssue:
        try:
            return self.client.get(f"/issues/{issue.number}").read(RemoteIssue)
        except Refusal:
            raise otherwise from None


_DROPPED = (
    "GitHub drops labels and assignees, and so status and priority, from a token without push "
    "access; give it that access"
)


def _partly(what: str, cause: Refusal) -> Refusal:
    return Refusal(f"{what}: {cause}", "partly_applied")


def _label_request(label: Label) -> Json:
    if issues.is_reserved(label.name):
        raise Refusal(f"`{label.name}` is reserved; set an issue's `state` or `priority` instead")
    if not re.fullmatch("#?[0-9a-fA-F]{6}", label.color):
        raise Refusal(f"GitHub takes a `color` like #5e6ad2, not `{label.color}`")
    for name, most in LABEL_CHARS.items():
        if len(getattr(label, name) or "") > most:
            raise Refusal(f"GitHub holds at most {most} characters of a label's `{name}`")
    return {"description": label.description or "", "color": label.color.removeprefix("#").lower()}
