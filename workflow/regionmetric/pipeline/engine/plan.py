"""A plan: the units of a run, compared with the cache. Only `Plan.write` changes anything."""

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regionmetric.errors import InputError
from regionmetric.files.digests import digest, file_digest
from regionmetric.files.ledger import Ledger, refuse
from regionmetric.files.records import to_record
from regionmetric.pipeline.engine import batches, publish
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.work import Work, sealed


@dataclass
class Schedule:
    """What the rules need of a plan. It is kept as plan.json, for Snakemake's other processes."""

    out: str
    batches: dict[str, batches.Demand]
    results: list[str]
    """The files and folders that the run may write in `out`."""


class Plan:
    def __init__(self, graph: Graph, work: Work, config: Mapping[str, Any]) -> None:
        """End `graph` with the unit that publishes. `config` is kept for `status` and `prune`."""
        self.graph, self.work, self.config = graph, work, config
        units = [node.unit for node in graph.nodes.values() if node.entry.outputs]
        self.last = Step(graph, publish.publish, tolerant=True).add("all", "", units=units)
        self.batches = batches.group(graph, work)
        self.ledger = Ledger.read(work.out)
        self._check_stored()
        if not publish.is_published(work, self.ledger, self.last.key):
            self.batches[-1].missing = self.batches[-1].nodes

    def stale(self) -> list[batches.Batch]:
        """The batches whose jobs must run."""
        return [batch for batch in self.batches if not batch.is_done(self.work)]

    def schedule(self) -> Schedule:
        demands = {batch.name: batch.demand() for batch in self.batches}
        results = {
            name.partition("/")[0] for node in self.graph.nodes.values() for name in node.entry.outputs
        }
        return Schedule(str(self.work.out), demands, sorted(results))

    def write(self, forced: Collection[str] = ()) -> dict[str, str]:
        """Make the folder, which must be locked, ready for the jobs. Returns the digests of what it holds.

        The `forced` stages and batches (`*` is all) lose their records, as does all that builds on them. A
        stale batch's output is removed before its manifest changes. Snakemake therefore only has to see what
        is missing, and neither a clock nor a kill at any moment can make a stale output look fresh.
        """
        work, schedule = self.work, self.schedule()
        again = {batch.name for batch in self.batches if {batch.name, batch.stage, "*"} & {*forced}}
        while later := {name for name, one in schedule.batches.items() if again & {*one.upstream}} - again:
            again |= later
        if again or self.batches[-1].missing:
            self._check_outputs()
            work.record("publish", self.last.key).unlink(missing_ok=True)
        if again:
            self.ledger.units, self.ledger.complete = {}, ""
            self.ledger.write(work.out)
        for batch in self.batches:
            if batch.name in again:
                batch.missing = batch.nodes
                for node in batch.nodes:
                    work.checkpoint(batch.stage, node.entry.key).unlink(missing_ok=True)
        for batch in self.stale():
            # Snakemake overlooks what is missing upstream of a target that exists.
            work.finished.unlink(missing_ok=True)
            (work.root / "summarise" / "failures.txt").unlink(missing_ok=True)
            work.index(batch.name).unlink(missing_ok=True)
            work.log(batch.name).unlink(missing_ok=True)
            for node in batch.missing:
                work.record(batch.stage, node.entry.key).unlink(missing_ok=True)
                if node.step.training_minutes:
                    work.progress(batch.stage, node.entry.key).unlink(missing_ok=True)
        written = {f"{batch.name}.json": batch.manifest(work) for batch in self.batches}
        written["config.json"] = json.dumps(self.config).encode()
        written |= {"memory.json": sealed(self.graph.memory()), "plan.json": sealed(to_record(schedule))}
        for name, data in written.items():
            work.write(work.root / name, data)
        written |= {f"{batch.name}.tsv": batch.index() for batch in self.batches}
        return {name: digest(data) for name, data in written.items()}

    def _check_outputs(self) -> None:
        out, ours = f"{self.work.out}/", self.ledger.files
        for path in self.graph.files:
            if path.startswith(out) and path.removeprefix(out) in ours:
                raise InputError(
                    f"{path}: this run would replace its own input; choose another output folder"
                )
        wanted = (name for node in self.graph.nodes.values() for name in node.entry.outputs)
        refuse(Path(out + name) for name in wanted if name not in ours and os.path.lexists(out + name))

    def _check_stored(self) -> None:
        """Refuse a results.h5 or model.h5 that was damaged, or replaced by a foreign or newer one."""
        for path in edited(self.work, self.ledger):
            from regionmetric.files import store

            try:
                store.read(path, path.stem)
            except InputError as error:
                raise InputError(f"{error}. Move it away to have it written again") from error


def edited(work: Work, ledger: Ledger) -> list[Path]:
    """The published HDF5 files that have changed since."""
    paths = {work.out / name: ours for name, ours in ledger.files.items() if name.endswith(".h5")}
    return [path for path, ours in paths.items() if path.exists() and file_digest(path) not in ours]
