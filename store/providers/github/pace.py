"""Keeps every process that shares a token within GitHub's two rate limits."""

from collections.abc import Mapping
from time import sleep

import msgspec

from store.db import settings
from store.db.database import Database
from store.model import times
from store.model.refusals import Unavailable

WRITE_SECONDS = 1.0
BURST = 20
"""Writes that may go without a pause. With one a second after that, no minute holds over 80."""
BACKOFF_SECONDS = 60
LONGEST_WAIT_SECONDS = 3600


class RateLimited(Unavailable):
    default_reason = "github_rate_limited"

    def __init__(self, until: float) -> None:
        at = times.now(lambda: until)
        super().__init__(f"GitHub's rate limit is reached; try again after {at}", retryAt=at)


class _State(msgspec.Struct):
    barred_until: float = 0
    backoff: float = 0
    next_write: float = 0


class Pace:
    def __init__(self, db: Database, token_mark: str, clock: times.Clock) -> None:
        self._db, self._name, self._clock = db, f"github_pace {token_mark}", clock

    def admit(self, *, is_write: bool) -> None:
        """Refuses while GitHub has said to wait: asking again then can get a token banned."""
        now = self._clock()
        with self._db.writing() if is_write else self._db.reading():
            state = self._state()
            if now < state.barred_until:
                raise RateLimited(state.barred_until)
            if not is_write:
                return
            turn = max(state.next_write, now)
            state.next_write = turn + WRITE_SECONDS
            settings.write(self._db, self._name, state)
        sleep(max(0, min(turn - now - (BURST - 1) * WRITE_SECONDS, BACKOFF_SECONDS)))

    def observe(self, status: int, headers: Mapping[str, str], message: str) -> None:
        """Raises if the reply is a refusal by either limit."""
        is_spent = headers.get("x-ratelimit-remaining") == "0"
        says_so = is_spent or "retry-after" in headers or "rate limit" in message.lower()
        is_refused = status == 429 or (status == 403 and says_so)
        if not is_refused and not is_spent:
            return
        now = self._clock()
        with self._db.writing():
            state = self._state()
            if (pause := headers.get("retry-after", "")).isdecimal():
                wait = float(pause)
            elif is_spent and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
                wait = float(reset) - now
            else:
                came_straight_back = now < state.barred_until + state.backoff
                doubled = state.backoff * 2 if came_straight_back else 0
                wait = state.backoff = max(doubled, BACKOFF_SECONDS)
            state.barred_until = now + min(wait, LONGEST_WAIT_SECONDS)
            settings.write(self._db, self._name, state)
        if is_refused:
            raise RateLimited(state.barred_until)

    def _state(self) -> _State:
        return settings.read(self._db, self._name, _State, _State())
