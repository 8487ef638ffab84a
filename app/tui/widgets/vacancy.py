"""What a list says while it has no rows."""

from rich.text import Text


def vacancy(title: str, words: str, *ways: tuple[str, str]) -> Text:
    """Each way is a key or a command, and what it does."""
    lines = [Text.assemble((way, "key"), (f"  {effect}", "muted")) for way, effect in ways]
    parts = [Text(title, "title"), Text(words, "muted"), Text("\n").join(lines)]
    return Text("\n\n").join(part for part in parts if part)
