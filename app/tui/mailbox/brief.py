"""One ask as a page: what is asked, then all that bears on the answer, weightiest first."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from app.tui.issues.timeline import commenter
from app.tui.mailbox.excerpts import excerpt
from app.tui.mailbox.look import kind_of
from app.tui.mailbox.previews import Exhibit, Previews
from app.tui.ready.look import spending
from app.tui.text import counted, dotted, duration, one_line, since, who
from app.tui.widgets.document import Inset, link_to, section
from app.tui.widgets.prose import Prose
from store.model.records import Comment, Issue
from store.model.workflow import Ask, Bundle, Event, Evidence, Run
from store.tools import issue_views
from store.tools.context import Tx

MOST_REMARKS = 4


def bundle_for(tx: Tx, ask: Ask) -> Bundle | None:
    """A check shows the issue's bundle, or failing that a run's. Other asks show their run's."""
    if ask.purpose == "verify":
        own_first = "issue_id = ? ORDER BY subject_id = issue_id DESC, at DESC"
        return tx.first(Bundle, own_first, ask.issue_id)
    run = tx.get(Run, ask.origin_run_id)
    return issue_views.current_bundle(tx, run) if run else None


def exhibits_of(tx: Tx, bundle: Bundle | None) -> list[Exhibit]:
    cited = bundle.references if bundle else []
    return [Exhibit(record, r.type) for r in cited if (record := tx.get(Evidence, r.record_id))]


def brief(tx: Tx, ask: Ask, previews: Previews, view_key: str) -> Iterator[RenderableType]:
    issue, bundle = tx.get(Issue, ask.issue_id), bundle_for(tx, ask)
    yield from _heading(tx, ask, issue)
    if ask.purpose != "verify" or issue is None:
        yield from (Text(), Prose(ask.prompt))
    if issue is None:
        yield from (Text(), Text("Its issue is in a project that is not held here.", "warning"))
        return
    if ask.purpose == "verify":
        yield from _proof(tx, bundle)
        yield from _report(tx, issue)
    elif bundle:
        yield from _gaps(tx, bundle)
    for exhibit in exhibits_of(tx, bundle):
        yield from (Text(), *excerpt(exhibit, previews.get(exhibit), view_key))
    if issue.description.strip():
        yield from section("The issue", [Prose(issue.description)])
    if ask.purpose != "verify":
        yield from section("The work so far", _progress(tx, issue))
    yield from section("Latest comments", _comments(tx, issue))


def _heading(tx: Tx, ask: Ask, issue: Issue | None) -> Iterator[Text]:
    title = Text.assemble((one_line(ask.identifier), "muted"), " ")
    yield link_to(ask.issue_id, title.append(one_line(issue.title if issue else ""), "title"))
    work = issue_views.work(tx, issue) if issue else {}
    shipped = tx.releases_of(issue) if issue else []
    asker = Text.assemble(who(ask.actor), (f" {since(ask.created_at, tx.now)}", "muted"))
    yield dotted(
        kind_of(ask, in_full=True),
        asker,
        f"{duration(work['durationMs'])} of work" if work.get("runs") else None,
        spending(None, work.get("costUsd")),
        f"in {shipped[-1].version}" if shipped else None,
    )


def _proof(tx: Tx, bundle: Bundle | None) -> Iterator[RenderableType]:
    if bundle is None or bundle.run_id:
        lack = "Only a run has evidence, not the issue" if bundle else "No evidence is attached"
        yield Text(f"△ {lack}. If you verify it, the record says so.", "warning")
    elif check := bundle.checked:
        note = event.body if (event := tx.get(Event, check.event_id)) else None
        said = (f": {one_line(note)}" if note else "", "muted")
        yield Text.assemble(("✓ Checked by ", "success"), who(check.actor), said)
    else:
        yield Text("△ Nobody has checked the evidence. Your verdict is its check.", "warning")
    yield from _gaps(tx, bundle) if bundle else ()


def _gaps(tx: Tx, bundle: Bundle) -> Iterator[Text]:
    for gap in bundle.gaps:
        yield Text.assemble(("△ Gap: ", "warning"), one_line(gap))
    if absent := len(bundle.references) - len(exhibits_of(tx, bundle)):
        yield Text(f"△ {counted(absent, 'file')} of it not held here", "warning")


def _report(tx: Tx, issue: Issue) -> Iterator[RenderableType]:
    """The latest, and after it any reason for which earlier work was sent back."""
    telling = "issue_id = ? AND type IN ('result', 'stage', 'reopened') ORDER BY seq DESC LIMIT 30"
    events = [
        event
        for event in tx.find(Event, telling, issue.id)
        if event.body and not event.request_id and (event.type != "stage" or event.to == "landed")
    ]
    if events and events[0].type != "reopened":
        yield from (Text(), Prose(events[0].body or ""))
    if reason := next((event.body for event in events if event.type == "reopened"), None):
        yield from section("You sent it back before", [Inset(Prose(reason), "│ ")])


def _progress(tx: Tx, issue: Issue) -> Iterator[RenderableType]:
    reports = "issue_id = ? AND type IN ('ack', 'plan', 'action', 'result', 'blocked', 'error')"
    for event in tx.find(Event, f"{reports} ORDER BY seq DESC LIMIT ?", issue.id, MOST_REMARKS)[
        ::-1
    ]:
        if event.body:
            yield Text.assemble(("· ", "faint"), who(event.actor), " ", one_line(event.body))


def _comments(tx: Tx, issue: Issue) -> Iterator[RenderableType]:
    latest = "target_id = ? ORDER BY created_at DESC LIMIT ?"
    for comment in tx.find(Comment, latest, issue.id, MOST_REMARKS)[::-1]:
        yield dotted(commenter(tx, comment), since(comment.created_at, tx.now))
        yield Inset(Prose(comment.body), "│ ")
