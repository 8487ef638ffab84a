"""How issues and their proof read on the command line, wherever they come up."""

from app.cli.printing import Tone, Toned, indented, line, paint, relative, who
from store.model.records import CLOSED, PRIORITY_LABELS
from store.model.shape import Json

SHORT_ID = 8
"""As much of an id as a person needs to type."""

_PRIORITY_TONES: dict[int, Tone] = {1: "bad", 2: "warning"}

_COMMAND_OF = {
    "create_issue_label adds": "`muster label create NAME` adds",
    "save_project creates": "`muster project create NAME` creates",
    "search_issues finds": "`muster search` finds",
    "evidence_push and save_evidence_bundle": "`muster evidence push` and `muster bundle set`",
    "call save_evidence_bundle again without `runId`": "run `muster bundle set` without --run",
    "call post_bundle_check": "run `muster bundle check`",
    "with post_issue_ask": "with `muster ask`",
    "evidence_push makes": "`muster evidence push` makes",
    "evidence_list shows": "`muster evidence list` shows",
    "list_cycles shows": "`muster cycle list` shows",
    "claim_next_issue finds": "`muster claim` finds",
    "save_lease renews": "`muster claim KEY --renew` renews",
    "save_lease takes": "`muster claim KEY --renew` takes",
    "save_lease with `release`": "`muster claim KEY --release`",
    "end your own with save_run": "end your own with `muster run finish`",
    "your own with save_run": "your own with `muster run start`",
    "another with save_run": "another with `muster run start`",
    "it can still be canceled": "`muster run finish RUN --status canceled` still ends it",
    "post_issue_event with stage=landed": "`muster report KEY result --stage landed`",
    "reopen it with save_issue": "reopen it with `muster edit KEY --state Todo`",
}


def with_commands(advice: str) -> str:
    """The rules advise calling tools. At a terminal, the commands for them are nearer to hand."""
    for tool, command in _COMMAND_OF.items():
        advice = advice.replace(tool, command)
    return advice


def title(issue: Json) -> str:
    return "[untrusted] " * bool(issue.get("untrusted")) + str(issue.get("title") or "")


def headline(issue: Json) -> str:
    return line(f"{issue['identifier']} {title(issue)}")


def saved(verb: str, what: str, result: Json) -> str:
    """An edit that has only been queued never reads as one that the store holds."""
    if result.get("queued"):
        return f"{paint('Queued', 'warning')} {line(what)} (not sent yet; `muster sync` sends it)"
    return f"{paint(verb, 'good')} {line(what)}"


def priority(issue: Json) -> Toned:
    number = issue.get("priority") or 0
    return Toned(PRIORITY_LABELS[number] if number else "", _PRIORITY_TONES.get(number))


def state(issue: Json) -> Toned:
    category = issue.get("statusType")
    tone: Tone | None = (
        "muted" if category in CLOSED else "accent" if category == "started" else None
    )
    return Toned(issue.get("state") or "", tone)


def byline(actor: Json, at: str) -> str:
    return f"{paint(line(who(actor)), 'strong')} {paint(relative(at), 'muted')}"


def bundle_in_brief(bundle: Json) -> Toned:
    made = f"by {who(bundle['actor'])} {relative(bundle['at'])}"
    if not bundle["references"]:
        return Toned(f"none: finished as a chore {made}", "muted")
    if check := bundle.get("checked"):
        return Toned(f"{made}, checked by {who(check['actor'])}", "good")
    return Toned(f"{made}, not checked yet", "warning")


def bundle_in_full(bundle: Json) -> str:
    parts = [f"{each['type']}  {each['sha256'][:12]}" for each in bundle["references"]]
    parts += [f"gap  {line(gap)}" for gap in bundle["gaps"]]
    heading = f"Bundle {bundle['id']}\n  {paint(*bundle_in_brief(bundle))}"
    return "\n".join([heading, *map(indented, parts)])


def outcome(ask: Json) -> str:
    """What became of an ask, in the owner's words."""
    answer = ask.get("answer") or {}
    labels = {option["optionId"]: option["label"] for option in ask["options"]}
    if ask["status"] == "cancelled":
        return f"Withdrawn: {ask.get('reason')}"
    return str(answer.get("text") or labels.get(answer.get("optionId"), "Not answered yet"))
