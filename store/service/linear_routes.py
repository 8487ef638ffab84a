"""Linear's webhook, the work that follows from it, and cutover."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from weakref import WeakKeyDictionary

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from store.model.refusals import BadInput, Forbidden, Unavailable
from store.model.shape import Json, Shape
from store.providers.linear import jobs, webhooks
from store.providers.linear.jobs import Job
from store.service.desk import Desk
from store.service.service import Service
from store.service.web import read_body, read_json, reply, service_of, visitor_of
lazy from store.providers.linear.cutover import cut_over, switch_back

LOOK_SECONDS = 1.0
"""How soon it notices what other processes have left to do."""
PAUSE_SECONDS = 10.0
"""After a job has failed."""

log = logging.getLogger(__name__)
_nudges: WeakKeyDictionary[Service, asyncio.Event] = WeakKeyDictionary()


class Move(Shape, forbid_unknown_fields=True):
    project: str
    scratch: str | None = None
    switch_back: bool = False
    dry_run: bool = False


async def webhook(request: Request) -> Response:
    """The signature stands in for a token. 200 means stored: Linear will not send it again."""
    service, body = service_of(request), await read_body(request)
    signature = request.headers.get("linear-signature", "")
    is_new = await service.workers.run(
        lambda desk: webhooks.receive(desk.tracker.db, body, signature, desk.tracker.clock)
    )
    _nudges[service].set()
    return reply({"ok": True, "duplicate": not is_new})


async def cutover(request: Request) -> Response:
    """As `muster cutover`."""
    if (await visitor_of(request)).caller.role != "owner":
        raise Forbidden("only the owner cuts a project over, or switches it back")
    asked = await read_json(request, Move)
    if asked.switch_back == bool(asked.scratch):
        raise BadInput("give either `scratch` or `switchBack`")

    def move(desk: Desk) -> Json:
        live, folder = desk.tracker, desk.home.folder
        if asked.scratch:
            return cut_over(live, folder, asked.project, asked.scratch, dry_run=asked.dry_run)
        return switch_back(live, folder, asked.project, dry_run=asked.dry_run)

    return reply({"result": await service_of(request).workers.run(move)})


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    nudge = _nudges[service] = asyncio.Event()
    working = asyncio.create_task(_keep_working(service, nudge))
    try:
        yield
    finally:
        working.cancel()
        await asyncio.wait([working])


async def _keep_working(service: Service, nudge: asyncio.Event) -> None:
    """Jobs run side by side, so that a slow re-read never holds up a wake."""
    running: set[Job] = set()

    async def run(job: Job) -> None:
        work = service.workers.run(lambda desk: job.run(desk.tracker, desk.home.folder))
        (failure,) = await asyncio.gather(work, return_exceptions=True)
        if failure:
            log.warning("Linear's %s will be tried again: %r", job.module, failure)
            await asyncio.sleep(PAUSE_SECONDS)
        running.remove(job)
        nudge.set()

    async with asyncio.TaskGroup() as tasks:
        nudge.set()
        while True:
            look = partial(_due, prompted=nudge.is_set())
            nudge.clear()
            with suppress(Unavailable):
                due = await service.workers.read(look)
                for job in set(due) - running:
                    running.add(job)
                    tasks.create_task(run(job))
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await nudge.wait()


def _due(desk: Desk, prompted: bool) -> list[Job]:
    return jobs.due(desk.tracker, desk.home.folder, prompted=prompted)


routes = [
    Route(webhooks.PATH, webhook, methods=["POST"]),
    Route("/v1/tracker/cutover/linear", cutover, methods=["POST"]),
]
