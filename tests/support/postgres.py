"""A throwaway PostgreSQL cluster on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from store.db.database import CHAINED_TABLES
from store.home import Home
from store.journal.tracker import Tracker
from tests.support.calling import FakeClock

PASSWORD = "s3cret-of-the-tests"
# PostgreSQL refuses to run as root.
AS_ITS_USER = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
QUICK = ("fsync=off", "shared_buffers=32MB", "autovacuum=off")
"""Commits survive a crash of the server, which is tested, though not one of the machine."""


def programs():
    """The folder that holds `initdb`, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


def why_unavailable():
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        return "psycopg is not installed: pip install 'muster[postgres]'"
    return None if programs() else "PostgreSQL is not installed: no initdb was found"


class Cluster:
    def __init__(self, folder, settings):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://muster:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self._settings = (
            f"port={self.port}",
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            *settings,
        )
        self._schemas = count()
        self._reused = None

    def create(self):
        (self.folder / "password").write_text(PASSWORD)
        self._run(
            *("initdb", "--username=muster", "--pwfile=password", "--auth=password", "--no-sync"),
            # A locale that sorts unlike SQLite, as most servers' do.
            *("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"),
        )

    def start(self):
        options = " ".join(f"-c {setting}" for setting in self._settings)
        self._run("pg_ctl", "start", "--wait", "--timeout=300", "--log=log", "-o", options)

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_store(self):
        """The URL of an empty schema."""
        schema = f"store_{next(self._schemas)}"
        self.sql(f"CREATE SCHEMA {schema}")
        return f"{self.url}?options=-csearch_path%3D{schema}"

    def fresh_store(self):
        """The URL of a store just made. It is the same one each time, with its first rows put back.

        That takes a tenth of the time of making its tables again.
        """
        if self._reused is None:
            url = self.new_store()
            Tracker(Home(self.folder, url).open_database(), FakeClock()).close()
            listing = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
            script = [f"ALTER TABLE {table} DISABLE TRIGGER USER" for table in CHAINED_TABLES]
            for (table,) in self.sql(listing, url):
                script.append(f"DELETE FROM {table}")
                if self.sql(f"SELECT 1 FROM {table} LIMIT 1", url):
                    self.sql(f"CREATE TABLE first_{table} AS TABLE {table}", url)
                    script.append(f"INSERT INTO {table} TABLE first_{table}")
            # Holding it open keeps its pooled connections, and what they have prepared.
            self._reused = Home(self.folder, url).open_database(), url, "; ".join(script)
        db, url, script = self._reused
        with db.writing():
            db.execute_script(script)
        return url

    def close(self):
        if self._reused:
            self._reused[0].close()
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()

    def _run(self, program, *arguments):
        done = subprocess.run(
            [programs() / program, "--pgdata=data", *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            **AS_ITS_USER,
        )
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def throwaway_cluster(settings=QUICK):
    with tempfile.TemporaryDirectory(prefix="muster-postgres-") as folder:
        if AS_ITS_USER:
            shutil.chown(folder, AS_ITS_USER["user"])
        cluster = Cluster(Path(folder), settings)
        cluster.create()
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.close()
