"""The owner's `muster mailbox` and `answer`, and the lead's `muster wake`."""

import shlex
import time
from typing import Any

import click

from app.cli import wording
from app.cli.history import events_of
from app.cli.kinds import given
from app.cli.options import KEY, TEXT, examples, with_session
from app.cli.printing import indented, line, paint, relative, sections, who
from app.cli.session import Session
from app.cli.wording import SHORT_ID
from store.model import limits
from store.model.ids import is_uuid
from store.model.refusals import Refusal, unknown
from store.model.shape import Json, encode
from store.model.workflow import DEFAULT_CHAT


@click.command(epilog=examples("muster mailbox", "muster mailbox LOCAL-7 --all"))
@click.argument("key", type=KEY, required=False)
@click.option("--all", "everything", is_flag=True, help="Settled asks too.")
@with_session
def mailbox(session: Session, key: str | None, everything: bool) -> None:
    """Show what the fleet is asking the owner."""
    asks = _asks(session, given(issue_id=key, status="all" if everything else None))
    for each in asks:
        if each["purpose"] == "verify" and each["status"] == "pending":
            events = events_of(session, each["issueId"], as_owner=True)
            reports = [event.get("body") for event in events if event.get("to") == "landed"]
            each |= {"report": reports[-1] if reports else None, "bundle": _bundle(session, each)}
    session.show({"questions": asks, "hasNextPage": False}, lambda _: sections(*map(_card, asks)))
    if not asks:
        session.note("Nothing is waiting for you.")


@click.command(
    epilog=examples(
        "muster answer LOCAL-7 yes",
        'muster answer 3f9c21aa no --text "Still fails on Safari"',
        "muster answer LOCAL-7 --dismiss",
    )
)
@click.argument("reference", metavar="ASK", type=KEY)
@click.argument("choice", required=False)
@click.option("-t", "--text", type=TEXT, help="Answer in words. That never verifies or approves.")
@click.option("--dismiss", is_flag=True, help="Leave it unanswered. A gate stays shut.")
@click.option("--bundle", metavar="ID", help="Refuse if this is no longer the issue's bundle.")
@with_session
def answer(
    session: Session,
    reference: str,
    choice: str | None,
    text: str | None,
    dismiss: bool,
    bundle: str | None,
) -> None:
    """Answer an ask, as the owner.

    ASK is its id, the start of that, or the key of an issue with one ask waiting. CHOICE is yes or
    no, or one of the ask's own options, such as approve.
    """
    if dismiss == (choice is not None or text is not None):
        raise click.UsageError("give CHOICE or --text, or else --dismiss")
    ask = _find(session, reference)
    if choice and text is not None and _pick(ask, choice) == _pick(ask, "yes"):
        raise click.UsageError("--text counts as no; answer yes, then add a `muster comment`")
    arguments: Json = {"requestId": ask["requestId"]}
    if dismiss:
        settled = session.edit("input_cancel", arguments, as_owner=True)
    else:
        in_words = {"kind": "text", "text": text}
        arguments["answer"] = _pick(ask, choice or "") if text is None else in_words
        if bundle:
            arguments["ifBundle"] = _bundle_id(session, ask, bundle)
        settled = session.edit("input_answer", arguments, as_owner=True)
    said = f"{ask['identifier']}: {wording.outcome(settled)}"
    session.show(settled, lambda _: wording.saved("Settled", said, settled))


def _asks(session: Session, wanted: Json) -> list[Json]:
    return list(session.read_all("input_list", wanted, "questions", as_owner=True))


def _bundle(session: Session, ask: Json) -> Json | None:
    wanted = {"issueId": ask["issueId"]}
    found: Json | None = session.read("get_evidence_bundle", wanted, as_owner=True)
    return found


def _bundle_id(session: Session, ask: Json, seen: str) -> str | None:
    """The mailbox prints only the start of the id, or `none`."""
    current = _bundle(session, ask)
    if current and current["id"].startswith(seen.lower()):
        return str(current["id"])
    return None if seen.lower() == "none" else seen


def _find(session: Session, reference: str) -> Json:
    wanted = reference.lower()
    pending = _asks(session, {})
    found = [each for each in pending if each["identifier"].lower() == wanted]
    found = found or [each for each in pending if len(wanted) > 3 and each["id"].startswith(wanted)]
    if not found and is_uuid(wanted):
        # The same answer again is no error, so that a script may retry.
        found = [each for each in _asks(session, {"status": "all"}) if each["id"] == wanted]
    if not found:
        raise unknown("waiting ask for", reference, hint="`muster mailbox` shows them")
    if len(found) > 1:
        choices = ", ".join(f"{each['id'][:SHORT_ID]} ({each['purpose']})" for each in found)
        raise Refusal(f"`{reference}` has several asks waiting; name one: {choices}")
    return found[0]


def _pick(ask: Json, choice: str) -> Json:
    wanted = choice.strip().lower().replace("-", "_")
    for word, option in zip(("yes", "no"), ask["options"], strict=False):
        if wanted in (word, word[0], option["optionId"], option["label"].lower()):
            return {"kind": "choice", "optionId": option["optionId"]}
    names = " or ".join(option["optionId"] for option in ask["options"])
    raise unknown("option", choice, hint=f"use yes, no, {names}; --text answers in words")


