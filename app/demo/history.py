"""Plays the story's past through the real tools, on a clock that is set back for each moment."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from app.demo.player import Player
from app.demo.story import Line, Story, StoryIssue, StoryProject, StoryRelease
from store.home import Home
from store.journal.commit import Request
from store.journal.tracker import Tracker
from store.model import times
from store.model.ids import sha256
from store.tools.releases import Shipped, record_releases

UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60}
BEGINNING = "60d"
STEP_SECONDS = 11 * 60
"""Between one report and the next, in a whole piece of `work`."""

Moment = tuple[float, Callable[[], object]]
"""How many seconds ago, and what happened."""


def seconds(ago: str) -> float:
    return sum(int(part[:-1]) * UNIT_SECONDS[part[-1]] for part in ago.split())


class History:
    def __init__(self, story: Story, now: float) -> None:
        self._story = story
        self._now = now
        self._ago = seconds(BEGINNING)
        self._keys: dict[str, str] = {}

    def clock(self) -> float:
        return self._now - self._ago

    def play(self, home: Home, tracker: Tracker) -> dict[str, str]:
        self._tracker = tracker
        self._player = cache(lambda name: Player(name, home, tracker, self._story))
        owner = self._player("owner")
        for label in self._story.cast.labels:
            owner.call("save_issue_label", **label)
        moments: list[Moment] = []
        for project in self._story.projects:
            owner.call(
                "save_project", name=project.name, summary=project.summary, state="In Progress"
            )
            moments += self._moments(project)
        for self._ago, happen in sorted(moments, key=lambda moment: -moment[0]):
            happen()
        return self._keys

    def _moments(self, project: StoryProject) -> Iterator[Moment]:
        for name, issue in project.issues.items():
            filed = seconds(issue.filed[0])
            yield filed, partial(self._file, project, name, issue)
            for blocker in issue.blocked_by:
                both_filed = min(filed, seconds(project.issues[blocker].filed[0]))
                yield both_filed - 60, partial(self._block, name, blocker)
            for line in issue.history:
                yield from self._moves(name, issue, line)
        for release in project.releases:
            yield seconds(release.ago), partial(self._ship, project, release)

    def _moves(self, name: str, issue: StoryIssue, line: Line) -> Iterator[Moment]:
        steps = len(self._story.script_for(issue.title).steps)
        moves = ["start", *["report"] * steps, "land"] if line.move == "work" else [line.move]
        for number, move in enumerate(moves):
            ago = seconds(line.ago) - number * STEP_SECONDS
            yield ago, partial(self._move, self._player(line.who), name, move, line.words)

    def _move(self, player: Player, name: str, move: str, words: str) -> None:
        key = self._keys[name]
        match move:
            case "plan":
                player.call("save_issue", id=key, cycle=words)
            case "cancel":
                player.call("save_issue", id=key, state="Canceled")
            case "fail":
                player.end_run(key, "failed", words)
            case "ask":
                player.ask(key, words, purpose="decision")
            case "ask_to_destroy":
                player.ask(key, words, purpose="gate", gate="destructive_action")
            case _:
                getattr(player, move)(key, *([words] if words else []))

    def _file(self, project: StoryProject, name: str, issue: StoryIssue) -> None:
        self._keys[name] = self._player(issue.filed[1]).call(
            "save_issue",
            project=project.name,
            title=issue.title,
            description=issue.description.strip(),
            state=issue.state,
            priority=issue.priority,
            labels=issue.labels,
            estimate=issue.estimate,
            parentId=issue.parent and self._keys[issue.parent],
        )["identifier"]

    def _block(self, name: str, blocker: str) -> None:
        lead = self._player("lead")
        lead.call("save_issue", id=self._keys[name], blockedBy=[self._keys[blocker]])

    def _commit(self, project: StoryProject, name: str) -> dict[str, str]:
        subject = f"{self._keys[name]}: {project.issues[name].title}"
        return {"sha": sha256(subject.encode())[:40], "subject": subject}

    def _ship(self, project: StoryProject, release: StoryRelease) -> None:
        shipped = Shipped(
            version=release.version,
            tag=release.version,
            commit=sha256(release.version.encode())[:40],
            date=times.now(self.clock),
            date_kind="tag",
            keys=[self._keys[name] for name in release.ships],
            commits=[self._commit(project, name) for name in release.ships],
        )
        self._tracker.write(
            self._player("lead").caller,
            Request("record_releases"),
            lambda tx: record_releases(tx, project.repository, "repository", [shipped]),
        )
