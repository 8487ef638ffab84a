"""What the file readers share: naming people, labels and statuses once, and reading dates."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from functools import cache, lru_cache, partial
from typing import Any, cast

from msgspec import UNSET, UnsetType

from store.model import times
from store.model.records import Category
from store.providers.imports.incoming import (
    Comment,
    Incoming,
    Item,
    Label,
    Note,
    Person,
    Ref,
    Status,
)
from store.tools.tool import Opt

_CATEGORIES: dict[Category, str] = {
    "backlog": "backlog|triage|icebox|inbox|deferred|draft|later|someday|on hold|pinned|ideas?",
    "unstarted": "open|to ?do|new|ready|ready for dev(elopment)?|planned|unstarted|up next|blocked",
    "started": "(in )?(progress|review|qa|test(ing)?|development)|started|doing|wip|hooked"
    "|code review|ready (for|to) (review|qa|merge|deploy|release)|delivered",
    "completed": "done|closed|completed?|finished|fixed|resolved|shipped|released|deployed",
    "canceled": "cancell?ed|won'?t ?(do|fix)|not planned|rejected|abandoned|invalid",
    "duplicate": "duplicated?",
}


def category_named(status: str) -> Category | None:
    """The category that a status of this name usually has."""
    words = " ".join(re.findall(r"[a-z']+", status.lower().replace("’", "'")))
    return next((name for name, usual in _CATEGORIES.items() if re.fullmatch(usual, words)), None)


@lru_cache(maxsize=4096)
def tidy(name: str) -> str:
    """One spelling for names that look alike: composed accents, and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


@lru_cache(maxsize=256)
def status_name(text: str) -> str:
    """A usual status is itself however it was typed: `Todo.` is not a new one."""
    plain = tidy(unicodedata.normalize("NFKC", text)).rstrip(".")
    return plain if category_named(plain) else tidy(text)


class Reader:
    """Turns one file into incoming records. What issues name is set aside, and follows them."""

    def __init__(self) -> None:
        self._named: dict[tuple[type, Ref], Incoming] = {}
        self._notes: list[Note] = []
        # A file names the same few again and again, and a record gives one time for several things.
        self.person, self.status = cache(self._person), cache(self._status)
        self.label = cache(self._label)
        self._recent_time = lru_cache(maxsize=64)(partial(self._read, times.stamp))

    def __iter__(self) -> Iterator[Item]:
        for item in self.records():
            yield item
            if self._notes:
                yield from self._notes
                self._notes.clear()
        yield from self._notes
        yield from self._named.values()

    def records(self) -> Iterator[Item]:
        raise NotImplementedError

    def note(self, where: str, reason: str, skipped: str | None = None) -> None:
        self._notes.append(Note(where, reason, skipped))

    def named(self, kind: type[Incoming], name: str, /, **fields: Any) -> Ref:
        """The ref of a record that the file knows by name, as its first mention describes it."""
        name = tidy(name)
        ref = name.lower()
        if (kind, ref) not in self._named:
            fields.setdefault("name", name)
            self._named[kind, ref] = kind(ref=ref, **fields)
        return ref

    def described[K: Incoming](self, kind: type[K], ref: Ref) -> K:
        """A record already named, to add to."""
        return cast(K, self._named[kind, ref])

    def comments(
        self, issue: Ref, said: Iterable[tuple[str | None, Ref | None, str | None]]
    ) -> Iterator[Comment]:
        """From each one's time, author and text. Ids are no help: Beads renumbers its comments."""
        seen: dict[str, int] = {}
        for written, author, body in said:
            at = self.time(issue, written) or UNSET
            ref = f"{issue} {(at or '')[:19]} {author or ''}"
            seen[ref] = seen.get(ref, 0) + 1
            ref = f"{ref} {seen[ref]}"
            yield Comment(ref=ref, issue=issue, body=body or "", author=author, created_at=at)

    def _person(self, name: str | None) -> Ref | None:
        if not (name := name and name.strip()):
            return None
        if "@" in name[1:] and " " not in name:
            return self.named(Person, name, email=name, display_name=name.rpartition("@")[0])
        return self.named(Person, name)

    def _label(self, name: str, **fields: Any) -> Ref:
        return self.named(Label, name, **fields)

    def _status(self, name: str, category: Category) -> Ref:
        return self.named(Status, name, type=category)

    def time(self, where: str, text: str | None) -> Opt[str | None]:
        """UNSET if it cannot be read, so that a time from an earlier import stays."""
        stamp = self._recent_time(text) if text else None
        return self._unread(where, text) if stamp is UNSET else stamp

    def day(self, where: str, text: str | None) -> Opt[str | None]:
        """The day as written: its time and zone never move it."""
        day = self._read(date.isoformat, text) if text else None
        return self._unread(where, text) if day is UNSET else day

    def parse_time(self, text: str) -> datetime:
        return datetime.fromisoformat(text)

    def _read(self, write: Callable[[datetime], str], text: str) -> Opt[str | None]:
        try:
            written = write(self.parse_time(text))
        except ValueError, OverflowError:
            return UNSET
        # Go writes the year 1 for a time that was never set.
        return written if "0002" <= written < "9999" else None

    def _unread(self, where: str, text: str | None) -> UnsetType:
        self.note(f"{where}: {text!s:.40}", "a date could not be read, and was left out")
        return UNSET
