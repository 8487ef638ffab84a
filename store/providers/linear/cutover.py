"""Moves a project from Linear onto the live store, and back. Linear is only ever read.

Each step is recorded in the transaction that makes it, and is safe to repeat. After a crash the
same command goes on from where it stopped, and a switch-back undoes just the steps in effect.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec

from store.backup.archive import Export
from store.backup.contents import Contents, Stored
from store.backup.replace import replace_store
from store.db import ledger
from store.db.records import Records
from store.evidence.blobs import blobs_of
from store.journal.tracker import Tracker
from store.model import times
from store.model.ledger import Head
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.model.workflow import Wake
from store.providers import conventions, registry
from store.providers.linear import cutover_plan, cutover_record, jobs, scratch
from store.providers.linear.cutover_plan import BEFORE
from store.providers.linear.cutover_record import Cutover, Step
from store.providers.progress import Progress, silent

PILOT = "pilot.zip"


def cut_over(
    live: Tracker,
    folder: Path,
    project: str,
    name: str,
    *,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Json:
    """The plan, with the steps applied. A refusal carries the same plan."""
    home = scratch.existing(folder, name)
    with home.open_tracker() as copied:
        name = home.folder.name
        cutover, plan = cutover_plan.prepare(live, folder, project, copied, name, progress)
        if dry_run:
            return plan | {"dryRun": True}
        if refusals := plan["refusals"]:
            raise Refusal(refusals[0]["message"], refusals[0]["reason"], plan=plan)
        steps = Steps(live, folder, cutover, progress)
        steps.begin()
        steps.apply("mirror", lambda: jobs.save_mirror(live.db, name, jobs.Mirror(False)))
        steps.promote(Stored.at(home, copied.db))
        steps.apply("binding", lambda: steps.bind(cutover.tracker_project_id))
        steps.apply("convention", steps.switch_conventions)
    return plan | {"dryRun": False, "steps": steps.cutover.steps}


def switch_back(
    live: Tracker,
    folder: Path,
    project: str,
    *,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Json:
    with live.db.reading():
        cutover = cutover_record.active(live.db)
        if cutover is None or cutover.project.lower() != project.strip().lower():
            other = f"; {cutover.project} is" if cutover else ""
            raise Refusal(f"{project} is not cut over{other}", "no_cutover")
        steps = Steps(live, folder, cutover, progress)
        plan = steps.plan_of_return()
    if dry_run:
        return plan | {"dryRun": True}
    # Before anything is undone: without its backup, the way back would end halfway.
    promoted = "store" in cutover.steps
    with Export(Path(cutover.folder) / BEFORE) if promoted else nullcontext() as before:
        steps.turn_back()
        steps.undo("convention", steps.restore_conventions)
        steps.undo("binding", lambda: steps.bind(cutover.earlier_binding))
        if before:
            steps.demote(before)
    steps.finish()
    return plan | {"dryRun": False, "pilotWrites": cutover.pilot_writes}


class Steps:
    def __init__(self, live: Tracker, folder: Path, cutover: Cutover, progress: Progress) -> None:
        self.db = live.db
        self.cutover = cutover
        self._live = Stored(live.db, blobs_of(live.db, folder))
        self._now = times.now(live.clock)
        self._progress = progress

    def begin(self) -> None:
        with self.db.writing():
            if cutover_record.active(self.db) not in (None, self.cutover):
                raise _overtaken()
            cutover_record.save(self.db, self.cutover)
        self._progress("Recorded the cutover", 0)

    def apply(self, step: Step, change: Callable[[], None]) -> None:
        if step not in self.cutover.steps:
            with self._recording(f"Applied the {step} step"):
                change()
                self.cutover.steps.append(step)

    def undo(self, step: Step, change: Callable[[], None]) -> None:
        """Even if it was never recorded: a file may have been written just before a crash."""
        with self._recording(f"Undid the {step} step"):
            change()
            self.cutover.steps = [each for each in self.cutover.steps if each != step]

    def turn_back(self) -> None:
        with self._recording("Recorded the switch-back"):
            self.cutover.switching_back = True

    def finish(self) -> None:
        with self.db.writing():
            self._require_unchanged()
            cutover_record.save(self.db, None)

    def promote(self, copy: Stored) -> None:
        def check() -> None:
            if held := cutover_plan.records_in(self.db):
                reason, message = cutover_plan.not_empty(held)
                raise Refusal(message, reason)

        def record(head: Head) -> None:
            head.mirror = False
            self.cutover.sync_id = head.sync_id
            self.cutover.steps.append("store")

        if "store" not in self.cutover.steps:
            # Spent first, so that no import can slip in behind the replacement.
            with copy.db.writing():
                copied = scratch.require_copy(copy.db, self.cutover.scratch)
                scratch.save(copy.db, msgspec.structs.replace(copied, cut_over=True))
            self._replace(copy, BEFORE, check, record)
            self._progress("Applied the store step", len(self.cutover.steps))

    def demote(self, before: Export) -> None:
        def note_writes() -> None:
            self.cutover.pilot_writes = self._pilot_writes()

        self._replace(before, PILOT, note_writes, lambda _: self.cutover.steps.remove("store"))
        self._progress("Undid the store step", len(self.cutover.steps))

    def bind(self, tracker_project_id: str | None) -> None:
        registry.rebind(self.db, self.cutover.project, tracker_project_id)

    def switch_conventions(self) -> None:
        note = f"Cut over from Linear. To go back: {self.cutover.switch_back_command}"
        for root, data in self.cutover.conventions.items():
            convention = conventions.parse(data, Path(root) / conventions.FILE)
            convention.backend, convention.note = "builtin", note
            convention.decided_by, convention.decided_at = "owner", self._now
            conventions.write_bytes(Path(root), conventions.render(convention, data))

    def restore_conventions(self) -> None:
        for root, data in self.cutover.conventions.items():
            if Path(root).is_dir():
                conventions.write_bytes(Path(root), data)

    def plan_of_return(self) -> Json:
        """Call it inside a transaction."""
        cutover, promoted = self.cutover, "store" in self.cutover.steps
        registered, folder = registry.get(self.db, cutover.project), Path(cutover.folder)
        store = {
            "file": self.db.name,
            "from": cutover.store_id,
            "restoredFrom": str(folder / BEFORE),
        }
        return {
            "project": cutover.project,
            "steps": cutover.steps[::-1],
            "conventions": [
                {
                    "file": str(Path(root) / conventions.FILE),
                    "from": cutover_plan.backend_in(conventions.read_bytes(Path(root))),
                    "to": "linear",
                }
                for root in cutover.conventions
            ],
            "binding": {
                "from": registered and registered.tracker_project_id,
                "to": cutover.earlier_binding,
            },
            "store": store | {"keptAs": str(folder / PILOT)} if promoted else None,
            "pilotWrites": self._pilot_writes() if promoted else cutover.pilot_writes,
        }

    def _pilot_writes(self) -> list[Json]:
        if ledger.read_head(self.db).store_id != self.cutover.store_id:
            raise Refusal(
                "the live store is not the one that the cutover promoted, so a switch-back would "
                f"discard other work; the earlier store is in {self.cutover.folder}",
                "store_replaced",
            )
        return [
            {"at": each.at, "tool": each.tool, "actor": each.actor.label, "fields": each.fields}
            | {"records": [as_json(entity) for entity in each.entities]}
            for each in cutover_plan.writes_since(self.db, self.cutover.sync_id)
        ]

    def _replace(
        self,
        contents: Contents,
        backup: str,
        check: Callable[[], None],
        record: Callable[[Head], None],
    ) -> None:
        """Wakes from Linear belong to the host, so they stay as they are across either move."""
        wakes: list[Wake] = []

        def before() -> None:
            self._require_unchanged()
            check()
            wakes.extend(_linear_wakes(Records(self.db)))

        def after(head: Head) -> None:
            records = Records(self.db)
            for stale in _linear_wakes(records):
                records.delete(stale)
            records.add(*wakes)
            record(head)
            cutover_record.save(self.db, self.cutover)

        path = Path(self.cutover.folder) / backup
        replace_store(self._live, contents, keep_id=True, backup=path, before=before, after=after)

    @contextmanager
    def _recording(self, done: str) -> Iterator[None]:
        with self.db.writing():
            self._require_unchanged()
            yield
            cutover_record.save(self.db, self.cutover)
        self._progress(done, len(self.cutover.steps))

    def _require_unchanged(self) -> None:
        if cutover_record.active(self.db) != self.cutover:
            raise _overtaken()


def _linear_wakes(records: Records) -> list[Wake]:
    return [wake for wake in records.find(Wake) if wake.source in ("linear", "notice")]


def _overtaken() -> Refusal:
    return Refusal(
        "another cutover or switch-back is running; look at `--dry-run` once it has ended",
        "cutover_active",
    )
