"""What an import did with each record, and why."""

from collections import Counter, defaultdict
from typing import Literal

from store.model.shape import Json

Fate = Literal["created", "updated", "unchanged", "skipped"]
FATES: tuple[Fate, ...] = ("created", "updated", "unchanged", "skipped")
EXAMPLES = 20


class Report:
    def __init__(self) -> None:
        self.counts: defaultdict[str, Counter[Fate]] = defaultdict(Counter)
        """By model."""
        self._times: Counter[tuple[str | None, str]] = Counter()
        self._examples: defaultdict[tuple[str | None, str], list[str]] = defaultdict(list)

    def count(self, model: str, fate: Fate) -> None:
        self.counts[model][fate] += 1

    def note(self, where: str, reason: str, skipped: str | None = None) -> None:
        if skipped:
            self.count(skipped, "skipped")
        self._times[skipped, reason] += 1
        if len(examples := self._examples[skipped, reason]) < EXAMPLES:
            examples.append(where)

    def as_json(self) -> Json:
        """The four totals are of issues. `records` has them for every model."""
        return {fate: self.counts.get("issue", Counter())[fate] for fate in FATES} | {
            "records": {
                model: {fate: counts[fate] for fate in FATES}
                for model, counts in self.counts.items()
            },
            "notes": [
                {"reason": reason, "count": times, "examples": self._examples[skipped, reason]}
                | ({"skipped": skipped} if skipped else {})
                for (skipped, reason), times in self._times.items()
            ],
        }
