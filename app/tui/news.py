"""Toasts that send the owner to a screen, and go once the owner is there."""

from dataclasses import dataclass

from textual.notifications import Notification, SeverityLevel

from app.tui.actions import GLOBAL
lazy from app.tui.app import MusterApp


@dataclass
class _News(Notification):
    tab: str = ""


def announce(app: MusterApp, tab: str, words: str, tone: SeverityLevel, title: str = "") -> None:
    if app.tab_bar.active != tab:
        words += f"\nPress {app.keymap.hint(GLOBAL, tab)} for the {tab.title()}."
    # Textual's `notify` gives nothing by which to take one toast back.
    app._notifications.add(_News(words, title, tone, app.NOTIFICATION_TIMEOUT, tab=tab))
    app._refresh_notifications()


def withdraw(app: MusterApp, tab: str) -> None:
    for toast in list(app._notifications):
        if isinstance(toast, _News) and toast.tab == tab:
            app._unnotify(toast)
