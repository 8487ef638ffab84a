import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import click
import pytest

from app.cli import group as frame
from app.cli.reference import COMMAND
from tests.support.commands import INSTALLED
from tests.support.serving import PATIENCE

ROOT = Path(__file__).parents[3]


def commands_under(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands_under(command, (*path, name))


def test_every_command_takes_json_and_shows_an_example(muster):
    faults = []
    for path, command in commands_under(frame.muster):
        text = muster(*path, "--help").out
        if "muster " not in text.partition("Example")[2]:
            faults.append(f"{shlex.join(path)} shows no example")
        if "--json" not in text and not isinstance(command, click.Group):
            faults.append(f"{shlex.join(path)} takes no --json")
    assert faults == []


@pytest.mark.parametrize(
    "arguments",
    [["new"], ["lst"], ["list", "--nope"], ["edit", "X-1"], ["new", "A", "-p", "9"], ["call"]],
)
def test_a_usage_error_is_only_json_under_json(muster, arguments):
    for ordered in (["--json", *arguments], [*arguments, "--json"]):
        ran = muster(*ordered, code=2)
        assert (json.loads(ran.out)["reason"], ran.err) == ("usage", "")
    assert muster(*arguments, code=2).out == ""


def test_the_version_is_json_under_json(muster):
    number = json.loads(muster("--version", "--json").out)["version"]
    assert muster("--version").out == f"muster, version {number}\n"


def test_a_damaged_store_exits_3(muster, home):
    home.folder.mkdir()
    home.store.write_text("This is no database. " * 100)
    assert muster.refused("list", code=3)["reason"] == "store_damaged"


def test_a_fault_of_the_system_is_named(muster, tmp_path):
    (tmp_path / "file").touch()
    refusal = muster.refused("setup", "claude", "--file", "file/below.json", code=3)
    assert str(tmp_path / "file") in refusal["message"]


def test_call_takes_json_from_an_argument_or_stdin(muster):
    muster("call", "save_issue", '{"title": "One"}')
    muster("call", "linear_save_issue", "-", stdin='{"title": "Twö"}'.encode())
    listed = json.loads(muster("call", "list_issues").out)["issues"]
    assert [issue["title"] for issue in listed] == ["Twö", "One"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["save_isue"], b"", "did you mean `save_issue`"),
        (["save_issue", "{title: 1}"], b"", "not JSON"),
        (["save_issue", "[]"], b"", "object"),
        (["save_issue", '{"titel": "A"}'], b"", "did you mean `title`"),
        (["save_issue", '{"title": "\udcff"}'], b"", "not JSON"),
        (["save_issue", "-"], b'{"title": "\xff"}', "not UTF-8"),
        (["save_issue", "-"], b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(7),
)
def test_a_bad_call_names_its_cause(muster, arguments, stdin, message):
    assert message in muster.refused("call", *arguments, stdin=stdin)["message"]


def test_tools_are_listed_and_described(muster):
    assert "\nclaim_next_issue " in muster("call", "--list").out
    assert "issueId*: string" in muster("call", "--list", "save_lease").out
    (tool,) = muster.json("call", "--list", "get_issue")["tools"]
    assert (tool["readOnly"], tool["inputSchema"]["required"]) == (True, ["id"])


def test_the_tool_reference_is_current(muster):
    written = (ROOT / "docs" / "tools.md").read_text(encoding="utf-8")
    assert muster("call", "--list", "--markdown").out == written, f"run `{COMMAND}`"


def test_the_owner_needs_a_terminal_or_a_token(muster, monkeypatch):
    assert "terminal" in muster.refused("--as", "owner", "new", "A")["message"]
    assert muster.json("--as", "owner", "new", "A", at_terminal=True)["createdBy"] == "Owner"
    owners, workers = (
        muster.json("token", "create", "lark", "--role", role, at_terminal=True)["token"]
        for role in ("owner", "worker")
    )
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "CLAUDECODE" in muster.refused("mailbox", at_terminal=True)["message"]
    monkeypatch.delenv("CLAUDECODE")

    monkeypatch.setenv("MUSTER_TOKEN", owners)
    assert muster.json("mailbox")["questions"] == []
    monkeypatch.setenv("MUSTER_TOKEN", workers)
    assert muster.refused("mailbox", at_terminal=True)["reason"] == "forbidden"
    assert muster.json("--as", "owner", "new", "B", at_terminal=True)["createdBy"] == "lark"


def test_the_shell_completes_keys_and_options(muster, monkeypatch):
    muster.new("Retry")
    assert "_MUSTER_COMPLETE" in muster("completion", "zsh").out
    monkeypatch.setenv("_MUSTER_COMPLETE", "bash_complete")
    for words, expected in [("show lo", "LOCAL-1"), ("new -p ur", "urgent"), ("call cla", "claim")]:
        monkeypatch.setenv("COMP_WORDS", f"muster {words}")
        monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
        assert muster().out.startswith(f"plain,{expected}")


def test_an_open_stdin_and_a_closed_stdout_are_no_trouble(muster):
    unread, stdout = os.pipe()
    os.close(unread)
    pipes = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": subprocess.PIPE}
    with subprocess.Popen([INSTALLED, "new", "Written anyway"], **pipes) as process:
        os.close(stdout)
        assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")
    assert muster.keys("list") == ["LOCAL-1"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_named(muster, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:
        ran = subprocess.run([INSTALLED, "prime"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert ran.returncode == 3
    assert ran.stderr == "muster: cannot read or write: No space left on device\n"


def test_ctrl_c_leaves_no_traceback_and_no_half_a_write(muster):
    def listen():
        """A test run in the background would otherwise hand down its deafness to Ctrl-C."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [INSTALLED, "new", "A", "-d", "-"], preexec_fn=listen, **pipes
    ) as process:
        process.stdin.write(b"x" * 500_000)  # More than a pipe holds, so it has begun to read.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=PATIENCE)
    assert (process.returncode, said) == (130, b"muster: interrupted\n")
    assert muster.keys("list") == []


def test_everyday_commands_load_nothing_heavy(muster):
    script = """
import contextlib, sys
from app.cli.main import main
for command in ("new A", "edit LOCAL-1 -p 1", "show LOCAL-1", "list p:1", "ready", "search a"):
    try:
        main(command.split())
    except SystemExit as end:
        assert not end.code
print(*sys.modules)
"""
    ran = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    loaded = set(ran.stdout.split())
    heavy = {"asyncio", "click", "httpx", "mcp", "rich", "starlette", "syncclient", "textual"}
    assert "app.cli.listing" in loaded, ran.stderr
    assert not loaded & {*heavy, "dataclasses"}


def test_a_person_is_advised_of_commands_and_a_program_of_tools(muster):
    assert "`muster label create NAME` adds one" in muster("new", "A", "-l", "bug", code=1).err
    assert "create_issue_label adds one" in muster.refused("new", "A", "-l", "bug")["message"]
