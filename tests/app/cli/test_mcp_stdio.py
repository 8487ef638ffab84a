"""`muster mcp` as a script would drive it: from a file or a pipe, and not waiting for replies."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from store.service.mcp_stdio import PARTING_SECONDS
from tests.support.commands import INSTALLED
from tests.support.serving import PATIENCE

CLIENT = {"name": "script", "version": "1"}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}


def script(*calls):
    messages = [
        {"id": 0, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
    ]
    messages += [
        {"id": number, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        for number, (name, arguments) in enumerate(calls, 1)
    ]
    lines = (json.dumps({"jsonrpc": "2.0"} | each, ensure_ascii=False) for each in messages)
    return "\r\n".join(lines).encode()


def result_in(line):
    return json.loads(json.loads(line)["result"]["content"][0]["text"])


@pytest.fixture
def server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([INSTALLED, "mcp"], **pipes) as process:
        yield process
        process.kill()


def test_requests_come_from_a_file_and_replies_go_to_one(muster, tmp_path):
    (tmp_path / "in").write_bytes(script(("save_issue", {"title": "From a file"})))
    with (tmp_path / "in").open() as requests, (tmp_path / "out").open("w") as replies:
        subprocess.run([INSTALLED, "mcp"], stdin=requests, stdout=replies, check=True)
    assert result_in((tmp_path / "out").read_text().splitlines()[-1])["title"] == "From a file"
    assert muster.keys("list") == ["LOCAL-1"]


def test_all_that_was_sent_before_any_reply_was_read_is_answered(server):
    """Each way, it is more than a pipe holds."""
    text = "é漢" * 30_000
    server.stdin.write(script(*[("save_issue", {"title": "Long", "description": text})] * 6))
    server.stdin.close()
    time.sleep(PARTING_SECONDS + 0.5)  # Nor does it matter how late they are read.
    made = [result_in(line) for line in server.stdout.readlines()[1:]]
    assert [issue["description"] for issue in made] == [text] * 6
    assert (server.wait(PATIENCE), server.stderr.read()) == (0, b"")


def test_it_ends_quietly_when_nobody_reads_its_replies(server):
    server.stdout.close()
    server.stdin.write(script() + b"\n")
    server.stdin.flush()
    assert (server.wait(PATIENCE), server.stderr.read()) == (0, b"")


def test_a_read_is_answered_while_a_write_waits_for_another_process(muster, home, request):
    key = muster.new("Before")
    with closing(sqlite3.connect(home.store)) as other:
        server = request.getfixturevalue("server")
        server.stdin.write(script() + b"\n")
        server.stdin.flush()
        server.stdout.readline()
        other.execute("BEGIN IMMEDIATE")
        calls = script(("save_issue", {"id": key, "title": "After"}), ("get_issue", {"id": key}))
        server.stdin.write(b"\n".join(calls.splitlines()[2:]) + b"\n")
        server.stdin.flush()
        assert result_in(server.stdout.readline())["title"] == "Before"
    assert result_in(server.stdout.readline())["title"] == "After"
