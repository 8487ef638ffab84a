"""The application: it holds the screens, routes keys to actions, and speaks to the owner."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partialmethod
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.screen import Screen

from app.tui import keyboard, news, theme
from app.tui.actions import GLOBAL, Actions
from app.tui.issues.editing import IssueEditing
from app.tui.issues.pane import IssuesPane
from app.tui.keyboard import Offer
from app.tui.keymap import Keymap
from app.tui.live import Live
from app.tui.pane import Pane
from app.tui.schedule import Schedule
from app.tui.tabs import TABS
from app.tui.text import one_line, plain
from app.tui.widgets.bars import StatusBar, TabBar
from app.tui.widgets.main_screen import MainScreen
from app.tui.widgets.painted import Painted
from app.tui.workspace import Call, Workspace
from store.model.refusals import Refusal
from syncclient.entry import Entry
lazy from app.tui.dialogs.help import Help
lazy from app.tui.dialogs.palette import Palette
lazy from app.tui.linear_wakes import LinearWakes

SEND_DELAY = 0.025
"""An edit is drawn before it is sent, so that the two do not compete for the processor."""


class MusterApp(App[None], inherit_bindings=False):
    TITLE = "Muster"
    CSS_PATH = ["muster.tcss", "issues/issues.tcss", "panes.tcss"]  # noqa: RUF012
    AUTO_FOCUS = None
    NOTIFICATION_TIMEOUT = 8
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    ACTIONS: ClassVar[tuple[Actions, ...]] = (GLOBAL,)

    def __init__(self, workspace: Workspace, keymap: Keymap | None = None) -> None:
        super().__init__()
        self.workspace = workspace
        self.keymap = keymap or Keymap()
        self.schedule = Schedule(self)
        self.live = Live(self)
        self.editing = IssueEditing(self)
        self.tab_bar, self.status_bar = TabBar(workspace.name), StatusBar()
        for name in (theme.DARK, theme.LIGHT):
            self.register_theme(theme.textual_theme(name))
        self.theme = theme.LIGHT if workspace.notes.get("theme") == theme.LIGHT else theme.DARK

    def get_default_screen(self) -> Screen[None]:
        return MainScreen(id="_default")

    def compose(self) -> ComposeResult:
        self.issues = IssuesPane(self.workspace)
        self.pane: Pane = self.issues
        self.panes: dict[str, Pane] = {"issues": self.issues}
        yield from (self.tab_bar, self.issues, self.status_bar)

    def on_mount(self) -> None:
        self.live.start()
        self.pane.take_focus()

    def on_unmount(self) -> None:
        self.live.stop()

    def _fatal_error(self) -> None:
        """Textual would print a traceback, with local variables that may hold a token."""
        log = self.workspace.home.folder / "terminal.log"
        log.write_text("".join(traceback.format_exception(self._exception)), "utf-8")
        self.panic(Text(f"muster: the terminal UI failed; your edits are safe. {log} says more"))

    # Keys

    def owners(self) -> list[object]:
        """Whatever may have actions just now, innermost first."""
        around = (self.focused or self.screen).ancestors_with_self[:-1]
        if self.screen.is_modal:
            return [*around]
        if keyboard.takes_text(self.focused):
            return [self.focused]
        return [*dict.fromkeys([*around, self.pane]), *self.pane.helpers, self.editing, self]

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._press(event)
        elif isinstance(event, events.Paste) and not event.is_forwarded:
            if not (self.focused and keyboard.takes_text(self.focused)):
                self.warn("Nothing here takes text, so the paste was ignored")
                return
            event.text = plain(event.text.replace("\r\n", "\n").replace("\r", "\n"))
            await super().on_event(event)
            await keyboard.caught_up(self.focused)
        else:
            await super().on_event(event)

    async def _press(self, event: events.Key) -> None:
        self.app_focus = True
        self.live.note_key()
        self.status_bar.flash(None)
        if event.key == "escape" and self._notifications:
            self.clear_notifications()
        field = self.focused if keyboard.takes_text(self.focused) else None
        is_typed = field is not None and event.is_printable
        if not is_typed and (offer := keyboard.offer_for(event, self.keymap, self.owners())):
            await self.perform(offer)
        elif field and not is_typed and (bound := self.screen.active_bindings.get(event.key)):
            await self.run_action(bound.binding.action, bound.node)
        elif field:
            await super().on_event(event)
            await keyboard.caught_up(field)

    async def perform(self, offer: Offer) -> None:
        with self.guarded():
            await offer.run()
        self.show_keys()

    def show_keys(self) -> None:
        if self.screen_stack and not self.screen.is_modal:
            offered = keyboard.offers(self.owners(), lambda part, action: bool(action.footer))
            self.status_bar.show_offers(list(offered))

    def on_descendant_focus(self) -> None:
        self.show_keys()

    # What screens call

    def edit(self, said: str, *calls: Call, delay: float = 0) -> list[Entry]:
        """Queue the calls as one step to undo, and show their effect at once."""
        entries = self.workspace.edit(said, calls, delay)
        self.schedule.soon(SEND_DELAY, self.workspace.link.nudge, name="send")
        self.live.hurry("survey")
        self.live.reload()
        self.say(said, undoable=True)
        return entries

    def say(self, message: str, *, undoable: bool = False) -> None:
        line = Text.assemble(("✓ ", "success"), one_line(message))
        if undoable:
            line.append(f"  {self.keymap.hint(GLOBAL, 'undo')}", "key").append(" undo", "muted")
        self.status_bar.flash(line)

    def warn(self, problem: str | Refusal) -> None:
        words = plain(problem.detail if isinstance(problem, Refusal) else problem)[:600]
        self.notify(words[:1].upper() + words[1:], severity="error", markup=False)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.warn(refusal)

    def open_dialog(self, dialog: Screen[None]) -> None:
        """It opens once the action that asks for it is over, and before the next key."""

        async def push() -> None:
            await self.push_screen(dialog)

        self.call_next(push)

    def close_dialog(self, dialog: Screen[None]) -> None:
        if self.screen is dialog:
            self.pop_screen()
            self.live.catch_up()
            self.show_keys()

    async def show_tab(self, name: str) -> None:
        if name not in self.panes:
            self.panes[name] = TABS[name].pane_class()()
            self.panes[name].display = False
            await self.screen_stack[0].mount(self.panes[name])
        self.pane.display = False
        self.pane, self.tab_bar.active = self.panes[name], name
        self.pane.display = True
        self.tab_bar.refresh()
        self.live.reload()
        news.withdraw(self, name)
        self.pane.take_focus()

    async def open_issue(self, issue_id: str) -> None:
        await self.show_tab("issues")
        with self.guarded():
            self.issues.go_to(issue_id)

    # The global actions

    action_issues = partialmethod(show_tab, "issues")
    action_mailbox = partialmethod(show_tab, "mailbox")
    action_ready = partialmethod(show_tab, "ready")
    action_cycles = partialmethod(show_tab, "cycles")
    action_drift = partialmethod(show_tab, "drift")
    action_releases = partialmethod(show_tab, "releases")
    action_outbox = partialmethod(show_tab, "outbox")

    def action_palette(self) -> None:
        self.open_dialog(Palette(keyboard.offers(self.owners())))

    def action_help(self) -> None:
        self.open_dialog(Help(self.keymap, self.owners()))

    def action_undo(self) -> None:
        said = self.workspace.undo()
        self.live.reload()
        self.say(f"Undone: {said}")

    def action_toggle_offline(self) -> None:
        link = self.workspace.link
        link.go_online() if link.state == "offline" else link.go_offline()
        self.live.reload()

    def action_toggle_theme(self) -> None:
        self.theme = theme.LIGHT if self.theme == theme.DARK else theme.DARK
        self.workspace.notes.put("theme", self.theme)
        for widget in self.query(Painted):
            widget.repaint()

    def action_linear_wakes(self) -> None:
        LinearWakes(self).open()

    def action_next_panel(self) -> None:
        self.screen.focus_next(".panel")

    def action_previous_panel(self) -> None:
        self.screen.focus_previous(".panel")
