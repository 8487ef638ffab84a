"""The themes, on terminals with fewer colours."""

import pytest
from rich.color import Color, ColorSystem

from app.tui.theme import DARK, LIGHT, colours


def among_256(colour):
    return Color.parse(colour).downgrade(ColorSystem.EIGHT_BIT).get_truecolor()


@pytest.mark.parametrize("theme", [DARK, LIGHT])
def test_with_256_colours_the_greys_stay_apart_and_take_no_tint_but_blue(theme):
    roles = ("ground", "raised", "selected", "rule", "faint", "muted", "plain", "bright")
    shades = [among_256(colours(theme)[role]) for role in roles]
    assert len(set(shades)) == len(roles)
    assert all(red == green <= blue for red, green, blue in shades)
