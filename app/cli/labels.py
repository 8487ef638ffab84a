"""`muster label`."""

from typing import Any

import click

from app.cli.kinds import given
from app.cli.options import examples, with_session
from app.cli.printing import Toned, table
from app.cli.session import Session
from app.cli.wording import saved


@click.group(epilog=examples("muster label create bug", "muster label list"))
def label() -> None:
    """List, create and rename labels."""


@label.command("list", epilog=examples("muster label list"))
@with_session
def list_labels(session: Session) -> None:
    """List labels."""
    labels = list(session.read_all("list_issue_labels", {"includeGroups": True}, "labels"))
    labels.sort(key=lambda each: each["name"].lower())
    names = {each["id"]: each["name"] for each in labels}
    rows = [
        [
            each["name"],
            names.get(each.get("parentId")),
            Toned(each.get("description") or "", "muted"),
        ]
        for each in labels
    ]
    session.show({"labels": labels}, lambda _: table(["Name", "Group", "About"], rows, "About"))
    if not labels:
        session.note("No labels yet; `muster label create NAME` makes one.")


@label.command(
    epilog=examples('muster label create bug -d "Something is broken" --color "#d73a4a"')
)
@click.argument("name")
@click.option("-d", "--description")
@click.option("--color", metavar="#RRGGBB")
@click.option("--group", "parent", metavar="NAME", help="The group to put it in.")
@click.option("--is-group", is_flag=True, default=None, help="An issue takes one label of a group.")
@with_session
def create(session: Session, **fields: Any) -> None:
    """Create a label. None is ever made just by using it."""
    made = session.edit("save_issue_label", given(**fields))
    session.show(made, lambda _: saved("Created", f"label {made['name']}", made))


@label.command(epilog=examples("muster label rename bug defect"))
@click.argument("old")
@click.argument("new")
@with_session
def rename(session: Session, old: str, new: str) -> None:
    """Rename a label, on every issue that carries it."""
    made = session.edit("save_issue_label", {"id": old, "name": new})
    session.show(made, lambda _: saved("Renamed", f"label {old} to {made['name']}", made))
