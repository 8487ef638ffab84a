"""Everyday commands on a home that is a client of a service elsewhere."""

import socket
from urllib.parse import urlsplit

import pytest

from app.cli import connected
from store.home import Home
from syncclient import connection
from syncclient.replica import Replica
from tests.support.serving import serving


@pytest.fixture
def office(tmp_path):
    return Home(tmp_path / "office")


@pytest.fixture
def port(muster, home, office):
    """Connects the home, lets it fetch one issue, and leaves the service down."""
    with serving(office) as service:
        service.call("save_issue", title="From the office")
        connection.save(home, connection.Endpoint(service.url, service.token("owner")))
        assert muster.keys("list") == ["LOCAL-1"]
    return urlsplit(service.url).port


def test_online_an_edit_is_the_stores_own_answer(muster, home, office, port):
    with serving(office, port=port) as service:
        made = muster.json("new", "From the laptop")
        assert (made["identifier"], made["createdBy"], "queued" in made) == (
            "LOCAL-2",
            "Owner",
            False,
        )
        service.call("save_comment", issueId="LOCAL-2", body="Seen")
        assert "Seen" in muster("show", "LOCAL-2").out
        assert "no label `nope`" in muster.refused("edit", "LOCAL-2", "-l", "nope")["message"]
        muster("ask", "LOCAL-2", "Well?")
        assert muster("answer", "LOCAL-2", "yes").out == "Settled LOCAL-2: Proceed\n"
    with Replica(home.client) as replica:
        assert replica.entries() == []
    assert not home.store.exists()


def test_a_comment_on_a_placeholder_says_which_issue_that_is(muster, office, port):
    with serving(office, port=port):
        muster("new", "From the laptop")
    muster("new", "On the train")
    assert muster("comment", "NEW-1", "More").out.startswith("Queued LOCAL-2 From the laptop (not")
    assert muster("comment", "new-2", "More").out.startswith("Queued NEW-2 On the train (not")


def test_offline_edits_are_queued_and_say_so(muster, office, port):
    assert muster("new", "On the train").out.startswith("Queued NEW-1 On the train (not sent yet")
    assert muster.json("comment", "NEW-1", "More")["queued"]
    assert muster.json("edit", "LOCAL-1", "-p", "urgent")["queued"]
    listed = muster("list")
    assert ("NEW-1" in listed.out, "3 edits queued" in listed.err) == (True, True)
    assert muster.json("search", "more")["offline"]
    for needs_the_store in (["claim"], ["call", "save_issue", '{"title": "Never queued"}']):
        assert muster.refused(*needs_the_store, code=3)["reason"] == "unreachable"

    with serving(office, port=port) as service:
        assert muster.keys("list") == ["LOCAL-1", "LOCAL-2"]
        (comment,) = service.call("list_comments", issueId="LOCAL-2")["comments"]
        assert comment["body"] == "More"


def test_a_service_that_never_answers_counts_as_offline(muster, port, monkeypatch):
    monkeypatch.setattr(connected, "QUICK_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", port)):
        assert "did not answer in time" in muster("new", "Kept").err


def test_a_conflict_is_refused_and_kept(muster, office, port):
    with serving(office, port=port) as service:
        service.call("save_issue", id="LOCAL-1", title="Theirs")
        refusal = muster.refused("edit", "LOCAL-1", "--title", "Mine")
        assert refusal["reason"] == "precondition_failed"
        assert "kept as edit 1" in refusal["message"]
        assert muster.json("show", "LOCAL-1")["title"] == "Theirs"


def test_agents_never_borrow_the_token(muster, port, monkeypatch):
    for command in (["--as", "lark", "list"], ["--as", "lead", "call", "list_issues"], ["mcp"]):
        assert "borrow" in muster.refused(*command)["message"]
    monkeypatch.setenv("CLAUDECODE", "1")
    assert muster.keys("list") == ["LOCAL-1"]
    assert muster.refused("edit", "LOCAL-1", "--state", "Done")["reason"] == "forbidden"
