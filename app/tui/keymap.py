"""Which keys run an action: the table's, unless the user's `keys.toml` says otherwise."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
lazy import tomllib

from textual.keys import Keys

from app.tui.actions import Action, Actions
from store.model.refusals import BadInput, suggestion

_SHOWN = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→"}


class Keymap:
    def __init__(self, chosen: dict[str, list[str]] | None = None) -> None:
        self._chosen = chosen or {}
        self._taken = {(name.split(".")[0], k) for name, keys in self._chosen.items() for k in keys}
        self.keys = cache(self._keys)

    @classmethod
    def load(cls, path: Path, table: Callable[[], Iterable[Actions]]) -> Keymap:
        """Read lines such as `issue.comment = "C ctrl+n"`."""
        if not path.exists():
            return cls()
        try:
            settings = tomllib.loads(path.read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise BadInput(f"{path} cannot be read: {error}") from None

        def known() -> Iterator[str]:
            """Lazily, since the end of the table is slow to import."""
            return (f"{part.group}.{action.name}" for part in table() for action in part.rows)

        chosen = {}
        for group, rows in settings.items():
            named = rows.items() if isinstance(rows, dict) else [("", rows)]
            for row, keys in named:
                name = f"{group}.{row}".rstrip(".")
                if name not in known():
                    advice = suggestion(name, known()) or "the help lists their names"
                    raise BadInput(f"{path}: no action `{name}`; {advice}")
                chosen[name] = _checked_keys(f"{path}: `{name}`", keys)
        return cls(chosen)

    def _keys(self, part: Actions, action: Action) -> list[str]:
        """A key that the user gave to one action is taken from its neighbours."""
        usual = [key for key in action.keys.split() if (part.group, key) not in self._taken]
        return self._chosen.get(f"{part.group}.{action.name}", usual)

    def is_chosen(self, part: Actions, action: Action) -> bool:
        return f"{part.group}.{action.name}" in self._chosen

    def shown(self, part: Actions, action: Action) -> list[str]:
        return [_SHOWN.get(key, key.replace("ctrl+", "^")) for key in self.keys(part, action)]

    def hint(self, part: Actions, name: str) -> str:
        """The action's first key, for prose."""
        action = next(action for action in part.rows if action.name == name)
        return next(iter(self.shown(part, action)), "(no key)")


def _checked_keys(place: str, given: object) -> list[str]:
    if isinstance(given, list) and all(isinstance(key, str) for key in given):
        given = " ".join(given)
    if not isinstance(given, str):
        raise BadInput(f'{place} takes keys in quotes, such as "x ctrl+x"')
    names = {key.value for key in Keys}
    keys = [key if len(key) == 1 else key.lower() for key in given.split()]
    for key in keys:
        if len(key.removeprefix("alt+")) > 1 and key not in names:
            advice = suggestion(key, names) or "use a character, or a name such as `ctrl+x`"
            raise BadInput(f"{place}: no key `{key}`; {advice}")
    return keys
