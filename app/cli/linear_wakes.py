"""The commands under `muster linear` that choose who is woken, and show who was."""

from typing import Any, get_args

import click

from app.cli.kinds import given
from app.cli.options import examples, with_session
from app.cli.printing import Toned, facts, paint, relative, sections, table
from app.cli.session import Session
from store.model.shape import Json
from store.providers.linear.activity import Kind


@click.command(
    epilog=examples(
        "muster linear wake --owner ada@example.com",
        "muster linear wake --actors owner,human --types comment,mention",
    )
)
@click.option("--owner", "owners", metavar="LIST", help="The owner's addresses or UUIDs in Linear.")
@click.option("--actors", metavar="LIST", help="Who may wake: owner, human, users' UUIDs.")
@click.option("--types", metavar="LIST", help=f"What wakes: {', '.join(get_args(Kind))}.")
@click.option("--chat", metavar="NAME", help="The chat for activity outside any project.")
@with_session
def wake(session: Session, owners: str | None, chat: str | None, **lists: str | None) -> None:
    """Show or set which of Linear's activity wakes a lead."""
    changes: Json = {name: _split(text) for name, text in lists.items() if text is not None}
    if owners is not None:
        changes["ownerEmails"] = [each for each in _split(owners) if "@" in each]
        changes["ownerIds"] = [each for each in _split(owners) if "@" not in each]
    changes |= given(default_chat=chat)
    session.show(_call(session, "set" if changes else "get", **changes), _overview)


@click.command(epilog=examples("muster linear follow on"))
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False))
@with_session
def follow(session: Session, switch: str) -> None:
    """Let Linear wake leads. Off also drops the wakes that no chat has taken."""
    session.show(_call(session, "set", following=switch == "on"), _overview)


@click.command(epilog=examples("muster linear route Atlas atlas-lead"))
@click.argument("project")
@click.argument("chat")
@with_session
def route(session: Session, project: str, chat: str) -> None:
    """Send a project's wakes to a chat. The chat global-default removes the route.

    PROJECT is its name or UUID in Linear.
    """
    session.show(_call(session, "route", project=project, chat=chat), _overview)


@click.command(epilog=examples("muster linear deliveries --limit 100"))
@click.option("--limit", type=click.IntRange(1, 250), default=20, show_default=True)
@click.option("--cursor", help="Go on from an earlier page.")
@with_session
def deliveries(session: Session, **options: Any) -> None:
    """List webhooks, newest first, with whom each woke or why it did not."""
    session.show(_call(session, "deliveries", **given(**options)), _deliveries)


def _call(session: Session, action: str, **arguments: Any) -> Any:
    """Whoever is at the terminal, unless a name or a service's token says otherwise."""
    as_owner = not (session.named or session.service)
    return session.call("linear_wake", {"action": action, **arguments}, as_owner=as_owner)


def _split(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _overview(found: Json) -> str:
    me, labels = found["account"], {each["chat"]: each["label"] for each in found["chats"]}
    details = [
        ("Following", Toned("on", "good") if found["following"] else "off"),
        ("Account", me and f"{me['name']} in {me['workspace']}"),
        ("Webhook", found["webhook"]["url"] or Toned("not set", "warning")),
        ("Owner", ", ".join(found["ownerEmails"] + found["ownerIds"])),
        ("Actors", ", ".join(found["actors"]) or "none"),
        ("Types", ", ".join(found["types"]) or "none"),
        ("No project", labels[found["defaultChat"]]),
        ("Pending", found["pending"] and f"{found['pending']:,}"),
    ]
    rows = [[each["projectId"], each["project"], each["label"]] for each in found["routes"]]
    return sections(
        facts(details),
        table(["Project", "Name", "Chat"], rows) if rows else None,
        "\n".join(paint(f"Note: {each}", "warning") for each in found["warnings"]),
    )


def _deliveries(page: Json) -> str:
    rows = [
        [
            relative(each["at"]),
            each.get("kind") or f"{each['type']} {each['action']}".lower(),
            each.get("identifier") or each.get("project"),
            (each["actor"] or {}).get("name"),
            _fate(each),
        ]
        for each in page["deliveries"]
    ]
    return sections(
        table(["When", "Event", "About", "Actor", "Outcome"], rows, "Outcome") if rows else "None.",
        paint(f"More: --cursor {page['cursor']}", "muted") if page["hasNextPage"] else None,
    )


def _fate(delivery: Json) -> Toned:
    if "state" not in delivery:
        return Toned(delivery["decision"].replace("_", " "), "muted")
    notes = [delivery.get("resolution", "").replace("_", " ")]
    notes += {
        f"mark {s}" if s != "read" else "marked read" for s in delivery["notifications"].values()
    }
    text = ", ".join(filter(None, [f"{delivery['state']}: {delivery['chat']}", *notes]))
    return Toned(text, "good" if delivery["state"] == "received" else "warning")
