"""What the place where someone stands says about their work: repository, commit, team and lane."""

from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from store.evidence.inference import mentions_around
from store.evidence.records import About
from store.model.refusals import BadInput, Refusal
from store.providers import conventions
from store.providers.git.repository import Repository
from store.providers.git.shipping import DEFAULT_LANE, ReleaseSync
from store.providers.git.versions import read_versions

DEFAULT_ROOTS = ("docs/testing",)


class Workplace:
    def __init__(self, folder: Path) -> None:
        self.repository = Repository(folder := folder.resolve())
        self.worktree = conventions.worktree(folder)
        self.top = self.worktree or folder
        found = conventions.find(folder)
        self.convention = found.convention if found else conventions.Convention(backend="default")
        self.team = self.convention.linear.team if self.convention.linear else None

    @property
    def evidence_roots(self) -> list[Path]:
        roots = [(self.top / root).resolve() for root in self.convention.evidence or DEFAULT_ROOTS]
        if outside := [root for root in roots if not root.is_relative_to(self.top)]:
            raise Refusal(
                f"the evidence root {outside[0]} is outside the repository; "
                f"correct `evidence` in {conventions.FILE}"
            )
        return roots

    @cached_property
    def _position(self) -> dict[str, str | None]:
        head = self.repository.head() if self.worktree else None
        return {"commit": head, "repo": self.repository.name()} if head else {}

    def about(self, file: Path | None, said: dict[str, Any], root: Path | None = None) -> About:
        """What was said of a file, under its JSON names, filled in from here."""
        known: dict[str, Any] = dict(self._position)
        if file:
            inside = file.is_relative_to(self.top)
            name = file.relative_to(self.top).as_posix() if inside else file.name
            known["fileName"] = name.encode(errors="replace").decode()
        if file and not said.get("issueKey"):
            roots = (each for each in self.evidence_roots if file.is_relative_to(each))
            around = mentions_around(file, self.top, root or next(roots, None))
            known |= {"mentions": around, "team": self.team}
        return checked_about(known | said)

    def release_sync(self, lane: str | None = None) -> tuple[ReleaseSync, list[str]]:
        """Its versions, and the names of those that a shallow clone cannot tell."""
        chosen = self.convention.releases or conventions.ReleaseSource()
        if (chosen.source or "tags").strip().lower() not in ("tags", "git"):
            raise Refusal(
                f"`releases.source` in {conventions.FILE} is `{chosen.source}`, and Muster reads "
                "versions only from git tags; set it to `tags`, or remove it"
            )
        versions = read_versions(self.repository)
        sync = ReleaseSync(
            repository=self.repository.name(),
            lane=lane or chosen.lane or DEFAULT_LANE,
            team=self.team,
            versions=versions.whole,
        )
        return _checked(sync, ReleaseSync, "record these versions"), versions.incomplete


def checked_about(fields: dict[str, Any]) -> About:
    return _checked(fields, About, "describe the evidence so")


def _checked[T](value: object, shape: type[T], doing: str) -> T:
    """As a service would read it, so that a local store takes no more than a remote one."""
    try:
        return msgspec.json.decode(msgspec.json.encode(value), type=shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise BadInput(f"cannot {doing}: {error}") from None
