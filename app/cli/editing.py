"""`muster new`, `edit` and `comment`."""

from typing import Any

from app.cli.everyday import IDEMPOTENCY_KEY, Argument, Misuse, Option, command
from app.cli.kinds import KEY, PRIORITY, TEXT, given
from app.cli.session import Session
from app.cli.wording import headline, saved
from app.days import due_day
from store.model import times
from store.model.shape import Json

CLEARABLE = ("project", "milestone", "cycle", "assignee", "parentId", "dueDate", "estimate")

FIELDS = (
    Option("-d --description", "Markdown, or - to read it from stdin.", TEXT),
    Option("-p --priority", "Or 1 to 4, and 0 for none.", PRIORITY),
    Option("-s --state --status", "A status, such as Todo.", metavar="NAME"),
    Option("-l --label", "Add one.", metavar="NAME", multiple=True, to="add_labels"),
    Option("-a --assignee", "A user, or `me`.", metavar="NAME"),
    Option("--project", metavar="NAME"),
    Option("--milestone", metavar="NAME"),
    Option("--cycle", "current, next or a number.", metavar="CYCLE"),
    Option("--team", metavar="KEY"),
    Option("--parent", kind=KEY, to="parent_id"),
    Option("--due", "2026-03-01, tomorrow, fri or 3d.", metavar="DATE", to="due_date"),
    Option("--estimate", metavar="POINTS"),
    Option("--blocks", kind=KEY, multiple=True),
    Option("--blocked-by", kind=KEY, multiple=True),
    Option("--related-to", kind=KEY, multiple=True),
    Option("--link", metavar="URL", multiple=True, to="links"),
    IDEMPOTENCY_KEY,
)
"""The options of both `new` and `edit`. Each is named as the argument of `save_issue`."""


@command(
    "new",
    Argument("title"),
    *FIELDS,
    examples=(
        'muster new "Retry on timeout" -p high -l bug',
        'git log -1 --format=%b | muster new "Follow up" -d -',
    ),
)
def new(session: Session, **fields: Any) -> None:
    """File an issue."""
    arguments = _arguments(fields)
    if "addLabels" in arguments:
        arguments["labels"] = arguments.pop("addLabels")
    issue = session.edit("save_issue", arguments)
    session.show(issue, lambda _: saved("Created", headline(issue), issue))
    _say_who_me_is(session, arguments)


@command(
    "edit",
    Argument("id", KEY, "KEY"),
    Option("-t --title"),
    *FIELDS,
    Option("--append", "Add a paragraph to the description.", TEXT),
    Option("--duplicate-of", kind=KEY),
    Option("--remove-label", metavar="NAME", multiple=True, to="remove_labels"),
    Option("--remove-blocks", kind=KEY, multiple=True),
    Option("--remove-blocked-by", kind=KEY, multiple=True),
    Option("--remove-related-to", kind=KEY, multiple=True),
    Option("--bundle", "With --state: the bundle that you saw.", metavar="ID", to="if_bundle"),
    examples=(
        'muster edit LOCAL-7 --title "Retry twice" --priority urgent',
        "muster edit LOCAL-7 --assignee none --remove-label bug",
    ),
)
def edit(session: Session, append: str | None, **fields: Any) -> None:
    """Change an issue.

    Only what you name changes. `none` clears an assignee, a date, a parent and the like.
    """
    arguments = _arguments(fields)
    if append is not None:
        arguments["patch"] = [{"op": "append", "text": f"\n\n{append}"}]
    if not arguments.keys() - {"id", "idempotencyKey"}:
        raise Misuse("name something to change, such as --title or --priority")
    issue = session.edit("save_issue", arguments)
    session.show(issue, lambda _: saved("Updated", headline(issue), issue))
    _say_who_me_is(session, arguments)


@command(
    "comment",
    Argument("key", KEY),
    Argument("text", TEXT),
    Option("--reply-to", "The comment to answer.", metavar="ID", to="parent_id"),
    IDEMPOTENCY_KEY,
    examples=(
        'muster comment LOCAL-7 "Only fails behind the proxy"',
        "muster comment LOCAL-7 - < notes.md",
    ),
)
def comment(session: Session, key: str, text: str, **options: Any) -> None:
    """Comment on an issue.

    TEXT is Markdown, or - to read it from stdin.
    """
    posted = session.edit("save_comment", given(issue_id=key, body=text, **options))
    about = headline(posted["issue"]) if "issue" in posted else key  # It may be `NEW-1`.
    session.show(posted, lambda _: saved("Commented on", about, posted))


def _say_who_me_is(session: Session, arguments: Json) -> None:
    if arguments.get("assignee") == "me" and not session.service:
        actor = session.caller.actor
        if actor.is_unnamed:
            session.note(f"`me` is {actor.label}, an unnamed worker; the owner adds --as owner")


def _arguments(fields: Json) -> Json:
    arguments = given(**fields)
    for name in (*CLEARABLE, "duplicateOf"):
        if arguments.get(name, "kept").lower() in ("none", ""):
            arguments[name] = None
    if arguments.get("dueDate"):
        arguments["dueDate"] = due_day(arguments["dueDate"], times.now())
    if arguments.get("estimate"):
        arguments["estimate"] = _points(arguments["estimate"])
    if "links" in arguments:
        arguments["links"] = [{"url": url, "title": url} for url in arguments["links"]]
    return arguments


def _points(text: str) -> float:
    if len(text) > 12 or not text.replace(".", "", 1).isdecimal():
        raise Misuse(f"Invalid value for --estimate: {text!r} is not a number of points")
    return float(text)
