"""Every tool and route against every role."""

from typing import get_args

import pytest
from starlette.routing import Route
from websockets.exceptions import InvalidStatus

from store.model.actors import Role
from store.service.app import create_app
from store.tools.tool import Write
from tests.support.sample_calls import TOOLS, least_arguments
from tests.support.serving import envelope

EVERYONE = set(get_args(Role))
READERS = EVERYONE - {"external"}
WRITERS = READERS - {"viewer"}
DIRECTORS = {"owner", "device", "lead"}
OWNERS = {"owner", "device"}

# Any other tool that writes is for WRITERS, and any other that reads for READERS.
EXCEPTIONS = {
    "create_token create_pairing_code list_tokens revoke_token set_worker_access": {"owner"},
    "input_list input_answer input_cancel": OWNERS,
    "wait_for_wake confirm_wake save_lead_chat linear_wake": DIRECTORS,
    "set_backend forget_project": {"owner"},
    "evidence_push init_repository get_backends graphql": WRITERS,
    "save_issue save_comment create_comment": WRITERS | {"external"},
    "get_write_receipt": EVERYONE,
}
OPEN_TO_ALL = {"/healthz", "/v1/pair", "/v1/linear/webhook"}


def allowed(tool):
    for names, roles in EXCEPTIONS.items():
        if tool in names.split():
            return roles
    return WRITERS if issubclass(TOOLS[tool], Write) else READERS


@pytest.fixture
def tokens(served):
    served.call("save_project", name="Site")
    served.call("save_issue", title="An issue")
    return {role: served.token(role) for role in sorted(EVERYONE)}


def test_every_tool_admits_exactly_its_roles(served, tokens):
    admitted = {}
    for tool, kind in TOOLS.items():
        replies = {role: served.post(tool, least_arguments(kind), tokens[role]) for role in tokens}
        assert all(reply.status_code < 500 for reply in replies.values()), tool
        turned_away = {role for role, reply in replies.items() if "is for the role" in reply.text}
        assert {replies[role].status_code for role in turned_away} <= {403}
        admitted[tool] = EVERYONE - turned_away
    assert admitted == {tool: allowed(tool) for tool in TOOLS}


def test_nothing_that_a_viewer_may_call_commits(served, tokens, tracker):
    before = tracker.head()
    for tool, kind in TOOLS.items():
        served.post(tool, least_arguments(kind), tokens["viewer"])
    assert tracker.head() == before


def test_a_transaction_is_no_way_around_a_role(served, tokens):
    operations = [{"name": "save_lead_chat", "arguments": {"project": "Site", "chat": "mine"}}]
    command = {"action": "transaction", "idempotencyKey": "k", "operations": operations}
    assert served.dispatch(command, tokens["worker"]).status_code == 403
    operations[0] = {"name": "create_token", "arguments": {"name": "mine", "role": "owner"}}
    assert served.dispatch(command, tokens["lead"]).status_code == 400


def requests_by_route(served):
    """Route → method, address, body, and who gets past the door."""
    call = {"tool": "get_write_receipt", "arguments": {"idempotencyKey": "k"}}
    stale = served.subscribe(99)  # A tail from here ends after one page.
    key, digest = "k" * 16, "a" * 64
    upload = {"idempotencyKey": key, "sha256": digest, "size": 1}
    upload |= {"contentType": "text/plain", "fileName": "a.txt"}
    write = [{"name": "save_issue", "arguments": {"title": "New"}}]
    commands = (
        ({"action": "bootstrap", "type": "full", "projects": ["*"]}, READERS),
        (stale, READERS),
        ({"action": "transaction", "idempotencyKey": "k", "operations": write}, WRITERS),
        (
            {"action": "batch", "projects": ["workspace"]}
            | {"models": [{"modelName": "issue", "modelId": "x"}]},
            READERS,
        ),
    )
    return [
        ("GET", "/v1/whoami", None, EVERYONE),
        ("POST", "/v1/tracker/call", call, EVERYONE),
        ("POST", "/v1/tracker/owner/call", call, OWNERS),
        *(("POST", "/operator/v1/dispatch", envelope(each), roles) for each, roles in commands),
        ("POST", "/operator/v1/tail", stale, READERS),
        ("POST", "/v1/tracker/releases/sync", {}, DIRECTORS),
        ("POST", "/v1/tracker/cutover/linear", {}, {"owner"}),
        ("POST", "/mcp", {}, EVERYONE),
        ("POST", "/v1/evidence/uploads", upload, WRITERS),
        ("PUT", f"/v1/evidence/uploads/{key}", None, WRITERS),
        ("GET", f"/v1/evidence/receipts/{key}", None, WRITERS),
        ("POST", "/v1/evidence/receipts", {"idempotencyKey": key}, WRITERS),
        ("GET", f"/v1/evidence/blobs/{digest}", None, READERS),
        *(
            ("POST", f"/v1/evidence/{question}", {}, READERS)
            for question in ("fetch", "preview", "records", "recent", "status")
        ),
    ]


def test_every_route_admits_exactly_its_roles(served, tokens):
    requests = requests_by_route(served)
    for route in create_app(served.service).routes:
        if isinstance(route, Route) and route.path not in OPEN_TO_ALL:
            assert any(route.path_regex.match(each[1]) for each in requests), route.path
    for role, token in (*tokens.items(), (None, None)):
        with served.client(token) as http:
            for method, path, body, roles in requests:
                status = http.request(method, path, json=body).status_code
                expected = {401} if role is None else {200, 400, 409} if role in roles else {403}
                assert status in expected, (role, path, body)


def test_the_websocket_admits_exactly_the_readers(served, tokens):
    def status(token):
        try:
            with served.tail(served.subscribe(), token) as messages:
                return next(messages)["result"]["outcome"]
        except InvalidStatus as refusal:
            return refusal.response.status_code

    assert {role: status(token) for role, token in tokens.items()} == {
        role: "deltas" if role in READERS else 403 for role in EVERYONE
    }
