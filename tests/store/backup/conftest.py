import pytest

from store.backup.restore import export_store
from store.home import Home
from store.journal.tracker import Tracker
from tests.support.calling import FakeClock
from tests.support.everything import Work


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The export of a store that holds every kind of record."""
    home = Home(tmp_path_factory.mktemp("source"))
    with Tracker(home.open_database(), FakeClock()) as tracker:
        Work(home, tracker).do_everything()
        export_store(home, tracker, home.folder / "export.zip")
    return home.folder / "export.zip"
