"""Write longer text. Until it is saved it is a draft, which outlives Escape and a crash."""

from collections.abc import Callable
from typing import Any

import msgspec
from rich.text import Text
from textual.app import ComposeResult
from textual.strip import Strip
from textual.widgets import TextArea

from app.tui.dialogs.dialog import Dialog
from app.tui.dialogs.prompts import Confirm
from app.tui.editor import edited_outside
from app.tui.text import fit, one_line, plain
from app.tui.widgets.inputs import LineInput
from app.tui.widgets.painted import Line

KEEP_AFTER = 0.15


class Draft(msgspec.Struct):
    body: str = ""
    title: str | None = None
    """None where the text has no title."""
    seen: dict[str, Any] = {}
    """The values that it was begun from, so that saving it overwrites no later edit unseen."""


class Context(Line):
    """What the text is written about, as far as there is room."""

    def render_line(self, y: int) -> Strip:
        return self.paint(fit(self.text, self.size.width))


class Composer(Dialog):
    AUTO_FOCUS = "LineInput, TextArea"

    def __init__(
        self,
        title: str,
        draft_name: str,
        then: Callable[[Draft], object],
        *,
        start: Draft | None = None,
        placeholder: str = "Markdown",
        verb: str = "save",
        context: str = "",
    ) -> None:
        super().__init__(title)
        self.note = f"draft:{draft_name}"
        self.then, self.verb = then, verb
        start = start or Draft()
        self.start = Draft(plain(start.body), start.title and one_line(start.title), start.seen)
        begun = self.muster.workspace.recall(self.note, Draft, self.start)
        kept = begun is not self.start
        self.seen = begun.seen
        about = Text(one_line(context[:200]), "muted")
        self.context = Text("Your draft was kept", "warning") if kept else about
        self.title_input = None if begun.title is None else LineInput(begun.title, "Title")
        self.area = TextArea(begun.body, compact=True, placeholder=placeholder)
        self.area.cursor_blink = self.area.highlight_cursor_line = False
        self._is_settled = False

    def body(self) -> ComposeResult:
        if self.context.plain.strip():
            yield Context(self.context, id="context")
        if self.title_input:
            yield self.title_input
        yield self.area

    def on_mount(self) -> None:
        self.area.move_cursor(self.area.document.end)

    def hints(self) -> dict[str, str]:
        saving = "accept" if self.can("accept") else "save"
        second = {"next_field": "description"} if self.can("accept") else {"discard": "discard"}
        return {saving: self.verb, **second, "editor": "$EDITOR", "cancel": "keep draft"}

    def on_descendant_focus(self) -> None:
        self.show_hints()

    def can(self, action: str) -> bool:
        return action != "accept" or self.focused is not self.area

    @property
    def draft(self) -> Draft:
        return Draft(
            self.area.text, self.title_input.value if self.title_input else None, self.seen
        )

    def keep(self) -> None:
        draft, notes = self.draft, self.muster.workspace.notes
        if self._is_settled:
            return
        if (draft.title, draft.body) == (self.start.title, self.start.body):
            notes.forget(self.note)
        else:
            notes.put(self.note, draft)

    def on_text_area_changed(self) -> None:
        self.muster.schedule.soon(KEEP_AFTER, self.keep, name=self.note)

    on_input_changed = on_text_area_changed

    def action_save(self) -> None:
        def save() -> None:
            self.then(self.draft)
            self._forget()

        self.finish(save)

    action_accept = action_save

    def action_next_field(self) -> None:
        self.focus_next()

    def action_editor(self) -> None:
        self.keep()
        draft = self.draft
        text = draft.body if draft.title is None else f"{draft.title}\n\n{draft.body}"
        text = plain(edited_outside(self.app, text)).rstrip("\n")
        if self.title_input:
            title, _, text = text.lstrip("\n").partition("\n")
            self.title_input.value = one_line(title)
        self.area.replace(text.lstrip("\n"), (0, 0), self.area.document.end)
        self.keep()

    def action_discard(self) -> None:
        def discard() -> None:
            self._forget()
            self.app.call_next(self.action_cancel)

        text = "What you wrote here will be gone."
        self.muster.open_dialog(Confirm("Discard the draft?", text, discard, verb="discard"))

    def action_cancel(self) -> None:
        self.keep()
        self._is_settled = True
        super().action_cancel()

    def on_unmount(self) -> None:
        with self.muster.guarded():
            self.keep()

    def _forget(self) -> None:
        self._is_settled = True
        self.muster.workspace.notes.forget(self.note)
