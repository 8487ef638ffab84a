"""The one mapper: Linear's records as the import path takes them, for imports and webhooks."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from msgspec import UNSET

from store.model import actors
from store.model.records import Link
from store.model.refusals import BadInput
from store.model.shape import Json, as_json
from store.providers.imports import incoming
from store.providers.imports.incoming import Incoming, Item, Ref
from store.providers.linear import shapes, uploads
from store.providers.linear.activity import Rules
from store.providers.linear.originals import Originals
from store.providers.linear.scratch import Copy
from store.providers.linear.shapes import Bot, Node
from store.providers.linear.uploads import Upload
from store.tools.tool import whole


class Mapper:
    def __init__(
        self, originals: Originals, copy: Copy, rules: Rules, changed_by: str | None = None
    ) -> None:
        self.originals = originals
        self.copy = copy
        self.rules = rules
        self.items: list[Item] = []
        self.evidence: dict[tuple[str, str | None], Upload] = {}
        """Each upload in the records, by its address and the id of the issue that it is on."""
        self._mapped: set[str] = set()
        self._changed_by: Ref | None = None
        self._changed_by = self.need(shapes.User, changed_by)

    def add(self, nodes: Iterable[Node]) -> None:
        """People, and other teams' states and labels, come only where something names them."""
        for node in nodes:
            if isinstance(node, shapes.Attachment):
                self.need(shapes.Issue, node.issue_id)
            elif not isinstance(node, shapes.User) and is_ours(node, self.copy):
                self.need(type(node), node.id)

    def need(self, kind: type[Node], record_id: str | None) -> Ref | None:
        """Map the record if that has not been done, and return its ref."""
        if record_id not in self._mapped and (node := self.originals.get(kind, record_id)):
            self._mapped.add(node.id)
            self.items.append(self._map(node))
        return record_id

    def author(self, user_id: str | None, bot: Bot | None) -> Ref | None:
        """Only the connected app's word is taken for which worker wrote through it."""
        if bot is None:
            return self.need(shapes.User, user_id)
        ours = self.copy.app_id is not None and (
            self.copy.app_id in (user_id, bot.id)
            or (bot.type, bot.name) == ("oauthClient", self.copy.app_name)
        )
        if ours and bot.user_display_name:
            with suppress(BadInput):
                worker = actors.worker(bot.user_display_name)
                return self._person(f"worker:{worker.id}", worker.label, worker)
        if user_id or ours:
            return self.need(shapes.User, user_id or self.copy.app_id)
        name = bot.name or bot.type or "Bot"
        name = f"{bot.user_display_name} via {name}" if bot.user_display_name else name
        return self._person(f"bot:{name}", name, None)

    def _person(self, ref: Ref, name: str, actor: actors.Actor | None) -> Ref:
        if ref not in self._mapped:
            self._mapped.add(ref)
            self.items.append(incoming.Person(ref=ref, name=name, actor=actor))
        return ref

    def _map(self, node: Node) -> Incoming:
        extra: Json = {"url": node.url} if node.url else {}
        record = _BUILDERS[type(node)](self, node, extra)
        record.created_at, record.updated_at = node.created_at or UNSET, node.updated_at
        record.archived_at = record.archived_at or node.archived_at
        record.removed_at, record.changed_by = node.removed_at, self._changed_by
        record.extra = {name: value for name, value in extra.items() if value} or None
        return record

    def _team(self, team: shapes.Team, _: Json) -> Incoming:
        return incoming.Team(**_same(team, "name key"))

    def _user(self, user: shapes.User, _: Json) -> Incoming:
        actor = actors.LEAD if user.id == self.copy.app_id else None
        return incoming.Person(
            **_same(user, "name email"),
            display_name=user.display_name or UNSET,
            actor=actors.OWNER if self.rules.is_owner(user.id, user.email) else actor,
        )

    def _status(self, state: shapes.WorkflowState, _: Json) -> Incoming:
        return incoming.Status(**_same(state, "name"), type=shapes.category_of(state.type))

    def _label(self, label: shapes.IssueLabel, _: Json) -> Incoming:
        return incoming.Label(
            **_same(label, "name description color is_group"),
            team=label.team_id if label.team_id == self.copy.team_id else None,
            parent=self.need(shapes.IssueLabel, label.parent_id),
        )

    def _cycle(self, cycle: shapes.Cycle, extra: Json) -> Incoming:
        extra["completedAt"] = cycle.completed_at
        return incoming.Cycle(
            **_same(cycle, "starts_at ends_at"),
            number=int(cycle.number),
            name=cycle.label,
            team=self.copy.team_id,
        )

    def _project(self, project: shapes.Project, extra: Json) -> Incoming:
        state = (project.status or {}).get("type")
        extra["status"] = (project.status or {}).get("name")
        return incoming.Project(
            **_same(project, "name start_date target_date links icon color"),
            slug=project.slug_id,
            summary=project.description or "",
            description=self._text(project.content, extra),
            state="planned" if state == "paused" else state or UNSET,
            priority=_priority(project.priority),
            teams=[self.copy.team_id],
            lead=self.need(shapes.User, project.lead_id),
            creator=self.need(shapes.User, project.creator_id),
        )

    def _milestone(self, milestone: shapes.ProjectMilestone, extra: Json) -> Incoming:
        return incoming.Milestone(
            **_same(milestone, "name target_date sort_order"),
            project=milestone.project_id,
            description=self._text(milestone.description, extra),
        )

    def _status_update(self, update: shapes.ProjectUpdate, extra: Json) -> Incoming:
        return incoming.StatusUpdate(
            **_same(update, "health"),
            project=update.project_id,
            body=self._text(update.body, extra),
            author=self.need(shapes.User, update.user_id),
        )

    def _document(self, document: shapes.Document, extra: Json) -> Incoming:
        return incoming.Document(
            **_same(document, "title sort_order icon color"),
            slug=document.slug_id,
            content=self._text(document.content, extra, document.issue_id),
            project=self.copy.project_id,
            issue=document.issue_id,
            creator=self.need(shapes.User, document.creator_id),
        )

    def _issue(self, issue: shapes.Issue, extra: Json) -> Incoming:
        def others(*types: str, outgoing: bool) -> list[Ref]:
            pairs = ((r.issue_id, r.related_issue_id) for r in issue.relations if r.type in types)
            return [b if outgoing else a for a, b in pairs if (a == issue.id) == outgoing]

        creator = issue.creator_id or issue.external_user_creator_id
        extra |= {"previousIdentifiers": issue.previous_identifiers, "creatorId": creator}
        extra |= {"delegateId": issue.delegate_id, "botActor": _bot(issue.bot_actor)}
        extra["stateSpans"] = [as_json(span) for span in issue.state_spans]
        attachments = self.originals.under(shapes.Attachment, issue.id)
        related = ("related", "similar")
        return incoming.Issue(
            **_same(issue, "title due_date started_at completed_at canceled_at keys"),
            key=issue.identifier,
            archived_at=issue.archived_at or (issue.updated_at if issue.trashed else None),
            description=self._text(issue.description, extra, issue.id),
            priority=_priority(issue.priority),
            estimate=None if issue.estimate is None else whole(issue.estimate),
            team=issue.team_id,
            project=issue.project_id,
            status=self.need(shapes.WorkflowState, issue.state_id) or UNSET,
            labels=list(filter(None, (self.need(shapes.IssueLabel, i) for i in issue.label_ids))),
            milestone=issue.project_milestone_id,
            cycle=issue.cycle_id,
            assignee=self.need(shapes.User, issue.assignee_id),
            creator=self.author(creator, issue.bot_actor),
            links=[
                Link(self._text(each.url, extra, issue.id), each.title)
                for each in sorted(attachments, key=lambda each: (each.created_at or "", each.id))
                # Archiving an issue archives its attachments with it.
                if each.url and not each.removed_at and (issue.archived_at or not each.archived_at)
            ],
            parent=issue.parent_id,
            duplicate_of=next(iter(others("duplicate", outgoing=True)), None),
            blocks=others("blocks", outgoing=True),
            blocked_by=others("blocks", outgoing=False),
            related_to=others(*related, outgoing=True) + others(*related, outgoing=False),
        )

    def _comment(self, comment: shapes.Comment, extra: Json) -> Incoming:
        user_id = comment.user_id or comment.external_user_id
        extra |= {"editedAt": comment.edited_at, "userId": user_id}
        extra["botActor"] = _bot(comment.bot_actor)
        documents = self.originals.under(shapes.Document, comment.document_content_id)
        elsewhere = comment.issue_id or comment.project_update_id or documents
        return incoming.Comment(
            **_same(comment, "quoted_text"),
            body=self._text(comment.body, extra, comment.issue_id),
            issue=comment.issue_id,
            status_update=comment.project_update_id,
            document=documents[0].id if documents else None,
            project=None if elsewhere else self.copy.project_id,
            parent=comment.parent_id,
            author=self.author(user_id, comment.bot_actor),
        )

    def _text(self, text: str | None, extra: Json, issue_id: str | None = None) -> str:
        """The text with each fetched upload linked as evidence. `extra` keeps the originals."""

        def relink(link: re.Match[str]) -> str:
            upload = uploads.held(self.originals.db, link["file"])
            if upload is None:
                return link[0]
            self.evidence[link["file"], issue_id] = upload
            extra.setdefault("uploads", {})[link["file"]] = upload.blob.url
            return upload.blob.url

        return uploads.LINK.sub(relink, text or "")


_BUILDERS: dict[type[Node], Callable[[Mapper, Any, Json], Incoming]] = {
    shapes.Team: Mapper._team,
    shapes.User: Mapper._user,
    shapes.WorkflowState: Mapper._status,
    shapes.IssueLabel: Mapper._label,
    shapes.Cycle: Mapper._cycle,
    shapes.Project: Mapper._project,
    shapes.ProjectMilestone: Mapper._milestone,
    shapes.ProjectUpdate: Mapper._status_update,
    shapes.Document: Mapper._document,
    shapes.Issue: Mapper._issue,
    shapes.Comment: Mapper._comment,
}


def is_ours(node: Node, copy: Copy) -> bool:
    """False for the vocabulary of other teams."""
    is_vocabulary = isinstance(node, shapes.WorkflowState | shapes.IssueLabel | shapes.Cycle)
    return not is_vocabulary or getattr(node, "team_id", None) in (None, copy.team_id)


def _same(node: Node, names: str) -> Json:
    return {"ref": node.id} | {name: getattr(node, name) for name in names.split()}


def _priority(value: float | None) -> int:
    return int(value) if value in (1, 2, 3, 4) else 0


def _bot(bot: Bot | None) -> Json | None:
    return as_json(bot) if bot else None
