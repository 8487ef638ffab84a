"""Reads the CSV that Linear exports, from a workspace or a view."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from datetime import datetime
from functools import lru_cache

from msgspec import UNSET

from store.model.refusals import BadInput
from store.providers.dates import Dates, Order, has_year_last
from store.providers.imports.incoming import (
    Cycle,
    Issue,
    Item,
    Milestone,
    Project,
    Ref,
    Source,
    Status,
    Team,
)
from store.providers.imports.linear_statuses import Signs, category_of, closes_as, sign_of
from store.providers.imports.reading import Reader, status_name, tidy
from store.providers.imports.sheets import Row, Sheet
from store.tools.tool import Opt, whole

Cells = dict[str, str]

SOURCE = Source("linear")
PRIORITIES = {"": 0, "no priority": 0, "none": 0, "urgent": 1, "high": 2, "medium": 3, "low": 4}
PRIORITIES |= {"normal": 3} | {str(number): number for number in range(5)}
SIZES = {"xs": 1, "s": 2, "m": 3, "l": 5, "xl": 8, "xxl": 13, "xxxl": 21}

TIMES = {
    "started": "started_at",
    "completed": "completed_at",
    "canceled": "canceled_at",
    "cancelled": "canceled_at",
    "archived": "archived_at",
}
LINKS = {"parentissue": "parent", "parent": "parent", "duplicateof": "duplicate_of"}
RELATIONS = {"blockedby": "blocked_by", "blocks": "blocks", "relatedto": "related_to"}
KEPT_AS_SOURCE = {"initiatives": "initiatives", "roadmaps": "roadmaps", "slastatus": "slaStatus"}

NEEDED = {"id": "ID", "title": "Title"}

_DATED = ("created", "updated", "duedate", "cyclestart", "cycleend", *TIMES)
_READ = {
    *("id", "team", "title", "description", "status", "estimate", "priority", "project"),
    *("creator", "assignee", "labels", "cyclenumber", "cyclename", "milestone", "projectmilestone"),
    *(*_DATED, *LINKS, *RELATIONS, *KEPT_AS_SOURCE),
}
_REDUNDANT = {"uuid", "projectid", "projectmilestoneid", "timeinstatusminutes", "triaged"}
_KEY = re.compile(r"\w{1,30}-\d{1,12}")


def is_header(headings: set[str]) -> bool:
    return headings >= set(NEEDED) or len(headings & _READ) > 5


class TeamsDisagree(Exception):
    """A status closes one team's issues and not another's. `reader` keeps the two apart."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader


