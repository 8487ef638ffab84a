"""What one webhook means for a copy: what it states, and what the copy lacks to take it in."""

from collections.abc import Iterable, Iterator

from store.model import times
from store.model.refusals import Refusal
from store.model.shape import Json
from store.providers.linear import shapes
from store.providers.linear.originals import Originals
from store.providers.linear.scratch import Copy
from store.providers.linear.shapes import KINDS, Statement, stated
from store.providers.linear.webhooks import Hook

OUTSIDE = "outside"
"""Notes an issue as another project's. A comment's event names only its issue."""

Reference = tuple[str, str]
"""A kind and an id."""

_PEOPLE = ("assignee", "creator", "user", "lead", "externalUser", "externalUserCreator")
_NAMED = {
    "teamId": "Team",
    "stateId": "WorkflowState",
    "projectMilestoneId": "ProjectMilestone",
    "cycleId": "Cycle",
    "issueId": "Issue",
    "projectUpdateId": "ProjectUpdate",
    **dict.fromkeys(("assigneeId", "creatorId", "userId", "leadId"), "User"),
}


def statements_of(hook: Hook, copy: Copy, originals: Originals) -> list[Statement]:
    """Nothing, if the event is no concern of this copy's."""
    if not _is_of_a_record(hook, copy):
        return []
    if not (record_id := hook.named("id")):
        raise Refusal(f"the {hook.type} event names no record", "linear_unreadable")
    is_held = originals.get(KINDS[hook.type], record_id) is not None
    # Linear may leave out a field that it has cleared.
    node = dict.fromkeys(hook.updated_from or ()) | hook.data
    at = node["updatedAt"] = _time(hook.named("updatedAt") or hook.created_at)
    if hook.type == "Issue" and hook.named("projectId") != copy.project_id:
        return [_removal("Issue", record_id, at)] if is_held else []
    if hook.action == "remove":
        return [stated(hook.type, node), _removal_by(hook)] if is_held else []
    if not (is_held or _may_belong(hook, copy, originals)):
        return []
    return [*_people(hook, originals), stated(hook.type, node)]


def early_removal(hook: Hook, copy: Copy, originals: Originals) -> Statement | None:
    """Of a record that the copy lacks. The event need not say whose it was, and it may yet come."""
    is_removal = hook.action == "remove" and _is_of_a_record(hook, copy)
    is_held = is_removal and originals.get(KINDS[hook.type], hook.named("id"))
    return _removal_by(hook) if is_removal and not is_held else None


def has_moved_in(hook: Hook, originals: Originals) -> bool:
    """Whether an issue comes with a past here unseen: its comments, files and relations."""
    if hook.type != "Issue" or hook.action != "update":
        return False
    held = originals.get(shapes.Issue, hook.named("id"))
    return held is None or hook.changed("projectId")


def lacking(statements: Iterable[Statement], originals: Originals) -> list[Reference]:
    """The records that the statements name, and that neither they nor the copy hold."""
    statements = list(statements)
    here = {each.id for each in statements}
    named = (reference for each in statements for reference in _references(each))
    return [
        (kind, record_id)
        for kind, record_id in dict.fromkeys(named)
        if record_id not in here and not originals.get(KINDS[kind], record_id)
    ]


def _references(statement: Statement) -> Iterator[Reference]:
    fields, kind = statement.fields, statement.kind
    named: list[tuple[str, object]] = [(_NAMED[n], fields.get(n)) for n in _NAMED]
    labels = fields.get("labelIds")
    named += [("IssueLabel", each) for each in labels] if isinstance(labels, list) else []
    if kind in ("Comment", "IssueLabel"):
        named.append((kind, fields.get("parentId")))
    if kind in ("WorkflowState", "IssueLabel"):
        named = [each for each in named if each[0] != "Team"]  # It may be a parent team's.
    return ((each, value) for each, value in named if isinstance(value, str))


def _may_belong(hook: Hook, copy: Copy, originals: Originals) -> bool:
    match hook.type:
        case "Issue":
            return True
        case "IssueLabel" | "Cycle":
            return hook.named("teamId") in (None, copy.team_id)
        case "Comment" | "Attachment" if issue_id := hook.named("issueId"):
            issue = originals.get(shapes.Issue, issue_id)
            is_here = issue is not None and not issue.removed_at
            return is_here or not originals.noted(OUTSIDE, issue_id, bool)
        case "Comment" if update_id := hook.named("projectUpdateId"):
            return hook.named("projectUpdate", "project", "id") in (None, copy.project_id) or bool(
                originals.get(shapes.ProjectUpdate, update_id)
            )
        case "Comment":
            return bool(
                originals.under(shapes.Document, hook.named("documentContentId"))
                or originals.get(shapes.Comment, hook.named("parentId"))
                or copy.project_id
                in (hook.named("projectId"), hook.named("documentContent", "project", "id"))
            )
    return hook.named("projectId") == copy.project_id


def _people(hook: Hook, originals: Originals) -> Iterator[Statement]:
    """Newcomers that the event describes well enough to need no lookup."""
    actor = hook.actor
    signer: Json = {"id": actor.id, "name": actor.name, "email": actor.email} if actor else {}
    for person in (signer, *map(hook.data.get, _PEOPLE)):
        is_described = isinstance(person, dict) and person.get("id") and person.get("name")
        if person and is_described and not originals.get(shapes.User, str(person["id"])):
            yield stated("User", person | {"url": None})


def _is_of_a_record(hook: Hook, copy: Copy) -> bool:
    return hook.organization_id == copy.workspace_id and hook.type in KINDS


def _removal_by(hook: Hook) -> Statement:
    """Dated after all that was said of the record."""
    last = max(map(_time, filter(None, (hook.named("updatedAt"), hook.created_at))))
    return _removal(hook.type, hook.named("id") or "", times.shifted(last, milliseconds=1))


def _removal(kind: str, record_id: str, at: str) -> Statement:
    return Statement(kind, {"id": record_id, "removedAt": at}, at)


def _time(text: str | None) -> str:
    try:
        return times.shifted(text or "")
    except ValueError:
        raise Refusal(f"the event is dated {text!r}", "linear_unreadable") from None
