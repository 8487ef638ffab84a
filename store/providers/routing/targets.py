"""What each backend needs to be told: a folder, a GitHub repository or a Linear team."""

import os
import re
from pathlib import Path

from store.model.refusals import Refusal
from store.providers.git.repository import Repository, name_of_remote
from store.providers.routing.places import GITHUB_REPO, Place

OF = {
    "directory": "markdown",
    "githubRepo": "github",
    "linearTeam": "linear",
    "linearProject": "linear",
    "linearLabel": "linear",
}


def check(place: Place) -> None:
    assert place.root and place.convention
    if place.backend == "markdown":
        place.folder()
    if place.backend == "github" and not re.fullmatch(GITHUB_REPO, place.github_repo):
        raise Refusal("name the GitHub repository as owner/name, with `githubRepo` (--github)")
    if place.backend == "linear" and not (place.convention.linear and place.convention.linear.team):
        raise Refusal("name the Linear team, with `linearTeam` (--team)")


def github_origin(root: Path) -> str:
    """`owner/name` if the repository's origin is on GitHub, or else nothing."""
    host, _, repo = (name_of_remote(_origin(root)) or "").partition("/")
    return repo if host == "github.com" else ""


def are_clones(one: Path, other: Path) -> bool:
    """Whether they have the same origin, or one is the other's."""
    return not _names(one).isdisjoint(_names(other))


def _names(root: Path) -> set[str]:
    origin = _origin(root)
    local = os.path.realpath(root / origin.removeprefix("file://"))
    return {str(root), name_of_remote(origin) or local}


def _origin(root: Path) -> str:
    return Repository(root).ask("config", "--get", "remote.origin.url") or ""
