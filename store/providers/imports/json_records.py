"""The objects in a JSON file, one at a time: a list of them, several lists, or one to a line."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import IO, Any

import msgspec

from store.model.refusals import BadInput
from store.model.shape import Json

READ_CHARS = 256 * 1024
RECORD_CHARS = 64 * 1024 * 1024

_BETWEEN_RECORDS = re.compile(r"(?:[\s,\[\]\ufeff]+|(?:```|//|#).*)*+")
"""The punctuation of lists, and the fences and remarks that pasted JSON comes with."""
_FIELD_AT_FAULT = re.compile(r"`\$\.(\w+)")
_WRAPPED_IN = ("items", "issues", "data")
_decode = json.JSONDecoder(strict=False).raw_decode
_decode_line = msgspec.json.Decoder(dict).decode


Located = tuple[str, Json | None]
"""Where a record is, and the record: None where the text is not a JSON object."""


class JsonRecords:
    """Each pass reads the file from its start."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def __iter__(self) -> Iterator[Located]:
        for where, record in self._objects():
            if record and "title" not in record and (inner := _wrapped(record)):
                for number, each in enumerate(inner, 1):
                    yield f"record {number}", each if isinstance(each, dict) else None
            else:
                yield where, record

    def _objects(self) -> Iterator[Located]:
        """For as long as each line is an object, there is nothing to scan for."""
        self._file.seek(0)
        line = "\n"
        for number in count(1):
            previous, line = line, self._file.readline(READ_CHARS)
            try:
                record = _decode_line(line)
            except ValueError, RecursionError:
                is_same_line = not previous.endswith("\n")
                yield from _Scan(self._file, line, number - is_same_line)
                return
            yield f"line {number}", record


def _wrapped(record: Json) -> list[Any]:
    """Search results, and some versions of `bd --json`, put their list in an object."""
    return next((each for each in map(record.get, _WRAPPED_IN) if isinstance(each, list)), [])


class _Scan:
    def __init__(self, file: IO[str], start: str, line: int) -> None:
        """`start` has been read from the file already, and is in the line of that number."""
        self._file = file
        self._text = start + file.read(READ_CHARS) + file.readline(READ_CHARS)
        self._at = self._counted = 0
        self._lines = line
        opening = self._text[: max(self._text.find("{"), 0)].rstrip()
        self._is_list = line == 1 and opening.endswith("[")
        if self._is_list:  # Above it may be a command's warnings, or the headers of a response.
            self._at = len(opening.rstrip("[ \t\n"))

    def __iter__(self) -> Iterator[Located]:
        number = 0
        while self._reach_a_record():
            number += 1
            where = f"record {number}" if self._is_list else f"line {self._line()}"
            record = self._record()
            yield where, record if isinstance(record, dict) else None

    def _reach_a_record(self) -> bool:
        while True:
            if gap := _BETWEEN_RECORDS.match(self._text, self._at):
                self._at = gap.end()
            if self._at < len(self._text):
                return True
            if not self._read_more():
                return False

    def _record(self) -> Any:
        """After damage, a file of lines goes on at its next record. A list has no such place."""
        next_record = None
        while True:
            try:
                record, end = _decode(self._text, self._at)
            except ValueError, RecursionError:
                next_record = next_record or self._next_record()
                found = next_record.search(self._text, self._at)
                record, end = None, found.start() if found else -1
                if end < 0 and self._read_more():
                    continue
                if self._is_list:
                    raise BadInput(
                        f"its JSON is damaged or cut short at line {self._line()}; export it again"
                    ) from None
            self._at = end if end >= 0 else len(self._text)
            return record

    def _next_record(self) -> re.Pattern[str]:
        """Pasted lines may be indented. What is indented further is within this record."""
        before = self._text[self._text.rfind("\n", 0, self._at) + 1 : self._at]
        margin = len(before) if before.isspace() and not self._is_list else 0
        return re.compile(rf"\n[ \t]{{0,{margin}}}\{{")

    def _line(self) -> int:
        self._lines += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._lines

    def _read_more(self) -> bool:
        line, rest = self._line(), self._text[self._at :]
        if len(rest) > RECORD_CHARS:
            raise BadInput(
                f"the record at line {line} is damaged, or larger than "
                f"{RECORD_CHARS >> 20} MB; remove it or export the file again"
            )
        # Ending with a line, the text most often ends with a record, and none is read twice.
        more = self._file.read(len(rest)) + self._file.readline(READ_CHARS)
        self._text, self._at, self._counted = rest + more, 0, 0
        return bool(more)


def converted[S: msgspec.Struct](
    records: Iterable[Located], shape: type[S], note: Callable[[str, str, str | None], None]
) -> Iterator[tuple[str, S]]:
    """Each record as `shape`. A field of the wrong type is left out, and the rest is kept."""
    for where, record in records:
        if record is None:
            note(where, "it is not a valid JSON object", "issue")
            continue
        dropped = []
        while True:
            try:
                typed = msgspec.convert(record, shape, strict=False)
            except (msgspec.ValidationError, UnicodeError) as error:
                if (field := _FIELD_AT_FAULT.search(str(error))) and field[1] in record:
                    dropped.append(field[1])
                    del record[field[1]]
                    continue
                note(where, f"it has no usable `{shape.__struct_encode_fields__[0]}`", "issue")
            else:
                for name in dropped:
                    note(where, f"`{name}` has an unexpected form, and was left out", None)
                yield where, typed
            break
