"""The screen under every dialog."""

from textual import events
from textual.screen import Screen


class MainScreen(Screen[None]):
    BLANK = True  # Its widgets cover it.

    def _on_screen_resume(self, event: events.ScreenResume) -> None:
        """Draw at once. Textual would first take the dialog apart, and run whatever else is due."""
        event.prevent_default()
        super()._on_screen_resume(event)
        if self.stack_updates > 1:
            self._on_timer_update()
