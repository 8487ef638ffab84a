import os
import signal
import subprocess
import sys

import httpx
import pytest

from store.model.refusals import Damaged, Unavailable
from store.service.sidecar import Sidecar
from tests.support.serving import Served, eventually


def role_at(url, token):
    with Served(url, token).http as http:
        try:
            return http.get("/v1/whoami").json().get("role", "nobody")
        except httpx.TransportError:
            return None


def test_it_serves_beside_a_project_with_its_own_store_and_comes_back(home, tmp_path, monkeypatch):
    (tmp_path / "store.py").write_text("raise SystemExit('the project’s own')")
    monkeypatch.chdir(tmp_path)
    with Sidecar(home) as sidecar:
        first = sidecar.endpoint()
        assert role_at(*first) == "owner"
        os.kill(sidecar.pid, signal.SIGKILL)
        eventually(lambda: sidecar.endpoint() != first)
        url, token = sidecar.endpoint()
        assert (role_at(url, token), role_at(url, first[1])) == ("owner", "nobody")
    assert role_at(url, token) is None
    assert not any(token.encode() in file.read_bytes() for file in home.folder.iterdir())
    with pytest.raises(Unavailable, match="stopped"):
        sidecar.endpoint()


def test_it_passes_on_a_refusal_and_tries_again(home):
    home.folder.mkdir()
    home.store.write_bytes(b"not a database" * 100)
    with Sidecar(home) as sidecar:
        with pytest.raises(Damaged, match=r"store\.db is damaged"):
            sidecar.endpoint()
        home.store.unlink()
        assert role_at(*sidecar.endpoint()) == "owner"


def test_it_ends_when_its_parent_is_killed(home):
    program = """
import sys
from store.home import Home
from store.service.sidecar import Sidecar
with Sidecar(Home.from_environment()) as sidecar:
    assert not {"starlette", "uvicorn", "asyncio"} & set(sys.modules)
    print(*sidecar.endpoint(), flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        endpoint = parent.stdout.readline().split()
        assert role_at(*endpoint) == "owner"
        parent.kill()
    eventually(lambda: role_at(*endpoint) is None)
