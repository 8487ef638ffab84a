"""A service in a child process that lives exactly as long as its parent.

The child reports its address and token on stdout, and stops when its stdin closes. The system
closes that pipe however the parent ends.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Self
lazy import logging

import msgspec

from store.home import Home
from store.model.refusals import Damaged, Refusal, Unavailable
from store.model.shape import Json, encode
lazy from store.service import tokens
lazy from store.service.server import Server, listen
lazy from store.service.service import Service

LOG = "service.log"
STOP_SECONDS = 2


class Sidecar:
    _child: subprocess.Popen[bytes]
    _report: Json | None
    """What the child said as it started, once that has been read."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        """Returns once the child has gone."""
        self._closed = True
        if self._report is None:
            self._child.kill()  # It has served nobody, and a thread may be waiting in `endpoint`.
        with self._lock:
            self._reap()

    @property
    def pid(self) -> int:
        return self._child.pid

    def endpoint(self) -> tuple[str, str]:
        """The URL and an owner's token, once the service is up. Starts it again if it died."""
        with self._lock:
            if self._closed:
                raise Unavailable("the service has been stopped")
            if self._report is not None and self._child.poll() is not None:
                self._reap()
                self._start()
            if self._report is None:
                assert self._child.stdout
                self._report = msgspec.json.decode(self._child.stdout.readline() or b"{}")
            if "url" not in self._report:
                self._reap()
                raise self._refusal(self._report)
            return self._report["url"], self._report["token"]

    def _start(self) -> None:
        place = {"MUSTER_HOME": self.home.folder, "MUSTER_DATABASE_URL": self.home.database_url}
        self._report = None
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {name: str(value or "") for name, value in place.items()},
            start_new_session=True,  # Ctrl-C is for the parent to interpret.
        )

    def _reap(self) -> None:
        """Given time, it closes the store, which leaves `store.db` whole without its log."""
        with self._child as child:
            assert child.stdin
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)
            child.kill()

    def _refusal(self, report: Json) -> Refusal:
        if not report:
            return Unavailable("the service ended as it started; run `muster serve` to see why")
        kind = Damaged if report["reason"] == Damaged.default_reason else Unavailable
        return kind(report["message"], report["reason"])


def _serve_parent() -> None:
    home, secret = Home.from_environment(), tokens.new_secret()
    try:
        server = Server(Service(home, owner_secret=secret), listen())
    except Refusal as refusal:
        _tell_parent(refusal.as_json())
        return
    # Faults go to a file, made on the first one: the terminal is the parent's.
    os.umask(0o077)
    logging.basicConfig(handlers=[logging.FileHandler(home.folder / LOG, delay=True)])

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        server.stop()

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.serve_until_stopped(lambda: _tell_parent({"url": server.url, "token": secret}))


def _tell_parent(report: Json) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), encode(report).encode() + b"\n")


if __name__ == "__main__":
    _serve_parent()
