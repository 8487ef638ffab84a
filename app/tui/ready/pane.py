"""The queue in the order that agents claim it, and the controls over those at work."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text

from app.tui.actions import READING, Action, Actions
from app.tui.dialogs.picker import Choice, Picker
from app.tui.dialogs.prompts import Confirm
from app.tui.issues import choices
from app.tui.issues.actions import EDITING
from app.tui.online import call_store, controlling, releasing, require_online
from app.tui.ready import look
from app.tui.ready.look import Place, Post
from app.tui.text import counted, dotted, one_line
from app.tui.twin_pane import TwinPane
from app.tui.widgets.keyed_rows import show_keyed
from app.tui.widgets.row_list import RowList
from app.tui.widgets.rows import Row
from app.tui.widgets.vacancy import vacancy
from store.model.records import Issue, Project
from store.model.workflow import Run
from store.tools import ready
from store.tools.context import Tx
lazy from app.tui.dialogs.composer import Composer, Draft

HEAD_OF_QUEUE = 100
NEXT_FRAME = 0.016

READY = Actions(
    "ready",
    "The queue and the fleet",
    Action("steer", "s", "Steer the run: tell it something", footer="steer"),
    Action("pause", "p", "Pause the run", footer="pause"),
    Action("resume", "p", "Resume the run", footer="resume"),
    Action("stop", "x", "Stop the run", footer="stop"),
    Action("release", "r", "Release the lease", footer="release"),
    Action("fleet", "f", "Go to the fleet", footer="fleet"),
    Action("queue", "f", "Go to the queue", footer="queue"),
    Action("switch_project", "w", "Switch project", footer="project"),
    Action("issue", "i", "Go to the issue"),
)


class ReadyPane(TwinPane):
    ACTIONS: ClassVar[tuple[Actions, ...]] = (READY, READING)

    def __init__(self) -> None:
        super().__init__(RowList(lines=2), markable=True)
        self.queue, self.fleet = self.first, self.second
        self.project_id: str | None = None

    def fill(self, tx: Tx) -> None:
        """An edit shows in the queue, so a fleet that is listed already can follow a frame on."""
        project = tx.get(Project, self.project_id)
        self.project_id = project.id if project else None
        self._fill_queue(tx, project)
        if self.fleet.current is None:
            self._fill_fleet()
        else:
            self.muster.schedule.soon(NEXT_FRAME, self._fill_fleet, name="fleet")

    def _fill_queue(self, tx: Tx, project: Project | None) -> None:
        entries = list(islice(ready.queue(tx, project, batch=HEAD_OF_QUEUE + 1), HEAD_OF_QUEUE + 1))
        head = entries[:HEAD_OF_QUEUE]
        show_keyed(self.queue, look.queue_outline(head), partial(look.place_rows, head))
        size = f"the first {HEAD_OF_QUEUE}" if len(entries) > HEAD_OF_QUEUE else str(len(entries))
        self.queue.entitle("Queue", project.name if project else "all projects", size)
        has_open = entries or _has_open_issue(tx, project)
        self.queue.empty = vacancy(
            "Nothing is ready",
            "Every open issue is held, blocked or in review." if has_open else "No issue is open.",
            (self.muster.keymap.hint(EDITING, "new"), "write a new one"),
        )

    def _fill_fleet(self) -> None:
        def load(tx: Tx, keys: list[str]) -> list[Row]:
            return [look.post_row(tx, posts[key]) for key in keys]

        with self.muster.workspace.reading() as tx:
            posts = {post.key: post for post in look.posts(tx, self.project_id)}
            show_keyed(self.fleet, list(posts), load)
        runs = [post.run for post in posts.values() if post.run]
        cost = sum(run.cost_usd or 0 for run in runs)
        self.fleet.entitle("Fleet", counted(len(runs), "run"), f"${cost:,.2f}" * bool(cost))
        in_view = max(1, min(len(posts), self.app.size.height // 5))
        self.fleet.styles.height = 2 + self.fleet.lines * in_view
        self.fleet.caption(f"{in_view} of {len(posts)} in view" if len(posts) > in_view else "")
        self.fleet.empty = Text.assemble(
            ("No agent is at work. ", "muted"),
            ("muster setup", "key"),
            (" connects them.", "muted"),
        )

    def show_detail(self, tx: Tx) -> None:
        super().show_detail(tx)
        place = self.queue.current.value if self.queue.current else None
        self.queue.caption(f"No. {place.number}: {place.reason}" if place else "")

    def describe(self, tx: Tx, row: Row) -> Iterator[RenderableType]:
        if isinstance(row.value, Post) and (run := row.value.run):
            yield from filter(None, [dotted(run.actor.model, run.worktree)])
        if issue := tx.get(Issue, row.value.issue_id):
            yield from self.issue_page(tx, issue)

    def selected_issues(self) -> list[str]:
        return [row.key for row in self.queue.chosen if isinstance(self._value, Place)]

    @property
    def _value(self) -> Place | Post | None:
        return self.list.current.value if self.list.current else None

    @property
    def _post(self) -> Post:
        assert isinstance(self._value, Post), "no control is offered outside the fleet"
        return self._value

    @property
    def _run(self) -> Run:
        assert self._post.run, "no control of a run is offered without one"
        return self._post.run

    def can(self, action: str) -> bool:
        allowed = super().can(action)
        post = self._value if isinstance(self._value, Post) else None
        run = post.run if post else None
        applies = {
            "steer": run,
            "stop": run,
            "pause": run and not run.paused,
            "resume": run and run.paused,
            "release": post and post.lease,
            "fleet": self.list is self.queue,
            "queue": self.list is self.fleet,
            "issue": self._value,
        }
        return bool(applies.get(action, allowed))

    def action_fleet(self) -> None:
        self.turn_to(self.fleet)

    def action_queue(self) -> None:
        self.turn_to(self.queue)

    async def action_issue(self) -> None:
        if self._value:
            await self.muster.open_issue(self._value.issue_id)

    def action_switch_project(self) -> None:
        def switch(project_id: str | None) -> None:
            self.project_id = project_id
            self.queue.show([])
            self.fleet.show([])
            self.muster.live.reload()

        with self.muster.workspace.reading() as tx:
            projects = [Choice("All projects", None), *choices.projects(tx)]
        self.muster.open_dialog(Picker("Project", projects, switch, current=self.project_id))

    # Controls

    def action_pause(self) -> None:
        call_store(self.muster, f"Paused {_named(self._run)}", [controlling(self._run.id, "pause")])

    def action_resume(self) -> None:
        run = self._run
        call_store(self.muster, f"Resumed {_named(run)}", [controlling(run.id, "resume")])

    def action_stop(self) -> None:
        require_online(self.muster)
        run = self._run
        stop = partial(
            call_store, self.muster, f"Stopped {_named(run)}", [controlling(run.id, "stop")]
        )
        text = "The run ends as canceled, for good. The agent learns of it at its next call."
        self.muster.open_dialog(Confirm(f"Stop {_named(run)}?", text, stop, verb="stop"))

    def action_release(self) -> None:
        require_online(self.muster)
        post = self._post
        assert post.lease
        whose = f"{one_line(post.lease.actor.label)}'s lease"
        release = partial(call_store, self.muster, f"Released {whose}", [releasing(post.issue_id)])
        text = "The issue goes back to the queue" + (" once its run ends." if post.run else ".")
        self.muster.open_dialog(Confirm(f"Release {whose}?", text, release, verb="release"))

    def action_steer(self) -> None:
        require_online(self.muster)
        run = self._run

        def steer(draft: Draft) -> None:
            if draft.body.strip():
                call = controlling(run.id, "steer", body=draft.body.strip())
                keep_draft = partial(self.muster.workspace.notes.put, composer.note, draft)
                call_store(self.muster, f"Steered {_named(run)}", [call], keep_draft)

        title, advice = f"Steer {_named(run)}", "What should it do differently?"
        composer = Composer(title, f"steer:{run.id}", steer, placeholder=advice, verb="send")
        self.muster.open_dialog(composer)


def _named(run: Run) -> str:
    return f"{run.actor.label} on {run.identifier}"


def _has_open_issue(tx: Tx, project: Project | None) -> bool:
    among, params = (" AND home = ?", (project.id,)) if project else ("", ())
    return bool(tx.db.value(f"SELECT 1 FROM issues WHERE open = 1{among} LIMIT 1", params))
