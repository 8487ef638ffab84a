"""A repository's `v*` tags and the commits that each one added, from one walk of its history."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from store.model import times
from store.model.refusals import Refusal
from store.providers.git.repository import Repository
from store.providers.git.shipping import Listed, Tagged
from store.tools.mentions import mentions
from store.tools.releases import version_order

LISTED_COMMITS = 1_000
SUBJECT_CHARS = 200
_LAST_SECOND = 253_402_300_799


class Tag(NamedTuple):
    name: str
    commit: str
    tagged_at: str
    """In seconds. A light tag has none."""


class Commit(NamedTuple):
    sha: str
    committed_at: str
    parents: list[str]
    message: str


class Versions(NamedTuple):
    whole: list[Tagged]
    """Oldest first."""
    incomplete: list[str]
    """Those whose history a shallow clone has cut. Recording one would lose some of its items."""


def read_versions(repository: Repository) -> Versions:
    tags = _tags(repository)
    if not tags:
        return Versions([], [])
    added: list[list[Commit]] = [[] for _ in tags]
    dates = dict.fromkeys((tag.commit for tag in tags), "")
    # Bit n of a commit's mask says that version n contains it. Children come before parents.
    masks: dict[str, int] = defaultdict(int)
    for place, tag in enumerate(tags):
        masks[tag.commit] |= 1 << place
    for commit in _history(repository, tags):
        mask = masks.pop(commit.sha)
        for parent in commit.parents:
            masks[parent] |= mask
        if commit.sha in dates:
            dates[commit.sha] = commit.committed_at
        for place in _set_bits(mask & ~(mask << 1)):
            added[place].append(commit)
    cut = _shallow_ends(repository)
    versions = Versions([], [])
    for tag, commits in zip(tags, added, strict=True):
        if any(commit.sha in cut for commit in commits):
            versions.incomplete.append(tag.name)
        else:
            versions.whole.append(_tagged(tag, dates[tag.commit], commits))
    if not versions.whole:
        raise Refusal(
            "this is a shallow clone, which lacks the history of every version; "
            "run `git fetch --unshallow --tags` first"
        )
    return versions


def _tags(repository: Repository) -> list[Tag]:
    """In version order."""
    fields = "--format=%(refname:strip=2) %(objectname) %(taggerdate:unix)"
    listing = repository.git("for-each-ref", fields, "refs/tags/[vV][0-9]*")
    refs = [line.split(" ") for line in listing.split("\n") if line]
    # A tag may point at another tag, or at something that is no commit at all.
    wanted = "".join(f"{target}^{{commit}}\n" for _, target, _ in refs)
    peeled = repository.git("cat-file", "--batch-check=%(objectname)", feed=wanted).splitlines()
    tags = [
        Tag(name, commit, tagged_at)
        for (name, _, tagged_at), commit in zip(refs, peeled, strict=True)
        if not commit.endswith(" missing")
    ]
    # `v1`, moved along to the latest `v1.x.y`, is a pointer and not a version.
    pointers = {
        (tag.commit, tag.name[:at])
        for tag in tags
        for at, character in enumerate(tag.name.partition("-")[0])
        if character == "."
    }
    versions = (tag for tag in tags if (tag.commit, tag.name) not in pointers)
    return sorted(versions, key=lambda tag: (version_order(tag.name), tag.name))


def _history(repository: Repository, tags: list[Tag]) -> Iterator[Commit]:
    log = repository.git(
        *("log", "--stdin", "--topo-order", "-z", "--format=%H %ct %P%n%B"),
        *("--no-show-signature", "--no-notes", "--encoding=UTF-8"),
        feed="".join(f"{tag.commit}\n" for tag in tags),
    )
    for entry in log.split("\0")[:-1]:
        header, _, message = entry.partition("\n")
        sha, committed_at, parents = header.split(" ", 2)
        yield Commit(sha, committed_at, parents.split(), message)


def _set_bits(mask: int) -> Iterator[int]:
    while mask:
        yield mask.bit_length() - 1
        mask ^= 1 << mask.bit_length() - 1


def _shallow_ends(repository: Repository) -> set[str]:
    ends = repository.shared_folder() / "shallow"
    return set(ends.read_text().split()) if ends.exists() else set()


def _tagged(tag: Tag, committed_at: str, commits: list[Commit]) -> Tagged:
    seconds = min(int(tag.tagged_at or committed_at or 0), _LAST_SECOND)
    return Tagged(
        tag=tag.name,
        commit=tag.commit,
        date=times.stamp(datetime.fromtimestamp(seconds, UTC)),
        date_kind="tag" if tag.tagged_at else "commit",
        mentions=mentions("\n".join(commit.message for commit in reversed(commits))),
        commits=[Listed(each.sha, _subject(each.message)) for each in commits[:LISTED_COMMITS]],
        commits_left_out=max(0, len(commits) - LISTED_COMMITS),
    )


def _subject(message: str) -> str:
    subject = message.lstrip().partition("\n")[0].strip()
    return subject if len(subject) <= SUBJECT_CHARS else subject[: SUBJECT_CHARS - 1] + "…"
