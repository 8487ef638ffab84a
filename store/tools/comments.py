"""Comments and their replies."""

from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import UNSET, Meta

from store.db.database import Sql
from store.model.records import Comment, Issue, Milestone, Record, StatusUpdate, User
from store.model.refusals import Forbidden, Refusal
from store.model.shape import Json, as_json
from store.tools import lookup, views
from store.tools.context import Tx
from store.tools.paging import Ordered
from store.tools.saving import Creates, Saves, same_names
from store.tools.tool import WRITERS, Opt, Ref, Text, Write, filled, forbid

Body = Annotated[Text, Meta(min_length=1)]

EXCERPT_CHARS = 500

_TARGETS: dict[str, tuple[str, Callable[[Tx, str], Record]]] = {
    "issueId": ("issue_id", lookup.issue),
    "projectId": ("project_id", lookup.project),
    "statusUpdateId": ("status_update_id", lambda tx, id: lookup.by_id(tx, StatusUpdate, id)),
    "documentId": ("document_id", lookup.document),
    "milestoneId": ("milestone_id", lambda tx, id: lookup.by_id(tx, Milestone, id)),
}
"""Argument → the comment's field, and how to find what it names.

Each tool declares these arguments itself, since a struct takes fields from only one base.
"""


class ListComments(Ordered, kw_only=True):
    """List the comments and replies on one issue, project, status update or document."""

    issue_id: Opt[Ref] = UNSET
    project_id: Opt[Ref] = UNSET
    status_update_id: Opt[Ref] = UNSET
    status_update_type: Opt[Literal["project"]] = UNSET
    document_id: Opt[Ref] = UNSET
    milestone_id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json:
        _, target_id = _target(tx, self.given())
        on_target = [Sql("target_id = ?", (target_id,))]
        return self.page_newest_first(
            tx, "comments", Comment, on_target, self.time, lambda each: comment_view(tx, each)
        )


class SaveComment(Saves, kw_only=True):
    """Comment on an issue or project, reply with `parentId`, or edit your comment with `id`."""

    roles = WRITERS | {"external"}
    stored_as = same_names("body")

    body: Body
    parent_id: Opt[Ref] = UNSET
    issue_id: Opt[Ref] = UNSET
    project_id: Opt[Ref] = UNSET
    status_update_id: Opt[Ref] = UNSET
    status_update_type: Opt[Literal["project"]] = UNSET
    document_id: Opt[Ref] = UNSET
    milestone_id: Opt[Ref] = UNSET

    def existing(self, tx: Tx, reference: str) -> Comment:
        if tx.caller.role == "external":
            raise Forbidden("an external caller may add comments, but not edit them")
        return _own_comment(tx, reference)

    def view(self, tx: Tx, record: Comment) -> Json:
        return comment_view(tx, record)

    def create(self, tx: Tx) -> Comment:
        body = views.marked_if_untrusted(tx, filled("body", self.body))
        comment = Comment(id=tx.new_id(self.new_id), body=body, user_id=tx.me().id)
        if self.parent_id:
            parent = lookup.by_id(tx, Comment, self.parent_id)
            self._require_same_target(tx, parent)
            comment.parent_id = parent.id
            for field, _ in _TARGETS.values():
                setattr(comment, field, getattr(parent, field))
        else:
            setattr(comment, *_target(tx, self.given()))
        if comment.status_update_id and not comment.parent_id:
            thread = tx.first(Comment, "target_id = ? ORDER BY created_at", comment.target_id)
            comment.parent_id = thread.id if thread else None
        tx.save(comment)
        if issue := tx.get(Issue, comment.issue_id):
            tx.emit(issue, "comment", comment_id=comment.id, body=excerpt(body))
        return comment

    def update(self, tx: Tx, record: Comment) -> None:
        forbid(self, "with `id`", "parentId")
        self._require_same_target(tx, record)
        if self.body != record.body:
            keep_replaced_text(tx, record, "edited")
        record.body = filled("body", self.body)
        tx.save(record)

    def _require_same_target(self, tx: Tx, comment: Comment) -> None:
        given = self.given()
        if given.keys() & _TARGETS and _target(tx, given)[1] != comment.target_id:
            raise Refusal(f"comment {comment.id} is on something else; leave the target out")


class CreateComment(Creates, kw_only=True):
    """Add a comment or a reply. It is save_comment without the editing."""

    roles = WRITERS | {"external"}

    body: Body
    parent_id: Opt[Ref] = UNSET
    issue_id: Opt[Ref] = UNSET
    project_id: Opt[Ref] = UNSET
    status_update_id: Opt[Ref] = UNSET
    status_update_type: Opt[Literal["project"]] = UNSET

    def run(self, tx: Tx) -> Json:
        return SaveComment(**{name: getattr(self, name) for name in self.__struct_fields__}).run(tx)


class DeleteComment(Write, kw_only=True):
    """Delete your comment. Its replies stay, and the issue's history keeps the text."""

    id: Ref

    def run(self, tx: Tx) -> Json:
        comment = _own_comment(tx, self.id)
        remove(tx, comment)
        return {"id": comment.id, "success": True}


def excerpt(body: str) -> str:
    return body[:EXCERPT_CHARS] + "… (shortened)" * (len(body) > EXCERPT_CHARS)


def remove(tx: Tx, comment: Comment) -> None:
    under = tx.db.containing("data", ["parentId"], comment.id)
    for reply in tx.find(
        Comment, f"target_id = ? AND {under.text}", comment.target_id, *under.params
    ):
        if reply.parent_id == comment.id:
            reply.parent_id = comment.parent_id
            tx.put(reply)
    keep_replaced_text(tx, comment, "deleted")
    tx.delete(comment)


def comment_view(tx: Tx, comment: Comment) -> Json:
    author = views.user(tx.get(User, comment.user_id))
    chain = comment.created_by_actor.on_behalf_of if comment.created_by_actor else ()
    return views.base(comment) | {
        "body": comment.body,
        "author": author,
        "user": author,
        "onBehalfOf": [as_json(principal) for principal in chain],
        "attachments": [],
        "url": views.url(comment),
    }


def _own_comment(tx: Tx, comment_id: str) -> Comment:
    """An agent that could edit the owner's comments could put words in the owner's mouth."""
    comment = lookup.by_id(tx, Comment, comment_id)
    if not tx.actor.speaks_for_owner and comment.user_id != tx.me().id:
        raise Refusal("only its author or the owner changes a comment; reply to it instead")
    return comment


def keep_replaced_text(tx: Tx, comment: Comment, fate: str) -> None:
    if issue := tx.get(Issue, comment.issue_id):
        tx.emit(issue, "edit", field="comment", comment_id=comment.id, body=comment.body, to=fate)


def _target(tx: Tx, given: Json) -> tuple[str, str]:
    """The comment's field for the one target named, and that target's id."""
    named = [name for name in _TARGETS if name in given]
    if len(named) != 1:
        raise Refusal(f"name exactly one of {', '.join(_TARGETS)}")
    field, find = _TARGETS[named[0]]
    return field, find(tx, given[named[0]]).id
