"""The queue and the fleet as rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from app.tui.issues.look import priority_icon, title_of, usual_key_width
from app.tui.text import ago, columns, dotted, duration, fit, one_line, who
from app.tui.widgets.keyed_rows import drawing, grouped
from app.tui.widgets.rows import Row
from store.model import times
from store.model.actors import Actor
from store.model.records import PRIORITY_LABELS, Issue
from store.model.workflow import Lease, Run
from store.tools import issue_views, mailbox, runs
from store.tools.context import Tx
from store.tools.ready import Entry

NAME_WIDTH = 7


def spending(tokens: int | None, dollars: float | None) -> Text:
    used = None if tokens is None else f"{tokens / 1000:,.0f}k" if tokens >= 1000 else str(tokens)
    return dotted(used and f"{used} tokens", None if dollars is None else f"${dollars:,.2f}")


class Place(NamedTuple):
    """An issue in the queue."""

    number: int
    entry: Entry
    ahead: Entry | None

    @property
    def issue_id(self) -> str:
        return self.entry.issue.id

    @property
    def reason(self) -> str:
        """What keeps it from the place above."""
        if self.ahead is None:
            return "the next claim takes it"
        mine, other = self.entry, self.ahead
        if other.in_current_cycle != mine.in_current_cycle:
            advantage = "is in the current cycle"
        elif other.issue.priority != mine.issue.priority:
            advantage = "has a higher priority"
        else:
            advantage = "has waited longer"
        return f"after {one_line(other.issue.identifier)}, which {advantage}"


def queue_outline(entries: Sequence[Entry]) -> list[str | Row]:
    order = "by priority, then oldest first"
    inside = [entry.issue.id for entry in entries if entry.in_current_cycle]
    outside = [entry.issue.id for entry in entries if not entry.in_current_cycle]
    rest = "The rest" if inside else "None is in a current cycle"
    return grouped("In the current cycle", inside, order) + grouped(rest, outside, order)


def place_rows(entries: Sequence[Entry], tx: Tx, ids: list[str]) -> Iterator[Row]:
    room, digits = usual_key_width(tx), len(str(len(entries)))
    wanted = set(ids)
    for index, entry in enumerate(entries):
        if entry.issue.id in wanted:
            place = Place(index + 1, entry, entries[index - 1] if index else None)
            rank, age = f"{place.number:>{digits}} ", ago(entry.issue.created_at, tx.now)
            yield Row(entry.issue.id, drawing(_draw_place, entry.issue, rank, age, room), place)


def _draw_place(issue: Issue, rank: str, age: str, room: int, width: int) -> Text:
    key = f" {one_line(issue.identifier):{room}} ", "muted"
    left = Text.assemble((rank, "faint"), priority_icon(issue.priority), key, title_of(issue))
    priority = PRIORITY_LABELS[issue.priority].lower() if issue.priority else ""
    return columns(width, left, Text(f"{priority:>6}{age:>5}", "faint"))


class Post(NamedTuple):
    """What one agent is on: a run, a lease, or both."""

    issue_id: str
    actor: Actor
    run: Run | None
    lease: Lease | None

    @property
    def key(self) -> str:
        return self.run.id if self.run else self.issue_id


def posts(tx: Tx, project_id: str | None) -> list[Post]:
    """The longest at work first."""
    scope = f"coalesce(?, home) = {tx.db.unindexed('home')}"
    active = tx.find(Run, f"status = 'active' AND {scope} ORDER BY started_at, id", project_id)
    leases = {e.id: e for e in tx.find(Lease, f"expires_at > ? AND {scope}", tx.now, project_id)}
    running = {(run.issue_id, run.actor.key) for run in active}
    holding = [lease for lease in leases.values() if (lease.id, lease.holder) not in running]
    return [Post(run.issue_id, run.actor, run, leases.get(run.issue_id)) for run in active] + [
        Post(lease.id, lease.actor, None, lease)
        for lease in sorted(holding, key=lambda lease: lease.acquired_at)
    ]


def post_row(tx: Tx, post: Post) -> Row:
    issue, run, lease = tx.get(Issue, post.issue_id), post.run, post.lease
    held_for = max(times.elapsed_ms(lease.acquired_at, tx.now), 0) if lease else 0
    time = duration(issue_views.duration_ms(tx, run) if run else held_for)
    left = f"lease {duration(times.elapsed_ms(tx.now, lease.expires_at))}" if lease else "no lease"
    return Row(
        post.key, drawing(_draw_post, post, issue, _state(tx, post, issue), time, left), post
    )


def _draw_post(
    post: Post, issue: Issue | None, state: tuple[str, str], time: str, lease: str, width: int
) -> Text:
    name = who(post.actor)
    top = Text.assemble(fit(name, max(name.cell_len, NAME_WIDTH)), " ")
    if issue:
        top.append(f"{one_line(issue.identifier)} ", "muted").append(title_of(issue))
    tokens, dollars = (post.run.tokens, post.run.cost_usd) if post.run else (None, None)
    facts = dotted(Text(*state), time, spending(tokens, None), lease)
    under = Text.assemble(" " * (NAME_WIDTH + 1), facts)
    return Text("\n").join([fit(top, width), columns(width, under, spending(None, dollars))])


def _state(tx: Tx, post: Post, issue: Issue | None) -> tuple[str, str]:
    """In words, and their colour."""
    run = post.run
    if run is None:
        return "○ no run", "muted"
    if issue and not issue.is_open:
        return "! issue closed", "danger"
    if run.paused:
        return "‖ paused", "warning"
    if asks := [ask for ask in mailbox.pending(tx, run.issue_id) if ask.origin_run_id == run.id]:
        return "■ at a gate" if any(ask.gate for ask in asks) else "? asking you", "warning"
    if runs.blockage(tx, run):
        return "⊘ held up", "danger"
    return "▸ working", "success"
