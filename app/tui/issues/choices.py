"""What the pickers offer."""

from rich.text import Text

from app.tui.dialogs.picker import Choice
from app.tui.issues.look import priority_icon, status_icon
from app.tui.issues.view import statuses_in_flow
from app.tui.text import one_line
from store.db.issue_query import IssueQuery
from store.db.issue_search import words_of
from store.model.records import PRIORITY_LABELS, Issue, Label, Project, User
from store.tools.context import OWNER_USER_ID, Tx

MOST_ISSUES = 30


def statuses(tx: Tx) -> list[Choice]:
    return [
        Choice(status.name, status, icon=status_icon(status.type, status.stage))
        for status in statuses_in_flow(tx)
    ]


def priorities() -> list[Choice]:
    """Typing the number chooses one too."""
    return [Choice(f"{n} {PRIORITY_LABELS[n]}", n, icon=priority_icon(n)) for n in (1, 2, 3, 4, 0)]


def labels(tx: Tx) -> list[Choice]:
    every = tx.find(Label, "1 = 1 ORDER BY name")
    groups = {label.id: label.name for label in every if label.is_group}
    usable = [label for label in every if not label.is_group and not label.archived_at]
    return [
        Choice(label.name, label.name, groups.get(label.parent_id or "", "")) for label in usable
    ]


def people(tx: Tx) -> list[Choice]:
    others = tx.find(User, "id <> ? ORDER BY name", OWNER_USER_ID)
    named = [Choice(user.name, user.id) for user in others]
    return [Choice("Me", OWNER_USER_ID), *named, Choice("Nobody", None)]


def projects(tx: Tx) -> list[Choice]:
    return [Choice(each.name, each.id) for each in tx.find(Project, "1 = 1 ORDER BY name")]


def issue_choice(issue: Issue, note: str = "") -> Choice:
    key = Text(f" {one_line(issue.identifier)}", "muted")
    return Choice(issue.title, issue.id, note, status_icon(issue.status_type, issue.stage) + key)


def issues_like(tx: Tx, typed: str) -> list[Choice]:
    """By key or number first, then by title, then by any other text."""
    typed = typed.strip().lower()
    keyed = "key >= ? AND key < ? ORDER BY key LIMIT 8"
    found = tx.find(Issue, keyed, typed, typed + "\uffff") if typed else []
    if (found and "-" in typed) or (len(typed) == 1 and typed.isascii() and typed.isalpha()):
        return [issue_choice(issue) for issue in found]
    query = IssueQuery(search=typed, is_open=None if typed else True)
    page = query.page(tx.db, None, 4 * MOST_ISSUES)
    words = words_of(typed)

    def distance(issue: Issue) -> tuple[bool, bool, bool]:
        in_title = all(word in issue.title.lower() for word in words)
        return not issue.identifier.lower().endswith(f"-{typed}"), not in_title, not issue.is_open

    found += sorted(tx.find(Issue, page.text, *page.params), key=distance)
    return [issue_choice(issue) for issue in {i.id: i for i in found}.values()][:MOST_ISSUES]
