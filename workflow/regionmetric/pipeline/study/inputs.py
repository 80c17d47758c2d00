"""What every job's plan does with its input files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from regionmetric import __version__
from regionmetric.files.marks.legend import legend_path
from regionmetric.files.pictures.sets import source_of
from regionmetric.pipeline.engine.code import versions
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.study.design import Provenance
from regionmetric.pipeline.study.grid import grid
from regionmetric.settings.load import dump
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick

_FILES = ("input", "seeds", "trimaps", "objects", "truth", "model")
RESULT_FILES = ("results.h5", "metrics.tsv", "sweep.tsv", "items.tsv", "differences.tsv")


def provenance(graph: Graph, settings: Settings, *planned: str) -> Provenance:
    """Of the units so far. `planned` are the job's settings that its plan reads, and no stage."""
    for path in (settings.input, settings.seeds and legend_path(settings.seeds)):
        if path and path.is_file():
            graph.file(path)
    return Provenance(
        {"regionmetric": __version__, "snakemake": metadata.version("snakemake"), **versions()},
        {key: value for key, value in dump(settings).items() if key not in ("out", "shards")},
        {path: content for path, (content, _) in sorted(graph.files.items())},
        list(dict.fromkeys(graph.warnings)),
        _used(graph, settings, planned),
    )


def file_names(paths: Iterable[Path | None]) -> str:
    """The names of an item's files, by which the report finds it. A Zarr folder has its own name."""
    given = [path for path in paths if path]
    if given and source_of(given) != given[0]:
        return source_of(given).name
    return " ".join(path.name for path in given)


def _used(graph: Graph, settings: Settings, planned: Sequence[str]) -> dict[str, list[Any]]:
    read: dict[str, dict[str, Any]] = defaultdict(dict)
    for step in dict.fromkeys(node.step for node in graph.nodes.values()):
        for key, value in step.recipe.settings.items():
            read[key][repr(value)] = value
    planned = [*_FILES, "features", *planned, *["folds", "repeats", "seed"] * (settings.job != "predict")]
    given, swept = pick(settings, *planned), grid(settings).points
    for point in swept:
        for key, value in given.items():
            if key not in read or key in point:
                read[key][repr(point.get(key, value))] = point.get(key, value)
    return {key: list(read[key].values()) for key in dump(settings) if key in read}
