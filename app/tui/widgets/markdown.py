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

WRAPPED_LINE = 60
"""A line this long was broken by an editor, not by its writer."""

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
        for block in self.parsed:
            _tidy(block)


def _tidy(block: Token) -> None:
    """Keep the break after a short line, and drop control codes that were spelt as entities."""
    lines = iter(block.content.split("\n"))
    for token in block.children or ():
        token.content = plain(token.content)
        if token.type.endswith("break") and len(next(lines, "")) < WRAPPED_LINE:
            token.type = "hardbreak"
        if isinstance(href := token.attrs.get("href"), str):
            token.attrs["href"] = plain(href)
        _tidy(token)
