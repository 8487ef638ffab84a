"""Front matter, edited a field at a time so that the rest stays exactly as it was typed.

People type `title: Fix: the thing`, which is not YAML, and no YAML library gives back their
comments, order and spacing. So this reads the flat part of YAML that items use, line by line.
"""

import re

import msgspec

from store.model.shape import encode
from store.providers.standin.items import listed

ORDER = (
    *("id", "title", "status", "owner", "priority", "depends_on", "created", "updated"),
    *("parent", "labels"),
)
_ALIASES = {"dependson": "depends_on", "created_at": "created", "updated_at": "updated"}

_FENCE = re.compile(r"^(?:-{3,}|\.{3})[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"(\w[\w -]{0,80}):(?!//)(.*)")
_OURS = re.compile(r"^(?:id|title|status)[ \t]*:", re.MULTILINE | re.IGNORECASE)
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')(?:\s+#.*)?""")
_ENTRY = re.compile(r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^,;]+)\s*[,;]?""")
_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off)$)[^\W\d](?:[^:#]|:(?=\S))*(?<!\s)")


class Unreadable(Exception):
    """Says what is wrong with the file, and what to do."""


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
        """Find the lines of each field: its own, and those that carry its value on."""
        self.spans: dict[str, range] = {}
        name = ""
        for at, line in enumerate(self.lines):
            if field := _FIELD.match(line):
                name = field[1].rstrip().lower().replace("-", "_").replace(" ", "_")
                name = _ALIASES.get(name, name)
                if name in self.spans and name in ORDER:
                    raise Unreadable(f"it has two `{name}` lines; keep one")
                self.spans[name] = range(at, at + 1)
            elif line.startswith(("<<<<<<<", ">>>>>>>")):
                raise Unreadable("it holds a merge conflict; resolve it")
            elif name and line.strip() and line[0] in " \t-]" and line.lstrip()[0] != "#":
                self.spans[name] = range(self.spans[name].start, at + 1)

    def _parts(self, name: str) -> list[str]:
        if not (span := self.spans.get(name)):
            return []
        first = self.lines[span.start].partition(":")[2].strip()
        if len(span) == 1:
            return [first]
        more = (line.strip() for line in self.lines[span.start + 1 : span.stop])
        first = "" if re.fullmatch(r"[>|][+-]?|#.*", first) else first
        return [first, *(line for line in more if line and line[0] != "#")]

    def text(self, name: str) -> str:
        # In a title, `#12` is far more often meant than a comment.
        return _scalar(" ".join(self._parts(name)).strip(), comments=name != "title")

    def entries(self, name: str) -> list[str]:
        parts = self._parts(name)
        if len(parts) > 1 and not parts[0] and parts[1].startswith("-"):
            found = [part.removeprefix("-").strip() for part in parts[1:]]
        elif flow := re.fullmatch(r"\[(.*)\](?:\s+#.*)?", " ".join(parts).strip()):
            found = _ENTRY.findall(flow[1])
        else:
            return listed(self.text(name))
        return [entry for each in found if (entry := _scalar(each.strip(), comments=True))]

    def set(self, name: str, value: str) -> None:
        """`value` is written as it is. An empty one takes the field out."""
        if span := self.spans.get(name):
            typed, _, old = self.lines[span.start].partition(":")
            remark = _remark(old) if name != "title" else ""
            self.lines[span.start : span.stop] = [f"{typed}: {value}{remark}"] if value else []
        elif value:
            earlier = (self.spans[n].stop for n in ORDER[: ORDER.index(name)] if n in self.spans)
            self.lines.insert(max(earlier, default=0), f"{name}: {value}")
        self._index()

    def __str__(self) -> str:
        closing = self.closing if "\n" in self.closing else self.closing + "\n\n"
        text = "".join([self.opening, *(f"{line}\n" for line in self.lines), closing, self.body])
        return text.replace("\n", self.newline)


def written(text: str) -> str:
    """The text as a value that YAML readers take for the same text."""
    return text if not text or (text.isprintable() and _PLAIN.fullmatch(text)) else encode(text)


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
