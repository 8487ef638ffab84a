"""Compares a copy with what Linear holds now."""

from collections import Counter, defaultdict

from store.db.database import Database
from store.model.shape import Json
from store.providers.linear import shapes, uploads
from store.providers.linear.mapping import is_ours
from store.providers.linear.originals import Originals, as_node
from store.providers.linear.scratch import Copy
from store.providers.linear.shapes import KINDS, Node, Statement

EXAMPLES = 10


def compare(db: Database, copy: Copy, statements: list[Statement]) -> Json:
    """People are compared only by id, in the records that name them."""
    originals = Originals(db)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    differences = []
    fresh = {each.id: as_node(each.kind, each.fields) for each in statements if each.kind != "User"}
    for name, kind in KINDS.items():
        if kind is shapes.User:
            continue
        held = {n.id: n for n in originals.every(kind) if is_ours(n, copy) and not n.removed_at}
        theirs = [n for n in fresh.values() if isinstance(n, kind) and is_ours(n, copy)]
        counts[name].update(linear=len(theirs), copy=len(held), missing=0, stale=0)
        for node in theirs:
            if fault := _fault(held.pop(node.id, None), node):
                counts[name][fault] += 1
                differences.append(f"{name} {_label(node)} is {fault}")
        counts[name]["extra"] = len(held)
    return {
        "counts": {name: dict(each) for name, each in counts.items()},
        "drifted": len(differences),
        "differences": differences[:EXAMPLES],
        "uploadsNotCopied": sum(not uploads.held(db, url) for url in uploads.linked_in(statements)),
    }


def _fault(ours: Node | None, theirs: Node) -> str | None:
    if ours is None:
        return "missing"
    # No event tells of a relation, and an issue's time need not move with one.
    unlinked = getattr(ours, "relations", None) != getattr(theirs, "relations", None)
    is_older = (ours.updated_at or "") < (theirs.updated_at or "")
    return "stale" if unlinked or is_older else None


def _label(node: Node) -> str:
    return getattr(node, "identifier", None) or getattr(node, "name", None) or node.id
