"""`muster export`, `restore` and `doctor`, on sound stores and damaged ones."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from store.backup import sides
from store.db import migrations, settings
from store.model.actors import Caller
from store.model.ids import random_id
from store.service.desk import Desk
from syncclient.replica import Replica
from tests.fixtures.make import FOLDER, sync
from tests.support.serving import serving


@pytest.fixture
def backup(muster, tmp_path):
    """An export that holds LOCAL-1 and its log, of a store that then gained LOCAL-2."""
    muster.new("In the export")
    muster("evidence", "push", "-", "--issue", "LOCAL-1", stdin=b"12 passed")
    assert "1 issue, 0 comments and 1 evidence file" in muster("export", "backup.zip").out
    muster.new("Written later")
    return tmp_path / "backup.zip"


def owner_token(home):
    with home.open_tracker() as tracker:
        call = {"name": "laptop", "role": "owner"}
        return Desk(home, tracker).call(Caller.named("owner"), "create_token", call)["token"]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def break_chain(home):
    run_sql(home.store, "DROP TRIGGER events_delete; DELETE FROM events WHERE seq = 1")


def wreck_page(home):
    with closing(sqlite3.connect(home.store)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'issues'")
    with home.store.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def wreck_file(home):
    home.store.write_bytes(b"not a database" * 1000)


def checks(muster, code=0):
    return {each["name"]: each for each in muster.json("doctor", code=code)["checks"]}


def test_an_empty_home_is_restored_into_without_a_question(muster, backup, monkeypatch, tmp_path):
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path / "new"))
    assert muster.json("restore", backup)["backup"] is None
    assert muster.keys("list") == ["LOCAL-1"]
    [record] = muster.json("evidence", "list")["records"]
    assert muster("evidence", "fetch", record["url"], "-o", "-").out == "12 passed"


@pytest.fixture
def item(muster, tmp_path):
    """A Markdown item whose one comment is in backup.zip."""
    muster("init", "--backend", "markdown")
    key = muster.new("In a file")
    muster("comment", key, "Exported")
    assert "side storage of 1 project" in muster("export", "backup.zip").out
    return key


def comments_on(muster, key):
    found = muster.json("call", "list_comments", json.dumps({"issueId": key}))
    return [comment["body"] for comment in found["comments"]]


def test_side_storage_moves_to_a_new_home(muster, item, monkeypatch, tmp_path):
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path / "new"))
    later = muster.new("Only in the files")
    shutil.rmtree(tmp_path / "new")
    muster("restore", "backup.zip")
    assert comments_on(muster, item) == ["Exported"]
    assert set(muster.keys("list")) == {item, later}


def test_side_storage_with_labels_and_blockers_is_sound(muster, item):
    muster("label", "create", "bug")
    muster("new", "Labelled", "-l", "bug", "--blocked-by", item)
    muster("export", "again.zip")
    assert checks(muster)["backend"]["status"] == "ok"


def test_side_storage_counts_as_work_and_is_backed_up(muster, item, home, monkeypatch):
    muster("comment", item, "Later")
    assert muster.refused("restore", "backup.zip")["reason"] == "forbidden"
    monkeypatch.setenv("MUSTER_TOKEN", owner_token(home))
    kept = muster.json("restore", "backup.zip", "--yes")["backup"]
    assert comments_on(muster, item) == ["Exported"]
    muster("restore", kept, "--yes")
    assert set(comments_on(muster, item)) == {"Exported", "Later"}


def test_damaged_side_storage_is_named_and_never_costs_the_store(muster, item, home):
    [side] = (home.folder / "backends").glob("*.db")
    side.write_bytes(b"not a database" * 1000)
    refusal = muster.refused("restore", "backup.zip", "--yes", at_terminal=True, code=3)
    assert side.name in refusal["message"] and not (home.folder / "backups").exists()
    assert side.name in checks(muster, code=3)["backend"]["detail"]
    assert side.name in muster.refused("export", "another.zip", code=3)["message"]
    side.unlink()
    muster("restore", "backup.zip")
    assert comments_on(muster, item) == ["Exported"]


def test_a_wrecked_store_leaves_sound_side_storage_alone(muster, item, home):
    muster("comment", item, "Later")
    wreck_file(home)
    muster("restore", "backup.zip", "--yes", at_terminal=True)
    assert set(comments_on(muster, item)) == {"Exported", "Later"}


def test_replacing_work_takes_the_owner_and_a_yes(muster, backup, home, monkeypatch):
    assert muster.refused("restore", backup, "--yes")["reason"] == "forbidden"
    assert "is whole" in muster("restore", backup, "--dry-run").out
    monkeypatch.setenv("MUSTER_TOKEN", owner_token(home))
    assert "--yes" in muster.refused("restore", backup)["message"]
    assert len(muster.keys("list")) == 2
    kept = muster.json("restore", backup, "--yes")["backup"]
    assert muster.keys("list") == ["LOCAL-1"]
    muster("restore", kept, "--yes")
    assert len(muster.keys("list")) == 2
    assert checks(muster)["evidence"]["status"] == "ok"


def test_a_bad_file_changes_nothing_in_the_home(muster, backup, home):
    def files():
        return {path: path.read_bytes() for path in home.folder.rglob("*") if path.is_file()}

    before, whole = files(), backup.read_bytes()
    for data in (whole[:-9], whole.replace(b"12 passed", b"12 failed"), b'{"id": "bd-1"}'):
        backup.write_bytes(data)
        refusal = muster.refused("restore", backup, "--yes", at_terminal=True)
        assert (refusal["reason"], files()) == ("export_damaged", before)
    assert "No such file" in muster.refused("restore", "absent.zip", "--dry-run")["message"]


def test_an_export_replaces_only_an_earlier_export(muster, backup, home, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "link").symlink_to(home.store)
    for path in ("notes.txt", "link", home.store, f"{home.store}-wal", tmp_path):
        muster.refused("export", path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert muster.json("export", backup)["counts"]["issues"] == 2
    assert "cannot write" in muster.refused("export", "absent/x.zip", code=3)["message"]


@pytest.mark.parametrize(
    ("damage", "check", "keeps_tokens"),
    [
        (break_chain, "chains", True),
        (wreck_page, "database", True),
        (wreck_file, "database", False),
    ],
)
def test_doctor_names_damage_and_a_restore_cures_it(
    muster, backup, home, monkeypatch, damage, check, keeps_tokens
):
    token = owner_token(home)
    damage(home)
    found = checks(muster, code=3)[check]
    assert found["status"] == "problem" and "muster restore" in found["fix"]
    assert "muster doctor" not in found["detail"]
    kept = muster.json("restore", backup, "--yes", at_terminal=True)["backup"]
    assert (home.folder / "backups" / kept).stat().st_size > 0
    assert muster.json("doctor")["ok"] and muster.keys("list") == ["LOCAL-1"]
    monkeypatch.setenv("MUSTER_TOKEN", token)
    muster("list", code=0 if keeps_tokens else 1)


def test_an_owners_token_restores_over_a_broken_chain(muster, backup, home, monkeypatch):
    monkeypatch.setenv("MUSTER_TOKEN", owner_token(home))
    break_chain(home)
    muster.refused("export", "broken.zip", code=3)
    muster("restore", backup, "--yes")
    assert muster.keys("list") == ["LOCAL-1"]


def test_a_wrecked_file_is_never_moved_from_under_another_process(muster, backup, home):
    wreck_page(home)
    hold = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('select 1 from head')"
    )
    command = [sys.executable, "-c", f"{hold}; print(flush=True); input()", home.store]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        refusal = muster.refused("restore", backup, "--yes", at_terminal=True, code=3)
        other.communicate(b"\n")
    assert "another process has it open" in refusal["message"] and home.store.exists()


def test_doctor_says_which_store_and_backend_and_makes_neither(muster, home, tmp_path):
    said = muster("doctor").out
    assert f"{home.store} (SQLite)" in said and "MUSTER_HOME names it" in said
    assert "the built-in tracker" in said and not home.folder.exists()
    (tmp_path / ".muster").mkdir()
    convention = {"backend": "github", "github": {"repo": "acme/widget"}}
    (tmp_path / ".muster/tracking.json").write_text(json.dumps(convention))
    backend = checks(muster, code=3)["backend"]
    assert "tracking.json" in backend["detail"] and "GITHUB_TOKEN" in backend["fix"]


def test_doctor_finds_lost_evidence_and_an_export_goes_on_without_it(muster, backup, home):
    [blob] = home.evidence.glob("*/*")
    blob.write_bytes(b"12 failed")
    assert "output.log (LOCAL-1)" in checks(muster, code=3)["evidence"]["detail"]
    assert "Left out 1 evidence file" in muster("export", "partial.zip").err
    muster("evidence", "push", "-", stdin=b"12 passed")
    assert muster.json("doctor")["ok"]


@pytest.mark.parametrize(
    "script", ["UPDATE issues SET open = 0", "INSERT INTO issue_labels VALUES ('a', 'bug')"]
)
def test_doctors_fix_for_a_stale_index_works(muster, backup, home, script):
    run_sql(home.store, script)
    assert "muster export" in checks(muster, code=3)["records"]["fix"]
    muster("export", backup)
    muster("restore", backup, "--yes", at_terminal=True)
    assert muster.json("doctor")["ok"] and len(muster.keys("list")) == 2


@pytest.fixture
def indexed(muster):
    """An issue and a comment that the word indexes hold, and an issue that waits for its turn."""
    long = "Ünïcode e\u0301 漢字 " + "x" * 40_000
    muster("new", "Walrus", "-d", long)
    muster("comment", "LOCAL-1", f"Pelican {long}")
    muster.new("Waiting")
    assert checks(muster)["search"]["status"] == "ok"


@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO comments_word_index (comments_word_index) VALUES ('delete-all')",
        "INSERT INTO issues_word_index (rowid, text) VALUES (2, 'walrus')",
        "UPDATE word_index_reach SET upto = upto + 1 WHERE name = 'comments'",
        "DELETE FROM issues_known_words WHERE word = 'walrus'",
        "DELETE FROM issues_word_index_data WHERE id > 10",
    ],
)
def test_doctor_finds_a_wrong_word_index_and_its_fix_works(muster, home, indexed, script):
    run_sql(home.store, script)
    assert "muster export" in checks(muster, code=3)["search"]["fix"]
    muster("export", "backup.zip")
    muster("restore", "backup.zip", "--yes", at_terminal=True)
    assert muster.json("doctor")["ok"]
    assert muster.keys("search", "walrus") == muster.keys("search", "pelican") == ["LOCAL-1"]


@pytest.mark.parametrize(("version", "index"), [(1, "issues_words"), (2, "issues_word_index")])
def test_doctor_finds_the_word_index_that_stops_an_upgrade(muster, home, version, index):
    shutil.unpack_archive(FOLDER / f"format-{version}.zip", home.folder)
    run_sql(home.store, f"UPDATE {index}_config SET v = 99 WHERE k = 'version'")
    assert "damaged" in muster("list", code=3).err
    assert "muster restore" in checks(muster, code=3)["search"]["fix"]


@pytest.mark.parametrize("version", range(1, migrations.FORMAT))
def test_doctor_examines_an_older_home_and_upgrades_none_of_it(muster, home, version):
    def files():
        return {path: path.read_bytes() for path in home.folder.rglob("*") if path.is_file()}

    shutil.unpack_archive(FOLDER / f"format-{version}.zip", home.folder)
    home.folder.chmod(0o700)
    with closing(sides.open_side(home.folder, random_id())) as side:
        migrations.migrate(side, latest=version, scripts=migrations.RECORD_SCRIPTS)
        settings.write(side, sides.WRITTEN, "Before the upgrade")
    before, found = files(), checks(muster)
    assert files() == before
    assert {name for name in found if found[name]["status"] != "ok"} == {"format", "outbox"}
    assert found.keys() >= {"backend", "database", "chains", "records", "search", "evidence"}
    assert found["outbox"]["facts"]["pending"] == 3

    muster("export", "upgraded.zip")
    copies = [path.stat().st_size for path in home.folder.rglob(f"*.format-{version}.db")]
    assert (len(copies), sum(copies)) == (2, checks(muster)["sizes"]["facts"]["backups"])


def test_doctor_names_the_damage_that_stops_an_upgrade(muster, home):
    shutil.unpack_archive(FOLDER / "format-1.zip", home.folder)
    wreck_page(home)
    assert "muster doctor" in muster.refused("list", code=3)["message"]
    assert "muster restore" in checks(muster, code=3)["database"]["fix"]


def test_doctor_names_an_unreadable_record_a_newer_format_and_open_files(muster, backup, home):
    run_sql(home.store, "UPDATE issues SET data = '{' WHERE key = 'local-2'")
    assert "cannot read issue" in checks(muster, code=3)["records"]["detail"]
    run_sql(home.store, "PRAGMA user_version = 99")
    home.folder.chmod(0o755)
    home.store.chmod(0o644)
    found = checks(muster, code=3)
    assert found["format"]["fix"] == "upgrade Muster" and "chmod 700" in found["home"]["fix"]


def test_doctor_tells_what_a_killed_upload_left_from_one_under_way(muster, backup, home):
    (left := home.evidence / ".muster-1.part").write_bytes(b"half")
    assert checks(muster)["sizes"]["status"] == "ok"
    os.utime(left, (0, 0))
    assert checks(muster)["sizes"]["fix"] == f"rm -r {left}"


def test_doctor_shows_the_outbox_even_if_it_is_damaged(muster, backup, home, clock):
    with Replica(home.client) as replica:
        sync(home, replica, clock)
        replica.edit("save_issue", {"id": "LOCAL-1", "priority": 1})
    outbox = checks(muster)["outbox"]
    assert (outbox["facts"]["pending"], outbox["status"]) == (1, "warning")
    run_sql(home.client, "PRAGMA user_version = 99")
    assert checks(muster, code=3)["outbox"]["fix"] == "upgrade Muster"
    home.client.write_bytes(b"junk" * 1000)
    assert "never sent" in checks(muster, code=3)["outbox"]["fix"]


@pytest.mark.both_databases
def test_doctor_passes_a_sound_store_and_shows_no_password(home, muster, backup, dialect):
    found = checks(muster)
    assert found["store"]["facts"]["kind"] == dialect
    assert found["chains"]["facts"] == {"events": 2, "audit": 3, "commits": 3}
    assert found["evidence"]["facts"]["bytes"] == 9
    assert "s3cret" not in json.dumps(found)


def test_against_a_service_doctor_names_it_and_the_others_refuse(muster, home, monkeypatch):
    with serving(home) as served:
        monkeypatch.setenv("MUSTER_URL", served.url)
        monkeypatch.setenv("MUSTER_TOKEN", served.token("worker", "lark"))
        assert "you are lark (worker)" in checks(muster)["store"]["detail"]
        for command in ("export", "restore"):
            assert "machine that serves it" in muster.refused(command, "x.zip")["message"]
        served.call("revoke_token", id="lark")
        assert checks(muster, code=3)["store"]["status"] == "problem"
