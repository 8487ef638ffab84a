"""Small pieces that several tools' results share."""

from collections.abc import Collection, Iterable

from store.model.records import Authored, Issue, Record, Team, User
from store.model.refusals import unknown
from store.model.shape import Json, as_json
from store.tools.context import Tx

UNTRUSTED_NOTICE = "> Untrusted: written by {name}, who is outside this workspace.\n\n"
MERGE_STATE = ("seen", "had", "also", "filed")
"""What an import notes in a record's `source` for its next run. It means nothing to a reader."""
MOST_LISTED = 100
"""Of a list inside an answer, which has no pages of its own."""


def url(record: Record) -> str:
    return f"muster://local/{record.model.replace('_', '-')}/{record.id}"


def base(record: Authored) -> Json:
    """The stored fields, with a flag on what an outsider wrote."""
    view = as_json(record)
    if record.source:
        view["source"] = {k: v for k, v in record.source.items() if k not in MERGE_STATE}
    if record.is_untrusted:
        view["untrusted"] = True
    return view


def named(issue: Issue, key: str = "identifier") -> Json:
    """An issue within another answer. An outsider's title is flagged there too."""
    flag = {"untrusted": True} if issue.is_untrusted else {}
    return {key: issue.identifier, "title": issue.title, **flag}


def cut(view: Json, name: str, advice: str, total: int = 0, most: int = 0) -> None:
    """Shorten a list or text that is too long for an answer, and say so under `truncated`.

    `total` is its length, where only its start was read.
    """
    most = most or MOST_LISTED
    if (total := total or len(view.get(name) or ())) > most:
        view[name] = view[name][:most]
        view.setdefault("truncated", {})[name] = f"{most:,} of {total:,}; {advice}"


def marked_if_untrusted(tx: Tx, text: str) -> str:
    """An outsider's text says so itself, wherever it is later quoted."""
    if tx.actor.type != "external":
        return text
    return UNTRUSTED_NOTICE.format(name=tx.actor.label) + text


def user(found: User | None) -> Json | None:
    if found is None:
        return None
    view = {"id": found.id, "name": found.name, "displayName": found.display_name}
    return view | {"isLocal": found.is_local} | ({"email": found.email} if found.email else {})


def team(found: Team | None) -> Json | None:
    return {"id": found.id, "name": found.name, "key": found.key} if found else None


def only(view: Json, fields: Iterable[str], known: Collection[str], *always: str) -> Json:
    """The fields asked for. One that this record lacks is null, and a misspelt one is refused."""
    for field in fields:
        if field not in known:
            raise unknown("field", field, known, f"use any of {', '.join(sorted(known))}")
    return {field: view.get(field) for field in (*always, *fields)}
