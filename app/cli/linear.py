"""`muster linear`: connect, copy a project, and keep the copy current."""

import os
from urllib.parse import urlsplit

import click

from app.cli.importing import summary
from app.cli.linear_wakes import deliveries, follow, route, wake
from app.cli.options import examples, with_session
from app.cli.printing import (
    Toned,
    counted,
    facts,
    has_keyboard,
    line,
    paint,
    relative,
    sections,
    table,
)
from app.cli.progress import showing_progress
from app.cli.session import Session
from store.db import settings
from store.journal.tracker import Tracker
from store.model.ids import is_uuid
from store.model.refusals import BadInput, Refusal, Unknown
from store.model.shape import Json, as_json
from store.providers.linear import account, mirrors, scratch, webhooks
from store.tools.tool import DIRECTORS, WRITERS
lazy from store.providers.linear import cutover_plan, importing
lazy from store.providers.linear.client import Linear
lazy from store.providers.linear.projects import every, named

REPORTS_SHOWN = 5
NO_CUTOVER_HERE = (
    "This home's own store holds records, and a cutover never merges two stores. If you mean to "
    "cut over, set MUSTER_HOME to a new folder, and connect and import there."
)


@click.group(
    commands=[wake, follow, route, deliveries],
    epilog=examples(
        "muster linear connect", "muster linear import --project Atlas --scratch atlas"
    ),
)
def linear() -> None:
    """Copy a Linear project, mirror it, and hear of its activity."""


@linear.command(epilog=examples("muster linear connect"))
@with_session
def connect(session: Session) -> None:
    """Connect a Linear account.

    It takes LINEAR_API_KEY if that is set, and stores no key. Otherwise it asks for one and keeps
    it in the system keyring.
    """
    db = live_store(session).db
    session.owner()
    typed = not os.environ.get(account.KEY_VARIABLE, "").strip()
    key = _secret("Linear API key") if typed else account.key_for(None)
    with Linear(db, key) as client:
        found = client.identify()
    found.in_keyring = typed
    account.remember(db, found, key)
    place = "the system keyring" if typed else account.KEY_VARIABLE
    said = f"Connected to {found.workspace} as {found.name}. The key is in {place}."
    session.show(_without_key(found), lambda _: line(said))


@linear.command(epilog=examples("muster linear disconnect"))
@with_session
def disconnect(session: Session) -> None:
    """Forget the account, and take its key out of the keyring."""
    db = live_store(session).db
    session.owner()
    gone = account.forget(db)
    said = f"Disconnected from {gone.workspace}." if gone else "No account was connected."
    session.show({"disconnected": gone and _without_key(gone)}, lambda _: line(said))


@linear.command(epilog=examples("muster linear projects"))
@with_session
def projects(session: Session) -> None:
    """List Linear's projects, with their UUIDs."""
    live = live_store(session)
    session.local_caller("read Linear", WRITERS)
    found = every(live)
    rows = [[each["id"], each["name"], ", ".join(each["teams"]), each["status"]] for each in found]
    listed = table(["UUID", "Name", "Teams", "Status"], rows, "Name") if rows else "No projects."
    session.show({"projects": found}, lambda _: listed)


@linear.command("import", epilog=examples("muster linear import --project Atlas --scratch atlas"))
@click.option("--project", required=True, metavar="NAME", help="Its name or UUID in Linear.")
@click.option("--scratch", "name", required=True, metavar="NAME", help="The store to copy it into.")
@with_session
def import_project(session: Session, project: str, name: str) -> None:
    """Copy a project into a read-only scratch store. Run it again to catch up."""
    live = live_store(session)
    session.local_caller("import", WRITERS)
    project_id = _project_id(live, project.strip())
    with showing_progress(session) as progress:
        result = importing.import_project(live, session.home.folder, project_id, name, progress)
    session.show(result, _imported)
    with live.db.reading():
        if cutover_plan.records_in(live.db):
            session.note(f"\n{NO_CUTOVER_HERE}")


@linear.command(epilog=examples("muster linear webhook https://muster.example.com"))
@click.argument("url")
@with_session
def webhook(session: Session, url: str) -> None:
    """Save the address that Linear's webhook calls, and its signing secret.

    It asks for the secret unless MUSTER_LINEAR_WEBHOOK_SECRET is set.
    """
    db = live_store(session).db
    session.owner()
    try:
        parts = urlsplit(url.strip())
        host = parts.hostname if parts.scheme in ("http", "https") else None
    except ValueError:
        host = None
    if not host:
        raise BadInput(f"{url[:100]!r} is not an address; give one like https://muster.example.com")
    url = parts.geturl().rstrip("/").removesuffix(webhooks.PATH) + webhooks.PATH
    typed = not os.environ.get(webhooks.SECRET_VARIABLE, "").strip()
    endpoint = webhooks.Endpoint(url, _secret("Signing secret") if typed else None)
    with db.writing():
        settings.write(db, webhooks.SETTING, endpoint)
    said = f"Linear's webhook should call {url}\nServe it with: muster serve --allow-host {host}"
    session.show({"url": url, "hasSecret": True}, lambda _: paint(said, None))


