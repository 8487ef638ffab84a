"""A clone on another machine reports its versions. No tool writes a release."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from store.model.refusals import Forbidden
from store.providers.git.shipping import SYNC_BYTES, SYNC_ROUTE, ReleaseSync, sync_releases
from store.service import web
from store.tools.tool import DIRECTORS


async def sync(request: Request) -> Response:
    role = (await web.visitor_of(request)).caller.role
    if role not in DIRECTORS:
        raise Forbidden(f"syncing releases needs the owner's or the lead's token, not a {role}'s")
    asked = await web.read_json(request, ReleaseSync, SYNC_BYTES)
    workers = web.service_of(request).workers
    return web.reply(await workers.run(lambda desk: sync_releases(desk.tracker, asked)))


routes = [Route(SYNC_ROUTE, sync, methods=["POST"])]
