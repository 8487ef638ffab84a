"""Front matter, edited a field at a time so that the rest stays exactly as it was typed.

People type `title: Fix: the thing`, which is not YAML, and no YAML library gives back their
comments, order and spacing. So this reads the flat part of YAML that items use, line by line.
"""

import re
from functools import lru_cache

import msgspec

from store.model.shape import encode
from store.providers.standin.items import listed

ORDER = (
    *("id", "title", "status", "owner", "priority", "depends_on", "created", "updated"),
    *("parent", "labels"),
)
_ALIASES = {"dependson": "depends_on", "created_at": "created", "updated_at": "updated"}

_FENCE = re.compile(r"^(?:-{3,}|\.{3})[ \t]*$", re.MULTILINE)
_FLOW = re.compile(r"\[(.*)\](?:\s+#.*)?")
_OURS = re.compile(r"^(?:id|title|status)[ \t]*:", re.MULTILINE | re.IGNORECASE)
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')(?:\s+#.*)?""")
_ENTRY = re.compile(r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^,;]+)\s*[,;]?""")
_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off)$)[^\W\d](?:[^:#]|:(?=\S))*(?<!\s)")


class Unreadable(Exception):
    """Says what is wrong with the file, and what to do."""


class _Field(msgspec.Struct):
    start: int
    stop: int
    value: str
    bullets: list[str] = []

    def carry_on(self, text: str, at: int) -> None:
        """Take in a line that continues the value."""
        if self.stop == self.start + 1 and re.fullmatch(r"[>|][+-]?|#.*", self.value):
            self.value = ""
        if text[0] == "-" and not self.value:
            self.bullets.append(text[1:])
        else:
            self.value = f"{self.value} {text}".lstrip()
        self.stop = at + 1


class Page:
    """A file's text, split around its front matter."""

    def __init__(self, text: str) -> None:
        self.newline = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
        text = text.replace(self.newline, "\n")
        self.lines: list[str] = []
        self.opening, self.closing, self.body = "---\n", "---\n\n", text
        if (opening := _FENCE.search(text)) and text[opening.start()] == "-":
            self._split(text, opening)
        self._index()

    def _split(self, text: str, opening: re.Match[str]) -> None:
        above, closing = text[: opening.start()].strip(), _FENCE.search(text, opening.end() + 1)
        inside = text[opening.end() + 1 : closing.start() if closing else None]
        if above and (above.count("\n") > 4 or not closing or not _OURS.search(inside)):
            return  # The dashes are a rule in the text.
        if not closing:
            raise Unreadable("its front matter never ends; close it with a line of ---")
        self.opening, self.lines = text[: opening.end() + 1], inside.split("\n")[:-1]
        self.body = text[closing.end() :].lstrip("\n")
        self.closing = text[closing.start() : len(text) - len(self.body)]

    def _index(self) -> None:
        self._fields: dict[str, _Field] = {}
        self.strays: list[str] = []
        """Lines that are neither a field, nor a part of one, nor a comment."""
        field = None
        for at, line in enumerate(self.lines):
            typed, colon, value = line.partition(":")
            if colon and (name := _field_name(typed)):
                if name in self._fields and name in ORDER:
                    raise Unreadable(f"it has two `{name}` lines; keep one")
                field = self._fields[name] = _Field(at, at + 1, value.strip())
            elif line.startswith(("<<<<<<<", ">>>>>>>")):
                raise Unreadable("it holds a merge conflict; resolve it")
            elif (more := line.strip()) and more[0] != "#":
                if field and line[0] in " \t-]":
                    field.carry_on(more, at)
                else:
                    self.strays.append(more)

    def text(self, name: str) -> str:
        field = self._fields.get(name)
        # In a title, `#12` is far more often meant than a comment.
        return _scalar(field.value, comments=name != "title") if field else ""

    def entries(self, name: str) -> list[str]:
        if not (field := self._fields.get(name)):
            return []
        if field.bullets:
            found = field.bullets
        elif flow := _FLOW.fullmatch(field.value):
            found = _ENTRY.findall(flow[1])
        else:
            return listed(self.text(name))
        return [entry for each in found if (entry := _scalar(each.strip(), comments=True))]

    def set(self, name: str, value: str) -> None:
        """`value` is written as it is. An empty one takes the field out."""
        if field := self._fields.get(name):
            typed, _, old = self.lines[field.start].partition(":")
            remark = _remark(old) if name != "title" else ""
            self.lines[field.start : field.stop] = [f"{typed}: {value}{remark}"] if value else []
        elif value:
            earlier = (f.stop for n, f in self._fields.items() if n in ORDER[: ORDER.index(name)])
            self.lines.insert(max(earlier, default=0), f"{name}: {value}")
        self._index()

    def __str__(self) -> str:
        closing = self.closing if "\n" in self.closing else self.closing + "\n\n"
        text = "".join([self.opening, *(f"{line}\n" for line in self.lines), closing, self.body])
        return text.replace("\n", self.newline)


def written(text: str) -> str:
    """The text as a value that YAML readers take for the same text."""
    return text if not text or (text.isprintable() and _PLAIN.fullmatch(text)) else encode(text)


@lru_cache(maxsize=256)
def _field_name(typed: str) -> str | None:
    if not re.fullmatch(r"\w[\w\s-]{0,80}", typed):
        return None
    name = re.sub(r"[\s-]", "_", typed.rstrip().lower())
    return _ALIASES.get(name, name)


def _remark(value: str) -> str:
    unquoted = re.sub(r""""(?:[^"\\]|\\.)*"|'[^']*'""", '""', value)
    return found[0] if (found := re.search(r"(?<=\S)\s+#\s.*", unquoted)) else ""


def _scalar(value: str, *, comments: bool) -> str:
    if value.startswith(("'", '"')) and (quoted := _QUOTED.fullmatch(value)):
        if value[0] == "'":
            return quoted[1][1:-1].replace("''", "'")
        try:
            return msgspec.json.decode(quoted[1], type=str)
        except msgspec.DecodeError:
            return quoted[1][1:-1]
    if comments and "#" in value:
        value = re.split(r"(?:^|\s)#(?:\s|$)", value, maxsplit=1)[0].rstrip()
    return "" if value in ("~", "null") else value
