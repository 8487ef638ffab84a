"""Linear's projects, for whoever names one rather than give its UUID."""

from store.journal.tracker import Tracker
from store.model.refusals import Refusal, unknown
from store.model.shape import Json
from store.providers.linear.client import Linear
from store.providers.linear.queries import PROJECTS


def every(tracker: Tracker) -> list[Json]:
    """Call it outside any transaction."""
    with Linear(tracker.db, clock=tracker.clock) as client:
        return [
            {"id": each["id"], "name": each["name"], "status": each["status"]["name"]}
            | {"teams": [team["key"] for team in each["teams"]["nodes"]]}
            for each in client.nodes(PROJECTS, {}, "projects")
        ]


def named(tracker: Tracker, name: str) -> Json:
    known = every(tracker)
    found = [each for each in known if each["name"].lower() == name.lower()]
    if not found:
        names = [each["name"] for each in known]
        raise unknown("Linear project", name, names, "`muster linear projects` lists them")
    if len(found) > 1:
        ids = ", ".join(each["id"] for each in found)
        raise Refusal(f"several projects are called {name}; give one of {ids}")
    return found[0]
