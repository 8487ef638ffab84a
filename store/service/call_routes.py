"""Tool calls, and the small routes around them."""

from typing import Annotated

from msgspec import Meta, field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from store.model.refusals import Forbidden
from store.model.shape import Json, Shape
from store.service import pairing
from store.service.service import Visitor
from store.service.web import read_json, reply, service_of, visitor_of, while_connected
from store.tools.tool import OWNERS, Name, NotYet

PAIRING_BYTES = 4096


class Call(Shape, forbid_unknown_fields=True):
    tool: Name
    arguments: Json = field(default_factory=dict)


class Pairing(Shape, forbid_unknown_fields=True):
    code: Annotated[str, Meta(max_length=64)]
    name: Name


async def healthz(request: Request) -> Response:
    """Up, and able to read its store."""
    await service_of(request).workers.read(lambda desk: desk.tracker.head())
    return reply({"ok": True})


async def whoami(request: Request) -> Response:
    caller = (await visitor_of(request)).caller
    head = await service_of(request).workers.read(lambda desk: desk.tracker.head())
    scope = {"project": caller.project, "confined": caller.confined}
    return reply({"actor": caller.actor, "role": caller.role, **scope, "storeId": head.store_id})


async def pair(request: Request) -> Response:
    asked = await read_json(request, Pairing, PAIRING_BYTES)
    secret = await service_of(request).workers.run(
        lambda desk: pairing.redeem(desk.tracker, asked.code, asked.name)
    )
    return reply({"token": secret})


async def call(request: Request) -> Response:
    return await _call(request, await visitor_of(request))


async def owner_call(request: Request) -> Response:
    visitor = await visitor_of(request)
    if visitor.caller.role not in OWNERS:
        raise Forbidden(
            "only the owner and their devices do this, and this token's role is "
            f"{visitor.caller.role}; its own tools are at /v1/tracker/call"
        )
    return await _call(request, visitor)


async def _call(request: Request, visitor: Visitor) -> Response:
    service, asked = service_of(request), await read_json(request, Call)
    outcome, before = await service.attempt(visitor, asked.tool, asked.arguments)
    result = outcome.result
    if isinstance(result, NotYet):
        result = await while_connected(request, service.finish(visitor, outcome, before))
    return reply({"result": result})


routes = [
    Route("/v1/tracker/call", call, methods=["POST"]),
    Route("/v1/tracker/owner/call", owner_call, methods=["POST"]),
    Route("/v1/whoami", whoami),
    Route("/v1/pair", pair, methods=["POST"]),
    Route("/healthz", healthz),
]
