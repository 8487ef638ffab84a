"""The fake's HTTP side: the key, the limits, files, faults on demand, and a log of what came."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from typing import NamedTuple

import graphql

from tests.support.fake_linear import engine
from tests.support.fake_linear.workspace import Workspace

KEY = "lin_api_fake"
QUERY_COMPLEXITY = 10_000

# `mutations.py` holds the resolvers of `mutations.graphql`, and so on.
for extension in engine.HERE.glob("*.graphql"):
    if extension.with_suffix(".py").exists():
        import_module(f"{__package__}.{extension.stem}")


class Seen(NamedTuple):
    operation: str
    """`query` or `mutation`."""
    fields: list
    """Its root fields."""
    variables: dict
    query: str
    cost: int


class FakeLinear(Workspace):
    def __init__(self):
        super().__init__()
        self.key = KEY
        self.seen = []
        self.files = {}
        """An upload's URL → its bytes, or (status, headers, bytes)."""
        self.downloads = []
        self.limits = {"Requests": 2_500, "Complexity": 3_000_000}
        self.spent = {"Requests": 0, "Complexity": 0}
        self.query_complexity = QUERY_COMPLEXITY
        self.lock = threading.RLock()
        self._faults = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.linear = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/graphql"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self):
        return {"MUSTER_LINEAR_URL": self.url, "LINEAR_API_KEY": self.key}

    @property
    def mutations(self):
        """The root field of every mutation that arrived, in order."""
        return [name for each in self.seen if each.operation == "mutation" for name in each.fields]

    def fail(self, how, on=None, times=1):
        """Spoil the next requests, or the next with the root field `on`.

        `drop` runs the request and hangs up; `partial` runs it and adds an error; an HTTP status
        answers with that and runs nothing; a function is called first, to stall or to meddle.
        """
        self._faults += [(how, on)] * times

    def answer(self, authorization, request):
        """The status, headers and body, or None to hang up."""
        if authorization != self.key:
            return 400, {}, _errors("Authentication required", "AUTHENTICATION_ERROR")
        document, problems = engine.checked(request["query"])
        name, variables = request.get("operationName"), request.get("variables") or {}
        operation = document and graphql.get_operation_ast(document, name)
        if problems or not operation:
            return (
                400,
                {},
                _errors(str(problems or "No such operation"), "GRAPHQL_VALIDATION_FAILED"),
            )
        cost = engine.complexity(document, operation, variables)
        fields = [node.name.value for node in operation.selection_set.selections]
        self.seen.append(Seen(operation.operation.value, fields, variables, request["query"], cost))
        fault = self._next_fault(fields)
        if callable(fault):
            fault()
        if isinstance(fault, int):
            return fault, {}, {}
        with self.lock:
            if cost > self.query_complexity:
                return 400, self._headers(cost), _errors("Query too complex", "INPUT_ERROR")
            if not self._spend(Requests=1, Complexity=cost):
                return 400, self._headers(cost), _errors("Rate limit exceeded", "RATELIMITED")
            body = engine.Execution(self).run(document, variables, name).formatted
        if fault == "partial":
            body |= _errors("Part of the answer could not be loaded", "INTERNAL_ERROR")
        return None if fault == "drop" else (200, self._headers(cost), body)

    def download(self, authorization, url):
        self.downloads.append(url)
        if authorization != self.key:
            return 401, {}, b""
        found = self.files.get(url, (404, {}, b""))
        return (200, {"Content-Type": "image/png"}, found) if isinstance(found, bytes) else found

    def _next_fault(self, fields):
        for place, (how, on) in enumerate(self._faults):
            if on is None or on in fields:
                del self._faults[place]
                return how
        return None

    def _spend(self, **costs):
        if any(self.spent[name] + cost > self.limits[name] for name, cost in costs.items()):
            return False
        self.spent = {name: self.spent[name] + cost for name, cost in costs.items()}
        return True

    def _headers(self, cost):
        headers = {"X-Complexity": cost}
        for name, limit in self.limits.items():
            headers[f"X-RateLimit-{name}-Limit"] = limit
            headers[f"X-RateLimit-{name}-Remaining"] = limit - self.spent[name]
            headers[f"X-RateLimit-{name}-Reset"] = int((time.time() + 3600) * 1000)
        return headers


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.linear.answer(self.headers["Authorization"], request)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        self._send(
            status, headers | {"Content-Type": "application/json"}, json.dumps(body).encode()
        )

    def do_GET(self):
        """`https://uploads.linear.app/a` is served as `/uploads.linear.app/a`."""
        self._send(
            *self.server.linear.download(self.headers["Authorization"], f"https:/{self.path}")
        )

    def _send(self, status, headers, body):
        try:
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            self.close_connection = True  # The client gave up waiting.

    def log_message(self, *_):
        pass


def _errors(message, code):
    return {"errors": [engine.problem(message, code).formatted]}
