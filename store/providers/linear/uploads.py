"""Files that people uploaded to Linear, fetched into the evidence store."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import httpx
import msgspec

from store.db.database import Database
from store.evidence.blobs import Blob, Blobs
from store.providers.linear import errors
from store.providers.linear.client import API, Linear
from store.providers.linear.originals import Originals
from store.providers.linear.shapes import Statement
from store.providers.progress import Progress, silent

MAX_BYTES = 128 * 1024 * 1024
NOTE = "upload"
TEXT_FIELDS = ("description", "content", "body", "url")

LINK = re.compile(
    r"(?P<file>https://(?:uploads|public)\.linear\.app/[\w%/.~+-]*[\w%~+-])"
    r"(?:\?[\w%.~+=&-]*[\w=-])?"
)
"""The only addresses that are sent the key. The query is a signature that Linear keeps changing."""


class Upload(msgspec.Struct):
    sha256: str
    size: int
    name: str
    content_type: str | None

    @property
    def blob(self) -> Blob:
        return Blob(self.sha256, self.size)


class _Skipped(Exception):
    """The file stays in Linear, for the reason given."""


def linked_in(statements: Iterable[Statement]) -> list[str]:
    texts = (each.fields.get(name) for each in statements for name in TEXT_FIELDS)
    found = (
        link["file"] for text in texts if isinstance(text, str) for link in LINK.finditer(text)
    )
    return list(dict.fromkeys(found))


def held(db: Database, url: str) -> Upload | None:
    return Originals(db).noted(NOTE, url, Upload)


def fetch(
    linear: Linear, db: Database, blobs: Blobs, urls: list[str], progress: Progress = silent
) -> dict[str, str]:
    """Download those that the scratch store lacks. Returns why each one left out was.

    Each is remembered as it lands, so that a run which is cut short need not fetch it again.
    """
    skipped = {}
    for done, url in enumerate(urls, 1):
        with db.reading():
            known = held(db, url)
        if known and blobs.size(known.sha256) == known.size:
            continue
        try:
            upload = _download(linear, blobs, url)
        except _Skipped as why:
            skipped[url] = str(why)
            continue
        with db.writing():
            Originals(db).note(NOTE, url, upload)
        progress("Downloading files", done, len(urls))
    return skipped


def _download(linear: Linear, blobs: Blobs, url: str) -> Upload:
    linear.budget.admit(background=True)
    linear.requests += 1
    try:
        with linear.http.stream("GET", _address(linear, url)) as response:
            linear.budget.observe(response.headers)
            if response.status_code == 429:
                raise linear.budget.refused(response.headers)
            if response.is_redirect:
                raise _Skipped("Linear redirected it, and the key follows no redirect")
            if response.status_code != 200:
                raise _Skipped(f"Linear answered HTTP {response.status_code}")
            blob = blobs.put(_bounded(response))
    except httpx.HTTPError as error:
        raise errors.Unreachable(f"cannot download {url} ({error}); try again") from None
    media_type = re.match(
        r"(?a)[\w.+-]{1,60}/[\w.+-]{1,60}", response.headers.get("content-type", "")
    )
    name = "".join(filter(str.isprintable, unquote(url.rpartition("/")[2])))[:255] or "upload"
    return Upload(blob.sha256, blob.size, name, media_type[0] if media_type else None)


def _address(linear: Linear, url: str) -> httpx.URL:
    """Where the API is at another address, the files are under it: the key never strays."""
    return httpx.URL(url) if linear.url == API else linear.url.join(url.removeprefix("https:/"))


def _bounded(response: httpx.Response) -> Iterator[bytes]:
    too_large = _Skipped(f"it is over {MAX_BYTES >> 20} MiB")
    if int(response.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    size = 0
    for chunk in response.iter_bytes():
        if (size := size + len(chunk)) > MAX_BYTES:
            raise too_large
        yield chunk
