"""The real app on a real pool, service and store, driven by keys from a plain test.

def test_priority(terminal, lark):
    key = lark.new("Slow start")
    tui = terminal()
    tui.press("p", "1", "enter")
    assert lark.get_issue(id=key)["priority"] == 1
"""

import asyncio
import contextvars

from textual import events
from textual.keys import _character_to_key, key_to_character

from app.tui.app import MusterApp
from app.tui.keyboard import caught_up
from app.tui.workspace import Workspace
from store.db import ledger
from syncclient.connection import Endpoint

PATIENCE = 60
SMALL, LARGE = (80, 24), (160, 45)


def _is_drawn(screen):
    """For a screen behind a dialog, which may keep `_dirty_widgets` that are out of sight."""
    shown = screen._dirty_widgets & screen._compositor.visible_widgets.keys() - {screen}
    return not any(each._repaint_regions for each in shown)


class Terminal:
    """Each method returns once the screen, the pool and the store have settled."""

    def __init__(self, home, served, tracker, clock, size=LARGE, keymap=None):
        self.tracker = tracker
        self.workspace = Workspace(home, lambda: Endpoint(served.url, served.owner_token), clock)
        self.app = MusterApp(self.workspace, keymap)
        self.app.animation_level = "none"
        self.app.NOTIFICATION_TIMEOUT = 3600  # Messages must not fade on a slow machine.
        self._runner = asyncio.Runner()
        self._context = contextvars.copy_context()
        self._running = self.app.run_test(size=size, notifications=True)
        self.pilot = self.run(self._running.__aenter__())
        self._is_open = True
        self.settle()

    def run(self, coroutine):
        return self._runner.run(coroutine, context=self._context)

    def close(self):
        if self._is_open:
            self._is_open = False
            with self.workspace, self._runner:
                self.run(self._running.__aexit__(None, None, None))

    def press(self, *keys):
        """All at once, as a fast typist would."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(events.Key(name, key if len(key) == 1 else key_to_character(key)))
        return self.settle()

    def type(self, text):
        return self.press(*("enter" if character == "\n" else character for character in text))

    def paste(self, text):
        self.app.post_message(events.Paste(text))
        return self.settle()

    def click(self, text, times=1):
        """Click where the text shows."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        self.run(self.pilot.click(offset=(line.index(text), y), times=times))
        return self.settle()

    def settle(self):
        return self.until(lambda: True)

    def until(self, condition):
        self.run(asyncio.wait_for(self._until(condition), PATIENCE))
        return self

    async def _until(self, condition):
        calm = 0
        while calm < 2 and not self.app._exit:
            if self.app._exception:
                raise self.app._exception
            await asyncio.sleep(0.005)
            await caught_up(self.app)
            calm = calm + 1 if self._is_quiet() and condition() else 0

    def _is_quiet(self):
        app, link = self.app, self.workspace.link
        status = self.workspace.replica.status()
        if link.state == "connecting" or app.live.status != status:
            return False
        if link.state == "live":
            now = self._now()
            due = self.workspace.replica.entries(["queued", "sent", "applied"], 1)
            is_sending = any((entry.not_before or "") <= now for entry in due)
            if is_sending or status.is_hydrating or status.last_sync_id != self._store_sync_id():
                return False
        *behind, screen = screens = app.screen_stack
        nodes = [app, *(node for each in screens for node in each.walk_children(with_self=True))]
        return (
            all(worker.is_finished for worker in app.workers)
            and not any(node.message_queue_size for node in nodes)
            and not (screen._layout_required or screen._dirty_widgets or screen._callbacks)
            and all(map(_is_drawn, behind))
        )

    def _now(self):
        with self.workspace.reading() as tx:
            return tx.now

    def _store_sync_id(self):
        with self.tracker.db.reading():
            return ledger.read_head(self.tracker.db).sync_id

    @property
    def lines(self):
        """What is on the screen, with what a dialog dims."""
        # A dialog that is drawn without the screens behind it keeps a blank in their place.
        with self.app._context():
            behind = self.app._background_screens
            frame = self.app.screen._compositor.render_update(full=True, screen_stack=behind)
        return ["".join(strip.text for strip in line) for line in frame.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def toasts(self):
        return [toast.message for toast in self.app._notifications]

    @property
    def selected(self):
        """The value of the row under the cursor."""
        return self.app.pane.list.current.value

    def svg(self):
        async def export():
            return self.app.export_screenshot(simplify=True)

        return self.run(export())
