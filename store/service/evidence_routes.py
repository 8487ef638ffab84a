"""Evidence over HTTP. Every route needs the token in its header: no address carries authority."""

import asyncio
import hashlib
import re
from collections.abc import AsyncGenerator, Callable
from typing import Annotated
from urllib.parse import quote

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from store.evidence import reading
from store.evidence.blobs import MAX_BYTES, Intake, blobs_of, lost
from store.evidence.shelf import LocalShelf
from store.evidence.uploads import ROUTES, Upload, UploadReceipt, Uploads
from store.model import times
from store.model.refusals import BadInput, Damaged, Forbidden, Refusal
from store.model.shape import Json, Shape, as_json
from store.model.workflow import Evidence
from store.service import web
from store.service.desk import Desk
from store.service.service import Visitor
from store.tools.tool import READERS, Count, Ref

QUESTION_BYTES = 128 * 1024
PIECE_BYTES = 2 * 1024 * 1024
ADDRESS_MINUTES = 15

INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-store",
}
"""Agents store HTML and SVG. A browser must save it, and never run it with the service's origin."""


class Named(Shape, forbid_unknown_fields=True):
    sha256: Ref


class Part(Named):
    offset: Count = 0
    length: Annotated[int, Meta(ge=1, le=reading.RANGE_BYTES)] = reading.PREVIEW_BYTES


class Keyed(Shape, forbid_unknown_fields=True):
    idempotency_key: Ref


class Page(Shape):
    limit: Annotated[int, Meta(ge=1, le=100)] = 40


async def announce(request: Request) -> Response:
    visitor = await web.visitor_of(request)
    upload = await web.read_json(request, Upload, QUESTION_BYTES)
    return web.reply(await _uploading(request, visitor, lambda each: each.announce(upload)))


async def receive(request: Request) -> Response:
    visitor, key = await web.visitor_of(request), request.path_params["key"]
    upload = await _uploading(request, visitor, lambda each: each.awaited(_clean(key)))
    if isinstance(upload, UploadReceipt):
        return web.reply(upload)
    with Intake(web.service_of(request).home.evidence, upload.blob) as intake:
        try:
            async for chunk in request.stream():
                await asyncio.to_thread(intake.write, chunk)
            intake.finish()
        except Refusal as refusal:
            reason = refusal.reason
            receipt = await _uploading(request, visitor, lambda each: each.refuse(upload, reason))
            return web.reply(refusal.as_json() | as_json(receipt), refusal.http_status)
        # A long upload may have outlasted its token.
        visitor = await web.visitor_of(request)
        return web.reply(await _uploading(request, visitor, lambda u: u.complete(upload, intake)))


async def receipts(request: Request) -> Response:
    visitor = await web.visitor_of(request)
    key = request.path_params.get("key") or (await _asked(request, Keyed)).idempotency_key
    return web.reply(await _uploading(request, visitor, lambda each: each.receipt(_clean(key))))


async def fetch(request: Request) -> Response:
    visitor, asked = await _reader(request), await _asked(request, Named)
    record = await _at_shelf(request, visitor, lambda shelf: shelf.find(asked.sha256))
    where = {"url": f"{ROUTES}/blobs/{record.sha256}", "record": reading.record_view(record)}
    until = times.shifted(times.now(), minutes=ADDRESS_MINUTES)
    return web.reply({"sha256": record.sha256, "size": record.size, "expiresAt": until} | where)


async def preview(request: Request) -> Response:
    visitor, part = await _reader(request), await _asked(request, Part)
    found = await _at_shelf(
        request, visitor, lambda shelf: shelf.preview(part.sha256, part.offset, part.length)
    )
    response = web.reply(found)
    response.headers.update(INERT)
    return response


async def records(request: Request) -> Response:
    visitor, filters = await _reader(request), await _filters(request)
    if not filters.keys() & {"issueId", "commit"}:
        raise BadInput(f"name an `issueKey` or a `commit`; {ROUTES}/recent lists all")
    return await _listing(request, visitor, filters | {"limit": 250})


async def recent(request: Request) -> Response:
    visitor, filters = await _reader(request), await _filters(request)
    return await _listing(request, visitor, filters | {"limit": _shaped(filters, Page).limit})


async def status(request: Request) -> Response:
    def count(shelf: LocalShelf) -> Json:
        query = "SELECT count(*), count(DISTINCT sha256) FROM evidence"
        with shelf.tracker.db.reading():
            [(record_count, blob_count)] = shelf.tracker.db.execute(query)
        return {"available": True, "records": record_count, "blobs": blob_count}

    counts = await _at_shelf(request, await _reader(request), count)
    most = {"maxBytes": MAX_BYTES, "previewBytes": reading.PREVIEW_BYTES}
    return web.reply(counts | most | {"rangeBytes": reading.RANGE_BYTES})


