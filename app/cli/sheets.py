"""A list of issues as CSV or as a Markdown table, a row at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from app.cli import wording
from app.cli.printing import line, plain
from store.model.shape import Json

# The headings of Linear's own export, which `muster import` and other trackers read.
COLUMNS = {
    "ID": "identifier",
    "Title": "title",
    "Description": "description",
    "Status": "state",
    "Priority": "priority",
    "Estimate": "estimate",
    "Project": "project",
    "Creator": "createdBy",
    "Assignee": "assignee",
    "Labels": "labels",
    "Created": "createdAt",
    "Updated": "updatedAt",
    "Due Date": "dueDate",
}
FIELDS = list(COLUMNS.values())
IN_MARKDOWN = ("ID", "Title", "Status", "Priority", "Assignee", "Labels", "Project")


def as_csv(issues: Iterable[Json]) -> Iterator[str]:
    yield _csv_row(COLUMNS)
    for issue in issues:
        yield _csv_row(_inert(plain(_cell(issue, field))) for field in FIELDS)


def as_markdown(issues: Iterable[Json]) -> Iterator[str]:
    yield _markdown_row(IN_MARKDOWN)
    yield _markdown_row(["---"] * len(IN_MARKDOWN))
    for issue in issues:
        yield _markdown_row(_escaped(line(_cell(issue, COLUMNS[name]))) for name in IN_MARKDOWN)


def _cell(issue: Json, field: str) -> str:
    value = issue.get(field)
    if field == "priority":
        return wording.priority(issue).text
    if isinstance(value, list):
        return ", ".join(value)
    return "" if value is None else str(value)


def _csv_row(cells: Iterable[str]) -> str:
    row = io.StringIO()
    csv.writer(row).writerow(cells)
    return row.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if re.match(r"\t|\s*[-+=@＝＋－＠]", cell) else cell


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def _escaped(cell: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", cell)
