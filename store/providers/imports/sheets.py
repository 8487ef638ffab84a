"""The rows of a CSV file by heading, however a spreadsheet has saved it."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Self

from store.providers.imports.json_records import RECORD_CHARS

SEPARATORS = ",;\t|"
TITLE_LINES = 30
HEADER_CHARS = 20_000

_GUARDED = tuple(f"'{first}" for first in "=+-@<>\t\r＝＋－＠＜＞∑√∏≤≥±÷×")
"""Exports put an apostrophe before what a spreadsheet would take for a formula."""


Row = tuple[int, dict[str, str], str | None]
"""The line, the cells by heading, and what is wrong with the row, if anything."""


class Sheet:
    """Each pass reads the file from its start."""

    def __init__(self, file: IO[str], skip: int, separator: str, header: list[str]) -> None:
        self._file = file
        self._skip = skip
        self._separator = separator
        self.header = [cell.strip() for cell in header]
        self.headings: list[str] = []
        for heading in map(heading_of, header):
            # A spreadsheet user's copy of a column must not hide the original.
            self.headings.append(heading + " again" * (heading in self.headings))

    @classmethod
    def find(cls, file: IO[str], is_header: Callable[[set[str]], bool]) -> Self | None:
        """The header may be below a title, and tells which separator is in use."""
        csv.field_size_limit(RECORD_CHARS)
        file.seek(0)
        for number in range(1, TITLE_LINES + 1):
            line = file.readline(HEADER_CHARS)
            if line.lstrip().startswith(("{", "[{")):
                return None
            for separator in SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if is_header(set(map(heading_of, cells))):
                    return cls(file, number, separator, cells)
        return None

    def __iter__(self) -> Iterator[Row]:
        self._file.seek(0)
        lines = islice(self._file, self._skip, None)
        rows = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        width = len(self.headings)
        while True:
            line = self._skip + rows.line_num + 1
            try:
                cells = list(map(str.strip, next(rows)))
            except StopIteration:
                return
            except csv.Error:
                last = self._skip + rows.line_num
                lost = f", so all up to line {last} was left out" if last > line else ""
                yield line, {}, f"its quotes do not pair up{lost}"
                continue
            if any(cells[width:]):
                yield line, {}, "it has more cells than the header"
            elif any(cells) and cells[:3] != self.header[:3]:
                if "\0'" in "\0" + "\0".join(cells):  # Few rows have a cell that starts so.
                    cells = [c[1:] if c.startswith(_GUARDED) else c for c in cells]
                cells += [""] * (width - len(cells))
                yield line, dict(zip(self.headings, cells, strict=False)), None


def heading_of(cell: str) -> str:
    """`Due Date`, `due_date` and ` DUE DATE ` are one heading."""
    return re.sub(r"[\W_]+", "", cell.lower())
