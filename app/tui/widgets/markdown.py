"""Rich's Markdown, as suits a narrow panel and text that anyone may have written."""

from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.syntax import Syntax

from app.tui import theme
from app.tui.text import plain

# With HTML off, `Vec<T>` is shown rather than dropped as an unknown tag.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        colours = "friendly" if console is theme.console(theme.LIGHT) else "github-dark"
        ground = console.get_style("cursor.idle")
        code = Syntax(
            str(self.text).rstrip(),
            self.lexer_name,
            theme=colours,
            word_wrap=True,
            background_color=ground.bgcolor.name if ground.bgcolor else None,
        )
        yield Padding(code, (0, 1), style=ground)


class Markdown(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, source: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(source)
        _tidy(self.parsed)


def _tidy(tokens: list[Token]) -> None:
    """Keep line breaks as typed, and drop control codes that were spelt as entities."""
    for token in tokens:
        token.content = plain(token.content)
        if token.type == "softbreak":
            token.type = "hardbreak"
        _tidy(token.children or [])
