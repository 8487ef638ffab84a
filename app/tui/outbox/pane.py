"""Every edit that the store has yet to take, with the ways to settle those that it would not."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text

from app.tui.actions import GLOBAL, READING, Action, Actions
from app.tui.dialogs.prompts import Confirm
from app.tui.outbox import look
from app.tui.outbox.amending import amendable_field, amending
from app.tui.pane import SplitPane
from app.tui.text import counted
from app.tui.widgets.keyed_rows import moving_on, show_keyed
from app.tui.widgets.rows import Row
from app.tui.widgets.vacancy import vacancy
from store.model.refusals import Refusal
from store.model.shape import Json
from store.tools.context import Tx
from syncclient.entry import Entry
from syncclient.outbox import Outbox

OUTBOX = Actions(
    "outbox",
    "Outbox",
    Action("keep_mine", "m", "Keep mine: send it again, over theirs", footer="keep mine"),
    Action("take_theirs", "t", "Take theirs, and send any rest of the edit", footer="take theirs"),
    Action("resend", "r", "Send it again", footer="resend"),
    Action("amend", "e", "Edit it, then send it again", footer="edit"),
    Action("discard", "d", "Discard it", footer="discard"),
    Action("issue", "i", "Go to the issue", footer="issue"),
)


class OutboxPane(SplitPane):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (OUTBOX, READING)

    def __init__(self) -> None:
        super().__init__(markable=True, classes="stacked")

    def fill(self, tx: Tx) -> None:
        show_keyed(self.list, look.outline(tx), look.entry_rows)
        offline = self.muster.keymap.hint(GLOBAL, "toggle_offline")
        self.list.empty = vacancy(
            "Every edit has reached the store",
            "Edits made offline wait here,\nand so does any that the store refuses.",
            (
                offline,
                "go online" if self.muster.workspace.link.state == "offline" else "go offline",
            ),
        )

    def describe(self, tx: Tx, row: Row) -> Iterable[RenderableType]:
        ways = [
            Text.assemble((self.muster.keymap.hint(OUTBOX, way.name), "key"), f" {way.footer}")
            for way in OUTBOX.rows
            if way.name != "issue" and _applies(way.name, row.value)
        ]
        is_online = self.muster.workspace.link.state == "live"
        return look.entry_page(tx, row.value, Text("   ", "muted").join(ways), is_online=is_online)

    def _chosen_for(self, action: str) -> list[Entry]:
        """As they stand now: a marked row holds its entry as it was when marked."""
        with self.muster.workspace.reading() as tx:
            entries = Outbox(tx.db).among(int(row.key) for row in self.list.chosen)
        if not (apt := [entry for entry in entries if _applies(action, entry)]):
            raise Refusal("that edit has moved on meanwhile")
        return apt

    def can(self, action: str) -> bool:
        if action in ("amend", "issue") and len(self.list.chosen) != 1:
            return False
        if any(action == each.name for each in OUTBOX.rows):
            return any(_applies(action, row.value) for row in self.list.chosen)
        return super().can(action)

    def action_keep_mine(self) -> None:
        self._resend(self._chosen_for("keep_mine"))

    def action_resend(self) -> None:
        self._resend(self._chosen_for("resend"))

    def _resend(self, entries: list[Entry], changes: Json | None = None) -> None:
        self.muster.workspace.replica.retry_all([entry.seq for entry in entries], changes)
        self._settled(f"{counted(len(entries), 'edit')} queued again")

    def action_take_theirs(self) -> None:
        entries = self._chosen_for("take_theirs")

        def take() -> None:
            for entry in entries:
                self.muster.workspace.replica.take_theirs(entry.seq)
            self._settled("Took theirs")

        if any(each["field"] in ("description", "body") for e in entries for each in e.conflicts):
            text = "The text that you wrote will be gone."
            self.muster.open_dialog(Confirm("Take theirs?", text, take, verb="take theirs"))
        else:
            take()

    def action_amend(self) -> None:
        [entry] = self._chosen_for("amend")
        field = amendable_field(entry)
        assert field, "it is offered only where there is one"
        resend = partial(self._resend, [entry])
        self.muster.open_dialog(amending(self.muster.workspace, entry, field, resend))

    def action_discard(self) -> None:
        entries = self._chosen_for("discard")
        edits = counted(len(entries), "edit")

        def discard() -> None:
            self.muster.workspace.replica.discard(*(entry.seq for entry in entries))
            self._settled(f"Discarded {edits}")

        with self.muster.workspace.reading() as tx:
            lines = [look.in_brief(tx, entry) for entry in entries[:4]]
        text = "\n".join([*lines, *["…"] * (len(entries) > 4), "", "This cannot be undone."])
        self.muster.open_dialog(Confirm(f"Discard {edits}?", text, discard, verb="discard"))

    def _settled(self, said: str) -> None:
        self.muster.workspace.link.nudge()
        with moving_on(self.list):
            self.muster.live.reload()
        self.muster.say(said)

    async def action_issue(self) -> None:
        await self.muster.open_issue(self._chosen_for("issue")[0].issue_id or "")


def _applies(action: str, entry: Entry) -> bool:
    is_stuck = entry.state in ("refused", "held")
    match action:
        case "keep_mine" | "take_theirs":
            return bool(entry.conflicts)
        case "resend":
            return is_stuck and not entry.conflicts and entry.reason != "bundle_superseded"
        case "amend":
            return is_stuck and amendable_field(entry) is not None
        case "discard":
            return is_stuck or entry.state == "queued"
    return entry.issue_id is not None
