"""The demo's story, as data: the shapes of the TOML files in this folder."""

from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from store.model.shape import Json

FOLDER = Path(__file__).parent
PROJECTS = ("crossings", "gangway")

Move = Literal[
    "answer",
    "ask",
    "ask_to_destroy",
    "cancel",
    "check",
    "claim",
    "comment",
    "fail",
    "plan",
    "release",
    "report",
    "start",
    "work",
]


class Part(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Script(Part):
    """What a worker says and shows for an issue. What is left out is improvised."""

    plan: str = ""
    steps: tuple[str, ...] = ()
    report: str = ""
    tests: tuple[str, ...] = ()
    """Named in a log of passing tests."""
    evidence: tuple[str, ...] = ()
    """Files in `evidence/`."""
    gaps: tuple[str, ...] = ()


class Line(Part, array_like=True):
    ago: str
    who: str
    move: Move
    words: str = ""


class StoryIssue(Part):
    filed: tuple[str, str]
    """How long ago, and by whom."""
    title: str
    description: str = ""
    state: str = "Todo"
    priority: int = 0
    labels: tuple[str, ...] = ()
    estimate: int | None = None
    parent: str | None = None
    blocked_by: tuple[str, ...] = ()
    script: Script = msgspec.field(default_factory=Script)
    history: tuple[Line, ...] = ()


class StoryRelease(Part):
    ago: str
    version: str
    ships: tuple[str, ...]


class StoryProject(Part):
    name: str
    summary: str
    repository: str
    releases: tuple[StoryRelease, ...]
    issues: dict[str, StoryIssue]


class Cast(Part):
    labels: tuple[Json, ...]
    workers: tuple[str, ...]
    reviewer: str
    models: dict[str, str]
    improvised: Script


class Story(Part):
    cast: Cast
    projects: tuple[StoryProject, ...]

    def script_for(self, title: str) -> Script:
        issues = (issue for project in self.projects for issue in project.issues.values())
        own = next((issue.script for issue in issues if issue.title == title), Script())
        given = {name: value for name, value in msgspec.structs.asdict(own).items() if value}
        if own.evidence:
            given["tests"] = own.tests
        return msgspec.structs.replace(self.cast.improvised, **given)


@cache
def read_story() -> Story:
    def text(name: str) -> bytes:
        return (FOLDER / f"{name}.toml").read_bytes()

    projects = tuple(msgspec.toml.decode(text(name), type=StoryProject) for name in PROJECTS)
    return Story(msgspec.toml.decode(text("cast"), type=Cast), projects)


def evidence_of(script: Script) -> dict[str, bytes]:
    """The files that prove the work, by name."""
    files = {name: (FOLDER / "evidence" / name).read_bytes() for name in script.evidence}
    if script.tests:
        passes = "".join(f"test_{name} PASSED\n" for name in script.tests)
        files["tests.log"] = f"$ make test\n{passes}\n{len(script.tests)} passed\n".encode()
    return files
