"""The units that score a slide's cells and write them out, a few parts at a time."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from regionmetric.pipeline.diagnose import stages
from regionmetric.pipeline.diagnose.arguments import Image, Source
from regionmetric.pipeline.engine.graph import Graph, Step
from regionmetric.pipeline.engine.task import Unit
from regionmetric.pipeline.slides import even_spans

if TYPE_CHECKING:
    from regionmetric.pipeline.diagnose.records import Called, ScoredParts
    from regionmetric.pipeline.diagnose.stages.results import Results

_PARTS_IN_A_UNIT = 3
_MOST_UNITS = 200  # of a slide; each that writes cells starts by reading the scores of all
_UNITS_IN_A_JOB = 40


def with_scored_parts(step: "Step[..., ScoredParts]", model: Path, name: str, source: Source) -> Source:
    """The source with the units that apply `model` to its parts, if it is a slide."""
    scored = []
    for number, span in enumerate(even_spans(len(source.parts), _unit_count(source))):
        some = Source(parts=source.parts[span], regions=source.regions)
        scored.append(step.add(_batch(step.graph, name, number), name, model=model, source=some))
    return replace(source, scored=scored)


def plan_cell_files(
    graph: Graph, batch: str, slide: Image, results: Unit["Results"], chunk: int, fits: list[Unit["Called"]]
) -> Unit[None]:
    """The unit that publishes the slide's cells, after those that write its pieces."""
    step = Step(graph, stages.diagnose_rows, tolerant=True, keeps=1e6)
    count = max(map(_unit_count, slide.sources))
    by_point = [even_spans(len(source.parts), count) for source in slide.sources]
    pieces = [
        step.add(
            _batch(graph, slide.id, number),
            slide.id,
            results=results,
            chunk=chunk,
            fits=fits,
            parts=[source.parts[span] for source, span in zip(slide.sources, spans, strict=True)],
            first=[span.start for span in spans],
        )
        for number, spans in enumerate(zip(*by_point, strict=True))
    ]
    join = Step(graph, stages.diagnose_join, tolerant=True, keeps=0)
    return join.add(batch, slide.id, results=results, chunk=chunk, pieces=pieces)


def _unit_count(source: Source) -> int:
    return min(math.ceil(len(source.parts) / _PARTS_IN_A_UNIT), _MOST_UNITS)


def _batch(graph: Graph, name: str, number: int) -> str:
    return f"{graph.shard(name)}-{number // _UNITS_IN_A_JOB}"
