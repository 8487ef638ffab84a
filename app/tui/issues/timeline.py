"""An issue's comments and events as one story, oldest first, with who did each."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from app.tui.text import one_line, since, who
from app.tui.widgets.document import Inset
from app.tui.widgets.prose import Prose
from store.model.records import PRIORITY_LABELS, Comment, Issue, User
from store.model.workflow import Cycle, Event
from store.tools.context import Tx
from store.tools.issue_views import name_of

MOST_EVENTS = 200

_DEEDS = {
    "created": "created it",
    "ack": "accepted it",
    "plan": "planned",
    "action": "reported",
    "result": "reported a result",
    "blocked": "is blocked",
    "error": "hit an error",
    "ask": "asked",
    "bundle": "attached evidence",
    "bundle_checked": "checked the evidence",
    "verified": "verified it",
    "reopened": "sent it back",
    "steer": "steered the run",
    "pause": "paused the run",
    "resume": "resumed the run",
    "stop": "stopped the run",
}
_TONES = {"blocked": "danger", "error": "danger", "verified": "success", "ask": "warning"}
_FIELDS = {"parentId": "parent", "duplicateOf": "original", "dueDate": "due date"}


def timeline(tx: Tx, issue: Issue) -> Iterator[RenderableType]:
    latest = "issue_id = ? AND type <> 'comment' ORDER BY seq DESC LIMIT ?"
    events = tx.find(Event, latest, issue.id, MOST_EVENTS)[::-1]
    if len(events) == MOST_EVENTS:
        yield Text(f"`muster log {one_line(issue.identifier)}` has the earlier events", "faint")
    elif not any(event.type == "created" for event in events):
        author = _author(tx, issue, issue.creator_id)
        yield _entry("·", author, Text("created it", "muted"), issue.created_at, tx.now)
    threads = _threads(tx, issue)
    story = [(event.at, list(_event(tx, event))) for event in _without_echoes(events)]
    story += [(thread[0].created_at, list(_thread(tx, thread))) for thread in threads]
    for _, blocks in sorted(story, key=lambda entry: entry[0]):
        yield from blocks


def commenter(tx: Tx, comment: Comment) -> Text:
    return _author(tx, comment, comment.user_id)


def _author(tx: Tx, record: Issue | Comment, user_id: str | None) -> Text:
    """An imported record was written by its user, not by whoever imported it."""
    name = name_of(tx, User, user_id)
    if record.created_by_actor and name in (None, record.created_by_actor.label):
        return who(record.created_by_actor)
    return Text(one_line(name), "agent") if name else who(None)


def _threads(tx: Tx, issue: Issue) -> list[list[Comment]]:
    thread_of: dict[str, list[Comment]] = {}
    threads: list[list[Comment]] = []
    for comment in tx.find(Comment, "target_id = ? ORDER BY created_at, id", issue.id):
        if (thread := thread_of.get(comment.parent_id or "")) is None:
            threads.append(thread := [])
        thread.append(comment)
        thread_of[comment.id] = thread
    return threads


def _thread(tx: Tx, thread: list[Comment]) -> Iterator[RenderableType]:
    for number, comment in enumerate(thread):
        deed = Text("replied" if number else "commented", "muted")
        line = _entry("▪", commenter(tx, comment), deed, comment.created_at, tx.now)
        body = Inset(Prose(comment.body), "│ ")
        yield from (Inset(line, "│ "), Inset(body, "│ ")) if number else (line, body)


def _without_echoes(events: list[Event]) -> list[Event]:
    """One deed may emit several events, as landing does: a status, a stage and an ask."""
    moved = {event.at for event in events if event.type in ("stage", "verified", "reopened")}
    accepted = {event.at for event in events if event.type == "ack"}

    def is_echo(event: Event) -> bool:
        if event.type == "stage":
            return event.to == "accepted" and event.at in accepted
        return event.at in moved and (event.type == "state" or event.purpose == "verify")

    return [event for event in events if not is_echo(event)]


def _event(tx: Tx, event: Event) -> Iterator[RenderableType]:
    deed = Text(one_line(_deed(tx, event)), _TONES.get(event.type, "muted"))
    yield _entry("·", who(event.actor), deed, event.at, tx.now)
    if event.body and event.type not in ("edit", "stage", "run"):
        yield Inset(Prose(event.body))


def _entry(bullet: str, actor: Text, deed: Text, at: str, now: str) -> Text:
    when = since(at, now).replace(" ", "\N{NO-BREAK SPACE}")
    return Text.assemble((f"{bullet} ", "faint"), actor, " ", deed, (f" {when}", "faint"))


def _deed(tx: Tx, event: Event) -> str:
    match event.type:
        case "state":
            return f"moved it to {event.to}"
        case "stage":
            return f"marked it {event.to}"
        case "priority":
            return f"set the priority to {PRIORITY_LABELS[int(event.to or 0)]}"
        case "lease":
            return "took it" if event.to else "let it go"
        case "run":
            return "started a run" if event.to == "active" else f"ended a run: {event.to}"
        case "gate":
            return f"{event.to} the {event.gate} gate".replace("_", " ")
        case "cycle":
            cycle = tx.get(Cycle, event.to)
            return f"put it in cycle {cycle.number}" if cycle else "took it out of its cycle"
        case "result" if event.request_id:
            return "answered"
        case "edit":
            return _edit(event)
    return _DEEDS.get(event.type, event.type.replace("_", " "))


def _edit(event: Event) -> str:
    field = _FIELDS.get(event.field or "", event.field)
    if field == "comment":
        return f"{event.to} a comment"
    if field == "description":
        return "edited the description"
    if field == "title":
        return f"renamed it from “{event.from_}”"
    return f"set the {field} to {event.to}" if event.to else f"cleared the {field}"
