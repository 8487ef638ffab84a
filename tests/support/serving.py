"""The real service on a real socket, in a thread of the test's process.

with serving(home) as service:
    service.call("save_issue", title="As the owner")
    with service.client(service.token("worker", "lark")) as http:
        http.get("/v1/whoami")
"""

import json
import ssl
import threading
import time
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from store.service import tokens
from store.service.server import Server, listen
from store.service.service import Service
from store.service.sidecar import Sidecar

PATIENCE = 60
# Loading the system's certificates for each client would take longer than most tests.
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Served:
    def __init__(self, url, owner_token, service=None):
        self.url = url
        self.socket_url = url.replace("http", "ws", 1) + "/operator/v1/tail"
        self.owner_token = owner_token
        self.service = service
        self.http = self.client(owner_token)
        """An HTTP client that is the owner."""

    def client(self, token=None, verify=NO_CERTIFICATES):
        headers = bearer(token) if token else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE, verify=verify, trust_env=False
        )

    def post(self, tool, arguments=None, token=None):
        """The response to a tool call, by the owner unless there is a token."""
        call = {"tool": tool, "arguments": arguments or {}}
        return self.http.post("/v1/tracker/call", json=call, headers=token and bearer(token))

    def call(self, tool, /, **arguments):
        """The result of the owner's call, which must succeed."""
        response = self.post(tool, arguments)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    def token(self, role, name=None, **grant):
        return self.call("create_token", name=name or f"a-{role}", role=role, **grant)["token"]

    def dispatch(self, command, token=None, **headers):
        headers |= bearer(token) if token else {}
        return self.http.post("/operator/v1/dispatch", json=envelope(command), headers=headers)

    @contextmanager
    def tail(self, command, token=None, over="websocket"):
        """An iterator of the tail's messages."""
        headers = bearer(token or self.owner_token)
        if over == "websocket":
            options = {"proxy": None, "max_size": None, "open_timeout": PATIENCE}
            with connect(self.socket_url, additional_headers=headers, **options) as socket:
                socket.send(json.dumps(command))
                yield map(json.loads, socket)
        else:
            with self.http.stream("POST", "/operator/v1/tail", json=command, headers=headers) as r:
                assert r.status_code == 200, r.read()
                yield map(json.loads, r.iter_lines())

    def subscribe(self, since=0, **more):
        """A subscribe command for the issues that have no project."""
        store_id = self.http.get("/v1/whoami").json()["storeId"]
        command = {"action": "subscribe", "projects": ["unprojected"], "storeId": store_id}
        return command | {"lastSyncId": since} | more


@contextmanager
def serving(home, *, port=0, host_names=(), tls=None, **service_options):
    """Pass `clock=` to share a test's clock, and `port=` to come back at the same address."""
    secret, ready = tokens.new_secret(), threading.Event()
    service = Service(home, owner_secret=secret, **service_options)
    server = Server(service, listen(port=port), host_names=host_names, tls=tls)
    thread = threading.Thread(target=server.serve_until_stopped, args=[ready.set], daemon=True)
    thread.start()
    assert ready.wait(PATIENCE), "the service did not start"
    served = Served(server.url, secret, service)
    try:
        with served.http:
            yield served
    finally:
        server.stop()
        thread.join(PATIENCE)
        assert not thread.is_alive(), "the service did not stop"


@contextmanager
def serving_apart(home):
    """The same, in a process of its own: `service.pid`."""
    with Sidecar(home) as sidecar:
        served = Served(*sidecar.endpoint())
        served.pid = sidecar.pid
        with served.http:
            yield served


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def envelope(command):
    return {"op": "tracker_sync", "schemaVersion": 1, "command": command}


def eventually(condition, seconds=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
