"""The keys that write text: new issues, descriptions, comments, and bringing old text back."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from app.tui.dialogs.picker import Choice, Picker
from app.tui.dialogs.prompts import Reader
from app.tui.text import counted, one_line, plain, since
from app.tui.widgets.prose import Prose
from store.model.ledger import UNPROJECTED
from store.model.records import Comment, Issue, Project
from store.model.refusals import Refusal
from store.model.shape import Json
from store.model.workflow import Event
from store.tools.context import Tx
from store.tools.issue_views import name_of
from syncclient.replica import Edit
lazy from app.tui.app import MusterApp
lazy from app.tui.dialogs.composer import Composer, Draft
lazy from app.tui.issues.timeline import commenter


def named(issues: Sequence[Issue]) -> str:
    return issues[0].identifier if len(issues) == 1 else counted(len(issues), "issue")


class Version(NamedTuple):
    field: str
    text: str
    event: Event


def earlier_versions(tx: Tx, issue: Issue) -> list[Version]:
    """Each title, description or comment that an edit replaced, newest first."""
    edits = tx.find(Event, "issue_id = ? AND type = 'edit' ORDER BY seq DESC LIMIT 500", issue.id)
    return [
        Version(event.field, text, event)
        for event in edits
        if event.field in ("title", "description", "comment")
        if (text := event.from_ if event.field == "title" else event.body)
    ]


class IssueWriting:
    def __init__(self, app: MusterApp) -> None:
        self.app = app
        self.workspace = app.workspace

    def selected(self) -> list[Issue]:
        with self.workspace.reading() as tx:
            issues = tx.find_many(Issue, self.app.pane.selected_issues())
        if not issues:
            raise Refusal("that issue is no longer here")
        return issues

    def _compose(
        self,
        heading: str,
        name: str,
        then: Callable[[Draft], object],
        start: Json | None = None,
        **options: Any,
    ) -> None:
        self.app.open_dialog(Composer(heading, name, then, start=Draft(**start or {}), **options))

    def action_new(self) -> None:
        project = self.app.issues.view.project
        with self.workspace.reading() as tx:
            name = name_of(tx, Project, project) if project != UNPROJECTED else None
        self._create(f"New issue in {name}" if name else "New issue", project=name and project)

    def action_new_child(self) -> None:
        [parent] = self.selected()
        place = {"parentId": parent.id, "project": parent.project_id, "team": parent.team_id}
        self._create(f"New sub-issue of {parent.identifier}", parent.title, **place)

    def _create(self, heading: str, context: str = "", /, **place: str | None) -> None:
        def create(draft: Draft) -> None:
            if not (draft.title or "").strip():
                raise Refusal("give the issue a title")
            given = {"title": draft.title, "description": draft.body, **place}
            arguments = {name: value for name, value in given.items() if value}
            [entry] = self.app.edit(f"Created “{draft.title}”", ("save_issue", arguments))
            if self.app.pane is self.app.issues and entry.issue_id:
                self.app.issues.select(entry.issue_id)

        name = f"new:{place.get('parentId') or ''}"
        options = {"verb": "create", "placeholder": "Description", "context": context}
        self._compose(heading, name, create, {"title": ""}, **options)

    def action_edit(self) -> None:
        [issue] = self.selected()

        def save(draft: Draft) -> None:
            shown = {
                "title": one_line(draft.seen["title"]),
                "description": plain(draft.seen["description"]),
            }
            typed = {"title": draft.title, "description": draft.body}
            if changed := {field: text for field, text in typed.items() if text != shown[field]}:
                self._save_over(issue, changed, draft.seen)

        seen = {"title": issue.title, "description": issue.description}
        start = {"title": issue.title, "body": issue.description, "seen": seen}
        heading = f"Edit {issue.identifier}"
        self._compose(heading, f"edit:{issue.id}", save, start, placeholder="Description")

    def _save_over(self, issue: Issue, changed: Json, seen: Json) -> None:
        said = f"{issue.identifier}: {' and '.join(changed)} saved"
        self.app.edit(said, Edit("save_issue", {"id": issue.id, **changed}, seen))

    def action_comment(self) -> None:
        issues = self.selected()

        def post(draft: Draft) -> None:
            calls = [("save_comment", {"issueId": i.id, "body": _filled(draft)}) for i in issues]
            self.app.edit(f"{named(issues)}: comment added", *calls)

        name, title = (issues[0].id, issues[0].title) if len(issues) == 1 else ("several", "")
        heading = f"Comment on {named(issues)}"
        self._compose(heading, f"comment:{name}", post, verb="post", context=title)

    def action_reply(self) -> None:
        [issue] = self.selected()
        with self.workspace.reading() as tx:
            comments = tx.find(Comment, "target_id = ? ORDER BY created_at DESC", issue.id)
            options = [
                Choice(each.body[:200], each, commenter(tx, each).plain) for each in comments
            ]
        if not options:
            raise Refusal(f"{issue.identifier} has no comments to reply to")

        def reply_to(comment: Comment) -> None:
            def post(draft: Draft) -> None:
                reply = {"issueId": issue.id, "parentId": comment.parent_id or comment.id}
                call = ("save_comment", reply | {"body": _filled(draft)})
                self.app.edit(f"{issue.identifier}: reply added", call)

            author = next(option.note for option in options if option.value is comment)
            heading = f"Reply to {author} on {issue.identifier}"
            self._compose(heading, f"reply:{comment.id}", post, verb="post", context=comment.body)

        self.app.open_dialog(Picker("Reply to", options, reply_to))

    def action_history(self) -> None:
        [issue] = self.selected()
        with self.workspace.reading() as tx:
            options = [
                Choice(f"{each.field}: {each.text[:200]}", each, _replaced(each.event, tx.now))
                for each in earlier_versions(tx, issue)
            ]
        if not options:
            raise Refusal(f"no text of {issue.identifier} has been replaced")

        def read(version: Version) -> None:
            def restore() -> None:
                call = ("save_issue", {"id": issue.id, version.field: version.text})
                if version.field == "comment":
                    call = ("save_comment", {"issueId": issue.id, "body": version.text})
                self.app.edit(f"{issue.identifier}: {version.field} restored", call)

            heading = f"An earlier {version.field} of {issue.identifier}"
            verb = "post it again" if version.field == "comment" else "restore"
            self.app.open_dialog(Reader(heading, [Prose(version.text)], restore, verb=verb))

        self.app.open_dialog(Picker(f"Earlier text of {issue.identifier}", options, read))


def _replaced(event: Event, now: str) -> str:
    return f"replaced by {event.actor.label} {since(event.at, now)}"


def _filled(draft: Draft) -> str:
    if not draft.body.strip():
        raise Refusal("write something first")
    return draft.body
