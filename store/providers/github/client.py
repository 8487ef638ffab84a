"""GitHub's REST API, for one repository."""

import os
from functools import cache
from typing import NamedTuple

import httpx
import msgspec

from store.db.database import Database
from store.model import times
from store.model.ids import sha256
from store.model.refusals import Refusal, Unavailable
from store.model.shape import Json
from store.providers.github.pace import Pace
from store.providers.web import Silence, endpoint

API = "https://api.github.com"
URL_VARIABLE = "MUSTER_GITHUB_URL"
TOKEN_VARIABLE = "GITHUB_TOKEN"
TIMEOUT_SECONDS = 20.0
HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "muster",
    "X-GitHub-Api-Version": "2022-11-28",
}


class GitHubError(Refusal):
    """GitHub answered, and said no."""

    default_reason = "github_error"


class NotConnected(Refusal):
    default_reason = "github_not_connected"


class Missing(GitHubError):
    """It never existed, was deleted or has moved."""

    default_reason = "github_not_found"


class Uncertain(Refusal):
    """A write went out and no answer came. Read to learn whether it applied; never resend."""

    default_reason = "github_uncertain"


class Reply(NamedTuple):
    content: bytes | None
    """None if it has not changed since the ETag that was sent."""
    etag: str
    next_page: str | None

    def read[T](self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.content or b"", type=kind)
        except msgspec.DecodeError as error:
            raise _unreachable(f"its reply makes no sense: {error}") from None


class Client:
    def __init__(self, repo: str, db: Database, clock: times.Clock) -> None:
        """`db` is where the pace is kept. Call it outside any transaction of that."""
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise NotConnected(
                f"the issues of {repo} are on GitHub; set {TOKEN_VARIABLE} to a token that may "
                "read and write them (`gh auth token` prints yours)"
            )
        self.repo, self._api = repo, endpoint(URL_VARIABLE, API, NotConnected)
        self._base = f"{str(self._api).rstrip('/')}/repos/{repo}"
        self._headers = HEADERS | {"Authorization": f"Bearer {token}"}
        self._pace = Pace(db, sha256(token.encode())[:16], clock)

    def get(self, place: str, etag: str = "") -> Reply:
        """`place` is a path within the repository, or a `next_page`."""
        return self._request("GET", place, None, {"If-None-Match": etag} if etag else {})

    def send(self, method: str, path: str, body: Json) -> Reply:
        """One write, sent once."""
        return self._request(method, path, body, {})

    def _request(self, method: str, place: str, body: Json | None, more: dict[str, str]) -> Reply:
        url, is_write = httpx.URL(self._base + place if place[0] == "/" else place), method != "GET"
        if (url.scheme, url.netloc) != (self._api.scheme, self._api.netloc):
            raise GitHubError(f"GitHub's next page is at {url.host}, which gets no token from here")
        self._pace.admit(is_write=is_write)
        try:
            http = _pool(secure=url.scheme == "https")
            response = http.request(method, url, json=body, headers=self._headers | more)
        except httpx.HTTPError as error:
            why, was_sent = Silence.of(error)
            raise _silence(why, is_write and was_sent) from None
        status = response.status_code
        said = "" if response.is_success or status == 304 else _complaint(response)
        self._pace.observe(status, response.headers, said)
        if status >= 500:
            raise _silence(f"HTTP {status}", is_write)
        if said:
            raise self._refusal(status, said)
        next_page = response.links.get("next", {}).get("url")
        content = None if status == 304 else response.content
        return Reply(content, response.headers.get("etag", ""), next_page)

    def _refusal(self, status: int, said: str) -> GitHubError:
        if status == 401:
            return GitHubError(f"GitHub rejected the token; put a fresh one in {TOKEN_VARIABLE}")
        if status == 403:
            return GitHubError(f"GitHub said: {said}; the token needs write access to {self.repo}")
        if status in (301, 307, 404, 410):
            return Missing(
                f"GitHub said: {said}; check that the token can see {self.repo}, that it has "
                "issues, and that .muster/tracking.json has its present name"
            )
        return GitHubError(f"GitHub said: {said}")


@cache
def _pool(*, secure: bool) -> httpx.Client:
    """Shared, so that a long-lived process keeps its connection. Plain HTTP has no certificates."""
    return httpx.Client(timeout=TIMEOUT_SECONDS, follow_redirects=False, verify=secure)


class _Complaint(msgspec.Struct):
    message: str = ""
    errors: list[Json | str] = []


def _complaint(response: httpx.Response) -> str:
    try:
        complaint = msgspec.json.decode(response.content, type=_Complaint)
    except msgspec.DecodeError:
        complaint = _Complaint()
    details = [
        each
        if isinstance(each, str)
        else each.get("message") or f"{each.get('field')} {each.get('code')}"
        for each in complaint.errors
    ]
    return ": ".join([complaint.message or f"HTTP {response.status_code}", *details])[:500]


def _unreachable(why: str) -> Unavailable:
    return Unavailable(f"cannot reach GitHub ({why}); try again", "github_unreachable")


def _silence(why: str, is_write: bool) -> Refusal:
    if not is_write:
        return _unreachable(why)
    return Uncertain(
        f"GitHub's reply was lost ({why}) and the change does not show there; "
        "read the issue before sending it again"
    )
