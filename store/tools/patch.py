"""Edits to long text that name what they change, so they survive others' edits elsewhere."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from store.model import limits
from store.model.refusals import Refusal

Piece = Annotated[str, Meta(min_length=1)]


class _Operation(msgspec.Struct, tag_field="op", forbid_unknown_fields=True):
    def apply(self, text: str) -> str:
        raise NotImplementedError


class Replace(_Operation, tag="replace"):
    old_string: Piece
    new_string: str
    replace_all: bool = False

    def apply(self, text: str) -> str:
        matches = text.count(self.old_string)
        if not (self.replace_all and matches):
            _only_match(text, self.old_string, "old_string")
        _check_length(len(text) + matches * (len(self.new_string) - len(self.old_string)))
        return text.replace(self.old_string, self.new_string)


class InsertBefore(_Operation, tag="insert_before"):
    anchor: Piece
    text: Piece

    def apply(self, text: str) -> str:
        at = _only_match(text, self.anchor, "anchor")
        return text[:at] + self.text + text[at:]


class InsertAfter(_Operation, tag="insert_after"):
    anchor: Piece
    text: Piece

    def apply(self, text: str) -> str:
        at = _only_match(text, self.anchor, "anchor") + len(self.anchor)
        return text[:at] + self.text + text[at:]


class Prepend(_Operation, tag="prepend"):
    text: Piece

    def apply(self, text: str) -> str:
        return self.text + text


class Append(_Operation, tag="append"):
    text: Piece

    def apply(self, text: str) -> str:
        return text + self.text


class ReplaceRange(_Operation, tag="replace_range", rename={"from_": "from"}):
    from_: Piece
    to: Piece
    new_string: str

    def apply(self, text: str) -> str:
        start = _only_match(text, self.from_, "from")
        end = _only_match(text, self.to, "to", after=start + len(self.from_))
        return text[:start] + self.new_string + text[end:]


Operation = Replace | InsertBefore | InsertAfter | Prepend | Append | ReplaceRange
Patch = Annotated[list[Operation], Meta(min_length=1, max_length=50)]


def revised(current: str, whole: str | UnsetType, patch: Patch | UnsetType) -> str:
    """The text after an update that may replace it, patch it or leave it."""
    if patch is UNSET:
        return current if whole is UNSET else whole
    if whole is not UNSET:
        raise Refusal("give the whole text or a `patch`, not both")
    for number, operation in enumerate(patch, start=1):
        try:
            current = operation.apply(current)
            _check_length(len(current))
        except Refusal as refusal:
            raise Refusal(f"patch operation {number}: {refusal.detail}") from None
    return current


def _only_match(text: str, piece: str, argument: str, after: int = 0) -> int:
    at = text.find(piece, after)
    quoted = f"`{argument}` {piece[:80]!r}"
    if at < 0:
        raise Refusal(f"{quoted} does not match the current text; read it again and copy exactly")
    if text.find(piece, at + 1) >= 0:
        raise Refusal(f"{quoted} matches more than once; include more of the text around it")
    return at


def _check_length(length: int) -> None:
    if length > limits.TEXT_CHARS:
        raise Refusal(f"the text would pass the limit of {limits.TEXT_CHARS:,} characters")
