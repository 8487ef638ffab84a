"""A cold bootstrap and a drain, against a service in another process."""

from functools import partial

from store.service.sidecar import Sidecar
from syncclient.connection import Endpoint
from syncclient.replica import Replica
from syncclient.syncing import sync_once
from syncclient.transport import Transport
from tests.bench.harness import Row, medians, timed


def rows(scale):
    small, large = medians(*(partial(bootstrap, scale, n) for n in (scale.small, scale.large)))
    yield Row(f"Cold bootstrap, {scale.small:,} issues", small, "ms", scale.small / 10)
    yield Row(f"Cold bootstrap, {scale.large:,}, over that", large / small, "×", 11)
    edits = scale.small // 10
    few, many = medians(*(partial(drain, scale, count) for count in (edits, edits * 10)))
    yield Row(f"Draining {edits:,} edits", few, "ms", edits * 3)
    yield Row(f"Draining {edits * 10:,}, over that", many / few, "×", 11)


def bootstrap(scale, size):
    home = scale.home(size)
    with Sidecar(home) as sidecar, Transport(Endpoint(*sidecar.endpoint())) as transport:
        transport.whoami()
        with Replica(home.client) as replica:
            return timed(lambda: sync_once(replica, transport, hydrate=False))


def drain(scale, count):
    home = scale.home(scale.small)
    with (
        Sidecar(home) as sidecar,
        Transport(Endpoint(*sidecar.endpoint())) as transport,
        Replica(home.client) as replica,
    ):
        sync_once(replica, transport)
        replica.edit_all(map(edit, range(count)))
        elapsed = timed(lambda: sync_once(replica, transport))
        assert replica.entries() == []
        return elapsed


def edit(n):
    return (
        ("save_issue", {"title": f"Written offline {n}"}),
        ("save_issue", {"id": f"LOCAL-{n + 1}", "title": f"Renamed offline {n}"}),
        ("save_comment", {"issueId": f"LOCAL-{n + 1}", "body": f"Said offline {n}"}),
    )[n % 3]