def _card(ask: Json) -> str:
    kind = f"{ask['gate']} gate" if ask.get("gate") else ask["purpose"]
    about = line(f"{ask['identifier']} {wording.title(ask.get('issue') or {})}")
    lines = [
        f"{paint(kind.capitalize(), 'accent')} {paint(about, 'strong')}",
        paint(line(f"from {who(ask['actor'])} {relative(ask['createdAt'])}"), "muted"),
    ]
    if said := ask.get("report") if ask["purpose"] == "verify" else ask["prompt"]:
        lines.append(indented(said))
    if ask["status"] != "pending":
        return "\n".join([*lines, paint(f"→ {line(wording.outcome(ask))}", "muted")])
    yes, no = (option["label"] for option in ask["options"][:2])
    command = f"muster answer {ask['id'][:SHORT_ID]}"
    seen = ""
    if ask["purpose"] == "verify":
        bundle = ask["bundle"]
        lines.append(wording.bundle_in_full(bundle) if bundle else paint("No evidence.", "warning"))
        seen = f" --bundle {bundle['id'][:SHORT_ID] if bundle else 'none'}"
    return "\n".join([*lines, f"{yes}: {command} yes{seen}", f"{no}: {command} no"])


chat_option = click.option("--chat", default=DEFAULT_CHAT, metavar="NAME", show_default=True)


@click.group(epilog=examples("muster --as lead wake wait --timeout 600"))
def wake() -> None:
    """Hear what the owner did.

    These are the lead's commands: give --as lead, or a lead's token.
    """


@wake.command(epilog=examples("muster --as lead wake wait --chat atlas-lead --timeout 600"))
@chat_option
@click.option("--timeout", type=click.FloatRange(min=0), metavar="SECONDS", help="Else no end.")
@click.option("--confirm", is_flag=True, help="Confirm each wake once it has been printed.")
@with_session
def wait(session: Session, chat: str, timeout: float | None, confirm: bool) -> None:
    """Wait until a chat has wakes, and print them.

    A wake that nobody confirms is offered again after five minutes.
    """
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        wait_ms = int(min(max(0, deadline - time.monotonic()) * 1000, limits.WAIT_MS))
        heard = session.call("wait_for_wake", {"chat": chat, "waitMs": wait_ms})
        if heard["wakes"] or wait_ms < limits.WAIT_MS:
            break
    ids = [each["wakeId"] for each in heard["wakes"]]
    session.show(heard, lambda _: sections(*map(_news, heard["wakes"])))
    if confirm:
        _confirm(session, chat, ids)
    elif ids:
        command = shlex.join(["muster", "--as", "lead", "wake", "confirm", "--chat", chat, *ids])
        session.note(f"When handled: {command}")
    if not ids:
        session.note("No wakes.")


@wake.command("confirm", epilog=examples("muster --as lead wake confirm WAKE_ID"))
@click.argument("ids", metavar="WAKE_ID...", nargs=-1, required=True)
@chat_option
@with_session
def confirm_wakes(session: Session, ids: tuple[str, ...], chat: str) -> None:
    """Say that wakes were handled, so that they are not offered again."""
    result = {"wakes": _confirm(session, chat, list(ids))}
    session.show(result, lambda _: wording.saved("Confirmed", ", ".join(ids), result))


@wake.command(epilog=examples("muster --as lead wake route atlas atlas-lead"))
@click.argument("project")
@click.argument("chat", required=False)
@with_session
def route(session: Session, **options: Any) -> None:
    """Show or set the chat that hears of a project."""
    routed = session.call("save_lead_chat", given(**options))
    session.show(routed, lambda _: line(f"Wakes of {routed['project']} go to {routed['chat']}"))


def _confirm(session: Session, chat: str, ids: list[str]) -> list[Json]:
    return [session.call("confirm_wake", {"wakeId": each, "chat": chat}) for each in ids]


def _news(wake: Json) -> str:
    title = wording.title(wake | {"untrusted": wake.get("untrustedTitle")})
    about = f"{wake.get('identifier') or ''} {title}".strip()
    if wake["source"] == "linear":
        about = f"In Linear: {wake.get('project') or 'no project'}"
    heading = paint(line(about or wake["source"]), "strong")
    lines = [f"{heading} {paint(relative(wake['at']), 'muted')}"]
    for event in wake["events"]:
        if wake["source"] == "linear":
            lines.append(_linear_news(event))
            continue
        change = " → ".join(str(event[end]) for end in ("from", "to") if event.get(end))
        said = " ".join(filter(None, [change, event.get("body")]))
        lines.append(indented(f"{event['type']}: {said}" if said else encode(event)))
    return "\n".join(lines)


def _linear_news(event: Json) -> str:
    about = " ".join(event[name] for name in ("identifier", "title") if name in event)
    change = " → ".join(event[end] for end in ("from", "to") if end in event)
    heading = line(f"{event['type']} by {event['actor']}" + (f" on {about}" if about else ""))
    details = filter(None, [change, event.get("body"), event.get("url")])
    return "\n".join([indented(heading), *(indented(each, 4) for each in details)])
