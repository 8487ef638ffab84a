"""What a rule changed, as mutations. Each is sent once; a lost reply is settled by reading."""

from collections.abc import Iterator
from typing import NamedTuple

from store.model.ids import random_id
from store.model.records import Authored, Comment, Issue, Record
from store.model.refusals import Refusal
from store.model.shape import Json, as_json
from store.providers.linear import errors, queries
from store.providers.linear.client import Linear
from store.providers.linear.connected.kinds import KINDS, record_of
from store.providers.linear.connected.workspace import Workspace, end_of
from store.providers.references import RELATIONS
from store.tools import lookup
from store.tools.context import Tx


class Mutation(NamedTuple):
    type: str
    verb: str
    """Create, Update or Delete."""
    id: str
    input: Json = {}  # noqa: RUF012
    selection: str = "id"
    after: Record | None = None
    """What an update should leave, to recognise it by if its reply is lost."""

    def send(self, linear: Linear) -> Json:
        """The record as Linear has it now, or nothing after a deletion."""
        root, fields = queries.root_of(self.type), {"id": self.id, "input": self.input}
        types = {"id": "String!", "input": f"{self.type}{self.verb}Input!"}
        if self.verb == "Create":
            fields = {"input": self.input | {"id": self.id}}
        elif self.verb == "Delete":
            fields = {"id": self.id}
        record = f"{root} {{ {self.selection} }}" * (self.verb != "Delete")
        declared = " ".join(f"${name}: {types[name]}" for name in fields)
        passed = " ".join(f"{name}: ${name}" for name in fields)
        document = f"mutation({declared}) {{ {root}{self.verb}({passed}) {{ success {record} }} }}"
        try:
            node: Json = linear.mutate(document, fields)[root + self.verb].get(root) or {}
        except errors.Uncertain as lost:
            return self._settle(linear, root, lost)
        return node

    def _settle(self, linear: Linear, root: str, lost: errors.Uncertain) -> Json:
        document = f"query($id: String!) {{ {root}(id: $id) {{ {self.selection} }} }}"
        try:
            node: Json = linear.query(document, {"id": self.id})[root]
        except Refusal as refusal:
            if self.verb == "Delete" and isinstance(refusal, errors.NotFound):
                return {}
            raise lost from None
        if self.verb == "Delete" or (self.verb == "Update" and not self._shows_in(node)):
            raise lost
        return node

    def _shows_in(self, node: Json) -> bool:
        assert self.after
        shown, labels = _inputs(record_of(type(self.after), node)), set(node.get("labelIds", ()))
        shown["cycleId"] = (node.get("cycle") or {}).get("id")  # Sent beside the rule's changes.
        return (
            all(shown[name] == value for name, value in self.input.items() if name in shown)
            and labels.issuperset(self.input.get("addedLabelIds", ()))
            and labels.isdisjoint(self.input.get("removedLabelIds", ()))
        )


def of_record(before: Authored | None, after: Authored) -> Mutation:
    kind, new = KINDS[type(after)], _inputs(after)
    if before is None:
        given = {name: value for name, value in new.items() if value not in (None, "")}
        if isinstance(after, Comment) and not (after.target_id or after.parent_id):
            raise Refusal("Linear takes comments on issues, projects and status updates")
        return Mutation(kind.type, "Create", after.id, given, kind.selection)
    old = _inputs(before)
    changed = {name: value for name, value in new.items() if value != old[name]}
    if fixed := changed.keys() & {kind.renamed.get(name, name) for name in kind.set_once.split()}:
        raise Refusal(f"Linear cannot change `{min(fixed)}` once it is set", "unsupported")
    return Mutation(kind.type, "Update", after.id, changed, kind.selection, after)


def of_issue(workspace: Workspace, tx: Tx, before: Issue | None, after: Issue) -> list[Mutation]:
    """The issue's own mutation first. Labels go as additions and removals, so none is clobbered."""
    if isinstance(after.estimate, float):
        raise Refusal(f"Linear takes a whole number as `estimate`, not {after.estimate}")
    main, had = of_record(before, after), workspace.label_ids(before) if before else {}
    added = [lookup.label(tx, name).id for name in after.labels if name not in had]
    removed = [label_id for name, label_id in had.items() if name not in after.labels]
    labels = {"addedLabelIds" if before else "labelIds": added, "removedLabelIds": removed}
    main.input.update({name: ids for name, ids in labels.items() if ids})
    attached = [
        Mutation("Attachment", "Create", random_id(), as_json(link) | {"issueId": after.id})
        for link in after.links[len(before.links) if before else 0 :]
    ]
    return [main, *_relations(workspace, before, after), *attached]


def _relations(workspace: Workspace, before: Issue | None, after: Issue) -> Iterator[Mutation]:
    had, has = _ends(before), _ends(after)
    for relation in workspace.relations.values():
        if after.id in (relation["issue"]["id"], relation["relatedIssue"]["id"]):
            field, other = end_of(relation, after.id)
            if (field, other["id"]) in had and (field, other["id"]) not in has:
                yield Mutation("IssueRelation", "Delete", relation["id"])
    for field, other_id in (end for end in has if end not in had):
        source, target = (other_id, after.id) if field == "blocked_by" else (after.id, other_id)
        kind = {"related_to": "related", "duplicate_of": "duplicate"}.get(field, "blocks")
        link = {"issueId": source, "relatedIssueId": target, "type": kind}
        yield Mutation("IssueRelation", "Create", random_id(), link)


def _ends(issue: Issue | None) -> list[tuple[str, str]]:
    if issue is None:
        return []
    ends = [(field, other) for field in RELATIONS for other in getattr(issue, field)]
    return ends + ([("duplicate_of", issue.duplicate_of)] if issue.duplicate_of else [])


def _inputs(record: Record) -> Json:
    """Every field that Linear takes, under Linear's name."""
    kind = KINDS[type(record)]
    names = dict(zip(record.__struct_encode_fields__, record.__struct_fields__, strict=True))
    return {
        kind.renamed.get(name, name): getattr(record, names[name])
        for name in f"{kind.editable} {kind.set_once}".split()
    }
