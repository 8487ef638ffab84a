"""Calls that only the store can grant, such as run controls. They are never queued."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from store.model.refusals import Refusal, Unavailable
from store.model.shape import Json
lazy from app.tui.app import MusterApp

StoreCall = tuple[str, Json]


def releasing(issue_id: str) -> StoreCall:
    return "save_lease", {"issueId": issue_id, "release": True}


def controlling(run_id: str, action: str, **more: str) -> StoreCall:
    return "post_run_control", {"runId": run_id, "action": action, **more}


def require_online(app: MusterApp) -> None:
    if app.workspace.link.state != "live":
        raise Unavailable("you are offline, and this can be done only at the store")


def call_store(
    app: MusterApp,
    said: str,
    calls: Sequence[StoreCall],
    on_refusal: Callable[[], object] = lambda: None,
) -> None:
    """Make the calls in order, off the interface's thread, and stop at the first refusal."""

    async def call() -> None:
        for tool, arguments in calls:
            await asyncio.to_thread(app.workspace.link.call, tool, arguments)
        app.say(said)

    _start(app, call, on_refusal)


def ask_store(
    app: MusterApp,
    tool: str,
    arguments: Json,
    then: Callable[[Any], object],
    on_refusal: Callable[[], object] = lambda: None,
) -> None:
    """Make one call off the interface's thread, and hand on its result."""

    async def call() -> None:
        then(await asyncio.to_thread(app.workspace.link.call, tool, arguments))

    _start(app, call, on_refusal)


def _start(
    app: MusterApp, call: Callable[[], Awaitable[None]], on_refusal: Callable[[], object]
) -> None:
    require_online(app)

    async def telling_of_refusal() -> None:
        try:
            await call()
        except Refusal as refusal:
            app.warn(refusal)
            on_refusal()

    app.run_worker(telling_of_refusal(), group="store")
