"""Pairing: a code short enough to type, traded once for a token."""

import os

import msgspec

from store.db import settings
from store.db.database import Database
from store.journal.tracker import Tracker
from store.model import times
from store.model.refusals import Unauthenticated, Unavailable
from store.model.shape import encode
from store.service import tokens
from store.service.tokens import Grant

MINUTES_VALID = 10
MISSES_A_MINUTE = 10
"""Counted in the store, so that more services or addresses buy no more guesses."""

_MISSES = "pairing_misses"
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_AS_MEANT = str.maketrans("OIL", "011", "- ")


class TooManyGuesses(Unavailable):
    default_reason = "rate_limited"
    http_status = 429


def offer(db: Database, grant: Grant, now: str) -> tuple[str, str]:
    """A new code, and when it expires."""
    code = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in os.urandom(8))
    expires_at = times.shifted(now, minutes=MINUTES_VALID)
    db.execute("DELETE FROM pairing_codes WHERE expires_at <= ?", (now,))
    db.execute(
        "INSERT INTO pairing_codes (hash, expires_at, data) VALUES (?, ?, ?)",
        (tokens.digest(code), expires_at, encode(grant)),
    )
    return f"{code[:4]}-{code[4:]}", expires_at


def withdraw_all(db: Database) -> None:
    db.execute("DELETE FROM pairing_codes")


def redeem(tracker: Tracker, code: str, name: str) -> str:
    """The secret of a new token. It is called `name` unless the owner named it first."""
    db, now = tracker.db, times.now(tracker.clock)
    hashed = tokens.digest(code.strip().upper().translate(_AS_MEANT))
    with db.reading():
        _recent_misses(db, now)  # A flood is turned away without the write lock.
    with db.writing():
        misses = _recent_misses(db, now)
        query = "SELECT data FROM pairing_codes WHERE hash = ? AND expires_at > ?"
        if data := db.value(query, (hashed, now)):
            db.execute("DELETE FROM pairing_codes WHERE hash = ?", (hashed,))
            grant = msgspec.json.decode(data, type=Grant)
            grant.name = grant.name or tokens.checked_name(name, grant.role)
            return tokens.issue(db, grant, now)[1]
        settings.write(db, _MISSES, [*misses, now])
    raise Unauthenticated(
        f"that code is wrong, used, or more than {MINUTES_VALID} minutes old; "
        "the owner gets another with `muster pair`"
    )


def _recent_misses(db: Database, now: str) -> list[str]:
    since = times.shifted(now, minutes=-1)
    misses = [at for at in settings.read(db, _MISSES, list[str], []) if at > since]
    if len(misses) >= MISSES_A_MINUTE:
        raise TooManyGuesses("too many wrong pairing codes have been tried; wait a minute")
    return misses
