"""One round of syncing, for a command that runs and ends."""

from syncclient import pulling, pushing
from syncclient.remote import Remote
from syncclient.replica import Replica


def sync_once(replica: Replica, remote: Remote, *, hydrate: bool = True) -> None:
    """Catch up, drain the outbox, and catch up with that. It raises if the service is out of reach.

    Catching up comes first, so that no edit is sent to a store with another history.
    """
    pulling.catch_up(replica, remote)
    while pushing.push_some(replica, remote):
        while pushing.push_some(replica, remote):
            pass
        pulling.follow(replica, remote)
    while hydrate and pulling.hydrate_some(replica, remote):
        pass
