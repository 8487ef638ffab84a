"""Runs git in a folder, and names the repository so that its clones and worktrees agree."""

import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

from store.model.refusals import Refusal

_URL = re.compile(r"[\w+.-]+://(?:[^/]*@)?(?P<host>\[[^]]+]|[^/:]+)(?::\d*)?/(?P<path>[^?#]+)")
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:]+):(?!//)(?P<path>.+)")
_SAME_HOST = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_LOCAL_HOPS = 4


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def git(self, *arguments: str, feed: str = "") -> str:
        try:
            done = subprocess.run(
                ["git", "-C", self.folder, *arguments], input=feed.encode(), capture_output=True
            )
        except FileNotFoundError:
            raise Refusal("git is not installed, or not on the PATH") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise Refusal(f"git cannot read {self.folder}: {said[:500]}")
        return done.stdout.decode(errors="replace")

    def ask(self, *arguments: str) -> str | None:
        """Git's answer, or None where it has none."""
        try:
            return self.git(*arguments).strip() or None
        except Refusal:
            return None

    def head(self) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "HEAD")

    def shared_folder(self) -> Path:
        """The git folder that all its worktrees share."""
        return (self.folder / self.git("rev-parse", "--git-common-dir").rstrip("\n")).resolve()

    def name(self, hops: int = _LOCAL_HOPS) -> str:
        """As `github.com/owner/name`, from its origin. Without one, `local/` and its folder."""
        origin = self.ask("remote", "get-url", "origin") or self._only_remote()
        if origin and (hosted := name_of_remote(origin)):
            return hosted
        shared = self.shared_folder()
        top = shared.parent if shared.name == ".git" else shared
        if origin:
            top = top / unquote(origin.removeprefix("file://"))
            if hops and (source := Repository(top)).ask("rev-parse", "--git-dir"):
                return source.name(hops - 1)
        return f"local/{top.name.removesuffix('.git')}"

    def _only_remote(self) -> str | None:
        remotes = (self.ask("remote") or "").split()
        return self.ask("remote", "get-url", "--", remotes[0]) if len(remotes) == 1 else None


def name_of_remote(url: str) -> str | None:
    """One name for every spelling of an address, with no credential in it. None for a path."""
    found = None if url.startswith("file:") else _URL.match(url) or _SCP.match(url)
    if found is None:
        return None
    host = found["host"].lower().removeprefix("www.")
    path = found["path"].strip("/").lower().removesuffix(".git").rstrip("/")
    return f"{_SAME_HOST.get(host, host)}/{path}"
