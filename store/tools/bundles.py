"""Bundles of evidence, and their independent checks."""

from typing import Annotated

from msgspec import UNSET, Meta

from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.model.workflow import Bundle, Evidence, Reference, Run
from store.tools import delivery, issue_views, lookup, proof
from store.tools.context import Tx
from store.tools.runs import require_runner, run_of
from store.tools.tool import Note, Opt, Ref, Tool, Write

Gap = Annotated[str, Meta(min_length=1, max_length=2000)]


class SaveEvidenceBundle(Write, kw_only=True):
    """Attach proof to an issue: references from evidence_push, and the gaps in it.

    With `runId` it is only that run's, and cannot deliver the issue.
    """

    issue_id: Ref
    run_id: Opt[Ref] = UNSET
    references: Annotated[list[Reference], Meta(min_length=1, max_length=100)]
    gaps: Annotated[list[Gap], Meta(max_length=100)]

    def run(self, tx: Tx) -> Json:
        issue = lookup.issue(tx, self.issue_id)
        run = run_of(tx, issue, self.run_id) if self.run_id else None
        if run:
            require_runner(tx, run)
        elif delivery.is_past_landed(issue.stage):
            raise Refusal(
                f"{issue.identifier} is {issue.stage}, so its bundle is final; "
                "the owner must reopen it first",
                "bundle_locked",
            )
        for reference in self.references:
            _require_stored(tx, reference)
        return as_json(proof.attach(tx, issue, run, self.references, self.gaps))


class GetEvidenceBundle(Tool, kw_only=True):
    """Read the current bundle of an issue or of one run. It is null if there is none."""

    issue_id: Ref
    run_id: Opt[Ref] = UNSET

    def run(self, tx: Tx) -> Json | None:
        issue = lookup.issue(tx, self.issue_id)
        return issue_views.bundle_view(tx, run_of(tx, issue, self.run_id) if self.run_id else issue)


class PostBundleCheck(Write, kw_only=True):
    """Attest that you examined a bundle and that it holds. You cannot check your own work."""

    bundle_id: Ref
    body: Opt[Note] = UNSET

    def run(self, tx: Tx) -> Json:
        bundle = lookup.by_id(tx, Bundle, self.bundle_id)
        issue = lookup.issue(tx, bundle.issue_id)
        current = issue_views.current_bundle(tx, tx.get(Run, bundle.run_id) or issue)
        if current and current is not bundle:
            raise Refusal(
                f"bundle {current.id} has replaced it; check that one", "bundle_superseded"
            )
        proof.check(tx, issue, bundle, self.body or None)
        return as_json(bundle)


def _require_stored(tx: Tx, reference: Reference) -> None:
    record = tx.get(Evidence, reference.record_id)
    if record is None:
        raise Refusal(f"no evidence record `{reference.record_id}`; evidence_push makes one")
    if (reference.sha256, reference.url) != (record.sha256, record.url):
        raise Refusal(
            f"evidence record {record.id} has sha256 {record.sha256} and url {record.url}; "
            "the reference says otherwise"
        )
