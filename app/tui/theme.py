"""Colours, named by role. Text is styled with a role's name: `Text("late", "danger")`."""

from functools import cache

from rich.console import Console
from rich.theme import Theme as Styles
from textual.theme import Theme

DARK, LIGHT = "muster-dark", "muster-light"

ROLES = {
    # role: (dark, light). With 256 colours, a grey stays grey only under 15% saturation.
    "ground": ("#15161b", "#fbfaf7"),
    "raised": ("#1e2027", "#efeeeb"),
    "selected": ("#303440", "#dde4f7"),
    "rule": ("#393d4a", "#d2d0c9"),
    "faint": ("#6f778d", "#84868e"),
    "muted": ("#9aa0b0", "#5f636f"),
    "plain": ("#d8dce6", "#272a33"),
    "bright": ("#f6f7fb", "#0d0f14"),
    "accent": ("#8ea8ff", "#3453c9"),
    "success": ("#7fcf9a", "#1c7541"),
    "warning": ("#e8c170", "#8f6100"),
    "danger": ("#f2848b", "#bf2c3a"),
    "agent": ("#6fcbd6", "#0b7180"),
    "review": ("#c5a3f5", "#7a43c4"),
}


def colours(theme: str) -> dict[str, str]:
    return {role: pair[theme == LIGHT] for role, pair in ROLES.items()}


def textual_theme(name: str) -> Theme:
    """The same roles for stylesheets, as `$role-accent`."""
    colour = colours(name)
    return Theme(
        name,
        dark=name == DARK,
        primary=colour["accent"],
        accent=colour["accent"],
        success=colour["success"],
        warning=colour["warning"],
        error=colour["danger"],
        foreground=colour["plain"],
        background=colour["ground"],
        surface=colour["raised"],
        panel=colour["raised"],
        variables={f"role-{role}": value for role, value in colour.items()},
    )


@cache
def console(theme: str) -> Console:
    """Renders Rich text in the theme. It reads no markup, so users' text stays text."""
    colour = colours(theme)
    heading = f"bold {colour['bright']}"
    styles = colour | {
        "page": f"{colour['plain']} on {colour['ground']}",
        "title": heading,
        "key": f"bold {colour['accent']}",
        "cursor": f"on {colour['selected']}",
        "cursor.idle": f"on {colour['raised']}",
        "tab": f"{heading} on {colour['selected']}",
        "tab.key": f"not bold {colour['muted']}",
        "markdown.code": f"{colour['warning']} on {colour['raised']}",
        "markdown.block_quote": colour["muted"],
        "markdown.hr": colour["rule"],
        "markdown.item.bullet": colour["faint"],
        "markdown.item.number": colour["faint"],
        "markdown.link": colour["accent"],
        "markdown.link_url": f"underline {colour['accent']}",
        "markdown.table.border": colour["rule"],
        "markdown.table.header": heading,
    }
    styles |= {f"markdown.h{level}": heading for level in range(1, 7)}
    return Console(
        theme=Styles(styles),
        color_system="truecolor",
        force_terminal=True,
        legacy_windows=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
