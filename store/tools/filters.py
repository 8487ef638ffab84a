"""The filter language of `muster list` and the terminal UI: `is:open p:urgent @lark timeout`.

Every term must hold. Commas give alternatives, a leading `-` or `!` negates, quotes keep spaces,
and whatever is not `field:value` is searched for.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from store.db.database import Sql
from store.db.issue_query import IssueQuery, among
from store.db.issue_search import mentioned
from store.model.refusals import Refusal, suggestion
from store.tools import filter_fields
from store.tools.context import Tx
from store.tools.filter_fields import ALIASES, FIELDS, Field

MAX_VALUES = 100

# A quote that is still open runs to the end, so that half-typed text already reads right.
_QUOTED = r'["“][^"”]*(?:["”]|$)'
_TERM = rf'(?:{_QUOTED}|[^\s"“])+'
_VALUE = rf'(?:{_QUOTED}|[^,"“])+'
_PARTS = r"(?P<negation>[-!](?=[^-]))?(?:(?P<at>@)|(?P<field>[A-Za-z]+):(?![:/]))?(?P<rest>.*)"


class Term(NamedTuple):
    text: str
    """As it was typed."""
    negated: bool
    field: str | None
    """None for words to search for."""
    values: list[str]


def terms(text: str) -> Iterator[Term]:
    for typed in re.findall(_TERM, text):
        parts = re.fullmatch(_PARTS, typed, re.S)
        assert parts, "every part is optional"
        negated = bool(parts["negation"])
        name = "assignee" if parts["at"] else (parts["field"] or "").lower()
        name = ALIASES.get(name, name)
        if name in FIELDS:
            values = [_unquoted(value) for value in re.findall(_VALUE, parts["rest"])]
            yield Term(typed, negated, name, [value for value in values if value])
        else:
            yield Term(typed, negated, None, [_unquoted(typed[negated:])])


def query_for(tx: Tx, text: str, *, lenient: bool = False) -> IssueQuery:
    query = IssueQuery()
    narrow(tx, query, text, lenient=lenient)
    return query


def narrow(tx: Tx, query: IssueQuery, text: str, *, lenient: bool = False) -> None:
    """Add the filter to a query.

    Lenient is for text that is still being typed, and never refuses: a term with no value is left
    out, the start of a name stands for every name it could become, and any other matches nothing.
    """
    every = list(terms(text))
    if sum(len(term.values) for term in every) > MAX_VALUES:
        if not lenient:
            raise Refusal(f"a filter takes at most {MAX_VALUES} words and values")
        query.conditions.append(Sql("1 = 0"))
        return
    for term in every:
        if term.field is None:
            if not lenient:
                _refuse_misspelt_field(term)
            _add_words(tx, query, term)
        elif term.values:
            field = FIELDS[term.field]
            _add(query, term, field, _meanings(tx, term, field, lenient))
        elif not lenient:
            raise Refusal(f"`{term.text}` needs a value, as in `{FIELDS[term.field].example}`")


def problem(tx: Tx, text: str) -> str | None:
    """What a strict reading would refuse, to show beside a lenient one."""
    try:
        query_for(tx, text)
    except Refusal as refusal:
        return str(refusal)
    return None


def completions(tx: Tx, text: str) -> list[str]:
    """The whole text, with its last term finished in each way that it could be."""
    last = next(reversed(list(terms(text))), None)
    if last is None or not text.endswith(last.text):
        return []
    if last.field is None:
        begun, options = last.text[last.negated :], [f"{name}:" for name in FIELDS]
    else:
        begun = re.split(r"[:@,]", last.text)[-1]
        options = [quoted(name) for name in FIELDS[last.field].choices(tx)]
    start, wanted = text[: len(text) - len(begun)], _unquoted(begun).lower()
    return [start + each for each in options if _unquoted(each).lower().startswith(wanted)]


def quoted(value: str) -> str:
    """A name as it must be written after `field:`."""
    return f'"{value}"' if re.search(r"[\s,]|^[:/]", value) else value


def _unquoted(text: str) -> str:
    return re.sub('["“”]', "", text).strip()


def _refuse_misspelt_field(term: Term) -> None:
    """`lable:api` is a slip, but `error:timeout` is something to search for."""
    named = re.match(r"[-!]?([A-Za-z]{4,}):[^:/]", term.text)
    if named and (advice := suggestion(named[1], FIELDS, cutoff=0.75)):
        raise Refusal(
            f"no filter `{named[1]}` in `{term.text}`; {advice} To search for it, put it in quotes"
        )


def _add_words(tx: Tx, query: IssueQuery, term: Term) -> None:
    words = term.values[0]
    if not words or term.text in ("-", "!"):
        return
    if term.negated:
        query.conditions.append(_negation(mentioned(tx.db, words)))
        return
    query.search = f"{query.search} {words}".strip()
    if " " in words:
        query.phrases.append(words)


def _meanings(tx: Tx, term: Term, field: Field, lenient: bool) -> list[Any]:
    choices = field.choices(tx)
    meanings: list[Any] = []
    for value in term.values:
        found = _matching(choices, value, str.__eq__) or field.read(tx, value)
        if found is None and lenient:
            found = _matching(choices, value, str.startswith) or []
        if found is None:
            advice = suggestion(value, choices) or field.hint or _listing(choices)
            raise Refusal(f"no {field.noun} `{value}` in `{term.text}`; {advice}")
        meanings += found
    return list(dict.fromkeys(meanings))


def _matching(
    choices: Mapping[str, Sequence[Any]], value: str, fits: Callable[[str, str], bool]
) -> list[Any]:
    wanted = _folded(value)
    return [each for name in choices if fits(_folded(name), wanted) for each in choices[name]]


def _folded(name: str) -> str:
    """So that `in-progress` and `in_progress` find In Progress without quotes."""
    return re.sub(r"[\s_-]+", " ", _unquoted(name).casefold())


def _listing(choices: Mapping[str, object]) -> str:
    names = [quoted(name) for name in choices]
    if len(names) == 1:
        return f"the only choice so far is `{names[0]}`"
    return f"use one of {', '.join(names[:20])}{', …' * (len(names) > 20)}"


def _add(query: IssueQuery, term: Term, field: Field, meanings: list[Any]) -> None:
    """Where it can, a term goes into the parts of the query that choose an index."""
    only = meanings[0] if len(meanings) == 1 else None
    if filter_fields.ARCHIVED in meanings:
        query.include_archived = True
    if only in (filter_fields.OPEN, filter_fields.NOT_OPEN) and query.is_open is None:
        query.is_open = (only == filter_fields.OPEN) != term.negated
    elif field.column and not term.negated:
        allowed = query.columns.get(field.column, meanings)
        query.columns[field.column] = [each for each in meanings if each in allowed]
    elif term.field == "label" and only and not term.negated:
        query.labels.append(only)
    else:
        test = among(field.column, meanings) if field.column else field.test(meanings)
        query.conditions.append(_negation(test) if term.negated else test)


def _negation(test: Sql) -> Sql:
    # A plain NOT would also drop the rows whose column is empty.
    return Sql(f"({test.text}) IS NOT TRUE", test.params)
