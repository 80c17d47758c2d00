"""The classes of one frame's regions, given those of the frame before."""

from regionmetric.models.segment.methods.plus.model import SmoothedRegionModel
from regionmetric.models.segment.records import RegionScores
from regionmetric.models.segment.segmenter import Fitted
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import DescriptionUnits, PictureInputs
from regionmetric.pipeline.segment.loading import load_features, load_fitted, load_graph, load_marked


def segment_carry(
    task: Task,
    learner: str,
    inputs: PictureInputs,
    model: Unit[Fitted],
    earlier: list[tuple[DescriptionUnits, Unit[RegionScores]]],
) -> RegionScores:
    """`earlier` are the frames before it, the nearest first; any of them may have failed."""
    picture, marks = load_marked(task, inputs)
    segmenter = load_fitted(task, learner, model)
    assert isinstance(segmenter, SmoothedRegionModel)
    before = ((load_graph(frame), unit.load(RegionScores)) for frame, unit in earlier if not unit.failure)
    return segmenter.score_regions(load_features(segmenter, picture, inputs), marks, next(before, None))
