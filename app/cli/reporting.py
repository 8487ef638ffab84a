"""A worker's own commands: `muster claim`, `report` and `ask`."""

from typing import Any, get_args

import click

from app.cli import wording
from app.cli.kinds import given
from app.cli.options import KEY, TEXT, examples, idempotency_key, with_session
from app.cli.printing import line, paint, relative
from app.cli.runs import run_id_of
from app.cli.session import Session
from store.model import limits
from store.model.records import STAGES
from store.model.shape import Json
from store.model.workflow import Gate

REPORTS = ("ack", "plan", "action", "blocked", "ask", "result", "error")
LEASE_VERBS = {"renewed": "Renewed", "released": "Released", "none": "Nobody held"}


@click.command(
    epilog=examples(
        "muster --as lark claim",
        "muster claim LOCAL-7 --minutes 90",
        "muster claim LOCAL-7 --release",
    )
)
@click.argument("key", type=KEY, required=False)
@click.option("--project", metavar="NAME", help="Take the head of this project's queue.")
@click.option(
    "--minutes",
    "ttl_minutes",
    type=click.IntRange(1, limits.LEASE_MINUTES),
    help="How long; 30 by default.",
)
@click.option("--renew", is_flag=True, help="Hold it for longer, or take one that is not ready.")
@click.option("--release", is_flag=True, help="Give it back.")
@idempotency_key
@with_session
def claim(session: Session, key: str | None, renew: bool, release: bool, **options: Any) -> None:
    """Lease the head of the ready queue, or KEY."""
    arguments = given(issue_id=key, **options)
    if not (renew or release):
        issue = session.call("claim_next_issue", arguments)
    elif key and renew != release and not options["project"]:
        issue = session.call("save_lease", arguments | {"release": release})
    else:
        raise click.UsageError("give a KEY, and one of --renew and --release")
    verb = paint(LEASE_VERBS.get(issue["leaseAction"], "Claimed"), "good")
    end = f" (ends {relative(issue['lease']['expiresAt'])})" if issue.get("lease") else ""
    session.show(issue, lambda _: f"{verb} {wording.headline(issue)}{paint(end, 'muted')}")


@click.command(
    epilog=examples(
        "muster report LOCAL-7 ack",
        'muster report LOCAL-7 blocked "No staging credentials"',
        'muster report LOCAL-7 result "Merged as 4f2a9c1" --stage landed',
    )
)
@click.argument("key", type=KEY)
@click.argument("type", type=click.Choice(REPORTS, case_sensitive=False))
@click.argument("body", metavar="[TEXT]", type=TEXT, required=False)
@click.option("--stage", type=click.Choice(STAGES, case_sensitive=False), help="Move it there.")
@click.option("--bundle", "if_bundle", metavar="ID", help="The bundle that you saw.")
@idempotency_key
@with_session
def report(session: Session, key: str, **options: Any) -> None:
    """Report progress on an issue, and move it to a stage.

    `ack` accepts the issue. `--stage landed` asks the owner to check it.
    """
    issue = session.call("post_issue_event", given(issue_id=key, **options))
    now = line(f"{issue['identifier']} is {issue['state']}")
    session.show(issue, lambda _: f"{paint('Reported', 'good')} {options['type']}; {now}")
    if options["type"] == "ask":
        session.note(f'That only flags it. To reach the mailbox: `muster ask {key} "QUESTION"`.')


@click.command(
    epilog=examples(
        'muster ask LOCAL-7 "Keep the old endpoint for a release?"',
        'muster ask LOCAL-7 "Merge to main?" --gate merge --wait',
    )
)
@click.argument("key", type=KEY)
@click.argument("body", metavar="TEXT", type=TEXT)
@click.option(
    "--gate",
    type=click.Choice(get_args(Gate), case_sensitive=False),
    help="Block the run until the owner approves.",
)
@click.option("--run", "run_id", metavar="ID", help="At a gate, the issue's active run by default.")
@click.option("--wait", is_flag=True, help="Wait for the answer, and print it.")
@idempotency_key
@with_session
def ask(session: Session, key: str, wait: bool, **options: Any) -> None:
    """Ask the owner for a decision, or for approval at a gate."""
    if options["gate"] or options["run_id"]:
        options["run_id"] = run_id_of(session, options["run_id"] or key)
    purpose = "gate" if options["gate"] else "decision"
    asked = session.call("post_issue_ask", given(issue_id=key, purpose=purpose, **options))
    said = f"the owner about {asked['identifier']} (ask {asked['requestId'][: wording.SHORT_ID]})"
    if not wait:
        session.show(asked, lambda _: wording.saved("Asked", said, asked))
        return
    session.note(f"Asked {said}; waiting for the answer.")
    question: Json = {"status": "pending"}
    while question["status"] == "pending":
        question = session.call("wait_for_answer", {"requestId": asked["requestId"]})
    session.show(question, lambda _: line(wording.outcome(question)))
