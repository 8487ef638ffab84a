"""`muster import` as a whole process, for each format."""

import csv
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from tests.bench import generate
from tests.bench.harness import Row, medians

MUSTER = Path(sys.executable).with_name("muster")
SECONDS_FOR_10_000 = 2.0

BEADS_STATUS = {"Done": "closed", "In Progress": "in_progress"}
LINEAR_PRIORITY = ("No priority", "Urgent", "High", "Medium", "Low")


def rows(scale):
    for name, write in (("Beads", beads), ("Linear CSV", linear_csv), ("GitHub JSON", github)):
        sizes = (scale.small, scale.large)
        paths = [_written(scale, write, count) for count in sizes]
        (small, _), (large, megabytes) = medians(
            *(partial(_first_import, scale, *pair) for pair in zip(paths, sizes, strict=True))
        )
        target = SECONDS_FOR_10_000 if scale.small == 10_000 else None
        yield Row(f"{name}, {scale.small:,} issues", small, "s", target)
        _import(home := scale.empty_home(), paths[0], created=scale.small)
        yield Row(f"{name}, the same file again", _import(home, paths[0], created=0)[0], "s")
        allowed = 1.1 * scale.large / scale.small
        over = f"{name}, {scale.large:,} issues over {scale.small:,}"
        yield Row(over, large / small, "×", allowed)
        yield Row(f"{name}, peak memory at {scale.large:,}", megabytes, "MB")


def _written(scale, write, count):
    (folder := scale.empty_home().folder).mkdir(parents=True)
    with (folder / "export").open("w", newline="") as file:
        write(file, generate.items(count))
    return folder / "export"


def _first_import(scale, path, count):
    os.sync()  # Or it would wait for whatever was written before it.
    return _import(scale.empty_home(), path, created=count)


def _import(home, path, created):
    """Seconds and megabytes."""
    started = time.perf_counter()
    with subprocess.Popen(
        [MUSTER, "import", path, "--json"],
        env=os.environ | {"MUSTER_HOME": str(home.folder)},
        stdout=subprocess.PIPE,
    ) as process:
        result = json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    assert (result["created"], result["updated"]) == (created, 0), result
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e6


def beads(file, items):
    for item in items:
        at = item.created.isoformat()
        record = {
            "id": f"bd-{item.number}",
            "title": item.title,
            "description": item.description,
            "status": BEADS_STATUS.get(item.state, "open"),
            "priority": item.priority,
            "issue_type": "task",
            "assignee": item.assignee,
            "created_by": "sam",
            "created_at": at,
            "updated_at": at,
            "closed_at": at if item.state == "Done" else None,
            "labels": item.labels,
            "dependencies": item.blocked_by
            and [{"depends_on_id": f"bd-{item.blocked_by}", "type": "blocks"}],
            "comments": [{"author": "sam", "text": c, "created_at": at} for c in item.comments],
        }
        print(json.dumps(record), file=file)


def linear_csv(file, items):
    writer = None
    for item in items:
        at = f"{item.created:%a %b %d %Y %H:%M:%S} GMT+0000 (GMT)"
        row = {
            "ID": f"ENG-{item.number}",
            "Team": "Engineering",
            "Title": item.title,
            "Description": item.description,
            "Status": item.state,
            "Estimate": item.number % 5 or "",
            "Priority": LINEAR_PRIORITY[item.priority],
            "Project": item.project,
            "Creator": "sam@example.com",
            "Assignee": item.assignee and f"{item.assignee}@example.com",
            "Labels": ", ".join(item.labels),
            **dict.fromkeys(("Cycle Number", "Cycle Name", "Cycle Start", "Cycle End")),
            "Created": at,
            "Updated": at,
            "Started": at if item.state in BEADS_STATUS else "",
            "Completed": at if item.state == "Done" else "",
            **dict.fromkeys(("Canceled", "Archived", "Due Date", "Parent issue", "Initiatives")),
            "Blocked by": item.blocked_by and f"ENG-{item.blocked_by}",
        }
        if writer is None:
            writer = csv.DictWriter(file, row, quoting=csv.QUOTE_ALL)
            writer.writeheader()
        writer.writerow(row)


def github(file, items):
    for item in items:
        at, sam = f"{item.created:%Y-%m-%dT%H:%M:%SZ}", {"login": "sam", "is_bot": False}
        record = {
            "number": item.number,
            "title": item.title,
            "body": item.description,
            "state": "CLOSED" if item.state == "Done" else "OPEN",
            "url": f"https://github.com/example/shop/issues/{item.number}",
            "author": sam,
            "assignees": [{"login": item.assignee}] if item.assignee else [],
            "labels": [{"name": name, "color": "d73a4a"} for name in item.labels],
            "milestone": None,
            "createdAt": at,
            "updatedAt": at,
            "closedAt": at if item.state == "Done" else None,
            "comments": [{"author": sam, "body": c, "createdAt": at} for c in item.comments],
        }
        file.write(("[" if item.number == 1 else ",") + json.dumps(record))
    file.write("]\n")
