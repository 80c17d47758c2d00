"""What the fit that the results have chosen says of a slide."""

from dataclasses import replace
from typing import NamedTuple

from regionmetric.pipeline.diagnose.records import Called, CalledSlide
from regionmetric.pipeline.diagnose.stages.results import Results, with_classes
from regionmetric.pipeline.engine.task import Unit


class ChosenCall(NamedTuple):
    slide: CalledSlide
    point: int
    """The fit's sweep point."""
    classes: list[str]


def chosen_call(name: str, results: Unit[Results], chunk: int, fits: list[Unit[Called]]) -> ChosenCall | None:
    """None if the slide has failed. `fits` are all that may have been chosen to call it."""
    outcome = results.get(Results, f"scored/{chunk}", "classes", "cell_classes")
    if not outcome or (scored := outcome.scored[chunk].get(name)) is None:
        return None
    fit = next(unit for unit in fits if unit.key == scored.fit)
    slide = fit.load(Called, f"slides/{scored.place}").slides[scored.place]
    slide = replace(slide, cells=with_classes(slide.cells, outcome.cell_classes))
    return ChosenCall(slide, scored.point, outcome.classes)