async def download(request: Request) -> Response:
    visitor, named = await _reader(request), _clean(request.path_params["sha256"])
    record = await _at_shelf(request, visitor, lambda shelf: shelf.find(named))
    wanted = _range(request.headers.get("range", ""), record.size)
    if wanted is not None and not wanted:
        return Response(None, 416, {"Content-Range": f"bytes */{record.size}"})
    span = wanted or range(record.size)
    name = quote(record.file_name.rpartition("/")[2], safe="")
    headers = INERT | {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Content-Length": str(len(span)),
        "Accept-Ranges": "bytes",
        "ETag": f'"{record.sha256}"',
    }
    if wanted:
        headers["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{record.size}"
    pieces = _pieces(request, visitor, record, span)
    first = await anext(pieces, b"")

    async def body() -> AsyncGenerator[bytes]:
        yield first
        try:
            async for piece in pieces:
                yield piece
        except Damaged:
            return  # Too late for a status. The reader sees that the body is short.

    return StreamingResponse(body(), 206 if wanted else 200, headers, "application/octet-stream")


async def _pieces(
    request: Request, visitor: Visitor, record: Evidence, span: range
) -> AsyncGenerator[bytes]:
    """No thread or transaction waits for a slow reader. A whole blob is checked before its end."""
    digest = hashlib.sha256()

    def read(start: int) -> Callable[[LocalShelf], bytes]:
        def job(shelf: LocalShelf) -> bytes:
            length = min(PIECE_BYTES, span.stop - start)
            piece = b"".join(shelf.blobs.read_range(record.sha256, start, length))
            digest.update(piece)
            ends_all = len(span) == record.size == start + length
            if len(piece) < length or (ends_all and digest.hexdigest() != record.sha256):
                raise lost(record.sha256, "no longer match their hash")
            return piece

        return job

    for start in span[::PIECE_BYTES]:
        yield await _at_shelf(request, visitor, read(start))


def _range(header: str, size: int) -> range | None:
    """One range of bytes, empty if it lies past the end. HTTP lets any other form be ignored."""
    found = re.fullmatch(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))", header.strip(), re.ASCII)
    if not found:
        return None
    first, last, suffix = found.groups()
    if suffix:
        return range(max(0, size - int(suffix)), size)
    return range(int(first), min(size, int(last) + 1 if last else size))


async def _reader(request: Request) -> Visitor:
    visitor = await web.visitor_of(request)
    if visitor.caller.role not in READERS:
        raise Forbidden(f"the role {visitor.caller.role} cannot read evidence")
    return visitor


async def _at_shelf[T](request: Request, visitor: Visitor, job: Callable[[LocalShelf], T]) -> T:
    return await web.service_of(request).workers.read(
        lambda desk: job(LocalShelf(desk.tracker, visitor.caller, desk.home.folder))
    )


async def _uploading[T](request: Request, visitor: Visitor, job: Callable[[Uploads], T]) -> T:
    def at(desk: Desk) -> T:
        blobs = blobs_of(desk.tracker.db, desk.home.folder)
        return job(Uploads(desk.tracker, visitor.caller, blobs))

    return await web.service_of(request).workers.run(at)


async def _listing(request: Request, visitor: Visitor, filters: Json) -> Response:
    page = await web.service_of(request).call(visitor, "evidence_list", filters)
    more = {"nextCursor": page["cursor"]} if page["hasNextPage"] else {}
    return web.reply({"records": page["records"], **more})


async def _filters(request: Request) -> Json:
    fields = await _fields(request)
    return {"issueId" if name in ("issue", "issueKey") else name: v for name, v in fields.items()}


async def _asked[T](request: Request, kind: type[T]) -> T:
    return _shaped(await _fields(request), kind)


async def _fields(request: Request) -> Json:
    """A question comes as a query string, or as the JSON body of a POST."""
    if request.method == "POST":
        return await web.read_json(request, Json, QUESTION_BYTES)
    return {name: _clean(value) for name, value in request.query_params.items()}


def _shaped[T](fields: Json, kind: type[T]) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"the request has the wrong shape: {str(error)[:300]}") from None


def _clean(text: str) -> str:
    if "\0" in text:
        raise BadInput("the address holds a NUL character; remove it")
    return text


_QUESTIONS = (receipts, fetch, preview, records, recent, status)

routes = [
    Route(f"{ROUTES}/uploads", announce, methods=["POST"]),
    Route(f"{ROUTES}/uploads/{{key}}", receive, methods=["PUT"]),
    Route(f"{ROUTES}/receipts/{{key}}", receipts),
    Route(f"{ROUTES}/blobs/{{sha256}}", download),
    *(Route(f"{ROUTES}/{each.__name__}", each, methods=["GET", "POST"]) for each in _QUESTIONS),
]
