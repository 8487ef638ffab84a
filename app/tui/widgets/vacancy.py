"""What a list says while it has no rows."""

from rich.text import Text


def vacancy(title: str, words: str | Text, *ways: tuple[str, str]) -> Text:
    """Each way is a key or a command, and what it does."""
    width = max((len(way) for way, _ in ways), default=0) + 2
    lines = [Text.assemble((way.ljust(width), "key"), (effect, "muted")) for way, effect in ways]
    parts = [Text(title, "title"), Text.assemble(words, style="muted"), Text("\n").join(lines)]
    return Text("\n\n").join(part for part in parts if part)
