"""Whatever is sent, the answer is a result or a refusal, never a fault."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.routing import Route

from store.journal import chains
from store.model.actors import Caller
from store.model.refusals import Refusal
from store.model.shape import encode
from store.service.app import create_app
from store.service.desk import Desk
from tests.support.sample_calls import TOOLS, fields_of, least_arguments
from tests.support.serving import envelope

AWKWARD = (
    *(None, True, -1, 2**53 - 1, 10**30, 1e308, [], [""], {"x": [None]}),
    *("", " ", "\0", "\ud800", "'\"%_\\?*:(&!", "𝒳" * 500, "9" * 30, "²", "-P99999999Y"),
    "0001-01-01T00:00+23:00",
)
# What takes a tool past its first check, to the rule that uses the awkward value.
CONTEXT = {
    "save_issue": {"id": "LOCAL-1"},
    "save_project": {"id": "Site"},
    "save_comment": {"issueId": "LOCAL-1"},
    "create_comment": {"issueId": "LOCAL-1"},
    "list_comments": {"issueId": "LOCAL-1"},
    "save_run": {"issueId": "LOCAL-1"},
    "save_status_update": {"project": "Site", "body": "Fine"},
    "save_milestone": {"name": "Beta"},
    "save_document": {"project": "Site", "title": "Notes"},
    "save_issue_label": {"name": "bug"},
    "save_issue_status": {"name": "Parked", "type": "backlog"},
    "get_project": {"query": "Site"},
}

any_text = st.text(st.characters() | st.sampled_from("\0\ud800\udfff"), max_size=8)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text | st.sampled_from(AWKWARD),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(any_text, inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.both_databases
def test_no_argument_of_any_tool_causes_a_fault(home, tracker, owner):
    owner.save_project(name="Site")
    owner.new(project="Site")
    desk, faults = Desk(home, tracker), {}
    for tool, kind in TOOLS.items():
        base = least_arguments(kind) | CONTEXT.get(tool, {})
        for name in (field.encode_name for field in fields_of(kind)):
            for value in AWKWARD:
                try:
                    encode(desk.attempt(Caller.named("owner"), tool, base | {name: value}).result)
                except Exception as error:  # Gathered, so that one run names them all.
                    if not isinstance(error, Refusal) or error.reason == "store_damaged":
                        faults[tool, name] = value, error
                    else:
                        encode(error.as_json())
    assert faults == {}
    with tracker.db.reading():
        assert chains.prove(tracker.db)["commits"] > 100


@st.composite
def spoiled(draw, value):
    """The value with one part of it, at any depth, replaced."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 5)):
        place = draw(st.sampled_from(list(value) if isinstance(value, dict) else [0]))
        copy = value.copy()
        copy[place] = draw(spoiled(value[place]))
        return copy
    return draw(any_json)


def bodies(wholes):
    encoded = st.sampled_from(wholes).flatmap(spoiled).map(lambda v: json.dumps(v).encode())
    cut = st.builds(
        lambda body, at, junk: body[:at] + junk, encoded, st.integers(0, 80), st.binary()
    )
    return encoded | cut


def test_no_body_on_any_route_causes_a_fault(served, caplog):
    subscribe = served.subscribe(99, waitMs=0)
    models = [{"modelName": "issue", "modelId": "x"}]
    operations = [{"name": "save_issue", "arguments": {"title": "New"}}]
    commands = [
        subscribe,
        {"action": "bootstrap", "type": "full", "projects": ["*"]},
        {"action": "batch", "projects": ["workspace"], "models": models},
        {"action": "transaction", "idempotencyKey": "k", "operations": operations},
    ]
    calls = [{"tool": tool, "arguments": least_arguments(kind)} for tool, kind in TOOLS.items()]
    calls = [call for call in calls if "waitMs" not in call["arguments"]]
    upload = {"idempotencyKey": "k" * 16, "sha256": "a" * 64, "size": 1}
    upload |= {"contentType": "text/plain", "fileName": "a.txt"}
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    wholes = {
        "/v1/tracker/call": calls,
        "/v1/tracker/owner/call": calls,
        "/v1/pair": [{"code": "ABCD-EFGH", "name": "laptop"}],
        "/operator/v1/dispatch": [envelope(each) for each in commands],
        "/operator/v1/tail": [subscribe, envelope(subscribe)],
        "/v1/evidence/uploads": [upload],
        "/mcp": [rpc | {"params": {"name": "save_issue", "arguments": {"title": "New"}}}],
    }
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    for route in create_app(served.service).routes:
        if not isinstance(route, Route):
            continue
        method = max(route.methods - {"HEAD"})
        path = re.sub(r"{\w+}", "%00%ed%a0%80'", route.path)

        @settings(max_examples=60 if route.path in wholes else 8)
        @given(body=bodies(wholes.get(route.path, [{"sha256": "a" * 64}])))
        def check(method, path, body):
            with served.http.stream(method, path, content=body, headers=headers) as response:
                # 503 is a fair answer from a route that is not set up.
                assert response.status_code < 500 or response.status_code == 503, path

        check(method, path)
    assert [record for record in caplog.records if record.exc_info] == []


def test_no_first_message_on_a_websocket_causes_a_fault(served, caplog):
    @settings(max_examples=40)
    @given(spoiled(envelope(served.subscribe())))
    def check(message):
        with served.tail(message) as messages:
            assert next(messages)["result"]["outcome"] in ("refused", "rebootstrap", "deltas")

    check()
    assert [record for record in caplog.records if record.exc_info] == []
