import pytest

from syncclient.replica import Replica
from syncclient.syncing import sync_once
from tests.support.syncing import Direct


class Laptop(Replica):
    """A client that is offline except while it syncs."""

    def __init__(self, path, tracker):
        super().__init__(path, tracker.clock)
        self.remote = Direct(tracker)

    def sync(self, **options):
        sync_once(self, self.remote, **options)

    def issue(self, key):
        return self.call("get_issue", {"id": key, "includeRelations": True})

    def save(self, **arguments):
        return self.edit("save_issue", arguments)

    def states(self):
        return [entry.state for entry in self.entries()]


@pytest.fixture
def open_laptop(tracker, tmp_path):
    opened = []

    def open_laptop(name="laptop"):
        opened.append(Laptop(tmp_path / f"{name}.db", tracker))
        return opened[-1]

    yield open_laptop
    for laptop in opened:
        laptop.close()


@pytest.fixture
def laptop(open_laptop, owner, lark):
    """In step with a store that has two labels, a project and LOCAL-1."""
    for name in ("api", "ui"):
        owner.create_issue_label(name=name)
    owner.save_project(name="Site")
    lark.new("First", description="one\ntwo\nthree")
    laptop = open_laptop()
    laptop.sync()
    return laptop
