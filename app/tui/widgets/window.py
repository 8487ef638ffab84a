"""A cursor in a list of any length, holding only the rows around it. It draws nothing."""

from app.tui.widgets.rows import FixedRows, Row, Rows

READ_AHEAD = 6


class Window:
    def __init__(self) -> None:
        self.source: Rows = FixedRows()
        self.height = 1
        self.rows: list[Row] = []
        self.top = 0
        self.cursor = 0
        self.heir: str | None = None
        """The key of a row that is to take the cursor, and its line, at a reload."""
        self._has_first = self._has_last = True

    @property
    def current(self) -> Row | None:
        row = self.rows[self.cursor] if self.rows else None
        return row if row and not row.is_heading else None

    @property
    def visible(self) -> list[Row]:
        return self.rows[self.top : self.top + self.height]

    def reload(self, source: Rows) -> None:
        """Keep the cursor on its row and its line. If the row is gone, take its neighbour."""
        near = self.rows[self.cursor :] + self.rows[: self.cursor][::-1]
        keys = [row.key for row in near if not row.is_heading][:200]
        row = source.first_of([self.heir, *keys] if self.heir else keys)
        was_at_top = self._has_first and self.top == 0
        self.source = source
        if row is None:
            self.to_first()
            return
        self._around(row, line=self.cursor - self.top)
        if was_at_top:
            self._hold(above=self.height, below=0)
            if self._has_first and self.cursor < self.height:
                self.top = 0

    def select(self, key: str) -> bool:
        shown = [row.key for row in self.visible]
        if key in shown:
            self.cursor = self.top + shown.index(key)
        elif row := self.source.first_of([key]):
            self._around(row, line=self.height // 3)
        else:
            return False
        return True

    def to_first(self) -> None:
        self.rows = self.source.after(None, wanted := self.height + READ_AHEAD)
        self._has_first, self._has_last = True, len(self.rows) < wanted
        self.top = 0
        self.cursor = next((n for n, row in enumerate(self.rows) if not row.is_heading), 0)

    def to_last(self) -> None:
        self.rows = self.source.before(None, wanted := self.height + READ_AHEAD)
        self._has_first, self._has_last = len(self.rows) < wanted, True
        self.top = self.cursor = max(0, len(self.rows) - 1)
        self.move(0)

    def move(self, steps: int) -> None:
        self._hold(above=max(-steps, 0) + 2, below=max(steps, 0) + 2)
        target = self.cursor + steps
        ahead = 1 if steps > 0 else -1
        stops = [n for n, row in enumerate(self.rows) if not row.is_heading]
        onward = [n for n in stops[::ahead] if (n - target) * ahead >= 0]
        self.cursor = onward[0] if onward else stops[::ahead][-1] if stops else 0
        self.fit()

    def fit(self) -> None:
        """Scroll as little as shows the cursor, and its heading, with no gap below."""
        line = max(0, min(self.cursor - self.top, self.height - 1))
        self._hold(above=line + 1, below=self.height - line)
        if self._has_last:
            self._hold(above=self.height, below=0)
        under_heading = self.cursor > 0 and self.rows[self.cursor - 1].is_heading
        top = min(self.top, self.cursor - under_heading, len(self.rows) - self.height)
        self.top = max(top, self.cursor - self.height + 1, 0)

    def _around(self, row: Row, line: int) -> None:
        self.rows, self.cursor = [row], 0
        self._has_first = self._has_last = False
        self._hold(above=line + 1, below=0)
        self.top = max(self.cursor - line, 0)
        self.fit()

    def _hold(self, above: int, below: int) -> None:
        """Have this many rows on each side of the cursor, and let go of those far away."""
        if not self._has_first and self.cursor < above:
            wanted = above - self.cursor + READ_AHEAD
            earlier = self._unseen(found := self.source.before(self.rows[0], wanted))
            self._has_first = len(found) < wanted
            self.rows[:0] = earlier
            self.cursor, self.top = self.cursor + len(earlier), self.top + len(earlier)
        if not self._has_last and (held := len(self.rows) - 1 - self.cursor) < below:
            wanted = below - held + READ_AHEAD
            self.rows += self._unseen(found := self.source.after(self.rows[-1], wanted))
            self._has_last = len(found) < wanted
        reach = 2 * (max(above, below, self.height) + READ_AHEAD)
        if len(self.rows) > self.cursor + reach:
            del self.rows[self.cursor + reach :]
            self._has_last = False
        if (extra := self.cursor - reach) > 0:
            del self.rows[:extra]
            self.cursor, self.top, self._has_first = reach, self.top - extra, False

    def _unseen(self, found: list[Row]) -> list[Row]:
        """A row that moved since the last reload must not show twice."""
        held = {row.key for row in self.rows}
        return [row for row in found if row.key not in held]
