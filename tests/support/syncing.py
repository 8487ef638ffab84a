"""A real store and real clients, joined in memory. Everything between them crosses as JSON."""

import json

import msgspec

from store.backup.contents import Stored
from store.backup.replace import replace_rows
from store.db import ledger
from store.db.sqlite import Sqlite
from store.db.tables import TABLES
from store.journal import sync
from store.journal.tracker import Tracker
from store.model import wire
from store.model.actors import Caller
from store.model.ids import random_id
from store.model.refusals import Refusal, from_reply
from syncclient.remote import Identity
from syncclient.replica import Replica
from syncclient.syncing import sync_once

ANSWERS = {
    wire.Batch: sync.batch,
    wire.Subscribe: sync.subscribe,
    wire.Transaction: sync.transact,
    wire.Transactions: sync.transact_many,
}


class Direct:
    """A `Remote` that is the store itself. Override `carry` to put faults in the way."""

    def __init__(self, tracker, caller=None):
        self.tracker = tracker
        self.caller = caller or Caller.named("owner")

    def carry(self, request):
        return request()

    def whoami(self):
        actor, role = self.caller.actor, self.caller.role
        return self._ask(lambda: Identity(actor, role, self.tracker.head().store_id), Identity)

    def call(self, tool, arguments):
        sent = crossed(arguments)
        return self._ask(lambda: self.tracker.call(self.caller, tool, sent), object)

    def dispatch(self, command, reply):
        sent = crossed(command, wire.Command)
        return self._ask(lambda: ANSWERS[type(sent)](self.tracker, self.caller, sent), reply)

    def bootstrap(self, command):
        data = self.carry(lambda: b"".join(sync.bootstrap(self.tracker, self.caller, command)))
        return (data[start : start + 1000] for start in range(0, len(data), 1000))

    def _ask(self, answer, shape):
        def request():
            try:
                return crossed(answer(), shape)
            except Refusal as refusal:
                raise from_reply(refusal.http_status, crossed(refusal.as_json())) from None

        return self.carry(request)


def crossed(value, shape=object):
    return msgspec.json.decode(msgspec.json.encode(value), type=shape)


def rows_of(replica):
    """All that the pool holds, index columns and side tables included."""
    held = {}
    with replica.db.reading():
        for table in (each for each in TABLES if each.synced):
            cursor = replica.db.execute(f"SELECT * FROM {table.name}")
            names = [column[0] for column in cursor.description]
            for row in (dict(zip(names, values, strict=True)) for values in cursor):
                held[table.name, row["id"]] = row | {"num": None, "data": json.loads(row["data"])}
            for side in table.lists:
                held[side] = set(replica.db.execute(f"SELECT id, value FROM {side}"))
    return held


def freshly_bootstrapped(tracker, groups=None):
    with Replica(None) as replica:
        replica.choose_groups(groups)
        sync_once(replica, Direct(tracker))
        return rows_of(replica)


def backup_of(tracker):
    backup = Tracker(Sqlite(None), tracker.clock)
    put_back(backup, tracker)
    return backup


def put_back(tracker, backup, *, new_id=False):
    """As when the store's file is copied back, or with `new_id`, as a restore does."""
    with backup.db.reading(), tracker.db.writing():
        head = replace_rows(tracker.db, Stored(backup.db, blobs=None))
        head.store_id = random_id() if new_id else head.store_id
        ledger.write_head(tracker.db, head)
