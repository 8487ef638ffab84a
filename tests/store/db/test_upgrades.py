"""Migrations, and the homes that each format has left behind."""

import json
import shutil
import threading
import zipfile
from contextlib import closing

import pytest

from store.backup import sides
from store.backup.archive import Export
from store.backup.checkup import examine
from store.backup.restore import restore_store, verify
from store.db import migrations, rows, settings
from store.db.issue_search import ISSUES
from store.db.migrations import FORMAT
from store.db.sqlite import Sqlite
from store.db.tables import TABLES
from store.db.words import Word
from store.home import Home
from store.journal import chains
from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.model.ids import random_id
from store.model.records import Issue
from store.model.refusals import Unavailable
from store.model.shape import encode
from syncclient.replica import Replica
from tests.fixtures import make
from tests.support.calling import Client, keys, refused
from tests.support.everything import Work, answers

NEXT = FORMAT + 1
DATES = ("createdAt", "updatedAt", "at", "startedAt", "date")
COLUMNS = "SELECT m.name, c.name FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"


def rows_of(db):
    with db.reading():
        return {t.name: sorted(db.execute(f"SELECT id, home, data FROM {t.name}")) for t in TABLES}


def dates_of(records):
    return {record["id"]: [record.get(name) for name in DATES] for record in records}


def version_of(db):
    with db.reading():
        return db.format_version()


@pytest.fixture
def upgrade(tmp_path):
    """Migrate as a later Muster would, whose new formats run these scripts."""

    def upgrade(db, *scripts):
        for version, script in enumerate(scripts, NEXT):
            (tmp_path / f"{version:03}").mkdir(exist_ok=True)
            (tmp_path / f"{version:03}/10-change.sql").write_text(script)
        migrations.migrate(db, pytest.fail, schema=tmp_path, latest=FORMAT + len(scripts))

    return upgrade


def test_a_migration_backs_up_first_and_changes_no_record(home, tracker, upgrade):
    Work(home, tracker).do_everything()
    before = rows_of(tracker.db)
    upgrade(tracker.db, "ALTER TABLE issues ADD COLUMN votes INTEGER;\n")
    assert (version_of(tracker.db), rows_of(tracker.db)) == (NEXT, before)
    chains.check_on_open(tracker.db)
    backup = home.folder / f"store.format-{FORMAT}.db"
    assert backup.stat().st_mode & 0o077 == 0
    with Tracker(Sqlite(backup)) as earlier:
        assert rows_of(earlier.db) == before


@pytest.mark.both_databases
def test_a_failing_step_takes_back_those_before_it(tracker, lark, upgrade):
    key = lark.new()
    with pytest.raises(Unavailable):
        upgrade(tracker.db, "DELETE FROM issues;\n", "ALTER TABLE absent ADD COLUMN x TEXT;\n")
    assert version_of(tracker.db) == FORMAT
    assert lark.get_issue(id=key)["identifier"] == key


def test_nothing_migrates_if_the_backup_cannot_be_made(home, tracker, upgrade):
    (home.folder / f"store.format-{FORMAT}.db").mkdir()
    with pytest.raises(Unavailable):
        upgrade(tracker.db, "CREATE TABLE votes (id TEXT);\n")
    assert version_of(tracker.db) == FORMAT


