"""How an issue looks in a line, a card or a mention."""

import re
from collections.abc import Sequence

import msgspec
from rich.cells import set_cell_size
from rich.text import Text

from app.tui.text import ago, columns, fit, one_line
from app.tui.widgets.document import link_to
from app.tui.widgets.rows import Row
from store.db.database import one_of
from store.model.actors import Actor
from store.model.records import PRIORITY_LABELS, Category, Issue, Stage, User
from store.model.workflow import Lease
from store.tools import issue_views, relations
from store.tools.context import Tx

CARD_LINES = 3

Sign = tuple[str, str]
"""Some characters, and their style."""

_STATUS_ICONS: dict[Category, Sign] = {
    "backlog": ("◌", "faint"),
    "unstarted": ("○", "muted"),
    "started": ("◐", "warning"),
    "completed": ("●", "success"),
    "canceled": ("×", "faint"),
    "duplicate": ("=", "faint"),
}
_PRIORITY_ICONS = (
    (" · ", "rule"),
    ("!!!", "danger"),
    ("▪▪▪", "warning"),
    ("▪▪ ", "muted"),
    ("▪  ", "faint"),
)
_FLAGS = {
    "waits for you": ("? ", "warning"),
    "hit an error": ("! ", "danger"),
    "blocked": ("⊘ ", "danger"),
}


def status_icon(category: Category, stage: Stage | None = None) -> Text:
    in_review = category == "started" and stage in ("landed", "delivered")
    return Text.assemble(("◕", "review") if in_review else _STATUS_ICONS[category])


def priority_icon(priority: int) -> Text:
    return Text.assemble(_PRIORITY_ICONS[priority])


def legend() -> list[Text]:
    statuses = [status_icon(category) + f" {category}" for category in _STATUS_ICONS]
    statuses.insert(3, status_icon("started", "landed") + " landed")
    priorities = [priority_icon(n) + f" {PRIORITY_LABELS[n].lower()}" for n in (1, 2, 3, 4)]
    flags = [Text.assemble(sign, meaning) for meaning, sign in _FLAGS.items()]
    held = Text.assemble(("▸name", "agent"), " holds it")
    lines = (statuses[:4], statuses[4:], priorities, [*flags, held])
    return [Text("  ").join(signs) for signs in lines]


def title_of(issue: Issue) -> Text:
    return Text.assemble((one_line(issue.title), "none" if issue.is_open else "muted"))


def mention(issue: Issue) -> Text:
    """Its status, key and title, as a link."""
    icon = status_icon(issue.status_type, issue.stage)
    line = Text.assemble(icon, (f" {one_line(issue.identifier)} ", "muted"), title_of(issue))
    line.no_wrap, line.overflow = True, "ellipsis"
    return link_to(issue.id, line)


class Glance(msgspec.Struct, frozen=True):
    """All that a row shows, read beforehand so that drawing it reads nothing.

    A row whose glance is equal to the last is not drawn again.
    """

    issue: Issue
    flag: Sign | None
    person: Sign
    age: str
    key_width: int
    is_card: bool

    def __call__(self, width: int) -> Text:
        return self._card(width) if self.is_card else self._line(width)

    def _line(self, width: int) -> Text:
        issue = self.issue
        left = Text.assemble(
            priority_icon(issue.priority),
            " ",
            status_icon(issue.status_type, issue.stage),
            (f" {one_line(issue.identifier):{self.key_width}} ", "muted"),
            self.flag or "  ",
            title_of(issue),
        )
        right = Text.assemble((f"{self.age:>5}", "faint"))
        if width >= 60:
            right = Text.assemble(fit(Text.assemble(self.person), 7 if width < 100 else 14), right)
        # Labels take only the room that the title leaves.
        room = width - left.cell_len - right.cell_len - 3
        for label in issue.labels[:3]:
            tag = Text.assemble("  ", (one_line(label), "faint"))
            if (room := room - tag.cell_len) >= 0:
                left.append(tag)
        return columns(width, left, right)

    def _card(self, width: int) -> Text:
        issue = self.issue
        key = Text.assemble((one_line(issue.identifier), "muted"), " ", self.person)
        top = columns(width, key, priority_icon(issue.priority) if issue.priority else Text())
        title = Text.assemble(self.flag or "", title_of(issue))
        fitting = set_cell_size(title.plain, width + 1)
        first, *rest = title.divide([fitting.rfind(" ") + 1 or len(fitting) - 1])
        first.rstrip()
        return Text("\n").join([top, fit(first, width), *(fit(each, width) for each in rest)])


def issue_rows(tx: Tx, issues: Sequence[Issue], *, cards: bool = False) -> list[Row]:
    """Each row's key is the issue's id, and its value the issue."""
    among = one_of("issue_id", [issue.id for issue in issues])
    pending = f"SELECT issue_id FROM asks WHERE {among.text} AND status || '' = 'pending'"
    asking = {issue_id for (issue_id,) in tx.db.execute(pending, among.params)}
    leases = tx.find_many(Lease, [issue.id for issue in issues])
    holders = {lease.id: lease.actor for lease in leases if lease.is_live(tx.now)}
    key_width = usual_key_width(tx)
    rows = []
    for issue in issues:
        flag = _flag(tx, issue, issue.id in asking)
        person, age = _person(tx, issue, holders.get(issue.id)), ago(issue.updated_at, tx.now)
        rows.append(Row(issue.id, Glance(issue, flag, person, age, key_width, cards), issue))
    return rows


def usual_key_width(tx: Tx) -> int:
    """Of the newest issues, so that the column stays put as the list scrolls."""
    newest = "SELECT length(key) AS width FROM issues ORDER BY num DESC LIMIT 100"
    return min(tx.db.value(f"SELECT max(width) FROM ({newest}) AS newest") or 0, 20)


def _flag(tx: Tx, issue: Issue, has_ask: bool) -> Sign | None:
    if not issue.is_open:
        return None
    if has_ask or issue.asking:
        return _FLAGS["waits for you"]
    if issue.errored:
        return _FLAGS["hit an error"]
    is_blocked = issue.blocked or (issue.blocked_by and relations.open_blockers(tx, issue))
    return _FLAGS["blocked"] if is_blocked else None


def _person(tx: Tx, issue: Issue, holder: Actor | None) -> Sign:
    """Whoever holds it, or else its assignee."""
    if holder:
        return f"▸{_short(holder.label)}", "agent"
    name = issue_views.name_of(tx, User, issue.assignee_id)
    return f" {_short(name)}" if name else "", "muted"


def _short(name: str) -> str:
    """Unnamed workers differ only in the end of their names, which a narrow column would cut."""
    return re.sub(r"^worker-([0-9a-f]{5})[0-9a-f]{3}$", r"w\1", one_line(name))
