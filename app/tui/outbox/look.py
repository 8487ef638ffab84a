"""An edit as a row, and as a page that says what became of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from app import outbox_words
from app.tui.text import ago, columns, dotted, fit, gist, one_line, plain, since
from app.tui.widgets.document import Inset, section
from app.tui.widgets.keyed_rows import drawing, grouped
from app.tui.widgets.prose import Prose
from app.tui.widgets.rows import Row
from store.db.database import one_of
from store.model.records import Issue
from store.model.shape import Json
from store.tools.context import Tx
from syncclient.entry import PENDING, Entry, State
from syncclient.outbox import Outbox

MOST_COMPARED_WORDS = 2_000

_GROUPS: dict[str, tuple[State, ...]] = {
    "Refused": ("refused",),
    "Held": ("held",),
    "Pending": PENDING,
}


def outline(tx: Tx) -> list[str | Row]:
    rows: list[str | Row] = []
    for title, states in _GROUPS.items():
        among = one_of("state", states)
        found = tx.db.execute(
            f"SELECT seq FROM outbox WHERE {among.text} ORDER BY seq", among.params
        )
        rows += grouped(title, [str(seq) for (seq,) in found])
    return rows


def entry_rows(tx: Tx, keys: list[str]) -> Iterator[Row]:
    entries = Outbox(tx.db).among(map(int, keys))
    issues = tx.find_many(Issue, [entry.issue_id for entry in entries if entry.issue_id])
    identifiers = {issue.id: issue.identifier for issue in issues}
    for entry in entries:
        about, words = identifiers.get(entry.issue_id or "", ""), outbox_words.summary(tx, entry)
        draw = drawing(_draw, entry, about, words[:300], ago(entry.at, tx.now))
        yield Row(str(entry.seq), draw, entry)


def in_brief(tx: Tx, entry: Entry) -> str:
    issue = tx.get(Issue, entry.issue_id)
    about = f"{issue.identifier}: " if issue else ""
    return gist(about + outbox_words.summary(tx, entry), 130)


def _draw(entry: Entry, about: str, words: str, age: str, width: int) -> Text:
    left = Text.assemble(
        fit(_state(entry), 11), (f"{one_line(about)} " if about else "", "muted"), one_line(words)
    )
    return columns(width, left, Text(age, "faint"))


def _state(entry: Entry) -> Text:
    if entry.state == "refused":
        return Text.assemble(("≠ conflict" if entry.conflicts else "× refused", "danger"))
    if entry.state == "held":
        return Text.assemble(("‖ held", "warning"))
    return Text.assemble(("○ queued" if entry.state == "queued" else "◐ sending", "muted"))


def entry_page(tx: Tx, entry: Entry, ways: Text, *, is_online: bool) -> Iterator[RenderableType]:
    issue = tx.get(Issue, entry.issue_id)
    key, title = (issue.identifier, issue.title) if issue else ("", entry.subject)
    yield Text.assemble((f"{one_line(key)} " if key else "", "muted"), (one_line(title), "title"))
    yield dotted(_state(entry), f"edit {entry.seq}", f"made {since(entry.at, tx.now)}")
    yield Text()
    yield Text(_fate(tx, entry, is_online), "plain" if entry.state in PENDING else "warning")
    yield from filter(None, [ways])
    for conflict in entry.conflicts:
        yield from (Text(), _comparison(tx, entry, conflict))
    unshown = entry.arguments.keys() - {conflict["field"] for conflict in entry.conflicts}
    if unshown - {"id", "ifUnchanged"}:
        yield from section("Your edit", [Text(plain(outbox_words.summary(tx, entry)))])
    if "description" in unshown:
        yield Inset(Prose(entry.arguments["description"]), "│ ")


def _fate(tx: Tx, entry: Entry, is_online: bool) -> str:
    if entry.conflicts:
        fields = " and ".join(outbox_words.field_name(each["field"]) for each in entry.conflicts)
        return f"The {fields} changed before your edit arrived. Nothing was overwritten."
    if entry.reason == "bundle_superseded":
        return "Its evidence changed before your verdict arrived. Discard this, and look again."
    if entry.state in ("refused", "held"):
        lead = "The store refused it:" if entry.state == "refused" else "It is held because"
        return f"{lead} {one_line(outbox_words.why(tx, entry))}."
    if not is_online:
        return "It is saved here, and goes to the store when you are back online."
    return "It goes in a moment." if entry.state == "queued" else "It is on its way to the store."


def _comparison(tx: Tx, entry: Entry, conflict: Json) -> SideBySide:
    field, by = conflict["field"], one_line(outbox_words.set_by(conflict, ", by "))
    name = outbox_words.field_name(field)
    mine, theirs = (
        plain(outbox_words.value(tx, field, value))
        for value in (entry.arguments.get(field), conflict["current"])
    )
    return SideBySide(f"My {name}", mine, f"Theirs{by}", theirs)


@dataclass(frozen=True)
class SideBySide:
    """Two texts in columns, with the words in which they differ picked out."""

    left_title: str
    left: str
    right_title: str
    right: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max((options.max_width - 3) // 2, 1)

        def beside(left: Text, right: Text) -> Text:
            return Text.assemble(fit(left, width), (" │ ", "rule"), fit(right, width))

        yield beside(Text(self.left_title, "title"), Text(self.right_title, "title"))
        yield Text("─" * width + "─┼─" + "─" * width, "rule")
        mine, theirs = self.left.split("\n"), self.right.split("\n")
        for kind, i, j, m, n in SequenceMatcher(None, mine, theirs).get_opcodes():
            for pair in zip_longest(mine[i:j], theirs[m:n], fillvalue=""):
                sides = [Text(e, "muted") for e in pair] if kind == "equal" else _contrasted(*pair)
                wrapped = (side.wrap(console, width, tab_size=4) for side in sides)
                yield from (beside(*each) for each in zip_longest(*wrapped, fillvalue=Text()))


def _contrasted(mine: str, theirs: str) -> list[Text]:
    left, right = mine.split(" "), theirs.split(" ")
    if len(left) + len(right) > MOST_COMPARED_WORDS:
        return [Text(mine, "accent"), Text(theirs, "agent")]
    lefts, rights = list[Text](), list[Text]()
    for kind, i, j, m, n in SequenceMatcher(None, left, right).get_opcodes():
        is_same = kind == "equal"
        lefts += [Text(word, "none" if is_same else "key") for word in left[i:j]]
        rights += [Text(word, "none" if is_same else "warning") for word in right[m:n]]
    return [Text(" ").join(lefts), Text(" ").join(rights)]
