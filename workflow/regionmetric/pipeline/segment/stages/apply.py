"""A model's mask of one picture."""

from dataclasses import replace
from pathlib import Path

from regionmetric.models.segment.records import RegionScores
from regionmetric.models.segment.segmentation import Segmentation
from regionmetric.models.segment.segmenter import Fitted
from regionmetric.picture.spans import Span
from regionmetric.pipeline.engine.task import Task, Unit
from regionmetric.pipeline.segment.arguments import PictureInputs
from regionmetric.pipeline.segment.loading import (
    load_features,
    load_fitted,
    load_marked,
    load_saved,
    load_span,
)


def segment_apply(
    task: Task,
    learner: str,
    inputs: PictureInputs,
    fitted: Unit[Fitted] | None = None,
    model: Path | None = None,
    carried: Unit[RegionScores] | None = None,
    times: Span | None = None,
) -> Segmentation:
    """The model was `fitted` in this run, or is the file `model`. `times` are a span of a time series."""
    picture, marks = load_span(task, inputs, range(*times)) if times else load_marked(task, inputs)
    if fitted:
        segmenter = load_fitted(task, learner, fitted)
    else:
        assert model is not None
        segmenter = load_saved(model)
    features = load_features(segmenter, picture, inputs)
    if carried:
        features = replace(features, scores=carried.get(RegionScores))
    if times:
        return segmenter.predict_frames(features, range(*times), marks)
    return segmenter.predict_features(features, marks)
