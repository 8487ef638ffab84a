"""Hands a call to a backend other than the store. Each is imported only when a call is for it."""

from contextlib import closing
from typing import Any

from store.journal.host import Host
from store.model.refusals import Refusal
from store.providers import references
from store.providers.routing.places import Place
from store.providers.standin.repository import Repository
from store.tools.tool import Tool, Write
lazy from store.providers.github.backend import GitHub
lazy from store.providers.linear.connected import backend
lazy from store.providers.markdown.backend import Markdown


def call(host: Host, place: Place, tool: Tool) -> Any:
    try:
        if place.backend == "linear":
            return backend.call(host, place, tool)
        repository = _open(host, place)
        with closing(repository.side.db):
            references.rename_project(tool, place.name, repository.side.project_id)
            return repository.call(host.caller, tool, host.tracker.clock)
    except Refusal as refusal:
        # These two may have changed something, and "refused" would say that nothing did.
        is_unsettled = refusal.reason.endswith(("_uncertain", "partly_applied"))
        refusal.of_write = isinstance(tool, Write) and not is_unsettled
        raise


def _open(host: Host, place: Place) -> Repository:
    assert place.root, "only a repository's convention chooses these backends"
    if place.backend == "github":
        return GitHub(
            place.github_repo, place.name, host.folder, host.tracker.db, host.tracker.clock
        )
    return Markdown(place.root, place.folder(), place.name, host.folder)
