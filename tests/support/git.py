"""Real git repositories, untouched by the machine's own configuration."""

import os
import subprocess

ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Ada",
    "GIT_AUTHOR_EMAIL": "ada@example.org",
    "GIT_COMMITTER_NAME": "Ada",
    "GIT_COMMITTER_EMAIL": "ada@example.org",
}


class Git:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def init(cls, folder, origin="git@github.com:acme/widget.git"):
        folder.mkdir(parents=True, exist_ok=True)
        git = cls(folder)
        git("init", "--initial-branch=main")
        if origin:
            git("remote", "add", "origin", origin)
        return git

    def __call__(self, *arguments, date="2026-02-01T12:00:00+02:00", feed=None):
        environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        environment |= ISOLATED | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        done = subprocess.run(
            ["git", *arguments], cwd=self.folder, env=environment, input=feed, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace").strip()

    def commit(self, message, tag=None, **when):
        self("commit", "--allow-empty", "--allow-empty-message", "-m", message, **when)
        if tag:
            self("tag", tag)

    def load(self, commits):
        """Many commits at once, as (message, parent numbers, tags). They are numbered from 0."""
        script = []
        for number, (message, parents, tags) in enumerate(commits):
            script += [
                "reset refs/heads/main",
                f"commit refs/heads/main\nmark :{number + 1}",
                f"committer Ada <ada@example.org> {1_700_000_000 + number * 600} +0000",
                f"data {len(message.encode())}\n{message}",
                *(f"{'merge' if n else 'from'} :{parent + 1}" for n, parent in enumerate(parents)),
                *(f"reset refs/tags/{tag}\nfrom :{number + 1}" for tag in tags),
            ]
        self("fast-import", "--quiet", feed="\n".join([*script, ""]).encode())
