"""Marks Linear's notifications read, once a chat has confirmed the wake that carried their event.

This is the only write that following Linear ever makes. Each is claimed in the store before it is
sent and is never sent again: a lost reply is settled by seeing the notification read.
"""

from itertools import chain, islice
from pathlib import Path

from store.db.database import Database
from store.journal.tracker import Tracker
from store.model import times
from store.model.actors import LEAD, Caller
from store.model.refusals import Refusal
from store.model.shape import Json
from store.model.workflow import Wake
from store.providers.linear import activity, errors, webhooks
from store.providers.linear.client import PAGE_INFO, Linear
from store.providers.linear.jobs import MARKS_DUE
from store.providers.linear.webhooks import Kept

WINDOW_MINUTES = 10
"""Linear may create a notification some time after its event."""
RESCAN_SECONDS = 30
MAX_PAGES = 20
MS_AFTER_EVENT = range(-1000, 5001)

INBOX = f"""query($since: DateTimeOrDuration, $first: Int, $after: String) {{
  notifications(filter: {{createdAt: {{gte: $since}}}}, first: $first, after: $after) {{
    nodes {{
      id type createdAt readAt actor {{ id }}
      ... on IssueNotification {{ issueId commentId reactionEmoji }}
      ... on ProjectNotification {{ projectUpdateId commentId reactionEmoji }}
    }}
    {PAGE_INFO}
  }}
}}"""
MARK = """mutation($id: String!, $at: DateTime) {
  notificationUpdate(id: $id, input: {readAt: $at}) { success }
}"""

TYPE_WORDS = {
    "assignment": "Assigned",
    "delegation": "Assigned",
    "mention": "Mention",
    "reaction": "Reaction",
    "state": "StatusChanged",
    "priority": "Priority",
    "created": "Created",
    "project_update": "projectUpdateCreated",
}
"""What the type of a notification holds, if it is about an event of this kind."""


def work(tracker: Tracker, _: Path) -> None:
    due = _take_due(tracker)
    if not due:
        return
    db = tracker.db
    since = times.shifted(min(event.happened_at for event, _ in due), minutes=-1)
    with Linear(db, background=True, clock=tracker.clock) as linear:
        pages = linear.pages(INBOX, {"since": since}, "notifications", first=100)
        inbox = list(chain.from_iterable(islice(pages, MAX_PAGES)))
        for event, kind in due:
            read = [_mark(tracker, linear, event, each) for each in _matching(event, kind, inbox)]
            if read and all(read):
                with db.writing():
                    _look_again(db, event, None)


def _take_due(tracker: Tracker) -> list[tuple[Kept, str]]:
    """Put off each event's next turn before looking, so that services share no scan."""
    due = []
    with tracker.reading(Caller.of(LEAD), lock=True) as tx:
        for event in webhooks.kept(tx.db, MARKS_DUE, tx.now):
            wake_id = tx.db.value("SELECT wake_id FROM linear_events WHERE seq = ?", (event.seq,))
            wake = tx.get(Wake, wake_id)
            if not (wake and wake.received_at):
                _look_again(tx.db, event, None)  # A restore took its wake away.
                continue
            is_last = tx.now >= times.shifted(wake.received_at, minutes=WINDOW_MINUTES)
            later = None if is_last else times.shifted(tx.now, seconds=RESCAN_SECONDS)
            _look_again(tx.db, event, later)
            due += [(event, news["type"]) for news in wake.events if news["eventId"] == event.id]
    return due


def _matching(event: Kept, kind: str, inbox: list[Json]) -> list[Json]:
    """A comment's id is proof. Anything else must fit in place, kind, actor and time, alone."""
    hook = event.hook
    if hook.type == "Comment":
        on_it = (each for each in inbox if each.get("commentId") == hook.named("id"))
        return [each for each in on_it if not each.get("reactionEmoji")]
    subject = activity.issue_id_of(hook) or activity.update_id_of(hook)
    actor = hook.actor and hook.actor.id
    fitting = [
        each
        for each in inbox
        if subject and subject in (each.get("issueId"), each.get("projectUpdateId"))
        if each.get("commentId") == hook.named("commentId") and TYPE_WORDS[kind] in each["type"]
        if each["actor"] is None or each["actor"]["id"] == actor
        if times.elapsed_ms(event.happened_at, each["createdAt"]) in MS_AFTER_EVENT
    ]
    return fitting if len(fitting) == 1 else []


def _mark(tracker: Tracker, linear: Linear, event: Kept, notification: Json) -> bool:
    """Whether the notification is now known to be read."""
    db, key = tracker.db, notification["id"]
    if not notification["readAt"]:
        with db.writing():
            claimed = db.value(
                "INSERT INTO linear_read_marks (notification_id, event_id, state) "
                "VALUES (?, ?, 'uncertain') ON CONFLICT (notification_id) DO NOTHING RETURNING 1",
                (key, event.id),
            )
        if not claimed:
            return False
        try:
            linear.mutate(MARK, {"id": key, "at": times.now(tracker.clock)})
        except errors.Unreachable:
            # It never got as far as running, so a later turn may claim it afresh.
            with db.writing():
                db.execute("DELETE FROM linear_read_marks WHERE notification_id = ?", (key,))
            raise
        except Refusal:
            return False
    with db.writing():
        db.execute("UPDATE linear_read_marks SET state = 'read' WHERE notification_id = ?", (key,))
    return True


def _look_again(db: Database, event: Kept, at: str | None) -> None:
    db.execute("UPDATE linear_events SET marks_at = ? WHERE seq = ?", (at, event.seq))
