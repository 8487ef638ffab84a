"""Everyday commands are declared as data, so that a plain use of one need not load click.

Loading click is a fifth of such a command's time. So a command line that holds only known options,
spelled out, is matched against the declaration here. Help, completion, mistakes and every other
spelling go to click, whose commands `options.py` builds from the same declaration.
"""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from app.cli.kinds import WORD, Kind
from store.model.shape import Json


class Option(Struct, frozen=True):
    spellings: str
    """Such as `-d --description`."""
    help: str | None = None
    kind: Kind | None = WORD
    """None for a flag, which takes no value."""
    metavar: str | None = None
    multiple: bool = False
    to: str = ""
    """The parameter that it fills, if that is not named as its first long spelling."""

    @property
    def name(self) -> str:
        return self.to or self.spellings.split("--")[1].strip().replace("-", "_")


class Argument(Struct, frozen=True):
    name: str
    kind: Kind = WORD
    metavar: str | None = None
    multiple: bool = False
    """Whether it takes all the words that remain."""
    required: bool = True


class Misuse(Exception):
    """The options make no sense as given. It is reported as a mistake in parsing is."""


AS = Option("--as", "Act as owner, lead or a named worker.", metavar="WHO", to="who")
JSON = Option("--json", "Print only JSON.", kind=None, to="as_json")
REPO = Option("--repo", "A registered project or a folder, if not this one.", metavar="NAME")
IDEMPOTENCY_KEY = Option(
    "--idempotency-key", "Sending the same key again repeats the first result, not the write."
)


class Command(Struct, frozen=True):
    name: str
    run: Callable[..., None]
    """It takes the session, then each parameter by name. Its docstring is the help."""
    parameters: tuple[Option | Argument, ...]
    examples: tuple[str, ...]
    takes_filter: bool
    """Whether `-label:api` and `-@lark` are terms, not options."""

    def match(self, words: list[str]) -> Json | None:
        """The value of each parameter, or None if these words are for click to read."""
        options = [each for each in self.parameters if isinstance(each, Option)]
        if (found := _sorted_out(iter(words), options)) is None:
            return None
        texts, rest = found
        for argument in (each for each in self.parameters if isinstance(each, Argument)):
            if argument.required and not rest:
                return None
            taken = len(rest) if argument.multiple else 1
            texts[argument.name], rest = rest[:taken], rest[taken:]
        try:
            return None if rest else {p.name: _value(p, texts[p.name]) for p in self.parameters}
        except ValueError:
            return None


def command(
    name: str, *parameters: Option | Argument, examples: tuple[str, ...], takes_filter: bool = False
) -> Callable[[Callable[..., None]], Command]:
    return lambda run: Command(name, run, (*parameters, REPO, JSON, AS), examples, takes_filter)


def _sorted_out(
    words: Iterator[str], options: list[Option]
) -> tuple[dict[str, list[str]], list[str]] | None:
    """What was given for each option, and the words that belong to none."""
    spelled = {spelling: each for each in options for spelling in each.spellings.split()}
    texts: dict[str, list[str]] = {each.name: [] for each in options}
    rest = []
    for word in words:
        spelling, _, attached = word.partition("=")
        if word == "-" or not word.startswith("-"):
            rest.append(word)
        elif attached and word.startswith("--") and (option := spelled.get(spelling)):
            if option.kind is None:
                return None
            texts[option.name].append(attached)
        elif (option := spelled.get(word)) and (text := next(words, "") if option.kind else word):
            texts[option.name].append(text)
        else:
            return None
    return texts, rest


def _value(parameter: Option | Argument, texts: list[str]) -> Any:
    if parameter.kind is None:
        return bool(texts)
    if parameter.multiple:
        return tuple(map(parameter.kind.parse, texts))
    return parameter.kind.parse(texts[-1]) if texts else None
