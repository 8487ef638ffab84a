"""`python -m tests.bench [--quick] [TOPIC…]` prints each figure beside its target."""

import argparse
import shutil
import tempfile
from importlib import import_module
from pathlib import Path

from tests.bench.harness import Scale

HERE = Path(__file__).parent
TOPICS = sorted(path.stem for path in HERE.glob("[a-z]*.py") if "\ndef rows(" in path.read_text())
QUICK = {"small": 1_000, "large": 10_000, "days": 9, "huge": 20_000}


def line(row):
    figure = f"{row.name:<72} {row.figure:>10,.2f} {row.unit:<6}"
    if row.target is None:
        return figure
    target = f"{'≥' if row.at_least else '≤'} {row.target:,.2f}"
    return f"{figure} {target:>11} {row.ratio:>6.2f}{'  MISSED' * (row.ratio > 1)}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    parser.add_argument("--quick", action="store_true", help="a tenth of the sizes, or less")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="reuse generated stores here")
    options = parser.parse_args()
    if strays := set(options.topics) - set(TOPICS):
        parser.error(f"no topic {min(strays)}; use any of {', '.join(TOPICS)}")
    with tempfile.TemporaryDirectory() as temporary:
        scale = Scale(options.keep or Path(temporary), **(QUICK if options.quick else {}))
        scale.folder.mkdir(parents=True, exist_ok=True)
        print(f"{'':<72} {'figure':>10} {'':<6} {'target':>11} {'ratio':>6}")
        for topic in options.topics or TOPICS:
            print(f"\n{topic}")
            for row in import_module(f"tests.bench.{topic}").rows(scale):
                print(line(row), flush=True)
            shutil.rmtree(scale.folder / "scratch", ignore_errors=True)


main()
