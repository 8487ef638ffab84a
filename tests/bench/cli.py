"""Everyday commands as whole processes, beside an empty Python and the peers that are installed."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from functools import partial
from pathlib import Path

from tests.bench import generate
from tests.bench.harness import Row, interleaved, p50

MUSTER = str(Path(sys.executable).with_name("muster"))
FLOOR = [sys.executable, "-c", "import click, msgspec, sqlite3, platformdirs"]
ROUNDS = 15
RARE_WORD = generate.VOCABULARY[2_000]

COMMANDS = {
    "new": ["new", "Retry on timeout", "-p", "high"],
    "edit": ["edit", "LOCAL-321", "--priority", "low"],
    "show": ["show", "LOCAL-321"],
    "list": ["list"],
    "ready": ["ready"],
    "search": ["search", RARE_WORD],
    "search of a common word": ["search", "timeout"],
}
TASKWARRIOR = {
    "new": ["add", "Retry on timeout", "priority:H"],
    "edit": ["123", "modify", "priority:L"],
    "show": ["123", "info"],
    "list": ["list", "limit:50"],
    "ready": ["ready", "limit:50"],
    "search": [f"/{RARE_WORD}/", "all", "limit:50"],
}
BACKLOG = {
    "new": ["task", "create", "Retry on timeout", "--priority", "high"],
    "edit": ["task", "edit", "321", "--priority", "low"],
    "show": ["task", "view", "321", "--plain"],
    "list": ["task", "list", "--plain"],
    "search": ["search", RARE_WORD, "--plain"],
}

# A child's peak memory starts from its parent's, so a small parent has to do the measuring.
_PEAK = """
import os, sys
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
print(os.wait4(child, 0)[2].ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def rows(scale):
    ours = {}
    for size in (scale.small, scale.large):
        run = partial(_run, environment=environment_for(scale, scale.home(size), by_default=True))
        actions = [partial(run, [MUSTER, *arguments]) for arguments in COMMANDS.values()]
        ours[size] = dict(zip(COMMANDS, actions, strict=True))
        floor, *times = map(p50, interleaved(partial(run, FLOOR), *actions, count=ROUNDS))
        yield Row(f"Python with four imports, beside {size:,}", floor, "ms")
        for name, time in zip(COMMANDS, times, strict=True):
            yield Row(f"muster {name}, {size:,} issues", time, "ms")
            yield Row(f"muster {name}, {size:,} issues, over that Python", time / floor, "×", 1.4)
        peaks = [run([sys.executable, "-S", "-c", _PEAK, MUSTER, *a]) for a in COMMANDS.values()]
        most = max(float(output.split()[-1]) for output in peaks)
        yield Row(f"Most memory of any of them, {size:,} issues", most, "MB", 45)
    for peer, command, fill, commands, rounds in (
        ("Taskwarrior", "task", _fill_taskwarrior, TASKWARRIOR, ROUNDS),
        ("Backlog.md", "backlog", _fill_backlog, BACKLOG, 3),
    ):
        if shutil.which(command):
            folder = scale.empty_home().folder
            folder.mkdir(parents=True)
            run = fill(folder, scale.small)
            peer = f"{peer} {run([command, '--version']).decode().strip()}"
            for name, arguments in commands.items():
                both = partial(run, [command, *arguments]), ours[scale.small][name]
                time, our_time = map(p50, interleaved(*both, count=rounds, warm_up=1))
                yield Row(f"{peer} {name}, {scale.small:,} issues", time, "ms")
                yield Row(
                    f"muster {name}, as fast as {peer}", time / our_time, "×", 2, at_least=True
                )


def environment_for(scale, home, *, by_default=False):
    """As an installed Muster runs: with its bytecode cached, and no other setting."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("MUSTER_", "PYTHON"))}
    kept["PYTHONPYCACHEPREFIX"] = str(scale.folder / "bytecode")
    if not (by_default and sys.platform == "linux"):
        return kept | {"MUSTER_HOME": str(home.folder)}
    # Most people set no MUSTER_HOME, and so pay for finding the usual folder.
    (home.folder / "muster").symlink_to(".")
    return kept | {"XDG_DATA_HOME": str(home.folder)}


def _run(command, environment, cwd=None):
    done = subprocess.run(
        command, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout


def _fill_taskwarrior(folder, count):
    def task(item):
        at = item.created.strftime("%Y%m%dT%H%M%SZ")
        notes = filter(None, [item.description, *item.comments])
        fields = {
            "uuid": str(uuid.UUID(int=item.number)),
            "description": item.title,
            "entry": at,
            "status": "completed" if item.state == "Done" else "pending",
            "end": at if item.state == "Done" else None,
            "project": item.project.replace(" ", ""),
            "priority": (None, "H", "H", "M", "L")[item.priority],
            "tags": item.labels,
            "depends": item.blocked_by and str(uuid.UUID(int=item.blocked_by)),
            "annotations": [{"entry": at, "description": note} for note in notes],
        }
        return {name: value for name, value in fields.items() if value}

    (folder / "taskrc").write_text(f"data.location={folder}\nconfirmation=off\nhooks=off\n")
    (folder / "tasks.json").write_text(json.dumps([task(item) for item in generate.items(count)]))
    run = partial(_run, environment=os.environ | {"TASKRC": str(folder / "taskrc")})
    run(["task", "import", str(folder / "tasks.json")])
    run(["task", "list", "limit:1"])  # Its first report moves finished tasks to another file.
    return run


def _fill_backlog(folder, count):
    tasks = folder / "backlog" / "tasks"
    tasks.mkdir(parents=True)
    (folder / "backlog" / "config.yml").write_text(
        'project_name: "Bench"\nstatuses: ["To Do", "In Progress", "Done"]\n'
        "remote_operations: false\nauto_commit: false\ncheck_active_branches: false\n"
    )
    for item in generate.items(count):
        header = {
            "id": f"TASK-{item.number}",
            "title": item.title,
            "status": item.state if item.state in ("Done", "In Progress") else "To Do",
            "assignee": [item.assignee] if item.assignee else [],
            "created_date": item.created.strftime("%Y-%m-%d"),
            "labels": item.labels,
            "dependencies": [f"TASK-{item.blocked_by}"] if item.blocked_by else [],
            "priority": ("low", "high", "high", "medium", "low")[item.priority],
        }
        front = "".join(f"{name}: {json.dumps(value)}\n" for name, value in header.items())
        body = "\n\n".join([item.description, *item.comments])
        name = f"task-{item.number} - {item.title.replace(' ', '-')[:60]}.md"
        (tasks / name).write_text(f"---\n{front}---\n\n## Description\n\n{body}\n")
    run = partial(_run, environment=os.environ, cwd=folder)
    run(["git", "init", "--quiet"])
    return run
