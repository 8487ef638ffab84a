"""The simulated agents. Each turn starts from what the store says, so the owner may do anything."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from random import Random
from threading import Event, Thread

from app.demo.player import Player
from app.demo.story import Story
from store.home import Home
from store.journal.tracker import Tracker
from store.model.refusals import Refusal
from store.model.shape import Json

TICK_SECONDS = 0.6
TICKS_PER_TURN = 2
THINKING_TURNS = 3
"""A worker only spends tokens for this many turns between two reports."""
FULL_MAILBOX = 8
"""Nobody starts new work while this many issues wait for the owner's check."""


class Fleet:
    def __init__(self, home: Home, tracker: Tracker, story: Story) -> None:
        self._workers = {name: Player(name, home, tracker, story) for name in story.cast.workers}
        self._reviewer = Player(story.cast.reviewer, home, tracker, story)
        self._order = cycle([*self._workers.values(), self._reviewer])
        self._thought = dict.fromkeys(self._workers, 0)
        self._heard = str(tracker.head().event_seq)
        self._left_alone: set[str] = set()
        """Issues on which the owner stopped the work."""
        self._sent_back: dict[str, str] = {}
        """Issue → the worker who must redo it."""
        self._random = Random(0)

    def listen(self) -> None:
        """React to whatever the owner has done since the last time."""
        news = self._reviewer.call("list_issue_events", after=self._heard, limit=250)
        self._heard = news["cursor"]
        for event in news["events"]:
            if event["actor"]["type"] == "human":
                with suppress(Refusal):  # The owner has moved on again.
                    self._react(event)

    def take_turn(self) -> None:
        player = next(self._order)
        with suppress(Refusal):  # The owner got there first. The next turn looks again.
            if player is self._reviewer:
                self._review()
            else:
                self._work(player)

    def _react(self, event: Json) -> None:
        key, words = event["identifier"], event.get("body", "")
        runs = self._reviewer.call("list_runs", issueId=key, limit=1)["runs"]
        player = self._workers.get(runs[0]["actor"]["id"]) if runs else None
        if player is None:
            return
        is_running = runs[0]["status"] == "active"
        match event:
            case {"type": "reopened"}:
                self._sent_back[key] = player.name
                player.comment(key, "Understood. I'll take this next.")
            case {"type": "gate", "to": "approved"}:
                player.comment(key, "Approved, so I'm going ahead.")
            case {"type": "gate"} | {"type": "lease"} if is_running:
                self._left_alone.add(key)
                player.end_run(key, "canceled")
                player.comment(key, "Stopping here. My branch is pushed.")
            case {"type": "stop"}:
                self._left_alone.add(key)
                player.release(key)
            case {"type": "steer"} | {"type": "result", "purpose": "decision"}:
                player.comment(key, f"Carrying on, with this in mind:\n\n> {words}")
            case {"type": "comment"} if is_running:
                player.comment(key, "Noted, thanks.")

    def _work(self, player: Player) -> None:
        active = player.call("list_runs", status="active")["runs"]
        run = next((run for run in active if run["actor"]["id"] == player.name), None)
        if run is None:
            self._start_something(player)
            return
        key = run["identifier"]
        issue = player.call("get_issue", id=key)
        if issue["statusType"] != "started":
            player.end_run(key, "canceled")
        elif run["blocked"] or issue.get("asking"):
            player.claim(key)
        elif self._thought[player.name] < THINKING_TURNS:
            self._thought[player.name] += 1
            player.spend(key, self._random.randint(4_000, 14_000))
        else:
            self._thought[player.name] = 0
            player.claim(key)
            (player.report if player.steps_left(key) else player.land)(key)

    def _start_something(self, player: Player) -> None:
        if redo := next((k for k, who in self._sent_back.items() if who == player.name), None):
            del self._sent_back[redo]
            player.start(redo)
        elif len(self._in_review()) < FULL_MAILBOX:
            ready = (issue["identifier"] for issue in player.call("list_ready_issues")["issues"])
            free = (k for k in ready if k not in self._left_alone and k not in self._sent_back)
            if key := next(free, None):
                player.start(key)

    def _review(self) -> None:
        for issue in self._in_review():
            if issue["bundle"] and "checked" not in issue["bundle"]:
                self._reviewer.check(issue["identifier"])
                return

    def _in_review(self) -> list[Json]:
        found = self._reviewer.call("list_issues", state="In Review", fields=["bundle"])
        issues: list[Json] = found["issues"]
        return issues


@contextmanager
def at_work(fleet: Fleet) -> Iterator[None]:
    """The fleet plays in a thread of its own until the block ends."""
    over = Event()

    def play() -> None:
        for tick in cycle(range(TICKS_PER_TURN)):
            if over.wait(TICK_SECONDS):
                return
            fleet.listen()
            if tick == 0:
                fleet.take_turn()

    thread = Thread(target=play, name="demo agents", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
