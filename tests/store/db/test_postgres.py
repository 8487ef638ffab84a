import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from store.home import Home
from store.model.actors import Caller
from store.model.refusals import Unavailable
from tests.support.calling import Client, keys, refused
from tests.support.commands import muster  # noqa: F401
from tests.support.postgres import PASSWORD


@pytest.fixture
def dialect():
    return "postgres"


def test_services_that_start_together_make_one_store(cluster, tmp_path):
    url = cluster.new_store()

    def start(n):
        # Each URL has a pool of its own, as each process would.
        with Home(tmp_path, f"{url}&application_name=service-{n}").open_tracker() as tracker:
            return tracker.head().store_id, Client(tracker, Caller.named("lark")).new()

    with ThreadPoolExecutor(4) as threads:
        stores, issues = zip(*threads.map(start, range(4)), strict=True)
    assert len(set(stores)) == 1
    assert sorted(issues) == ["LOCAL-1", "LOCAL-2", "LOCAL-3", "LOCAL-4"]


def test_a_read_sees_one_state_throughout(home, lark):
    with home.open_tracker() as reader, reader.reading(lark.caller) as tx:
        lark.new()
        assert tx.db.value("SELECT count(*) FROM issues") == 0


def test_a_large_batch_is_copied_and_streamed_back_unharmed(tracker):
    rows = [(f"{n:04}\t\\N\n'?'é", n) for n in range(3000)]
    with tracker.db.writing():
        tracker.db.execute_many("INSERT INTO counters (name, value) VALUES (?, ?)", rows)
        query = "SELECT name, value FROM counters WHERE name <> '?' AND value >= ? ORDER BY name"
        assert list(tracker.db.stream(query, (0,))) == rows
        with refused(match="NUL"):
            tracker.db.execute("DELETE FROM counters WHERE name = ?", ("cut\0short",))


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE commits SET data = ''",
        "DELETE FROM audit",
        "TRUNCATE events",
        "INSERT INTO audit VALUES (0, '')",
        "INSERT INTO audit VALUES (1, '') ON CONFLICT (seq) DO UPDATE SET data = ''",
        "SET session_replication_role = replica; DELETE FROM commits",
    ],
)
def test_history_is_append_only(home, cluster, lark, change):
    import psycopg

    lark.new()
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        cluster.sql(change, home.database_url)


def test_an_edit_behind_a_lifted_guard_refuses_the_next_open(home, cluster, lark):
    lark.new("Original")
    forgery = """
        ALTER TABLE commits DISABLE TRIGGER no_changes;
        UPDATE commits SET data = replace(data, 'Original', 'Forged');
        ALTER TABLE commits ENABLE ALWAYS TRIGGER no_changes
    """
    cluster.sql(forgery, home.database_url)
    with refused("store_damaged", "entry 1 was edited"):
        home.open_tracker()


def test_a_restart_is_a_retryable_error_and_then_no_error(cluster, lark):
    lark.new("Before")
    cluster.stop()
    try:
        with refused("unavailable", "try again"):
            lark.new("During")
    finally:
        cluster.start()
    lark.new("After")
    assert keys(lark.list_issues()) == ["LOCAL-2", "LOCAL-1"]


@contextmanager
def cutting_relay(port):
    """Passes bytes to the cluster. Once armed, it hangs up in place of confirming a commit."""
    armed = threading.Event()

    def pump(source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                if armed.is_set() and b"COMMIT\0" in data and b"NOTIFY\0" in data:
                    armed.clear()
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for direction in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=direction, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1], armed
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


def test_a_commit_whose_outcome_is_unknown_is_settled_by_its_receipt(home, cluster):
    with cutting_relay(cluster.port) as (port, armed):
        relayed = Home(home.folder, home.database_url.replace(f":{cluster.port}/", f":{port}/"))
        with relayed.open_tracker() as tracker:
            lark = Client(tracker, Caller.named("lark"))
            lark.new("So that its statements are prepared")
            armed.set()
            with refused("outcome_unknown", "same `idempotencyKey`"):
                lark.new("Once", idempotencyKey="k")
            assert lark.get_write_receipt(idempotencyKey="k")["state"] == "applied"
            assert lark.new("Once", idempotencyKey="k") == "LOCAL-2"
            assert len(keys(lark.list_issues())) == 2


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("postgresql://muster:hunter2@{place}/postgres", "password authentication failed"),
        ("postgresql://muster@{place}/postgres?password=hunter2", "password authentication failed"),
        ("postgresql://muster:{right}@{place}/absent", '"absent" does not exist'),
        ("postgresql://muster:{right}@{place}/postgres?options=-csearch_path%3Dabsent", "schema"),
        ("postgresql://muster:a@hunter2@{place}/postgres", "percent-encoded"),
        ("postgresql://muster:a/hunter2@{place}/postgres", "percent-encoded"),
        ("postgresql://muster:hunter2%zz@{place}/postgres", "percent-encoded"),
        ("mysql://muster:hunter2@{place}/postgres", "must look like"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(cluster, tmp_path, caplog, url, complaint):
    home = Home(tmp_path, url.format(place=f"127.0.0.1:{cluster.port}", right=PASSWORD))
    with pytest.raises(Unavailable, match=complaint) as caught:
        home.open_tracker()
    said = str(caught.value) + caplog.text
    assert "hunter2" not in said and PASSWORD not in said


def test_someone_elses_tables_are_left_alone(cluster, tmp_path):
    url = cluster.new_store()
    cluster.sql("CREATE TABLE users (name TEXT)", url)
    with refused("unavailable", "give Muster an empty database"):
        Home(tmp_path, url).open_tracker()
    assert cluster.sql("SELECT to_regclass('teams')", url) == [(None,)]


def test_an_export_moves_a_store_there_and_back(muster, home, monkeypatch, tmp_path):  # noqa: F811
    def contents():
        muster("doctor")
        muster("evidence", "fetch", digest, "--output", tmp_path / "copy.log")
        fetched = (tmp_path / "copy.log").read_bytes()
        (tmp_path / "copy.log").unlink()
        return muster.json("search", "cafe"), muster.json("call", "list_audit_events"), fetched

    monkeypatch.delenv("MUSTER_DATABASE_URL")
    (tmp_path / "run.log").write_bytes(bytes(range(256)) * 5000)
    key = muster.new("Café closed")
    digest = muster.json("evidence", "push", "run.log", "--issue", key)["sha256"]
    original = contents()
    for place, url in (("there", home.database_url), ("back", "")):
        muster("export", f"{place}.muster", at_terminal=True)
        monkeypatch.setenv("MUSTER_HOME", str(tmp_path / place))
        monkeypatch.setenv("MUSTER_DATABASE_URL", url)
        muster("restore", f"{place}.muster", at_terminal=True)
        assert contents() == original
    assert not (tmp_path / "there/store.db").exists()
