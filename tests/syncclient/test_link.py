"""The live link, against a real service on a real socket."""

import socket
import threading
from contextlib import contextmanager

import msgspec
import pytest

from store.model import wire
from store.model.refusals import BadInput, Unavailable
from syncclient.connection import Endpoint
from syncclient.link import Link
from syncclient.replica import Replica
from syncclient.tail import tailing
from syncclient.transport import Transport
from tests.support.calling import keys
from tests.support.serving import eventually, serving
from tests.support.syncing import backup_of, put_back


@contextmanager
def linked(home, clock, endpoint):
    with Replica(home.client, clock) as replica, Link(home.client, endpoint, clock=clock) as link:
        eventually(lambda: link.state == "live")
        yield replica, link


@pytest.fixture
def live(home, clock, served):
    with linked(home, clock, lambda: Endpoint(served.url, served.owner_token)) as pair:
        yield pair


def titles(client):
    return [issue["title"] for issue in client.call("list_issues", {})["issues"]]


def test_anothers_write_arrives_and_so_does_a_project_made_since(live, lark):
    replica, _ = live

    lark.save_project(name="New")
    lark.new("Pushed", project="New")

    eventually(lambda: titles(replica) == ["Pushed"])


def test_offline_nothing_moves_and_online_all_does(live, lark):
    replica, link = live
    link.go_offline()
    replica.edit("save_issue", {"title": "Queued"})
    link.nudge()
    lark.new("Theirs")
    with pytest.raises(Unavailable, match="offline"):
        link.call("list_issues", {})
    assert (replica.status().pending, keys(lark.list_issues())) == (1, ["LOCAL-1"])

    link.go_online()

    eventually(lambda: not replica.entries())
    assert titles(replica) == ["Queued", "Theirs"]


def test_it_recovers_unaided_when_the_service_comes_back(home, clock, lark):
    with serving(home, clock=clock) as first:
        endpoint = Endpoint(first.url, first.token("owner"))
    port = int(endpoint.url.rpartition(":")[2])
    with Replica(home.client, clock) as replica, Link(home.client, lambda: endpoint) as link:
        eventually(lambda: link.state == "unreachable")
        assert "cannot reach" in str(link.problem)
        lark.new("While it was away")

        with serving(home, clock=clock, port=port):
            eventually(lambda: titles(replica) == ["While it was away"])


def test_a_service_that_accepts_and_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = Endpoint(f"http://127.0.0.1:{silent.getsockname()[1]}", "token")
        with (
            Transport(endpoint, timeout=0.1) as transport,
            pytest.raises(Unavailable, match="in time"),
        ):
            transport.whoami()


def test_revoking_the_token_stops_the_link_and_keeps_the_queue(home, clock, served):
    endpoint = Endpoint(served.url, served.token("device", "phone"))
    with linked(home, clock, lambda: endpoint) as (replica, link):
        served.call("revoke_token", id="phone")
        eventually(lambda: link.state == "denied")
        assert link.problem.reason == "token_revoked"

        replica.edit("save_issue", {"title": "Kept"})

        assert [entry.state for entry in replica.entries()] == ["queued"]


def test_a_tail_that_is_turned_away_says_why(served):
    served.service.subscribers.limit = 1
    endpoint = Endpoint(served.url, served.owner_token)
    command = msgspec.convert(served.subscribe(), wire.Subscribe)
    with Transport(endpoint) as transport, served.tail(served.subscribe()) as first:
        next(first)
        with tailing(transport, command, arrived := threading.Event()) as tail:
            assert arrived.wait(5)
            with pytest.raises(Unavailable, match="subscribers") as caught:
                tail.take()
    assert caught.value.reason == "busy"


def test_a_restore_under_a_live_link_rebuilds_the_pool(tracker, live, lark):
    replica, _ = live
    empty = backup_of(tracker)
    lark.new("Gone soon")
    eventually(lambda: titles(replica))

    put_back(tracker, empty, new_id=True)

    eventually(lambda: not titles(replica))
    lark.new("After")
    eventually(lambda: titles(replica) == ["After"])


def test_two_links_share_one_pool(home, clock, served, live, lark):
    first, first_link = live
    with linked(home, clock, lambda: Endpoint(served.url, served.owner_token)) as (second, link):
        for number in range(15):
            (first, second)[number % 2].edit("save_issue", {"title": f"Edit {number}"})
            (first_link, link)[number % 2].nudge()

        eventually(lambda: not first.entries())

    assert titles(first) == [f"Edit {number}" for number in reversed(range(15))]
    assert len(keys(lark.list_issues())) == 15


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("http://desk.example:7878", "clear text"),
        ("desk.example:7878", "looks like"),
        ("https://me:secret@desk.example", "no secret"),
        ("https://:secret@desk.example", "no secret"),
        ("https://desk..example", "looks like"),
        ("https://desk.example/\x1b", "looks like"),
        ("https://desk.example/#top", "looks like"),
    ],
)
def test_an_unsafe_address_is_refused_before_anything_is_sent(url, message):
    with pytest.raises(BadInput, match=message):
        Endpoint(url, "token").check()
