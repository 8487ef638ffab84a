"""Linear's GraphQL API. Call it outside any transaction: it keeps its budget in the store."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import httpx
import msgspec

from store.db import settings
from store.db.database import Database
from store.model import times
from store.model.shape import Json
from store.providers.linear import account, errors
from store.providers.linear.budget import Budget
from store.providers.web import Silence, endpoint

API = "https://api.linear.app/graphql"
URL_VARIABLE = "MUSTER_LINEAR_URL"
TIMEOUT_SECONDS = 30.0
RETRY_PAUSES = (0.2, 1.0)
PAGE_INFO = "pageInfo { hasNextPage endCursor }"

IDENTITY = """query Identity {
  viewer { id name displayName email url app } organization { id name }
}"""


class Reply(NamedTuple):
    status: int
    body: Json
    """`data` and `errors`, as Linear sent them."""


class Linear:
    def __init__(
        self,
        db: Database,
        key: str | None = None,
        *,
        background: bool = False,
        timeout: float = TIMEOUT_SECONDS,
        clock: times.Clock = times.system_clock,
    ) -> None:
        """Without a `key`, it takes the environment's or the connected account's."""
        with db.reading():
            connected = account.connected(db)
        key = key or account.key_for(connected)
        if not (key.isascii() and key.isprintable()):
            raise errors.KeyRejected("that is not a Linear key; copy it again, on one line")
        self._db = db
        url = endpoint(URL_VARIABLE, API, errors.NotConnected)
        self.url = url.copy_with(path="/graphql") if url.path == "/" else url
        self.fingerprint = account.fingerprint(key)
        self.budget = Budget(db, self.fingerprint, clock)
        self.background = background
        self.requests = 0
        self.points = 0
        self.http = httpx.Client(
            # An API key goes bare. Only OAuth's tokens take a scheme.
            headers={"Authorization": f"Bearer {key}" if key.startswith("lin_oauth_") else key},
            timeout=timeout,
            follow_redirects=False,
            # Loading the certificates is slow, and plain HTTP has none to check.
            verify=self.url.scheme == "https",
        )

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def query(self, document: str, variables: Json | None = None, *, within: float = 0) -> Json:
        """The data of a read. Any error fails it whole, even beside partial data.

        With `within`, there is one attempt, which waits no more than that many seconds.
        """
        if within:
            return _data(self.send(document, variables, timeout=within))
        for pause in RETRY_PAUSES:
            try:
                return _data(self.send(document, variables))
            except errors.RateLimited:
                raise
            except errors.Unreachable:
                time.sleep(pause)
        return _data(self.send(document, variables))

    def mutate(self, document: str, variables: Json | None = None) -> Json:
        """The data of a write, which is sent once. `Uncertain` means that it may have applied."""
        data = _data(self.send(document, variables, mutation=True))
        for name, payload in data.items():
            if isinstance(payload, dict) and payload.get("success") is False:
                raise errors.LinearError(f"Linear did not apply {name}")
        return data

    def nodes(self, document: str, variables: Json, *path: str, first: int = 250) -> Iterator[Json]:
        for page in self.pages(document, variables, *path, first=first):
            yield from page

    def pages(
        self, document: str, variables: Json, *path: str, first: int = 250
    ) -> Iterator[list[Json]]:
        """Each page of the connection at `path`. The document takes `$first` and `$after`."""
        after = None
        while True:
            try:
                found: Any = self.query(document, variables | {"first": first, "after": after})
            except errors.TooComplex:
                if first == 1:
                    raise
                first //= 2
                continue
            for step in path:
                found = found[step]
            yield found["nodes"]
            if not (after := next_cursor(found, after)):
                return

    def identity(self) -> account.Account:
        """Whose key this is. Linear is asked once for each key."""
        with self._db.reading():
            known = account.last_identified(self._db)
        if known and known.key == self.fingerprint:
            return known
        return self.identify()

    def identify(self) -> account.Account:
        data = self.query(IDENTITY)
        viewer, workspace = data["viewer"], data["organization"]
        found = account.Account(
            user_id=viewer["id"],
            name=viewer["name"],
            display_name=viewer["displayName"],
            email=viewer["email"],
            url=viewer["url"],
            is_app=viewer["app"],
            workspace_id=workspace["id"],
            workspace=workspace["name"],
            key=self.fingerprint,
        )
        with self._db.writing():
            settings.write(self._db, account.IDENTIFIED, found)
        return found

    def send(
        self,
        document: str,
        variables: Json | None = None,
        *,
        mutation: bool = False,
        operation_name: str | None = None,
        timeout: float | None = None,
    ) -> Reply:
        """One request. GraphQL's own errors are left in the reply."""
        self.budget.admit(background=self.background)
        request = {"query": document, "variables": variables or {}, "operationName": operation_name}
        self.requests += 1
        try:
            response = self.http.post(self.url, json=request, timeout=timeout or self.http.timeout)
        except httpx.HTTPError as error:
            why, was_sent = Silence.of(error)
            raise self._silence(why, mutation and was_sent) from None
        self.budget.observe(response.headers)
        cost = response.headers.get("x-complexity", "")
        self.points += int(cost) if cost.isdecimal() else 0
        body = _body(response)
        if response.status_code == 429 or errors.is_rate_limit(body.get("errors") or []):
            raise self.budget.refused(response.headers)
        if response.status_code >= 500 or (response.is_success and not body):
            raise self._silence(f"HTTP {response.status_code} without an answer", mutation)
        return Reply(response.status_code, body)

    def _silence(self, why: str, mutation: bool) -> errors.Uncertain | errors.Unreachable:
        if mutation:
            return errors.Uncertain(
                f"Linear's reply was lost ({why}), so the change may have applied; "
                "look before sending it again"
            )
        return errors.Unreachable(f"cannot reach Linear at {self.url.host} ({why}); try again")


def next_cursor(connection: Json, previous: str | None = None) -> str | None:
    page = connection["pageInfo"]
    if not page["hasNextPage"]:
        return None
    if page["endCursor"] in (None, previous):
        raise errors.LinearError("Linear promised another page and gave no way to it; try again")
    return str(page["endCursor"])


def _body(response: httpx.Response) -> Json:
    try:
        return msgspec.json.decode(response.content, type=Json)
    except msgspec.DecodeError:
        return {}


def _data(reply: Reply) -> Json:
    if reply.status != 200 or reply.body.get("errors") or not reply.body.get("data"):
        raise errors.explain(reply.status, reply.body.get("errors") or [])
    data: Json = reply.body["data"]
    return data
