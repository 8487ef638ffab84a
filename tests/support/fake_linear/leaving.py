"""A home beside a fake Linear, with the service's background work run by hand."""

from contextlib import contextmanager

from store.db import settings
from store.journal.tracker import Tracker
from store.model.actors import Caller
from store.providers.linear import importing, jobs, mirrors, scratch, webhooks
from store.service.desk import Desk
from tests.support.calling import Client
from tests.support.fake_linear import hooks


class Leaving:
    def __init__(self, home, tracker):
        self.home = home
        self.tracker = tracker
        with tracker.db.writing():
            endpoint = webhooks.Endpoint("https://muster.test/v1/linear/webhook", hooks.SECRET)
            settings.write(tracker.db, webhooks.SETTING, endpoint)

    def call(self, tool, who="lead", **arguments):
        return Desk(self.home, self.tracker).call(Caller.named(who), tool, arguments)

    def wake(self, action, **arguments):
        return self.call("linear_wake", action=action, **arguments)

    def copy(self, project, name="atlas"):
        return importing.import_project(self.tracker, self.home.folder, project["id"], name)

    def mirror(self, action="status", name="atlas"):
        return getattr(mirrors, action)(self.tracker, self.home.folder, name)

    @contextmanager
    def opened(self, name="atlas"):
        """The scratch store, as the lead."""
        database = scratch.existing(self.home.folder, name).open_database()
        with Tracker(database, self.tracker.clock) as tracker:
            yield Client(tracker, Caller.named("lead"))

    def receive(self, hook, **options):
        clock = self.tracker.clock
        body, signature = hooks.signed(hook, **{"at": clock()} | options)
        return webhooks.receive(self.tracker.db, body, signature, clock)

    def deliver(self, *sent):
        for hook in sent:
            self.receive(hook)
        self.work()

    def work(self):
        while due := jobs.due(self.tracker, self.home.folder):
            for job in due:
                job.run(self.tracker, self.home.folder)
