"""`muster list`, `search` and `ready`."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from app.cli import wording
from app.cli.everyday import Argument, Misuse, Option, command
from app.cli.kinds import COUNT, PRIORITY, given, one_of
from app.cli.printing import Cell, Toned, clipped, counted, paint, relative, table, write
from app.cli.session import Session
from store.model import limits
from store.model.shape import Json
lazy from app.cli import sheets
lazy from store.tools import filters

PAGE = 50

PROJECT = Option("--project", metavar="NAME")
PAGING = (
    Option("-n --limit", "50 by default; 0 for all.", COUNT, "N"),
    Option("--cursor", "Go on from where a --json page ended."),
)


@command(
    "list",
    Argument("terms", metavar="[FILTER]...", multiple=True, required=False),
    Option("--all", "Closed issues too.", kind=None, to="everything"),
    Option("-s --state --status", "A status or its category.", metavar="NAME"),
    Option("-p --priority", kind=PRIORITY),
    Option("-l --label", metavar="NAME"),
    Option("-a --assignee", metavar="NAME"),
    PROJECT,
    Option(
        "--format",
        "CSV and Markdown hold every match, unless --limit says otherwise.",
        one_of("table", "csv", "markdown"),
        to="form",
    ),
    *PAGING,
    takes_filter=True,
    examples=(
        "muster list p:urgent,high label:api @lark timeout",
        'muster list status:"In Review" -label:chore',
        "muster list --all --format csv > issues.csv",
    ),
)
def list_issues(
    session: Session, terms: tuple[str, ...], everything: bool, form: str | None, **options: Any
) -> None:
    """List open issues, most urgent first.

    FILTER takes words to search for, and is: status: p: label: @name creator: project: stage:
    cycle: parent: team: created: updated:. A comma means or, and a leading - means not. Naming a
    status, a stage or is:closed brings in closed issues.
    """
    limit, text = options.pop("limit"), _filter_of(terms)
    arguments = given(filter=text or None, **options)
    everything = everything or bool(text and _reaches_closed_work(text))
    if not everything:
        arguments.setdefault("state", "open")
    if form is None or form == "table":
        page = _gather(session, "list_issues", arguments, limit)
        advice = "" if everything else "; --all looks at closed ones too"
        is_plain = arguments.keys() <= {"state"} and not options["state"]
        empty = 'No open issues; `muster new "TITLE"` files one.'
        _show(session, page, _issue_table, empty if is_plain else f"No issue matches{advice}.")
    elif session.as_json:
        raise Misuse(f"give --json or --format {form}, not both")
    else:
        _export(session, arguments, limit or 0, form)


@command(
    "search",
    Argument("words", metavar="TEXT...", multiple=True),
    PROJECT,
    Option("-f --filter", "Narrow it as `muster list` does."),
    *PAGING,
    examples=("muster search connection reset",),
)
def search(session: Session, words: tuple[str, ...], limit: int | None, **options: Any) -> None:
    """Search titles, descriptions and comments, closed work included."""
    page = _gather(session, "search_issues", given(query=" ".join(words), **options), limit)
    _show(session, page, _match_table, "Nothing matches.")


@command("ready", PROJECT, *PAGING, examples=("muster ready --project atlas -n 5",))
def ready(session: Session, limit: int | None, **options: Any) -> None:
    """List what could be started now, in the order to take it."""
    page = _gather(session, "list_ready_issues", given(**options), limit)
    _show(
        session,
        page,
        _issue_table,
        "Nothing is ready; `muster list is:blocked,leased,running` says why.",
    )


def _filter_of(terms: tuple[str, ...]) -> str:
    """One argument may be a whole filter, or one value whose quotes the shell has removed."""

    def requoted(term: str) -> str:
        named = re.fullmatch(r'([-!]?(?:@|(?:status|state|label|project):))([^":@]* [^":@]*)', term)
        return named[1] + ",".join(f'"{v}"' for v in named[2].split(",")) if named else term

    return " ".join(map(requoted, terms)).strip()


def _reaches_closed_work(text: str) -> bool:
    closed = {"closed", "done", "completed", "canceled", "duplicate", "archived"}

    def reaches(field: str | None, values: set[str], negated: bool) -> bool:
        if field == "is":
            return "open" in values if negated else bool(values & closed)
        return field in ("status", "stage") and not negated

    terms = filters.terms(text)
    return any(reaches(t.field, {v.lower() for v in t.values}, t.negated) for t in terms)


def _pages(session: Session, tool: str, arguments: Json, limit: int) -> Iterator[Json]:
    """A limit of 0 is none."""
    count = 0
    while True:
        size = min(limit - count, limits.LIST_ITEMS) if limit else limits.LIST_ITEMS
        page = session.read(tool, arguments | {"limit": size})
        yield page
        count += len(page["issues"])
        if not page["hasNextPage"] or count >= limit > 0:
            return
        arguments = arguments | {"cursor": page["cursor"]}


def _gather(session: Session, tool: str, arguments: Json, limit: int | None) -> Json:
    pages = list(_pages(session, tool, arguments, PAGE if limit is None else limit))
    return pages[-1] | {"issues": [issue for page in pages for issue in page["issues"]]}


def _show(session: Session, page: Json, tabulate: Callable[[list[Json]], str], empty: str) -> None:
    issues = page["issues"]
    session.show(page, lambda _: tabulate(issues) if issues else "")
    for warning in page.get("warnings", ()):
        session.note(warning)
    if not issues:
        session.note(empty)
    elif page["hasNextPage"]:
        session.note(f"Only the first {counted(len(issues), 'issue')}; --limit 0 shows all.")


def _export(session: Session, arguments: Json, limit: int, form: str) -> None:
    # By creation, so that an issue which an agent edits meanwhile does not slip between two pages.
    arguments |= {"fields": sheets.FIELDS, "orderBy": "createdAt"}
    pages = _pages(session, "list_issues", arguments, limit)
    first = next(pages)  # A refusal must come before any heading.
    issues = (issue for page in chain([first], pages) for issue in page["issues"])
    for row in sheets.as_csv(issues) if form == "csv" else sheets.as_markdown(issues):
        write(row.encode())


def _leading_cells(issue: Json) -> list[Cell]:
    key = Toned(issue["identifier"], "strong")
    return [key, wording.priority(issue), wording.state(issue), wording.title(issue)]


def _issue_table(issues: list[Json]) -> str:
    headings = ["Key", "Priority", "State", "Title", "Assignee", "Labels", "Project", "Updated"]
    rows = (
        [
            *_leading_cells(issue),
            issue.get("assignee"),
            Toned(", ".join(issue.get("labels") or ()), "muted"),
            Toned(issue.get("project") or "", "muted"),
            Toned(relative(issue["updatedAt"]) if issue.get("updatedAt") else "", "muted"),
        ]
        for issue in issues
    )
    return table(headings, rows, flexible="Title")


def _match_table(issues: list[Json]) -> str:
    """Under each row, where the words were found if that was not the title."""
    rows = table(["Key", "Priority", "State", "Title"], map(_leading_cells, issues), "Title")
    heading, *found = rows.split("\n")
    lines = [heading]
    for issue, row in zip(issues, found, strict=True):
        lines.append(row)
        if (match := issue.get("match")) and match["in"] not in ("title", "identifier"):
            lines.append(paint(clipped(f"  in {match['in']}: {match['excerpt']}"), "muted"))
    return "\n".join(lines)
