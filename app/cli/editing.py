"""`muster new`, `edit` and `comment`."""

from collections.abc import Callable
from typing import Any

import click

from app.cli.options import KEY, PRIORITY, TEXT, given, idempotency_key, in_repo
from app.cli.session import Session, examples, with_session
from app.cli.wording import headline, saved
from app.days import due_day
from store.model import times
from store.model.shape import Json

CLEARABLE = ("project", "milestone", "cycle", "assignee", "parentId", "dueDate", "estimate")


def issue_fields(command: Callable[..., None]) -> Callable[..., None]:
    """The options of both `new` and `edit`. Each is named as the argument of `save_issue`."""
    several: dict[str, Any] = {"multiple": True, "type": KEY}
    options = [
        click.option(
            "-d", "--description", type=TEXT, help="Markdown, or - to read it from stdin."
        ),
        click.option("-p", "--priority", type=PRIORITY, help="Or 1 to 4, and 0 for none."),
        click.option("-s", "--state", "--status", metavar="NAME", help="A status, such as Todo."),
        click.option("-l", "--label", "add_labels", multiple=True, metavar="NAME", help="Add one."),
        click.option("-a", "--assignee", metavar="NAME", help="A user, or `me`."),
        click.option("--project", metavar="NAME"),
        click.option("--milestone", metavar="NAME"),
        click.option("--cycle", metavar="CYCLE", help="current, next or a number."),
        click.option("--team", metavar="KEY"),
        click.option("--parent", "parent_id", type=KEY),
        click.option("--due", "due_date", metavar="DATE", help="2026-03-01, tomorrow, fri or 3d."),
        click.option("--estimate", metavar="POINTS"),
        click.option("--blocks", **several),
        click.option("--blocked-by", **several),
        click.option("--related-to", **several),
        click.option("--link", "links", multiple=True, metavar="URL"),
        idempotency_key,
        in_repo,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command(
    epilog=examples(
        'muster new "Retry on timeout" -p high -l bug',
        'git log -1 --format=%b | muster new "Follow up" -d -',
    )
)
@click.argument("title")
@issue_fields
@with_session
def new(session: Session, **fields: Any) -> None:
    """File an issue."""
    arguments = _arguments(fields)
    if "addLabels" in arguments:
        arguments["labels"] = arguments.pop("addLabels")
    issue = session.edit("save_issue", arguments)
    session.show(issue, lambda _: saved("Created", headline(issue), issue))
    _say_who_me_is(session, arguments)


@click.command(
    epilog=examples(
        'muster edit LOCAL-7 --title "Retry twice" --priority urgent',
        "muster edit LOCAL-7 --assignee none --remove-label bug",
    )
)
@click.argument("id", metavar="KEY", type=KEY)
@click.option("-t", "--title")
@issue_fields
@click.option("--append", type=TEXT, help="Add a paragraph to the description.")
@click.option("--duplicate-of", type=KEY)
@click.option("--remove-label", "remove_labels", multiple=True, metavar="NAME")
@click.option("--remove-blocks", multiple=True, type=KEY)
@click.option("--remove-blocked-by", multiple=True, type=KEY)
@click.option("--remove-related-to", multiple=True, type=KEY)
@click.option("--bundle", "if_bundle", metavar="ID", help="With --state: the bundle that you saw.")
@with_session
def edit(session: Session, append: str | None, **fields: Any) -> None:
    """Change an issue.

    Only what you name changes. `none` clears a field.
    """
    arguments = _arguments(fields)
    if append is not None:
        arguments["patch"] = [{"op": "append", "text": f"\n\n{append}"}]
    if not arguments.keys() - {"id", "idempotencyKey"}:
        raise click.UsageError("name something to change, such as --title or --priority")
    issue = session.edit("save_issue", arguments)
    session.show(issue, lambda _: saved("Updated", headline(issue), issue))
    _say_who_me_is(session, arguments)


@click.command(
    epilog=examples(
        'muster comment LOCAL-7 "Only fails behind the proxy"',
        "muster comment LOCAL-7 - < notes.md",
    )
)
@click.argument("key", type=KEY)
@click.argument("text", type=TEXT)
@click.option("--reply-to", "parent_id", metavar="ID", help="The comment to answer.")
@idempotency_key
@in_repo
@with_session
def comment(session: Session, key: str, text: str, **options: Any) -> None:
    """Comment on an issue.

    TEXT is Markdown, or - to read it from stdin.
    """
    posted = session.edit("save_comment", given(issue_id=key, body=text, **options))
    session.show(posted, lambda _: saved("Commented on", key, posted))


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
        raise click.BadParameter(f"{text!r} is not a number of points", param_hint="--estimate")
    return float(text)
