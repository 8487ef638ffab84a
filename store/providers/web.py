"""What the clients of Linear and GitHub both need."""

import os
from typing import NamedTuple

import httpx

from store.model.refusals import Refusal


class Silence(NamedTuple):
    """A request that got no reply."""

    why: str
    was_sent: bool
    """Whether the other end may have acted on it."""

    @classmethod
    def of(cls, error: httpx.HTTPError) -> Silence:
        never_connected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        return cls(str(error) or type(error).__name__, not never_connected)


def endpoint(variable: str, default: str, refusal: type[Refusal]) -> httpx.URL:
    """The API's address, which an environment variable may replace."""
    try:
        url = httpx.URL(os.environ.get(variable) or default)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise refusal(f"{variable} must be an address such as {default}")
    return url
