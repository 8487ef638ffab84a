"""Words on a panel's border. Setting them redraws the panel, so only changes are set."""

from textual.content import Content
from textual.widget import Widget

from app.tui.text import one_line


def entitle(panel: Widget, *parts: str) -> None:
    title = Content(" · ".join(one_line(part) for part in parts if part))
    if title.markup != (panel.border_title or ""):
        panel.border_title = title or None


def caption(panel: Widget, words: str) -> None:
    note = Content(one_line(words))
    if note.markup != (panel.border_subtitle or ""):
        panel.border_subtitle = note or None