@linear.command(epilog=examples("muster linear mirror enable --scratch atlas"))
@click.argument("action", type=click.Choice(["enable", "disable", "status"]), default="status")
@click.option("--scratch", "name", metavar="NAME", help="Needed if there are several.")
@click.option("--project", metavar="UUID", help="Refuse unless it is a copy of this project.")
@with_session
def mirror(session: Session, action: str, name: str | None, project: str | None) -> None:
    """Keep a scratch store current from Linear's webhooks."""
    live, folder = live_store(session), session.home.folder
    name = name or only_scratch(session)
    if action == "status":
        session.show(mirrors.status(live, folder, name), _mirror)
        return
    if session.named:
        session.local_caller("change a mirror", DIRECTORS)
    else:
        session.owner()
    if action == "enable":
        session.show(mirrors.enable(live, folder, name, project), _mirror)
    else:
        session.show(mirrors.disable(live, folder, name), _mirror)


def live_store(session: Session) -> Tracker:
    if session.scratch:
        raise BadInput("this works on the live store; put --scratch after the command instead")
    if session.service:
        raise Refusal(
            "this works on the store itself, and here is a client of a service; run it on the "
            "service's machine, without MUSTER_URL"
        )
    return session.tracker


def only_scratch(session: Session) -> str:
    names = scratch.names(session.home.folder)
    if len(names) != 1:
        advice = f"one of {', '.join(names)}" if names else "`muster linear import` makes one"
        raise Refusal(f"name a scratch store with --scratch: {advice}")
    return names[0]


def _project_id(live: Tracker, typed: str) -> str:
    """What is no project's name, such as a slug, is left for Linear to find."""
    try:
        return typed if is_uuid(typed) else named(live, typed)["id"]
    except Unknown:
        return typed


def _secret(prompt: str) -> str:
    """Never from the command line, which others on the machine can read."""
    if has_keyboard():
        return str(click.prompt(prompt, hide_input=True, err=True)).strip()
    raise BadInput(f"run this in a terminal, to be asked for the {prompt.lower()}")


def _without_key(found: account.Account) -> Json:
    return {name: value for name, value in as_json(found).items() if name != "key"}


def _imported(result: Json) -> str:
    name, project = result["scratch"], result["project"]["name"]
    is_new = any(each["created"] or each["updated"] for each in result["records"].values())
    headline = f"Copied {project} into {name}." if is_new else f"Nothing new in {project}."
    details = [
        ("Files", result["uploads"]["copied"] and f"{result['uploads']['copied']:,} in evidence"),
        ("Cost", f"{counted(result['requests'], 'request')}, {result['complexity']:,} points"),
        ("Check", ", ".join(result["sample"])),
        ("Open it", f"muster --scratch {name}"),
    ]
    unnamed = (
        "No owner is named, so your own work in Linear is not marked as the owner's. To have it "
        "so, run `muster linear wake --owner EMAIL`, then import into a new scratch name."
    )
    return sections(
        paint(line(headline), "strong"),
        summary(result),
        facts(details),
        None if result["ownerNamed"] else paint(unnamed, "warning"),
    )


def _mirror(found: Json) -> str:
    state = "cut over" if found.get("cutOver") else "enabled" if found["enabled"] else "disabled"
    again = f"muster linear import --project {found['projectId']} --scratch {found['scratch']}"
    problems = found["problems"] and f"{found['problems']:,}; mend them with `{again}`"
    no_secret = found["enabled"] and not found["hasSecret"]
    events = (
        f"{found['applied']:,} applied, {found['ignored']:,} ignored, {found['behind']:,} to go"
    )
    rows = [
        [relative(each["at"]), each["event"], each["outcome"], each.get("detail")]
        for each in found["reports"][::-1][:REPORTS_SHOWN]
    ]
    details = [
        ("Scratch", found["scratch"]),
        ("Project", f"{found['project']} ({found['team']}, {found['workspace']})"),
        ("Mirror", Toned(state, "good" if found["enabled"] else None)),
        ("Imported", relative(found["importedAt"])),
        ("Events", events),
        ("Problems", Toned(problems or "", "bad")),
        ("Waiting", Toned(found["waitingFor"] or "", "warning")),
        ("Webhook", Toned("not set; run `muster linear webhook URL`" * no_secret, "warning")),
    ]
    reports = table(["When", "Event", "Outcome", "Why"], rows, "Why") if rows else None
    return sections(facts(details), reports)
