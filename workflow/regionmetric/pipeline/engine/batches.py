"""Batches: the units that one Snakemake job runs, and what that job and its rule are told."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from regionmetric.errors import SetupError
from regionmetric.files.records import from_record
from regionmetric.pipeline.engine.graph import Entry, Graph, Node, Recipe
from regionmetric.pipeline.engine.work import Work, content_of, read_sealed, sealed


@dataclass
class Manifest:
    out: str
    steps: dict[str, Recipe]
    units: list[Entry]

    @classmethod
    def read(cls, work: Work, batch: str) -> "Manifest | None":
        """None if it is missing or damaged."""
        found = read_sealed(work.manifest(batch))
        return found and from_record(cls, found)

    @classmethod
    def current(cls, work: Work, batch: str) -> "Manifest":
        """The manifest of a batch of the run in progress, which must be there."""
        if (manifest := cls.read(work, batch)) is None:
            raise SetupError(f"{work.manifest(batch)} changed during the run; run the same command again")
        return manifest


@dataclass
class Demand:
    """What a batch's rule needs to know."""

    upstream: list[str]
    largest_mb: float
    total_mb: float
    gpu: bool
    training_minutes: float
    units: int
    threads: int
    """The most that one of its units can use."""


@dataclass
class Batch:
    name: str
    """`stage/name`"""
    nodes: list[Node] = field(default_factory=list)
    missing: list[Node] = field(default_factory=list)
    """The units that have no record yet."""

    @property
    def stage(self) -> str:
        return self.name.partition("/")[0]

    def is_done(self, work: Work) -> bool:
        return not self.missing and content_of(work.index(self.name)) == self.index()

    def index(self) -> bytes:
        return index_of(node.entry for node in self.nodes)

    def demand(self) -> Demand:
        upstream = {batch for node in self.nodes for batch in node.entry.needs.values()} - {self.name}
        sizes = [node.size / 1e6 for node in self.nodes]
        devices = {node.step.recipe.settings.get("deep.device", "") for node in self.nodes}
        gpu = any("cuda" in name for name in devices)
        training_minutes = sum(node.step.training_minutes for node in self.nodes)
        threads = max(node.step.recipe.threads for node in self.nodes)
        return Demand(sorted(upstream), max(sizes), sum(sizes), gpu, training_minutes, len(sizes), threads)

    def manifest(self, work: Work) -> bytes:
        steps = {node.step.key: vars(node.step.recipe) for node in self.nodes}
        return sealed({"out": str(work.out), "steps": steps, "units": [vars(n.entry) for n in self.nodes]})


def index_of(entries: Iterable[Entry]) -> bytes:
    """A line for each unit: its key, which names its record, and its label."""
    return "".join(f"{entry.key}\t{entry.label!r}\n" for entry in entries).encode()


def group(graph: Graph, work: Work) -> list[Batch]:
    """The batches of a graph, in the order of their first units."""
    batches: dict[str, Batch] = {}
    stored = {stage: work.stored(stage) for stage in {node.step.stage for node in graph.nodes.values()}}
    for key, node in graph.nodes.items():
        name = node.unit.batch
        batch = batches.get(name) or batches.setdefault(name, Batch(name))
        batch.nodes.append(node)
        if key not in stored[node.step.stage]:
            batch.missing.append(node)
    return list(batches.values())
