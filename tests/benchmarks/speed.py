"""Time each piece of work beside its peer and check that the answers agree, then time every feature.

It updates both tables in the docs. Exits with 1 if an answer disagrees or a target is missed.
"""

import argparse
import os
import pkgutil
import re
import sys
from pathlib import Path

from tests.benchmarks.timing import threads

PAGE = Path(__file__).parents[2] / "docs/benchmarks/speed.md"
HOMES = {
    "kernels": "speed_learn",
    "rb2c": "speed_rb2c",
    "lmnn": "speed_learn",
    "segment": "speed_segment",
    "command": "speed_segment",
    "strokes": "speed_segment",
    "photo": "speed_workflow",
    "folder-cores": "speed_workflow",
    "slide-cores": "speed_workflow",
    "kernels-threads": "speed_learn",
    "rb2c-threads": "speed_rb2c",
}
HEADER = "| Row | Work | Ours | Peer | Peer's time | Result | Target | Answers |\n" + "|---" * 8 + "|\n"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def line(name, row):
    if row.faster:
        result, target = f"{row.peer_seconds / row.seconds:.3g} times faster", f"at least {row.faster:g}"
    else:
        result, target = f"{row.seconds / row.peer_seconds:.2f} of its time", f"at most {row.at_most:g}"
    cells = [
        f"`{name}`",
        row.work,
        duration(row.seconds),
        row.peer,
        duration(row.peer_seconds),
        f"**{result}**" + (f"; {row.note}" if row.note else ""),
        f"{target}: {'met' if row.met else '**missed**'}",
        row.agreement if row.agrees else f"**disagree**: {row.agreement}",
    ]
    return f"| {' | '.join(cells)} |\n"


def with_line(page, name, new, header=HEADER, order=HOMES):
    """The page with one row of a table replaced or added; the rows that were not run stay."""
    before, rest = page.split(header)
    table = re.match(r"(\|.*\n)*", rest)[0]
    lines = {old.split("`")[1]: old for old in table.splitlines(keepends=True)} | {name: new}
    return before + header + "".join(lines.get(known, "") for known in order) + rest[len(table) :]


def main():
    # Read when the libraries load. Rows raise numba's count to 2 where they need it.
    os.environ.update(
        NUMBA_NUM_THREADS="2", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1"
    )
    from tests.benchmarks import speed_features

    known = [*HOMES, *speed_features.FEATURES]
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.speed", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument(
        "--metric-learn", metavar="PYTHON", help="an interpreter that has metric-learn, for lmnn"
    )
    parser.add_argument("--no-write", action="store_true", help="only print the rows")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(known):
        parser.error(f"unknown rows {sorted(unknown)}; choose from {', '.join(known)}")
    names = options.rows or known
    if "lmnn" in names and not options.metric_learn:
        if options.rows:
            parser.error("the row lmnn needs --metric-learn")
        print("Leaving out lmnn, which needs --metric-learn.", file=sys.stderr)
        names.remove("lmnn")

    print(HEADER, end="")
    passed = True
    for name in [name for name in names if name in HOMES]:
        measure = pkgutil.resolve_name(f"tests.benchmarks.{HOMES[name]}:ROWS")[name]
        with threads(1):
            row = measure(options.metric_learn) if name == "lmnn" else measure()
        print(line(name, row), end="", flush=True)
        passed &= bool(row.met and row.agrees)
        if not options.no_write:
            PAGE.write_text(with_line(PAGE.read_text("utf-8"), name, line(name, row)), "utf-8")
    print(f"\n{speed_features.HEADER}", end="")
    for name in [name for name in names if name not in HOMES]:
        print(new := speed_features.line(name), end="", flush=True)
        if not options.no_write:
            page = with_line(PAGE.read_text("utf-8"), name, new, speed_features.HEADER, known)
            PAGE.write_text(page, "utf-8")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
