"""Markdown folders, and what routing adds to a call on the built-in tracker."""

import os
import random
import shutil
import subprocess

from store.backup import sides
from store.model.actors import Caller
from store.providers.routing.places import ITEMS
from store.service.desk import Desk
from tests.bench.harness import Row, interleaved, p50, samples, timed
from tests.support.commands import INSTALLED

LARK = Caller.named("lark")
WORDS = "retry upload proxy cache token parser layout export queue timeout login index".split()  # noqa: SIM905


def rows(scale):
    yield from _markdown(scale, 2_000, target=300)
    yield from _markdown(scale, scale.small, target=None)
    yield from _routing(scale)


def write_items(folder, count):
    chance = random.Random(count)
    folder.mkdir(parents=True)
    for number in range(count):
        title = " ".join(chance.choices(WORDS, k=6))
        blocker = f"depends_on: W-{chance.randrange(number):06}\n" if number % 10 == 9 else ""
        (folder / f"W-{number:06}-{title.replace(' ', '-')}.md").write_text(
            f"---\nid: W-{number:06}\ntitle: {title}\n"
            f"status: {chance.choice(['todo', 'in_progress', 'done', 'done'])}\n"
            f"owner: {chance.choice(['lark', 'wren'])}\npriority: {chance.randrange(5)}\n{blocker}"
            "created: 2026-01-05T09:00:00.000Z\n"
            f"updated: 2026-02-{chance.randrange(1, 29):02}T09:00:00.000Z\n"
            f'labels: ["{chance.choice(WORDS)}"]\n---\n\n{" ".join(chance.choices(WORDS, k=80))}\n'
        )


def _repository(home, backend):
    root = home.folder.with_name(f"{home.folder.name}-{backend}")
    (root / ".git").mkdir(parents=True)
    with home.open_tracker() as tracker:
        Desk(home, tracker, root).call(LARK, "init_repository", {"backend": backend})
    return root


def _markdown(scale, count, target):
    home = scale.empty_home()
    root = _repository(home, "markdown")
    write_items(root / ITEMS, count)
    name = f"Markdown, {count:,} items"

    def command():
        environment = os.environ | {"MUSTER_HOME": str(home.folder)}
        subprocess.run(
            [INSTALLED, "list"], cwd=root, env=environment, capture_output=True, check=True
        )

    with home.open_tracker() as tracker:
        desk = Desk(home, tracker, root)

        def first_list():
            shutil.rmtree(home.folder / sides.FOLDER, ignore_errors=True)
            return timed(lambda: desk.call(LARK, "list_issues", {}))

        def first_command():
            shutil.rmtree(home.folder / sides.FOLDER, ignore_errors=True)
            return timed(command)

        def edit():
            desk.call(LARK, "save_issue", {"id": "W-000007", "title": str(random.random())})

        yield Row(
            f"{name}: the first list_issues", p50([first_list() for _ in "abc"]), "ms", target
        )
        firsts = [first_command() for _ in range(3)]
        yield Row(f"{name}: the first `muster list`", p50(firsts), "ms", target)
        listing = samples(lambda: desk.call(LARK, "list_issues", {}), 20)
        yield Row(f"{name}: list_issues", p50(listing), "ms", target)
        yield Row(f"{name}: `muster list`", p50(samples(command, 7, 1)), "ms", target)
        yield Row(f"{name}: save_issue", p50(samples(edit, 10)), "ms")


def _routing(scale):
    plain, routed = scale.empty_home(), scale.empty_home()
    root = _repository(routed, "builtin")
    with plain.open_tracker() as one, routed.open_tracker() as other:
        desks = Desk(plain, one, scale.folder), Desk(routed, other, root)
        for desk in desks:
            desk.call(LARK, "save_issue", {"title": "An issue"})
        call = LARK, "get_issue", {"id": "LOCAL-1"}
        bare, *through = map(
            p50, interleaved(lambda: one.call(*call), *(lambda d=d: d.call(*call) for d in desks))
        )
    yield Row("What the desk adds to a call, with no project", through[0] - bare, "ms")
    yield Row("What the desk adds to a call, in a built-in repository", through[1] - bare, "ms")
