import json
import re
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.commands import INSTALLED
from tests.support.serving import Served


def as_owner(muster, *arguments):
    return muster(*arguments, at_terminal=True).out


def test_tokens_are_made_listed_and_revoked(muster):
    assert "No tokens" in as_owner(muster, "token", "list")
    muster("call", "save_project", '{"name": "Site"}')
    grant = ("--role", "Worker", "--project", "site", "--confined", "--model", "opus")
    assert re.fullmatch(r"muster_\w{64}\n", as_owner(muster, "token", "create", "lark", *grant))
    assert re.search(r"lark +worker +Site \(confined\) +opus", as_owner(muster, "token", "list"))
    assert (
        "did you mean `lark`"
        in muster.refused("token", "revoke", "lrak", at_terminal=True)["message"]
    )
    assert "Revoked lark" in as_owner(muster, "token", "revoke", "lark")
    assert "REVOKED" in as_owner(muster, "token", "list", "--all")


def test_the_switch_reaches_local_workers(muster):
    as_owner(muster, "token", "workers", "off")
    assert muster.refused("new", "Shut out")["reason"] == "workers_shut_out"
    assert "shut out" in as_owner(muster, "token", "list")
    as_owner(muster, "token", "workers", "on")
    muster.new("Let in")


@pytest.mark.parametrize("command", ["pair", "token list", "token create me --role owner"])
def test_only_the_owner_lets_others_in(muster, command, monkeypatch):
    assert muster.refused(*command.split())["reason"] == "forbidden"
    monkeypatch.setenv("CLAUDECODE", "1")
    assert muster.refused(*command.split(), at_terminal=True)["reason"] == "forbidden"


def test_an_owners_token_does_the_same_from_afar(muster, served, monkeypatch, tmp_path):
    monkeypatch.setenv("MUSTER_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("MUSTER_URL", served.url)
    monkeypatch.setenv("MUSTER_TOKEN", served.owner_token)
    code = re.search(r"--code (\S+)", muster("pair", "--role", "viewer").out)[1]
    assert served.http.post("/v1/pair", json={"code": code, "name": "tv"}).status_code == 200
    lead = muster.json("token", "create", "lead", "--role", "lead")["token"]
    assert {each["name"] for each in muster.json("token", "list")["tokens"]} == {"tv", "lead"}
    monkeypatch.setenv("MUSTER_TOKEN", lead)
    assert muster.refused("token", "revoke", "tv")["reason"] == "forbidden"


def test_serve_says_where_it_listens_and_stops_quietly(muster):
    token = muster.json("token", "create", "me", "--role", "owner", at_terminal=True)["token"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([INSTALLED, "serve", "--port", "0", "--json"], **pipes) as process:
        try:
            served = Served(json.loads(process.stdout.readline())["url"], token)
            assert served.url.startswith("http://127.0.0.1:")
            with served.http, served.tail(served.subscribe()) as messages:
                next(messages)
                muster.new("From another process")
                assert next(messages)["result"]["lastSyncId"] == 1
                process.send_signal(signal.SIGINT)
                assert process.communicate(timeout=60) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 0


def test_serve_proves_what_an_ordinary_open_takes_on_trust(muster, home):
    muster.new("Original")
    with closing(sqlite3.connect(home.store)) as db, db:
        db.execute("DROP TRIGGER commits_update")
        db.execute("UPDATE commits SET data = replace(data, 'Original', 'Forged')")
        db.execute("UPDATE head SET proven_schema = (SELECT * FROM pragma_schema_version)")
    assert muster.keys("list") == ["LOCAL-1"]
    assert "entry 1 was edited" in muster.refused("serve", "--port", "0", code=3)["message"]
