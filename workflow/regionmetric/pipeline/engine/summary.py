"""The last lines of a run: problems, scores and the report's path."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from regionmetric.pipeline.engine.work import Work, content_of, read_sealed, sealed

_MOST_NOTES = 30


@dataclass
class Headline:
    """The part of a results stage's record that the run ends with."""

    summary: dict[str, dict[str, float | None]]
    """Scores by method."""
    remarks: list[str] = field(default_factory=list, kw_only=True)
    """Sentences on what the run chose, which are no cause for concern."""


@dataclass
class Summary:
    key: str
    """Of the unit that published."""
    scores: dict[str, dict[str, float | None]]
    errors: list[tuple[str, str]]
    warnings: list[tuple[str, str]]
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, work: Work) -> "Summary | None":
        found = read_sealed(work.root / "publish" / "summary.json")
        return found and cls(**found)

    def write(self, work: Work) -> None:
        work.write(work.root / "publish" / "summary.json", sealed(vars(self)))

    def show(self, work: Work) -> int:
        """Returns 0 if every item was done, and 1 otherwise."""
        for remark in self.remarks:
            print(remark)
        rows = self.scores.values()
        metrics = list(dict.fromkeys(name for row in rows for name in row if row[name] is not None))
        lines = [["method", *metrics]]
        lines += [[name, *map(_cell, map(row.get, metrics))] for name, row in self.scores.items()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for first, *others in lines if metrics else []:
            print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ")
        sys.stderr.write(_lines("warning", self.warnings) + _lines("error", self.errors))
        if (work.out / "report.html").exists():
            print(f"Report: {work.out / 'report.html'}")
        return int(bool(self.errors))


def main(output: Path, cores: int) -> int:
    """The rule `summarise`, which sums up the run."""
    work = Work(Path(read_sealed(output.parents[1] / "plan.json")["out"]))
    write_for_snakemake(work).show(work)
    return 0


def write_for_snakemake(work: Work) -> Summary:
    """The outputs of the rule `summarise`: the report for `snakemake --report`, and the failures."""
    summary = Summary.read(work)
    assert summary is not None
    folder = work.root / "summarise"
    for name in ("report.html", "metrics.tsv"):
        work.write(folder / name, content_of(work.out / name) or b"")
    work.write(folder / "failures.txt", _lines("error", summary.errors).encode(errors="backslashreplace"))
    return summary


def _lines(kind: str, notes: list[tuple[str, str]]) -> str:
    more = [("", f"and {len(notes) - _MOST_NOTES:,} more; see the report")] * (len(notes) > _MOST_NOTES)
    return "".join(": ".join(filter(None, (kind, *note))) + "\n" for note in [*notes[:_MOST_NOTES], *more])


def _cell(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"