def test_processes_that_start_together_migrate_once(home, tracker, tmp_path):
    (tmp_path / f"{NEXT:03}").mkdir()
    (tmp_path / f"{NEXT:03}/10.sql").write_text("CREATE TABLE votes (id TEXT);\n")
    together, versions = threading.Barrier(4), []

    def start():
        with closing(home.open_database()) as db:
            together.wait()
            migrations.migrate(db, pytest.fail, schema=tmp_path, latest=NEXT)
            versions.append(version_of(db))

    threads = [threading.Thread(target=start) for _ in range(together.parties)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert versions == [NEXT] * together.parties


def test_a_newer_store_or_pool_is_refused_and_left_alone(home, tracker, upgrade):
    upgrade(tracker.db, "CREATE TABLE votes (id TEXT);\n")
    with Replica(home.client) as replica, replica.db.writing():
        replica.db.set_format_version(99)
    for opening in (home.open_tracker, lambda: Replica(home.client)):
        with refused("format_too_new", "upgrade Muster"):
            opening()
    assert version_of(tracker.db) == NEXT


def test_a_pool_of_newer_records_is_refused(home):
    with Replica(home.client) as replica, replica.changing() as state:
        state.record_format = NEXT
    with refused("format_too_new", "upgrade Muster"):
        Replica(home.client)


@pytest.mark.parametrize("index", ["issues_words", "comments_words"])
def test_a_process_of_the_first_format_can_neither_index_nor_search(tracker, index):
    with pytest.raises(Unavailable, match="was upgraded, so restart it"), tracker.db.writing():
        tracker.db.execute(f"INSERT INTO {index} (rowid, text) VALUES (1, 'unseen')")
    with pytest.raises(Unavailable), tracker.db.reading():
        tracker.db.value(f"SELECT rowid FROM {index} WHERE {index} MATCH 'unseen'")


@pytest.mark.parametrize("table", ["issues", "comments"])
def test_nor_can_one_of_the_second(tracker, table):
    with pytest.raises(Unavailable, match="was upgraded, so restart it"), tracker.db.reading():
        tracker.db.value(f"SELECT upto FROM word_index_progress WHERE name = '{table}'")


def test_a_process_that_trips_over_a_later_format_is_told_to_restart(home, lark, upgrade):
    with closing(home.open_database()) as newer:
        upgrade(newer, "DROP TABLE counters;\n")
    for _ in range(2):
        with pytest.raises(Unavailable, match="a newer Muster has upgraded it") as refusal:
            lark.new()
        assert "damaged" not in refusal.value.detail


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
def test_text_without_spaces_is_split_into_words_by_the_upgrade(tmp_path, request, dialect):
    url = request.getfixturevalue("cluster").new_store() if dialect == "postgres" else None
    issue = Issue(
        id="1", identifier="A-1", title="修复login", team_id="", status_id="", status_type="started"
    )
    with closing(Home(tmp_path, url).open_database()) as db:
        migrations.migrate(db, latest=2)
        insertion = "INSERT INTO issues (id, home, key, data) VALUES (?, '', '', ?)"
        with db.writing():
            db.execute_many(insertion, [("1", encode(issue)), ("2", "damaged")])
        migrations.migrate(db)
        with db.reading():
            nums = db.words.matches(ISSUES, [Word("log"), Word("修复")]).nums
            assert list(db.execute(nums.text, nums.params)) == [(1,)]
            if dialect == "sqlite":
                assert db.value("SELECT doc FROM issues_terms WHERE term = 'login'") == 1


def test_side_storage_is_upgraded_too_unless_it_is_newer(home):
    side_id = random_id()
    with closing(sides.open_side(home.folder, side_id)) as side:
        migrations.migrate(side, latest=1, scripts=migrations.RECORD_SCRIPTS)
        settings.write(side, sides.WRITTEN, "Before the upgrade")
    with closing(sides.open_side(home.folder, side_id)) as side:
        assert (version_of(side), sides.holds_work(side)) == (FORMAT, True)
        with side.writing():
            rows.clear(side)
            side.set_format_version(NEXT)
    assert (home.folder / sides.FOLDER / f"{side_id}.format-1.db").exists()
    with refused("format_too_new", "upgrade Muster"):
        sides.open_side(home.folder, side_id)


@pytest.mark.parametrize("version", range(1, NEXT))
class TestEveryFormat:
    @pytest.fixture
    def old(self, version, tmp_path):
        shutil.unpack_archive(make.FOLDER / f"format-{version}.zip", tmp_path / "old")
        return Home(tmp_path / "old")

    def test_its_store_opens_whole_with_its_dates(self, old, clock):
        with Tracker(old.open_database(), clock) as tracker:
            held = rows_of(tracker.db)
            assert len(answers(old, tracker)) > 40
        assert {finding.status for finding in examine(old)} == {"ok"}
        for table in ("issues", "comments", "projects", "runs", "events", "evidence", "releases"):
            exported = zipfile.Path(old.folder / "export.zip", f"records/{table}.ndjson")
            then = [json.loads(line)["data"] for line in exported.read_bytes().splitlines()]
            assert dates_of(json.loads(data) for *_, data in held[table]) == dates_of(then) != {}

    def test_its_words_are_found_beside_new_ones(self, old, clock):
        with Tracker(old.open_database(), clock) as tracker:
            lead = Client(tracker, Caller.named("lead"))
            title = lead.get_issue(id="LOCAL-2")["title"]
            assert "LOCAL-2" in keys(lead.list_issues(query=max(title.split(), key=len)[1:]))
            newer = {lead.new(title) for _ in range(3)}
            assert set(keys(lead.search_issues(query=title))) >= {"LOCAL-2", *newer}

    def test_its_words_are_indexed_anew(self, old, version):
        waiting = "SELECT count(*) FROM issues WHERE num NOT IN (SELECT doc FROM issues_terms)"
        with old.open_tracker() as tracker, Replica(old.client) as replica:
            for db in (tracker.db, replica.db):
                assert db.value("SELECT count(*) FROM issues") > 0
                assert db.value(waiting) == 0 or version >= migrations.WORDS_SINCE

    def test_it_ends_up_with_the_tables_of_a_new_home(self, old, home):
        def schemas(home):
            with home.open_tracker() as tracker, Replica(home.client) as replica:
                return [set(db.execute(COLUMNS)) for db in (tracker.db, replica.db)]

        advice = "add a migration; or, for a format not yet released, run tests.fixtures.make"
        assert schemas(old) == schemas(home), advice

    def test_its_queued_edits_still_reach_the_store(self, old, clock):
        clock.advance(days=30)
        with Replica(old.client, clock) as replica:
            assert (replica.status().pending, replica.notes.get("draft")) == (3, "Half a thought")
            make.sync(old, replica, clock)
            assert replica.entries() == []
        with Tracker(old.open_database(), clock) as tracker:
            owner = Client(tracker, Caller.named("owner"))
            assert owner.get_issue(id="LOCAL-2")["title"] == "Renamed offline"
            assert owner.list_comments(issueId="LOCAL-3")["comments"][0]["body"] == "Said offline"

    def test_its_export_restores(self, old, home, clock):
        with Export(old.folder / "export.zip") as export:
            verify(export, home.folder)
            restore_store(home, export)
        with Tracker(old.open_database(), clock) as a, Tracker(home.open_database(), clock) as b:
            assert answers(home, b) == answers(old, a)
