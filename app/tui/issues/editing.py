"""The keys that edit issues. They work on every screen that has an issue selected."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rich.text import Text

from app.days import due_day
from app.tui.actions import Actions
from app.tui.dialogs.picker import Checklist, Choice, Picker, matching
from app.tui.dialogs.prompts import Confirm, Prompt, Reader
from app.tui.issues import choices
from app.tui.issues.actions import EDITING
from app.tui.issues.writing import IssueWriting, named
from app.tui.text import counted, plain
from store.model import times
from store.model.records import PRIORITY_LABELS, Issue, IssueStatus
from store.model.refusals import Refusal
from store.model.shape import Json
from store.tools import delivery, issue_views
from store.tools.context import Tx
lazy from app.tui.issues.detail import evidence, related
lazy from app.tui.workspace import Call

ONLY_READ = ("history", "related", "copy_key")
ON_ONE_ISSUE = ("edit", "reply", "new_child", "history", "related")
SEARCHING = "Search every issue, by key or words"


def shared(issues: Sequence[Issue], values_of: Callable[[Issue], list[str]]) -> dict[Any, Any]:
    """Each value → True if all the issues have it, or None if only some do."""
    every = [set(values_of(issue)) for issue in issues]
    return {value: all(value in held for held in every) or None for value in set().union(*every)}


class IssueEditing(IssueWriting):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (EDITING,)

    def can(self, action: str) -> bool:
        if self.workspace.home.is_scratch and action not in ONLY_READ:
            return False
        count = len(self.app.pane.selected_issues())
        return action == "new" or (count == 1 if action in ON_ONE_ISSUE else count > 0)

    def save(self, issues: Sequence[Issue], said: str, **arguments: Any) -> None:
        calls = [("save_issue", {"id": issue.id, **arguments}) for issue in issues]
        self.app.edit(f"{named(issues)}: {said}", *calls)

    def _pick(
        self, noun: str, argument: str, field: str, options: Callable[[Tx], list[Choice]]
    ) -> None:
        issues = self.selected()
        with self.workspace.reading() as tx:
            offered = options(tx)

        def choose(value: Any) -> None:
            label = next(choice.label for choice in offered if choice.value == value)
            label = PRIORITY_LABELS[value] if argument == "priority" else label
            self.save(issues, f"{noun.lower()} → {label}", **{argument: value})

        title, current = f"{noun} of {named(issues)}", getattr(issues[0], field)
        self.app.open_dialog(Picker(title, offered, choose, current=current))

    def action_priority(self) -> None:
        self._pick("Priority", "priority", "priority", lambda tx: choices.priorities())

    def action_assign(self) -> None:
        self._pick("Assignee", "assignee", "assignee_id", choices.people)

    def action_project(self) -> None:
        issues = self.selected()
        with self.workspace.reading() as tx:
            projects = [*choices.projects(tx), Choice("No project", None)]
        names = {choice.value: choice.label for choice in projects}

        def choose(value: str | None) -> None:
            making: list[Call] = [] if value in names else [("save_project", {"name": value})]
            moves = [("save_issue", {"id": issue.id, "project": value}) for issue in issues]
            self.app.edit(f"{named(issues)}: project → {names.get(value, value)}", *making, *moves)

        title, options = f"Project of {named(issues)}", _or_new(projects, "new project")
        self.app.open_dialog(Picker(title, options, choose, current=issues[0].project_id))

    def action_labels(self) -> None:
        issues = self.selected()
        ticked = shared(issues, lambda issue: issue.labels)
        with self.workspace.reading() as tx:
            labels = sorted(choices.labels(tx), key=lambda choice: choice.value not in ticked)

        def apply(changes: dict[str, bool]) -> None:
            added, removed = _split(changes)
            new = [name for name in added if name not in {choice.value for choice in labels}]
            removed = [name for name in removed if name in ticked]
            edit = {"addLabels": added, "removeLabels": removed}
            said = " ".join([*(f"+{name}" for name in added), *(f"−{name}" for name in removed)])
            self.app.edit(
                f"{named(issues)}: {said or 'the same labels'}",
                *(("create_issue_label", {"name": name}) for name in new),
                *(("save_issue", {"id": issue.id, **edit}) for issue in issues),
            )

        title, options = f"Labels of {named(issues)}", _or_new(labels, "new label")
        self.app.open_dialog(Checklist(title, options, apply, ticked=ticked))

    # Status

    def action_status(self) -> None:
        issues = self.selected()
        with self.workspace.reading() as tx:
            options = choices.statuses(tx)
        current = next((c.value for c in options if c.value.id == issues[0].status_id), None)
        title = f"Status of {named(issues)}"
        self.app.open_dialog(
            Picker(title, options, lambda status: self.set_status(issues, status), current=current)
        )

    def action_complete(self) -> None:
        with self.workspace.reading() as tx:
            done = delivery.status_for(tx, "owner-verified")
        self.set_status(self.selected(), done)

    def set_status(self, issues: Sequence[Issue], status: IssueStatus) -> None:
        moving = [issue for issue in issues if issue.status_id != status.id]
        if not moving:
            self.app.say(f"{named(issues)}: already {status.name}")
        elif status.type == "completed":
            self._confirm_completion(moving, status)
        elif status.type == "duplicate":
            self._mark_duplicates(moving, status)
        else:
            self.save(moving, f"status → {status.name}", state=status.id)

    def _confirm_completion(self, issues: Sequence[Issue], status: IssueStatus) -> None:
        """The owner vouches for the evidence shown here, and for no later bundle."""
        with self.workspace.reading() as tx:
            bundles = {issue.id: issue_views.current_bundle(tx, issue) for issue in issues}
            bare = [issue for issue in issues if bundles[issue.id] is None]
            lines = [line.plain for line in evidence(tx, issues[0])] if len(issues) == 1 else []
        if len(issues) > 1 and (proved := [bundle for bundle in bundles.values() if bundle]):
            gaps = counted(sum(len(bundle.gaps) for bundle in proved), "gap")
            lines = [f"{len(proved)} of them came with evidence, which lists {gaps}."]
        if bare:
            have = "has" if len(bare) == 1 else "have"
            lines = [f"{named(bare)} {have} no evidence, and the record will say so.", *lines]
        text = "\n".join([*lines, "", "Completing says that you have checked the work."])

        def complete() -> None:
            calls = [
                ("save_issue", {"id": issue_id, "state": status.id, "ifBundle": seen and seen.id})
                for issue_id, seen in bundles.items()
            ]
            self.app.edit(f"{named(issues)}: status → {status.name}", *calls)

        title = f"Complete {named(issues)}?"
        if len(lines) > 6 or len(text) > 500:
            self.app.open_dialog(Reader(title, [Text(plain(text))], complete, verb="complete"))
        else:
            self.app.open_dialog(Confirm(title, text, complete, verb="complete"))

    def _mark_duplicates(self, issues: Sequence[Issue], status: IssueStatus) -> None:
        def choose(original: str) -> None:
            steps: tuple[Json, ...] = ({"duplicateOf": original}, {"state": status.id})
            calls = [("save_issue", {"id": i.id, **step}) for i in issues for step in steps]
            self.app.edit(f"{named(issues)}: status → {status.name}", *calls)

        title = f"{named(issues)}: duplicate of"
        self.app.open_dialog(Picker(title, self._others(issues), choose, placeholder=SEARCHING))

    # Relations

    def _others(self, issues: Sequence[Issue], *first: Choice) -> Callable[[str], list[Choice]]:
        """A search of the other issues, which offers `first` until something is typed."""
        left_out = {issue.id for issue in issues}

        def search(typed: str) -> list[Choice]:
            with self.workspace.reading() as tx:
                found = [*(() if typed else first), *choices.issues_like(tx, typed)]
            return list({c.value: c for c in found if c.value not in left_out}.values())

        return search

    def action_parent(self) -> None:
        issues = self.selected()
        options = self._others(issues, Choice("No parent", None))

        def choose(parent: str | None) -> None:
            self.save(issues, "parent set" if parent else "parent cleared", parentId=parent)

        title = f"Parent of {named(issues)}"
        self.app.open_dialog(Picker(title, options, choose, placeholder=SEARCHING))

    def action_blockers(self) -> None:
        issues = self.selected()
        ticked = shared(issues, lambda issue: issue.blocked_by)
        with self.workspace.reading() as tx:
            present = map(choices.issue_choice, tx.find_many(Issue, sorted(ticked)))

        def apply(changes: dict[str, bool]) -> None:
            added, removed = _split(changes)
            self.save(issues, "blockers changed", blockedBy=added, removeBlockedBy=removed)

        title, options = f"What blocks {named(issues)}", self._others(issues, *present)
        self.app.open_dialog(Checklist(title, options, apply, ticked=ticked, placeholder=SEARCHING))

    def action_related(self) -> None:
        [issue] = self.selected()
        with self.workspace.reading() as tx:
            options = [
                choices.issue_choice(other, tie.lower())
                for tie, ids in related(tx, issue).items()
                for other in tx.find_many(Issue, ids)
            ]
        if not options:
            raise Refusal(f"{issue.identifier} has no related issues")

        def go(issue_id: str) -> None:
            self.app.call_next(self.app.open_issue, issue_id)

        self.app.open_dialog(Picker(f"Related to {issue.identifier}", options, go))

    # Small fields

    def action_due(self) -> None:
        issues = self.selected()

        def save(typed: str) -> None:
            now = times.now(self.app.workspace.replica.clock)
            day = due_day(typed, now) if typed else None
            self.save(issues, f"due {day}" if day else "no due date", dueDate=day)

        title, value = f"Due date of {named(issues)}", issues[0].due_date or ""
        hint = "2026-03-01, tomorrow, fri, 3d, or empty"
        self.app.open_dialog(Prompt(title, save, value=value, placeholder=hint, overtype=True))

    def action_estimate(self) -> None:
        issues = self.selected()

        def save(typed: str) -> None:
            try:
                estimate = float(typed.replace(",", ".")) if typed else None
            except ValueError:
                raise Refusal(f"an estimate is a number, such as 3, not `{typed}`") from None
            self.save(issues, f"estimate {typed}" if typed else "no estimate", estimate=estimate)

        value = "" if issues[0].estimate is None else f"{issues[0].estimate:g}"
        title = f"Estimate of {named(issues)}"
        hint = "A number, or empty"
        self.app.open_dialog(Prompt(title, save, value=value, placeholder=hint, overtype=True))

    def action_copy_key(self) -> None:
        keys = " ".join(issue.identifier for issue in self.selected())
        self.app.copy_to_clipboard(keys)
        self.app.say(f"Copied {keys}")


def _split(changes: dict[str, bool]) -> tuple[list[str], list[str]]:
    return [v for v, on in changes.items() if on], [v for v, on in changes.items() if not on]


def _or_new(options: list[Choice], note: str) -> Callable[[str], list[Choice]]:
    """The matches, and last of all a new one under the name typed."""

    def search(typed: str) -> list[Choice]:
        name = typed.strip()
        is_new = name and name.casefold() not in {choice.label.casefold() for choice in options}
        return matching(options, name) + ([Choice(name, name, note)] if is_new else [])

    return search
