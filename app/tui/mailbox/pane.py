"""One key answers an ask and moves on to the next. For a few seconds, undo takes it back."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import ClassVar, NamedTuple

from rich.console import RenderableType

from app.tui.actions import GLOBAL, READING, Action, Actions
from app.tui.dialogs.picker import Choice, Picker
from app.tui.dialogs.prompts import Reader
from app.tui.mailbox import look, outside
from app.tui.mailbox.brief import brief, bundle_for, exhibits_of
from app.tui.mailbox.excerpts import listing
from app.tui.mailbox.previews import Exhibit, Previews
from app.tui.pane import SplitPane
from app.tui.text import counted
from app.tui.widgets.keyed_rows import show_keyed
from app.tui.widgets.rows import Row
from app.tui.widgets.vacancy import vacancy
from store.model.refusals import Refusal
from store.model.shape import Json
from store.model.workflow import Ask, AskPurpose
from store.tools.context import Tx
lazy from app.tui.dialogs.composer import Composer, Draft

TAKE_BACK_SECONDS = 5

MAILBOX = Actions(
    "mailbox",
    "Mailbox",
    Action("it_works", "y", "It works: verify it", footer="it works"),
    Action("send_back", "n", "Send it back, with a reason", footer="send back"),
    Action("approve", "y", "Approve the gate", footer="approve"),
    Action("decline", "n", "Decline the gate", footer="decline"),
    Action("explain", "r", "Decline the gate, with a reason"),
    Action("proceed", "y", "Proceed as the agent proposes", footer="proceed"),
    Action("revise", "n", "Answer a decision in your own words", footer="answer"),
    Action("read_on", "space", "Scroll the ask down a page", footer="scroll"),
    Action("view", "v", "View a piece of evidence in full", footer="evidence"),
    Action("issue", "i", "Go to the issue", footer="issue"),
    Action("dismiss", "d", "Dismiss the ask, unanswered"),
)

_ANSWERS: dict[AskPurpose, tuple[str, ...]] = {
    "verify": ("it_works", "send_back"),
    "gate": ("approve", "decline", "explain"),
    "decision": ("proceed", "revise"),
}
_IN_WORDS: dict[AskPurpose, tuple[str, str, str]] = {
    # The dialog's title, its placeholder, and what is said after.
    "verify": ("Send it back", "What is wrong?", "sent back"),
    "gate": ("Decline", "Why not, and what should it do instead?", "declined"),
    "decision": ("Your answer", "What should it do?", "answered"),
}


class Seen(NamedTuple):
    """The ask on the page, and the evidence that it had when the owner began to read."""

    ask_id: str | None = None
    bundle_id: str | None = None


class MailboxPane(SplitPane):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (MAILBOX, READING)

    def __init__(self) -> None:
        super().__init__(classes="stacked")
        self.previews = Previews(self.muster, self.show_detail_soon)
        self._seen = Seen()
        self._purposes: dict[str, AskPurpose] = {}
        self._unsent: dict[str, str] = {}
        """The outbox key of each answer that can still be taken back → its ask."""
        self._words: dict[str, str] = {}
        """What was written for each ask, to start from if the answer is taken back."""

    @property
    def ask(self) -> Ask:
        assert self.list.current, "no action is offered without an ask"
        ask: Ask = self.list.current.value
        return ask

    def fill(self, tx: Tx) -> None:
        show_keyed(self.list, look.outline(tx, self._purposes), look.ask_rows)
        self.list.empty = vacancy(
            "Nothing waits for you",
            "Landed work comes here for your check,\nalong with agents' decisions and gates.",
            (self.muster.keymap.hint(GLOBAL, "ready"), "see what the fleet is doing"),
        )
        self._follow_unsent()

    def _follow_unsent(self) -> None:
        for key, ask_id in list(self._unsent.items()):
            entry = self.muster.workspace.replica.outbox.with_key(key)
            if entry is None:
                self.list.select(ask_id)
            if entry is None or entry.state != "queued":
                del self._unsent[key]
        undo = self.muster.keymap.hint(GLOBAL, "undo")
        note = f"{counted(len(self._unsent), 'answer')} not sent yet · {undo} takes back the last"
        self.list.caption(note if self._unsent else "")

    def describe(self, tx: Tx, row: Row) -> Iterable[RenderableType]:
        bundle = bundle_for(tx, row.value)
        if self._seen.ask_id != row.key:
            self._seen = Seen(row.key, bundle.id if bundle else None)
        page = list(brief(tx, row.value, self.previews, self.muster.keymap.hint(MAILBOX, "view")))
        for coming in self.list.window.source.after(row, 2):
            if not coming.is_heading:
                self.previews.want(exhibits_of(tx, bundle_for(tx, coming.value)))
        return page

    def selected_issues(self) -> list[str]:
        return [self.ask.issue_id] if self.list.current else []

    def can(self, action: str) -> bool:
        if action not in (each.name for each in MAILBOX.rows):
            return super().can(action)
        if self.list.current is None:
            return False
        if any(action in answers for answers in _ANSWERS.values()):
            return action in _ANSWERS[self.ask.purpose]
        return action != "view" or bool(self._exhibits())

    def _exhibits(self) -> list[Exhibit]:
        with self.muster.workspace.reading() as tx:
            return exhibits_of(tx, bundle_for(tx, self.ask))

    # Answering

    def action_it_works(self) -> None:
        with self.muster.workspace.reading() as tx:
            bundle = bundle_for(tx, self.ask)
            began_with, self._seen = self._seen, Seen(self.ask.id, bundle.id if bundle else None)
            if began_with.ask_id == self.ask.id and began_with != self._seen:
                self.show_detail(tx)
                self.detail.action_first()
                raise Refusal("the evidence changed while you were reading; look again first")
        vouched_for = bundle.id if bundle and not bundle.run_id else None
        self._answer(self.ask, "it works", _option(self.ask, 0), ifBundle=vouched_for)

    def action_approve(self) -> None:
        self._answer(self.ask, "approved", _option(self.ask, 0))

    def action_decline(self) -> None:
        self._answer(self.ask, "declined", _option(self.ask, 1))

    def action_proceed(self) -> None:
        self._answer(self.ask, "proceed", _option(self.ask, 0))

    def action_send_back(self) -> None:
        ask = self.ask
        title, placeholder, said = _IN_WORDS[ask.purpose]

        def send(draft: Draft) -> None:
            words = self._words[ask.id] = draft.body.strip()
            self._answer(ask, said, {"kind": "text", "text": words} if words else _option(ask, 1))

        self.muster.open_dialog(
            Composer(
                f"{title}: {ask.identifier}",
                f"answer:{ask.id}",
                send,
                start=Draft(self._words.get(ask.id, "")),
                placeholder=placeholder,
                verb="send",
                context=ask.prompt.partition("\n")[0],
            )
        )

    action_explain = action_revise = action_send_back

    def action_dismiss(self) -> None:
        self._queue(self.ask, "dismissed", "input_cancel", {})

    def _answer(self, ask: Ask, said: str, answer: Json, **fence: str | None) -> None:
        self._queue(ask, said, "input_answer", {"answer": answer, **fence})

    def _queue(self, ask: Ask, said: str, tool: str, arguments: Json) -> None:
        call = tool, {"requestId": ask.id, **arguments}
        [entry] = self.muster.edit(f"{ask.identifier}: {said}", call, delay=TAKE_BACK_SECONDS)
        self._unsent[entry.key] = ask.id
        with self.muster.workspace.reading():
            self._follow_unsent()

    # Looking

    def action_read_on(self) -> None:
        with self.muster.workspace.reading() as tx:
            self.show_detail(tx)  # A quick key comes before the page has followed the cursor.
        top = self.detail.top
        self.detail.action_next_page()
        if self.detail.top == top:
            self.detail.action_first()

    async def action_issue(self) -> None:
        await self.muster.open_issue(self.ask.issue_id)

    def action_view(self) -> None:
        files = [Choice(each.record.file_name, each, each.kind) for each in self._exhibits()]
        if len(files) == 1:
            self._view(files[0].value)
        else:
            title = f"Evidence for {self.ask.identifier}"
            self.muster.open_dialog(Picker(title, files, self._view))

    def _view(self, exhibit: Exhibit) -> None:
        text = self.previews.get(exhibit)
        is_page = outside.viewing_suffix(exhibit.record, is_text=False) is not None
        if text is None and exhibit.is_text:
            self.run_worker(self._view_once_fetched(exhibit))
        elif isinstance(text, str) and exhibit.is_whole and not is_page:
            self.muster.open_dialog(Reader(exhibit.record.file_name, [listing(exhibit, text)]))
        else:
            self.muster.say(f"Fetching {exhibit.record.file_name}…")
            self.run_worker(self._open_outside(exhibit))

    async def _view_once_fetched(self, exhibit: Exhibit) -> None:
        await self.previews.bring(exhibit)
        self._view(exhibit)

    async def _open_outside(self, exhibit: Exhibit) -> None:
        record = exhibit.record
        suffix = outside.viewing_suffix(record, is_text=exhibit.is_text)
        with self.muster.guarded():
            download = partial(self.previews.download, record, outside.safe_name(record, suffix))
            path = await asyncio.to_thread(download)
            if suffix is not None and await asyncio.to_thread(outside.open_outside, path):
                self.muster.say(f"Opened {record.file_name}")
            else:
                self.muster.say(f"Saved {record.file_name}")
                self.muster.notify(f"Saved as {path}", timeout=20, markup=False)


def _option(ask: Ask, place: int) -> Json:
    return {"kind": "choice", "optionId": ask.options[place].option_id}
