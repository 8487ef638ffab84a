"""Agents over MCP: what a call costs, eight of them writing, and how much they have to read.

The client here speaks bare JSON-RPC, so that its own cost hides none of the server's.
"""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import msgspec

from store.service.mcp_guide import INSTRUCTIONS
from tests.bench.cli import MUSTER, environment_for
from tests.bench.generate import WORKERS
from tests.bench.harness import Row, interleaved, p95

CREATES_EACH = 250
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Agent:
    def __init__(self, process):
        self.process = process
        self.sent = 0

    def send(self, **message):
        self.process.stdin.write(msgspec.json.encode({"jsonrpc": "2.0", **message}) + b"\n")
        self.process.stdin.flush()

    def request(self, method, params=None):
        """The reply's bytes."""
        self.sent += 1
        self.send(id=self.sent, method=method, params=params or {})
        return self.process.stdout.readline()

    def call(self, tool, **arguments):
        """The text that the agent would read, or None if the call failed."""
        reply = msgspec.json.decode(
            self.request("tools/call", {"name": tool, "arguments": arguments})
        )
        failed = "error" in reply or reply["result"].get("isError")
        return None if failed else reply["result"]["content"][0]["text"]

    def must(self, tool, **arguments):
        text = self.call(tool, **arguments)
        assert text, f"{tool} failed"
        return text


@contextmanager
def agent(environment, name, cwd=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": cwd}
    with subprocess.Popen([MUSTER, "mcp", "--as", name], env=environment, **pipes) as process:
        connected = Agent(process)
        connected.request("initialize", HELLO)
        connected.send(method="notifications/initialized")
        yield connected


def rows(scale):
    environment = environment_for(scale, scale.home(scale.small))
    with agent(environment, "lark") as lark:
        yield Row("A worker's MCP tool list", len(lark.request("tools/list")) / 1000, "KB", 30)
        yield Row("The MCP instructions", len(INSTRUCTIONS.encode()) / 1000, "KB", 2)
        yield Row("50 listed issues", len(lark.must("list_issues").encode()) / 1000, "KB", 16)
        calls = {
            "get_issue": partial(lark.must, "get_issue", id="LOCAL-321"),
            "save_issue": partial(lark.must, "save_issue", title="Retry on timeout"),
        }
        empty, *times = map(
            p95, interleaved(partial(lark.request, "ping"), *calls.values(), count=1000)
        )
        yield Row("An empty MCP call, p95", empty, "ms")
        for name, taken in zip(calls, times, strict=True):
            yield Row(f"{name} over MCP, p95 over an empty call", taken - empty, "ms", 1.5)
    yield from _writing_at_once(environment)
    yield from _in_a_repository(scale, environment)


def _in_a_repository(scale, environment):
    """After `muster init`, each call also reads where the folder's issues live."""
    folder = scale.empty_home().folder
    (folder / ".git").mkdir(parents=True)
    subprocess.run([MUSTER, "init"], env=environment, cwd=folder, capture_output=True, check=True)
    with agent(environment, "lark", folder) as lark:
        save = partial(lark.must, "save_issue", title="Retry on timeout")
        empty, taken = map(p95, interleaved(partial(lark.request, "ping"), save, count=1000))
    yield Row("save_issue in a registered repository, over an empty call", taken - empty, "ms", 1.5)


def _writing_at_once(environment):
    def create(each, count=CREATES_EACH):
        made = (each.call("save_issue", title=f"Found problem {n}") for n in range(count))
        return sum(result is None for result in made)

    with ExitStack() as stack, ThreadPoolExecutor(len(WORKERS)) as threads:
        agents = [stack.enter_context(agent(environment, name)) for name in WORKERS]
        errors = sum(create(each, 1) for each in agents)
        started = time.perf_counter()
        errors += sum(threads.map(create, agents))
        rate = len(agents) * CREATES_EACH / (time.perf_counter() - started)
    assert not errors, f"{errors} creates failed"
    yield Row(
        "8 agents writing at once over MCP, with no error", rate, "creates/s", 500, at_least=True
    )
