"""All stale batches of a plan on this machine, with one set of workers.

Under Snakemake each batch starts Python anew, and a stage waits for whole batches. Here workers stay warm
from stage to stage. The records, the batches' outputs and the logs are the same either way.
"""

import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from regionmetric.errors import SetupError
from regionmetric.pipeline.engine import summary
from regionmetric.pipeline.engine.supervisor import Supervisor
from regionmetric.pipeline.engine.work import Work, read_sealed
from regionmetric.pipeline.engine.worker import Reply


def main(plan: Path, cores: int) -> int:
    """`plan` is the run's plan.json. Returns the exit status."""
    schedule = read_sealed(plan)
    work = Work(Path(schedule["out"]))
    by_stage = defaultdict(list)
    for batch in schedule["batches"]:
        if not work.index(batch).exists():
            by_stage[batch.partition("/")[0]].append(batch)
    try:
        run = LocalRun(work, [batch for batches in by_stage.values() for batch in batches], cores)
        status = run.run()
        run.write_benchmarks()
        if status == 0:
            summary.write_for_snakemake(work)
    except (SetupError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return status


@dataclass
class Usage:
    started: float = field(default_factory=time.monotonic)
    seconds: float = 0
    cpu_seconds: float = 0
    peak_mb: float = 0


class LocalRun(Supervisor):
    """It keeps each batch's log and benchmark, as Snakemake does for a job."""

    def __init__(self, work: Work, batches: list[str], cores: int) -> None:
        super().__init__(work, batches, cores)
        self._usage: dict[str, Usage] = {}

    def starting(self, batch: str) -> Path:
        if batch not in self._usage:
            self._usage[batch] = Usage()
            self.work.log(batch).parent.mkdir(parents=True, exist_ok=True)
        return self.work.log(batch)

    def ended(self, batch: str, reply: Reply) -> None:
        usage = self._usage[batch]
        usage.seconds = time.monotonic() - usage.started
        usage.cpu_seconds += reply.cpu_seconds
        usage.peak_mb = max(usage.peak_mb, reply.peak_mb)

    def write_benchmarks(self) -> None:
        """With the columns of Snakemake's that hold time and memory."""
        for batch, usage in self._usage.items():
            clock = timedelta(seconds=round(usage.seconds))
            row = f"{usage.seconds:.4f}\t{clock}\t{usage.peak_mb:.2f}\t{usage.cpu_seconds:.2f}"
            path = self.work.log(batch).with_suffix(".benchmark.tsv")
            path.write_text(f"s\th:m:s\tmax_rss\tcpu_time\n{row}\n")
