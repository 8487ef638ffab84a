"""Opening the terminal UI, as a real process."""

from contextlib import ExitStack, closing, suppress

import pytest

from app.cli.main import main
from app.cli.session import AGENT_VARIABLES
from store.home import Home
from syncclient.replica import Replica
from tests.support.calling import keys
from tests.support.pseudo_terminal import MUSTER, OnTerminal
from tests.support.serving import eventually, serving


def test_offline_edits_survive_a_kill_and_land_once(home, owner, lark):
    lark.new("Already here")
    with closing(OnTerminal(home)) as tui:
        tui.wait_for("● live")
        lark.new("From another process", priority=1)
        tui.wait_for("From another process")
        tui.send("Ogp4\rnWritten offline\rcSaid offline\x13")
        tui.wait_for("3 pending")
    assert keys(owner.list_issues()) == ["LOCAL-2", "LOCAL-1"]
    with closing(OnTerminal(home)) as tui, Replica(home.client) as replica:
        eventually(lambda: tui.rest(0.05) or not replica.entries())
        tui.send("q")
        eventually(lambda: drained(tui) and tui.child.poll() is not None)
        assert tui.child.returncode == 0
    issues = owner.list_issues()["issues"]
    assert [(issue["title"], issue["priority"]) for issue in issues] == [
        ("From another process", 4),
        ("Written offline", 0),
        ("Already here", 0),
    ]
    assert len(owner.list_comments(issueId="LOCAL-3")["comments"]) == 1


def drained(tui):
    with suppress(OSError):  # The other end has closed.
        tui.rest(0.05)
    return True


def test_in_an_agents_shell_it_asks_first(home):
    with closing(OnTerminal(home, CLAUDECODE="1")) as tui:
        tui.wait_for("Are you the owner")
        tui.send("\r")
        tui.wait_for("is the owner's")
        assert tui.child.wait() == 1


def test_it_refuses_a_named_agent(home):
    with closing(OnTerminal(home, MUSTER_AS="lark")) as tui:
        tui.wait_for("you are acting as lark")
        assert tui.child.wait() == 1


def test_the_demo_never_asks_and_leaves_the_users_home_alone(home, tmp_path):
    with closing(OnTerminal(home, "demo", CLAUDECODE="1", TMPDIR=str(tmp_path))) as tui:
        tui.wait_for(r"LOCAL-\d")
    assert not home.folder.exists()


@pytest.mark.parametrize("arguments", [[], ["demo"]])
def test_without_a_terminal_it_says_so(arguments, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert "needs a terminal" in capsys.readouterr().err


def test_a_service_elsewhere_is_followed_and_its_loss_is_shown(home, lark, tmp_path):
    lark.new("Held elsewhere")
    with ExitStack() as running:
        served = running.enter_context(serving(home))
        there = {"MUSTER_URL": served.url, "MUSTER_TOKEN": served.owner_token}
        with closing(OnTerminal(Home(tmp_path / "laptop"), **there)) as tui:
            tui.wait_for("(?s)Held elsewhere.*live|live.*Held elsewhere")
            running.close()
            tui.wait_for("× offline")
            tui.send("p1\r")
            tui.wait_for("1 pending")
            tui.send("q")
            tui.wait_for("1 edit kept in the outbox")


def test_commands_find_the_outbox_that_it_keeps_for_muster_url(
    home, lark, tmp_path, monkeypatch, capsys
):
    key, laptop = lark.new("Held elsewhere"), Home(tmp_path / "laptop")
    with serving(home) as served:
        there = {"MUSTER_URL": served.url, "MUSTER_TOKEN": served.owner_token}
        with closing(OnTerminal(laptop, **there)) as tui:
            tui.wait_for("(?s)Held elsewhere.*live|live.*Held elsewhere")
            tui.send("Op1\r")
            tui.wait_for("1 pending")
        for name in AGENT_VARIABLES:
            monkeypatch.delenv(name, raising=False)
        for name, value in (there | {"MUSTER_HOME": str(laptop.folder)}).items():
            monkeypatch.setenv(name, value)
        for arguments, words in [
            (["outbox"], "Set priority to Urgent"),
            (["outbox", "discard", "1", "--as", "lark"], "the outbox is the owner's"),
            (["sync", "--as", "lark"], "the outbox is the owner's"),
            (["sync"], "Synced"),
        ]:
            with suppress(SystemExit):
                main(arguments)
            assert words in "".join(capsys.readouterr())
    assert lark.get_issue(id=key)["priority"] == 1
    assert not laptop.store.exists()


def test_a_crash_goes_to_a_log_and_keeps_the_edits(home):
    faulty = f"from app.tui.app import MusterApp; MusterApp.action_help = lambda _: 1 / 0; {MUSTER}"
    with closing(OnTerminal(home, program=faulty)) as tui:
        tui.wait_for("● live")
        tui.send("OnBefore the crash\r")
        tui.wait_for("1 pending")
        tui.send("?")
        shown = tui.wait_for(r"(?s)your edits are safe.*says\s+more")
        eventually(lambda: drained(tui) and tui.child.poll() is not None)
        assert tui.child.returncode == 1
    assert "Traceback" not in shown
    assert "ZeroDivisionError" in (home.folder / "terminal.log").read_text()
    with Replica(home.client) as replica:
        assert [entry.arguments["title"] for entry in replica.entries()] == ["Before the crash"]
