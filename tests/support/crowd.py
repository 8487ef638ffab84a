"""Many writers and subscribers at once, who retry and move between services as real ones do."""

import asyncio
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from store.db.records import Records
from store.journal import chains
from store.model.records import Issue
from tests.support.serving import PATIENCE, bearer


class Crowd:
    def __init__(self, services, token):
        self.services = services
        self.token = token
        self.written = {}
        """Idempotency key → the issue that was acknowledged for it."""
        self.retries = Counter()
        self.may_finish = threading.Event()
        """Each writer keeps its last write back until this is set."""

    def run(self, *, writers, each, subscribers, midway=None):
        """Each subscriber's commits, once it has them all. `midway` runs when half are written."""
        command, total = self.services[0].subscribe(), writers * each

        async def together():
            loop = asyncio.get_running_loop()
            with ThreadPoolExecutor(writers + 1) as threads:
                hearing = asyncio.gather(
                    *(self._hear(n, command, total) for n in range(subscribers))
                )
                writing = [
                    loop.run_in_executor(threads, self._write, n, each) for n in range(writers)
                ]
                while len(self.written) < total // 2 and not any(w.done() for w in writing):
                    await asyncio.sleep(0.005)
                await asyncio.gather(
                    loop.run_in_executor(threads, midway or self.may_finish.set), *writing
                )
                return await asyncio.wait_for(hearing, PATIENCE)

        return asyncio.run(together())

    def _in_turn(self, first):
        deadline = time.monotonic() + 3 * PATIENCE
        for n in count(first):
            assert time.monotonic() < deadline, f"no service recovered: {self.retries}"
            yield self.services[n % len(self.services)]

    def _write(self, writer, each):
        keys = [f"{writer}-{n}" for n in range(each)]
        for service in self._in_turn(writer):
            with service.client(self.token) as http:
                while keys and self._create(http, keys[-1], is_last=len(keys) == 1):
                    keys.pop()
            if not keys:
                return
            time.sleep(0.1)

    def _create(self, http, key, is_last):
        assert not is_last or self.may_finish.wait(3 * PATIENCE)
        call = {"tool": "save_issue", "arguments": {"title": key, "idempotencyKey": key}}
        try:
            response = http.post("/v1/tracker/call", json=call)
        except httpx.TransportError:
            self.retries["no reply"] += 1
            return False
        if response.status_code == 503:
            self.retries[response.json()["reason"]] += 1
            return False
        assert response.status_code == 200, response.text
        self.written[key] = response.json()["result"]["identifier"]
        return True

    async def _hear(self, subscriber, command, total):
        heard, options = [], {"additional_headers": bearer(self.token), "proxy": None}
        services = self._in_turn(subscriber)
        while True:
            url = next(services).socket_url
            try:
                async with connect(url, open_timeout=PATIENCE, **options) as socket:
                    await socket.send(json.dumps(command))
                    async for message in socket:
                        page = json.loads(message)["result"]
                        assert page["outcome"] != "rebootstrap", page
                        for commit in page.get("commits", ()):
                            heard.append((commit["syncId"], commit["idempotencyKey"]))
                            cursor = {"lastSyncId": commit["syncId"], "lastHash": commit["hash"]}
                            command = command | cursor
                        if len(heard) >= total:
                            return heard
            except OSError, WebSocketException:
                pass
            self.retries["tail"] += 1
            await asyncio.sleep(0.2)

    def check(self, tracker, heard):
        """Every acknowledged write is in the store once, and everyone heard the same order."""
        with tracker.db.reading():
            assert chains.prove(tracker.db)["commits"] == len(self.written)
            issues = Records(tracker.db).find(Issue)
        assert sorted((i.title, i.identifier) for i in issues) == sorted(self.written.items())
        assert all(each == heard[0] for each in heard)
        assert [sync_id for sync_id, _ in heard[0]] == list(range(1, len(issues) + 1))
        assert {key for _, key in heard[0]} == set(self.written)
