"""Progress on a terminal's standard error, gone when the work ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console

from app.cli.session import Session
from store.providers.progress import Progress, silent


@contextmanager
def showing_progress(session: Session) -> Iterator[Progress]:
    if session.as_json or not sys.stderr.isatty():
        yield silent
        return
    with Console(stderr=True).status("Reading") as status:

        def show(what: str, done: int, total: int | None = None) -> None:
            status.update(f"{what}: {done:,}" + (f" of {total:,}" if total else ""))

        yield show
