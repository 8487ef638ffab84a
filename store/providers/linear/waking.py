"""Takes each stored event past the rules, once, and makes wakes of those that pass."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from store.journal.tracker import Tracker
from store.model import times
from store.model.actors import LEAD, Caller
from store.model.refusals import Refusal
from store.model.shape import Json, encode
from store.model.workflow import Wake
from store.providers.linear import account, activity, own_writes, webhooks
from store.providers.linear.activity import Kind
from store.providers.linear.client import Linear
from store.providers.linear.deliveries import Decision, Delivery
from store.providers.linear.errors import NotConnected
from store.providers.linear.webhooks import Hook, Kept
from store.tools.chats import Chats
from store.tools.context import Tx

LOOKUP_SECONDS = 1.0
QUIET_SECONDS = 1
"""How long a wake waits for more of a burst."""
LONGEST_HOLD_SECONDS = 10
EVENTS_PER_WAKE = 20
UNTITLED = "Title unavailable"

ISSUE = "query($id: String!) { issue(id: $id) { identifier title url project { id name } } }"
UPDATE = "query($id: String!) { projectUpdate(id: $id) { url project { id name } } }"
COMMENT = "query($id: String!) { comment(id: $id) { user { id } } }"
USER = "query($id: String!) { user(id: $id) { app } }"


class Place(NamedTuple):
    """Where an event happened. It is for display and routing, and never decides a wake."""

    project_id: str | None = None
    project: str | None = None
    identifier: str | None = None
    title: str | None = None
    url: str | None = None


def work(tracker: Tracker, _: Path) -> None:
    with tracker.db.reading():
        pending = webhooks.kept(tracker.db, "delivery IS NULL ORDER BY seq LIMIT 100")
    judge = Judge(tracker)
    try:
        for event in pending:
            judge.settle(event)
    finally:
        judge.close()


class Judge:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.db = tracker.db
        self._linear: Linear | None = None
        self._answers: dict[tuple[str, str], Json] = {}

    def close(self) -> None:
        if self._linear:
            self._linear.close()

    @property
    def linear(self) -> Linear:
        self._linear = self._linear or Linear(self.db, background=True, clock=self.tracker.clock)
        return self._linear

    def settle(self, event: Kept) -> None:
        decision, kind = self._decide(event)
        place = self._locate(event.hook) if kind else _signed_place(event.hook)
        delivery = Delivery(
            decision=decision,
            kind=kind,
            project_id=place.project_id,
            project=place.project,
            identifier=place.identifier,
        )
        with self.tracker.reading(Caller.of(LEAD), lock=True) as tx:
            if tx.db.value("SELECT delivery FROM linear_events WHERE seq = ?", (event.seq,)):
                return  # Another service got here first.
            wake = None
            if kind and not activity.saved_rules(tx.db).following:
                delivery.decision = "not_following"
            elif kind:
                wake = _join_wake(tx, place, _news(event, kind, place))
                delivery.routed_to = Chats(tx).route_of(wake)
            tx.db.execute(
                "UPDATE linear_events SET delivery = ?, wake_id = ?, marks_at = ? WHERE seq = ?",
                (encode(delivery), wake and wake.id, wake and tx.now, event.seq),
            )

    def _decide(self, event: Kept) -> tuple[Decision, Kind | None]:
        hook = event.hook
        with self.db.reading():
            rules, is_echo = activity.saved_rules(self.db), own_writes.is_echo(self.db, event)
        if not rules.following:
            return "not_following", None
        me = self._identity()
        if me is None:
            return "identity_unavailable", None
        if hook.organization_id != me.workspace_id:
            return "account_workspace_mismatch", None
        actor = hook.actor
        if actor is None or actor.id is None:
            return "unattributed", None
        is_owners_key = not me.is_app and rules.is_owner(me.user_id, me.email)
        if actor.id == me.user_id and (is_echo or not is_owners_key):
            return "own_write", None
        may_be_human = "human" in rules.actors and actor.type == "user"
        if not (rules.selects(actor) or may_be_human):
            return "actor_not_selected", None
        readings = activity.kinds_of(hook, me, self._comment_author(hook))
        kind = next((each for each in readings if each in rules.types), None)
        if kind is None:
            return "type_not_selected", None
        # Other people's agents sign as users too.
        if not rules.selects(actor) and self._ask(USER, actor.id).get("app") is not False:
            return "actor_not_selected", None
        return "wake", kind

    def _identity(self) -> account.Account | None:
        try:
            return self.linear.identity()
        except NotConnected:
            with self.db.reading():
                return account.connected(self.db)
        except Refusal:
            return None

    def _comment_author(self, hook: Hook) -> str | None:
        comment_id = hook.named("commentId")
        if hook.type != "Reaction" or comment_id is None:
            return None
        signed = hook.named("comment", "userId")
        return signed or (self._ask(COMMENT, comment_id).get("user") or {}).get("id")

    def _locate(self, hook: Hook) -> Place:
        place = _signed_place(hook)
        issue_id, update_id = activity.issue_id_of(hook), activity.update_id_of(hook)
        if hook.type == "Issue" or place.project_id or not (issue_id or update_id):
            return place
        with self.db.reading():
            earlier = webhooks.latest_about(self.db, issue_id or update_id)
        if earlier and earlier.organization_id == hook.organization_id:
            return _signed_place(earlier)
        found = self._ask(ISSUE, issue_id) if issue_id else self._ask(UPDATE, update_id or "")
        return _place(Hook(data=found), ()) if found else place

    def _ask(self, query: str, record_id: str) -> Json:
        """One quick read, or nothing: a wake is never lost or kept long for want of it."""
        if (query, record_id) not in self._answers:
            self._answers[query, record_id] = {}
            with suppress(Refusal):
                data = self.linear.query(query, {"id": record_id}, within=LOOKUP_SECONDS)
                self._answers[query, record_id] = next(iter(data.values()))
        return self._answers[query, record_id]


def _signed_place(hook: Hook) -> Place:
    if hook.type == "Project":
        return Place(hook.named("id"), hook.named("name"), url=hook.named("url"))
    within = (name for name in ("issue", "projectUpdate", "documentContent") if hook.data.get(name))
    return _place(hook, () if hook.type == "Issue" else tuple(within)[:1])


def _place(hook: Hook, at: tuple[str, ...]) -> Place:
    return Place(
        hook.named(*at, "projectId") or hook.named(*at, "project", "id"),
        hook.named(*at, "project", "name"),
        hook.named(*at, "identifier"),
        hook.named(*at, "title"),
        hook.named(*at, "url"),
    )


def _news(event: Kept, kind: Kind, place: Place) -> Json:
    hook = event.hook
    issue_id = activity.issue_id_of(hook)
    news = {
        "eventId": event.id,
        "type": kind,
        "actor": hook.actor and (hook.actor.name or hook.actor.id),
        "issueId": issue_id,
        "identifier": place.identifier,
        "title": place.title or (issue_id and UNTITLED),
        "url": hook.url or place.url,
        **activity.what_changed(hook, kind),
    }
    return {name: value for name, value in news.items() if value}


def _join_wake(tx: Tx, place: Place, news: Json) -> Wake:
    """A project's activity gathers in one wake until a chat takes it."""
    gathering = (
        wake
        for wake in tx.find(Wake, "waiting = 1 ORDER BY at DESC LIMIT 200")
        if wake.source == "linear" and wake.project_id == place.project_id
        if wake.offered_at is None and len(wake.events) < EVENTS_PER_WAKE
    )
    wake = next(gathering, None) or Wake(
        id=tx.new_id(), at=tx.now, source="linear", project_id=place.project_id, events=[]
    )
    wake.events.append(news)
    wake.project = place.project or wake.project
    about_one = len({each.get("issueId") for each in wake.events}) == 1
    about = news if about_one else {}
    wake.issue_id, wake.identifier, wake.title = map(about.get, ("issueId", "identifier", "title"))
    wake.due_at = min(
        times.shifted(tx.now, seconds=QUIET_SECONDS),
        times.shifted(wake.at, seconds=LONGEST_HOLD_SECONDS),
    )
    tx.put(wake)
    return wake
