"""What a signed event means, and whether the rules let it wake anyone."""

import re
from typing import Literal

from store.db import settings
from store.db.database import Database
from store.model.records import PRIORITY_LABELS
from store.model.shape import Json, Shape, always
from store.providers.linear.account import Account
from store.providers.linear.webhooks import Hook, Signer

SETTING = "linear_wakes"
BODY_CHARS = 500

Kind = Literal[
    "mention",
    "comment",
    "assignment",
    "delegation",
    "reaction",
    "created",
    "state",
    "priority",
    "project_update",
]
DEFAULT_KINDS: list[Kind] = ["comment", "mention", "assignment", "delegation", "reaction"]


class Rules(Shape):
    following: bool = always(False)
    actors: list[str] = always(["owner"])
    """`owner`, `human`, or the id of a Linear user."""
    types: list[Kind] = always(DEFAULT_KINDS)
    owner_ids: list[str] = always([])
    owner_emails: list[str] = always([])

    def is_owner(self, user_id: str | None, email: str | None) -> bool:
        return user_id in self.owner_ids or (email or "").lower() in self.owner_emails

    def selects(self, actor: Signer) -> bool:
        """By signed id or address. A name proves nothing: anyone may take any."""
        is_owner = actor.type == "user" and self.is_owner(actor.id, actor.email)
        return actor.id in self.actors or ("owner" in self.actors and is_owner)


def saved_rules(db: Database) -> Rules:
    return settings.read(db, SETTING, Rules, Rules())


def kinds_of(hook: Hook, me: Account, comment_author: str | None) -> list[Kind]:
    """Each way to read the event, the most pointed first."""
    created = hook.action == "create"
    is_issue = hook.type == "Issue"

    def given_to_me(field: str) -> bool:
        return is_issue and hook.named(field) == me.user_id and (created or hook.changed(field))

    readings: dict[Kind, bool] = {
        "mention": hook.action != "remove" and _newly_mentions(hook, me),
        "comment": created and hook.type == "Comment",
        "assignment": given_to_me("assigneeId"),
        "delegation": given_to_me("delegateId"),
        "reaction": created and hook.type == "Reaction" and comment_author == me.user_id,
        "created": created and is_issue,
        "state": is_issue and hook.changed("stateId"),
        "priority": is_issue and hook.changed("priority"),
        "project_update": created and hook.type == "ProjectUpdate",
    }
    return [kind for kind, applies in readings.items() if applies]


def issue_id_of(hook: Hook) -> str | None:
    if hook.type == "Issue":
        return hook.named("id")
    return hook.named("issueId") or hook.named("issue", "id") or hook.named("comment", "issueId")


def update_id_of(hook: Hook) -> str | None:
    if hook.type == "ProjectUpdate":
        return hook.named("id")
    return hook.named("projectUpdateId") or hook.named("comment", "projectUpdateId")


def what_changed(hook: Hook, kind: Kind) -> Json:
    match kind:
        case "state":
            return {"to": hook.named("state", "name")}
        case "priority":
            before, after = (hook.updated_from or {})["priority"], hook.data.get("priority")
            labels = dict(enumerate(PRIORITY_LABELS))
            return {"from": labels.get(before), "to": labels.get(after or 0)}
        case "reaction":
            return {"body": hook.named("emoji")}
    text = hook.named(_text_field(hook)) or ""
    if len(text) > BODY_CHARS:
        text = f"{text[:BODY_CHARS]}… (shortened; the link has it all)"
    return {"body": text}


def _text_field(hook: Hook) -> str:
    return {"Issue": "description", "Project": "content", "Document": "content"}.get(
        hook.type, "body"
    )


def _newly_mentions(hook: Hook, me: Account) -> bool:
    """Linear writes a mention as the profile's link, or as @handle."""
    mention = rf"(?i)(?:{re.escape(me.url)}|(?<!\w)@{re.escape(me.display_name)})(?![.-]?\w)"
    field = _text_field(hook)
    if not re.search(mention, hook.named(field) or ""):
        return False
    if hook.action == "create":
        return True
    return hook.changed(field) and not re.search(mention, str((hook.updated_from or {})[field]))