class LinearCsv(Reader):
    def __init__(
        self, sheet: Sheet, order: Order | None, apart: Container[tuple[Ref, str]] = ()
    ) -> None:
        """`apart` has each status and team where the name means something of the team's own."""
        super().__init__()
        for heading, written in NEEDED.items():
            if heading not in sheet.headings:
                raise BadInput(f"it has no `{written}` column, which Linear's CSV export has")
        self._sheet = sheet
        self._order, self._apart = order, apart
        self._dates = Dates(order)
        self._dated = [heading for heading in _DATED if heading in sheet.headings]
        self._signs: defaultdict[tuple[Ref, str], Signs] = defaultdict(Counter)
        """By status and team."""

    def parse_time(self, text: str) -> datetime:
        return self._dates.parse(text)

    def records(self) -> Iterator[Item]:
        unread = set(self._sheet.headings) - _READ - _REDUNDANT
        filled, has_issues, first_fault = set[str](), False, None
        for line, cells, fault in self._rows():
            if fault or not _KEY.fullmatch(cells["id"]):
                fault = fault or "it has no ID like ENG-12"
                first_fault = first_fault or f"line {line}: {fault}"
                self.note(f"line {line}", fault, "issue")
            else:
                has_issues = True
                filled.update(filter(cells.get, unread))
                yield self._issue(cells)
        if first_fault and not has_issues:
            raise BadInput(f"no row can be read as one of Linear's CSV export ({first_fault})")
        self._settle_statuses()
        for written, heading in zip(self._sheet.header, self._sheet.headings, strict=True):
            if heading in filled:
                self.note(written, "a column has no field here, and was left out")

    def _rows(self) -> Iterator[Row]:
        """At a date like 01/02/2024, which Linear never writes, all the others are consulted."""
        for line, cells, fault in self._sheet:
            if not fault and any(map(has_year_last, map(cells.__getitem__, self._dated))):
                self._settle_dates()
                yield from (row for row in self._sheet if row[0] >= line)
                return
            yield line, cells, fault

    def _settle_dates(self) -> None:
        for line, cells, fault in self._sheet:
            if not fault and _KEY.fullmatch(cells["id"]):
                for heading in self._dated:
                    self._dates.observe(f"line {line}", cells[heading])
        self._dates.settle()

    def _settle_statuses(self) -> None:
        pooled = defaultdict[Ref, Signs](Counter)
        for (ref, _), signs in self._signs.items():
            pooled[ref] += signs
        apart = {
            (ref, team)
            for (ref, team), signs in self._signs.items()
            if closes_as(ref, signs) != closes_as(ref, pooled[ref])
        }
        if apart and not self._apart:
            raise TeamsDisagree(LinearCsv(self._sheet, self._order, apart))
        for ref, signs in pooled.items():
            status = self.described(Status, ref)
            name, has_column = str(status.name).lower(), "completed" in self._sheet.headings
            category = category_of(name, signs, has_completed_column=has_column)
            if category is None:
                self.note(name, "nothing shows this status's category; filed under unstarted")
            status.type = category or "unstarted"

    def _issue(self, cells: Cells) -> Issue:
        """A column that the file lacks states nothing. An empty cell states that there is none."""
        key = cells["id"].upper()
        team = key.rpartition("-")[0]
        issue = Issue(
            ref=key,
            title=cells["title"],
            description=cells.get("description", UNSET),
            team=self.named(Team, team, name=cells.get("team") or team, key=team),
            created_at=self.time(key, cells.get("created")) or UNSET,
            updated_at=self.time(key, cells.get("updated")) or None,
            extra={name: cells[h][:200] for h, name in KEPT_AS_SOURCE.items() if cells.get(h)},
        )
        if status := status_name(cells.get("status", "")):
            issue.status = self.named(Status, status)
            if self._apart and (issue.status, team) in self._apart:
                issue.status = self.named(Status, f"{team}/{status}", name=status)
            self._signs[issue.status, team][sign_of(cells)] += 1
        if "priority" in cells:
            issue.priority = self._priority(key, cells["priority"])
        if "estimate" in cells:
            issue.estimate = self._estimate(key, cells["estimate"])
        if "duedate" in cells:
            issue.due_date = self.day(key, cells["duedate"])
        if "labels" in cells:
            issue.labels = [self.label(name) for name in _listed(cells["labels"])]
        for heading in cells.keys() & ("creator", "assignee"):
            setattr(issue, heading, self.person(cells[heading]))
        for heading in cells.keys() & TIMES.keys():
            setattr(issue, TIMES[heading], self.time(key, cells[heading]))
        for heading in cells.keys() & LINKS.keys():
            setattr(issue, LINKS[heading], cells[heading] or None)
        for heading in cells.keys() & RELATIONS.keys():
            setattr(issue, RELATIONS[heading], _listed(cells[heading].replace(";", ",")))
        self._place(issue, team, cells)
        if "cyclenumber" in cells:
            issue.cycle = self._cycle(key, team, cells)
        return issue

    def _place(self, issue: Issue, team: str, cells: Cells) -> None:
        if "project" in cells:
            name = cells["project"]
            issue.project = self.named(Project, name, teams=[]) if name else None
        milestone = cells.get("projectmilestone", cells.get("milestone"))
        if issue.project:
            project = self.described(Project, issue.project)
            if team.lower() not in (teams := project.teams or []):
                project.teams = sorted([*teams, team.lower()])
        if milestone and issue.project:
            ref = f"{issue.project}/{milestone}"
            issue.milestone = self.named(Milestone, ref, name=milestone, project=issue.project)
        elif milestone:
            self.note(issue.ref, "a milestone without a project was left out")
        elif milestone is not None:
            issue.milestone = None

    def _cycle(self, key: str, team: str, cells: Cells) -> Opt[Ref | None]:
        if not cells["cyclenumber"]:
            return None
        number = _number(cells["cyclenumber"])
        start, end = (self.time(key, cells.get(heading)) for heading in ("cyclestart", "cycleend"))
        if not (isinstance(number, int) and start and end):
            self.note(key, "a cycle without a number, a start and an end was left out")
            return UNSET
        return self.named(
            Cycle,
            f"{team}/{number}",
            name=cells.get("cyclename") or f"Cycle {number}",
            number=number,
            team=team.lower(),
            starts_at=start,
            ends_at=end,
        )

    def _priority(self, key: str, text: str) -> Opt[int]:
        priority = PRIORITIES.get(tidy(text).lower().removesuffix(".0"))
        if priority is None:
            self.note(f"{key}: {text[:20]}", "a priority is not one of Linear's, and was left out")
        return UNSET if priority is None else priority

    def _estimate(self, key: str, text: str) -> Opt[int | float | None]:
        estimate = SIZES.get(text.lower()) or _number(text)
        if text and estimate is None:
            self.note(f"{key}: {text[:20]}", "an estimate is not a number, and was left out")
            return UNSET
        return estimate


def _listed(cell: str) -> list[str]:
    return [name for name in map(str.strip, cell.split(",")) if name]


@lru_cache(maxsize=256)
def _number(text: str) -> int | float | None:
    """No estimate or cycle reaches a thousand, so a comma is a decimal one."""
    found = re.fullmatch(
        r"[+']?(\d{1,9}(?:[.,]\d+)?(?:e[+-]?0*[0-3])?)(?:\s?(?:points?|pts?))?", text.lower()
    )
    return whole(float(found[1].replace(",", "."))) if found else None
