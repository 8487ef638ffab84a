"""The `muster` command, run inside the test's own process.

from tests.support.commands import muster  # in a conftest: it is a fixture

muster("new", "A title").out
muster.json("list")["issues"]
muster.refused("show", "NOPE-1")["reason"]
"""

import io
import json
import os
import sys
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

from app.cli.main import main
from app.cli.session import AGENT_VARIABLES

INSTALLED = str(Path(sys.executable).with_name("muster"))
"""For tests where a real process is the point."""


class Ran(NamedTuple):
    code: int
    out: str
    err: str


class Muster:
    def __call__(self, *arguments, stdin=b"", at_terminal=False, code=0):
        """`at_terminal` gives it a real terminal as stdin, as the owner's commands need."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "ab")
        with ExitStack() as stack, redirect_stdout(out), redirect_stderr(err):
            source = io.TextIOWrapper(io.BytesIO(stdin))
            if at_terminal:
                _, source = (stack.enter_context(open(end)) for end in os.openpty())
            stack.enter_context(pytest.MonkeyPatch.context()).setattr(sys, "stdin", source)
            with pytest.raises(SystemExit) as ended:
                main([str(argument) for argument in arguments])
        ran = Ran(ended.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert ran.code == code, ran
        return ran

    def json(self, *arguments, **options):
        return json.loads(self("--json", *arguments, **options).out)

    def refused(self, *arguments, code=1, **options):
        refusal = self.json(*arguments, code=code, **options)
        assert refusal["outcome"] == "refused"
        return refusal

    def new(self, title="An issue", *options):
        return self.json("new", title, *options)["identifier"]

    def keys(self, *arguments):
        return [issue["identifier"] for issue in self.json(*arguments)["issues"]]


@pytest.fixture
def muster(monkeypatch, tmp_path):
    for name in (*AGENT_VARIABLES, "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return Muster()
